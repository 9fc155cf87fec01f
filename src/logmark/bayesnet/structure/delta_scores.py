"""Score deltas: what adding or removing each parent would gain, by the cheaper way of counting."""

import math

import numpy as np

from logmark._core.arrays import Array
from logmark._core.parallel import map_ordered, thread_count
from logmark.bayesnet.structure import counting
from logmark.bayesnet.structure.counting import MAX_BITSET_STATES, pack_bitsets
from logmark.bayesnet.structure.family_scores import score_additions, score_removals, table_score
from logmark.bayesnet.structure.scores import FamilyScore
from logmark.bayesnet.structure.scores.bic import PenalisedLikelihood

# Search gives no node a table larger than this.
MAX_LEARNED_CELLS = 1 << 20
# Cells of data that a pass must read before threads pay.
THREADED_FROM = 4_000_000


class DeltaScorer:
    """Scores a family and all its one-parent neighbours in one pass over complete data."""

    def __init__(self, codes: Array, sizes: Array, score: FamilyScore, n_jobs: int | None = None) -> None:
        self.codes, self.size_array, self.score = codes, sizes, score
        threads = thread_count(n_jobs)
        self.threads = threads if codes.size >= THREADED_FROM else 1
        self.sizes: list[int] = sizes.tolist()
        self.nodes = len(sizes)
        # Equivalent graphs differ by rounding, which grows with the rows.
        self.tolerance = 1e-9 + 1e-12 * codes.shape[1]
        self._index_rows()

    def gains(self, child: int, parents: list[int], candidates: Array) -> Array:
        """The gain from adding each candidate or removing each parent, and -inf for other nodes.

        The child's own place holds the family's score.
        """
        family = np.array([child, *parents])
        cells = math.prod(self.sizes[member] for member in (child, *parents))
        out = np.full(len(self.sizes), -np.inf)
        if self.threads > 1 and len(candidates) >= self.threads:
            shares = np.array_split(candidates, self.threads)
            table, *_ = map_ordered(lambda share: self._add(family, cells, share, out), shares, self.threads)
        else:
            table = self._add(family, cells, candidates, out)
        score_removals(table, self.size_array, family, self.score, np.empty(cells, table.dtype), out)
        own = out[child]
        out -= own
        out[child] = own
        return out

    def _add(self, family: Array, cells: int, candidates: Array, out: Array) -> Array:
        """Score the candidates into `out`, and return counts that begin with the family's own table."""
        if (cheap := self._are_quick(family, cells, candidates)) is None:
            return self._add_by_rows(family, cells, candidates, out)
        quick = candidates[cheap]
        counts = self._count_together(family, cells, quick)
        score_additions(counts, cells, self.size_array, quick, cells, int(family[0]), self.score, out)
        if len(quick) < len(candidates):
            self._add_by_rows(family, cells, candidates[~cheap], out)
        return counts

    def _add_by_rows(self, family: Array, cells: int, candidates: Array, out: Array) -> Array:
        sizes, child = self.size_array, int(family[0])
        cell_of = np.empty(self.codes.shape[1], np.int32)
        counting.locate_rows(self.codes, sizes, family, cell_of)
        table = self._count_one(cell_of, child, 0, cells)
        candidates = candidates[sizes[candidates] * cells <= MAX_LEARNED_CELLS]
        if isinstance(self.score, PenalisedLikelihood):
            # A parent whose penalty exceeds all the likelihood it could explain is not worth counting.
            states = self.sizes[child]
            penalty = self.score.penalty * (cells // states) * (states - 1)
            unexplained = -table_score(table, cells // states, states, self.score) - penalty
            candidates = candidates[penalty * (sizes[candidates] - 1) < unexplained]
        for place, candidate in enumerate(candidates.tolist()):
            counts = self._count_one(cell_of, candidate, cells, cells * self.sizes[candidate])
            score_additions(counts, 0, sizes, candidates[place : place + 1], cells, child, self.score, out)
        return table

    # How rows are counted, which `WeightedScorer` replaces.

    def _index_rows(self) -> None:
        self.data = pack_bitsets(self.codes, self.size_array)
        self.intersections = np.where(self.data.first_bitset >= 0, self.size_array - 1, 1 << 30)
        self.most_states = min(max(self.sizes), MAX_BITSET_STATES)

    def _are_quick(self, family: Array, cells: int, candidates: Array) -> Array | None:
        """Which candidates can be counted together with the family; None if the family itself cannot."""
        most = counting.MAX_INTERSECTIONS // cells
        if not most or max(self.sizes[member] for member in family.tolist()) > MAX_BITSET_STATES:
            return None
        cheap: Array = self.intersections[candidates] <= most
        return cheap

    def _count_together(self, family: Array, cells: int, candidates: Array) -> Array:
        """The family's table, then each candidate's table[state of the candidate, cell]."""
        states = min(counting.MAX_INTERSECTIONS // cells + 1, self.most_states)
        counts = np.zeros(cells * (1 + len(candidates) * states), np.int64)
        scratch = np.empty((2, counting.BLOCK_WORDS), np.uint64)
        counting.count_by_bits(self.data, family, candidates, cells, counts, scratch[0], scratch[1])
        return counts

    def _count_one(self, cell_of: Array, candidate: int, stride: int, size: int) -> Array:
        """Counts by cell_of[row] + stride * the candidate's state."""
        counts = np.zeros(size, np.int64)
        counting.count_by_rows(self.codes, cell_of, candidate, stride, counts)
        return counts
