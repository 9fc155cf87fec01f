"""Sequences as the algorithms see them: one float matrix, cut at `bounds`."""

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from logmark._core.arrays import Array
from logmark.hmm.families.base import Family
from logmark.hmm.inference.blocked import Counting, Filling, ImpossibleSequenceError, Pass, Statistics
from logmark.hmm.transitions import Chain

AnyPass = TypeVar("AnyPass", bound=Pass)


@dataclass(frozen=True)
class Sequences:
    """Symbols are their positions in a list and NaN is missing. Empty sequences are left out of `bounds`."""

    X: Array
    bounds: Array
    allowed: Array | None = None  # (steps, states): false where a state is known not to hold
    rows: Array | None = None  # each step's row in the caller's table, if sequences were interleaved
    keys: list[Any] | None = None  # the value of the `by` column in each sequence
    n_empty: int = 0

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __sizeof__(self) -> int:
        """Dask weighs this before it moves data between workers."""
        return self.X.nbytes

    def spans(self, begins: Array, ends: Array) -> "Sequences":
        """The rows from each begin to its end, as sequences."""
        bounds = np.concatenate([[0], np.cumsum(ends - begins)])
        rows = np.arange(bounds[-1]) + np.repeat(begins - bounds[:-1], ends - begins)
        return Sequences(self.X[rows], bounds)

    def chosen(self, sequences: Array) -> "Sequences":
        return self.spans(self.bounds[:-1][sequences], self.bounds[1:][sequences])

    def in_given_order(self, values: Array) -> Array:
        if self.rows is None:
            return values
        out = np.empty_like(values)
        out[self.rows] = values
        return out

    def walk(self, kind: type[AnyPass], chain: Chain, family: Family, n_jobs: int | None) -> AnyPass:
        def source(low: int, high: int) -> Array:
            logs = family.log_likelihoods(self.X[low:high])
            return logs if self.allowed is None else np.where(self.allowed[low:high], logs, -np.inf)

        return kind(chain, source, self.bounds, n_jobs, self.X.shape[1])

    def scores(self, chain: Chain, family: Family, n_jobs: int | None) -> Array:
        """Each sequence's log-likelihood."""
        return self.walk(Pass, chain, family, n_jobs).run(may_be_impossible=True).scores

    def infer(
        self, kind: type[Filling], chain: Chain, family: Family, n_jobs: int | None
    ) -> tuple[float, Array]:
        try:
            return self.walk(kind, chain, family, n_jobs).result()
        except ImpossibleSequenceError as error:
            raise self._relocated(error) from None

    def expectations(self, chain: Chain, family: Family, emissions: bool, n_jobs: int | None) -> Statistics:
        """The log-likelihood, expected starts and moves, and, if asked, the family's statistics."""
        walk = self.walk(Counting, chain, family, n_jobs)
        walk.summarise = lambda low, high, weights: (
            family.statistics(self.X[low:high], weights) if emissions else ()
        )
        try:
            outcome = walk.run()
        except ImpossibleSequenceError as error:
            raise self._relocated(error) from None
        return [outcome.score, *outcome.statistics]

    def _relocated(self, error: ImpossibleSequenceError) -> ImpossibleSequenceError:
        return error if self.rows is None else ImpossibleSequenceError(int(self.rows[error.step]))
