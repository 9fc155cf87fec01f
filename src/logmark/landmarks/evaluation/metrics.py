"""How well scores fit labels, with their uncertainty over days."""

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.supervised.cross_validation import average_precision

RESAMPLES = 400
MOST_CUTS = 500


def figures(labels: Array, scores: Array, calls: Array, days: Array, seed: int) -> dict[str, float | None]:
    """Accuracy with its standard deviation over days, and average precision with a 95% interval."""
    day, right = np.unique(days, return_inverse=True)[1], calls == labels
    daily = np.bincount(day, right) / np.bincount(day)
    precision = low = high = None
    if labels.any():
        precision = average_precision(labels, scores)
        low, high = _interval(labels, scores, day, np.random.default_rng(seed))
    accuracy = {"accuracy": float(right.mean()), "spread": float(daily.std())}
    return accuracy | {"average_precision": precision, "low": low, "high": high}


def _interval(labels: Array, scores: Array, day: Array, rng: np.random.Generator) -> list[float]:
    """Days are resampled whole, because the steps of one day are not independent."""
    cuts, days = np.unique(scores[labels]), day.max() + 1
    cuts = cuts[:: len(cuts) // MOST_CUTS + 1]
    cell = day * (len(cuts) + 1) + len(cuts) - cuts.searchsorted(scores, "right")
    draws = rng.multinomial(days, np.full(days, 1 / days), RESAMPLES)
    hits, steps = (
        draws @ np.bincount(cell, own, days * (len(cuts) + 1)).reshape(days, -1)[:, :-1].astype(float)
        for own in (labels, None)
    )
    found = hits.cumsum(axis=1)
    sums = (hits * found / np.maximum(steps.cumsum(axis=1), 1)).sum(axis=1)
    marked = found[:, -1] > 0
    return list(map(float, np.percentile(sums[marked] / found[marked, -1], [2.5, 97.5])))
