"""The forward and backward recursions on probabilities: the fast way, which knows when it is unsafe.

`logs` is (steps, states). `bounds` holds the first row of each sequence and then the number of rows.
`Chain` describes the tables. Working arrays have rows padded to whole vectors of `len(n)` lanes. `wide` is
that width, or None for a single vector: Numba compiles None apart, and the loops over lanes then vanish.
"""

import math
from typing import Any, TypeAlias

from logmark._core.arrays import Array
from logmark._core.jit import simd as v
from logmark._core.jit.decorators import kernel
from logmark._core.jit.simd import LANES
from logmark.hmm.inference.reductions import add_products, add_up

Lanes: TypeAlias = tuple[int, ...]

RESCALE_BELOW = 1e-30
# Rounding a likelihood to zero loses at most 1e-220 / SAFE of a row. That cannot matter while every
# state is predicted with at least SAFE; past that, the lost path may be the only one that survives.
SAFE = 1e-100


@kernel(inline=True)
def _product(rows: Array, t: int, last: Any, matrix: Array, lane: int, width: int, n: Lanes) -> Any:
    """One vector of `rows[t] @ matrix`. `last` is the row's last vector, which need not wait for memory."""
    a = b = v.fill(-0.0, n)
    if len(n) < LANES:
        for i in range(0, len(n), 2):
            a += v.fill(v.pick(last, i), n) * v.load(matrix, i, 0, n)
            b += v.fill(v.pick(last, i + 1), n) * v.load(matrix, i + 1, 0, n)
        return a + b
    c = d = a  # separate sums hide the latency of each other's additions
    for i in range(0, width, 4):
        a += v.spread(rows, t, i, n) * v.load(matrix, i, lane, n)
        b += v.spread(rows, t, i + 1, n) * v.load(matrix, i + 1, lane, n)
        c += v.spread(rows, t, i + 2, n) * v.load(matrix, i + 2, lane, n)
        d += v.spread(rows, t, i + 3, n) * v.load(matrix, i + 3, lane, n)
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
    n: Lanes,
    wide: int | None,
) -> bool:
    """Fill `beliefs` with scaled filtered probabilities and `evidence` with scaled likelihoods.

    `shifts` gets the logarithm of what each row was divided by; over a sequence they add up to its
    log-likelihood. Returns False if underflow could have changed the answer.
    `evidence` must be followed by room for one more vector.
    """
    width = len(n) if wide is None else wide
    for sequence in range(len(bounds) - 1):
        for t in range(bounds[sequence], bounds[sequence + 1]):
            later = 1 if t > bounds[sequence] else 0
            peak = v.fill(-math.inf, n)
            for lane in range(0, width, len(n)):
                peak = v.maximum(v.load_part(logs, t, lane, n) + v.load(opening, later, lane, n), peak)
            shifts[t] = shift = v.largest(peak)
            for lane in range(0, width, len(n)):
                row = v.load_part(logs, t, lane, n) + v.load(opening, later, lane, n)
                v.store(evidence, t, lane, row - v.fill(shift, n))
    cells = v.flattened(evidence)  # several short rows at a time
    for cell in range(0, evidence.size, LANES):
        v.store(cells, 0, cell, v.exp(v.load(cells, 0, cell)))
    rarest = last = one = v.fill(1.0, n)
    for sequence in range(len(bounds) - 1):
        begin, end = bounds[sequence], bounds[sequence + 1]
        for t in range(begin, end):
            mass = v.fill(-0.0, n)
            for lane in range(0, width, len(n)):
                predicted = _product(beliefs, t - 1, last, moves, lane, width, n) if t > begin else one
                rarest = v.minimum(rarest, predicted)
                last = predicted * v.load(evidence, t, lane, n)
                v.store(beliefs, t, lane, last)
                mass += last
            size = v.total(mass)
            if size < RESCALE_BELOW or t == end - 1:
                if size == 0.0 or v.largest(v.fill(SAFE, n) - rarest) > 0.0:
                    return False
                shifts[t] += math.log(size)
                for lane in range(0, width, len(n)):
                    last = v.load(beliefs, t, lane, n) / v.fill(size, n)
                    v.store(beliefs, t, lane, last)
                    v.store(evidence, t, lane, v.load(evidence, t, lane, n) / v.fill(size, n))
    return True


@kernel
def backward(
    moves_back: Array,
    bounds: Array,
    beliefs: Array,
    evidence: Array,
    posteriors: Array,
    n: Lanes,
    wide: int | None,
) -> None:
    """Fill `posteriors`, and multiply `evidence` by the backward message of its step.

    The forward scales make every row sum to one. Evidence is cleared where a sequence begins, so that
    `beliefs[:-1].T @ evidence[1:]`, times the transitions, counts the moves.
    """
    width = len(n) if wide is None else wide
    last = one = v.fill(1.0, n)
    for sequence in range(len(bounds) - 1):
        begin, end = bounds[sequence], bounds[sequence + 1]
        for t in range(end - 1, begin - 1, -1):
            for lane in range(0, width, len(n)):
                future = _product(evidence, t + 1, last, moves_back, lane, width, n) if t < end - 1 else one
                last = v.load(evidence, t, lane, n) * future
                v.store(evidence, t, lane, last)
                v.store_part(posteriors, t, lane, v.minimum(v.load(beliefs, t, lane, n) * future, one))
        for lane in range(0, width, len(n)):
            v.store(evidence, begin, lane, v.fill(0.0, n))


@kernel
def count(
    tables: Array,
    logs: Array,
    bounds: Array,
    room: Array,
    shifts: Array,
    scores: Array,
    sums: Array,
    n: Lanes,
    wide: int | None,
) -> bool:
    """The whole E-step of the chain in one call, which puts the posteriors in place of `logs`.

    `sums` is as for `add_products`; it gets the expected moves and, in its last row, the expected starts.
    `room` has two rows for each step. Returns False, with `logs` intact, where `forward` does.
    """
    steps, width = len(logs), room.shape[1]
    beliefs, evidence = room[:steps], room[steps:]
    if not forward(tables[0, width:], tables[0], logs, bounds, beliefs, evidence, shifts, n, wide):
        return False
    add_up(shifts, bounds, scores)
    backward(tables[1], bounds, beliefs, evidence, logs, n, wide)
    add_products(beliefs[:-1], evidence[1:], sums)
    for i in range(logs.shape[1]):
        sums[-1, i] = 0.0
        for sequence in range(len(scores)):
            sums[-1, i] += logs[bounds[sequence], i]
        for j in range(logs.shape[1]):
            sums[i, j] *= tables[0, i, j]
    return True


@kernel
def normalise(beliefs: Array, out: Array) -> None:
    """Each row divided by its sum."""
    for t in range(len(out)):
        mass = v.fill(0.0)
        for lane in range(0, out.shape[1], LANES):
            mass += v.load_part(beliefs, t, lane)
        scale = v.fill(1 / v.total(mass))
        for lane in range(0, out.shape[1], LANES):
            v.store_part(out, t, lane, v.minimum(v.load_part(beliefs, t, lane) * scale, v.fill(1.0)))
