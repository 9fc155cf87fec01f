"""A small k-means for starting points. Unlike scikit-learn's it takes missing cells, and costs no set-up."""

import math

import numpy as np

from logmark._core.arrays import Array

ROUNDS = 8


def distances(points: Array, weights: Array, centres: Array) -> Array:
    """Weighted squared distances, (centres, points), short of a term that all centres share."""
    return np.asarray(centres**2 @ weights.T - 2 * centres @ (weights * points).T)


def nearest(points: Array, weights: Array, centres: Array) -> Array:
    """`weights` has the shape of `points`, and is zero where a cell is missing."""
    return np.asarray(distances(points, weights, centres).argmin(axis=0))


def totals(labels: Array, values: Array, size: int) -> Array:
    return np.array([np.bincount(labels, column, size) for column in values.T]).T


def cluster(points: Array, weights: Array, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Centres, and the weight behind each of their cells."""
    centres = _seeds(points, weights, size, rng)
    labels = np.full(len(points), -1)
    for _ in range(ROUNDS):
        before, labels = labels, nearest(points, weights, centres)
        if (before == labels).all():
            break
        masses = totals(labels, weights, size)
        np.divide(totals(labels, weights * points, size), masses, out=centres, where=masses > 0)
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
