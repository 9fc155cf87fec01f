"""The hyperrectangles of EACH (Salzberg, 1991). Boxes lie along the vector lanes."""

from dataclasses import dataclass

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel
from logmark.prototypes.neighbours.brute import WORK_PER_CALL

# No feature's weight falls below this share of the largest, from where it can still recover.
LEAST_WEIGHT = 1e-6


@kernel
def _measure(
    row: Array, corners: Array, weights: Array, penalties: Array, count: int, squared: Array
) -> None:
    for box in range(count):
        squared[box] = 0
    for j in range(len(row)):
        value, weight = np.float32(row[j]), np.float32(weights[j])
        for box in range(count):
            below, above = corners[0, j, box] - value, value - corners[1, j, box]
            gap = below if below > above else above
            gap = weight * gap if gap > 0 else np.float32(0)
            squared[box] += gap * gap
    for box in range(count):
        squared[box] *= penalties[box] * penalties[box]


@kernel
def _closest(squared: Array, sizes: Array, count: int) -> int:
    """The nearest box; of equally near ones, the smallest."""
    best, least = 0, squared[0]
    for box in range(count):
        if squared[box] <= least and (squared[box] < least or sizes[box] < sizes[best]):
            best, least = box, squared[box]
    return best


@kernel
def _find(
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
        _measure(rows[i], corners, weights, penalties, len(sizes), squared)
        nearest[i] = _closest(squared, sizes, len(sizes))
        distance[i] = np.sqrt(squared[nearest[i]])


@kernel
def _reweigh(row: Array, corners: Array, box: int, weights: Array, rate: float) -> None:
    largest = 0.0
    for j in range(len(row)):
        inside = corners[0, j, box] <= np.float32(row[j]) <= corners[1, j, box]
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
    owners: Array,
    record: Array,
    penalties: Array,
    sizes: Array,
    squared: Array,
) -> int:
    """Returns the new number of boxes. `record` holds each box's uses and successes."""
    for i in range(len(rows)):
        row, home = rows[i], count
        if count >= seeds:
            _measure(row, corners, weights, penalties, count, squared)
            first = _closest(squared, sizes, count)
            box = first
            for _ in range(min(2, count)):
                record[0, box] += 1
                record[1, box] += owners[box] == labels[i]
                penalties[box] = record[0, box] / record[1, box]
                if owners[box] == labels[i]:
                    home = box
                    break
                squared[box] = np.inf
                box = _closest(squared, sizes, count)
            if home == count:
                _reweigh(row, corners, first, weights, rate)
        if home == count:
            owners[home] = labels[i]
            count += 1
        sizes[home] = 0
        for j in range(len(row)):
            corners[0, j, home] = min(corners[0, j, home], row[j])
            corners[1, j, home] = max(corners[1, j, home], row[j])
            sizes[home] += corners[1, j, home] - corners[0, j, home]
    return count


@dataclass
class Boxes:
    """`corners[side, feature, box]`, low then high, with each box's class, uses and successes."""

    corners: Array
    owners: Array
    uses: Array
    successes: Array
    weights: Array

    @classmethod
    def learn(cls, rows: Array, labels: Array, seeds: int, rate: float) -> "Boxes":
        """One pass over the rows, in the order given. The first `seeds` rows start as boxes."""
        corners = np.full((2, rows.shape[1], len(rows)), np.inf, np.float32)
        corners[1] = -np.inf
        weights, owners, record = (
            np.ones(rows.shape[1]),
            np.zeros(len(rows), np.intp),
            np.ones((2, len(rows)), int),
        )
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
                owners,
                record,
                penalties,
                sizes,
                squared,
            )
        uses, successes = record[:, :count].copy()
        return cls(corners[:, :, :count].copy(), owners[:count].copy(), uses, successes, weights)

    def nearest(self, rows: Array) -> tuple[Array, Array]:
        """Each row's nearest box and its distance, which is 0 inside."""
        penalties = (self.uses / self.successes).astype(np.float32)
        if self.corners.shape != (2, rows.shape[1], len(penalties)) or rows.shape[1] != len(self.weights):
            raise ValueError("The boxes do not fit the rows.")
        sizes = (self.corners[1] - self.corners[0]).sum(axis=0)
        nearest, distance = np.empty(len(rows), np.intp), np.empty(len(rows))
        _find(rows, self.corners, self.weights, penalties, sizes, np.empty_like(sizes), nearest, distance)
        return nearest, distance
