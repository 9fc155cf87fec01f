"""Summaries that skip missing values and that a few extreme ones cannot move."""

import numpy as np

from logmark._core.arrays import Array


def median(values: Array, axis: int = 0) -> Array:
    """The median along an axis of a matrix, NaN where there is no value. Much faster than `nanmedian`."""
    ordered = np.sort(values if axis else values.T, axis=1)
    count, lines = (ordered == ordered).sum(axis=1), np.arange(len(ordered))
    return np.asarray((ordered[lines, (count - 1) // 2] + ordered[lines, count // 2]) / 2)


def spread(residuals: Array) -> float:
    """Root mean square with the largest 2% cut down to the rest; uncut if the rest are next to nothing."""
    sizes = np.abs(residuals[residuals == residuals], dtype=np.float64)
    if not len(sizes):
        return 0.0
    rank = int(0.98 * (len(sizes) - 1))
    ordered = np.partition(sizes, rank)
    cap, typical_extreme = ordered[rank], np.median(ordered[rank:])
    if cap <= 1e-3 * typical_extreme or cap == 0:
        return float(np.sqrt(np.mean(np.minimum(sizes, typical_extreme or np.inf) ** 2)))
    return float(np.sqrt(np.mean(np.minimum(sizes, cap) ** 2)))
