import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.neighbors import KNeighborsClassifier

import logmark
from benchmarks.prototypes.data import two_useful
from logmark.prototypes import IRPAClassifier, RPAClassifier
from tests.prototypes.samples import blobs, visits


@pytest.mark.parametrize(("load", "published_share"), [(load_iris, 0.11), (load_wine, 0.31)])
def test_irpa_stores_no_more_than_the_paper(load, published_share):
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    found = cross_validate(IRPAClassifier(), *load(return_X_y=True), cv=folds, return_estimator=True)
    assert max(len(m.prototypes_) / m.n_rows_seen_ for m in found["estimator"]) <= published_share
    assert found["test_score"].mean() > 0.93


def test_xor_gets_equal_weights():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    model = RPAClassifier().fit(X, y)
    assert_allclose(model.feature_importances_, 0.5)
    assert model.predict(X).tolist() == y


def test_selection_finds_two_features_among_300():
    X, y = two_useful(1000)
    model = RPAClassifier(select_features=True).fit(X, y)
    assert np.flatnonzero(model.feature_importances_).tolist() == [17, 204]
    assert len(model.prototypes_) < len(X) / 4
    assert model.score(*two_useful(500, seed=1)) > 0.94


@pytest.mark.parametrize(("batches", "loss"), [(10, 0.05), (600, 0.06)])
def test_batches_come_close_to_one_fit(batches, loss):
    (X, y), new = blobs(600, gap=3), blobs(2000, gap=3, seed=1)
    model = IRPAClassifier()
    for part in np.array_split(np.arange(600), batches):
        model.partial_fit(X[part], y[part])
    assert model.prototype_counts_.sum() == model.n_rows_seen_ == 600
    assert len(model.prototypes_) < 60
    assert model.score(*new) > IRPAClassifier().fit(X, y).score(*new) - loss


def test_batches_bring_new_classes_and_categories(tmp_path):
    X, y = visits()
    model = IRPAClassifier()
    for label in "stop", "stay", "outing":
        logmark.save(model.partial_fit(X.filter(y == label), y[y == label]), tmp_path / "model")
        model = logmark.load(tmp_path / "model")
    assert model.classes_.tolist() == ["outing", "stay", "stop"]
    assert model.score(*visits(seed=1)) > 0.9


def test_batches_with_selection_end_on_the_useful_features():
    X, y = two_useful(1000)
    model = IRPAClassifier(select_features=True)
    for part in np.array_split(np.arange(1000), 5):
        model.partial_fit(X[part], y[part])
    assert np.flatnonzero(model.feature_importances_).tolist() == [17, 204]


def test_a_class_named_in_advance_has_probability_zero():
    model = IRPAClassifier().partial_fit([[0], [1]], ["a", "c"], classes=["a", "b", "c"])
    assert model.predict_proba([[0.2]])[0, 1] == 0
    assert model.partial_fit([[5]], ["b"]).predict([[0], [1], [5]]).tolist() == ["a", "c", "b"]


def test_a_bad_batch_leaves_the_model_as_it_was():
    X, y = blobs()
    model = IRPAClassifier().fit(X, y)
    before = model.predict_proba(X)
    for rows, labels, message in [(X[:2] * np.inf, [7, 8], "infinity"), (X[:2], ["a", "b"], "mix text")]:
        with pytest.raises(logmark.InputError, match=message):
            model.partial_fit(rows, labels)
    assert_array_equal(model.predict_proba(X), before)


def test_irpa_keeps_up_with_knn_where_cells_are_single_rows():
    X, y = load_digits(return_X_y=True)
    ours, knn = (
        m.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) for m in (IRPAClassifier(), KNeighborsClassifier())
    )
    assert ours > knn - 0.015
