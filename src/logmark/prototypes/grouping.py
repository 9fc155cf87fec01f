"""Rows grouped by class or by cell: means, majorities and stratified samples."""

import numpy as np

from logmark._core.arrays import Array

# Not a seed that users choose: data simulated from the same random numbers would be sampled by its values.
SAMPLING_SEED = 0x9E3779B97F4A7C15
# However many classes there are, a sample holds about this many rows of each.
LEAST_OF_CLASS = 8


def factorize_labels(labels: Array) -> tuple[Array, Array]:
    """Codes from 0 renumbered in order of first appearance, and the old label of each number.

    Ties are settled by these numbers, so that the names of the classes never change a result.
    """
    first = np.full(labels.max() + 1, len(labels))
    np.minimum.at(first, labels, np.arange(len(labels)))
    order = np.argsort(first)
    return np.argsort(order).take(labels), order[: np.count_nonzero(first < len(labels))]


def cell_means(rows: Array, cells: Array, weights: Array | None = None) -> Array:
    """The mean row of each cell. Cells are numbered from 0 and none is empty."""
    weights = None if weights is None or (weights == 1).all() else weights
    step, sums = max(1, 2**15 // len(rows)), []  # columns that are summed in one call
    for start in range(0, rows.shape[1], step):
        part = (
            rows[:, start : start + step]
            if weights is None
            else rows[:, start : start + step] * weights[:, None]
        )
        places = cells[:, None] * part.shape[1] + np.arange(part.shape[1]) if step > 1 else cells
        sums.append(np.bincount(places.ravel(), part.ravel()).reshape(-1, part.shape[1]))
    return np.asarray(np.hstack(sums) / np.bincount(cells, weights)[:, None])


def cell_counts(cells: Array, counts: Array, length: int = 0) -> Array:
    """The sum of `counts` in each cell. Integers stay integers."""
    return np.bincount(cells, counts, length).astype(counts.dtype)


def rank_in_class(labels: Array) -> Array:
    """How many earlier rows have the same label."""
    order, sizes = np.argsort(labels, kind="stable"), np.bincount(labels)
    rank = np.empty(len(labels), np.intp)
    rank[order] = np.arange(len(labels)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return rank


def members_of(cells: Array) -> list[Array]:
    """The rows of each cell, in order."""
    return np.split(np.argsort(cells, kind="stable"), np.bincount(cells).cumsum()[:-1])


def majority(cells: Array, labels: Array, weights: Array | None = None) -> Array:
    """The commonest label in each cell; the lowest wins a tie."""
    classes = int(labels.max()) + 1
    if (size := (int(cells.max()) + 1) * classes) <= 8 * len(cells):  # else a full table is mostly empty
        return np.asarray(
            np.bincount(cells * classes + labels, weights, size).reshape(-1, classes).argmax(axis=1)
        )
    pairs, pair_of_row = np.unique(cells.astype(np.int64) * classes + labels, return_inverse=True)
    pairs = pairs[np.lexsort((-np.bincount(pair_of_row, weights), pairs // classes))]
    return pairs[np.unique(pairs // classes, return_index=True)[1]] % classes


def stratified_sample(labels: Array, size: int, counts: Array | None = None) -> tuple[Array, Array]:
    """Indices of at most about `size` rows, and the count that each stands for. Small classes stay whole."""
    counts = np.ones(len(labels)) if counts is None else counts
    if len(labels) <= size:
        return np.arange(len(labels)), counts.astype(float)
    chances = inclusion_probabilities(labels, size, counts)
    chosen, sizes = poisson_sample(chances), np.bincount(labels)
    if len(missed := np.flatnonzero((sizes > 0) & (np.bincount(labels[chosen], minlength=len(sizes)) == 0))):
        chances[np.isin(labels, missed)] = 1
        chosen = poisson_sample(chances)
    return chosen, counts[chosen] / chances[chosen]


def inclusion_probabilities(labels: Array, size: int, counts: Array) -> Array:
    """Each row's chance of being sampled: in proportion to its count, and higher in a small class."""
    totals = np.bincount(labels, counts)
    wanted = size * np.maximum(totals / totals.sum(), max(1 / (4 * len(totals)), LEAST_OF_CLASS / size))
    return np.asarray(np.minimum(1, (wanted / np.where(totals > 0, totals, 1))[labels] * counts))


def sample_evidence(labels: Array, counts: Array, rows: int) -> Array:
    """The counts of a sample from `rows` rows, for tests of significance: a drawn row is one observation."""
    if len(labels) == rows:
        return counts
    return np.asarray(counts * np.bincount(labels)[labels] / np.bincount(labels, counts)[labels])


def poisson_sample(chances: Array, draw: int = 0) -> Array:
    """Each index with its own chance. The draws are fixed, so that models without a seed give one result."""
    return np.flatnonzero(np.random.default_rng([SAMPLING_SEED, draw]).random(len(chances)) < chances)
