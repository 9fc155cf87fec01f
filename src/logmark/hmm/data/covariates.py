"""The columns that drive the transitions, as a matrix of numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, listing
from logmark._core.frames.columns import Column
from logmark._core.frames.spellings import CategoryIndex
from logmark.hmm.data.inputs import RawSequences, gather, named_column, table_of


def check_covariates(value: Any) -> list[str | int]:
    """The `covariates` argument as a list of names and positions."""
    if value is None:
        return []
    columns = list(value) if np.ndim(value) == 1 else [value]
    if any(isinstance(each, bool) or not isinstance(each, str | Integral) for each in columns):
        raise InputError("covariates must be a list of the names, or positions, of columns in the data.")
    if len(set(columns)) < len(columns):
        raise InputError(f"covariates names a column twice: {listing(columns)}.")
    return [str(each) if isinstance(each, str) else int(each) for each in columns]


@dataclass(frozen=True)
class CovariateEncoding:
    """Numbers stay as they are. A column with `levels` becomes an indicator for each but the first."""

    columns: Sequence[str | int]
    levels: Sequence[Sequence[Any] | None]
    skips_unknown: bool = False

    @cached_property
    def names(self) -> list[str]:
        """Of the matrix's columns."""
        names = [each if isinstance(each, str) else f"x{each}" for each in self.columns]
        return [
            each
            for name, levels in zip(names, self.levels, strict=True)
            for each in ([name] if levels is None else [f"{name}={level}" for level in levels[1:]])
        ]

    def find(self, given: RawSequences) -> list[Column]:
        return [named_column(given, name) for name in self.columns]

    def read(self, given: RawSequences) -> Array:
        """(rows, covariates), with NaN for missing."""
        return self._matrix(self.find(given))

    def read_alone(self, data: Any) -> Array:
        """From a table that need hold nothing else. Without names, it holds just the covariates, in order."""
        given = gather(data)
        table = table_of(given)
        if table.named and all(isinstance(name, str) for name in self.columns):
            return self.read(given)
        if len(table.columns) != len(self.columns):
            raise InputError(f"covariates must have {len(self.columns)} columns, not {len(table.columns)}.")
        return self._matrix(table.columns)

    def row(self, cells: dict[Any, Any]) -> Array | None:
        """A short cut past `read`. None unless each covariate is a finite number or exactly a level."""
        values: list[float] = []
        for name, levels in zip(self.columns, self.levels, strict=True):
            cell: Any = cells.get(name) if isinstance(name, str) else None
            if type(cell) not in (str, int, float, bool):
                return None
            if levels is None and type(cell) is not str and abs(cell) < 1e300:
                values.append(cell)
            elif levels is not None and cell in levels:
                values += [cell == level for level in levels[1:]]
            else:
                return None
        return np.array([values], float)

    def _matrix(self, columns: Sequence[Column]) -> Array:
        parts = [self._encoded(*each) for each in zip(columns, self.levels, strict=True)]
        return parts[0] if len(parts) == 1 and parts[0].ndim == 2 else np.column_stack(parts)

    def _encoded(self, column: Column, levels: Sequence[Any] | None) -> Array:
        if levels is None:
            if column.time_type not in (None, "duration"):
                raise InputError(
                    f"The covariate {column.name!r} holds dates or times. "
                    "Make a number or a label of them, such as the hour or the weekday."
                )
            return column.numbers()
        found = column.codes()
        codes = found.matched(CategoryIndex(levels))
        if codes.min(initial=0) < -1 and not self.skips_unknown:
            raise InputError(
                f"Unknown level {found.levels[found.codes[codes.argmin()]]!r} of the covariate "
                f"{column.name!r}; the model knows {listing(levels)}."
            )
        indicators = np.zeros((len(codes), len(levels) - 1))
        (rows,) = (codes > 0).nonzero()
        indicators[rows, codes[rows] - 1], indicators[codes < 0] = 1, np.nan
        return indicators
