"""Rows that span time, over steps. `starts` are in order, and `edges` are the bounds of the steps."""

import numpy as np

from logmark._core.arrays import Array


def covered(starts: Array, ends: Array, edges: Array) -> Array:
    """The time inside any of the intervals, up to each edge."""
    if not len(starts):
        return np.zeros(len(edges), np.int64)
    reach = np.maximum.accumulate(ends)
    starts = np.maximum(starts, np.concatenate([starts[:1], reach[:-1]]))
    latest = np.searchsorted(starts, edges, "right") - 1
    return np.where(latest < 0, 0, np.cumsum(reach - starts)[latest] - np.maximum(reach[latest] - edges, 0))


def shared_out(starts: Array, ends: Array, amounts: Array, edges: Array) -> Array:
    """Each step's sum, where an interval's amount is spread evenly over it. An instant's stays whole."""
    size = len(edges) + 1  # bin k is step k - 1, with a bin before the steps and one after
    first = np.searchsorted(edges, starts, "right")
    last = np.searchsorted(edges, np.maximum(ends - 1, starts), "right")
    spans = first < last
    sums = np.bincount(first[~spans], amounts[~spans], size).astype(float)
    first, last, starts, ends = first[spans], last[spans], starts[spans], ends[spans]
    rates = amounts[spans] / (ends - starts)
    sums += np.bincount(first, rates * (edges[first] - starts), size)
    sums += np.bincount(last, rates * (ends - edges[last - 1]), size)
    # The whole steps in between. Counting the open intervals keeps rounding errors out of empty steps.
    between = last > first + 1
    first, last, rates = first[between] + 1, last[between], rates[between]
    rate = np.cumsum(np.bincount(first, rates, size) - np.bincount(last, rates, size))
    is_open = np.cumsum(np.bincount(first, minlength=size) - np.bincount(last, minlength=size)) > 0
    result: Array = sums[1:-1] + np.where(is_open, rate, 0)[1:-1] * np.diff(edges)
    return result


def pieces(starts: Array, ends: Array, edges: Array) -> tuple[Array, Array, Array]:
    """Intervals that do not overlap, cut at the edges: each piece's interval, step and length."""
    cuts = np.unique(np.clip(np.concatenate([starts, ends, edges]), edges[0], edges[-1]))
    rows = np.searchsorted(starts, cuts[:-1], "right") - 1
    inside = (rows >= 0) & (cuts[:-1] < ends[rows])
    return rows[inside], np.searchsorted(edges, cuts[:-1][inside], "right") - 1, np.diff(cuts)[inside]
