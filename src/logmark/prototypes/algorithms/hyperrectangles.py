"""EACH, nested generalised exemplars (Salzberg, 1991): boxes that grow over the rows of their class.

The kernels share these arrays: rows[row, feature], corners[LOW or HIGH, feature, box] and
weights[feature]; and by box, its class, uses, successes, penalty (uses over successes), size (the sum of
its sides) and squared distance. Boxes are the last axis, so that loops over them vectorise.
"""

from dataclasses import dataclass

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel
from logmark.prototypes.neighbours.brute import WORK_PER_CALL

# No feature's weight falls below this share of the largest, from where it can still recover.
LEAST_WEIGHT = 1e-6
LOW, HIGH = range(2)


@kernel
def _box_distances(
    row: Array, corners: Array, weights: Array, penalties: Array, count: int, squared: Array
) -> None:
    """Fill `squared` with a row's weighted, penalised distance to each of the first `count` boxes."""
    for box in range(count):
        squared[box] = 0
    for j in range(len(row)):
        value, weight = np.float32(row[j]), np.float32(weights[j])
        for box in range(count):
            below, above = corners[LOW, j, box] - value, value - corners[HIGH, j, box]
            gap = below if below > above else above
            gap = weight * gap if gap > 0 else np.float32(0)
            squared[box] += gap * gap
    for box in range(count):
        squared[box] *= penalties[box] * penalties[box]


@kernel
def _nearest_box(squared: Array, sizes: Array, count: int) -> int:
    """The nearest box; of equally near ones, the smallest."""
    best, least = 0, squared[0]
    for box in range(count):
        if squared[box] <= least and (squared[box] < least or sizes[box] < sizes[best]):
            best, least = box, squared[box]
    return best


@kernel
def _nearest_boxes(
    rows: Array,
    corners: Array,
    weights: Array,
    penalties: Array,
    sizes: Array,
    squared: Array,
    nearest: Array,
    distance: Array,
) -> None:
    for i in range(len(rows)):
        _box_distances(rows[i], corners, weights, penalties, len(sizes), squared)
        nearest[i] = _nearest_box(squared, sizes, len(sizes))
        distance[i] = np.sqrt(squared[nearest[i]])


@kernel
def _update_weights(row: Array, corners: Array, box: int, weights: Array, rate: float) -> None:
    """After a mistake, raise the weights of features on which the row is in the box, and lower the rest."""
    largest = 0.0
    for j in range(len(row)):
        inside = corners[LOW, j, box] <= np.float32(row[j]) <= corners[HIGH, j, box]
        weights[j] *= 1 + rate if inside else 1 - rate
        largest = max(largest, weights[j])
    for j in range(len(row)):
        weights[j] = max(weights[j] / largest, LEAST_WEIGHT)


@kernel
def _learn(
    rows: Array,
    labels: Array,
    seeds: int,
    rate: float,
    count: int,
    corners: Array,
    weights: Array,
    box_labels: Array,
    uses: Array,
    successes: Array,
    penalties: Array,
    sizes: Array,
    squared: Array,
) -> int:
    """Grow the nearest box of the right class, or the second nearest, or add one. Returns the new count."""
    for i in range(len(rows)):
        row, chosen = rows[i], count
        if count >= seeds:
            _box_distances(row, corners, weights, penalties, count, squared)
            first = _nearest_box(squared, sizes, count)
            box = first
            for _ in range(min(2, count)):
                uses[box] += 1
                successes[box] += box_labels[box] == labels[i]
                penalties[box] = uses[box] / successes[box]
                if box_labels[box] == labels[i]:
                    chosen = box
                    break
                squared[box] = np.inf
                box = _nearest_box(squared, sizes, count)
            if chosen == count:
                _update_weights(row, corners, first, weights, rate)
        if chosen == count:
            box_labels[chosen] = labels[i]
            count += 1
        sizes[chosen] = 0
        for j in range(len(row)):
            corners[LOW, j, chosen] = min(corners[LOW, j, chosen], row[j])
            corners[HIGH, j, chosen] = max(corners[HIGH, j, chosen], row[j])
            sizes[chosen] += corners[HIGH, j, chosen] - corners[LOW, j, chosen]
    return count


@dataclass
class Hyperrectangles:
    """corners[LOW or HIGH, feature, box], each box's class, uses and successes, and the feature weights."""

    corners: Array
    box_labels: Array
    uses: Array
    successes: Array
    weights: Array

    @classmethod
    def learn(cls, rows: Array, labels: Array, seeds: int, rate: float) -> "Hyperrectangles":
        """One pass over the rows, in the order given. The first `seeds` rows start as boxes."""
        corners = np.full((2, rows.shape[1], len(rows)), np.inf, np.float32)
        corners[HIGH] = -np.inf
        weights, box_labels = np.ones(rows.shape[1]), np.zeros(len(rows), np.intp)
        uses, successes = np.ones((2, len(rows)), int)
        penalties, sizes, squared = np.ones((3, len(rows)), np.float32)
        count, step = 0, max(1, WORK_PER_CALL // rows.size)
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            count = _learn(
                rows[part],
                labels[part],
                seeds,
                rate,
                count,
                corners,
                weights,
                box_labels,
                uses,
                successes,
                penalties,
                sizes,
                squared,
            )
        uses, successes = uses[:count].copy(), successes[:count].copy()
        return cls(corners[:, :, :count].copy(), box_labels[:count].copy(), uses, successes, weights)

    def nearest(self, rows: Array) -> tuple[Array, Array]:
        """Each row's nearest box and its distance, which is 0 inside."""
        penalties = (self.uses / self.successes).astype(np.float32)
        if self.corners.shape != (2, rows.shape[1], len(penalties)) or rows.shape[1] != len(self.weights):
            raise ValueError("The boxes do not fit the rows.")
        sizes = (self.corners[HIGH] - self.corners[LOW]).sum(axis=0)
        nearest, distance = np.empty(len(rows), np.intp), np.empty(len(rows))
        _nearest_boxes(
            rows, self.corners, self.weights, penalties, sizes, np.empty_like(sizes), nearest, distance
        )
        return nearest, distance
