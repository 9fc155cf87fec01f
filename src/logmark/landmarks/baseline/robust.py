"""Summaries that skip missing values and that a few extreme ones cannot move."""

import math
from typing import Any

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.jit.decorators import kernel


def median(values: Array, axis: int = 0) -> Array:
    """The median along an axis of a matrix, NaN where there is no value. Much faster than `nanmedian`."""
    ordered = np.sort(values if axis else values.T, axis=1)
    count, lines = (ordered == ordered).sum(axis=1), np.arange(len(ordered))
    return np.asarray((ordered[lines, (count - 1) // 2] + ordered[lines, count // 2]) / 2)


def quantile(values: Array, share: float = 0.5) -> Any:
    """Along the last axis of a vector or matrix without NaN. NumPy's own takes ten times as long to start."""
    ordered, at = np.sort(values).T, share * (values.shape[-1] - 1)
    low, high = ordered[math.floor(at)], ordered[math.ceil(at)]
    return low + (high - low) * (at % 1)


def robust_scale(residuals: Array) -> float:
    """Root mean square with the largest 2% cut down to the rest; uncut if the rest are next to nothing."""
    sizes = np.abs(residuals[residuals == residuals], dtype=np.float64)
    if not len(sizes):
        return 0.0
    rank = int(0.98 * (len(sizes) - 1))
    sizes.partition(rank)
    cap, typical_extreme = sizes[rank], quantile(sizes[rank:])
    if cap <= 1e-3 * typical_extreme or cap == 0:
        cap = typical_extreme or np.inf
    return math.sqrt((np.minimum(sizes, cap) ** 2).sum() / len(sizes))


def plain_scale(values: Array, least: Array | float) -> Array:
    """Root mean square along the last axis. Bursts count, but none for more than 30 times the usual."""
    sizes, least = np.abs(values), np.asarray(least, values.dtype)
    usual = np.maximum(sorted_quantiles(sizes[..., ::3], np.array([0.95]))[0] / 2, least)
    count = np.maximum((sizes == sizes).sum(axis=-1), 1)
    capped = np.minimum(np.fmax(sizes, 0, out=sizes), 30 * usual[..., None], out=sizes)
    return np.asarray(np.maximum(np.sqrt(np.vecdot(capped, capped) / count), least), values.dtype)


def piece_means(values: Array, edges: Array) -> Array:
    """Rows by pieces: the mean between each pair of rising edges, or NaN."""
    assert 0 <= edges[0] <= edges[-1] <= values.shape[1]
    return _piece_means(for_kernel(values, values.dtype), for_kernel(edges, np.int64))


@kernel(reassoc=True)
def _piece_means(values: Array, edges: Array) -> Array:
    means = np.empty((len(values), len(edges) - 1))
    for row in range(len(values)):
        for piece in range(len(edges) - 1):
            own, total, count = values[row, edges[piece] : edges[piece + 1]], 0.0, 0.0
            for t in range(len(own)):
                total += own[t] if own[t] == own[t] else 0.0
                count += 1.0 if own[t] == own[t] else 0.0
            means[row, piece] = total / count if count else np.nan
    return means


def sorted_quantiles(values: Array, shares: Array) -> Array:
    """Along the last axis, skipping NaN, with the shares as the first axis; 0 without a value."""
    ordered = np.sort(values).reshape(-1, values.shape[-1])
    ranks = (shares[:, None] * np.maximum((ordered == ordered).sum(axis=1) - 1, 0)).astype(np.int64)
    return filled(ordered[np.arange(len(ordered)), ranks]).reshape(len(shares), *values.shape[:-1])


def filled(values: Array, fill: float = 0.0) -> Array:
    """With `fill` in place of NaN. Several times faster than `nan_to_num`."""
    return np.where(np.isnan(values), fill, values)


def circular_range(values: Array, reach: int) -> Array:
    """The lowest and the highest value within `reach` of each position, around a circle."""
    shifted = values.take(np.arange(len(values)) + np.arange(-reach, reach + 1)[:, None], mode="wrap")
    return np.array([shifted.min(axis=0), shifted.max(axis=0)])


def window_medians(values: Array, width: int) -> Array:
    """The median of every `width` values in a row; `width` is odd, and no value is NaN.

    SciPy has this, but importing it would add a tenth to the time of a whole command.
    """
    assert 0 < width <= len(values)
    return _window_medians(for_kernel(values), np.sort(for_kernel(values[:width])))


@kernel
def _window_medians(values: Array, window: Array) -> Array:
    """`window` starts as the first values, sorted. Each new value takes the oldest one's place and sinks."""
    width = len(window)
    medians = np.empty(len(values) - width + 1)
    for first in range(len(medians)):
        medians[first] = window[width // 2]
        if first + width < len(values):
            old, new, at = values[first], values[first + width], 0
            for held in window:
                at += held < old
            while at + 1 < width and window[at + 1] < new:
                window[at], at = window[at + 1], at + 1
            while at and window[at - 1] > new:
                window[at], at = window[at - 1], at - 1
            window[at] = new
    return medians
