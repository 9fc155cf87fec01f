"""Recursive partition averaging (RPA), and the choice among its prototypes that makes IRPA."""

import math
from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel
from logmark.prototypes.algorithms.gmlvq import repeats_per_pass, train_gmlvq
from logmark.prototypes.algorithms.partition import pure_cells, split_cells, unit_cube
from logmark.prototypes.grouping import cell_counts, cell_means, majority, rank_in_class, stratified_sample
from logmark.prototypes.neighbours.brute import BruteForceSearch, project
from logmark.prototypes.neighbours.kd_tree import KDTreeSearch
from logmark.prototypes.preprocessing.feature_selection import (
    WEAKEST,
    informative,
    interval_information,
    normalised_weights,
)
from logmark.prototypes.preprocessing.scaling import LINEAR
from logmark.prototypes.preprocessing.weights import Weights

# IRPA evaluates at most this many prototypes on about this many rows.
MOST_CANDIDATES = 20_000
SAMPLE_ROWS = 20_000
# Candidates whose distances to those rows are held at once: twice the features, within these bounds. Each
# block has the rows laid out anew.
LEAST_BLOCK, MOST_BLOCK = 48, 256
# Up to this many multiplications, one search of all classes is quicker than a search of each.
SMALL_SEARCH = 500_000
# However few its rows, a class counts for at least this share of the largest.
RARE = 0.1
# A prototype from an earlier batch is always kept once it stands for this many rows.
PERMANENT_FROM = 5
# Passes of GLVQ over the chosen prototypes, and the batches in each.
PASSES = 3
BATCHES = 4


class Prototypes(NamedTuple):
    """Rows or means of rows, the class of each, and the number of observations behind each."""

    points: Array
    labels: Array
    counts: Array

    @classmethod
    def of_cells(cls, rows: "Prototypes", cells: Array, labels: Array) -> "Prototypes":
        return cls(cell_means(rows.points, cells, rows.counts), labels, cell_counts(cells, rows.counts))

    def take(self, chosen: Array) -> "Prototypes":
        return Prototypes(self.points[chosen], self.labels[chosen], self.counts[chosen])

    def largest_first(self) -> "Prototypes":
        """The order that lets the majority win a tie of distances."""
        return self.take(np.argsort(-self.counts, kind="stable"))

    def joined(self, other: "Prototypes") -> "Prototypes":
        return Prototypes(*(np.concatenate(pair) for pair in zip(self, other, strict=True)))


def fit_rpa(examples: Prototypes, class_weights: Array, select: bool) -> tuple[Prototypes, Array]:
    """RPA: the mean of each pure cell, and the features' weights. `select` drops uninformative ones."""
    rows, labels, counts = examples
    used = informative(rows, labels, counts) if select else np.ones(rows.shape[1], bool)
    cube, votes = unit_cube(rows[:, used] if select else rows), counts * class_weights[labels]
    cells, depths = pure_cells(cube, labels)
    weights = np.zeros(rows.shape[1])
    weights[used] = normalised_weights(interval_information(cube, labels, votes, cells, depths))
    point_labels = majority(cells, labels, votes)
    unrepresented = (np.bincount(point_labels, minlength=len(class_weights)) == 0)[labels]
    if unrepresented.any():  # a class that leads in no cell still keeps its mean
        cells = np.unique(np.where(unrepresented, len(point_labels) + labels, cells), return_inverse=True)[1]
        point_labels = majority(cells, labels, votes)
    return Prototypes.of_cells(examples, cells, point_labels).largest_first(), weights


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
        point_label, gain = point_labels[candidate], np.int32(0)
        for i in range(len(labels)):
            change = row_weights[i] if labels[i] == point_label else np.int32(0)
            gain = np.int32(
                gain + (change - correct_weights[i] if squared[candidate, i] < nearest_squared[i] else 0)
            )
        if gain >= min_gains[candidate]:
            kept[candidate] = True
            for i in range(len(labels)):
                if squared[candidate, i] < nearest_squared[i]:
                    nearest_squared[i], correct_weights[i] = (
                        squared[candidate, i],
                        row_weights[i] * (labels[i] == point_label),
                    )


def select_prototypes(
    candidates: Prototypes, validation: Prototypes, class_weights: Array, scales: Array, known: int = 0
) -> Prototypes:
    """IRPA's selection: keep each candidate, in order, that raises the accuracy on `validation`.

    The first of each class is always kept. The first `known` come from earlier batches, and stay if they
    stand for enough rows or do no harm. `scales` multiplies each feature.
    """
    rank = rank_in_class(candidates.labels)
    is_known = np.arange(len(rank)) < known
    min_gains = np.where((rank == 0) | (is_known & (candidates.counts >= PERMANENT_FROM)), -np.inf, ~is_known)
    order = np.sort(np.argsort(rank, kind="stable")[: max(MOST_CANDIDATES, np.sum(rank == 0))])
    order = order[np.argsort(rank[order] > 0, kind="stable")]
    candidates, min_gains = candidates.take(order), min_gains[order]

    sample, counts = stratified_sample(validation.labels, SAMPLE_ROWS, validation.counts)
    rows, labels = validation.points[sample] * scales, validation.labels[sample].astype(np.int32)
    sizes = np.bincount(validation.labels, validation.counts)
    rarity = np.maximum(1, RARE * sizes.max() / sizes[labels])
    favour = class_weights[labels] / class_weights[sizes.argmax()]
    # Class weights that favour a rare class count towards its rarity.
    votes = counts * favour * np.maximum(1, rarity / np.maximum(favour, 1))
    # Whole numbers, so that rounding cannot turn no gain into a small one. Their sum fits 32 bits.
    row_weights = np.rint(votes * 2.0 ** (30 - math.ceil(math.log2(votes.sum())))).astype(np.int32)
    nearest_squared, correct_weights = np.full(len(rows), np.inf, np.float32), np.zeros(len(rows), np.int32)
    kept = np.zeros(len(order), bool)
    block = min(max(2 * rows.shape[1], LEAST_BLOCK), MOST_BLOCK, len(kept))
    squared, unused = np.empty((block, len(rows)), np.float32), np.empty((block, len(rows)), np.int32)
    for start in range(0, len(kept), block):
        part = slice(start, start + block)
        point_labels = candidates.labels[part].astype(np.int32)
        search = BruteForceSearch(candidates.points[part] * scales, np.arange(len(point_labels)), block)
        search.into(rows, squared, unused)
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


def assign_to_prototypes(
    points: Array, point_labels: Array, members: Prototypes, metric: Array, nearest: Array | None = None
) -> tuple[Prototypes, Array]:
    """Assign each member to the nearest point of its class. Returns the points in use, and each member's.

    `nearest` may give each member's nearest point of any class, which spares most of the search.
    """
    count, projected_points = len(members.labels), project(points, metric)
    unsettled = np.ones(count, bool) if nearest is None else point_labels[nearest] != members.labels
    nearest = np.empty(count, np.intp) if nearest is None else nearest.copy()
    if count * points.size <= SMALL_SEARCH:
        by_class = BruteForceSearch(projected_points, point_labels)(project(members.points, metric))[0]
        nearest[unsettled] = by_class[members.labels, np.arange(count)][unsettled]
    else:
        for label in np.unique(members.labels[unsettled]):
            own, mine = np.flatnonzero(point_labels == label), unsettled & (members.labels == label)
            search = KDTreeSearch(projected_points[own])
            nearest[mine] = own[search.nearest(project(members.points[mine], metric))]
    used, cells = np.unique(nearest, return_inverse=True)
    return Prototypes(points[used], point_labels[used], cell_counts(cells, members.counts)), cells


def _summarise_class(examples: Prototypes) -> Prototypes:
    """Vector quantisation of a batch of one class, which has no border to learn yet, for later batches."""
    cells = split_cells(examples.points, math.isqrt(len(examples.points)), weights=examples.counts)
    return Prototypes.of_cells(examples, cells, majority(cells, examples.labels))


def fit_irpa(examples: Prototypes, class_weights: Array, select: bool) -> tuple[Prototypes, Array]:
    """IRPA's prototypes, and the features' weights."""
    candidates, weights = fit_rpa(examples, class_weights, select)
    if not np.ptp(examples.labels):
        return _summarise_class(examples), weights
    scales = np.sqrt(weights)
    kept = _refined(
        select_prototypes(candidates, examples, class_weights, scales), examples, class_weights, scales
    )
    return assign_to_prototypes(kept.points, kept.labels, examples, scales)[0], weights


def _refined(kept: Prototypes, examples: Prototypes, class_weights: Array, scales: Array) -> Prototypes:
    """Move each prototype to the mean of the rows that it now stands for, and then by GLVQ.

    With many features most of RPA's cells are single rows, which make noisy prototypes.
    """
    sample, counts = stratified_sample(examples.labels, SAMPLE_ROWS, examples.counts)
    rows, labels, _ = members = examples.take(sample)._replace(counts=counts)
    kept, cells = assign_to_prototypes(kept.points, kept.labels, members, scales)
    # One wild value must not drag a prototype away. A class may consist of them, so the bounds go with it.
    own = kept.points.take(cells, axis=0)
    rows = rows.clip(own - LINEAR, own + LINEAR)
    points = cell_means(rows, cells, counts)
    repeats = repeats_per_pass(labels, Weights(counts, class_weights))
    steps = train_gmlvq(
        rows,
        labels,
        points,
        kept.labels,
        scales,
        repeats=repeats,
        visits=PASSES * len(rows),
        learn_metric=False,
        rng=np.random.default_rng(0),
        batches=BATCHES,
    )
    for _ in steps:
        pass
    return kept._replace(points=points)


def update_irpa(
    known: Prototypes, weights: Array, batch: Prototypes, class_weights: Array, select: bool
) -> tuple[Prototypes, Array]:
    """IRPA on a batch of new rows, with the known prototypes standing in for the old ones."""
    if not np.ptp(batch.labels) and batch.labels[0] not in known.labels:
        known = known.joined(_summarise_class(batch))
        return known, fit_rpa(_counted_once(known), np.ones(len(class_weights)), select)[1]
    both = known.joined(batch)
    fresh = fit_rpa(_counted_once(known).joined(batch), class_weights, select)[1]
    weights = weights + batch.counts.sum() / both.counts.sum() * (fresh - weights)
    if select:
        weights = normalised_weights(np.where(weights >= WEAKEST * weights.max(), weights, 0))
    scales = np.sqrt(weights)
    candidates = known.joined(fit_rpa(batch, class_weights, select)[0])
    kept = select_prototypes(candidates, both, class_weights, scales, len(known.labels))
    kept, cells = assign_to_prototypes(kept.points, kept.labels, both, scales)
    # A prototype becomes the running mean of the rows that it gets right; others would drag it away.
    right = both.labels == kept.labels[BruteForceSearch(kept.points * scales).nearest(both.points * scales)]
    points = cell_means(both.points, cells, both.counts * np.where(right, 1, 1e-9))
    return kept._replace(points=points), weights


def _counted_once(known: Prototypes) -> Prototypes:
    """For weighing features: a mean that counted for all its rows would hide their spread."""
    return known._replace(counts=np.ones_like(known.counts))
