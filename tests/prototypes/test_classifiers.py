"""What each prototype classifier promises."""

import doctest
import importlib
import pkgutil

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics import log_loss, recall_score
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.neighbors import KNeighborsClassifier

import logmark
from benchmarks.prototypes.data import two_useful
from logmark import prototypes
from logmark.prototypes import EACHClassifier, IRPAClassifier, PrototypeClassifier, RPAClassifier
from tests.prototypes.samples import blobs, visits

POINTS = [RPAClassifier, IRPAClassifier, PrototypeClassifier]


def test_docstring_examples():
    modules = pkgutil.walk_packages(prototypes.__path__, "logmark.prototypes.")
    results = [doctest.testmod(importlib.import_module(module.name)) for module in modules]
    assert sum(result.attempted for result in results) > 8
    assert not any(result.failed for result in results)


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


@pytest.mark.parametrize("kind", POINTS)
def test_predictions_are_one_nearest_neighbour_in_the_learned_space(kind):
    model, new = kind().fit(*blobs(gap=2)), blobs(gap=2, seed=1)[0]
    peer = KNeighborsClassifier(1).fit(model.transform(model.prototypes_), model.prototype_labels_)
    distance, index = peer.kneighbors(model.transform(new))
    explained = model.explain(new)
    assert_array_equal(model.predict(new), peer.predict(model.transform(new)))
    assert_array_equal(explained["prediction"], model.predict(new))
    assert_array_equal(explained["prototype"], index[:, 0])
    assert_allclose(explained["distance"], distance[:, 0], atol=1e-6)
    assert_allclose(explained[:, 4:].to_numpy(), model.prototypes_[index[:, 0]])
    assert_array_equal(model.predict_proba(new).argmax(axis=1), model.predict(new))


@pytest.mark.parametrize("kind", [*POINTS, EACHClassifier])
def test_prototypes_come_back_in_the_users_terms(kind):
    X, y = visits()
    model = kind().fit(X.rename({"noise": "rows"}), y)
    table = model.prototype_table()
    assert table.columns == ["prototype", "label", "rows", "place", "minutes", "rows_", "weather"]
    assert dict(table.group_by("label").agg(pl.col("rows").sum()).rows()) == {
        c: np.sum(y == c) for c in set(y)
    }
    assert set(table.filter(label="outing")["place"]) == {"park"}
    assert 60 < table.filter(label="stay")["minutes"].median() < 120
    assert -1e-4 < table["minutes"].min() < table["minutes"].max() < 119.001
    assert model.prototypes_.shape == (len(table), 4)


@pytest.mark.parametrize(("kind", "excess"), list(zip(POINTS, [0.25, 0.15, 0.1], strict=True)))
def test_probabilities_come_close_to_the_true_ones(kind, excess):
    model, (X, y) = kind().fit(*blobs(2000, gap=2)), blobs(4000, gap=2, seed=1)
    found = model.predict_proba(X)
    best = np.exp(2 * X[:, :3]) / np.exp(2 * X[:, :3]).sum(axis=1, keepdims=True)
    assert log_loss(y, found) < log_loss(y, best) + excess
    assert abs(found.max(axis=1).mean() - model.score(X, y)) < 0.05


@pytest.mark.parametrize("kind", [IRPAClassifier, PrototypeClassifier])
def test_a_rare_class_is_kept(kind):
    def sample(rare, seed):
        rng = np.random.default_rng(seed)
        y = np.r_[np.zeros(5000, int), np.ones(rare, int)]
        X = rng.normal(size=(len(y), 2))
        X[5000:] = X[5000:] / 3 + 4 * rng.choice([-1, 1], (rare, 1)) * np.array([1, 0])
        return X, y

    X, y = sample(200, seed=1)
    assert recall_score(y, kind().fit(*sample(16, seed=0)).predict(X), average=None).min() > 0.9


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


@pytest.mark.parametrize(
    "model",
    [
        *(PrototypeClassifier(budget) for budget in (0, 1.5, "5%", True, -3)),
        PrototypeClassifier(metric="cosine"),
        PrototypeClassifier(passes=-1),
        EACHClassifier(rate=1),
        EACHClassifier(seeds=0),
        RPAClassifier(n_jobs=0),
    ],
    ids=repr,
)
def test_a_bad_parameter_is_named_and_nothing_is_fitted(model):
    with pytest.raises(logmark.InputError, match="must be"):
        model.fit(*blobs())
    assert not hasattr(model, "classes_")


def test_jobs_past_the_limits_are_refused_with_a_way_out():
    X, y = np.zeros((2_000_000, 1)), np.zeros(2_000_000, int)
    with pytest.raises(logmark.LimitError, match="PrototypeClassifier"):
        EACHClassifier().fit(X, y)
    with pytest.raises(logmark.LimitError, match="budget to at most"):
        PrototypeClassifier(1.0).fit(X, y)
    with pytest.raises(logmark.LimitError, match="20,000 classes"):
        RPAClassifier().fit(X[:20_000], np.arange(20_000))
    with pytest.raises(logmark.LimitError, match="diagonal"):
        PrototypeClassifier(metric="full").fit(np.zeros((2, 3000)), [0, 1])


def test_progress_is_reported_and_does_not_stop_saving(tmp_path):
    seen = []
    model = PrototypeClassifier(passes=2, progress=lambda *pair: seen.append(pair)).fit(*blobs())
    assert seen[-1] == (600, 600)
    logmark.save(model, tmp_path / "model")


def test_boxes_hold_their_rows():
    low, high = EACHClassifier(seeds=1).fit([[1, 10], [3, 30], [2, 50]], ["a"] * 3).boxes_
    assert_allclose([low[0], high[0]], [[1, 10], [3, 50]])


@pytest.mark.parametrize(("batches", "loss"), [(10, 0.03), (600, 0.06)])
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


def test_the_plot_shows_every_prototype_in_the_chosen_columns():
    plt = pytest.importorskip("matplotlib.pyplot")
    X, y = visits()
    model = PrototypeClassifier(9).fit(X, np.char.add("$\\", np.char.add(y, "$")))
    ax = model.plot(X, columns=("minutes", "noise"))
    ax.figure.canvas.draw()
    drawn = np.vstack([dots.get_offsets() for dots in ax.collections[1::2]])
    assert_allclose(np.sort(drawn[:, 0]), np.sort(model.prototype_table()["minutes"]))
    assert model.plot(X, y).get_xlabel() == "learned direction 1"
    with pytest.raises(logmark.InputError, match="numeric column 'place'"):
        model.plot(X, columns=("place", "noise"))
    plt.close("all")


@pytest.mark.parametrize("kind", POINTS)
def test_where_no_row_tells_the_class_the_majority_wins_at_its_own_odds(kind):
    rng = np.random.default_rng(0)
    X, y = rng.choice(list("abc"), (4000, 2)), rng.random(4000) < 0.13
    model = kind().fit(X, y)
    assert not model.predict(X).any()
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(0.13, abs=0.03)


def test_stray_rows_get_no_prototype_where_classes_overlap():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 3))
    y = rng.random(8000) < 1 / (1 + np.exp(3 - X[:, 0]))
    model = PrototypeClassifier().fit(X[:4000], y[:4000])
    assert model.score(X[4000:], y[4000:]) > 1 - y[4000:].mean() - 0.015
    assert model.predict_proba(X[4000:])[:, 1].mean() == pytest.approx(y.mean(), abs=0.015)
    assert_array_equal(model.predict_proba(X).argmax(axis=1), model.predict(X))
