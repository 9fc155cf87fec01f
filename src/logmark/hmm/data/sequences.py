"""Sequences as the algorithms see them: one float matrix, cut at `bounds`."""

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from logmark._core.arrays import Array
from logmark.hmm.families.base import Family
from logmark.hmm.inference.blocked import EStep, ForwardPass, ImpossibleSequenceError, PerStepPass, Statistics
from logmark.hmm.transitions import MarkovChain

AnyPass = TypeVar("AnyPass", bound=ForwardPass)


@dataclass(frozen=True)
class Sequences:
    """`X` is (steps, columns), with symbols as their codes and NaN for missing.

    `bounds` holds the first row of each sequence that is not empty, and then the number of rows.
    """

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

    def subset(self, sequences: Array) -> "Sequences":
        return self.spans(self.bounds[:-1][sequences], self.bounds[1:][sequences])

    def in_given_order(self, values: Array) -> Array:
        if self.rows is None:
            return values
        out = np.empty_like(values)
        out[self.rows] = values
        return out

    def _pass(self, kind: type[AnyPass], chain: MarkovChain, family: Family, n_jobs: int | None) -> AnyPass:
        def source(low: int, high: int) -> Array:
            log_emissions = family.log_likelihoods(self.X[low:high])
            return (
                log_emissions
                if self.allowed is None
                else np.where(self.allowed[low:high], log_emissions, -np.inf)
            )

        return kind(chain, source, self.bounds, n_jobs, self.X.shape[1])

    def scores(self, chain: MarkovChain, family: Family, n_jobs: int | None) -> Array:
        """Each sequence's log-likelihood."""
        return self._pass(ForwardPass, chain, family, n_jobs).run(may_be_impossible=True).scores

    def infer(
        self, kind: type[PerStepPass], chain: MarkovChain, family: Family, n_jobs: int | None
    ) -> tuple[float, Array]:
        try:
            return self._pass(kind, chain, family, n_jobs).result()
        except ImpossibleSequenceError as error:
            raise self._at_given_row(error) from None

    def expected_statistics(
        self, chain: MarkovChain, family: Family, emissions: bool, n_jobs: int | None
    ) -> Statistics:
        """The E-step: log-likelihood, start and transition counts, and the family's statistics if asked."""
        e_step = self._pass(EStep, chain, family, n_jobs)
        e_step.summarise = lambda low, high, weights: (
            family.statistics(self.X[low:high], weights) if emissions else ()
        )
        try:
            result = e_step.run()
        except ImpossibleSequenceError as error:
            raise self._at_given_row(error) from None
        return [result.score, *result.statistics]

    def _at_given_row(self, error: ImpossibleSequenceError) -> ImpossibleSequenceError:
        return error if self.rows is None else ImpossibleSequenceError(int(self.rows[error.step]))
