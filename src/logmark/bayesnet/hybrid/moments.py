"""Sums of products for structure search: of one family with all its candidate parents, in one pass each."""

import math
from collections.abc import Iterator

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit import simd
from logmark._core.jit.decorators import kernel
from logmark.bayesnet.cpt import check_cells
from logmark.bayesnet.structure.counting import locate_rows

BLOCK_ROWS = 256
# Discrete nodes are counted jointly, in groups of up to this many cells, and then summed out one by one.
GROUP_CELLS = 100
# Rows per column of the design: fewer are not worth factorising, and more would leave the cache.
SHORTEST_RUN, LONGEST_RUN = 2, 50


class MomentCounter:
    """Holds design[row, column]: ones, then the values at unit scale, times the root of the weight.

    Rows with the same codes may be replaced by fewer that have the same sums of products.
    """

    def __init__(self, codes: Array, sizes: Array, values: Array, weights: Array | None) -> None:
        self.codes, self.sizes = codes, sizes
        scales = np.sqrt(np.einsum("nr,nr->n", values, values) / values.shape[1])
        roots = np.ones(values.shape[1]) if weights is None else np.sqrt(weights)
        self.design = simd.aligned(len(roots), simd.padded(len(values) + 1))
        _fill_design(values, 1 / np.where(scales > 0, scales, 1), roots, self.design)
        if len(codes):
            self._compress(len(values) + 1)
        self.gram = self.design.T @ self.design
        self.groups: list[list[int]] = []
        for node in np.argsort(sizes, kind="stable").tolist():
            if not self.groups or sizes[[*self.groups[-1], node]].prod() > GROUP_CELLS:
                self.groups.append([])
            self.groups[-1].append(node)
        self.group_cells = np.array([self._cells(group) for group in self.groups])

    def _compress(self, columns: int) -> None:
        """Replace each long run of rows with equal codes by R of its QR factorisation."""
        order = np.lexsort(self.codes)
        codes = self.codes.take(order, axis=1)
        edges = np.r_[True, (codes[:, 1:] != codes[:, :-1]).any(axis=0), True]
        edges[:: LONGEST_RUN * columns] = True
        starts, kept = np.flatnonzero(edges), np.ones(len(order), bool)
        for run in np.flatnonzero(np.diff(starts) > SHORTEST_RUN * columns):
            rows = order[starts[run] : starts[run + 1]]
            _factorise(self.design.take(rows, axis=0), rows[:columns], self.design)
            kept[rows[columns:]] = False
        if not kept.all():
            fewer = simd.aligned(int(kept.sum()), self.design.shape[1])
            self.codes, self.design = self.codes.compress(kept, 1), self.design.compress(kept, 0, fewer)

    def _cells(self, discrete: list[int]) -> Array:
        """[row]: its cell in a table of these nodes, of which the last varies fastest."""
        cell_of = np.empty(self.codes.shape[1], np.int32)
        locate_rows(self.codes, self.sizes, np.array(discrete[::-1], np.int64), cell_of)
        return cell_of

    def with_every_column(self, discrete: list[int], members: Array) -> Array:
        """[cell of the discrete nodes, member, column]. A last row, after the members, has the squares."""
        if not discrete:
            return np.vstack([self.gram[members], self.gram.diagonal()])[None]
        shape = math.prod(self.sizes[discrete].tolist()), len(members) + 1, self.design.shape[1]
        check_cells("a continuous node", math.prod(shape))
        sums = simd.aligned(shape[0] * shape[1], shape[2])
        _add_cross_products(self.design, members, self._cells(discrete), sums)
        return sums.reshape(shape)

    def split_by(
        self, discrete: list[int], members: Array, candidates: list[int]
    ) -> Iterator[tuple[int, Array]]:
        """Each candidate, and the moments[its state, cell of the discrete nodes, member, member]."""
        if not candidates:
            return
        cells, size, cell_of = math.prod(self.sizes[discrete].tolist()), len(members), self._cells(discrete)
        pairs = [(below, beside) for below in range(size) for beside in range(below + 1)]
        pair_of = np.array([[pairs.index((max(a, b), min(a, b))) for b in range(size)] for a in range(size)])
        wanted = [place for place, group in enumerate(self.groups) if not set(group).isdisjoint(candidates)]
        starts = np.cumsum([0, *(cells * self.sizes[self.groups[place]].prod() for place in wanted)])
        width = simd.padded(len(pairs))
        sums, products = simd.aligned(starts[-1], width), simd.aligned(BLOCK_ROWS, width)
        _add_products(
            self.design,
            members[np.array(pairs)],
            cell_of,
            cells,
            self.group_cells,
            np.array(wanted),
            starts,
            products,
            sums,
        )
        for place, start, stop in zip(wanted, starts, starts[1:], strict=False):
            before = 1
            for node in self.groups[place]:
                if node in candidates:
                    own = (
                        sums[start:stop].reshape(before, self.sizes[node], -1, cells, width).sum(axis=(0, 2))
                    )
                    yield node, own[..., pair_of]
                before *= self.sizes[node]


@kernel(allocates=False)
def _fill_design(values: Array, factors: Array, roots: Array, design: Array) -> None:
    for row in range(len(roots)):
        design[row, 0] = roots[row]
        for node in range(len(values)):
            design[row, node + 1] = values[node, row] * factors[node] * roots[row]


@kernel(allocates=False)
def _factorise(block: Array, places: Array, design: Array) -> None:
    """Modified Gram-Schmidt on a block, which is overwritten. The rows of R go to design[places]."""
    for pivot, place in enumerate(places):
        square = 0.0
        for row in range(len(block)):
            square += block[row, pivot] ** 2
        inverse = 1 / math.sqrt(square) if square > 1e-100 else 0.0
        design[place] = 0
        for column in range(block.shape[1] - simd.LANES, pivot - simd.LANES, -simd.LANES):  # the pivot's last
            products = simd.fill(0.0)
            for row in range(len(block)):
                products = products + simd.load(block, row, column) * block[row, pivot]
            simd.store(design, place, column, products * inverse)
            slopes = products * (inverse * inverse)
            for row in range(len(block)):
                simd.store(block, row, column, simd.load(block, row, column) - slopes * block[row, pivot])


@kernel(allocates=False)
def _add_cross_products(design: Array, members: Array, cell_of: Array, sums: Array) -> None:
    """Add to sums[(cell, member), column] the product of the two, and after the members the square."""
    for row in range(len(cell_of)):
        first = cell_of[row] * (len(members) + 1)
        last = first + len(members)
        for column in range(0, design.shape[1], simd.LANES):
            own = simd.load(design, row, column)
            for place in range(len(members)):
                product = own * simd.broadcast(design, row, members[place])
                simd.store(sums, first + place, column, simd.load(sums, first + place, column) + product)
            simd.store(sums, last, column, simd.load(sums, last, column) + own * own)


@kernel(allocates=False)
def _add_products(
    design: Array,
    pairs: Array,
    cell_of: Array,
    cells: int,
    group_cells: Array,
    groups: Array,
    starts: Array,
    products: Array,
    sums: Array,
) -> None:
    """Add the products of pairs[pair, 2] of columns to sums[(group, its cell, cell), pair].

    products[row, pair] is scratch for a block of rows.
    """
    for first in range(0, len(cell_of), len(products)):
        rows = min(len(products), len(cell_of) - first)
        for pair in range(len(pairs)):
            one, other = np.uint64(pairs[pair, 0]), np.uint64(pairs[pair, 1])
            for row in range(rows):
                at = np.uint64(first + row)
                products[row, pair] = design[at, one] * design[at, other]
        for place, group in enumerate(groups):
            for pair in range(0, products.shape[1], simd.LANES):
                for row in range(rows):
                    at = np.uint64(first + row)
                    cell = starts[place] + cells * group_cells[group, at] + cell_of[at]
                    simd.store(sums, cell, pair, simd.load(sums, cell, pair) + simd.load(products, row, pair))
