import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp

from logmark import hmm
from tests.hmm.models import each_model, quiet, simulated, started
from tests.oracles import hmm as oracle


def covariance(model, state, component):
    values = model.covars_[state] if model.covariance_type == "tied" else model.covars_[state, component]
    return values if np.ndim(values) == 2 else values * np.eye(3)


def density(model, state, x):
    seen = ~np.isnan(x)
    if not seen.any():
        return 0
    if isinstance(model, hmm.CategoricalHMM):
        return oracle.log(model.emissionprob_[state, int(x[0])])
    if isinstance(model, hmm.PoissonHMM):
        return stats.poisson.logpmf(x[seen], model.lambdas_[state, seen]).sum()
    if isinstance(model, hmm.MultinomialHMM):
        shares = model.emissionprob_[state, seen]
        return stats.multinomial.logpmf(x[seen], x[seen].sum(), shares / shares.sum())

    def normal(mean, matrix):
        return stats.multivariate_normal.logpdf(x[seen], mean[seen], matrix[seen][:, seen])

    if isinstance(model, hmm.GaussianHMM):
        return normal(model.means_[state], model.covars_[state])
    parts = [normal(model.means_[state, i], covariance(model, state, i)) for i in range(model.n_mix)]
    return logsumexp(parts, b=model.weights_[state])


@quiet
@each_model
def test_likelihoods_match_scipy_with_missing_cells(model):
    X = simulated(model, 0.2)
    model, X = started(model, X), X[:40]
    logs = np.array([[density(model, state, x) for state in range(model.n_components)] for x in X])
    total, filtered, smoothed, _ = oracle.textbook(model.startprob_, model.transmat_, logs)
    assert model.score(X) == pytest.approx(total, rel=1e-10)
    assert_allclose(model.filter(X), filtered, atol=1e-9)
    assert_allclose(model.predict_proba(X), smoothed, atol=1e-9)


@quiet
@each_model
def test_samples_have_the_moments_that_forecasts_use(model):
    model = started(model, simulated(model))
    X, states = model.sample(60_000, random_state=0)
    means, variances = model._parameters().family.moments()
    common = np.bincount(states).argmax()
    assert_allclose(
        (X[states == common].mean(axis=0) - means[common]) / variances[common] ** 0.5, 0, atol=0.06
    )
    assert_allclose(X[states == common].var(axis=0), variances[common], rtol=0.1, atol=0.003)
    following = np.bincount(states[1:][states[:-1] == common], minlength=model.n_components)
    assert_allclose(following / following.sum(), model.transmat_[common], atol=0.03)
