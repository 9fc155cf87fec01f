"""The recursions on logarithms, which cannot underflow: Viterbi, and the stand-in for `scaled`.

Arguments are as in `scaled`. Only the states in `sources` are visited, so a banded chain costs time
in proportion to its states and not to their square.
"""

import math

from logmark._core.arrays import Array
from logmark._core.jit import kernel
from logmark.hmm import vectors as v
from logmark.hmm.vectors import LANES

DRIFT = 500.0  # a row is brought back to zero when its best value is this far off, to keep its digits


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
    wide: int | None,
) -> None:
    """Fill `beliefs` with shifted log-probabilities, of all paths or, if not `summed`, of the best one.

    The shift of an impossible step is minus infinity, and the recursion starts afresh after it.
    """
    width = LANES if wide is None else wide
    never = v.fill(-math.inf)
    for sequence in range(len(bounds) - 1):
        begin, end = bounds[sequence], bounds[sequence + 1]
        for t in range(begin, end):
            peak = never
            for lane in range(0, width, LANES):
                peak = v.maximum(v.load_part(logs, t, lane) + v.load(opening, 1, lane), peak)
            shift = v.largest(peak)
            peak = never
            for lane in range(0, width, LANES):
                reach = v.load(opening, 0, lane)
                if t > begin:
                    low, high = sources[lane, 0], sources[lane, 1]
                    reach = other = never
                    i = 0 if wide is None else low
                    while i < high and i < width:
                        a = v.spread(beliefs, t - 1, i) + v.load(moves, i, lane)
                        b = v.spread(beliefs, t - 1, i + 1) + v.load(moves, i + 1, lane)
                        c = v.spread(beliefs, t - 1, i + 2) + v.load(moves, i + 2, lane)
                        d = v.spread(beliefs, t - 1, i + 3) + v.load(moves, i + 3, lane)
                        reach = v.maximum(reach, v.maximum(a, b))
                        other = v.maximum(other, v.maximum(c, d))
                        i += 4
                    reach = v.maximum(reach, other)
                    if summed is not None:
                        mass = v.fill(0.0)
                        for i in range(low, high):
                            mass += v.exp(v.spread(beliefs, t - 1, i) + v.load(moves, i, lane) - reach)
                        reach += v.log(mass)
                value = reach + v.maximum(v.load_part(logs, t, lane) - v.fill(shift), never)
                peak = v.maximum(value, peak)
                v.store(beliefs, t, lane, value)
            top = v.largest(peak)
            if top < -DRIFT or t == end - 1:
                mass = v.fill(0.0)
                for lane in range(0, width, LANES):
                    mass += v.exp(v.load(beliefs, t, lane) - v.fill(top))
                extra = 0.0 if summed is None else math.log(v.total(mass))
                for lane in range(0, width, LANES):
                    value = v.load(beliefs, t, lane) - v.fill(top) - v.fill(extra)
                    v.store(beliefs, t, lane, value if top > -math.inf else v.load(opening, 1, lane))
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
) -> None:
    """Fill padded `posteriors` backwards from the last row of each sequence, which the caller sets.

    Each state hands its posterior to the states that it may have come from. Moves out of the rows from
    `count_from` to `count_to` are added to `counts_back[to, from]`, whose last row is working space.
    """
    width = beliefs.shape[1]
    for sequence in range(len(bounds) - 1):
        for t in range(bounds[sequence + 1] - 2, bounds[sequence] - 1, -1):
            for lane in range(0, width, LANES):
                v.store(posteriors, t, lane, v.fill(0.0))
            for state in range(width):
                share = posteriors[t + 1, state]
                if share < 1e-80:
                    continue
                low, high = sources[state, 0] & -LANES, sources[state, 1]
                peak = v.fill(-math.inf)
                for lane in range(low, high, LANES):
                    peak = v.maximum(v.load(beliefs, t, lane) + v.load(moves_back, state, lane), peak)
                peak = v.fill(v.largest(peak))
                mass = v.fill(0.0)
                for lane in range(low, high, LANES):
                    weight = v.exp(v.load(beliefs, t, lane) + v.load(moves_back, state, lane) - peak)
                    v.store(counts_back, width, lane, weight)
                    mass += weight
                scale = v.fill(share / (v.total(mass) + 1e-300))  # no source: the sequence is impossible
                for lane in range(low, high, LANES):
                    flow = v.load(counts_back, width, lane) * scale
                    v.store(posteriors, t, lane, v.minimum(v.load(posteriors, t, lane) + flow, v.fill(1.0)))
                    if count_from <= t < count_to:
                        v.store(counts_back, state, lane, v.load(counts_back, state, lane) + flow)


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
def trace_narrow(moves: Array, states: int, bounds: Array, beliefs: Array, path: Array) -> None:
    """`trace` for a single vector. Finding every state's predecessor need not wait for the step after."""
    for sequence in range(len(bounds) - 1):
        state = path[bounds[sequence + 1] - 1]
        for t in range(bounds[sequence + 1] - 2, bounds[sequence] - 1, -1):
            peak, source = v.fill(-math.inf), v.fill(0.0)
            for i in range(LANES):
                if i < states:
                    value = v.spread(beliefs, t, i) + v.load(moves, i, 0)
                    source = v.where_greater(value, peak, v.fill(float(i)), source)
                    peak = v.maximum(value, peak)
            path[t] = state = int(v.pick(source, state))


@kernel
def draw(
    moves_back: Array, bounds: Array, beliefs: Array, uniforms: Array, weights: Array, path: Array
) -> None:
    """Draw a path backwards from unpadded log filtered probabilities. `weights` is one padded row."""
    states = beliefs.shape[1]
    for sequence in range(len(bounds) - 1):
        state = len(moves_back) - 1  # a row of zeros, for the last step, which has no successor
        for t in range(bounds[sequence + 1] - 1, bounds[sequence] - 1, -1):
            peak = v.fill(-math.inf)
            for lane in range(0, states, LANES):
                peak = v.maximum(v.load_part(beliefs, t, lane) + v.load(moves_back, state, lane), peak)
            peak = v.fill(v.largest(peak))
            mass = v.fill(0.0)
            for lane in range(0, states, LANES):
                weight = v.exp(v.load_part(beliefs, t, lane) + v.load(moves_back, state, lane) - peak)
                v.store(weights, 0, lane, weight)
                mass += weight
            left = uniforms[t] * v.total(mass)
            for i in range(states):
                if weights[0, i] > 0.0 and left >= 0.0:
                    state = i
                left -= weights[0, i]
            path[t] = state
