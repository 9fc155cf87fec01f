import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_circles

import logmark
from benchmarks.prototypes.data import two_useful
from logmark.prototypes import PrototypeClassifier
from tests.prototypes.samples import blobs


@pytest.mark.parametrize(("budget", "count"), [(0.05, 15), (0.1, 30), (7, 7), (1.0, 300), (10_000, 300)])
def test_the_budget_is_a_share_or_a_count(budget, count):
    assert 0.9 * count <= len(PrototypeClassifier(budget).fit(*blobs()).prototypes_) <= count


@pytest.mark.parametrize("budget", [2, 4, 100])
def test_refining_finds_a_slanted_border_between_long_clouds(budget):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=2000)
    X = (rng.normal(size=(2000, 2)) * [5, 0.2] + np.outer(y, [0, 1])) @ np.array([[1, 1], [1, -1]])
    model = PrototypeClassifier(budget).fit(X, y)
    along, across = np.linalg.norm(np.array([[1, 1], [1, -1]]) @ model.metric_, axis=1)
    assert model.score(X, y) > 0.985
    assert across > (2 if budget == 2 else 1) * along


def test_many_features_get_a_diagonal_metric():
    model = PrototypeClassifier().fit(*two_useful(600))
    assert model.metric_.shape == (300,)
    assert model.score(*two_useful(1000, seed=1)) > 0.95


def test_progress_is_reported_and_does_not_stop_saving(tmp_path):
    seen = []
    model = PrototypeClassifier(passes=2, progress=lambda *pair: seen.append(pair)).fit(*blobs())
    assert seen[-1] == (600, 600)
    logmark.save(model, tmp_path / "model")


def test_stray_rows_get_no_prototype_where_classes_overlap():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 3))
    y = rng.random(8000) < 1 / (1 + np.exp(3 - X[:, 0]))
    model = PrototypeClassifier().fit(X[:4000], y[:4000])
    assert model.score(X[4000:], y[4000:]) > 1 - y[4000:].mean() - 0.015
    assert model.predict_proba(X[4000:])[:, 1].mean() == pytest.approx(y.mean(), abs=0.015)
    assert_array_equal(model.predict_proba(X).argmax(axis=1), model.predict(X))


@pytest.mark.parametrize(("rows", "count"), [(8, 3), (60, 15), (300, 30), (2000, 100)])
def test_the_default_budget_has_a_minimum(rows, count):
    assert 0.85 * count <= len(PrototypeClassifier(passes=1).fit(*blobs(rows)).prototypes_) <= count


def test_a_small_table_gets_enough_prototypes_for_a_ring():
    small, new = (make_circles(rows, noise=0.1, factor=0.4, random_state=rows) for rows in (60, 1000))
    assert PrototypeClassifier().fit(*small).score(*new) > 0.9
