import numpy as np
import pytest
from numpy.testing import assert_allclose

from logmark import hmm
from tests.hmm.models import COVARIANCES, quiet, simulated, started


@quiet
@pytest.mark.parametrize("kind", COVARIANCES)
def test_the_gaussian_m_step_is_a_weighted_average(kind):
    X = simulated(hmm.GaussianHMM())
    model = started(hmm.GaussianHMM(3, kind), X)
    weights = model.predict_proba(X)
    model.set_params(init_params="").fit(X)
    full = np.array([np.cov(X.T, aweights=w, bias=True) for w in weights.T])
    expected = {
        "full": full,
        "diag": full * np.eye(3),
        "spherical": full.trace(axis1=1, axis2=2)[:, None, None] / 3 * np.eye(3),
        "tied": [np.average(full, 0, weights.sum(axis=0))] * 3,
    }
    assert_allclose(model.means_, weights.T @ X / weights.sum(axis=0)[:, None])
    assert_allclose(model.covars_, expected[kind])


@quiet
def test_correlation_fills_cells_that_are_missing_because_of_another_column():
    X = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]], 20_000)
    X[X[:, 0] > 0, 1] = np.nan
    model = hmm.GaussianHMM(1, "full").fit(X)
    assert_allclose(model.means_, [[0, 0]], atol=0.06)
    assert_allclose(model.covars_[0], [[1, 0.9], [0.9, 1]], atol=0.08)


@quiet
def test_the_poisson_prior_is_events_in_steps():
    model = hmm.PoissonHMM(1, lambdas_prior=10, lambdas_weight=2).fit([1, 2, 3])
    assert model.lambdas_.item() == pytest.approx(16 / 5)
