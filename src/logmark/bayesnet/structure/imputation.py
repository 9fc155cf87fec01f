"""The imputation step of structural EM: Gibbs sampling of missing cells under the network learned so far."""

import numpy as np

from logmark._core.arrays import Array
from logmark._core.parallel import check_halt
from logmark.bayesnet.cpt import count_family
from logmark.bayesnet.structure.counting import locate_rows
from logmark.bayesnet.structure.family_scores import score_removals
from logmark.bayesnet.structure.scores import FamilyScore

# Pseudo-counts per row of a table. Without them a wrong draw could never be undone.
SMOOTHING = 1.0
# With fewer complete rows than this, a family's arcs are not pruned.
ROWS_PER_CELL = 20


class GibbsImputer:
    """Fills the missing cells of codes[node, row] in place, at first from each column's own values."""

    def __init__(self, codes: Array, sizes: Array, weights: Array | None, rng: np.random.Generator) -> None:
        self.codes, self.sizes, self.weights, self.rng = codes, sizes, weights, rng
        self.observed = codes.copy()
        self.missing_rows = [np.flatnonzero(column < 0) for column in codes]
        for column, missing in zip(codes, self.missing_rows, strict=True):
            seen = column[column >= 0]
            column[missing] = rng.choice(seen, len(missing)) if len(seen) else 0

    def prune_arcs(self, arcs: Array, score: FamilyScore) -> Array:
        """arcs[child, parent] without those whose removal raises the score on the observed cells.

        A spurious arc would otherwise shape the imputations, and so keep itself in the network.
        """
        arcs, gains = arcs.copy(), np.empty(len(arcs))
        for child, row in enumerate(arcs):
            while row.any():
                family = np.array([child, *np.flatnonzero(row)])
                table = count_family("", self.observed, self.sizes, family[::-1].tolist(), self.weights)
                counts = table.astype(np.int64 if self.weights is None else float).ravel()
                if counts.sum() < ROWS_PER_CELL * len(counts):
                    break
                score_removals(counts, self.sizes, family, score, np.empty_like(counts), gains)
                weakest = family[gains[family].argmax()]
                if weakest == child:
                    break
                row[weakest] = 0
        return arcs

    def resample(self, arcs: Array, sweeps: int) -> None:
        """Gibbs sweeps, each under tables counted afresh: stochastic EM."""
        families = [np.array([child, *np.flatnonzero(row)]) for child, row in enumerate(arcs)]
        cell_of = np.empty(self.codes.shape, np.int32)
        for family, cells in zip(families, cell_of, strict=True):
            locate_rows(self.codes, self.sizes, family, cells)
        for _ in range(sweeps):
            tables = [self._log_table(family, cells) for family, cells in zip(families, cell_of, strict=True)]
            for node, missing in enumerate(self.missing_rows):
                check_halt()
                if len(missing):
                    touching = [families[child] for child in (node, *np.flatnonzero(arcs[:, node]))]
                    self._resample_node(node, missing, touching, tables, cell_of)

    def _log_table(self, family: Array, cells: Array) -> Array:
        states = self.sizes[family[0]]
        counts = (
            np.bincount(cells, self.weights, self.sizes[family].prod()).reshape(-1, states)
            + SMOOTHING / states
        )
        return np.asarray(np.log(counts / counts.sum(axis=1, keepdims=True)).ravel())

    def _resample_node(
        self, node: int, missing: Array, families: list[Array], tables: list[Array], cell_of: Array
    ) -> None:
        old = self.codes[node, missing]
        shifts = np.arange(self.sizes[node])[:, None] - old
        strides = {family[0]: self.sizes[family[: family.tolist().index(node)]].prod() for family in families}
        logs = np.zeros(shifts.shape)
        for child, stride in strides.items():
            logs += tables[child].take(cell_of[child, missing] + stride * shifts)
        running = np.exp(logs - logs.max(axis=0)).cumsum(axis=0)
        new = (running[:-1] < running[-1] * self.rng.random(len(missing))).sum(axis=0)
        self.codes[node, missing] = new
        for child, stride in strides.items():
            cell_of[child, missing] += stride * (new - old)
