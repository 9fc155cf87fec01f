import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

from logmark import InputError, hmm
from logmark.hmm.inference import blocked, filtered, passes, posteriors, viterbi
from logmark.hmm.transitions import MarkovChain
from tests.hmm.models import LEFT_TO_RIGHT, counted, gaussian, given, problem
from tests.oracles import hmm as oracle


@pytest.mark.parametrize("lengths", [None, [50] * 800, [19_000, 1000, 20_000]])
def test_threads_give_the_same_bits_across_blocks(lengths, monkeypatch):
    monkeypatch.setattr("logmark.hmm.inference.blocked.MOST_BLOCK_STEPS", 4096)
    X = gaussian([0, 2]).sample(40_000, random_state=0)[0]
    one, two_threads = (
        hmm.GaussianHMM(2, n_init=2, tol=1, random_state=0, n_jobs=n).fit(X, lengths) for n in (1, 2)
    )
    assert list(one.monitor_.history) == list(two_threads.monitor_.history)
    assert_array_equal(one.predict_proba(X, lengths), two_threads.predict_proba(X, lengths))


@pytest.mark.parametrize("states", [2, 5, 8, 9, 21])
@pytest.mark.parametrize("kind", ["forgetful", "sticky", "sparse", "extreme", "left to right", "gap"])
def test_blocks_join_exactly_on_any_number_of_threads(kind, states, monkeypatch):
    monkeypatch.setattr(blocked, "MOST_BLOCK_STEPS", 128)
    rng = np.random.default_rng(states)
    zeros, spread = {"sparse": (0.8, 3), "extreme": (0.5, 300), "sticky": (0, 0.1)}.get(kind, (0, 3))
    start, transitions, logs = problem(rng, states, 900, zeros, spread)
    if kind in ("sticky", "gap"):
        transitions = 0.99 * np.eye(states) + 0.01 * transitions
    if kind == "gap":
        logs[400:550] = 0
    if kind == "left to right":
        transitions = 0.9 * np.eye(states) + 0.1 * np.eye(states, k=1)
        transitions[-1, -1] = 1
    bounds = [0, 1, 30, 70, 700, 701, 900]
    expected = [oracle.textbook(start, transitions, logs[a:b]) for a, b in pairwise(bounds)]

    def run(kind, n_jobs):
        return kind(
            MarkovChain(start, transitions), lambda a, b: logs[a:b].copy(), np.array(bounds), n_jobs
        ).result()

    for walk, field in (passes.Filtering, 1), (passes.Smoothing, 2):
        assert_allclose(run(walk, 1)[1], np.vstack([each[field] for each in expected]), atol=1e-8)
        assert_array_equal(run(walk, 1)[1], run(walk, 3)[1])
    result = counted(start, transitions, logs, bounds)
    assert_allclose(result.scores, [each[0] for each in expected], rtol=1e-10)
    assert_allclose(result.statistics[0], sum(each[2][0] for each in expected), atol=1e-7)
    assert_allclose(result.statistics[1], sum(each[3] for each in expected), atol=1e-6)
    assert_array_equal(result.statistics[1], counted(start, transitions, logs, bounds, 2).statistics[1])
    best, path = run(passes.Decoding, 2)
    cases = [((start, transitions, logs[a:b]), path[a:b]) for a, b in pairwise(bounds)]
    assert best == pytest.approx(sum(oracle.forward(*case, np.max)[-1].max() for case, _ in cases), rel=1e-10)
    assert best == pytest.approx(sum(oracle.path_log_probability(*c, part) for c, part in cases), rel=1e-10)


@pytest.mark.parametrize("step", [0, 99, 100, 101, 250, 399])
@pytest.mark.parametrize("function", [filtered, posteriors, viterbi])
def test_the_first_impossible_step_is_named_across_blocks(function, step, monkeypatch):
    monkeypatch.setattr(blocked, "MOST_BLOCK_STEPS", 100)
    start, transitions, logs = problem(np.random.default_rng(0), 3, 400)
    logs[[step, 399]] = -np.inf
    with pytest.raises(InputError, match=f"step {step}:"):
        function(start, transitions, logs)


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
