"""Shrinking EACH's boxes towards their means, and the leave-one-out distances to the shrunk boxes.

A box stretches over every row of its class that comes near. Where classes overlap the boxes then cover
each other, and the smallest wins everywhere, whatever its class.
"""

from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel
from logmark.prototypes.algorithms.held_out import Found, calibration_sample, in_chunks
from logmark.prototypes.algorithms.hyperrectangles import HIGH, LOW, BoxSearch
from logmark.prototypes.algorithms.softmax_fit import HeldOut
from logmark.prototypes.grouping import cell_counts, cell_means
from logmark.prototypes.preprocessing.weights import Weights

OUTERMOST, SECOND = range(2)


@kernel
def _extremes(rows: Array, boxes: Array, repeated: Array, extremes: Array) -> None:
    """Widen extremes[OUTERMOST or SECOND, LOW or HIGH, box, feature] by each row, twice if it is repeated."""
    for i in range(len(rows)):
        box = boxes[i]
        for j in range(rows.shape[1]):
            value, low, high = rows[i, j], extremes[OUTERMOST, LOW, box, j], extremes[OUTERMOST, HIGH, box, j]
            extremes[OUTERMOST, LOW, box, j] = min(low, value)
            extremes[OUTERMOST, HIGH, box, j] = max(high, value)
            low, high = (value, value) if repeated[i] else (max(low, value), min(high, value))
            extremes[SECOND, LOW, box, j] = min(extremes[SECOND, LOW, box, j], low)
            extremes[SECOND, HIGH, box, j] = max(extremes[SECOND, HIGH, box, j], high)


class ShrunkBoxes(NamedTuple):
    """Boxes whose faces lie `shrinkage` of the way from their outermost rows to their means."""

    extremes: Array
    means: Array
    counts: Array
    labels: Array
    taken_by: Array
    shrinkage: float

    @classmethod
    def of(
        cls, rows: Array, labels: Array, counts: Array, taken_by: Array, box_labels: Array, shrinkage: float
    ) -> "ShrunkBoxes":
        """A class that has no box, since equal rows outvote all of its own, gets one at its mean."""
        lacking = np.bincount(box_labels, minlength=labels.max() + 1) == 0
        if lacking.any():
            boxes = np.where(lacking[labels], len(box_labels) + labels, taken_by)
            used, taken_by = np.unique(boxes, return_inverse=True)
            box_labels = np.append(box_labels, np.arange(len(lacking)))[used]
        means = cell_means(rows, taken_by, counts)
        extremes = np.full((2, 2, *means.shape), np.inf)
        extremes[:, HIGH] = -np.inf
        _extremes(rows, taken_by, (counts > 1) & (counts.dtype.kind == "i"), extremes)
        extremes[:, :, lacking[box_labels]] = means[lacking[box_labels]]
        return cls(extremes, means, cell_counts(taken_by, counts), box_labels, taken_by, shrinkage)

    @property
    def corners(self) -> Array:
        """By LOW or HIGH, box and feature."""
        return np.asarray(self.extremes[OUTERMOST] + self.shrinkage * (self.means - self.extremes[OUTERMOST]))

    def leave_one_out(self, rows: Array, labels: Array, weights: Weights, scales: Array) -> HeldOut:
        """A sample of the rows that made the boxes, each taken out of its own."""
        corners, ones = self.corners, np.ones(len(self.labels))
        sides = (corners[HIGH] - corners[LOW]).sum(axis=1)

        def search_among(chosen: Array, among: Array) -> Found:
            return in_chunks(BoxSearch(corners[:, among], scales, ones[among]), rows, chosen)

        sample, row_weights, step = calibration_sample(labels, weights, self.labels, search_among)
        rows, own, counts = rows.take(sample, axis=0), self.taken_by[sample], weights.counts[sample]
        search = BoxSearch(corners, scales, ones, self.labels, len(weights.classes))
        nearest, narrow = search(rows, without=own)
        squared, sizes = narrow.astype(float), self.counts.take(nearest).astype(float)
        place = self.labels[own], np.arange(len(sample))
        removed = np.ones(len(own)) if counts.dtype.kind == "i" else counts
        remains = self.counts[own] - removed > 1e-6 * self.counts[own]
        to_own = np.where(np.isinf(squared[place]), 0, np.inf)  # a class's only row cannot be left out
        to_own[remains] = np.square(self._gaps(rows[remains], own[remains], removed[remains])) @ scales**2
        # Of equally near boxes, the search gives the smaller.
        is_own = (to_own < squared[place]) | (
            (to_own == squared[place]) & (sides[own] < sides[nearest[place]])
        )
        sizes[place] = np.where(is_own, self.counts[own] - removed * remains, sizes[place])
        squared[place] = np.minimum(squared[place], to_own)
        return HeldOut(squared, sizes, labels[sample], row_weights, step)

    def _gaps(self, rows: Array, own: Array, removed: Array) -> Array:
        """How far each row lies outside its box, on each feature, had the box been made without it."""
        means = self.means.take(own, axis=0)
        means += (means - rows) * (removed / (self.counts[own] - removed))[:, None]
        outermost, second = self.extremes.take(own, axis=2)
        corners = np.where(rows == outermost, second, outermost)
        corners += self.shrinkage * (means - corners)
        return np.asarray(np.maximum(np.maximum(corners[LOW] - rows, rows - corners[HIGH]), 0))
