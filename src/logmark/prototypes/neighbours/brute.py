"""Brute-force nearest-neighbour search, tiled for SIMD."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.jit.decorators import kernel, subroutine
from logmark.prototypes.preprocessing.matrix import as_matrix, as_rows

# Rows searched together. They lie along the vector lanes, so no minimum is ever taken across lanes.
TILE = 256
# Multiplications in one call of a kernel: a fraction of a second, so that Ctrl-C is answered.
WORK_PER_CALL = 2_000_000_000

Four = tuple[float, float, float, float]


@subroutine
def _four(values: Array, row: int, column: int) -> Four:
    return values[row, column], values[row, column + 1], values[row, column + 2], values[row, column + 3]


@subroutine
def _add_squares(total: float, x: Four, point: Four) -> float:
    a, b, c, d = x[0] - point[0], x[1] - point[1], x[2] - point[2], x[3] - point[3]
    return total + a * a + b * b + c * c + d * d


@kernel(allocates=False)
def _search(
    rows: Array, points: Array, groups: Array, scratch: Array, squared: Array, nearest: Array
) -> None:
    """Lower squared[group, row], and set nearest[group, row], by each group's nearest prototype.

    rows[row, feature]; points[prototype, feature], padded to multiples of four; groups[prototype]. Four
    prototypes by four features stay in registers while a tile of rows streams past.
    """
    width = points.shape[1]
    scratch = scratch[-np.int64(scratch.ctypes.data) % 64 // 4 :]  # to begin on a cache line
    tile = 4 * TILE  # scratch holds four rows of sums, then the tile, feature by feature
    for start in range(0, len(rows), TILE):
        size = min(TILE, len(rows) - start)
        for i in range(size):
            for j in range(rows.shape[1]):
                scratch[tile + j * TILE + i] = rows[start + i, j]
        for p in range(0, len(points), 4):
            for j in range(0, width, 4):
                a, b = _four(points, p, j), _four(points, p + 1, j)
                c, d = _four(points, p + 2, j), _four(points, p + 3, j)
                lanes = scratch[tile + j * TILE :]
                for i in range(size):
                    x = lanes[i], lanes[TILE + i], lanes[2 * TILE + i], lanes[3 * TILE + i]
                    scratch[i] = _add_squares(scratch[i], x, a)
                    scratch[TILE + i] = _add_squares(scratch[TILE + i], x, b)
                    scratch[2 * TILE + i] = _add_squares(scratch[2 * TILE + i], x, c)
                    scratch[3 * TILE + i] = _add_squares(scratch[3 * TILE + i], x, d)
            for k in range(4):
                best, index = squared[groups[p + k], start:], nearest[groups[p + k], start:]
                for i in range(size):
                    total, least, held = scratch[k * TILE + i], best[i], index[i]
                    scratch[k * TILE + i] = 0
                    index[i] = p + k if total < least else held
                    best[i] = total if total < least else least


class BruteForceSearch:
    """Prototypes laid out for the kernel, as float32: they and the rows should lie around the origin.

    `groups` numbers sets of prototypes, such as classes, that are searched apart.
    """

    def __init__(self, prototypes: Array, groups: Array | None = None, group_count: int = 1) -> None:
        count, self.width = prototypes.shape
        self.count = count
        self.points = np.zeros((count + -count % 4, self.width + -self.width % 4), np.float32)
        self.move_to(prototypes)
        self.points[count:] = np.inf
        self.groups = np.zeros(len(self.points), np.int32)
        if groups is not None:
            self.groups[:count] = groups
        self.group_count = max(group_count, int(self.groups.max()) + 1)

    def move_to(self, prototypes: Array) -> None:
        """Give the same prototypes new places."""
        self.points[: self.count, : self.width] = prototypes

    @cached_property
    def chunk(self) -> int:
        """How many rows to search at once, so that they stay in cache and the call is short."""
        most = min(WORK_PER_CALL // self.points.size, 2**17 // max(self.width, 4 * self.group_count))
        return TILE * max(1, most // TILE)

    def __call__(self, rows: Array) -> tuple[Array, Array]:
        """Each group's nearest prototype and its squared distance, both shaped (groups, rows)."""
        if rows.shape[1] != self.width:
            raise InputError(f"The rows have {rows.shape[1]} columns, but the prototypes have {self.width}.")
        squared = np.full((self.group_count, len(rows)), np.inf, np.float32)
        nearest = np.zeros(squared.shape, np.int32)
        self._fill(rows, squared, nearest)
        return nearest, squared

    def into(self, rows: Array, squared: Array, nearest: Array) -> None:
        """The same, into the float32 and int32 arrays of an earlier call, which spares allocating them."""
        if not squared.shape == nearest.shape == (self.group_count, len(rows)) or rows.shape[1] != self.width:
            raise ValueError("The arrays do not fit the search.")
        squared.fill(np.inf)
        self._fill(rows, squared, nearest)

    def _fill(self, rows: Array, squared: Array, nearest: Array) -> None:
        scratch = np.zeros((4 + self.points.shape[1]) * TILE + 16, np.float32)
        _search(as_rows(rows), self.points, self.groups, scratch, squared, nearest)

    def nearest(self, rows: Array) -> Array:
        """Each row's nearest prototype in the first group, for any number of rows."""
        step = self.chunk
        return np.concatenate([self(rows[i : i + step])[0][0] for i in range(0, max(len(rows), 1), step)])


def project(rows: Array, metric: Array) -> Array:
    """Rows in the learned space. A diagonal metric is held as a vector."""
    return rows @ metric if metric.ndim == 2 else rows * metric


def nearest_prototype(rows: ArrayLike, prototypes: ArrayLike) -> tuple[Array, Array]:
    """The index of each row's nearest prototype, and the Euclidean distance to it.

    Scale the columns first. Distances that agree to about seven digits tie, and the first prototype wins.

    >>> nearest_prototype([[0, 1], [9, 4]], [[0, 0], [6, 0]])
    (array([0, 1]), array([1., 5.]))
    """
    rows, prototypes = as_matrix("rows", rows), as_matrix("prototypes", prototypes)
    if not len(prototypes) or rows.shape[1] != prototypes.shape[1]:
        raise InputError(f"Rows of shape {rows.shape} cannot match prototypes of shape {prototypes.shape}.")
    centre = np.median(prototypes, axis=0)
    reach = np.abs(prototypes - centre).max(axis=1)
    unit = np.median(reach) or reach.max() or 1.0

    def near_origin(values: Array) -> Array:
        return np.asarray((values - centre) / unit).clip(-1e15, 1e15)  # squares must fit float32

    index = BruteForceSearch(near_origin(prototypes)).nearest(near_origin(rows)).astype(np.intp)
    return index, np.linalg.norm(rows - prototypes[index], axis=1)
