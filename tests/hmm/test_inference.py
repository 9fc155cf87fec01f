import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from logmark import InputError
from logmark._core.jit import simd as v
from logmark._core.jit.decorators import kernel
from logmark.hmm.inference import blocked as passes
from logmark.hmm.inference import filtered, posteriors, viterbi
from logmark.hmm.inference.reductions import products
from logmark.hmm.transitions import Chain
from tests.oracles import hmm as oracle


def problem(rng, states, steps, zeros=0.0, spread=1.0, forbidden=0.0):
    table = rng.random((states + 1, states)) * (rng.random((states + 1, states)) >= zeros)
    table[np.arange(states + 1), rng.integers(states, size=states + 1)] += 0.1
    table /= table.sum(axis=1, keepdims=True)
    logs = spread * rng.normal(size=(steps, states))
    logs[rng.random(logs.shape) < forbidden] = -np.inf
    return table[0], table[1:], logs


def counted(start, transitions, logs, bounds, n_jobs=None):
    walk = passes.Counting(Chain(start, transitions), lambda a, b: logs[a:b].copy(), np.array(bounds), n_jobs)
    walk.summarise = lambda low, high, weights: [weights.sum(axis=0)]
    return walk.run()


@settings(max_examples=300)
@given(
    seed=st.integers(0, 10**6),
    states=st.integers(1, 4),
    steps=st.integers(1, 6),
    zeros=st.sampled_from([0, 0.4, 0.9]),
    spread=st.sampled_from([1, 100, 400, 1e4]),
    forbidden=st.sampled_from([0, 0.2]),
)
def test_agrees_with_enumeration(seed, states, steps, zeros, spread, forbidden):
    start, transitions, logs = case = problem(
        np.random.default_rng(seed), states, steps, zeros, spread, forbidden
    )
    total, smoothed, moves = oracle.enumerated(*case)
    prefixes = [oracle.enumerated(start, transitions, logs[: t + 1]) for t in range(steps)]
    if total == -np.inf:
        step = [prefix[0] for prefix in prefixes].index(-np.inf)
        for function in posteriors, viterbi, filtered:
            with pytest.raises(InputError, match=f"step {step}"):
                function(*case)
        return
    assert posteriors(*case)[0] == pytest.approx(total, rel=1e-12, abs=1e-11)
    assert_allclose(posteriors(*case)[1], smoothed, atol=1e-10)
    assert_allclose(filtered(*case)[1], [prefix[1][-1] for prefix in prefixes], atol=1e-10)
    assert_allclose(counted(*case, [0, steps]).statistics[1], moves, atol=1e-10)
    best, path = viterbi(*case)
    assert best == pytest.approx(oracle.all_paths(*case)[1].max(), rel=1e-12, abs=1e-11)
    assert best == pytest.approx(oracle.path_log_probability(*case, path), rel=1e-12, abs=1e-11)


@pytest.mark.parametrize("states", [2, 5, 8, 9, 21])
@pytest.mark.parametrize("kind", ["forgetful", "sticky", "sparse", "extreme", "left to right", "gap"])
def test_blocks_join_exactly_on_any_number_of_threads(kind, states, monkeypatch):
    monkeypatch.setattr(passes, "MOST_BLOCK_STEPS", 128)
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
            Chain(start, transitions), lambda a, b: logs[a:b].copy(), np.array(bounds), n_jobs
        ).result()

    for walk, field in (passes.Filtering, 1), (passes.Smoothing, 2):
        assert_allclose(run(walk, 1)[1], np.vstack([each[field] for each in expected]), atol=1e-8)
        assert_array_equal(run(walk, 1)[1], run(walk, 3)[1])
    outcome = counted(start, transitions, logs, bounds)
    assert_allclose(outcome.scores, [each[0] for each in expected], rtol=1e-10)
    assert_allclose(outcome.statistics[0], sum(each[2][0] for each in expected), atol=1e-7)
    assert_allclose(outcome.statistics[1], sum(each[3] for each in expected), atol=1e-6)
    assert_array_equal(outcome.statistics[1], counted(start, transitions, logs, bounds, 2).statistics[1])
    best, path = run(passes.Decoding, 2)
    cases = [((start, transitions, logs[a:b]), path[a:b]) for a, b in pairwise(bounds)]
    assert best == pytest.approx(sum(oracle.forward(*case, np.max)[-1].max() for case, _ in cases), rel=1e-10)
    assert best == pytest.approx(sum(oracle.path_log_probability(*c, part) for c, part in cases), rel=1e-10)


@pytest.mark.parametrize("step", [0, 99, 100, 101, 250, 399])
@pytest.mark.parametrize("function", [filtered, posteriors, viterbi])
def test_the_first_impossible_step_is_named_across_blocks(function, step, monkeypatch):
    monkeypatch.setattr(passes, "MOST_BLOCK_STEPS", 100)
    start, transitions, logs = problem(np.random.default_rng(0), 3, 400)
    logs[[step, 399]] = -np.inf
    with pytest.raises(InputError, match=f"step {step}:"):
        function(start, transitions, logs)


def test_a_stream_continues_from_the_last_row():
    start, transitions, logs = problem(np.random.default_rng(0), 3, 50)
    total, rows = filtered(start, transitions, logs)
    head, first = filtered(start, transitions, logs[:20])
    tail, second = filtered(first[-1] @ transitions, transitions, logs[20:])
    assert head + tail == pytest.approx(total)
    assert_allclose(np.vstack([first, second]), rows)


def test_a_huge_outlier_costs_later_steps_no_digits():
    start, transitions, logs = problem(np.random.default_rng(1), 3, 50)
    logs[5] = 0
    expected = viterbi(start, transitions, logs)[1], posteriors(start, transitions, logs)[1]
    logs[5] = -1e25
    assert_array_equal(viterbi(start, transitions, logs)[1], expected[0])
    assert_allclose(posteriors(start, transitions, logs)[1], expected[1])


def test_bad_arguments_are_named():
    start, transitions, logs = problem(np.random.default_rng(0), 3, 5)
    assert posteriors(start, transitions, logs[:0])[1].shape == (0, 3)
    with pytest.raises(InputError, match="log_likelihoods must have shape"):
        viterbi(start, transitions, logs[:, :2])
    with pytest.raises(InputError, match="transitions must sum to 1"):
        viterbi(start, 2 * transitions, logs)
    logs[3, 1] = np.nan
    with pytest.raises(InputError, match=r"NaN .* step 3"):
        viterbi(start, transitions, logs)


def exp_and_log(values, out):
    for row in range(len(values)):
        v.store(out, row, 0, v.exp(v.load(values, row, 0)))
        v.store(out, row, 8, v.log(v.load(out, row, 0)))


def test_vector_exp_and_log_are_right_to_rounding():
    values = -np.geomspace(1e-9, 505, 8000).reshape(-1, 8)
    values[0, :4] = 0, -507, -np.inf, np.nan
    out = np.empty((len(values), 16))
    kernel(exp_and_log)(values, out)
    assert out[0, :4].tolist() == [1, 0, 0, 0]
    assert out[0, 8:10].tolist() == [0, -np.inf]
    assert_allclose(out[1:, :8], np.exp(values[1:]), rtol=1e-15)
    assert_allclose(out[1:, 8:], np.log(out[1:, :8]), rtol=1e-15)


def test_importing_inference_leaves_scikit_learn_alone():
    code = "import sys; from logmark.hmm.inference import viterbi; "
    code += "assert not {'sklearn', 'scipy.special'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("shape", [(0, 2, 2), (1, 1, 1), (65, 3, 9), (200, 13, 4)])
def test_sums_of_products(shape):
    rng = np.random.default_rng(0)
    left, right = rng.random(shape[:2]), rng.random(shape[::2])
    assert_allclose(products(left, right), left.T @ right)
