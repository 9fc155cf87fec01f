"""Accuracy and average precision, with their uncertainty over days."""

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.supervised.cross_validation import average_precision

RESAMPLES = 400
MOST_THRESHOLDS = 500


def compute_metrics(
    labels: Array, scores: Array, predicted: Array, days: Array, seed: int
) -> dict[str, float | None]:
    """Accuracy with its standard deviation over days, and average precision with a 95% interval."""
    day, right = np.unique(days, return_inverse=True)[1], predicted == labels
    daily = np.bincount(day, right) / np.bincount(day)
    precision = low = high = None
    if labels.any():
        precision = average_precision(labels, scores)
        low, high = _bootstrap_interval(labels, scores, day, np.random.default_rng(seed))
    accuracy = {"accuracy": float(right.mean()), "spread": float(daily.std())}
    return accuracy | {"average_precision": precision, "low": low, "high": high}


def _bootstrap_interval(labels: Array, scores: Array, day: Array, rng: np.random.Generator) -> list[float]:
    """A 95% block-bootstrap interval of average precision, with whole days as the blocks."""
    thresholds, days = np.unique(scores[labels]), day.max() + 1
    thresholds = thresholds[:: len(thresholds) // MOST_THRESHOLDS + 1]
    cell = day * (len(thresholds) + 1) + len(thresholds) - thresholds.searchsorted(scores, "right")
    draws = rng.multinomial(days, np.full(days, 1 / days), RESAMPLES)
    hits, steps = (
        draws @ np.bincount(cell, own, days * (len(thresholds) + 1)).reshape(days, -1)[:, :-1].astype(float)
        for own in (labels, None)
    )
    found = hits.cumsum(axis=1)
    sums = (hits * found / np.maximum(steps.cumsum(axis=1), 1)).sum(axis=1)
    marked = found[:, -1] > 0
    return list(map(float, np.percentile(sums[marked] / found[marked, -1], [2.5, 97.5])))
