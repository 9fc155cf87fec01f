"""Questions about every row of a frame."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.frames.columns import Column, is_missing
from logmark._core.validation import check_choice, check_int, generator
from logmark.bayesnet.inference.exact import ImpossibleEvidenceError
from logmark.bayesnet.inference.queries import METHODS, Queries, log_odds, odds_shift
from logmark.bayesnet.inference.sampling import weigh

if TYPE_CHECKING:
    import polars as pl

CHOICES = ("error", "nan")


def _check_possible(totals: Array, impossible: str) -> Array:
    """Which rows are impossible; unless they are to give NaN, any is an error."""
    check_choice("impossible", impossible, CHOICES)
    failed = totals == -np.inf
    if impossible == "error" and failed.any():
        others = f", and so is that of {failed.sum() - 1:,} more" if failed.sum() > 1 else ""
        raise ImpossibleEvidenceError(
            f"The evidence of row {failed.argmax()} (counting from 0) is impossible in this network{others}. "
            'Set impossible to "nan" to get no answer for such rows instead.'
        )
    return np.asarray(failed)


class Batches(Queries):
    """A null cell, or a node without a column, is unobserved. Columns that are not nodes are ignored.

    codes: the columns hold positions in `states`, with -1 for unobserved, rather than the states themselves.
    impossible: "error" names the first row whose evidence is impossible; "nan" gives NaN or null for it.
    """

    def predict_proba(
        self,
        frame: Any,
        target: str,
        *,
        codes: bool = False,
        impossible: str = "error",
        method: str = "auto",
        samples: int = 10_000,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> Array:
        """The target's posterior for each row, with columns in the order of `states[target]`.

        The target's own column, if the frame has one, is not used. `method` is as in `query`.
        """
        check_choice("method", method, METHODS)
        check_choice("impossible", impossible, CHOICES)
        self._ready()
        node = self._node(target := str(target))
        coded = self._encode(*self._columns(frame), codes, without=target)
        if method == "sampling":
            return self._estimate(coded, node, check_int("samples", samples, 1), random_state, impossible)
        answer = self._question(self._ready(), kept=[node], method=method).answer(coded, n_jobs=n_jobs)
        _check_possible(answer.totals, impossible)
        return answer.joint

    def _estimate(self, coded: Array, node: int, samples: int, random_state: Any, impossible: str) -> Array:
        network, rng = self._ready(), generator(random_state)
        posteriors = np.full((coded.shape[1], network.layout.sizes[node]), np.nan)
        for row, evidence in enumerate(coded.T):
            try:
                (posteriors[row],), _ = weigh(network, evidence, [[node]], samples, rng)
            except ImpossibleEvidenceError as error:
                if impossible == "error":
                    raise ImpossibleEvidenceError(f"Row {row} (counting from 0): {error}") from None
        return posteriors

    def predict(self, frame: Any, target: str, **options: Any) -> "pl.Series":
        """The target's likeliest state for each row, with the options of `predict_proba`."""
        posteriors = self.predict_proba(frame, target, **options)
        best = np.where(np.isnan(posteriors[:, 0]), -1, posteriors.argmax(axis=1))
        return self._variables[str(target)].decode(best)

    def log_likelihood(
        self, frame: Any, *, codes: bool = False, impossible: str = "error", n_jobs: int | None = None
    ) -> Array:
        """The natural logarithm of the probability of each row's observed cells. Low means unusual."""
        question = self._question(self._ready(), whole=True)
        totals = question.answer(self._encode(*self._columns(frame), codes), n_jobs=n_jobs).totals
        totals[_check_possible(totals, impossible)] = np.nan
        return totals

    def influence(
        self,
        frame: Any,
        target: str,
        state: Any,
        *,
        codes: bool = False,
        impossible: str = "error",
        n_jobs: int | None = None,
    ) -> "pl.DataFrame":
        """`explain` for many rows: how much each cell raised the log odds of the target's state.

        There is a column per observed node. A missing cell moved nothing, and gets 0.
        """
        import polars as pl

        question = self._question(self._ready(), kept=[self._node(target := str(target))])
        code = self._variables[target].code(state)
        columns, rows = self._columns(frame)
        coded = self._encode(columns, rows, codes, without=target)
        answer = question.answer(coded, n_jobs=n_jobs)
        failed, odds = _check_possible(answer.totals, impossible), log_odds(answer.joint, code)
        shifts = {}
        for name, node in self._index.items():
            if name in columns and name != target:
                observed, coded[node] = coded[node].copy(), -1
                without = log_odds(question.answer(coded, n_jobs=n_jobs).joint, code)
                shifts[name] = np.where((observed < 0) & ~failed, 0.0, odds_shift(odds, without))
                coded[node] = observed
        return pl.DataFrame(shifts)

    def impute(self, frame: Any, *, impossible: str = "error", n_jobs: int | None = None) -> "pl.DataFrame":
        """The frame with each row's missing cells filled in by their most probable explanation.

        A binned numeric column gets the bin's median. Nodes without a column are added.
        """
        import polars as pl

        question = self._question(self._ready(), wanted=range(len(self._index)), whole=True, task="best")
        columns, rows = self._columns(frame)
        coded = self._encode(columns, rows)
        _check_possible(question.answer(coded, n_jobs=n_jobs).totals, impossible)
        filled = {}
        for name in columns | self._index:
            variable = self._variables.get(name)
            if variable is None:
                filled[name] = _series(columns[name])
            elif variable.typical and name in columns and columns[name].is_numeric:
                numbers, typical = columns[name].numbers(), np.array([*variable.typical, np.nan])
                numbers = np.where(np.isnan(numbers), typical[coded[self._index[name]]], numbers)
                filled[name] = pl.Series(numbers, nan_to_null=True)
            else:
                filled[name] = variable.decode(coded[self._index[name]])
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
