"""Score deltas of a hybrid network: the penalised likelihood of regressions, from moments alone."""

import math

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel
from logmark.bayesnet.hybrid.estimation import NEGLIGIBLE
from logmark.bayesnet.hybrid.model import split_parents
from logmark.bayesnet.hybrid.moments import MomentCounter
from logmark.bayesnet.structure.delta_scores import MAX_LEARNED_CELLS
from logmark.bayesnet.structure.local_search import Scorer

# Search gives a node no more parameters than half the rows, since so many can fit noise exactly.
ROWS_PER_PARAMETER = 2


class HybridScorer:
    """Scores a continuous child itself, and hands a discrete one to the scorer of the discrete nodes."""

    def __init__(
        self,
        codes: Array,
        sizes: Array,
        values: Array,
        weights: Array | None,
        penalty: float,
        discrete: Scorer | None,
    ) -> None:
        self.sizes, self.penalty, self.discrete = sizes, penalty, discrete
        self.nodes = len(codes) + len(values)
        self.total_weight = codes.shape[1] if weights is None else weights.sum()
        self.tolerance = 1e-9 + 1e-10 * self.total_weight
        self.counter = MomentCounter(codes, sizes, values, weights)

    def gains(self, child: int, parents: list[int], candidates: Array) -> Array:
        first, out = len(self.sizes), np.full(self.nodes, -np.inf)
        if self.discrete and child < first:
            out[:first] = self.discrete.gains(child, parents, candidates[candidates < first])
            return out
        discrete, continuous = split_parents(parents, first)
        members = np.array(
            [0, *(node + 1 for node in continuous), child - first + 1]
        )  # columns of the design
        moments, size = self.counter.with_every_column(discrete, members), len(members)
        family = moments[:, :size, members].reshape(*self.sizes[discrete], size, size)
        own = self._score(family)
        for axis, parent in enumerate(discrete):
            out[parent] = self._score(family.sum(axis=axis))
        for place, parent in enumerate(continuous, 1):
            out[first + parent] = self._score(family, without=place)
        room = min(self.total_weight / ROWS_PER_PARAMETER, MAX_LEARNED_CELLS) / len(moments)
        if len(added := candidates[candidates >= first]) and size + 1 <= room:
            # The candidate goes first, where only its square is read from its row.
            columns = np.empty((len(added), size + 1), np.int64)
            columns[:, 0], columns[:, 1:] = added - first + 1, members
            out[added] = self._scores(moments, np.array([size, *range(size)]), columns)
        added = candidates[candidates < first]
        added = added[self.sizes[added] <= min(room / size, 32 * MAX_LEARNED_CELLS / moments.size)]
        for node, split in self.counter.split_by(discrete, members, added.tolist()):
            out[node] = self._score(split)
        out -= own
        out[child] = own
        return out

    def _score(self, family: Array, without: int = -1) -> float:
        """From moments[discrete parents..., member, member]."""
        size = family.shape[-1]
        kept = np.array([member for member in range(size) if member != without])
        return float(self._scores(np.ascontiguousarray(family).reshape(-1, size, size), kept, kept[None])[0])

    def _scores(self, moments: Array, rows: Array, columns: Array) -> Array:
        scores, matrix = np.empty(len(columns)), np.empty((len(rows), len(rows)))
        _score_regressions(moments, rows, columns, self.penalty, matrix, np.empty(len(moments)), scores)
        return scores


@kernel(allocates=False)
def _score_regressions(
    moments: Array,
    places: Array,
    families: Array,
    penalty: float,
    matrix: Array,
    squares: Array,
    scores: Array,
) -> None:
    """Score each of families[family, member], whose last member is regressed on the others in each cell.

    Members are columns of moments[cell, row, column], and places[member] are their rows.
    A cell's variance is at least the pooled one over its rows, so that a few equal values gain little.
    matrix[member, member] and squares[cell] are scratch.
    """
    size = families.shape[1]
    for family in range(len(families)):
        all_rows = all_squares = 0.0
        for cell in range(len(moments)):
            rows = moments[cell, 0, 0]
            for below in range(size):
                for beside in range(below + 1):
                    matrix[below, beside] = moments[cell, places[below], families[family, beside]]
            for member in range(size - 1):
                if matrix[member, member] > NEGLIGIBLE * rows:  # or else it is constant or collinear
                    for below in range(member + 1, size):
                        ratio = matrix[below, member] / matrix[member, member]
                        for beside in range(member + 1, below + 1):
                            matrix[below, beside] -= ratio * matrix[beside, member]
            squares[cell] = max(matrix[size - 1, size - 1], NEGLIGIBLE * rows)
            all_rows, all_squares = all_rows + rows, all_squares + squares[cell]
        scores[family] = -penalty * len(moments) * size
        for cell in range(len(moments)):
            rows = moments[cell, 0, 0]
            if rows > 0:
                variance = max(squares[cell] / rows, all_squares / all_rows / max(rows, 1.0))
                scores[family] -= (rows * math.log(2 * math.pi * variance) + squares[cell] / variance) / 2
