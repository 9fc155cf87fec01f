"""The forward-backward algorithm on logarithms, which cannot underflow, and Viterbi's forward pass.

Arrays are as in `forward_backward`. Only the states in `predecessors` are visited, so a banded chain costs
time in proportion to its states and not to their square.
"""

import math
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit import simd as v
from logmark._core.jit.decorators import kernel
from logmark._core.jit.simd import LANES
from logmark.hmm.inference.forward_backward import Lanes
from logmark.hmm.transitions import END_STATE, FIRST_STATE, FIRST_STEP, LATER_STEPS

RESCALE_BEYOND = (
    500.0  # a row is brought back to zero when its best value is this far off, to keep its digits
)


@kernel(inline=True)
def _max_sum(
    rows: Array,
    t: int,
    last: Any,
    log_transitions: Array,
    lane: int,
    low: int,
    high: int,
    plus: Any,
    n: Lanes,
) -> Any:
    """One vector of the (max, +) product of `rows[t]` and `log_transitions`, with `plus` added."""
    if len(n) < LANES:  # added to the transitions, `plus` need not wait for the step before
        best = v.fill(v.extract(last, 0), n) + (v.load(log_transitions, 0, 0, n) + plus)
        for i in range(1, len(n)):
            best = v.maximum(v.fill(v.extract(last, i), n) + (v.load(log_transitions, i, 0, n) + plus), best)
        return best
    best = other = v.fill(-math.inf, n)
    for i in range(low, high, 4):
        a = v.broadcast(rows, t, i, n) + v.load(log_transitions, i, lane, n)
        b = v.broadcast(rows, t, i + 1, n) + v.load(log_transitions, i + 1, lane, n)
        c = v.broadcast(rows, t, i + 2, n) + v.load(log_transitions, i + 2, lane, n)
        d = v.broadcast(rows, t, i + 3, n) + v.load(log_transitions, i + 3, lane, n)
        best, other = v.maximum(best, v.maximum(a, b)), v.maximum(other, v.maximum(c, d))
    return v.maximum(best, other) + plus


@kernel
def forward(
    log_start: Array,
    log_transitions: Array,
    predecessors: Array,
    log_emissions: Array,
    bounds: Array,
    beliefs: Array,
    log_scales: Array,
    summed: bool | None,
    n: Lanes,
    wide: int | None,
) -> None:
    """Fill `beliefs` with shifted log-probabilities: of all paths or, if `summed` is None, of the best one.

    The log scale of an impossible step is minus infinity, and the recursion starts afresh after it.
    """
    width = len(n) if wide is None else wide
    last = log_zero = v.fill(-math.inf, n)
    for sequence in range(len(bounds) - 1):
        begin, end = bounds[sequence], bounds[sequence + 1]
        for t in range(begin, end):
            peak = log_zero
            for lane in range(0, width, len(n)):
                peak = v.maximum(
                    v.load_masked(log_emissions, t, lane, n) + v.load(log_start, LATER_STEPS, lane, n), peak
                )
            shift = v.reduce_max(peak)
            peak = log_zero
            for lane in range(0, width, len(n)):
                emission = v.maximum(v.load_masked(log_emissions, t, lane, n) - v.fill(shift, n), log_zero)
                low, high = (
                    (0, width)
                    if wide is None
                    else (predecessors[lane, FIRST_STATE], predecessors[lane, END_STATE])
                )
                if t == begin:
                    last = v.load(log_start, FIRST_STEP, lane, n) + emission
                elif summed is None:
                    last = _max_sum(beliefs, t - 1, last, log_transitions, lane, low, high, emission, n)
                else:
                    best = _max_sum(
                        beliefs, t - 1, last, log_transitions, lane, low, high, v.fill(-0.0, n), n
                    )
                    mass = v.fill(0.0, n)
                    for i in range(predecessors[lane, FIRST_STATE], predecessors[lane, END_STATE]):
                        mass += v.exp(
                            v.broadcast(beliefs, t - 1, i, n) + v.load(log_transitions, i, lane, n) - best
                        )
                    last = best + v.log(mass) + emission
                peak = v.maximum(last, peak)
                v.store(beliefs, t, lane, last)
            top = v.reduce_max(peak)
            if top < -RESCALE_BEYOND or t == end - 1:
                extra = 0.0
                if summed is not None:
                    mass = v.fill(0.0, n)
                    for lane in range(0, width, len(n)):
                        mass += v.exp(v.load(beliefs, t, lane, n) - v.fill(top, n))
                    extra = np.log(v.reduce_sum(mass))
                for lane in range(0, width, len(n)):
                    last = v.load(beliefs, t, lane, n) - v.fill(top, n) - v.fill(extra, n)
                    last = last if top > -math.inf else v.load(log_start, LATER_STEPS, lane, n)
                    v.store(beliefs, t, lane, last)
                shift += top + extra
            log_scales[t] = shift


@kernel
def backward(
    log_transposed: Array,
    predecessors: Array,
    bounds: Array,
    beliefs: Array,
    posteriors: Array,
    counts_transposed: Array,
    count_from: int,
    count_to: int,
    n: Lanes,
) -> None:
    """Backward smoothing: each state's posterior is shared among its predecessors, by their beliefs.

    `posteriors` is (steps, width), and the caller sets each sequence's last row. Transitions out of the rows
    from `count_from` to `count_to` are added to `counts_transposed` (to, from), whose extra row is workspace.
    """
    width = beliefs.shape[1]
    for sequence in range(len(bounds) - 1):
        for t in range(bounds[sequence + 1] - 2, bounds[sequence] - 1, -1):
            for lane in range(0, width, len(n)):
                v.store(posteriors, t, lane, v.fill(0.0, n))
            for state in range(width):
                share = posteriors[t + 1, state]
                if share < 1e-80:
                    continue
                low, high = predecessors[state, FIRST_STATE] & -len(n), predecessors[state, END_STATE]
                peak = v.fill(-math.inf, n)
                for lane in range(low, high, len(n)):
                    peak = v.maximum(
                        v.load(beliefs, t, lane, n) + v.load(log_transposed, state, lane, n), peak
                    )
                peak = v.fill(v.reduce_max(peak), n)
                mass = v.fill(0.0, n)
                for lane in range(low, high, len(n)):
                    weight = v.exp(
                        v.load(beliefs, t, lane, n) + v.load(log_transposed, state, lane, n) - peak
                    )
                    v.store(counts_transposed, width, lane, weight)
                    mass += weight
                scale = v.fill(
                    share / (v.reduce_sum(mass) + 1e-300), n
                )  # no source: the sequence is impossible
                for lane in range(low, high, len(n)):
                    flow = v.load(counts_transposed, width, lane, n) * scale
                    v.store(
                        posteriors, t, lane, v.minimum(v.load(posteriors, t, lane, n) + flow, v.fill(1.0, n))
                    )
                    if count_from <= t < count_to:
                        v.store(
                            counts_transposed, state, lane, v.load(counts_transposed, state, lane, n) + flow
                        )
