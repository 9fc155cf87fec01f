"""Centring: while a label is rare, the bias takes back what the weights add to the base rate.

The beliefs are independent, but a column's weights overlap with the bias: together they can shift every
score. So each of k columns learns the base rate again, a label moves it k + 1 times too far, and it follows
the last few rare labels. On centred values, x - mean(x), the weights would shift no mean score. Their shift
is sum_i mean(x_i) * (step of mu_i), with the mean weighted by curvature, as in Fisher's information.

A member keeps the shifts that it took back as its `excess`. It predicts without that and learns with it, so
the weights are exactly those of `adf`, and a stale mean cannot unsettle them. The excess is held within the
score's standard deviation, so a real change of rate gets through, and is 0 unless a label is rare.
"""

import math
from typing import Any

from logmark._core.arrays import Array
from logmark._core.jit.decorators import subroutine
from logmark._core.jit.intrinsics import address_of, floats_at, struct_at
from logmark._core.jit.simd import load_row, store_row
from logmark.online.kernels.record_types import CURVATURE, GRADIENT, HEADER, OVERLAP, RARITY, SIGMA2

HEADER_BYTES = HEADER.itemsize
# The excess fades as the bias learns. At a gain of 1 the first rows' errors would fade no sooner than noise.
GAIN = 2.0


@subroutine
def rarity(bias: Any, pace: float) -> float:
    """From 0 for a common label to 1. It is 0 too until both labels have come: no rate is known before."""
    return 1.0 - pace if abs(bias.label_mean) < 1.0 else 0.0


@subroutine
def sum_overlaps(terms: Any, count: int, curvature: float, score: Array, zero: Any, vectors: int) -> None:
    """Add the row to each weight's sum of curvature * x, and weigh the weights' steps by those sums."""
    rows = floats_at(address_of(score))
    for vector in range(vectors):
        overlap = zero
        for i in range(count):
            x, weight = terms[i].x, struct_at(terms[i].address, HEADER)
            weight.weighted_x += curvature * x if vector == 0 else 0.0
            sigma2 = load_row(floats_at(terms[i].address + HEADER_BYTES), SIGMA2 * vectors + vector, zero)
            overlap = overlap + weight.weighted_x * x * sigma2
        store_row(rows, OVERLAP * vectors + vector, overlap)


@subroutine
def take_back(score: Array, member: int, bias: Any, bias_sigma2: float, total_curvature: float) -> None:
    """Move the weights' shift from the bias's mean to its excess. Their sum stays as it is."""
    excess = bias.excess * max(1.0 - GAIN * bias_sigma2 * score[CURVATURE, member], 0.0)
    excess += score[GRADIENT, member] * score[OVERLAP, member] / max(total_curvature, 1e-100)
    limit = score[RARITY, member] * math.sqrt(score[SIGMA2, member])
    excess = min(max(excess, -limit), limit)
    bias.mu, bias.excess = bias.mu + (bias.excess - excess), excess
