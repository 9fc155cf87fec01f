"""Inference on every row of a frame."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.frames.columns import Column
from logmark._core.frames.scalars import is_missing
from logmark._core.validation import check_choice, check_int, generator
from logmark.bayesnet.definition import NetworkDefinition
from logmark.bayesnet.inference.exact import ExactQuery, ImpossibleEvidenceError
from logmark.bayesnet.inference.queries import METHODS, log_odds, odds_shift
from logmark.bayesnet.inference.sampling import likelihood_weighting

if TYPE_CHECKING:
    import polars as pl

CHOICES = ("error", "nan")


def _check_possible(log_evidence: Array, impossible: str) -> Array:
    """Which rows are impossible; unless they are to give NaN, any is an error."""
    check_choice("impossible", impossible, CHOICES)
    failed = log_evidence == -np.inf
    if impossible == "error" and failed.any():
        others = f", and so is that of {failed.sum() - 1:,} more" if failed.sum() > 1 else ""
        raise ImpossibleEvidenceError(
            f"The evidence of row {failed.argmax()} (counting from 0) is impossible in this network{others}. "
            'Set impossible to "nan" to get no answer for such rows instead.'
        )
    return np.asarray(failed)


@dataclass
class BatchEngine:
    """Inference on each row of a frame, for the methods of `BayesianNetwork` that have the same names."""

    model: NetworkDefinition
    memory_limit: float

    def predict_proba(
        self,
        frame: Any,
        target: str,
        codes: bool,
        impossible: str,
        method: str,
        samples: int,
        random_state: Any,
        n_jobs: int | None,
    ) -> Array:
        check_choice("method", method, METHODS)
        check_choice("impossible", impossible, CHOICES)
        self.model.packed()
        node = self.model.node(target := str(target))
        coded = self.model.encode(*self.model.columns(frame), codes, without=target)
        if method == "sampling":
            return self._sample_posteriors(
                coded, node, check_int("samples", samples, 1), random_state, impossible
            )
        answer = self._exact(kept=[node], method=method).answer(coded, n_jobs=n_jobs)
        _check_possible(answer.log_evidence, impossible)
        return answer.joint

    def _exact(self, **options: Any) -> ExactQuery:
        return ExactQuery(self.model.packed(), memory_limit=self.memory_limit, **options)

    def _sample_posteriors(
        self, coded: Array, node: int, samples: int, random_state: Any, impossible: str
    ) -> Array:
        network, rng = self.model.packed(), generator(random_state)
        posteriors = np.full((coded.shape[1], network.topology.sizes[node]), np.nan)
        for row, evidence in enumerate(coded.T):
            try:
                (posteriors[row],), _ = likelihood_weighting(network, evidence, [[node]], samples, rng)
            except ImpossibleEvidenceError as error:
                if impossible == "error":
                    raise ImpossibleEvidenceError(f"Row {row} (counting from 0): {error}") from None
        return posteriors

    def log_likelihood(self, frame: Any, codes: bool, impossible: str, n_jobs: int | None) -> Array:
        query = self._exact(keep_constants=True)
        log_evidence = query.answer(
            self.model.encode(*self.model.columns(frame), codes), n_jobs=n_jobs
        ).log_evidence
        log_evidence[_check_possible(log_evidence, impossible)] = np.nan
        return log_evidence

    def influence(
        self, frame: Any, target: str, state: Any, codes: bool, impossible: str, n_jobs: int | None
    ) -> "pl.DataFrame":
        import polars as pl

        query = self._exact(kept=[self.model.node(target := str(target))])
        code = self.model.variables[target].code(state)
        columns, rows = self.model.columns(frame)
        coded = self.model.encode(columns, rows, codes, without=target)
        answer = query.answer(coded, n_jobs=n_jobs)
        failed, odds = _check_possible(answer.log_evidence, impossible), log_odds(answer.joint, code)
        shifts = {}
        for name, node in self.model.index.items():
            if name in columns and name != target:
                observed, coded[node] = coded[node].copy(), -1
                without = log_odds(query.answer(coded, n_jobs=n_jobs).joint, code)
                shifts[name] = np.where((observed < 0) & ~failed, 0.0, odds_shift(odds, without))
                coded[node] = observed
        return pl.DataFrame(shifts)

    def impute(self, frame: Any, impossible: str, n_jobs: int | None) -> "pl.DataFrame":
        import polars as pl

        query = self._exact(targets=range(len(self.model.index)), keep_constants=True, task="mpe")
        columns, rows = self.model.columns(frame)
        coded = self.model.encode(columns, rows)
        _check_possible(query.answer(coded, n_jobs=n_jobs).log_evidence, impossible)
        filled = {}
        for name in columns | self.model.index:
            variable = self.model.variables.get(name)
            if variable is None:
                filled[name] = _series(columns[name])
            elif variable.typical and name in columns and columns[name].is_numeric:
                numbers, typical = columns[name].numbers(), np.array([*variable.typical, np.nan])
                numbers = np.where(np.isnan(numbers), typical[coded[self.model.index[name]]], numbers)
                filled[name] = pl.Series(numbers, nan_to_null=True)
            else:
                filled[name] = variable.decode(coded[self.model.index[name]])
        return pl.DataFrame(filled)


def _series(column: Column) -> "pl.Series":
    """A column that is no node, with its values as they are."""
    import polars as pl

    values = column.values
    if isinstance(values, pl.Series):
        return values
    if isinstance(values.dtype, np.dtype) and values.dtype != object:
        return pl.Series(np.asarray(values))
    cells = [None if isinstance(cell, Hashable) and is_missing(cell) else cell for cell in values.tolist()]
    return pl.Series(cells, strict=False)
