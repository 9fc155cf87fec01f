"""The best set of a categorical column's levels for a rule.

With two classes, the best split of the levels is a prefix in the order of their positive rates (Breiman,
Friedman, Olshen and Stone, 1984). Among so many sets one would fit noise, so each pays its
description length.
"""

import math

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel, subroutine
from logmark.prototypes.rules.binning import NEGATIVE, POSITIVE, BinTest, level_test


@subroutine
def log_likelihood(right: float, wrong: float) -> float:
    """Of so many positives and negatives at their own rate, in nats."""
    if right <= 1e-9 or wrong <= 1e-9:
        return 0.0
    return right * math.log(right / (right + wrong)) + wrong * math.log(wrong / (right + wrong))


@kernel
def _sort_levels(counts: Array, first: int, stop: int, sums: Array, order: Array) -> int:
    """Fill sums[side, place], with any other value last, and `order` with the places by falling rate.

    Places without rows are left out. Returns how many there are with rows.
    """
    others, present = stop - first, 0
    for side in range(2):
        known = rest = counts[side, first, 0] + counts[side, first, 1]
        for place in range(others):
            sums[side, place] = counts[side, first + place, 1]
            rest -= sums[side, place]
        sums[side, others] = rest if rest > 1e-9 * known else 0.0
    for place in range(others + 1):
        right, wrong, at = sums[POSITIVE, place], sums[NEGATIVE, place], present
        if right + wrong > 0:
            while at and right * sums[NEGATIVE, order[at - 1]] > wrong * sums[POSITIVE, order[at - 1]]:
                order[at] = order[at - 1]
                at -= 1
            order[at] = place
            present += 1
    return present


@kernel
def _best_set(
    counts: Array, factors: Array, evidence: Array, sums: Array, order: Array
) -> tuple[int, int, int, float]:
    """The factor whose best set has the highest FOIL gain; its set's size, its levels present, and the gain.

    counts[NEGATIVE or POSITIVE, column, bin] are weights, and evidence[side] turns them into observations.
    factors[factor] holds the first column and the stop. `order` is left as that of the winner.
    """
    right = wrong = 0.0
    for cut in range(counts.shape[2]):
        right, wrong = right + counts[POSITIVE, 0, cut], wrong + counts[NEGATIVE, 0, cut]
    up, down = evidence[POSITIVE], evidence[NEGATIVE]
    whole = log_likelihood(up * right, down * wrong)
    best_factor, best_size, best_gain = 0, 0, 0.0
    for factor in range(len(factors)):
        present = _sort_levels(counts, factors[factor, 0], factors[factor, 1], sums, order)
        # `cost` is the description length of a set: of its size, and of which levels it holds.
        kept, others, top, top_size, gain = 0.0, 0.0, 0.0, 0, 0.0
        cost = 2 * math.log(max(present, 1))
        for size in range(1, present if present > 3 else 0):
            kept, others = kept + sums[POSITIVE, order[size - 1]], others + sums[NEGATIVE, order[size - 1]]
            inside = log_likelihood(up * kept, down * others)
            score = inside + log_likelihood(up * (right - kept), down * (wrong - others)) - whole - cost
            if score > top and kept > 0:
                top, top_size = score, size
                gain = kept * math.log(kept / (kept + others) * (right + wrong) / right)
            cost += math.log((present - size) / (size + 1))
        if 1 < top_size < present - 1 and gain > best_gain:
            best_factor, best_size, best_gain = factor, top_size, gain
    present = _sort_levels(counts, factors[best_factor, 0], factors[best_factor, 1], sums, order)
    return best_factor, best_size, present, best_gain


def best_level_set(counts: Array, factors: Array, evidence: Array, least_gain: float) -> BinTest | None:
    """The test on a set of several levels that gains most information, if that exceeds `least_gain`."""
    sums, order = np.empty((2, counts.shape[1] + 1)), np.empty(counts.shape[1] + 1, np.intp)
    factor, size, present, gain = _best_set(counts, factors, evidence, sums, order)
    if gain <= least_gain:
        return None
    first, stop = factors[factor].tolist()
    inside, outside = order[:size], order[size:present]
    # Only a negated test lets other values through. Otherwise it is used if it is much the shorter.
    negated = stop - first in inside or (stop - first not in outside and 2 * len(outside) < size)
    return level_test(first, outside if negated else inside, negated=negated)
