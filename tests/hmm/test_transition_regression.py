import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from logmark import InputError, hmm
from tests.hmm.models import each_model, gaussian, quiet, simulated


def driven(steps=20_000, seed=0):
    """A simulated frame in which warmth and the day decide the moves; its states; and the true model."""
    rng = np.random.default_rng(seed)
    truth = gaussian([0, 2.5], covariates=["warmth", "day"])
    truth.covariate_levels_, truth.covariate_means_ = [None, ["rest", "work"]], np.array([20, 0.5])
    truth.transition_coefs_ = np.array([[[0, 0], [0.2, 1]], [[-0.1, -0.5], [0, 0]]])
    frame = pl.DataFrame({"warmth": rng.normal(20, 5, steps), "day": rng.choice(["rest", "work"], steps)})
    X, states = truth.sample(steps, random_state=rng, covariates=frame)
    return frame.with_columns(x=X[:, 0]), states, truth


def fitted(frame, **arguments):
    return hmm.GaussianHMM(2, covariates=["warmth", "day"], random_state=0, **arguments).fit(frame)


def test_simulated_coefficients_are_recovered():
    frame, _, truth = driven()
    model = fitted(frame, startprob_prior=1)
    assert model.feature_names_in_.tolist() == ["x"]
    assert_allclose(model.transition_coefs_ * [5, 1], truth.transition_coefs_ * [5, 1], atol=0.2)
    assert_allclose(model.transmat_, truth.transmat_, atol=0.01)
    assert np.diff(model.monitor_.history).min() > -1e-3
    assert model.bic(frame) < hmm.GaussianHMM(2, random_state=0).fit(frame["x"]).bic(frame["x"])
    assert "0 to 1: warmth +0.2" in model.summary()
    assert_array_equal(model.state_table()["to_1_by_day=work"], model.transition_coefs_[:, 1, 1])


def test_known_states_give_a_multinomial_logistic_regression():
    rng = np.random.default_rng(0)
    truth = gaussian([0, 1, 2], rng.dirichlet([5] * 3, 3), [1 / 3] * 3, covariates=[1, 2])
    truth.transition_coefs_, Z = rng.normal(size=(3, 3, 2)), rng.normal(size=(6000, 2))
    X, states = truth.sample(6000, random_state=rng, covariates=Z)
    model = hmm.GaussianHMM(3, covariates=[1, 2], tol=1e-8).fit(np.hstack([X, Z]), states=states)
    for state in range(3):
        rows = np.flatnonzero(states[:-1] == state) + 1
        peer = LogisticRegression(C=1e12, tol=1e-10).fit(Z[rows], states[rows])
        assert_allclose(model.transition_coefs_[state], peer.coef_ - peer.coef_[state], atol=3e-3)
        assert_allclose(model.transmat_[state], peer.predict_proba([model.covariate_means_])[0], atol=1e-3)


def test_the_likelihood_is_that_of_statsmodels():
    from benchmarks.hmm.switching import same_models

    pytest.importorskip("statsmodels")
    model, X, peer, parameters = same_models(3, 2, 2, 300)
    assert model.score(X) == pytest.approx(peer.loglike(parameters), rel=1e-10)


def test_the_unit_of_a_covariate_and_the_library_change_nothing():
    frame = driven(1500)[0]
    expected = fitted(frame).predict_proba(frame)
    for other in frame.with_columns(pl.col("warmth") + 1e9), frame.with_columns(pl.col("warmth") * 1e-12):
        assert_allclose(fitted(other).predict_proba(other), expected, atol=1e-5)
    assert_allclose(
        fitted(pd.DataFrame(frame.to_dict(as_series=False))).predict_proba(
            frame.select("x", "day", "warmth")
        ),
        expected,
    )


def test_a_perfect_or_constant_covariate_gives_a_finite_model():
    states = np.random.default_rng(0).integers(2, size=300)
    X = np.c_[np.random.default_rng(1).normal(10 * states), states, np.full(300, 0.1)]
    model = hmm.GaussianHMM(2, covariates=[1, 2], random_state=0).fit(X)
    assert model.monitor_.converged
    assert 5 < model.transition_coefs_[0, 1, 0] < 30
    assert_allclose(model.transition_coefs_[..., 1], 0, atol=1e-9)


@quiet
@each_model
def test_every_model_takes_covariates_and_a_minimum_stay(model):
    X = simulated(model)
    X = np.c_[np.random.default_rng(0).normal(size=len(X)), X]
    model = clone(model).set_params(covariates=[0], min_stay=2, n_init=2, n_iter=8, random_state=0).fit(X)
    assert model.score(X) > model.monitor_.history[0]
    assert model.n_features_in_ == X.shape[1] - 1


def test_interleaved_sequences_have_their_own_futures():
    frame = driven(600)[0].with_columns(who=pl.Series(["b", "a"] * 300))
    model, future = fitted(frame, by="who"), frame[1:7]
    ahead = model.forecast(frame, 3, covariates=future)
    for i, who in enumerate(ahead.keys):
        own, planned = frame.filter(who=who), future.filter(who=who).drop("who")
        assert_allclose(ahead.states[i], model.forecast(own, 3, covariates=planned).states[0])
    stream = model.stream()
    assert_allclose([stream.update(row) for row in own.iter_rows(named=True)], model.filter(own))


def test_a_refit_without_covariates_forgets_them():
    frame = driven(300)[0]
    assert not hasattr(fitted(frame).set_params(covariates=None).fit(frame["x"]), "transition_coefs_")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model, frame: model.score(frame.drop("day")), "'day'"),
        (lambda model, frame: model.score(frame.with_columns(day=pl.lit("ill"))), "Unknown level 'ill'"),
        (lambda model, frame: model.forecast(frame, 2), "pass covariates"),
        (lambda model, frame: model.sample(2, covariates=frame), "each of the 2 steps, not 300"),
        (
            lambda model, frame: model.fit(frame.with_columns(pl.col("warmth").cast(int).cast(pl.Date))),
            "dates",
        ),
        (lambda model, frame: model.fit(frame.with_columns(warmth=pl.lit(None, float))), "no values"),
        (
            lambda model, frame: model.set_params(covariates=np.ones((300, 1))).fit(frame),
            "names, or positions",
        ),
        (lambda model, frame: model.set_params(covariates=["warmht"]).fit(frame), "Did you mean 'warmth'"),
        (lambda model, frame: gaussian([0, 1], covariates=[1]).score(np.eye(2)), "transition_coefs_"),
    ],
)
def test_bad_input_is_named(call, message):
    frame = driven(300)[0]
    model = fitted(frame)
    with pytest.raises(InputError, match=message):
        call(model, frame)


@quiet
def test_a_stream_reads_a_dict_as_it_does_a_frame():
    rng = np.random.default_rng(0)
    columns = {"x": rng.normal(size=200), "heat": rng.normal(size=200), "day": rng.choice(list("abc"), 200)}
    frame = pl.DataFrame(columns).with_columns(pl.when(pl.col("x") < 1).then(pl.col("heat", "day")))
    model = hmm.GaussianHMM(2, covariates=["day", "heat"], n_iter=5, random_state=0).fit(frame)
    stream = model.stream()
    assert_allclose([stream.update(row) for row in frame.to_dicts()], model.filter(frame), atol=1e-12)
    for day, heat, message in ("d", 1.0, "Unknown level 'd'"), ("a", np.inf, "infinity"):
        with pytest.raises(InputError, match=message):
            stream.update({"x": 0.0, "day": day, "heat": heat})
