"""Summaries that skip missing values and that a few extreme ones cannot move."""

import math
from typing import Any

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.jit.decorators import kernel, subroutine

HALF = np.array([0.5])


def median(values: Array, axis: int = 0, fewest: int = 1) -> Array:
    """Along an axis of a matrix; NaN where there are under `fewest` values. Much faster than `nanmedian`."""
    return np.asarray(_quantiles(values if axis else values.T, HALF, True, fewest, np.nan)[0])


def quantile(values: Array, share: float = 0.5) -> Any:
    """Along the last axis of a vector or matrix without NaN. NumPy's own takes ten times as long to start."""
    ordered = values.copy()
    ordered.sort()
    return sorted_quantile(ordered, share)


def sorted_quantile(ordered: Array, share: float) -> Any:
    at = share * (ordered.shape[-1] - 1)
    low, high = ordered.T[math.floor(at)], ordered.T[math.ceil(at)]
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
    np.minimum(sizes, cap, out=sizes)
    return math.sqrt(np.einsum("i,i", sizes, sizes) / len(sizes))


def plain_scale(values: Array, least: Array | float) -> Array:
    """Root mean square along the last axis. Bursts count, but none for more than 30 times the usual."""
    least, rows = np.asarray(least, values.dtype), values.reshape(-1, values.shape[-1])
    usual = np.maximum(lower_quantiles(np.abs(values[..., ::3]), np.array([0.95]))[0] / 2, least)
    scales = for_kernel(30 * usual, values.dtype)
    _capped_roots(for_kernel(rows, rows.dtype), scales.reshape(-1))
    return np.asarray(np.maximum(scales, least))


@kernel(reassoc=True, allocates=False)
def _capped_roots(rows: Array, caps: Array) -> None:
    """Replace each row's cap by the root mean square of its values, cut down to that cap."""
    for row in range(len(rows)):
        own, cap, total, count = rows[row], np.float64(caps[row]) ** 2, 0.0, 0
        for t in range(len(own)):
            square = np.float64(own[t]) ** 2
            total += square if square <= cap else cap if square > cap else 0.0
            count += square == square
        caps[row] = math.sqrt(total / count) if count else 0.0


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


def lower_quantiles(values: Array, shares: Array, fewest: int = 1, otherwise: float = 0.0) -> Array:
    """Along the last axis, skipping NaN, with the shares as the first axis. They take `fewest` values."""
    found = _quantiles(values.reshape(-1, values.shape[-1]), shares, False, fewest, otherwise)
    return found.reshape(len(shares), *values.shape[:-1])


def _quantiles(rows: Array, shares: Array, midpoint: bool, fewest: int, otherwise: float) -> Array:
    ordered, out = rows.copy(), np.empty((len(shares), len(rows)), rows.dtype)
    ordered.sort()
    _order_statistics(ordered, shares, midpoint, fewest, otherwise, out)
    return out


@kernel(allocates=False)
def _order_statistics(
    ordered: Array, shares: Array, midpoint: bool, fewest: int, otherwise: float, out: Array
) -> None:
    """Of sorted rows that end in NaN. Between two values, it takes their midpoint or the lower one."""
    for row in range(len(ordered)):
        count = count_before_nan(ordered[row])
        for k in range(len(shares)):
            at = shares[k] * (count - 1)
            if count < fewest:
                out[k, row] = otherwise
            elif midpoint and at > int(at):
                out[k, row] = (ordered[row, int(at)] + ordered[row, int(at) + 1]) / 2
            else:
                out[k, row] = ordered[row, int(at)]


@subroutine
def count_before_nan(ordered: Array) -> int:
    """How many values a sorted vector has, NaN being last."""
    count = len(ordered)
    while count and ordered[count - 1] != ordered[count - 1]:
        count -= 1
    return count


def filled(values: Array, fill: Array | float = 0.0) -> Array:
    """With `fill` in place of NaN. Several times faster than `nan_to_num`."""
    out = values.copy()
    np.copyto(out, fill, where=np.isnan(values))
    return out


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
