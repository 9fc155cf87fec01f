"""A small k-means for starting points. Unlike scikit-learn's it takes missing cells, and costs no set-up."""

import math

import numpy as np

from logmark._core.arrays import Array
from logmark.hmm.inference.reductions import products

ROUNDS = 8
FEW = 16  # up to this many centres, a dense product sums their points quickest


def distances(points: Array, weights: Array, centres: Array) -> Array:
    """Weighted squared distances, (centres, points), short of a term that all centres share."""
    return np.asarray(centres**2 @ weights.T - 2 * centres @ (weights * points).T)


def nearest(points: Array, weights: Array, centres: Array) -> Array:
    """`weights` has the shape of `points`, and is zero where a cell is missing."""
    return _nearest(np.hstack([weights, weights * points]), centres)


def _nearest(terms: Array, centres: Array) -> Array:
    return np.asarray((terms @ np.hstack([centres**2, -2 * centres]).T).argmin(axis=1))


def totals(labels: Array, values: Array, size: int) -> Array:
    return np.array([np.bincount(labels, column, size) for column in values.T]).T


def cluster(points: Array, weights: Array, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Centres, and the weight behind each of their cells."""
    centres = _seeds(points, weights, size, rng)
    labels, terms, members = np.full(len(points), -1), np.hstack([weights, weights * points]), np.eye(size)
    for _ in range(ROUNDS):
        before, labels = labels, _nearest(terms, centres)
        if (before == labels).all():
            break
        sums = products(members.take(labels, axis=0), terms) if size <= FEW else totals(labels, terms, size)
        masses = sums[:, : points.shape[1]]
        np.divide(sums[:, points.shape[1] :], masses, out=centres, where=masses > 0)
    return centres, masses


def _seeds(points: Array, weights: Array, size: int, rng: np.random.Generator) -> Array:
    """Greedy k-means++: draw a few far points, and keep the one that helps most."""
    norms = np.einsum("ij,ij,ij->i", weights, points, points)
    chosen = [int(rng.integers(len(points)))]
    gaps = np.maximum(distances(points, weights, points[chosen])[0] + norms, 0)
    for _ in range(size - 1):
        cumulative = gaps.cumsum()
        tries = cumulative[:-1].searchsorted(rng.random(3 + int(math.log(size))) * cumulative[-1], "right")
        closer = np.minimum(np.maximum(distances(points, weights, points[tries]) + norms, 0), gaps)
        best = closer.sum(axis=1).argmin()
        chosen.append(tries[best])
        gaps = closer[best]
    return points[chosen]
