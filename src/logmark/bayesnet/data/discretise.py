"""Cuts that tell classes apart."""

import numpy as np

from logmark._core.arrays import Array
from logmark.bayesnet.data.variables import quantile_cuts

CANDIDATES = 128
# A cut must raise the log-likelihood of the classes by this much for each further class it sorts.
LEAST_GAIN = 3.0


def _likelihood(counts: Array) -> Array:
    totals = counts.sum(axis=-1)
    return np.asarray(
        (counts * np.log(np.maximum(counts, 1))).sum(axis=-1) - totals * np.log(np.maximum(totals, 1))
    )


def class_cuts(numbers: Array, labels: Array, bins: int) -> list[float]:
    """Split the bin that most lowers the classes' entropy, again and again (Fayyad and Irani, 1993).

    A column that says nothing on its own is cut at its median, since it may matter beside another.
    """
    seen = ~np.isnan(numbers)
    numbers, labels, classes = numbers[seen], labels[seen], int(labels.max()) + 1
    ordered = np.sort(numbers)
    cuts = quantile_cuts(ordered, max(CANDIDATES, bins))
    cells = np.searchsorted(cuts, numbers, side="right") * classes + labels
    below = np.zeros((len(cuts) + 2, classes))
    below[1:] = np.bincount(cells, minlength=below[1:].size).reshape(-1, classes).cumsum(axis=0)
    inner, bounds = np.arange(1, len(cuts) + 1), np.array([0, len(cuts) + 1])
    while len(bounds) <= min(bins, len(cuts) + 1):
        after = np.searchsorted(bounds, inner)
        low, high = below[bounds[after - 1]], below[bounds[after]]
        gains = _likelihood(below[inner] - low) + _likelihood(high - below[inner]) - _likelihood(high - low)
        gains -= LEAST_GAIN * np.sqrt(np.maximum((high > low).sum(axis=1) - 1, 1))
        if gains.max() <= 0:
            break
        bounds = np.sort([*bounds, inner[gains.argmax()]])
    return list((cuts[bounds[1:-1] - 1] if len(bounds) > 2 else quantile_cuts(ordered, 2)).tolist())
