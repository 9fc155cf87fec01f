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


@kernel(inline=True)
def _first_least(values: Array) -> int:
    """The place of the least of float32 values from 0 up. These sort as their bits do, which vectorises."""
    bits, least = values.view(np.int32), np.int64(2**63 - 1)
    for place in range(len(bits)):
        least = min(least, np.int64(bits[place]) << 32 | place)
    return int(least & 0x7FFFFFFF)


@kernel
def _nearest_box(squared: Array, sizes: Array, count: int) -> int:
    """The nearest box; of equally near ones, the smallest."""
    distance_bits, size_bits, least = squared.view(np.int32), sizes.view(np.int32), np.int64(2**63 - 1)
    for box in range(count):
        least = min(least, np.int64(distance_bits[box]) << 32 | np.int64(size_bits[box]))
    first = count
    for box in range(count):
        is_least = (distance_bits[box] == least >> 32) & (size_bits[box] == least & 0x7FFFFFFF)
        first = min(first, box if is_least else count)
    return first if first < count else 0


@kernel(allocates=False)
def _nearest_boxes(
    rows: Array,
    skipped: Array,
    corners: Array,
    weights: Array,
    penalties: Array,
    starts: Array,
    scratch: Array,
    nearest: Array,
    squared: Array,
) -> None:
    """Fill nearest[group, row] and squared[group, row]. A group's boxes begin at starts[group].

    Of equally near boxes the first wins. The box skipped[row] is left out; `scratch` has a spare place.
    """
    for i in range(len(rows)):
        _box_distances(rows[i], corners, weights, penalties, len(penalties), scratch)
        scratch[skipped[i]] = np.inf
        for group in range(len(starts) - 1):
            start, stop = starts[group], starts[group + 1]
            best = start + _first_least(scratch[start:stop]) if start < stop else 0
            nearest[group, i], squared[group, i] = best, scratch[best] if start < stop else np.inf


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


@kernel(allocates=False)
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
    taken_by: Array,
) -> int:
    """Grow the nearest box of the right class, or the second nearest, or add one. Returns the new count.

    taken_by[row] gets the box that took the row in.
    """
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
        sizes[chosen], taken_by[i] = 0, chosen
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
    def learn(cls, rows: Array, labels: Array, seeds: int, rate: float) -> tuple["Hyperrectangles", Array]:
        """One pass over the rows, in the order given. The first `seeds` rows start as boxes.

        Also returns the box that took each row in.
        """
        corners = np.full((2, rows.shape[1], len(rows)), np.inf, np.float32)
        corners[HIGH] = -np.inf
        weights, (box_labels, taken_by) = np.ones(rows.shape[1]), np.zeros((2, len(rows)), np.intp)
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
                taken_by[part],
            )
        uses, successes = uses[:count].copy(), successes[:count].copy()
        return cls(
            corners[:, :, :count].copy(), box_labels[:count].copy(), uses, successes, weights
        ), taken_by


class BoxSearch:
    """Boxes laid out for the kernel, from corners[LOW or HIGH, box, feature].

    `groups` numbers sets of boxes, such as classes, that are searched apart.
    """

    def __init__(
        self,
        corners: Array,
        weights: Array,
        penalties: Array,
        groups: Array | None = None,
        group_count: int = 1,
    ) -> None:
        groups = np.zeros(len(penalties), np.intp) if groups is None else groups
        if corners.shape != (2, len(penalties), len(weights)) or len(groups) != len(penalties):
            raise ValueError("The boxes do not fit their weights.")
        corners = np.ascontiguousarray(corners.transpose(0, 2, 1), np.float32)
        self.order = np.lexsort(((corners[HIGH] - corners[LOW]).sum(axis=0), groups)).astype(np.int32)
        self.corners, self.weights = corners.take(self.order, axis=2), np.array(weights, float)
        self.penalties = penalties[self.order].astype(np.float32)
        self.starts = np.append(0, np.bincount(groups, minlength=group_count).cumsum())
        self.chunk = min(max(WORK_PER_CALL // corners.size, 1), max(2**17 // len(self.starts), 256))

    def __call__(self, rows: Array, without: Array | None = None) -> tuple[Array, Array]:
        """Each group's nearest box, the smallest in a tie, and its squared distance, which is 0 inside.

        Both are shaped (groups, rows). `without` gives for each row a box to leave out.
        """
        if rows.shape[1] != len(self.weights):
            raise ValueError("The boxes do not fit the rows.")
        count, shape = len(self.order), (len(self.starts) - 1, len(rows))
        skipped = np.full(len(rows), count) if without is None else np.argsort(self.order)[without]
        nearest, squared = np.empty(shape, np.int32), np.empty(shape, np.float32)
        boxes = self.corners, self.weights, self.penalties, self.starts
        _nearest_boxes(rows, skipped, *boxes, np.empty(count + 1, np.float32), nearest, squared)
        return self.order.take(nearest), squared
