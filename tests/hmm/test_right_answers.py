"""Inputs on which a careless implementation is wrong, and published values."""

import json
import tracemalloc

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

from benchmarks.hmm.quality import HARD, digits, hard, separated
from logmark import InputError, LogmarkWarning, hmm
from logmark.hmm.families import Bernoulli, Categorical, Gaussian
from tests.hmm.models import COVARIANCES, LEFT_TO_RIGHT, UNIFORM, gaussian, given, two


def test_the_only_surviving_path_had_underflowed():
    model, X = gaussian([0, 30], LEFT_TO_RIGHT, [1, 0]), [0, 30, 30, 0, 0, 0]
    assert model.score(X) == pytest.approx(-908.97937, abs=1e-5)
    assert model.predict(X).tolist() == [0] * 6
    assert_allclose(model.predict_proba(X)[:, 0], 1)
    stream = model.stream()
    assert [stream.update(x) for x in X][-1][0] == pytest.approx(1)
    assert stream.log_likelihood == pytest.approx(-908.97937, abs=1e-5)


def test_an_outlier_a_missing_step_and_the_first_filtered_row():
    model = gaussian([0, 2])
    assert model.score([0, 50]) == pytest.approx(-1156.0370, abs=1e-4)
    assert model.score([0, np.nan, 2]) == pytest.approx(-3.4342836, abs=1e-7)
    assert_allclose(model.filter([1, 2, 2])[0], [0.5, 0.5])


def test_a_state_seen_only_at_the_end_keeps_a_row_of_transitions():
    X = [0, 0.1, -0.1, 0.2, 0, -0.2, 50]
    model = gaussian([0, 50], UNIFORM).fit(X)
    assert_allclose(model.transmat_.sum(axis=1), 1)
    assert np.isfinite(model.score(X))


def test_an_unused_state_is_named():
    with pytest.warns(LogmarkWarning, match="state 1"):
        model = gaussian([0, 1000], UNIFORM).fit([0, 0.1, -0.1, 0.2])
    assert all(np.isfinite(values).all() for values in (model.means_, model.covars_, model.transmat_))


def test_every_seed_gives_one_optimum_in_one_order():
    X, states = two()
    models = [hmm.GaussianHMM(2, random_state=seed).fit(X) for seed in range(20)]
    for model in models:
        assert model.monitor_.converged
        assert model.score(X) == pytest.approx(models[0].score(X), abs=1e-6)
        assert_array_equal(model.predict(X), states)


@pytest.mark.parametrize("kind", COVARIANCES)
@pytest.mark.parametrize(("scale", "shift"), [(1e-3, 0), (1e-12, 0), (1, 1e9), (1e100, 0)])
def test_floors_follow_the_scale_of_the_data(kind, scale, shift):
    X, states = two(2)
    plain, moved = (hmm.GaussianHMM(2, kind, random_state=0).fit(x) for x in (X, X * scale + shift))
    assert_array_equal(moved.predict(X * scale + shift), states)
    assert_allclose(moved.covars_ / scale**2, plain.covars_, atol=1e-6)


def test_the_floor_does_not_grow_with_the_distance_between_states():
    X, states = two()
    model = hmm.GaussianHMM(2, random_state=0).fit(X + 1e8 * states[:, None])
    assert_allclose(model.covars_.ravel(), [X[states == 0].var(), X[states == 1].var()], rtol=1e-6)


@pytest.mark.filterwarnings("ignore::logmark.LogmarkWarning")
@pytest.mark.parametrize("kind", COVARIANCES)
def test_constant_repeated_and_two_valued_columns_give_a_finite_model(kind):
    X, states = two()
    for other in np.full_like(X, 7.1), np.zeros_like(X), 3 * X:
        data = np.hstack([X, other])
        assert_array_equal(hmm.GaussianHMM(2, kind, random_state=0).fit(data).predict(data), states)
    assert np.isfinite(hmm.GaussianHMM(5, kind, random_state=0).fit(states).score(states))


@pytest.mark.parametrize("kind", COVARIANCES)
def test_mixture_variances_stay_above_the_floor(kind):
    X = np.concatenate([np.zeros(30), np.random.default_rng(0).normal(10, 1, 30)])
    for floor in 1e-3, None:
        model = hmm.GMMHMM(2, 2, floor, covariance_type=kind, random_state=0).fit(X)
        assert model.covars_.min() >= (floor or 1e-8) * (1 - 1e-9)
        assert np.diff(model.monitor_.history).min() > -1e-6


def test_neither_a_fall_nor_the_last_iteration_is_convergence():
    monitor = hmm.ConvergenceMonitor(tol=0.01, n_iter=3)
    for score in -10, -9, -12:
        monitor.report(score)
        assert not monitor.converged
    with pytest.warns(LogmarkWarning, match="not converged"):
        assert not gaussian([4, 5], n_iter=2).fit(two()[0]).monitor_.converged


def test_sequences_of_one_step_and_of_none():
    X = np.tile(two()[0], (3, 1))
    model = hmm.GaussianHMM(2, random_state=0).fit(X, [1] * 600)
    assert_allclose(model.means_.ravel(), [0, 10], atol=0.2)
    assert_allclose(model.transmat_.sum(axis=1), 1)
    model.fit(X, [300, 0, 300])
    assert_allclose(model.score_sequences(X, [300, 0, 300]), [model.score(X[:300]), 0, model.score(X[300:])])
    assert model.predict(X, [300, 0, 300]).shape == (600,)


@pytest.mark.parametrize("kind", COVARIANCES)
@pytest.mark.parametrize("columns", [1, 2, 3])
def test_covariances_can_be_copied(kind, columns):
    X = two(columns)[0]
    a = hmm.GaussianHMM(2, kind, random_state=0).fit(X)
    b = given(hmm.GaussianHMM(2, kind), a.startprob_, a.transmat_, covars_=a.covars_, means_=a.means_)
    assert b.score(X) == a.score(X)
    for wrong in np.ones((3, 4, 5)), -a.covars_, []:
        with pytest.raises(InputError, match="covars_"):
            b.covars_ = wrong
    assert b.score(X) == a.score(X)


@pytest.mark.parametrize(
    ("seen", "new"), [([0, 1, 3], 2), ([0, 1, 3], 7), ([0, 1], -1), (["a", "b"], "zebra")]
)
def test_an_unseen_symbol_is_named(seen, new):
    model = hmm.CategoricalHMM(2, random_state=0).fit(seen * 10)
    for call in lambda: model.score([seen[0], new]), lambda: model.stream().update(new):
        with pytest.raises(InputError, match=f"symbol '?{new}"):
            call()


def test_an_impossible_sequence():
    model, X = given(hmm.CategoricalHMM(2), [1, 0], LEFT_TO_RIGHT, emissionprob_=np.eye(2)), [0, 1, 1, 0, 1]
    assert model.score(X) == -np.inf
    assert model.score_sequences(X + X[:2], [5, 2]).tolist() == [-np.inf, np.log(0.5)]
    for call in model.decode, model.predict_proba, model.filter, model.sample_posterior, model.fit:
        with pytest.raises(hmm.ImpossibleSequenceError, match="step 3"):
            call(X)


def test_five_million_steps():
    X, model = (
        np.random.default_rng(0).normal(size=5_000_000),
        gaussian([0, 0, 0, 0], np.eye(4) * 0.6 + 0.1, [0.25] * 4),
    )
    model.score(X[:10])
    tracemalloc.start()
    score = model.score(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert score == pytest.approx(norm.logpdf(X).sum(), rel=1e-12)
    assert peak < X.nbytes / 2


@pytest.mark.parametrize("sticky", [True, False])
@pytest.mark.parametrize("states", [2, 4, 8])
def test_a_default_fit_finds_the_optimum(states, sticky):
    for seed in range(5):
        X, best = separated(states, sticky, seed)
        assert hmm.GaussianHMM(states, random_state=seed).fit(X).score(X) > best - 0.1


@pytest.mark.parametrize(
    ("rates", "first", "fitted"), [([10, 30], -413.27542, -341.87870), ([10, 20, 30], -342.90781, -328.52748)]
)
def test_earthquakes(data, rates, first, fitted):
    X, size = pl.read_csv(data / "hmm/earthquakes.csv")["count"], len(rates)
    transitions = 0.1 + (1 - 0.1 * size) * np.eye(size)
    model = given(hmm.PoissonHMM(size, tol=1e-9), [1 / size] * size, transitions, lambdas_=np.c_[rates])
    assert model.score(X) == pytest.approx(first, abs=1e-5)
    assert model.fit(X).score(X) == pytest.approx(fitted, abs=1e-5)
    if size == 2:
        assert_allclose(model.lambdas_.ravel(), [15.421, 26.018], atol=1e-3)
    assert hmm.PoissonHMM(size, random_state=0).fit(X).score(X) == pytest.approx(fitted, abs=0.01)


def test_response_times(data):
    emissions = {
        "rt": Gaussian([[5.52], [6.39]], [[0.202**2], [0.24**2]]),
        "corr": Categorical([[0.528, 0.472], [0.902, 0.098]], ["cor", "inc"]),
    }
    model = given(
        hmm.MixedHMM(2, by="series"), [0, 1], [[0.899, 0.101], [0.084, 0.916]], emissions_=emissions
    )
    assert model.score(pl.read_csv(data / "hmm/speed.csv")) == pytest.approx(-296.115107, abs=1e-6)


def test_federal_funds(data):
    transitions = [[0.9820939, 1 - 0.9820939], [0.0503587, 1 - 0.0503587]]
    model = gaussian([3.70877, 9.556793], transitions, variance=2.107562**2)
    model.startprob_ = model.get_stationary_distribution()
    assert model.score(pl.read_csv(data / "hmm/fedfunds.csv")) == pytest.approx(-508.63592, abs=1e-5)


def test_burglar(data):
    known = json.loads((data / "hmm/burglar.json").read_text())
    cells = np.indices((5, 5)).reshape(2, -1).T
    adjacent = abs(cells[:, None] - cells).sum(axis=2) == 1
    emissions = {
        n: Bernoulli(np.c_[1 - np.array(known[f"p_{n}"]), known[f"p_{n}"]]) for n in ("creak", "bump")
    }
    model = given(
        hmm.MixedHMM(25), [0.04] * 25, adjacent / adjacent.sum(axis=1)[:, None], emissions_=emissions
    )
    heard = {name: known[name] for name in emissions}
    assert model.score(heard) == pytest.approx(-12.672575, abs=1e-6)
    assert model.decode(heard)[0] == pytest.approx(-16.917052, abs=1e-6)
    assert_allclose(model.filter(heard), known["filtered"], atol=1e-12)
    assert_allclose(model.predict_proba(heard), known["smoothed"], atol=1e-12)


def test_spoken_digits(data):
    training, test = digits()
    word = hmm.GaussianHMM(5, "full", left_to_right=True, n_init=1, tol=1.0, random_state=0)
    assert hmm.HMMClassifier(word).fit(*training).score(*test) >= 0.93


def test_states_do_not_shrink_onto_the_values_of_a_rounded_column():
    X, states = two()
    data = np.c_[X, np.random.default_rng(0).poisson(1 + 5 * states)]
    found = hmm.select_states(hmm.GaussianHMM(random_state=0), data, candidates=range(1, 6))
    assert_array_equal(found.model.predict(data), states)


@pytest.mark.filterwarnings("ignore::logmark.LogmarkWarning")
@pytest.mark.parametrize(("kind", "least"), list(zip(HARD, [10, 18, 10], strict=True)))
def test_most_default_fits_find_a_hard_optimum(kind, least):
    problems = [hard(kind, sticky=False, seed=seed) for seed in range(20)]
    assert sum(model.fit(X).score(X) > best - 1 for model, X, best in problems) >= least
