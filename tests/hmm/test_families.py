"""Each family against SciPy's densities, plain weighted averages, and hmmlearn."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp
from sklearn.base import clone

from benchmarks.hmm.problems import Problem
from logmark import InputError, hmm
from logmark.hmm.families import Family
from tests.hmm.models import COVARIANCES, two
from tests.oracles import hmm as oracle

pytestmark = pytest.mark.filterwarnings("ignore::logmark.LogmarkWarning")

MODELS = [
    *(hmm.GaussianHMM(3, kind) for kind in COVARIANCES),
    *(hmm.GMMHMM(3, 2, covariance_type=kind) for kind in COVARIANCES),
    hmm.GaussianHMM(11, "full"),
    hmm.GMMHMM(9, 3),
    hmm.PoissonHMM(3),
    hmm.PoissonHMM(9),
    hmm.MultinomialHMM(3),
    hmm.CategoricalHMM(3),
    hmm.CategoricalHMM(10),
]
each_model = pytest.mark.parametrize("model", MODELS, ids=repr)


def simulated(model, missing=0.0, steps=300):
    rng = np.random.default_rng(0)
    level = np.repeat(rng.integers(3, size=steps // 10), 10)
    if isinstance(model, hmm.CategoricalHMM):
        X = (level + rng.integers(3, size=steps))[:, None]
    elif isinstance(model, hmm.PoissonHMM):
        X = rng.poisson(np.array([[0.2, 3, 1100], [4, 1, 1120], [9, 5, 1000]])[level])
    elif isinstance(model, hmm.MultinomialHMM):
        X = rng.multinomial(12, (np.eye(3)[level] + 0.5) / 2.5)
    else:
        X = rng.normal(size=(steps, 3)) @ rng.normal(size=(3, 3)) + 2 * level[:, None]
    return np.where(rng.random(X.shape) < missing, np.nan, X) if missing else X


def started(model, X, n_iter=1):
    return clone(model).set_params(n_iter=n_iter, n_init=1, random_state=0, tol=-np.inf).fit(X)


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


@each_model
def test_likelihoods_match_scipy_with_missing_cells(model):
    X = simulated(model, 0.2)
    model, X = started(model, X), X[:40]
    logs = np.array([[density(model, state, x) for state in range(model.n_components)] for x in X])
    total, filtered, smoothed, _ = oracle.textbook(model.startprob_, model.transmat_, logs)
    assert model.score(X) == pytest.approx(total, rel=1e-10)
    assert_allclose(model.filter(X), filtered, atol=1e-9)
    assert_allclose(model.predict_proba(X), smoothed, atol=1e-9)


@each_model
@pytest.mark.parametrize("missing", [0, 0.25])
def test_the_likelihood_never_falls(model, missing):
    gains = np.diff(started(model, simulated(model, missing), 15).monitor_.history)
    assert gains.min() > -1e-8
    assert gains[0] > 0


@each_model
def test_samples_have_the_moments_that_forecasts_use(model):
    model = started(model, simulated(model))
    X, states = model.sample(60_000, random_state=0)
    means, variances = model._prepared().family.moments()
    common = np.bincount(states).argmax()
    assert_allclose(
        (X[states == common].mean(axis=0) - means[common]) / variances[common] ** 0.5, 0, atol=0.06
    )
    assert_allclose(X[states == common].var(axis=0), variances[common], rtol=0.1, atol=0.003)
    following = np.bincount(states[1:][states[:-1] == common], minlength=model.n_components)
    assert_allclose(following / following.sum(), model.transmat_[common], atol=0.03)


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


def test_correlation_fills_cells_that_are_missing_because_of_another_column():
    X = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]], 20_000)
    X[X[:, 0] > 0, 1] = np.nan
    model = hmm.GaussianHMM(1, "full").fit(X)
    assert_allclose(model.means_, [[0, 0]], atol=0.06)
    assert_allclose(model.covars_[0], [[1, 0.9], [0.9, 1]], atol=0.08)


def test_the_poisson_prior_is_events_in_steps():
    model = hmm.PoissonHMM(1, lambdas_prior=10, lambdas_weight=2).fit([1, 2, 3])
    assert model.lambdas_.item() == pytest.approx(16 / 5)


CHAIN_PRIORS = {"startprob_prior": 2.0, "transmat_prior": np.arange(1.0, 10).reshape(3, 3)}
MEAN_PRIORS = {"means_prior": 1.0, "means_weight": 3.0}
PEER_CASES = [
    *(
        ("GaussianHMM", {"covariance_type": k, "covars_prior": 0.5, "covars_weight": 7, **MEAN_PRIORS})
        for k in COVARIANCES
    ),
    # hmmlearn takes a mixture's variances about the old means, so the two agree when only one is learned.
    *(
        (
            "GMMHMM",
            {
                "n_mix": 2,
                "covariance_type": k,
                "params": params,
                "weights_prior": 3.0,
                **MEAN_PRIORS,
                "covars_prior": 0.5,
                "covars_weight": 2.0,
            },
        )
        for k in COVARIANCES
        for params in ("stmw", "stcw")
    ),
    ("CategoricalHMM", {"emissionprob_prior": 1.5}),
    ("MultinomialHMM", {"n_trials": 12}),
    ("PoissonHMM", {}),
]


@pytest.mark.parametrize(("name", "arguments"), PEER_CASES, ids=str)
def test_iterations_with_priors_match_hmmlearn(name, arguments):
    peer = pytest.importorskip("hmmlearn.hmm")
    arguments = arguments | CHAIN_PRIORS | {"n_iter": 3, "tol": -np.inf, "init_params": ""}
    ours, theirs = getattr(hmm, name)(3, **arguments), getattr(peer, name)(3, **arguments)
    X, lengths = simulated(ours), [100, 1, 199]
    start = started(clone(ours).set_params(params="stmcwel"), X)
    names = ["startprob_", "transmat_", *ours._emission_attributes.values()]
    for model in ours, theirs:
        for attribute in names:
            setattr(model, attribute, vars(start)[attribute].copy())
        model.fit(X, lengths)
    for attribute in names:
        expected = getattr(theirs, attribute)
        if len(expected) == 9:  # hmmlearn repeats each spherical matrix once for every column
            expected = expected[::3]
        assert_allclose(getattr(ours, attribute), expected, rtol=1e-7, atol=1e-10)
    assert ours.decode(X, lengths)[0] == pytest.approx(theirs.decode(X, lengths)[0])
    if name != "GMMHMM":
        assert (ours.aic(X), ours.bic(X)) == pytest.approx((theirs.aic(X), theirs.bic(X)))


@pytest.mark.parametrize(
    "problem",
    [
        Problem("", "CategoricalHMM", 3, 24, 4000),
        Problem("", "PoissonHMM", 4, 3, 2000),
        Problem("", "MultinomialHMM", 4, 6, 2000, 1, {"n_trials": 20}),
        Problem("", "GaussianHMM", 5, 6, 2000, 1, {"covariance_type": "full"}),
        Problem("", "GMMHMM", 2, 2, 3000, 1, {"n_mix": 2}),
    ],
    ids=lambda problem: problem.kind,
)
def test_a_default_fit_does_as_well_as_one_from_the_truth(problem):
    X = problem.data()[0]
    model = getattr(hmm, problem.kind)(problem.states, random_state=0, **problem.arguments)
    assert model.fit(X).score(X) > problem.model().fit(X).score(X) - 0.5


@dataclass(frozen=True)
class Exponential(Family):
    means: np.ndarray

    @classmethod
    def blank(cls, states, survey):
        return cls(np.tile(survey.centre, (states, 1)))

    def log_likelihoods(self, X):
        return -X / self.means.T - np.log(self.means.T)

    def statistics(self, X, posteriors):
        return posteriors.T @ X, posteriors.sum(axis=0)

    def updated(self, statistics, settings):
        return Exponential(statistics[0] / statistics[1][:, None])

    def sample(self, states, rng):
        return rng.exponential(self.means[states])

    def moments(self):
        return self.means, self.means**2


def test_a_user_can_add_a_family():
    X = np.random.default_rng(0).exponential(1 + 99 * two()[1])
    model = hmm.MixedHMM(2, [Exponential], random_state=0).fit(X)
    assert_allclose(model.emissions_["x0"].means.ravel(), [1, 100], rtol=0.25)
    with pytest.raises(InputError, match="NaN"):
        model.score([1, np.nan])


@pytest.mark.parametrize(
    ("family", "model"),
    [
        ("gaussian", hmm.GaussianHMM(3)),
        ("poisson", hmm.PoissonHMM(3)),
        ("categorical", hmm.CategoricalHMM(3)),
    ],
)
def test_mixed_columns_learn_what_their_own_models_do(family, model):
    X = simulated(model, 0.1)
    mixed = hmm.MixedHMM(3, [family] * X.shape[1])
    ours, theirs = (started(each, X, 300).score(X) for each in (mixed, model))
    assert ours == pytest.approx(theirs, abs=1e-4)


def test_a_state_that_covers_two_clusters_is_split():
    """Among columns of noise, k-means seldom finds all eight clusters."""
    rng = np.random.default_rng(0)
    states = rng.integers(8, size=2000)
    X = rng.normal(size=(2000, 6)) + np.outer(6 * states, np.eye(6)[0])
    for seed in range(5):
        assert np.mean(hmm.GaussianHMM(8, random_state=seed).fit(X).predict(X) == states) > 0.99
