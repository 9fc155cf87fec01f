"""State paths from a finished forward pass: Viterbi backtracking, and backward sampling.

`beliefs` is the (steps, width) result of `log_space.forward`, and `path` is (steps,). Other arrays are as
in `forward_backward`.
"""

import math

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit import simd as v
from logmark._core.jit.decorators import kernel
from logmark._core.jit.simd import LANES
from logmark.hmm.inference.forward_backward import Lanes
from logmark.hmm.transitions import END_STATE, FIRST_STATE, MarkovChain


@kernel
def viterbi_path(
    log_transposed: Array, predecessors: Array, bounds: Array, beliefs: Array, path: Array
) -> None:
    """Fill the best path backwards from the last step of each sequence, which the caller sets.

    Finding one predecessor again costs less than storing every state's on the way forward.
    """
    for sequence in range(len(bounds) - 1):
        state = path[bounds[sequence + 1] - 1]
        for t in range(bounds[sequence + 1] - 2, bounds[sequence] - 1, -1):
            low, high = predecessors[state, FIRST_STATE] & -LANES, predecessors[state, END_STATE]
            peak = v.fill(-math.inf)
            for lane in range(low, high, LANES):
                peak = v.maximum(v.load(beliefs, t, lane) + v.load(log_transposed, state, lane), peak)
            peak = v.fill(v.reduce_max(peak))
            for lane in range(low, high, LANES):
                found = v.first_equal(v.load(beliefs, t, lane) + v.load(log_transposed, state, lane), peak)
                if found < LANES:
                    state = lane + found
                    break
            path[t] = state


@kernel
def viterbi_path_narrow(log_transitions: Array, bounds: Array, beliefs: Array, path: Array, n: Lanes) -> None:
    """`viterbi_path` for a single vector: all states' predecessors are found without waiting for the path."""
    for sequence in range(len(bounds) - 1):
        state = path[bounds[sequence + 1] - 1]
        for t in range(bounds[sequence + 1] - 2, bounds[sequence] - 1, -1):
            peak, predecessor = v.fill(-math.inf, n), v.fill(0.0, n)
            for i in range(len(n)):
                value = v.broadcast(beliefs, t, i, n) + v.load(log_transitions, i, 0, n)
                predecessor = v.where_greater(value, peak, v.fill(float(i), n), predecessor)
                peak = v.maximum(value, peak)
            path[t] = state = v.extract_byte(predecessor, state)


@kernel
def _sample_path(
    log_transposed: Array,
    bounds: Array,
    beliefs: Array,
    uniforms: Array,
    weights: Array,
    path: Array,
    n: Lanes,
) -> None:
    """The second half of forward filtering, backward sampling.

    Here `beliefs` is (steps, states), `uniforms` is (steps,) and `weights` is workspace of (1, width).
    """
    states = beliefs.shape[1]
    for sequence in range(len(bounds) - 1):
        state = len(log_transposed) - 1  # a row of zeros, for the last step, which has no successor
        for t in range(bounds[sequence + 1] - 1, bounds[sequence] - 1, -1):
            peak = v.fill(-math.inf, n)
            for lane in range(0, states, len(n)):
                peak = v.maximum(
                    v.load_masked(beliefs, t, lane, n) + v.load(log_transposed, state, lane, n), peak
                )
            peak = v.fill(v.reduce_max(peak), n)
            mass = v.fill(0.0, n)
            for lane in range(0, states, len(n)):
                weight = v.exp(
                    v.load_masked(beliefs, t, lane, n) + v.load(log_transposed, state, lane, n) - peak
                )
                v.store(weights, 0, lane, weight)
                mass += weight
            left = uniforms[t] * v.reduce_sum(mass)
            for i in range(states):
                if weights[0, i] > 0.0 and left >= 0.0:
                    state = i
                left -= weights[0, i]
            path[t] = state


def sample_paths(
    chain: MarkovChain, bounds: Array, beliefs: Array, count: int, rng: np.random.Generator
) -> Array:
    """Paths from the posterior, (count, steps), given log filtered probabilities of (steps, states)."""
    paths, weights = np.empty((count, len(beliefs)), np.int64), np.empty((1, chain.width))
    for path in paths:
        _sample_path(chain.log_transposed, bounds, beliefs, rng.random(len(path)), weights, path, chain.lanes)
    return paths
