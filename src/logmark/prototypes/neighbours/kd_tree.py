"""A k-d tree, for many prototypes in few dimensions, where comparing a row with them all is wasteful."""

import math
from functools import cached_property

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.jit.decorators import kernel
from logmark.prototypes.grouping import members_of
from logmark.prototypes.neighbours.brute import BruteForceSearch

LEAST_PROTOTYPES = 2000
LEAF_SIZE = 64
# A visit to a node takes about as long as comparing a row with this many prototypes in the plain search.
NODE_COST = 200
PROBES = 64
LOW, HIGH = range(2)


@kernel
def _search_tree(
    rows: Array,
    boxes: Array,
    leaves: Array,
    indices: Array,
    stack: Array,
    bounds: Array,
    sums: Array,
    squared: Array,
    nearest: Array,
) -> int:
    """Depth-first branch and bound, into squared[row] and nearest[row]. Returns the nodes visited.

    Node n has the children 2n and 2n + 1, and the bounding box boxes[node, feature, LOW or HIGH].
    leaves[leaf, feature, place] holds the prototypes, and indices[leaf, place] their numbers. `stack`,
    `bounds` and `sums` are scratch.
    """
    visited = 0
    for i in range(len(rows)):
        least, best, top = np.float32(np.inf), 0, 1
        stack[0], bounds[0] = 1, 0
        while top:
            top -= 1
            node = stack[top]
            if bounds[top] * 0.9999 > least:  # the slack covers rounding, so that ties are all seen
                continue
            visited += 1
            if node < len(leaves):
                left = right = np.float32(0)
                for j in range(rows.shape[1]):
                    x = rows[i, j]
                    a = x - min(max(x, boxes[2 * node, j, LOW]), boxes[2 * node, j, HIGH])
                    b = x - min(max(x, boxes[2 * node + 1, j, LOW]), boxes[2 * node + 1, j, HIGH])
                    left, right = left + a * a, right + b * b
                stack[top], bounds[top] = 2 * node + (left <= right), max(left, right)
                stack[top + 1], bounds[top + 1] = 2 * node + (left > right), min(left, right)
                top += 2
                continue
            leaf, close = node - len(leaves), False
            for k in range(LEAF_SIZE):
                sums[k] = 0
            for j in range(rows.shape[1]):
                x = rows[i, j]
                for k in range(LEAF_SIZE):
                    sums[k] += (x - leaves[leaf, j, k]) * (x - leaves[leaf, j, k])
            for k in range(LEAF_SIZE):
                close |= sums[k] <= least
            for k in range(LEAF_SIZE if close else 0):
                if sums[k] <= least and (sums[k] < least or indices[leaf, k] < best):
                    least, best = sums[k], indices[leaf, k]
        squared[i], nearest[i] = least, best
    return visited


class KDTree:
    """A balanced tree over `points[members]`. Members are repeated to fill its leaves."""

    def __init__(self, points: Array, members: Array) -> None:
        depth = math.ceil(math.log2(max(len(members) / LEAF_SIZE, 1)))
        indices = np.resize(members, (1, math.ceil(len(members) / 2**depth) << depth))
        columns = np.ascontiguousarray(points.T)
        for _ in range(depth):
            widest = np.array([np.ptp(column[indices], axis=1) for column in columns]).argmax(axis=0)
            order = np.argpartition(columns[widest[:, None], indices], indices.shape[1] // 2, axis=1)
            indices = np.take_along_axis(indices, order, axis=1).reshape(2 * len(indices), -1)
        self.indices = for_kernel(
            np.pad(indices, ((0, 0), (0, LEAF_SIZE - indices.shape[1])), "edge"), np.int32
        )
        self.leaves = for_kernel(points[self.indices].transpose(0, 2, 1), np.float32)
        self.boxes = np.zeros((2 << depth, points.shape[1], 2), np.float32)
        low, high = self.leaves.min(axis=2), self.leaves.max(axis=2)
        for _ in range(depth + 1):
            self.boxes[len(low) : 2 * len(low)] = np.stack([low, high], axis=2)
            low, high = np.minimum(low[::2], low[1::2]), np.maximum(high[::2], high[1::2])

    def search(self, rows: Array, squared: Array, nearest: Array) -> int:
        stack, bounds, sums = np.empty(64, np.intp), np.empty(64, np.float32), np.empty(LEAF_SIZE, np.float32)
        return _search_tree(
            rows, self.boxes, self.leaves, self.indices, stack, bounds, sums, squared, nearest
        )


class KDTreeSearch(BruteForceSearch):
    """The answers of `BruteForceSearch`, by a tree for each group if a trial shows that to be quicker."""

    @cached_property
    def trees(self) -> dict[int, KDTree]:
        # A tree prunes little unless there are more prototypes than corners to a box.
        if self.count < max(LEAST_PROTOTYPES, 2**self.width):
            return {}
        points = self.points[: self.count, : self.width]
        # Held-out prototypes stand for new rows.
        held = np.linspace(0, self.count - 1, PROBES).astype(int)
        groups = enumerate(members_of(self.groups[: self.count]))
        members = {group: own for group, own in groups if len(own)}
        squared, nearest = np.empty(PROBES, np.float32), np.empty(PROBES, np.int32)
        trial = [KDTree(points, rest) for own in members.values() if len(rest := np.setdiff1d(own, held))]
        visited = sum(tree.search(points[held], squared, nearest) for tree in trial)
        if visited / PROBES * NODE_COST > self.count:
            return {}
        return {group: KDTree(points, own) for group, own in members.items()}

    @cached_property
    def chunk(self) -> int:
        return max(super().chunk, 1024 if self.trees else 0)

    def _fill(self, rows: Array, squared: Array, nearest: Array) -> None:
        if not self.trees:
            return super()._fill(rows, squared, nearest)
        rows = for_kernel(rows, np.float32)
        for group, tree in self.trees.items():
            tree.search(rows, squared[group], nearest[group])
