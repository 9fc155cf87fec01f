"""The recursions on logarithms, which cannot underflow: Viterbi, and the stand-in for `scaled`.

Arguments are as in `scaled`. Only the states in `sources` are visited, so a banded chain costs time
in proportion to its states and not to their square.
"""

import math
from typing import Any

from logmark._core.arrays import Array
from logmark._core.jit import simd as v
from logmark._core.jit.decorators import kernel
from logmark._core.jit.simd import LANES
from logmark.hmm.inference.forward_backward import Lanes

DRIFT = 500.0  # a row is brought back to zero when its best value is this far off, to keep its digits


@kernel(inline=True)
def _best(
    rows: Array, t: int, last: Any, moves: Array, lane: int, low: int, high: int, plus: Any, n: Lanes
) -> Any:
    """`scaled._product` with the largest sum in place of the sum of products, and with `plus` added."""
    if len(n) < LANES:  # added to the moves, `plus` need not wait for the step before
        best = v.fill(v.pick(last, 0), n) + (v.load(moves, 0, 0, n) + plus)
        for i in range(1, len(n)):
            best = v.maximum(v.fill(v.pick(last, i), n) + (v.load(moves, i, 0, n) + plus), best)
        return best
    best = other = v.fill(-math.inf, n)
    for i in range(low, high, 4):
        a = v.spread(rows, t, i, n) + v.load(moves, i, lane, n)
        b = v.spread(rows, t, i + 1, n) + v.load(moves, i + 1, lane, n)
        c = v.spread(rows, t, i + 2, n) + v.load(moves, i + 2, lane, n)
        d = v.spread(rows, t, i + 3, n) + v.load(moves, i + 3, lane, n)
        best, other = v.maximum(best, v.maximum(a, b)), v.maximum(other, v.maximum(c, d))
    return v.maximum(best, other) + plus


@kernel
def forward(
    opening: Array,
    moves: Array,
    sources: Array,
    logs: Array,
    bounds: Array,
    beliefs: Array,
    shifts: Array,
    summed: bool | None,
    n: Lanes,
    wide: int | None,
) -> None:
    """Fill `beliefs` with shifted log-probabilities, of all paths or, if not `summed`, of the best one.

    The shift of an impossible step is minus infinity, and the recursion starts afresh after it.
    """
    width = len(n) if wide is None else wide
    last = never = v.fill(-math.inf, n)
    for sequence in range(len(bounds) - 1):
        begin, end = bounds[sequence], bounds[sequence + 1]
        for t in range(begin, end):
            peak = never
            for lane in range(0, width, len(n)):
                peak = v.maximum(v.load_part(logs, t, lane, n) + v.load(opening, 1, lane, n), peak)
            shift = v.largest(peak)
            peak = never
            for lane in range(0, width, len(n)):
                here = v.maximum(v.load_part(logs, t, lane, n) - v.fill(shift, n), never)
                low, high = (0, width) if wide is None else (sources[lane, 0], sources[lane, 1])
                if t == begin:
                    last = v.load(opening, 0, lane, n) + here
                elif summed is None:
                    last = _best(beliefs, t - 1, last, moves, lane, low, high, here, n)
                else:
                    reach = _best(beliefs, t - 1, last, moves, lane, low, high, v.fill(-0.0, n), n)
                    mass = v.fill(0.0, n)
                    for i in range(sources[lane, 0], sources[lane, 1]):
                        mass += v.exp(v.spread(beliefs, t - 1, i, n) + v.load(moves, i, lane, n) - reach)
                    last = reach + v.log(mass) + here
                peak = v.maximum(last, peak)
                v.store(beliefs, t, lane, last)
            top = v.largest(peak)
            if top < -DRIFT or t == end - 1:
                extra = 0.0
                if summed is not None:
                    mass = v.fill(0.0, n)
                    for lane in range(0, width, len(n)):
                        mass += v.exp(v.load(beliefs, t, lane, n) - v.fill(top, n))
                    extra = math.log(v.total(mass))
                for lane in range(0, width, len(n)):
                    last = v.load(beliefs, t, lane, n) - v.fill(top, n) - v.fill(extra, n)
                    last = last if top > -math.inf else v.load(opening, 1, lane, n)
                    v.store(beliefs, t, lane, last)
                shift += top + extra
            shifts[t] = shift


@kernel
def backward(
    moves_back: Array,
    sources: Array,
    bounds: Array,
    beliefs: Array,
    posteriors: Array,
    counts_back: Array,
    count_from: int,
    count_to: int,
    n: Lanes,
) -> None:
    """Fill padded `posteriors` backwards from the last row of each sequence, which the caller sets.

    Each state hands its posterior to the states that it may have come from. Moves out of the rows from
    `count_from` to `count_to` are added to `counts_back[to, from]`, whose last row is working space.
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
                low, high = sources[state, 0] & -len(n), sources[state, 1]
                peak = v.fill(-math.inf, n)
                for lane in range(low, high, len(n)):
                    peak = v.maximum(v.load(beliefs, t, lane, n) + v.load(moves_back, state, lane, n), peak)
                peak = v.fill(v.largest(peak), n)
                mass = v.fill(0.0, n)
                for lane in range(low, high, len(n)):
                    weight = v.exp(v.load(beliefs, t, lane, n) + v.load(moves_back, state, lane, n) - peak)
                    v.store(counts_back, width, lane, weight)
                    mass += weight
                scale = v.fill(share / (v.total(mass) + 1e-300), n)  # no source: the sequence is impossible
                for lane in range(low, high, len(n)):
                    flow = v.load(counts_back, width, lane, n) * scale
                    v.store(
                        posteriors, t, lane, v.minimum(v.load(posteriors, t, lane, n) + flow, v.fill(1.0, n))
                    )
                    if count_from <= t < count_to:
                        v.store(counts_back, state, lane, v.load(counts_back, state, lane, n) + flow)


@kernel
def trace(moves_back: Array, sources: Array, bounds: Array, beliefs: Array, path: Array) -> None:
    """Fill the best path backwards from the last step of each sequence, which the caller sets.

    Finding one predecessor again costs less than storing every state's on the way forward.
    """
    for sequence in range(len(bounds) - 1):
        state = path[bounds[sequence + 1] - 1]
        for t in range(bounds[sequence + 1] - 2, bounds[sequence] - 1, -1):
            low, high = sources[state, 0] & -LANES, sources[state, 1]
            peak = v.fill(-math.inf)
            for lane in range(low, high, LANES):
                peak = v.maximum(v.load(beliefs, t, lane) + v.load(moves_back, state, lane), peak)
            peak = v.fill(v.largest(peak))
            for lane in range(low, high, LANES):
                found = v.first_equal(v.load(beliefs, t, lane) + v.load(moves_back, state, lane), peak)
                if found < LANES:
                    state = lane + found
                    break
            path[t] = state


@kernel
def trace_narrow(moves: Array, bounds: Array, beliefs: Array, path: Array, n: Lanes) -> None:
    """`trace` for a single vector. Finding every state's predecessor need not wait for the step after."""
    for sequence in range(len(bounds) - 1):
        state = path[bounds[sequence + 1] - 1]
        for t in range(bounds[sequence + 1] - 2, bounds[sequence] - 1, -1):
            peak, source = v.fill(-math.inf, n), v.fill(0.0, n)
            for i in range(len(n)):
                value = v.spread(beliefs, t, i, n) + v.load(moves, i, 0, n)
                source = v.where_greater(value, peak, v.fill(float(i), n), source)
                peak = v.maximum(value, peak)
            path[t] = state = v.pick_whole(source, state)


@kernel
def draw(
    moves_back: Array, bounds: Array, beliefs: Array, uniforms: Array, weights: Array, path: Array, n: Lanes
) -> None:
    """Draw a path backwards from unpadded log filtered probabilities. `weights` is one padded row."""
    states = beliefs.shape[1]
    for sequence in range(len(bounds) - 1):
        state = len(moves_back) - 1  # a row of zeros, for the last step, which has no successor
        for t in range(bounds[sequence + 1] - 1, bounds[sequence] - 1, -1):
            peak = v.fill(-math.inf, n)
            for lane in range(0, states, len(n)):
                peak = v.maximum(v.load_part(beliefs, t, lane, n) + v.load(moves_back, state, lane, n), peak)
            peak = v.fill(v.largest(peak), n)
            mass = v.fill(0.0, n)
            for lane in range(0, states, len(n)):
                weight = v.exp(v.load_part(beliefs, t, lane, n) + v.load(moves_back, state, lane, n) - peak)
                v.store(weights, 0, lane, weight)
                mass += weight
            left = uniforms[t] * v.total(mass)
            for i in range(states):
                if weights[0, i] > 0.0 and left >= 0.0:
                    state = i
                left -= weights[0, i]
            path[t] = state
