"""Rows grouped by class or by cell: means, majorities and stratified samples."""

import numpy as np

from logmark._core.arrays import Array


def factorize_labels(labels: Array) -> tuple[Array, Array]:
    """Labels renumbered in order of first appearance, and the old label of each number.

    Ties are settled by these numbers, so that the names of the classes never change a result.
    """
    old, first, codes = np.unique(labels, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return np.argsort(order)[codes], old[order]


def cell_means(rows: Array, cells: Array, weights: Array | None = None) -> Array:
    """The mean row of each cell. Cells are numbered from 0 and none is empty."""
    sums = [np.bincount(cells, column if weights is None else column * weights) for column in rows.T]
    return np.asarray(np.stack(sums, axis=1) / np.bincount(cells, weights)[:, None])


def members_of(cells: Array) -> list[Array]:
    """The rows of each cell, in order."""
    return np.split(np.argsort(cells, kind="stable"), np.bincount(cells).cumsum()[:-1])


def majority(cells: Array, labels: Array, weights: Array | None = None) -> Array:
    """The commonest label in each cell; the lowest wins a tie."""
    classes = int(labels.max()) + 1
    pairs, pair_of_row = np.unique(cells.astype(np.int64) * classes + labels, return_inverse=True)
    pairs = pairs[np.lexsort((-np.bincount(pair_of_row, weights), pairs // classes))]
    return pairs[np.unique(pairs // classes, return_index=True)[1]] % classes


def stratified_sample(labels: Array, size: int) -> tuple[Array, Array]:
    """Indices of at most about `size` rows, and their sampling weights. Only large classes are subsampled.

    The draw is fixed, so that models without a seed give one result.
    """
    if len(labels) <= size:
        return np.arange(len(labels)), np.ones(len(labels))
    counts = np.bincount(labels)
    share = np.minimum(1, np.maximum(size / len(labels), size / (4 * len(counts) * np.maximum(counts, 1))))
    chosen = np.flatnonzero(np.random.default_rng(0).random(len(labels)) < share[labels])
    return chosen, 1 / share[labels[chosen]]
