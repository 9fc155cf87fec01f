"""Score deltas for rows with weights, which bitsets and popcount cannot add up."""

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel
from logmark._core.parallel import map_ordered
from logmark.bayesnet.structure.counting import MAX_BITSET_STATES, locate_rows
from logmark.bayesnet.structure.delta_scores import MAX_LEARNED_CELLS, DeltaScorer
from logmark.bayesnet.structure.scores import FamilyScore

CHUNK_ROWS = 1 << 16


class WeightedScorer(DeltaScorer):
    """Each row is a string of bits, one per state, and its weight is added to 64 counts at a time.

    A node's last state has no bit: its count is what the others leave.
    """

    def __init__(
        self, codes: Array, sizes: Array, score: FamilyScore, weights: Array, n_jobs: int | None = None
    ) -> None:
        self.weights, self.n_jobs = weights, n_jobs
        super().__init__(codes, sizes, score)
        self.tolerance = max(self.tolerance, 1e-12 * weights.sum())

    def _index_rows(self) -> None:
        widths = np.where(self.size_array <= MAX_BITSET_STATES, self.size_array - 1, 0)
        self.first_bit = widths.cumsum() - widths
        self.bits = np.zeros((widths.sum() // 64 + 1, len(self.weights)), np.uint64)
        _set_bits(self.codes, widths, self.first_bit, self.bits)

    def _are_quick(self, family: Array, cells: int, candidates: Array) -> Array | None:
        if cells * 64 * len(self.bits) > MAX_LEARNED_CELLS:
            return None
        return np.asarray(self.size_array[candidates] <= MAX_BITSET_STATES)

    def _count_together(self, family: Array, cells: int, candidates: Array) -> Array:
        cell_of = np.empty(len(self.weights), np.int32)
        locate_rows(self.codes, self.size_array, family, cell_of)

        def chunk(start: int) -> Array:
            sums = np.zeros((len(self.bits), cells, 64))
            _add_weights(self.bits, cell_of, self.weights, start, min(start + CHUNK_ROWS, len(cell_of)), sums)
            return sums

        parts = map_ordered(chunk, range(0, len(cell_of), CHUNK_ROWS), self.n_jobs)
        counts = np.empty(cells * (1 + self.size_array[candidates].sum()))
        _lay_out(sum(parts, next(parts)), self.size_array, self.first_bit, candidates, counts)
        return counts

    def _count_one(self, cell_of: Array, candidate: int, stride: int, size: int) -> Array:
        return np.bincount(cell_of + np.int64(stride) * self.codes[candidate], self.weights, size)


@kernel(allocates=False)
def _set_bits(codes: Array, widths: Array, first_bit: Array, bits: Array) -> None:
    """Fill bits[word, row] from codes[node, row]. The very last bit is always set, to count every row."""
    for row in range(codes.shape[1]):
        bits[len(bits) - 1, row] = np.uint64(1) << np.uint64(63)
    for node in range(len(codes)):
        for state in range(widths[node]):
            word, bit = divmod(first_bit[node] + state, 64)
            for row in range(codes.shape[1]):
                bits[word, row] |= np.uint64(codes[node, row] == state) << np.uint64(bit)


@kernel(allocates=False)
def _add_weights(bits: Array, cell_of: Array, weights: Array, start: int, stop: int, sums: Array) -> None:
    """Add the weight of each row from `start` to `stop` to sums[word, its cell, each bit that it has set]."""
    for word in range(len(bits)):
        for row in range(np.uint64(start), np.uint64(stop)):
            cell, weight, own = np.uint64(cell_of[row]), weights[row], bits[word, row]
            for bit in range(np.uint64(64)):
                sums[word, cell, bit] += weight if own & (np.uint64(1) << np.uint64(bit)) else 0.0


@kernel(allocates=False)
def _lay_out(sums: Array, sizes: Array, first_bit: Array, candidates: Array, counts: Array) -> None:
    """Fill `counts` with the family's table, then each candidate's table[state of the candidate, cell]."""
    cells = sums.shape[1]
    for cell in range(cells):
        counts[cell] = sums[len(sums) - 1, cell, 63]
        place = cells + cell
        for candidate in candidates:
            left = counts[cell]
            for bit in range(first_bit[candidate], first_bit[candidate] + sizes[candidate] - 1):
                counts[place] = sums[bit // 64, cell, bit % 64]
                left -= counts[place]
                place += cells
            counts[place] = left if left > 1e-13 * counts[cell] else 0.0  # less is rounding
            place += cells
