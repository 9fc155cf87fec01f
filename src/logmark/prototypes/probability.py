"""Probabilities from the distance to each class's nearest prototype."""

import numpy as np

from logmark._core.arrays import Array
from logmark.prototypes.nearest import Searcher

# Pairs of a row and a prototype compared at once.
MOST_PAIRS = 4_000_000


def probabilities(softened: Array, sharpness: float) -> Array:
    """P(class) in proportion to (squared distance + softening) ** -sharpness, shaped (classes, rows).

    Only ratios of distances count, so a row far from everything gets nearly even odds.
    """
    shares = softened.min(axis=0) / softened
    shares **= sharpness
    shares /= shares.sum(axis=0)
    return np.asarray(shares)


def calibrate(
    rows: Array, labels: Array, prototypes: Array, owners: Array, counts: Array
) -> tuple[float, float]:
    """The softening and sharpness of least log loss, with each row taken out of its own prototype."""
    size = int(np.clip(MOST_PAIRS // len(prototypes), 200, 2000))
    if len(rows) > size:
        sample = np.random.default_rng(0).choice(len(rows), size, replace=False)
        rows, labels = rows[sample], labels[sample]
    order = np.argsort(owners, kind="stable")
    search, step = Searcher(prototypes[order], np.arange(len(order))), max(16, MOST_PAIRS // len(order))
    owners, counts = owners[order], counts[order]
    squared = np.hstack(
        [
            _left_out(search(rows[i : i + step])[1], labels[i : i + step], owners, counts)
            for i in range(0, len(rows), step)
        ]
    )
    truth = np.searchsorted(np.unique(owners), labels), np.arange(len(rows))
    typical = float(squared.min(axis=0).mean()) or float(squared.mean()) or 1.0
    # One imagined row of every class keeps the sharpness finite when the classes do not overlap.
    target = np.full(squared.shape, 1 / len(squared))
    target[truth] += len(rows)
    target /= target.sum()
    fits = [(*_fit_sharpness(np.log(squared + s), target), s) for s in typical * np.array([0.03, 0.3, 3])]
    _, sharpness, softening = min(fits)
    return float(softening), sharpness


def _left_out(squared: Array, labels: Array, owners: Array, counts: Array) -> Array:
    """From the distances to prototypes sorted by class, those to each class had the row been left out."""
    own = np.where(owners[:, None] == labels, squared, np.inf).argmin(axis=0)
    # Taking a row out of a mean of n moves the mean away from it by a factor of n / (n - 1).
    behind, place = np.maximum(counts[own], 1), (own, np.arange(len(labels)))
    alone = (behind == 1) & (np.bincount(owners)[labels] > 1)
    squared[place] = np.where(alone, np.inf, squared[place] * (behind / np.maximum(behind - 1, 1)) ** 2)
    starts = np.unique(owners, return_index=True)[1]
    return np.array([part.min(axis=0) for part in np.split(squared, starts[1:])], float)


def _fit_sharpness(cost: Array, target: Array) -> tuple[float, float]:
    """The loss and the s that minimises it for softmax(-s * cost), by bisection: the loss is convex."""
    cost = cost - cost.min(axis=0)
    wanted = float(np.sum(target * cost))
    low, high = 0.25, 256.0
    for _ in range(8):
        sharpness = (low * high) ** 0.5
        odds = np.exp(-sharpness * cost)
        total = odds.sum(axis=0)
        too_flat = np.mean((odds * cost).sum(axis=0) / total) > wanted
        low, high = (sharpness, high) if too_flat else (low, sharpness)
    return sharpness * wanted + float(np.log(total).mean()), sharpness
