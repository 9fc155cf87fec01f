import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq, minimize
from scipy.special import expit, log_softmax

from logmark.bayesnet import BayesianNetwork, BayesNetClassifier


def simulated(kind, rate, rows, seed=0):
    rng = np.random.default_rng(seed)
    if kind == "correlated":
        X = rng.normal(size=(rows, 1)) + 0.7 * rng.normal(size=(rows, 6))
        risk = X[:, :3].mean(axis=1)
    else:
        X = np.minimum(rng.geometric(0.3, (rows, 6)), 20) - 1
        risk = 2.0 * (X[:, 0] > 3)
    bias = brentq(lambda bias: expit(risk[:20_000] + bias).mean() - rate, -30, 30)
    return X, rng.random(rows) < expit(risk + bias)


@pytest.mark.parametrize("kind", ["correlated", "skewed counts"])
@pytest.mark.parametrize("rate", [1 / 2, 1 / 10, 1 / 100, 1 / 1000, 1 / 10_000])
def test_the_mean_prediction_is_the_base_rate(kind, rate):
    rows = max(3000, int(10 / rate))
    X, y = simulated(kind, rate, 2 * rows)
    for structure in "tan", "naive", "learned":
        model = BayesNetClassifier(structure, method="hill_climb").fit(X[:rows], y[:rows])
        assert model.predict_proba(X[rows:])[:, 1].mean() == pytest.approx(y[:rows].mean(), rel=0.2)


def test_missing_cells_keep_the_rate_and_an_empty_row_gets_the_prior():
    X, y = simulated("correlated", 0.02, 8000)
    X[np.random.default_rng(1).random(X.shape) < 0.3] = np.nan
    model = BayesNetClassifier().fit(X, y)
    found = model.predict_proba(X)
    assert found[:, 1].mean() == pytest.approx(y.mean(), rel=0.2)
    assert model.predict_proba(np.full((1, 6), np.nan))[0, 1] == pytest.approx(y.mean(), rel=0.01)
    complete = ~np.isnan(X).any(axis=1)
    assert_allclose(model.predict_proba(X[complete]), found[complete])


def test_it_is_platt_scaling_of_refits_without_each_row():
    rng = np.random.default_rng(0)
    y = np.arange(60) % 3
    X = (y[:, None] + (rng.random((60, 1)) < 0.4) + (rng.random((60, 3)) < 0.2)) % 3
    model = BayesNetClassifier(prior=1.0, calibrate=True).fit(X, y)
    network, cases = model.network_, np.column_stack([X, y])
    refit = BayesianNetwork(network.arcs, network.states, prior=1.0)
    logs = np.log(
        [refit.fit(np.delete(cases, row, 0)).predict_proba(cases[[row]], "class")[0] for row in range(60)]
    )

    def loss(parameters):
        slope, offsets = parameters[0], parameters[1:]
        fitted = log_softmax(slope * logs + offsets, axis=1)[range(60), y].sum()
        return slope - np.log(slope) + offsets @ offsets / 2 - fitted

    best = minimize(loss, [1, 0, 0, 0], bounds=[(0.01, None)] + [(None, None)] * 3).x
    expected = np.exp(log_softmax(best[0] * np.log(network.predict_proba(cases, "class")) + best[1:], axis=1))
    assert_allclose(model.predict_proba(X), expected, atol=0.02)


def test_without_it_the_answers_are_the_networks():
    X, y = simulated("correlated", 0.1, 500)
    for model in BayesNetClassifier(calibrate=False), BayesNetClassifier(prior=0.5):
        expected = model.fit(X, y).network_.predict_proba(np.column_stack([X, y]), "class")
        assert_allclose(model.predict_proba(X), expected)
