"""Score deltas: what adding or removing each parent would gain, by the cheaper way of counting."""

import math

import numpy as np

from logmark._core.arrays import Array
from logmark._core.parallel import map_ordered, thread_count
from logmark.bayesnet.structure import counting
from logmark.bayesnet.structure.counting import MAX_BITSET_STATES, pack_bitsets
from logmark.bayesnet.structure.family_scores import (
    LIKELIHOOD,
    FamilyScore,
    score_additions,
    score_removals,
    table_score,
)

# Search gives no node a table larger than this.
MAX_LEARNED_CELLS = 1 << 20
# Cells of data that a pass must read before threads pay.
THREADED_FROM = 4_000_000


class DeltaScorer:
    """Scores a family and all its one-parent neighbours in one pass over complete data."""

    def __init__(self, codes: Array, sizes: Array, score: FamilyScore, n_jobs: int | None = None) -> None:
        self.data, self.score = pack_bitsets(codes, sizes), score
        threads = thread_count(n_jobs)
        self.threads = threads if codes.size >= THREADED_FROM else 1
        self.sizes: list[int] = sizes.tolist()
        self.intersections = np.where(self.data.first_bitset >= 0, sizes - 1, 1 << 30)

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
        score_removals(table, self.data.sizes, family, self.score, np.empty(cells, np.int64), out)
        own = out[child]
        out -= own
        out[child] = own
        return out

    def _add(self, family: Array, cells: int, candidates: Array, out: Array) -> Array:
        """Score the candidates into `out`, and return counts that begin with the family's own table."""
        data, child = self.data, int(family[0])
        most = counting.MAX_INTERSECTIONS // cells
        if not most or max(self.sizes[member] for member in family.tolist()) > MAX_BITSET_STATES:
            return self._add_by_rows(family, cells, candidates, out)
        cheap = self.intersections[candidates] <= most
        quick = candidates[cheap]
        counts = np.zeros(cells * (1 + len(quick) * min(most + 1, max(self.sizes))), np.int64)
        counting.count_by_bits(data, family, quick, cells, counts, np.empty(counting.BLOCK_WORDS, np.uint64))
        score_additions(counts, cells, data.sizes, quick, cells, child, self.score, out)
        if len(quick) < len(candidates):
            self._add_by_rows(family, cells, candidates[~cheap], out)
        return counts

    def _add_by_rows(self, family: Array, cells: int, candidates: Array, out: Array) -> Array:
        codes, sizes, child = self.data.codes, self.data.sizes, int(family[0])
        cell_of = np.empty(codes.shape[1], np.int32)
        counting.locate_rows(codes, sizes, family, cell_of)
        table = np.zeros(cells, np.int64)
        counting.count_by_rows(codes, cell_of, child, 0, table)
        candidates = candidates[sizes[candidates] * cells <= MAX_LEARNED_CELLS]
        if self.score.kind == LIKELIHOOD:
            # A parent whose penalty exceeds all the likelihood it could explain is not worth counting.
            states = self.sizes[child]
            penalty = self.score.weight * (cells // states) * (states - 1)
            unexplained = -table_score(table, 0, cells // states, states, self.score) - penalty
            candidates = candidates[penalty * (sizes[candidates] - 1) < unexplained]
        for place, candidate in enumerate(candidates.tolist()):
            counts = np.zeros(cells * self.sizes[candidate], np.int64)
            counting.count_by_rows(codes, cell_of, candidate, cells, counts)
            score_additions(counts, 0, sizes, candidates[place : place + 1], cells, child, self.score, out)
        return table
