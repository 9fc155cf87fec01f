"""Missing cells for structure search: drawn again and again under the network learned so far."""

import numpy as np

from logmark._core.arrays import Array
from logmark._core.parallel import check_halt
from logmark.bayesnet.cpt import count_family
from logmark.bayesnet.structure.counting import Score, locate_rows, score_removals

# Imaginary rows per row of a table. Without them a wrong draw could never be undone.
SMOOTHING = 1.0
# With fewer complete rows than this, a family cannot speak against its arcs.
ROWS_PER_CELL = 20


class Completion:
    """Codes whose missing cells are filled in place, at first from each column's own values."""

    def __init__(self, codes: Array, sizes: Array, rng: np.random.Generator) -> None:
        self.codes, self.sizes, self.rng = codes, sizes, rng
        self.observed = codes.copy()
        self.gaps = [np.flatnonzero(column < 0) for column in codes]
        for column, gap in zip(codes, self.gaps, strict=True):
            seen = column[column >= 0]
            column[gap] = rng.choice(seen, len(gap)) if len(seen) else 0

    def supported(self, arcs: Array, score: Score) -> Array:
        """The arcs without those that the observed cells speak against.

        A chance arc would otherwise shape the draws, and so keep itself in the network.
        """
        arcs, gains = arcs.copy(), np.empty(len(arcs))
        for child, row in enumerate(arcs):
            while row.any():
                family = np.array([child, *np.flatnonzero(row)])
                table = count_family("", self.observed, self.sizes, family[::-1].tolist())
                counts = table.astype(np.int64).ravel()
                if counts.sum() < ROWS_PER_CELL * len(counts):
                    break
                score_removals(counts, self.sizes, family, score, np.empty_like(counts), gains)
                weakest = family[gains[family].argmax()]
                if weakest == child:
                    break
                row[weakest] = 0
        return arcs

    def redraw(self, arcs: Array, sweeps: int) -> None:
        """Gibbs sweeps, each under tables counted afresh: stochastic EM."""
        families = [np.array([child, *np.flatnonzero(row)]) for child, row in enumerate(arcs)]
        cell_of = np.empty(self.codes.shape, np.int32)
        for family, cells in zip(families, cell_of, strict=True):
            locate_rows(self.codes, self.sizes, family, cells)
        for _ in range(sweeps):
            tables = [self._log_table(family, cells) for family, cells in zip(families, cell_of, strict=True)]
            for node, gap in enumerate(self.gaps):
                check_halt()
                if len(gap):
                    touching = [families[child] for child in (node, *np.flatnonzero(arcs[:, node]))]
                    self._redraw_node(node, gap, touching, tables, cell_of)

    def _log_table(self, family: Array, cells: Array) -> Array:
        states = self.sizes[family[0]]
        counts = (
            np.bincount(cells, minlength=self.sizes[family].prod()).reshape(-1, states) + SMOOTHING / states
        )
        return np.asarray(np.log(counts / counts.sum(axis=1, keepdims=True)).ravel())

    def _redraw_node(
        self, node: int, gap: Array, families: list[Array], tables: list[Array], cell_of: Array
    ) -> None:
        old = self.codes[node, gap]
        shifts = np.arange(self.sizes[node])[:, None] - old
        strides = {family[0]: self.sizes[family[: family.tolist().index(node)]].prod() for family in families}
        logs = np.zeros(shifts.shape)
        for child, stride in strides.items():
            logs += tables[child].take(cell_of[child, gap] + stride * shifts)
        running = np.exp(logs - logs.max(axis=0)).cumsum(axis=0)
        new = (running[:-1] < running[-1] * self.rng.random(len(gap))).sum(axis=0)
        self.codes[node, gap] = new
        for child, stride in strides.items():
            cell_of[child, gap] += stride * (new - old)
