"""Awkward inputs, on which every classifier has a known right answer."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import logmark
from logmark.prototypes import PrototypeClassifier, RuleClassifier
from tests.prototypes.cases import CASES
from tests.prototypes.samples import blobs, visits


@pytest.fixture(params=CASES, ids=lambda case: case.name)
def model(request):
    return clone(request.param.estimator)


@pytest.mark.parametrize("labels", ["abbba", "bbbaa", "aabbb", "cabbb"])
def test_equal_rows_go_to_the_majority(model, labels):
    assert model.fit([[0.1, 7]] * 5, list(labels)).predict([[0.1, 7]]).tolist() == ["b"]
    if hasattr(model, "predict_proba"):
        assert model.predict_proba([[0.1, 7]]).argmax() == 1


def test_equal_rows_among_others_go_to_the_majority(model):
    X, y = [[0.0]] * 40 + [[1.0]] * 40, [1] * 8 + [0] * 32 + [1] * 32 + [0] * 8
    assert model.fit(X, y).predict([[0], [1]]).tolist() == [0, 1]


def test_constant_and_empty_columns_change_nothing(model):
    X, y = blobs()
    padded = np.column_stack([X, np.full(len(X), 3.0), np.full(len(X), np.nan)])
    assert model.fit(padded[:200], y[:200]).score(padded[200:], y[200:]) > 0.93


def test_hundreds_of_features(model):
    X, y = blobs(300, 400, 2)
    X[:, :100] += 4 * y[:, None]
    assert model.fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.95


@pytest.mark.parametrize("wild", [1e12, -1e300])
def test_one_wild_value_does_not_blind_its_column(model, wild):
    X, y = blobs(classes=2, features=1, gap=8)
    X[0, 0] = wild
    assert model.fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.95


def test_missing_cells_are_handled_inside(model):
    X, y = blobs(400, 6, 2)
    X[:, 2:] += 5 * y[:, None]
    X[np.random.default_rng(1).random(X.shape) < 0.15] = np.nan
    assert model.fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.9
    assert model.predict(np.full((1, 6), np.nan))[0] in (0, 1)


def test_renamed_classes_give_the_same_predictions(model):
    X, y = blobs(gap=1)
    X, names = X.round(), np.array(["zebra", "ant", "moth"])  # whole numbers make ties
    expected = names[model.fit(X[:200], y[:200]).predict(X)]
    assert_array_equal(model.fit(X[:200], names[y[:200]]).predict(X), expected)


def test_one_row_per_class(model):
    X, y = np.arange(14.0).reshape(7, 2), list("gfedcba")
    assert model.fit(X, y).predict(X).tolist() == y


@pytest.mark.parametrize("budget", [1, 2, 0.001])
def test_a_budget_below_the_number_of_classes_keeps_each(budget):
    assert sorted(PrototypeClassifier(budget).fit(*blobs()).prototype_labels_) == [0, 1, 2]


@pytest.mark.parametrize("far", [1e3, 1e300])
def test_a_far_query_gets_the_nearest_class(model, far):
    X, y = blobs(classes=2, features=1, gap=8)
    queries = [[far], [-far]]
    assert model.fit(X, y).predict(queries).tolist() == [0, 1]
    if hasattr(model, "predict_proba"):
        assert_allclose(model.predict_proba(queries).sum(axis=1), 1)
        assert model.predict_proba(queries).argmax(axis=1).tolist() == [0, 1]


def test_categories_are_handled_inside(model, tmp_path):
    (X, y), (new, truth) = visits(), visits(seed=1)
    expected = model.fit(X, y).predict(new)
    assert np.mean(expected == truth) > 0.85
    logmark.save(model, tmp_path / "model")
    assert_array_equal(logmark.load(tmp_path / "model").predict(new), expected)
    as_pandas = pd.DataFrame(X.to_dict(as_series=False)).astype({"place": "category"})
    assert_array_equal(model.fit(as_pandas, y).predict(new), expected)
    assert set(model.predict(new.with_columns(place=pl.lit("moon")))) <= set(y)


def test_an_identifier_column_is_ignored_with_a_warning(model):
    X, y = visits()
    expected = model.fit(X, y).predict(X)
    X = X.with_columns(id=pl.format("row {}", pl.int_range(len(X))))
    with pytest.warns(logmark.LogmarkWarning, match="'id'"):
        assert_array_equal(model.fit(X, y).predict(X), expected)


def test_chunks_threads_layouts_and_single_rows_agree(model):
    model.fit(*blobs(gap=2))
    X = blobs(40_000, gap=2, seed=1)[0]
    expected = model.predict(X)
    assert_array_equal(model.set_params(n_jobs=2).predict(np.asfortranarray(X)), expected)
    assert [model.predict(row[None])[0] for row in X[-20:]] == expected[-20:].tolist()
    assert len(model.predict(X[:0])) == len(model.explain(X[:0])) == 0
    X[39_000, 3] = -np.inf
    with pytest.raises(logmark.InputError, match="'x3' holds infinity at row 39000"):
        model.predict(X)


def test_text_in_a_numeric_column_is_named():
    X, y = visits()
    with pytest.raises(logmark.InputError, match="'minutes' must hold numbers"):
        RuleClassifier().fit(X, y).predict(X.with_columns(minutes=pl.lit("many")))
    marked = X.with_columns(pl.col("minutes").cast(str).replace("7", "?"))
    with pytest.raises(logmark.InputError, match=r"'minutes' holds numbers, but also '\?'"):
        RuleClassifier().fit(marked, y)
    assert RuleClassifier().fit(marked.cast({"minutes": pl.Categorical}), y).rules_


def test_fitting_leaves_the_callers_array_alone_and_keeps_no_view_of_it(model):
    X, y = blobs(gap=2)
    X[::7, 0] = np.nan
    before = X.copy()
    expected = model.fit(X, y).predict(before)
    assert_array_equal(X, before)
    X[:] = 0
    assert_array_equal(model.predict(before), expected)
