"""Amounts that several devices record at once, such as the steps of a phone and a watch, counted once."""

import numpy as np

from logmark._core.arrays import Array
from logmark.logs.resample.intervals import covered, shared_out
from logmark.logs.timeline import SECOND


def counted_once(starts: Array, lengths: Array, amounts: Array, ranks: Array) -> Array:
    """What each row adds, where sources of a lower rank come first. `starts` are in order.

    A row keeps the share of its time that no earlier source covers, but never more than it exceeds
    what they counted in that time. So an app's total for the day only adds what the watch missed.
    """
    ends, kept = starts + np.maximum(lengths, SECOND), amounts.astype(float)
    for rank in np.unique(ranks)[1:]:
        own, earlier = ranks == rank, ranks < rank
        edges, at = np.unique([starts[own], ends[own]], return_inverse=True)
        first, last = at.reshape(2, -1)
        time = covered(starts[earlier], ends[earlier], edges)
        total = np.append(0, np.cumsum(shared_out(starts[earlier], ends[earlier], kept[earlier], edges)))
        free = 1 - (time[last] - time[first]) / (ends[own] - starts[own])
        excess = np.maximum(kept[own] - (total[last] - total[first]), 0)
        kept[own] = np.minimum(kept[own] * free, excess)
    return kept
