"""Discretisation: cuts at quantiles, or supervised by class labels."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.frames.columns import as_column
from logmark.bayesnet.data.variables import Variable, check_size

CANDIDATES = 128
# A cut must raise the log-likelihood of the classes by this much for each further class it sorts.
LEAST_GAIN = 3.0


def binned(name: str, numbers: Array, bins: int | Sequence[float]) -> Variable:
    """Bins at the given cuts, or `bins` of them with narrow ones at both extremes."""
    ordered = np.sort(numbers[~np.isnan(numbers)])
    if isinstance(bins, int | np.integer):
        cuts = quantile_cuts(ordered, int(bins))
    else:
        cuts = as_column(bins, f"bins[{name!r}]").numbers()
        if not np.isfinite(cuts).all() or (np.diff(cuts) <= 0).any():
            raise InputError(f"The cuts of {name!r} must be finite and increasing, not {bins!r}.")
    check_size(name, len(cuts) + 1)
    bounds = [0, *np.searchsorted(ordered, cuts), len(ordered)]
    # A bin without data is stood for by a number just inside it.
    inside = [np.nextafter(cuts[0], -np.inf) if len(cuts) else 0.0, *cuts]
    typical = [
        float(ordered[(low + high) // 2] if low < high else fallback)
        for (low, high), fallback in zip(pairwise(bounds), inside, strict=True)
    ]
    return Variable(name, _bin_names(cuts), tuple(cuts.tolist()), tuple(typical))


def quantile_cuts(ordered: Array, bins: int) -> Array:
    """Cuts halfway between neighbouring values. Six bins part near 3, 20, 50, 80 and 97 percent."""
    gaps = np.flatnonzero(ordered[1:] > ordered[:-1]) + 1
    if len(gaps) >= bins:
        even = np.arange(1, bins) / bins
        ranks = len(ordered) * even**3 * (10 - 15 * even + 6 * even**2)
        after = np.searchsorted(gaps, ranks).clip(1, len(gaps) - 1)
        gaps = np.unique(gaps[after - (ranks - gaps[after - 1] < gaps[after] - ranks)])
    low, high = ordered[gaps - 1], ordered[gaps]
    return np.asarray(np.maximum(low / 2 + high / 2, np.nextafter(low, np.inf)))


def _bin_names(cuts: Array) -> tuple[str, ...]:
    if not len(cuts):
        return ("any",)
    tolerance = np.diff(cuts).min() / 20 if len(cuts) > 1 else abs(cuts[0]) / 1000
    shown = []
    for cut in cuts:
        rounded = (float(f"{cut:.{digits}g}") for digits in range(3, 18))
        shown.append(repr(next(r for r in rounded if abs(r - cut) <= tolerance)).removesuffix(".0"))
    return (f"<{shown[0]}", *(f"{low}..{high}" for low, high in pairwise(shown)), f">={shown[-1]}")


def _likelihood(counts: Array) -> Array:
    totals = counts.sum(axis=-1)
    return np.asarray(
        (counts * np.log(np.maximum(counts, 1))).sum(axis=-1) - totals * np.log(np.maximum(totals, 1))
    )


def class_cuts(numbers: Array, labels: Array, bins: int) -> list[float]:
    """Entropy-based discretisation (Fayyad and Irani, 1993): keep splitting the bin that gains most.

    A column that says nothing on its own is cut at its median, since it may matter beside another.
    """
    seen = ~np.isnan(numbers)
    numbers, labels, classes = numbers[seen], labels[seen], int(labels.max()) + 1
    ordered = np.sort(numbers)
    cuts = quantile_cuts(ordered, max(CANDIDATES, bins))
    below = np.zeros((len(cuts) + 2, classes))
    below[-1] = sizes = np.bincount(labels, minlength=classes)
    by_class = numbers[labels.astype(np.int16).argsort(kind="stable")]
    for label, (start, stop) in enumerate(pairwise([0, *sizes.cumsum().tolist()])):
        below[1:-1, label] = np.sort(by_class[start:stop]).searchsorted(cuts)  # far quicker than the reverse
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
