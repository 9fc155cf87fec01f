"""The forward and backward recursions on probabilities: the fast way, which knows when it is unsafe.

`logs` is (steps, states). `bounds` holds the first row of each sequence and then the number of rows.
Working arrays have rows padded to whole vectors; `Chain` describes the tables. `wide` is that
width, or None for a single vector: Numba compiles None apart, and the loops over lanes then vanish.
"""

import math
from typing import Any

from logmark._core.arrays import Array
from logmark._core.jit import kernel
from logmark.hmm import vectors as v
from logmark.hmm.vectors import LANES

RESCALE_BELOW = 1e-30
# Rounding a likelihood to zero loses at most 1e-220 / SAFE of a row. That cannot matter while every
# state is predicted with at least SAFE; past that, the lost path may be the only one that survives.
SAFE = 1e-100


@kernel(inline=True)
def _product(rows: Array, t: int, matrix: Array, lane: int, states: int, width: int) -> Any:
    """One vector of `rows[t] @ matrix`. Four sums hide the latency of each other's additions."""
    a = v.spread(rows, t, 0) * v.load(matrix, 0, lane)
    b = v.spread(rows, t, 1) * v.load(matrix, 1, lane)
    c = v.spread(rows, t, 2) * v.load(matrix, 2, lane)
    d = v.spread(rows, t, 3) * v.load(matrix, 3, lane)
    i = 4
    while i < states and i < width:
        a += v.spread(rows, t, i) * v.load(matrix, i, lane)
        b += v.spread(rows, t, i + 1) * v.load(matrix, i + 1, lane)
        c += v.spread(rows, t, i + 2) * v.load(matrix, i + 2, lane)
        d += v.spread(rows, t, i + 3) * v.load(matrix, i + 3, lane)
        i += 4
    return (a + b) + (c + d)


@kernel
def forward(
    opening: Array,
    moves: Array,
    logs: Array,
    bounds: Array,
    beliefs: Array,
    evidence: Array,
    shifts: Array,
    wide: int | None,
) -> bool:
    """Fill `beliefs` with scaled filtered probabilities and `evidence` with scaled likelihoods.

    `shifts` gets the logarithm of what each row was divided by; over a sequence they add up to its
    log-likelihood. Returns False, at once, if underflow could have changed the answer.
    """
    states, width = logs.shape[1], LANES if wide is None else wide
    rarest = v.fill(1.0)
    for sequence in range(len(bounds) - 1):
        begin, end = bounds[sequence], bounds[sequence + 1]
        for t in range(begin, end):
            later = 1 if t > begin else 0
            peak = v.fill(-math.inf)
            for lane in range(0, width, LANES):
                peak = v.maximum(v.load_part(logs, t, lane) + v.load(opening, later, lane), peak)
            shift = v.largest(peak)
            mass = v.fill(0.0)
            for lane in range(0, width, LANES):
                likely = v.exp(v.load_part(logs, t, lane) + v.load(opening, later, lane) - v.fill(shift))
                predicted = _product(beliefs, t - 1, moves, lane, states, width) if later else v.fill(1.0)
                rarest = v.minimum(rarest, predicted)
                mass += predicted * likely
                v.store(beliefs, t, lane, predicted * likely)
                v.store(evidence, t, lane, likely)
            size = v.total(mass)
            if size < RESCALE_BELOW or t == end - 1:
                if size == 0.0 or v.largest(v.fill(SAFE) - rarest) > 0.0:
                    return False
                shift += math.log(size)
                for lane in range(0, width, LANES):
                    v.store(beliefs, t, lane, v.load(beliefs, t, lane) / v.fill(size))
                    v.store(evidence, t, lane, v.load(evidence, t, lane) / v.fill(size))
            shifts[t] = shift
    return True


@kernel
def backward(
    moves_back: Array, bounds: Array, beliefs: Array, evidence: Array, posteriors: Array, wide: int | None
) -> None:
    """Fill `posteriors`, and multiply `evidence` by the backward message of its step.

    The forward scales make every row sum to one. Evidence is cleared where a sequence begins, so that
    `beliefs[:-1].T @ evidence[1:]`, times the transitions, counts the moves.
    """
    states, width = posteriors.shape[1], LANES if wide is None else wide
    one = v.fill(1.0)
    for sequence in range(len(bounds) - 1):
        begin, end = bounds[sequence], bounds[sequence + 1]
        for t in range(end - 1, begin - 1, -1):
            for lane in range(0, width, LANES):
                future = _product(evidence, t + 1, moves_back, lane, states, width) if t < end - 1 else one
                v.store(evidence, t, lane, v.load(evidence, t, lane) * future)
                v.store_part(posteriors, t, lane, v.minimum(v.load(beliefs, t, lane) * future, one))
        for lane in range(0, width, LANES):
            v.store(evidence, begin, lane, v.fill(0.0))


@kernel
def normalise(beliefs: Array, out: Array) -> None:
    """Each padded row divided by its sum."""
    for t in range(len(out)):
        mass = v.fill(0.0)
        for lane in range(0, out.shape[1], LANES):
            mass += v.load(beliefs, t, lane)
        size = v.fill(v.total(mass))
        for lane in range(0, out.shape[1], LANES):
            v.store_part(out, t, lane, v.load(beliefs, t, lane) / size)
