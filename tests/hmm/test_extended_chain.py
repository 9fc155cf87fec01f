import pickle
from itertools import groupby

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

from logmark import InputError, LimitError, hmm
from logmark.hmm.inference import blocked
from tests.hmm.models import LEFT_TO_RIGHT, gaussian, quiet
from tests.oracles.extended_hmm import enumerated, marginals

# States, the minimum stay, whether there are covariates, the means' spread, and whether a move is impossible.
KINDS = [(2, 1, True, 1, False), (3, 1, True, 1, False), (3, 1, True, 40, True), (2, 3, False, 1, False)]
KINDS += [(3, 2, True, 1, True), (2, 4, True, 40, False), (1, 3, True, 1, False)]
each_kind = pytest.mark.parametrize("kind", KINDS, ids=str)


def problem(kind, steps):
    """A model, its data with any covariates as the last columns, the log-emissions and the covariates."""
    states, min_stay, driven, spread, sparse = kind
    rng = np.random.default_rng(0)
    transitions = rng.random((states, states)) + np.eye(states)
    transitions[0, -1] *= not sparse
    transitions /= transitions.sum(axis=1, keepdims=True)
    model = gaussian(spread * np.arange(states), transitions, rng.dirichlet([3] * states), min_stay=min_stay)
    X = rng.normal(spread * rng.integers(states, size=(steps, 1)))
    logs = norm.logpdf(X, model.means_.T)
    if not driven:
        return model, X, logs, None
    covariates = rng.normal(size=(steps, 2))
    covariates[3, 0] = np.nan
    model.set_params(covariates=[1, 2])
    model.transition_coefs_, model.covariate_means_ = (
        rng.normal(size=(states, states, 2)),
        np.array([0.3, -1]),
    )
    return model, np.hstack([X, covariates]), logs, covariates


@each_kind
def test_inference_agrees_with_enumeration(kind):
    (model, X, logs, covariates), states = problem(kind, 6), kind[0]
    score, paths, probabilities = enumerated(model, logs, covariates)
    smoothed = marginals(paths, probabilities, states)
    assert model.score(X) == pytest.approx(score)
    assert_allclose(model.predict_proba(X), smoothed, atol=1e-12)
    assert_array_equal(model.predict(X), paths[probabilities.argmax()])
    assert model.decode(X)[0] == pytest.approx(score + np.log(probabilities.max()))
    filtered = [marginals(*enumerated(model, logs[:t], covariates)[1:], states)[-1] for t in range(1, 7)]
    assert_allclose(model.filter(X), filtered, atol=1e-12)
    drawn = model.sample_posterior(X, 3000, random_state=0)
    assert_allclose(np.eye(states)[drawn].mean(axis=0), smoothed, atol=0.04)
    assert {tuple(path) for path in drawn} <= {tuple(path) for path in paths[probabilities > 0]}
    logs[3:] = 0
    ahead = model.forecast(X[:3], 3, covariates=None if covariates is None else covariates[3:])
    assert_allclose(ahead.states, marginals(*enumerated(model, logs, covariates)[1:], states)[3:], atol=1e-12)


@each_kind
def test_a_stream_agrees_with_the_whole_sequence(kind):
    model, X, _, covariates = problem(kind, 12)
    stream = model.stream(lag=4)
    assert_allclose(stream.filtered, model.startprob_)
    assert_allclose([stream.update(row) for row in X], model.filter(X), atol=1e-12)
    stream = pickle.loads(pickle.dumps(stream))
    assert stream.log_likelihood == pytest.approx(model.score(X))
    assert_allclose(stream.recent(), model.predict_proba(X)[-5:], atol=1e-12)
    future = {"covariates": None if covariates is None else covariates[:2]}
    assert_allclose(stream.forecast(2, **future).mean, model.forecast(X, 2, **future).mean)


@quiet
@each_kind
def test_blocks_and_threads_change_nothing(kind, monkeypatch):
    def answers(n_jobs):
        model, X, _, covariates = problem(kind, 900)
        model.set_params(n_jobs=n_jobs, n_iter=2)
        future, lengths = None if covariates is None else covariates[:2], [700, 1, 99, 100]
        found = [model.score_sequences(X, lengths), model.forecast(X, 2, lengths, covariates=future).states]
        found += [call(X, lengths) for call in (model.filter, model.predict_proba, model.predict)]
        model.fit(X, lengths, sample_weight=[2, 1, 5, 3])
        return [*found, model.transmat_, model.means_, getattr(model, "transition_coefs_", 0)]

    whole = answers(1)
    monkeypatch.setattr(blocked, "MOST_BLOCK_STEPS", 150)
    for expected, one, two in zip(whole, answers(1), answers(2), strict=True):
        assert_allclose(one, expected, atol=1e-8)
        assert_array_equal(one, two)


def stays(path):
    return [len(list(run)) for _, run in groupby(path)]


def test_paths_drawn_across_blocks_keep_the_minimum_stay(monkeypatch):
    monkeypatch.setattr(blocked, "MOST_BLOCK_STEPS", 20)
    model, X, _, _ = problem((2, 5, False, 1, False), 200)
    paths = model.sample_posterior(X, 400, random_state=0)
    assert min(min(stays(path)[1:-1]) for path in paths) == 5
    assert_allclose(paths.mean(axis=0), model.predict_proba(X)[:, 1], atol=0.12)


def test_a_minimum_stay_is_sampled_learned_and_summarised():
    truth = gaussian([0, 1.5], [[0.8, 0.2], [0.05, 0.95]], min_stay=10)
    X, states = truth.sample(20_000, random_state=0)
    assert min(stays(states)[1:-1]) == 10
    assert_allclose(truth.get_stationary_distribution(), [14 / 43, 29 / 43])
    assert states.mean() == pytest.approx(29 / 43, abs=0.02)
    assert "29.0" in truth.summary()
    model = hmm.GaussianHMM(2, min_stay=10, random_state=0).fit(X)
    assert_allclose(model.transmat_, truth.transmat_, atol=0.03)
    assert_allclose(model.means_, truth.means_, atol=0.05)
    assert min(stays(model.predict(X))[1:-1]) >= 10


def test_an_impossible_step_is_named():
    model = hmm.CategoricalHMM(2, min_stay=3)
    model.startprob_, model.transmat_, model.emissionprob_ = [0.5, 0.5], np.full((2, 2), 0.5), np.eye(2)
    assert model.score([0, 1, 1, 1, 0]) > -np.inf == model.score([0, 1, 1, 0, 0])
    for call in model.predict, model.predict_proba, model.sample_posterior:
        with pytest.raises(hmm.ImpossibleSequenceError, match="step 3"):
            call([0, 1, 1, 0, 0])


@quiet
def test_a_left_to_right_chain_stays_so():
    X = pl.DataFrame(gaussian([0, 3], LEFT_TO_RIGHT, [1, 0]).sample(400, random_state=0)[0], ["x"])
    X = X.with_columns(z=np.random.default_rng(0).normal(size=400))
    model = hmm.GaussianHMM(3, left_to_right=True, min_stay=2, covariates="z", random_state=0).fit(
        X, [200] * 2
    )
    assert_array_equal(model.transmat_ > 0, np.eye(3) + np.eye(3, k=1))


def test_limits():
    with pytest.raises(InputError, match="min_stay"):
        hmm.GaussianHMM(2, min_stay=0).fit([1.0, 2.0])
    with pytest.raises(LimitError, match="min_stay"):
        hmm.GaussianHMM(2, min_stay=10**6).fit([1.0, 2.0])
    with pytest.raises(LimitError, match="covariates"):
        hmm.GaussianHMM(500, covariates=[0]).fit(np.eye(2))


@quiet
@pytest.mark.parametrize("min_stay", [9, 10, 11, 30])
def test_a_long_stay_is_a_plain_chain_of_substates(min_stay):
    model, X, _, _ = problem((3, min_stay, False, 1, True), 20_000)
    X += np.arange(len(X))[:, None] // 50 % 3 - 1
    chain = model._parameters().chain
    plain = gaussian(np.repeat(model.means_[:, 0], min_stay), chain.matrix(), np.exp(chain.log_start))
    assert model.score(X) == pytest.approx(plain.score(X))
    assert_allclose(model.filter(X), chain.merged(plain.filter(X)), atol=1e-8)
    assert_allclose(model.predict_proba(X), chain.merged(plain.predict_proba(X)), atol=1e-8)
    assert_array_equal(model.predict(X), plain.predict(X) // min_stay)
