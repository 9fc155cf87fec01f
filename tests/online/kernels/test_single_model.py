"""Full rows of raw numbers keep their weights packed, and a matrix is read in place."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from logmark.online import OnlineProbit, OnlineRegressor


def table(width):
    """Long runs of full rows, between cells that make no term or must be clipped."""
    rng = np.random.default_rng(width)
    X = rng.normal(size=(500, width))
    X[[40, 41, 130, 200, 260, 330], rng.integers(width, size=6)] = 0.0, np.nan, 0.0, 1e-200, -1e120, np.nan
    return X, X[:, 0].clip(-3, 3) + rng.normal(size=len(X))


@pytest.mark.parametrize("width", [1, 4, 13])
@pytest.mark.parametrize("numeric", ["raw", "encode"])
@pytest.mark.parametrize("cut", [0, 2.5, None], ids=["common label", "rare label", "number"])
def test_a_matrix_learns_to_the_same_bits_as_its_rows_one_by_one(width, numeric, cut):
    X, y = table(width)
    X[0], y = 1.0, np.nan_to_num(y) if cut is None else y > cut
    whole, single = ((OnlineRegressor if cut is None else OnlineProbit)(numeric=numeric) for _ in range(2))
    whole.fit(X, y)
    for row, target in zip(X.tolist(), y.tolist(), strict=True):
        single.learn_one(dict(enumerate(row)), target)
    assert whole.weights().equals(single.weights())
    assert_array_equal(*(model._state.weights.records[: model.n_weights_] for model in (whole, single)))


@pytest.mark.parametrize("delay", [0, 7])
def test_any_layout_in_memory_gives_the_same_bits(delay, small_blocks):
    X, y = table(12)
    X[0] = 1.0
    frozen, columns = X.copy(), {f"x{i}": X[:, i] for i in reversed(range(12))}
    frozen.flags.writeable = False
    layouts = [
        np.asfortranarray(X),
        X[::-1].copy()[::-1],
        X.repeat(2, axis=1)[:, ::2],
        X.astype(">f8"),
        frozen,
    ]
    expected = OnlineProbit(numeric="raw").progressive_proba(X, y > 0, delay)
    for same in *layouts, columns:
        assert_array_equal(OnlineProbit(numeric="raw").progressive_proba(same, y > 0, delay), expected)


def test_packed_rows_are_predicted_as_single_ones_and_change_nothing():
    X, y = table(5)
    model = OnlineProbit(numeric="raw").fit(X, y > 0)
    before = pickle.dumps(model)
    expected = [model.predict_proba_one(dict(enumerate(row)))[True] for row in X.tolist()]
    assert_array_equal(model.predict_proba(X)[:, 1], expected)
    assert pickle.dumps(model) == before


def test_a_third_class_finds_all_that_packed_weights_have_learned():
    X, y = table(5)
    labels = np.where(np.arange(len(y)) == 100, 2, y > 0)
    whole, parts = OnlineProbit(numeric="raw").fit(X, labels), OnlineProbit(numeric="raw")
    for start in range(0, len(X), 5):
        parts.partial_fit(X[start : start + 5], labels[start : start + 5])
    assert whole.weights().equals(parts.weights())
