"""Recursive partition averaging (RPA), and the choice among its prototypes that makes IRPA."""

import math
from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel
from logmark.prototypes.algorithms.partition import pure_cells, split_cells, unit_cube
from logmark.prototypes.grouping import cell_means, majority, stratified_sample
from logmark.prototypes.neighbours.brute import BruteForceSearch, project
from logmark.prototypes.neighbours.kd_tree import KDTreeSearch
from logmark.prototypes.preprocessing.feature_selection import (
    WEAKEST,
    informative,
    interval_information,
    normalised_weights,
)

# IRPA evaluates at most this many prototypes on about this many rows.
MOST_CANDIDATES = 20_000
SAMPLE_ROWS = 20_000
# Candidates whose distances to those rows are held at once.
BLOCK = 48
# However few its rows, a class counts for at least this share of the largest.
RARE = 0.1
# A prototype from an earlier batch is always kept once it stands for this many rows.
PERMANENT_FROM = 5


class Prototypes(NamedTuple):
    """Mean rows, the class of each, and the number of rows behind each."""

    points: Array
    labels: Array
    counts: Array

    @classmethod
    def of_rows(cls, rows: Array, labels: Array) -> "Prototypes":
        return cls(rows, labels, np.ones(len(rows), np.int64))

    def take(self, chosen: Array) -> "Prototypes":
        return Prototypes(self.points[chosen], self.labels[chosen], self.counts[chosen])

    def largest_first(self) -> "Prototypes":
        """The order that lets the majority win a tie of distances."""
        return self.take(np.argsort(-self.counts, kind="stable"))

    def joined(self, other: "Prototypes") -> "Prototypes":
        return Prototypes(*(np.concatenate(pair) for pair in zip(self, other, strict=True)))


def fit_rpa(rows: Array, labels: Array, select: bool) -> tuple[Prototypes, Array]:
    """RPA: the mean of each pure cell, and the features' weights. `select` drops uninformative ones."""
    used = informative(rows, labels) if select else np.ones(rows.shape[1], bool)
    cube = unit_cube(rows[:, used] if select else rows)
    cells, depths = pure_cells(cube, labels)
    weights = np.zeros(rows.shape[1])
    weights[used] = normalised_weights(interval_information(cube, labels, cells, depths))
    point_labels = majority(cells, labels)
    unrepresented = ~np.isin(labels, point_labels)
    if unrepresented.any():  # a class that leads in no cell still keeps its mean
        cells = np.unique(np.where(unrepresented, len(point_labels) + labels, cells), return_inverse=True)[1]
        point_labels = majority(cells, labels)
    return Prototypes(cell_means(rows, cells), point_labels, np.bincount(cells)).largest_first(), weights


@kernel
def _forward_select(
    squared: Array,
    point_labels: Array,
    min_gains: Array,
    labels: Array,
    row_weights: Array,
    nearest_squared: Array,
    correct_weights: Array,
    kept: Array,
) -> None:
    """Greedy forward selection: keep each candidate that raises the weighted accuracy by its `min_gains`.

    squared[candidate, row] holds the distances. nearest_squared[row] is the distance to the nearest kept
    prototype, and correct_weights[row] the row's weight if that one is right, or else 0. Both are updated,
    and so is kept[candidate].
    """
    for candidate in range(len(point_labels)):
        point_label, gain = point_labels[candidate], 0
        for i in range(len(labels)):
            change = row_weights[i] * (labels[i] == point_label) - correct_weights[i]
            gain += change * (squared[candidate, i] < nearest_squared[i])
        if gain >= min_gains[candidate]:
            kept[candidate] = True
            for i in range(len(labels)):
                if squared[candidate, i] < nearest_squared[i]:
                    nearest_squared[i], correct_weights[i] = (
                        squared[candidate, i],
                        row_weights[i] * (labels[i] == point_label),
                    )


def select_prototypes(
    candidates: Prototypes, validation: Prototypes, scales: Array, known: int = 0
) -> Prototypes:
    """IRPA's selection: keep each candidate, in order, that raises the accuracy on `validation`.

    The first of each class is always kept. The first `known` come from earlier batches, and stay if they
    stand for enough rows or do no harm. `scales` multiplies each feature.
    """
    rank = _rank_in_class(candidates.labels)
    is_known = np.arange(len(rank)) < known
    min_gains = np.where((rank == 0) | (is_known & (candidates.counts >= PERMANENT_FROM)), -np.inf, ~is_known)
    order = np.sort(np.argsort(rank, kind="stable")[: max(MOST_CANDIDATES, np.sum(rank == 0))])
    order = order[np.argsort(rank[order] > 0, kind="stable")]
    candidates, min_gains = candidates.take(order), min_gains[order]

    sample, sample_weights = stratified_sample(validation.labels, SAMPLE_ROWS)
    rows, labels = validation.points[sample] * scales, validation.labels[sample].astype(np.intp)
    sizes = np.bincount(validation.labels, validation.counts)
    rarity = np.maximum(1, RARE * sizes.max() / sizes[labels])
    # Whole numbers, so that rounding cannot turn no gain into a small one.
    row_weights = (np.rint(16 * rarity * sample_weights) * validation.counts[sample]).astype(np.int64)
    nearest_squared, correct_weights = np.full(len(rows), np.inf, np.float32), np.zeros(len(rows), np.int64)
    kept = np.zeros(len(order), bool)
    for start in range(0, len(kept), BLOCK):
        part = slice(start, start + BLOCK)
        point_labels = candidates.labels[part].astype(np.intp)
        squared = BruteForceSearch(candidates.points[part] * scales, np.arange(len(point_labels)))(rows)[1]
        _forward_select(
            squared,
            point_labels,
            min_gains[part],
            labels,
            row_weights,
            nearest_squared,
            correct_weights,
            kept[part],
        )
    return candidates.take(kept)


def _rank_in_class(labels: Array) -> Array:
    order = np.argsort(labels, kind="stable")
    rank = np.empty(len(labels), np.intp)
    rank[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return rank


def assign_to_prototypes(
    points: Array, point_labels: Array, members: Prototypes, metric: Array, nearest: Array | None = None
) -> tuple[Prototypes, Array]:
    """Assign each member to the nearest point of its class. Returns the points in use, and each member's.

    `nearest` may give each member's nearest point of any class, which spares most of the search.
    """
    count, projected_points = len(members.labels), project(points, metric)
    unsettled = np.ones(count, bool) if nearest is None else point_labels[nearest] != members.labels
    nearest = np.empty(count, np.intp) if nearest is None else nearest.copy()
    for label in np.unique(members.labels[unsettled]):
        own, mine = (
            np.flatnonzero(point_labels == label),
            np.flatnonzero(unsettled & (members.labels == label)),
        )
        nearest[mine] = own[
            KDTreeSearch(projected_points[own]).nearest(project(members.points[mine], metric))
        ]
    used, cells = np.unique(nearest, return_inverse=True)
    return Prototypes(
        points[used], point_labels[used], np.bincount(cells, members.counts).astype(np.int64)
    ), cells


def _summarise_class(rows: Array, labels: Array) -> Prototypes:
    """Vector quantisation of a batch of one class, which has no border to learn yet, for later batches."""
    cells = split_cells(rows, math.isqrt(len(rows)))
    return Prototypes(cell_means(rows, cells), majority(cells, labels), np.bincount(cells))


def fit_irpa(rows: Array, labels: Array, select: bool) -> tuple[Prototypes, Array]:
    """IRPA's prototypes, and the features' weights."""
    candidates, weights = fit_rpa(rows, labels, select)
    if not np.ptp(labels):
        return _summarise_class(rows, labels), weights
    all_rows, scales = Prototypes.of_rows(rows, labels), np.sqrt(weights)
    kept = select_prototypes(candidates, all_rows, scales)
    return assign_to_prototypes(kept.points, kept.labels, all_rows, scales)[0], weights


def update_irpa(
    known: Prototypes, weights: Array, rows: Array, labels: Array, select: bool
) -> tuple[Prototypes, Array]:
    """IRPA on new rows, with the known prototypes standing in for the old ones."""
    if not np.ptp(labels) and labels[0] not in known.labels:
        known = known.joined(_summarise_class(rows, labels))
        return known, fit_rpa(known.points, known.labels, select)[1]
    both = known.joined(Prototypes.of_rows(rows, labels))
    fresh = fit_rpa(both.points, both.labels, select)[1]
    weights = weights + len(rows) / both.counts.sum() * (fresh - weights)
    if select:
        weights = normalised_weights(np.where(weights >= WEAKEST * weights.max(), weights, 0))
    scales = np.sqrt(weights)
    candidates = known.joined(fit_rpa(rows, labels, select)[0])
    kept = select_prototypes(candidates, both, scales, len(known.labels))
    kept, cells = assign_to_prototypes(kept.points, kept.labels, both, scales)
    # A prototype becomes the running mean of the rows that it gets right; others would drag it away.
    right = both.labels == kept.labels[BruteForceSearch(kept.points * scales).nearest(both.points * scales)]
    return kept._replace(
        points=cell_means(both.points, cells, both.counts * np.where(right, 1, 1e-9))
    ), weights
