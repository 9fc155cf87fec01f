import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from logmark import InputError
from logmark.hmm.inference import filtered, posteriors, viterbi
from tests.hmm.models import counted, problem
from tests.oracles import hmm as oracle


def test_inference_sees_a_chain_that_was_edited_in_place():
    start, moves, logs = np.array([1.0, 0]), np.eye(2), np.zeros((2, 2))
    assert_allclose(posteriors(start, moves, logs)[1][1], [1, 0])
    moves[0] = 0.25, 0.75
    assert_allclose(posteriors(start, moves, logs)[1][1], [0.25, 0.75])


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


def test_importing_inference_leaves_scikit_learn_alone():
    code = "import sys; from logmark.hmm.inference import viterbi; "
    code += "assert not {'sklearn', 'scipy.special'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
