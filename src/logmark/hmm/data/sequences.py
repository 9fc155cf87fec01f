"""Sequences as the algorithms see them: one float matrix, cut at `bounds`."""

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from logmark._core.arrays import Array
from logmark.hmm.extended_chain import ExtendedChain
from logmark.hmm.families.family import Family
from logmark.hmm.inference.backtracking import sample_paths
from logmark.hmm.inference.blocked import ForwardPass, ImpossibleSequenceError, Statistics
from logmark.hmm.inference.passes import EStep, LogFiltering, PathSampling, PerStepPass
from logmark.hmm.transitions import MarkovChain

AnyPass = TypeVar("AnyPass", bound=ForwardPass)


@dataclass  # not frozen: that would add a tenth to the time of scoring a short sequence
class Sequences:
    """`X` is (steps, columns), with symbols as their codes and NaN for missing.

    For an autoregression, the columns of the steps before follow, nearest first.

    `bounds` holds the first row of each sequence that is not empty, and then the number of rows.
    """

    X: Array
    bounds: Array
    allowed: Array | None = None  # (steps, states): false where a state is known not to hold
    rows: Array | None = None  # each step's row in the caller's table, if sequences were interleaved
    keys: list[Any] | None = None  # the value of the `by` column in each sequence
    n_empty: int = 0
    covariates: Array | None = None  # (steps, covariates)
    weights: Array | None = None  # (sequences,)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __sizeof__(self) -> int:
        """Dask weighs this before it moves data between workers."""
        return self.X.nbytes

    def take(self, rows: Array, bounds: Array) -> "Sequences":
        """Some rows, cut at `bounds` into sequences that each lie within one of these."""
        owners = self.bounds.searchsorted(rows[bounds[:-1]], "right") - 1
        return Sequences(
            self.X[rows],
            bounds,
            None if self.allowed is None else self.allowed[rows],
            covariates=None if self.covariates is None else self.covariates[rows],
            weights=None if self.weights is None else self.weights[owners],
        )

    def total(self, values: Array) -> float:
        """The weighted sum of a value for each sequence."""
        return float((values if self.weights is None else values * self.weights).sum())

    def spans(self, begins: Array, ends: Array) -> "Sequences":
        """The rows from each begin to its end, as sequences."""
        bounds = np.concatenate([[0], np.cumsum(ends - begins)])
        rows = np.arange(bounds[-1]) + np.repeat(begins - bounds[:-1], ends - begins)
        return self.take(rows, bounds)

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

        return kind(chain, source, self.bounds, n_jobs, self.X.shape[1], self.covariates)

    def scores(self, chain: MarkovChain, family: Family, n_jobs: int | None) -> Array:
        """Each sequence's log-likelihood."""
        return self._pass(ForwardPass, chain, family, n_jobs).run(may_be_impossible=True).scores

    def infer(
        self, kind: type[PerStepPass], chain: MarkovChain, family: Family, n_jobs: int | None
    ) -> tuple[float, Array]:
        return self._result(self._pass(kind, chain, family, n_jobs))

    def _result(self, inference: PerStepPass) -> tuple[float, Array]:
        try:
            return inference.result()
        except ImpossibleSequenceError as error:
            raise self._at_given_row(error) from None

    def sample_paths(
        self, chain: MarkovChain, family: Family, n_jobs: int | None, count: int, rng: np.random.Generator
    ) -> Array:
        """Paths from the posterior, (steps, count)."""
        if not isinstance(chain, ExtendedChain):
            beliefs = self.infer(LogFiltering, chain, family, n_jobs)[1]
            return sample_paths(chain, self.bounds, beliefs, count, rng).T
        sampling = self._pass(PathSampling, chain, family, n_jobs)
        sampling.count, sampling.seed = count, int(rng.integers(2**62))
        return self._result(sampling)[1]

    def expected_statistics(
        self, chain: MarkovChain, family: Family, emissions: bool, n_jobs: int | None
    ) -> Statistics:
        """The E-step: log-likelihood, start and transition counts, and the family's statistics if asked."""
        e_step = self._pass(EStep, chain, family, n_jobs)
        e_step.weights = self.weights
        e_step.summarise = lambda low, high, weights: (
            family.statistics(self.X[low:high], weights) if emissions else ()
        )
        try:
            result = e_step.run()
        except ImpossibleSequenceError as error:
            raise self._at_given_row(error) from None
        return [result.score if self.weights is None else self.total(result.scores), *result.statistics]

    def _at_given_row(self, error: ImpossibleSequenceError) -> ImpossibleSequenceError:
        return error if self.rows is None else ImpossibleSequenceError(int(self.rows[error.step]))
