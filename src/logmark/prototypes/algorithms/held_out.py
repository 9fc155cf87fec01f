"""The rows that probabilities are calibrated on, and their leave-one-out distances to each class."""

import math
from collections.abc import Callable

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
# The rows near a rare class's prototypes are sought among as many rows as hold this many of it.
RARE_ROWS = 200
# A class's prototypes are searched in this many groups. The second nearest is taken from another group
# than the nearest, and so is now and then the third.
GROUPS = 16


def calibration_sample(
    labels: Array, weights: Weights, point_labels: Array, distance: Callable[[Array, Array], Array]
) -> tuple[Array, Array, float]:
    """Importance sampling: some rows, weights that sum to each class's total, and the sparsest step.

    Most of a rare class's probability lies on the few rows near its prototypes, which an even sample would
    miss. So rows are also drawn in inverse proportion to their rank by `distance(rows, prototypes)`.
    """
    size = int(np.clip(MOST_PAIRS // len(point_labels), 200, 2000))
    if len(labels) <= size:
        return np.arange(len(labels)), weights.of_rows(labels), 1.0
    sizes = np.bincount(labels, weights.counts, len(weights.classes))
    rare = np.flatnonzero((sizes < RARE * sizes.max())[point_labels])
    if len(rare):
        rate = sizes[sizes > 0].min() / sizes.sum()
        wanted = min(RARE_ROWS / rate, RARE_ROWS * len(labels) / len(rare))
        pool, counts = stratified_sample(labels, int(max(wanted, size)), weights.counts)
        chances = inclusion_probabilities(labels[pool], size // 2, counts)
        ranks = np.arange(1, len(pool) + 1)
        chances[np.argsort(distance(pool, rare), kind="stable")] += size / 2 / math.log(len(pool)) / ranks
        chosen = poisson_sample(chances, draw=1)
        sample, counts = pool[chosen], counts[chosen] / np.minimum(chances[chosen], 1)
    else:
        sample, counts = stratified_sample(labels, size, weights.counts)
    own = labels[sample]
    return sample, counts * (sizes * weights.classes)[own] / np.bincount(own, counts)[own], len(labels) / size


def leave_one_out(
    rows: Array, labels: Array, weights: Weights, prototypes: Prototypes, metric: Array
) -> HeldOut:
    """A sample of the rows that made the prototypes, each taken out of the nearest one of its class."""
    points = project(prototypes.points, metric)

    def distance(chosen: Array, among: Array) -> Array:
        search = BruteForceSearch(points[among])
        parts = np.array_split(chosen, -(-len(chosen) // search.chunk))
        return np.concatenate([search(project(rows.take(part, axis=0), metric))[1][0] for part in parts])

    sample, row_weights, step = calibration_sample(labels, weights, prototypes.labels, distance)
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
