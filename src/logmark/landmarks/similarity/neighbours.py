"""Nearest neighbours of each episode: exact for a few thousand, and approximate (within cells) beyond."""

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.similarity.embedding import similarity
from logmark.prototypes import split_cells

MOST_SIMILAR = 5
LEAST_SIMILARITY = 0.6
BLOCK = 2048  # up to this many points are all compared; more are first split into cells of like ones


def neighbours(points: Array) -> list[list[int]]:
    """For each point, the rows of the few that are most like it, nearest first."""
    found: list[list[int]] = [[] for _ in points]
    for rows in _blocks(points):
        block = (points[rows] - points[rows].mean(axis=0)).astype(np.float32)
        lengths = (block**2).sum(axis=1)
        squared = block @ (-2 * block.T)
        squared += lengths
        each = np.arange(len(rows))
        squared[each, each] = np.inf
        nearest = np.empty((len(rows), MOST_SIMILAR), np.intp)
        counts = np.zeros(len(rows), np.intp)
        for place in range(MOST_SIMILAR):
            nearest[:, place] = best = squared.argmin(axis=1)
            counts += similarity(squared[each, best] + lengths) >= LEAST_SIMILARITY
            squared[each, best] = np.inf
        for row, others, count in zip(rows.tolist(), rows[nearest].tolist(), counts.tolist(), strict=True):
            found[row] = others[:count]
    return found


def _blocks(points: Array) -> list[Array]:
    clusters = (
        split_cells(points, 4 * len(points) // BLOCK) if len(points) > BLOCK else np.zeros(len(points), int)
    )
    groups = np.split(np.argsort(clusters, kind="stable"), np.cumsum(np.bincount(clusters))[:-1])
    return [part for rows in groups if len(rows) for part in np.array_split(rows, -(-len(rows) // BLOCK))]
