"""Expectation-maximisation (EM) of CPTs: observed counts for complete rows, expected counts for the rest."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, warn
from logmark._core.progress import Progress, tracking
from logmark.bayesnet.cpt import count_family
from logmark.bayesnet.inference.exact import ExactQuery
from logmark.bayesnet.inference.packed import PackedNetwork
from logmark.bayesnet.parameters.priors import m_estimate

# Hidden nodes start from random tables: this many are tried for a few rounds, and the best goes on.
STARTS = 4
TRIAL_ROUNDS = 10


@dataclass
class CPTEstimator:
    """One fit of all tables. `base` holds the prior and earlier counts; `fixed` tables are not learned.

    `shrinkage` is, for each table, the m of its m-estimate.
    """

    names: Sequence[str]
    families: list[list[int]]
    order: list[int]
    base: list[Array]
    shrinkage: list[float]
    fixed: dict[int, Array]
    max_iter: int
    tol: float
    memory_limit: float
    n_jobs: int | None
    progress: Progress

    def tables(self, counts: Sequence[Array]) -> list[Array]:
        """The M-step: each table as its posterior mean under the Dirichlet prior."""
        return [
            self.fixed[node] if node in self.fixed else m_estimate(base + added, m)
            for node, (base, added, m) in enumerate(zip(self.base, counts, self.shrinkage, strict=True))
        ]

    def row_totals(self, counts: Iterable[Array]) -> Array:
        """The cases, real and imaginary, behind each row of each table, end to end."""
        cells = np.concatenate(self.base, axis=None) + np.concatenate(list(counts), axis=None)
        rows = [base.size // base.shape[-1] for base in self.base]
        widths = np.repeat([base.shape[-1] for base in self.base], rows)
        return np.asarray(np.add.reduceat(cells, widths.cumsum() - widths) + np.repeat(self.shrinkage, rows))

    def counts(
        self, codes: Array, weights: Array | None, rng: np.random.Generator, fresh: bool
    ) -> list[Array]:
        """The counts that codes[node, row] add. If `fresh`, hidden nodes get random restarts."""
        available = self._observed(codes, weights)
        if codes.min(initial=0) >= 0:
            return available
        weights = np.ones(codes.shape[1]) if weights is None else weights
        incomplete = codes.min(axis=0) < 0
        complete = self._observed(codes.compress(~incomplete, axis=1), weights[~incomplete])
        rows = np.flatnonzero(incomplete & (weights > 0))
        rest = _IncompleteRows(rows, codes.take(rows, axis=1), weights[rows], complete)
        # No cell starts at zero, where EM would leave it.
        start = [counts + 1 / counts.size for counts in available]
        hidden = codes.max(axis=1) < 0
        if fresh and hidden.any():
            trials = [
                self._iterate(self._random_start(start, hidden, rng), rest, TRIAL_ROUNDS)
                for _ in range(STARTS)
            ]
            start = max(trials, key=lambda trial: trial[1])[0]
        counts, _, converged = self._iterate(start, rest, self.max_iter, self.progress)
        if not converged:
            warn(f"EM had not settled after {self.max_iter} rounds; raise max_iter for a closer fit.")
        return counts

    def _observed(self, codes: Array, weights: Array | None) -> list[Array]:
        sizes = np.array([base.shape[-1] for base in self.base])
        pairs = zip(self.names, self.families, strict=True)
        return [count_family(name, codes, sizes, family, weights) for name, family in pairs]

    def _random_start(self, counts: list[Array], hidden: Array, rng: np.random.Generator) -> list[Array]:
        """Random counts for the families that hold a hidden node, to break the symmetry of its states."""
        return [
            (own + base).mean() * 20 * rng.gamma(2.0, size=own.shape) if hidden[family].any() else own
            for own, base, family in zip(counts, self.base, self.families, strict=True)
        ]

    def _iterate(
        self, counts: list[Array], rest: "_IncompleteRows", rounds: int, progress: Progress = False
    ) -> tuple[list[Array], float, bool]:
        """Rounds of EM: the counts, the log posterior before the last round, and whether it converged."""
        before = value = -np.inf
        everything = range(len(self.families))
        with tracking(progress, "EM", rounds) as report:
            for done in range(1, rounds + 1):
                network = PackedNetwork(self.families, self.order, self.tables(counts))
                query = ExactQuery(network, (), everything, True, "count", memory_limit=self.memory_limit)
                answer = query.answer(rest.codes, rest.weights, n_jobs=self.n_jobs)
                if np.isinf(answer.log_evidence).any():
                    raise InputError(
                        f"Row {rest.rows[answer.log_evidence.argmin()]} is impossible under the kept tables."
                    )
                counts = [a + b for a, b in zip(rest.complete, network.split(answer.counts), strict=True)]
                known = np.concatenate(
                    [(a + b).ravel() for a, b in zip(rest.complete, self.base, strict=True)]
                )
                logs = np.where(network.values > 0, network.logs, 0)
                value = (rest.weights * answer.log_evidence).sum() + (known * logs).sum()
                report(done)
                if abs(value - before) <= self.tol * rest.weights.sum():
                    return counts, value, True
                before = value
        return counts, value, False


@dataclass
class _IncompleteRows:
    """The rows with missing cells, and the counts of all the others."""

    rows: Array
    codes: Array
    weights: Array
    complete: list[Array]
