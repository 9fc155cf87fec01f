"""Heaping: values that recur among continuous ones, because some readings were rounded more coarsely.

A state that shrinks onto such a value gains likelihood without bound. So a heap is taken to stand for the
interval around it that holds as many other readings, and no state may be narrower than that there.
"""

from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark.hmm.data.column_stats import ColumnStats, sample_stride

LEAST_REPEATS = 4
EXCESS = 3  # how many times as common as the values next to it a heap is


class Heap(NamedTuple):
    column: int
    value: float
    variance: float  # of a uniform distribution over its interval


def tied_columns(stats: ColumnStats) -> list[int]:
    """The only ones that may have heaps."""
    return [i for i, repeats in enumerate(stats.repeats.tolist()) if repeats >= LEAST_REPEATS]


def find_heaps(X: Array, columns: list[int]) -> list[Heap]:
    return [Heap(i, *found) for i in columns for found in _heaps_in(X[:, i])]


def _heaps_in(column: Array) -> list[tuple[float, float]]:
    rows = np.arange(1, len(column), sample_stride(column))
    sample, before = column[rows], column[rows - 1]
    values, counts = np.unique(sample[sample == sample], return_counts=True)
    beside = np.maximum(counts[1:-3], counts[3:-1])
    found = []
    for i in np.flatnonzero(counts[2:-2] >= np.maximum(EXCESS * beside, LEAST_REPEATS)) + 2:
        distances = abs(values - values[i])
        nearest = distances.argsort(kind="stable")[1:]
        others = counts[nearest].cumsum()
        half = others[:-2].searchsorted(counts[i] / 2)  # the nearer ones tell the density best
        span = distances[nearest[min(half + 2, len(nearest) - 1)]] - distances[nearest[0]]
        reach = span * counts[i] / others[half]
        # A value at the edge of the others, or apart from them, was not rounded from among them.
        is_amid = counts[i] <= others[-1] and max(distances[i - 2], distances[i + 2]) <= reach
        # One that mostly comes in runs, as from a stuck sensor, is a state of its own.
        if is_amid and np.mean(before[sample == values[i]] == values[i]) < 0.5:
            found.append((float(values[i]), float(reach**2 / 3)))
    return found
