import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal

from logmark import InputError, hmm
from tests.hmm.models import STICKY, given, quiet
from tests.oracles.extended_hmm import enumerated, marginals


def vector_model(**arguments):
    rng = np.random.default_rng(0)
    emissions = {"intercepts_": np.array([[0, 0], [1, -1.0]]), "coefs_": rng.uniform(-0.4, 0.4, (2, 2, 2, 2))}
    emissions["covars_"] = np.array([[[1, 0.5], [0.5, 1]], [[0.3, -0.1], [-0.1, 2]]])
    return given(hmm.AutoregressiveHMM(2, 2, **arguments), **emissions)


def test_inference_agrees_with_enumeration_across_gaps_and_sequences():
    model = vector_model()
    X = model.sample(9, random_state=0)[0]
    X[4, 1] = np.nan
    logs = np.zeros((9, 2))
    for t in 2, 3, 7, 8:
        means = model.intercepts_ + model.coefs_[:, 0] @ X[t - 1] + model.coefs_[:, 1] @ X[t - 2]
        logs[t] = [multivariate_normal.logpdf(X[t], *each) for each in zip(means, model.covars_, strict=True)]
    score, *paths = enumerated(model, logs)
    assert_allclose(model.score_sequences([X, X[:1], X]), [score, 0, score], atol=1e-12)
    assert_allclose(model.predict_proba(X), marginals(*paths, 2))
    mixed = pl.DataFrame(X.repeat(2, axis=0), ["a", "b"]).with_columns(who=pl.Series([0, 1] * 9))
    assert_allclose(vector_model(by="who").score_sequences(mixed), [score, score])
    stream = model.stream()
    assert_allclose([stream.update(row) for row in X], model.filter(X))
    assert_allclose(stream.forecast(3).std, model.forecast(X, 3).std)


@pytest.mark.parametrize("min_stay", [1, 3])
def test_a_forecast_is_the_mixture_over_all_paths(min_stay):
    model = vector_model(min_stay=min_stay)
    X = model.sample(4, random_state=0)[0]
    logs = np.vstack(
        [model._parameters().family.log_likelihoods(model._read(X, None)[1].X), np.zeros((3, 2))]
    )
    _, paths, probabilities = enumerated(model, logs)
    means, squares = np.zeros((2, 3, 2))
    for path, probability in zip(paths, probabilities, strict=True):
        mean, covariance = X[:1:-1].ravel(), np.zeros((4, 4))
        for step, state in enumerate(path[4:]):
            companion = np.vstack([np.hstack(model.coefs_[state]), np.eye(2, 4)])
            mean = companion @ mean + np.r_[model.intercepts_[state], 0, 0]
            covariance = companion @ covariance @ companion.T + np.pad(model.covars_[state], (0, 2))
            means[step] += probability * mean[:2]
            squares[step] += probability * (covariance.diagonal() + mean**2)[:2]
    ahead = model.forecast([X[::-1], X], 3)
    assert_allclose(ahead.mean[1], means)
    assert_allclose(ahead.std[1] ** 2, squares - means**2)


def test_simulated_parameters_are_recovered():
    truth = vector_model()
    model = hmm.AutoregressiveHMM(2, 2, random_state=0).fit(truth.sample(20_000, random_state=1)[0])
    for name in "intercepts_", "coefs_", "covars_", "transmat_":
        assert_allclose(getattr(model, name), getattr(truth, name), atol=0.08)


@pytest.mark.parametrize(
    ("intercepts", "slopes", "variances"),
    [([0, 0], [0.9, -0.5], [1, 1]), ([0, 0], [0.99, 0.99], [1, 9]), ([-0.5, 0.5], [0.98, 0.98], [1, 1])],
    ids=["slope", "noise", "drift"],
)
def test_a_default_fit_finds_the_optimum(intercepts, slopes, variances):
    emissions = {"coefs_": np.reshape(slopes, (2, 1, 1, 1)), "covars_": np.reshape(variances, (2, 1, 1))}
    for seed in range(3):
        sticky = (np.eye(2) + STICKY) / 2
        truth = given(
            hmm.AutoregressiveHMM(2), [0.5, 0.5], sticky, intercepts_=np.c_[intercepts], **emissions
        )
        X = truth.sample(3000, random_state=seed)[0]
        assert hmm.AutoregressiveHMM(2, random_state=seed).fit(X).score(X) > truth.fit(X).score(X) - 1


@quiet
@pytest.mark.parametrize("kind", ["full", "diag", "tied"])
def test_known_states_give_least_squares(kind):
    X, states = vector_model().sample(500, random_state=0)
    model = hmm.AutoregressiveHMM(2, 2, covariance_type=kind).fit(X, states=states)
    design, residuals = np.c_[np.ones(498), X[1:-1], X[:-2]], np.empty((498, 2))
    for state in 0, 1:
        rows = states[2:] == state
        weights = np.linalg.lstsq(design[rows], X[2:][rows])[0]
        assert_allclose(np.c_[model.intercepts_[state], *model.coefs_[state]], weights.T)
        residuals[rows] = X[2:][rows] - design[rows] @ weights
    own = residuals if kind == "tied" else residuals[rows]
    assert_allclose(model.covars_[1], own.T @ own / len(own) * (np.eye(2) if kind == "diag" else 1))


@pytest.mark.parametrize(("letter", "name"), [("i", "intercepts_"), ("a", "coefs_"), ("c", "covars_")])
def test_a_parameter_can_be_held(letter, name):
    X = vector_model().sample(500, random_state=0)[0] + 3
    model = vector_model(params="staic".replace(letter, "")).fit(X)
    assert_allclose(getattr(model, name), getattr(vector_model(), name), atol=1e-12)
    assert np.diff(model.monitor_.history).min() > -1e-8


@quiet
def test_a_constant_or_repeated_column_gives_a_finite_model():
    X = vector_model().sample(300, random_state=0)[0][:, :1]
    for data in np.hstack([X, np.full_like(X, 7.1)]), np.hstack([X, 3 * X]), np.arange(50.0):
        assert np.isfinite(hmm.AutoregressiveHMM(2, random_state=0).fit(data).score(data))


def test_bad_input_is_named():
    with pytest.raises(InputError, match="needs 3 complete rows"):
        hmm.AutoregressiveHMM(2, 2).fit([1, 2, np.nan, 3, 4])
    with pytest.raises(InputError, match="order"):
        hmm.AutoregressiveHMM(2, 0).fit([1, 2, 3])
    with pytest.raises(InputError, match="last 2 steps"):
        vector_model().forecast([[1, 2], [np.nan, 1], [3, 4]])
    assert_array_equal(vector_model().predict_proba([[1, 2]]), [[0.5, 0.5]])
