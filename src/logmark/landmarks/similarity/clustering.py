"""Grouping landmarks into kinds."""

from collections.abc import Sequence

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.results import Cluster, Moment
from logmark.landmarks.similarity.cluster_labels import Captions
from logmark.landmarks.similarity.embedding import Sketch, Traits, likeness
from logmark.landmarks.similarity.neighbours import LEAST_LIKENESS, neighbours
from logmark.prototypes import nearest_prototype, split_cells

MOST_KINDS = 8
FIRST_CELLS = 32
SAME_KIND = 0.75  # the likeness of two centres at which their cells are merged
SAMPLE = 2000  # landmarks that the kinds are learned from, spread over the ranking


def cluster_moments(moments: Sequence[Moment], count: int) -> list[Cluster]:
    """Set each moment's `similar` and `kind`, and return the kinds of the first `count`, best first.

    A weaker episode takes the kind that it resembles, if any.
    """
    traits = Traits.of([Sketch.of(moment) for moment in moments])
    for moment, rows in zip(moments, neighbours(traits.points()), strict=True):
        moment.kind, moment.similar = None, [moments[row].rank for row in rows]
    if not count:
        return []
    points = traits.points(states=False)
    sample = np.arange(0, count, -(-count // SAMPLE))
    captions = Captions([moments[row] for row in sample.tolist()], traits, sample)
    cells = _cells(points[sample])
    # A landmark that shows nothing of its kind's title goes with the other strays.
    cells = _in_order(np.where(captions.fitting(cells), cells, -1))
    # Kinds that a person would call the same are one kind.
    while len(set(titles := captions.titles(cells))) < len(titles):
        cells = _in_order(np.array([titles.index(title) for title in titles])[cells])
    centres = _centres(points[sample], cells)
    kinds, distances = nearest_prototype(points, centres)
    kinds[sample] = cells
    belongs = (likeness(distances**2) >= LEAST_LIKENESS) | (np.arange(len(moments)) < count)
    for row in np.flatnonzero(belongs).tolist():
        moments[row].kind = int(kinds[row])
    off_centre = np.linalg.norm(points[:count] - centres[kinds[:count]], axis=1).round(9)
    found = []
    for kind, (title, rule) in enumerate(
        zip(captions.named(cells, titles), captions.rules(cells), strict=True)
    ):
        members = np.flatnonzero(kinds[:count] == kind)
        found.append(Cluster(title, rule, moments[members[off_centre[members].argmin()]].rank, len(members)))
    return found


def _cells(points: Array) -> Array:
    """Split finely, merge what is alike, and let each point move to its nearest centre."""
    cells = _settled(points, split_cells(points, FIRST_CELLS))
    while cells.max() > 0:
        centres, sizes = _centres(points, cells), np.bincount(cells)
        squared = ((centres[:, None] - centres) ** 2).sum(axis=2)
        np.fill_diagonal(squared, np.inf)
        # The centres of loose cells all drift to the middle, so their members must be alike too.
        loose = np.bincount(cells, ((points - centres[cells]) ** 2).sum(axis=1)) / sizes
        alike = likeness(squared + loose + loose[:, None]) >= LEAST_LIKENESS
        allowed = alike & (likeness(squared) >= SAME_KIND)
        if not allowed.any() and len(centres) <= MOST_KINDS:
            break
        # Ward's cost: the squared error that a merger adds.
        cost = squared * sizes[:, None] * sizes / (sizes[:, None] + sizes)
        cost = np.where(allowed, cost, np.inf) if allowed.any() else cost
        kept, merged = np.unravel_index(cost.argmin(), cost.shape)
        cells = _in_order(np.where(cells == merged, kept, cells))
    return _settled(points, cells)


def _settled(points: Array, cells: Array) -> Array:
    for _ in range(2):
        cells = _in_order(nearest_prototype(points, _centres(points, cells))[0])
    return cells


def _centres(points: Array, cells: Array) -> Array:
    members = cells == np.arange(cells.max() + 1)[:, None]
    return np.asarray(members @ points / members.sum(axis=1, keepdims=True))


def _in_order(cells: Array) -> Array:
    """Cells numbered by their first member."""
    _, first, inverse = np.unique(cells, return_index=True, return_inverse=True)
    return np.asarray(first.argsort().argsort()[inverse])
