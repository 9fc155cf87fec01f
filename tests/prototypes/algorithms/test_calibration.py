from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import lsq_linear
from sklearn.metrics import log_loss

from benchmarks.prototypes.calibration import rare_outcome
from logmark.prototypes import (
    EACHClassifier,
    IRPAClassifier,
    PrototypeClassifier,
    RPAClassifier,
    RuleClassifier,
)
from logmark.prototypes.algorithms import softmax_fit
from logmark.prototypes.algorithms.calibration import calibrate
from logmark.prototypes.algorithms.softmax_fit import HeldOut
from tests.oracles import prototypes as oracle
from tests.prototypes.samples import POINTS, blobs


@pytest.mark.parametrize(("kind", "excess"), list(zip(POINTS, [0.25, 0.15, 0.1], strict=True)))
def test_probabilities_come_close_to_the_true_ones(kind, excess):
    model, (X, y) = kind().fit(*blobs(2000, gap=2)), blobs(4000, gap=2, seed=1)
    found = model.predict_proba(X)
    best = np.exp(2 * X[:, :3]) / np.exp(2 * X[:, :3]).sum(axis=1, keepdims=True)
    assert log_loss(y, found) < log_loss(y, best) + excess
    assert abs(found.max(axis=1).mean() - model.score(X, y)) < 0.05


@pytest.mark.parametrize("kind", POINTS)
def test_where_no_row_tells_the_class_the_majority_wins_at_its_own_odds(kind):
    rng = np.random.default_rng(0)
    X, y = rng.choice(list("abc"), (4000, 2)), rng.random(4000) < 0.13
    model = kind().fit(X, y)
    assert not model.predict(X).any()
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(0.13, abs=0.03)


@pytest.mark.parametrize("signal", ["none", "a flag", "strong"])
@pytest.mark.parametrize("rate", [0.5, 0.1, 0.01, 0.001, 0.0001])
@pytest.mark.long
def test_the_mean_probability_is_the_base_rate(rate, signal):
    rows = int(np.clip(100 / rate, 2000, 100_000))
    (X, y), (new, _) = rare_outcome(signal, rate, rows, 0), rare_outcome(signal, rate, rows, 1)
    small = PrototypeClassifier(100, passes=1)  # the default is in the benchmark
    for model in RuleClassifier(), RPAClassifier(), IRPAClassifier(), EACHClassifier(), small:
        found = model.fit(X, y).predict_proba(new)
        assert found[:, 1].mean() == pytest.approx(y.mean(), rel=max(0.2, y.sum() ** -0.5)), model
        assert_array_equal(model.classes_[found.argmax(axis=1)], model.predict(new))


@pytest.mark.parametrize("rate", [0.3, 0.01, 0.0005])
def test_batches_keep_the_base_rate_though_some_lack_a_class(rate):
    (X, y), model = rare_outcome("strong", rate, 30_000, 0), IRPAClassifier()
    for part in np.array_split(np.arange(len(y)), 15):
        model.partial_fit(X[part], y[part])
    found = model.predict_proba(rare_outcome("strong", rate, 50_000, 1)[0])[:, 1]
    assert found.mean() == pytest.approx(y.mean(), rel=0.2 + y.sum() ** -0.5)


@pytest.mark.long
def test_data_simulated_from_a_common_seed_is_not_sampled_by_its_values():
    X = np.random.default_rng(0).random((40_000, 1))
    y = np.random.default_rng(1).random(40_000) < np.where(X[:, 0] > 0.9, 0.5, 0.1)
    for model in RuleClassifier(), IRPAClassifier():
        assert model.fit(X, y).predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), rel=0.1)
    assert RuleClassifier().fit(X, y).predict_proba([[0.95]])[0, 1] > 0.4


@pytest.mark.parametrize("kind", [*POINTS, EACHClassifier])
def test_the_likeliest_class_is_explained_by_its_own_prototype(kind):
    X, y = rare_outcome("weak", 0.02, 3000, 0)
    model = kind().fit(X, y)
    explained = model.explain(X)
    assert_array_equal(explained["prediction"], model.predict(X))
    assert_array_equal(model.prototype_labels_[explained["prototype"]], model.predict(X))
    assert model.score(*rare_outcome("weak", 0.02, 3000, 1)) > 0.975


@pytest.mark.parametrize("full_hessian", [200, 2])
def test_the_fit_matches_a_general_optimiser(full_hessian, monkeypatch):
    monkeypatch.setattr(softmax_fit, "FULL_HESSIAN_CLASSES", full_hessian)
    rng = np.random.default_rng(0)
    counts, points = np.array([1500, 600, 500, 100, 40, 200, 15, 45]), 1.5 * np.eye(8)
    cells = np.repeat(np.arange(8), counts)
    labels, weights = cells // 2, rng.uniform(0.5, 1.5, 3000)
    pairs = oracle.squared_distances(points, points[cells] + rng.normal(size=(3000, 8))).reshape(4, 2, -1)
    nearest, squared = pairs.argmin(axis=1) + 2 * np.arange(4)[:, None], pairs.min(axis=1)
    found = calibrate(HeldOut(squared, counts[nearest], labels, weights))
    scorer = replace(found, decision="likeliest").scorer(np.arange(8) // 2, counts)
    searched = nearest.astype(np.int32), squared.astype(np.float32)
    expected = oracle.calibrated(squared + found.offset, counts[nearest], labels, weights)
    assert_allclose(scorer.probabilities(*searched), expected, atol=0.05)
    assert_allclose(scorer.probabilities(*searched) @ weights, np.bincount(labels, weights), rtol=0.05)
    assert np.mean(scorer.decide(*searched) == expected.argmax(axis=0)) > 0.99


@pytest.mark.parametrize("kind", [RPAClassifier, PrototypeClassifier])
def test_each_combination_of_flags_goes_to_its_majority(kind):
    rng = np.random.default_rng(0)
    cells = rng.integers(8, size=4000)
    X, risk = cells[:, None] >> np.arange(3) & 1, np.array([0.1, 0.2, 0.8, 0.1, 0.75, 0.3, 0.2, 0.9])[cells]
    assert_array_equal(kind().fit(X, rng.random(4000) < risk).predict(X), risk > 0.5)


@pytest.mark.parametrize("kind", [IRPAClassifier, RPAClassifier, lambda: PrototypeClassifier(40, passes=2)])
def test_tiny_classes_that_lie_far_out_are_predicted_at_their_own_rates(kind):
    def table(seed):
        rng, y = np.random.default_rng(seed), np.repeat(np.arange(4), [18_000, 1500, 12, 12])
        X = rng.normal(size=(len(y), 2)) + np.outer(y == 1, [5, 0])
        X[y > 1, 1] = np.where(y[y > 1] == 2, 1, -1) * rng.uniform(500, 3000, 24)
        X[:40, 1] = rng.uniform(-60, 60, 40)  # the common class has wild values too, but smaller ones
        return X, y

    model, (X, y) = kind().fit(*table(0)), table(1)
    assert_array_equal(model.predict(X[y > 1]), y[y > 1])
    assert_allclose(model.predict_proba(X).sum(axis=0), np.bincount(y), rtol=0.25)


def test_a_newton_step_is_the_bounded_least_of_its_quadratic():
    rng, (rows, columns) = np.random.default_rng(0), np.tril_indices(5)
    for _ in range(50):
        root, target = rng.normal(size=(8, 5)) + rng.normal(size=(8, 1)), rng.normal(0, 3, 8)
        band, step, bounds = np.zeros((5, 5)), np.empty(5), np.array([[-0.5, 0.0], [1.0, 0.5]])
        band[rows, rows - columns] = (root.T @ root)[rows, columns]
        softmax_fit._newton_step(-root.T @ target, band, np.zeros(5), bounds, step)
        limits = np.hstack([[[-np.inf] * 3, [np.inf] * 3], bounds])
        assert_allclose(step, lsq_linear(root, target, tuple(limits), "bvls").x, atol=1e-4)
