"""Recursive partitioning: into a number of cells by squared error, or by bisection until each is pure."""

import heapq

import numpy as np
from numpy.typing import ArrayLike

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.validation import check_int
from logmark.prototypes.grouping import members_of
from logmark.prototypes.preprocessing.matrix import as_matrix

# A float64 in 0..1 has no more binary digits to halve by.
MAX_DEPTH = 52


def split_cells(
    rows: ArrayLike, count: int, *, start: ArrayLike | None = None, weights: ArrayLike | None = None
) -> Array:
    """Split rows into `count` cells and return each row's cell, numbered from 0.

    The cell of largest squared error is cut at the mean of its widest column, again and again, so
    scale the columns first. There are fewer cells if there are fewer distinct rows. `start` gives each
    row a cell to begin in, such as its class: these are never merged. `weights` multiply the rows' errors.

    >>> split_cells([[0], [1], [10], [11], [50]], 3)
    array([0, 0, 2, 2, 1])
    """
    rows, count = as_matrix("rows", rows), check_int("count", count, 1)
    first = np.zeros(len(rows), int) if start is None else np.asarray(start)
    weight = np.ones(len(rows)) if weights is None else np.asarray(weights, float)
    if not first.shape == weight.shape == (len(rows),):
        raise InputError(f"start and weights need one value for each of the {len(rows)} rows.")
    cells = np.unique(first, return_inverse=True)[1]
    queue: list[tuple[float, int, Array, Array]] = []

    def offer(cell: int, members: Array) -> None:
        if len(members) < 2:
            return
        offsets = rows.take(members, axis=0)
        offsets -= offsets[0].copy()  # equal values now have no error at all, whatever the rounding
        offsets -= np.einsum("ij->j", offsets) / len(members)
        errors = np.einsum("ij,ij->j", offsets, offsets)
        if total := errors.sum() * weight[members].sum() / len(members):
            heapq.heappush(queue, (-total, cell, members, offsets[:, errors.argmax()] > 0))

    given = members_of(cells)
    for cell, members in enumerate(given):
        offer(cell, members)
    for new in range(len(given), count):
        if not queue:
            break
        _, cell, members, above = heapq.heappop(queue)
        cells[members[above]] = new
        offer(cell, members[~above])
        offer(new, members[above])
    return cells


def unit_cube(rows: Array) -> Array:
    """Each column scaled to 0 <= x < 1."""
    low = rows.min(axis=0)
    span = rows.max(axis=0) - low
    cube: Array = rows - low
    cube /= np.where(span > 0, span, 1)
    # A value on a cut, as whole numbers often are, goes above it however the scaling rounded.
    cube += 2.0**-40
    return np.minimum(cube, 1 - 2.0**-53, out=cube)


def pure_cells(cube: Array, labels: Array) -> tuple[Array, Array]:
    """Halve every column of the unit cube at once until each cell holds one class, or only equal rows.

    Returns each row's cell and the number of halvings that made it. Only occupied cells ever exist.
    """
    cells, depths = np.zeros(len(cube), np.intp), np.zeros(len(cube), np.intp)
    active, local, made = np.arange(len(cube)), np.zeros(len(cube), np.intp), 0
    for depth in range(MAX_DEPTH + 1):
        cells[active], depths[active] = made + local, depth
        representative = np.empty(local.max() + 1, np.intp)
        representative[local] = active
        made += len(representative)
        mixed = np.bincount(local, labels.take(active) != labels.take(representative).take(local)) > 0
        stays = mixed.take(local)
        active, local = active.compress(stays), local.compress(stays)
        rows = cube.take(active, axis=0)
        differs = rows != cube.take(representative.take(local), axis=0)
        varied = (np.bincount(local, np.einsum("ij->i", differs)) > 0).take(local)
        if not varied.any():
            break
        if not varied.all():
            active, rows, local = active[varied], rows[varied], local[varied]
        rows *= 2.0**depth
        rows -= np.floor(rows)
        local = _subdivide(local, rows >= 0.5)
    return _ranks(cells), depths


def _subdivide(cells: Array, upper: Array) -> Array:
    """Number the distinct pairs of a cell and a row of bits, 32 bits at a time."""
    for start in range(0, upper.shape[1], 32):
        bits = upper[:, start : start + 32]
        word = np.einsum("ij,j->i", bits, 1 << np.arange(bits.shape[1], dtype=np.int64))
        cells = _ranks(cells.astype(np.int64) << bits.shape[1] | word)
    return cells


def _ranks(keys: Array) -> Array:
    """Each key's place among the distinct ones. A table spares the sort where the keys are small."""
    if keys.max() > 4 * len(keys):
        return np.unique(keys, return_inverse=True)[1]
    return np.asarray(((np.bincount(keys) > 0).cumsum() - 1).take(keys))
