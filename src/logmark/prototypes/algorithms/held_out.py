"""The rows that probabilities are calibrated on, and their leave-one-out distances to each class."""

from collections.abc import Callable
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark.prototypes.algorithms.calibration import RARE
from logmark.prototypes.algorithms.partition_averaging import Prototypes
from logmark.prototypes.algorithms.softmax_fit import HeldOut
from logmark.prototypes.grouping import (
    inclusion_probabilities,
    poisson_sample,
    rank_in_class,
    stratified_sample,
)
from logmark.prototypes.neighbours.brute import BruteForceSearch, project
from logmark.prototypes.preprocessing.weights import Weights

# Pairs of a row and a prototype that calibration may compare.
MOST_PAIRS = 4_000_000
# Rows times classes in the largest sample.
MOST_CELLS = 100_000
# The rows near a rare class's prototypes are sought among as many rows as hold this many of it.
RARE_ROWS = 200
# A class's prototypes are searched in this many groups. The second nearest is taken from another group
# than the nearest, and so is now and then the third.
GROUPS = 16

# By row: its nearest prototype, and the squared distance to that.
Found = tuple[Array, Array]


def in_chunks(search: Any, rows: Array, chosen: Array, metric: Array | None = None) -> Found:
    """A search of one group, over any number of chosen rows."""
    parts = (rows.take(chosen[i : i + search.chunk], axis=0) for i in range(0, len(chosen), search.chunk))
    nearest, squared = zip(*(search(p if metric is None else project(p, metric)) for p in parts), strict=True)
    return np.hstack(nearest)[0], np.hstack(squared)[0]


def calibration_sample(
    labels: Array,
    weights: Weights,
    point_labels: Array,
    search: Callable[[Array, Array], Found],
    affordable: int = 0,
) -> tuple[Array, Array, float]:
    """Importance sampling: some rows, weights that sum to each class's total, and the sparsest step.

    Most of a rare class's probability lies on the few rows near its prototypes, which an even sample would
    miss. So rows are also drawn in inverse proportion to their rank by distance, among those nearest to the
    same rare class. `search(rows, prototypes)` takes indices of both. With a rare class the sample grows to
    the `affordable` rows, since a fit of many small prototypes spreads its probability unevenly.
    """
    size = min(max(MOST_PAIRS // len(point_labels), 200), 2000)
    sizes = np.bincount(labels, weights.counts, len(weights.classes))
    if len(rare := np.flatnonzero((sizes < RARE * sizes.max())[point_labels])):
        size = max(size, min(affordable, MOST_CELLS // len(sizes)))
    if len(labels) <= size:
        return np.arange(len(labels)), weights.of_rows(labels), 1.0
    if len(rare):
        rate = sizes[sizes > 0].min() / sizes.sum()
        wanted = min(RARE_ROWS / rate, RARE_ROWS * len(labels) / len(rare))
        pool, counts = stratified_sample(labels, int(max(wanted, size)), weights.counts)
        chances = inclusion_probabilities(labels[pool], size // 2, counts)
        nearest, squared = search(pool, rare)
        order = np.argsort(squared, kind="stable")
        nearness = 1 / (1 + rank_in_class(point_labels[rare][nearest[order]]))
        chances[order] += size / 2 * nearness / nearness.sum()
        chosen = poisson_sample(chances, draw=1)
        sample, counts = pool[chosen], counts[chosen] / np.minimum(chances[chosen], 1)
    else:
        sample, counts = stratified_sample(labels, size, weights.counts)
    own = labels[sample]
    return sample, counts * (sizes * weights.classes)[own] / np.bincount(own, counts)[own], len(labels) / size


def leave_one_out(
    rows: Array, labels: Array, weights: Weights, prototypes: Prototypes, metric: Array, affordable: int = 0
) -> HeldOut:
    """A sample of the rows that made the prototypes, each taken out of the nearest one of its class."""
    points = project(prototypes.points, metric)

    def search_among(chosen: Array, among: Array) -> Found:
        return in_chunks(BruteForceSearch(points[among]), rows, chosen, metric)

    sample, row_weights, step = calibration_sample(
        labels, weights, prototypes.labels, search_among, affordable
    )
    labels, counts, lanes = labels[sample], weights.counts[sample], np.arange(len(sample))
    classes, ranks = len(weights.classes), rank_in_class(prototypes.labels)
    groups = min(GROUPS, int(ranks.max()) + 1, max(2, 4 * GROUPS // classes))
    search = BruteForceSearch(points, prototypes.labels * groups + ranks % groups, classes * groups)
    nearest, squared = (
        each.reshape(classes, groups, -1) for each in search(project(rows.take(sample, axis=0), metric))
    )
    own = labels, squared[labels, :, lanes].argmin(axis=1), lanes
    # Taking one row out of a mean of n moves the mean away from it by a factor of n / (n - 1).
    behind = prototypes.counts[nearest[own]]
    left = behind - (1 if counts.dtype.kind == "i" else counts)
    remains, has_other = left > 1e-6 * behind, np.bincount(prototypes.labels)[labels] > 1
    moved = squared[own] * np.where(remains, behind / np.where(remains, left, 1), 1) ** 2
    squared[own] = np.where(~remains & has_other, np.inf, moved)
    closest = np.take_along_axis(nearest, squared.argmin(axis=1)[:, None], axis=1)[:, 0]
    sizes = prototypes.counts.take(closest).astype(float)
    is_own = remains & (closest[labels, lanes] == nearest[own])
    sizes[labels[is_own], lanes[is_own]] = left[is_own]
    return HeldOut(squared.min(axis=1).astype(float), sizes, labels, row_weights, step)
