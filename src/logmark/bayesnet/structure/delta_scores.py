"""Family scores of complete data, by whichever way of counting is cheaper."""

import math
from functools import cache

import numpy as np

from logmark._core.arrays import Array
from logmark._core.parallel import map_ordered, thread_count
from logmark._core.validation import check_choice, check_float
from logmark.bayesnet.cpt import count_family
from logmark.bayesnet.structure import counting
from logmark.bayesnet.structure.counting import BDEU, K2, LIKELIHOOD, Data, Score

SCORES = ("bic", "k2", "bdeu", "aic")
MAX_BITSET_STATES = 32
# Search gives no node a table larger than this.
MAX_LEARNED_CELLS = 1 << 20
# Cells of data that a pass must read before threads pay.
THREADED_FROM = 4_000_000
HEAD_ROWS = 8192


@cache
def _small_terms(kind: int) -> Array:
    if kind == BDEU:
        return np.zeros(1)
    return np.array([math.lgamma(n + 1) if kind == K2 else n * math.log(n or 1) for n in range(4096)])


def make_score(name: str, rows: int, equivalent_sample_size: float) -> Score:
    check_choice("score", name, SCORES)
    size = check_float("equivalent_sample_size", equivalent_sample_size, 0, ends="(]")
    kind, weight = {
        "bic": (LIKELIHOOD, math.log(max(rows, 1)) / 2),
        "aic": (LIKELIHOOD, 1.0),
        "k2": (K2, 1.0),
        "bdeu": (BDEU, size),
    }[name]
    return Score(kind, weight, _small_terms(kind))


def drop_unseen_states(codes: Array, sizes: list[int]) -> Array:
    """Renumber in place so that every state occurs, and return the new sizes."""
    kept = []
    for column, size in zip(codes, sizes, strict=True):
        seen = np.bincount(column[:HEAD_ROWS] + 1, minlength=size + 1)[1:] > 0
        if not seen.all():
            seen = count_family("", column[None], np.array([size]), [0]) > 0
        if not seen.all():
            column[:] = np.append(np.cumsum(seen) - 1, -1).take(column)
        kept.append(max(1, np.count_nonzero(seen)))
    return np.array(kept, np.int64)


def pack(codes: Array, sizes: Array) -> Data:
    widths = np.where(sizes <= MAX_BITSET_STATES, sizes, 0)
    first = np.where(widths > 0, np.cumsum(widths) - widths, -1)
    rows = codes.shape[1]
    bits = np.zeros((widths.sum(), -(-rows // 64) * 8), np.uint8)
    states = np.arange(MAX_BITSET_STATES, dtype=np.int16)[:, None]
    for column, start, width in zip(codes, first.tolist(), widths.tolist(), strict=True):
        bits[start : start + width, : -(-rows // 8)] = np.packbits(column == states[:width], axis=1)
    return Data(codes, sizes, bits.view(np.uint64), first)


class Scorer:
    """Says how a node's score would change with one parent more or less."""

    def __init__(self, codes: Array, sizes: Array, score: Score, n_jobs: int | None = None) -> None:
        self.data, self.score = pack(codes, sizes), score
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
        counting.score_removals(table, self.data.sizes, family, self.score, np.empty(cells, np.int64), out)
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
        counting.score_additions(counts, cells, data.sizes, quick, cells, child, self.score, out)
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
            unexplained = -counting.table_score(table, 0, cells // states, states, self.score) - penalty
            candidates = candidates[penalty * (sizes[candidates] - 1) < unexplained]
        for place, candidate in enumerate(candidates.tolist()):
            counts = np.zeros(cells * self.sizes[candidate], np.int64)
            counting.count_by_rows(codes, cell_of, candidate, cells, counts)
            counting.score_additions(
                counts, 0, sizes, candidates[place : place + 1], cells, child, self.score, out
            )
        return table
