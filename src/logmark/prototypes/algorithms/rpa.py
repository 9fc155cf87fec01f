"""Recursive partition averaging (RPA), and the choice among its prototypes that makes IRPA."""

import math
from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel
from logmark.prototypes.algorithms._utils import cell_means, fair_sample, majority
from logmark.prototypes.algorithms.partition import pure_cells, split_cells, unit_cube
from logmark.prototypes.neighbours.brute import Searcher, project
from logmark.prototypes.neighbours.kd_tree import PrunedSearcher
from logmark.prototypes.preprocessing.feature_selection import (
    WEAKEST,
    informative,
    interval_information,
    shares_of,
)

# IRPA judges at most this many prototypes on about this many rows.
MOST_CANDIDATES = 20_000
SAMPLE_ROWS = 20_000
# Candidates whose distances to those rows are held at once.
BLOCK = 48
# However few its rows, a class counts for at least this share of the largest.
RARE = 0.1
# A prototype from an earlier batch is kept for good once this many rows are behind it.
PROVEN = 5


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


def average_partition(rows: Array, labels: Array, select: bool) -> tuple[Prototypes, Array]:
    """The mean of each pure cell, and the features' weights. `select` keeps only informative features."""
    used = informative(rows, labels) if select else np.ones(rows.shape[1], bool)
    cube = unit_cube(rows[:, used] if select else rows)
    cells, depths = pure_cells(cube, labels)
    weights = np.zeros(rows.shape[1])
    weights[used] = shares_of(interval_information(cube, labels, cells, depths))
    owners = majority(cells, labels)
    outvoted = ~np.isin(labels, owners)
    if outvoted.any():  # a class that leads in no cell still keeps its mean
        cells = np.unique(np.where(outvoted, len(owners) + labels, cells), return_inverse=True)[1]
        owners = majority(cells, labels)
    return Prototypes(cell_means(rows, cells), owners, np.bincount(cells)).largest_first(), weights


@kernel
def _keep_gains(
    squared: Array,
    owners: Array,
    hurdles: Array,
    labels: Array,
    worth: Array,
    best: Array,
    earned: Array,
    kept: Array,
) -> None:
    """Keep each candidate that raises the worth of the rows classified right by at least its hurdle."""
    for candidate in range(len(owners)):
        owner, gain = owners[candidate], 0
        for i in range(len(labels)):
            change = worth[i] * (labels[i] == owner) - earned[i]
            gain += change * (squared[candidate, i] < best[i])
        if gain >= hurdles[candidate]:
            kept[candidate] = True
            for i in range(len(labels)):
                if squared[candidate, i] < best[i]:
                    best[i], earned[i] = squared[candidate, i], worth[i] * (labels[i] == owner)


def select_prototypes(
    candidates: Prototypes, judges: Prototypes, stretch: Array, known: int = 0
) -> Prototypes:
    """Visit the candidates in order and keep those that raise the accuracy on the weighted `judges`.

    The first of each class is always kept. The first `known` stand for rows that are gone, and so stay
    if they are proven or do no harm. `stretch` multiplies each feature.
    """
    rank = _rank_in_class(candidates.labels)
    is_known = np.arange(len(rank)) < known
    hurdles = np.where((rank == 0) | (is_known & (candidates.counts >= PROVEN)), -np.inf, ~is_known)
    order = np.sort(np.argsort(rank, kind="stable")[: max(MOST_CANDIDATES, np.sum(rank == 0))])
    order = order[np.argsort(rank[order] > 0, kind="stable")]
    candidates, hurdles = candidates.take(order), hurdles[order]

    sample, stands_for = fair_sample(judges.labels, SAMPLE_ROWS)
    rows, labels = judges.points[sample] * stretch, judges.labels[sample].astype(np.intp)
    sizes = np.bincount(judges.labels, judges.counts)
    rarity = np.maximum(1, RARE * sizes.max() / sizes[labels])
    # Whole numbers, so that rounding cannot turn no gain into a small one.
    worth = (np.rint(16 * rarity * stands_for) * judges.counts[sample]).astype(np.int64)
    best, earned = np.full(len(rows), np.inf, np.float32), np.zeros(len(rows), np.int64)
    kept = np.zeros(len(order), bool)
    for start in range(0, len(kept), BLOCK):
        part = slice(start, start + BLOCK)
        owners = candidates.labels[part].astype(np.intp)
        squared = Searcher(candidates.points[part] * stretch, np.arange(len(owners)))(rows)[1]
        _keep_gains(squared, owners, hurdles[part], labels, worth, best, earned, kept[part])
    return candidates.take(kept)


def _rank_in_class(labels: Array) -> Array:
    order = np.argsort(labels, kind="stable")
    rank = np.empty(len(labels), np.intp)
    rank[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return rank


def gather(
    points: Array, owners: Array, members: Prototypes, metric: Array, nearest: Array | None = None
) -> tuple[Prototypes, Array]:
    """Give each member to the nearest point of its class: the points that got any, and each member's.

    `nearest` may give each member's nearest point of any class, which spares most of the search.
    """
    count, images = len(members.labels), project(points, metric)
    unsettled = np.ones(count, bool) if nearest is None else owners[nearest] != members.labels
    nearest = np.empty(count, np.intp) if nearest is None else nearest.copy()
    for label in np.unique(members.labels[unsettled]):
        own, mine = np.flatnonzero(owners == label), np.flatnonzero(unsettled & (members.labels == label))
        nearest[mine] = own[PrunedSearcher(images[own]).nearest(project(members.points[mine], metric))]
    used, cells = np.unique(nearest, return_inverse=True)
    return Prototypes(points[used], owners[used], np.bincount(cells, members.counts).astype(np.int64)), cells


def _outline(rows: Array, labels: Array) -> Prototypes:
    """Rows of one class have no border to learn yet, so a few means keep their shape for later batches."""
    cells = split_cells(rows, math.isqrt(len(rows)))
    return Prototypes(cell_means(rows, cells), majority(cells, labels), np.bincount(cells))


def condense(rows: Array, labels: Array, select: bool) -> tuple[Prototypes, Array]:
    """IRPA's prototypes, and the features' weights."""
    candidates, weights = average_partition(rows, labels, select)
    if not np.ptp(labels):
        return _outline(rows, labels), weights
    everyone, stretch = Prototypes.of_rows(rows, labels), np.sqrt(weights)
    kept = select_prototypes(candidates, everyone, stretch)
    return gather(kept.points, kept.labels, everyone, stretch)[0], weights


def update(
    known: Prototypes, weights: Array, rows: Array, labels: Array, select: bool
) -> tuple[Prototypes, Array]:
    """IRPA on new rows, with the known prototypes standing in for the old ones."""
    if not np.ptp(labels) and labels[0] not in known.labels:
        known = known.joined(_outline(rows, labels))
        return known, average_partition(known.points, known.labels, select)[1]
    both = known.joined(Prototypes.of_rows(rows, labels))
    fresh = average_partition(both.points, both.labels, select)[1]
    weights = weights + len(rows) / both.counts.sum() * (fresh - weights)
    if select:
        weights = shares_of(np.where(weights >= WEAKEST * weights.max(), weights, 0))
    stretch = np.sqrt(weights)
    candidates = known.joined(average_partition(rows, labels, select)[0])
    kept = select_prototypes(candidates, both, stretch, len(known.labels))
    kept, cells = gather(kept.points, kept.labels, both, stretch)
    # A prototype becomes the running mean of the rows that it gets right; strays would drag it away.
    right = both.labels == kept.labels[Searcher(kept.points * stretch).nearest(both.points * stretch)]
    return kept._replace(
        points=cell_means(both.points, cells, both.counts * np.where(right, 1, 1e-9))
    ), weights
