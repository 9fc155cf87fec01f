"""The scaled forward-backward algorithm (Rabiner), with a test for underflow that sends it to `log_space`.

The arrays of these kernels, where `width` is the number of states padded to whole SIMD vectors:

    log_emissions, posteriors   (steps, states)
    beliefs, likelihoods        (steps, width): the forward variables, and the emission probabilities
    log_scales                  (steps,)
    bounds                      (sequences + 1,): each sequence's first row, then the number of rows
    transitions, transposed, log_start, tables: see `MarkovChain`

A vector has `len(n)` lanes. `wide` is the width, or None for a single vector: Numba compiles None apart,
and the loops over lanes then vanish.
"""

import math
from typing import Any, TypeAlias

from logmark._core.arrays import Array
from logmark._core.jit import simd as v
from logmark._core.jit.decorators import kernel
from logmark._core.jit.simd import LANES
from logmark.hmm.inference.reductions import add_products, sum_by_sequence
from logmark.hmm.transitions import FIRST_STEP, LATER_STEPS, TRANSITIONS, TRANSPOSED

Lanes: TypeAlias = tuple[int, ...]

RESCALE_BELOW = 1e-30
# Rounding a likelihood to zero loses at most 1e-220 / SAFE of a row. That cannot matter while every
# state is predicted with at least SAFE; past that, the lost path may be the only one that survives.
MIN_PREDICTED = 1e-100


@kernel(inline=True)
def _sum_product(rows: Array, t: int, last: Any, matrix: Array, lane: int, width: int, n: Lanes) -> Any:
    """One vector of `rows[t] @ matrix`. `last` is the row's last vector, which need not wait for memory."""
    a = b = v.fill(-0.0, n)
    if len(n) < LANES:
        for i in range(0, len(n), 2):
            a += v.fill(v.extract(last, i), n) * v.load(matrix, i, 0, n)
            b += v.fill(v.extract(last, i + 1), n) * v.load(matrix, i + 1, 0, n)
        return a + b
    c = d = a  # separate sums hide the latency of each other's additions
    for i in range(0, width, 4):
        a += v.broadcast(rows, t, i, n) * v.load(matrix, i, lane, n)
        b += v.broadcast(rows, t, i + 1, n) * v.load(matrix, i + 1, lane, n)
        c += v.broadcast(rows, t, i + 2, n) * v.load(matrix, i + 2, lane, n)
        d += v.broadcast(rows, t, i + 3, n) * v.load(matrix, i + 3, lane, n)
    return (a + b) + (c + d)


@kernel
def forward(
    log_start: Array,
    transitions: Array,
    log_emissions: Array,
    bounds: Array,
    beliefs: Array,
    likelihoods: Array,
    log_scales: Array,
    n: Lanes,
    wide: int | None,
) -> bool:
    """Fill `beliefs` with scaled filtered probabilities and `likelihoods` with scaled likelihoods.

    `log_scales` gets the logarithm of what each row was divided by; over a sequence they add up to its
    log-likelihood. Returns False if underflow could have changed the answer.
    `likelihoods` must be followed by room for one more vector.
    """
    width = len(n) if wide is None else wide
    for sequence in range(len(bounds) - 1):
        for t in range(bounds[sequence], bounds[sequence + 1]):
            offsets = LATER_STEPS if t > bounds[sequence] else FIRST_STEP
            peak = v.fill(-math.inf, n)
            for lane in range(0, width, len(n)):
                peak = v.maximum(
                    v.load_masked(log_emissions, t, lane, n) + v.load(log_start, offsets, lane, n), peak
                )
            log_scales[t] = shift = v.reduce_max(peak)
            for lane in range(0, width, len(n)):
                row = v.load_masked(log_emissions, t, lane, n) + v.load(log_start, offsets, lane, n)
                v.store(likelihoods, t, lane, row - v.fill(shift, n))
    cells = v.flattened(likelihoods)  # several short rows at a time
    for cell in range(0, likelihoods.size, LANES):
        v.store(cells, 0, cell, v.exp(v.load(cells, 0, cell)))
    least_predicted = last = one = v.fill(1.0, n)
    for sequence in range(len(bounds) - 1):
        begin, end = bounds[sequence], bounds[sequence + 1]
        for t in range(begin, end):
            mass = v.fill(-0.0, n)
            for lane in range(0, width, len(n)):
                predicted = (
                    _sum_product(beliefs, t - 1, last, transitions, lane, width, n) if t > begin else one
                )
                least_predicted = v.minimum(least_predicted, predicted)
                last = predicted * v.load(likelihoods, t, lane, n)
                v.store(beliefs, t, lane, last)
                mass += last
            size = v.reduce_sum(mass)
            if size < RESCALE_BELOW or t == end - 1:
                if size == 0.0 or v.reduce_max(v.fill(MIN_PREDICTED, n) - least_predicted) > 0.0:
                    return False
                log_scales[t] += math.log(size)
                for lane in range(0, width, len(n)):
                    last = v.load(beliefs, t, lane, n) / v.fill(size, n)
                    v.store(beliefs, t, lane, last)
                    v.store(likelihoods, t, lane, v.load(likelihoods, t, lane, n) / v.fill(size, n))
    return True


@kernel
def backward(
    transposed: Array,
    bounds: Array,
    beliefs: Array,
    likelihoods: Array,
    posteriors: Array,
    n: Lanes,
    wide: int | None,
) -> None:
    """Fill `posteriors`, and multiply `likelihoods` by the backward message of its step.

    The forward scales make every row sum to one. Likelihoods are cleared where a sequence begins, so that
    `beliefs[:-1].T @ likelihoods[1:]`, times the transitions, gives their expected counts.
    """
    width = len(n) if wide is None else wide
    last = one = v.fill(1.0, n)
    for sequence in range(len(bounds) - 1):
        begin, end = bounds[sequence], bounds[sequence + 1]
        for t in range(end - 1, begin - 1, -1):
            for lane in range(0, width, len(n)):
                message = (
                    _sum_product(likelihoods, t + 1, last, transposed, lane, width, n) if t < end - 1 else one
                )
                last = v.load(likelihoods, t, lane, n) * message
                v.store(likelihoods, t, lane, last)
                v.store_masked(posteriors, t, lane, v.minimum(v.load(beliefs, t, lane, n) * message, one))
        for lane in range(0, width, len(n)):
            v.store(likelihoods, begin, lane, v.fill(0.0, n))


@kernel
def e_step(
    tables: Array,
    log_emissions: Array,
    bounds: Array,
    workspace: Array,
    log_scales: Array,
    scores: Array,
    sums: Array,
    n: Lanes,
    wide: int | None,
) -> bool:
    """The chain's whole E-step in one call, which puts the posteriors in place of `log_emissions`.

    `scores` (sequences,) gets the log-likelihoods. `sums` (width + 3, padded states) gets the expected
    transitions and, in its last row, the expected starts. `workspace` is (2 * steps, width).
    Returns False, with `log_emissions` intact, where `forward` does.
    """
    steps, width = len(log_emissions), workspace.shape[1]
    beliefs, likelihoods = workspace[:steps], workspace[steps:]
    if not forward(
        tables[TRANSITIONS, width:],
        tables[TRANSITIONS],
        log_emissions,
        bounds,
        beliefs,
        likelihoods,
        log_scales,
        n,
        wide,
    ):
        return False
    sum_by_sequence(log_scales, bounds, scores)
    backward(tables[TRANSPOSED], bounds, beliefs, likelihoods, log_emissions, n, wide)
    add_products(beliefs[:-1], likelihoods[1:], sums)
    for i in range(log_emissions.shape[1]):
        sums[-1, i] = 0.0
        for sequence in range(len(scores)):
            sums[-1, i] += log_emissions[bounds[sequence], i]
        for j in range(log_emissions.shape[1]):
            sums[i, j] *= tables[TRANSITIONS, i, j]
    return True


@kernel
def normalise(beliefs: Array, out: Array) -> None:
    """Divide each row of `beliefs` (steps, width) by its sum, into `out` (steps, states)."""
    for t in range(len(out)):
        mass = v.fill(0.0)
        for lane in range(0, out.shape[1], LANES):
            mass += v.load_masked(beliefs, t, lane)
        scale = v.fill(1 / v.reduce_sum(mass))
        for lane in range(0, out.shape[1], LANES):
            v.store_masked(out, t, lane, v.minimum(v.load_masked(beliefs, t, lane) * scale, v.fill(1.0)))
