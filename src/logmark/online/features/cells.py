"""Whether a column is numeric or categorical to the online models, and its cells as one or the other."""

import datetime
import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.frames.columns import Column
from logmark._core.frames.scalars import as_number, cell_kind
from logmark._core.frames.spellings import boolean_spellings
from logmark._core.frames.times import elapsed, microseconds
from logmark.online.features.hashing import level_text, of_series, of_texts

FEW = 200  # below this many cells, Python strings cost less than setting up the Arrow stream
SLOT_BITS = 12  # the top bits of a fingerprint, which tell all spellings of false and true apart


def is_numeric(cell: Any) -> bool | None:
    """Whether a cell starts a numeric column, as numbers, dates and durations do. None if it is missing."""
    kind = cell_kind(cell)
    return kind and kind not in ("category", "boolean") and not isinstance(cell, datetime.time)


def first_cell(column: Column) -> Any:
    """The cell that decides a column's kind. That of a categorical dtype is text."""
    if column.is_nested:
        raise InputError(f"Column {column.name!r} holds {column.values.dtype}, not numbers or text.")
    return level_text(column.first()) if column.is_categorical else column.first()


def number_of(cell: Any, name: str, row: int = 0) -> float:
    """A cell of a numeric column. Dates and durations count in seconds."""
    if (kind := cell_kind(cell)) is None:
        return math.nan
    if kind not in ("time", "duration") or isinstance(cell, datetime.time):
        return as_number(cell, name, row)
    if isinstance(cell, np.generic):
        return float(microseconds(np.array([cell]))[0]) / 1e6
    return elapsed(cell).total_seconds()


def time_of(cell: Any, name: str, row: int = 0) -> float:
    """Like `number_of`, and ISO 8601 text is a time too."""
    if isinstance(cell, str):
        try:
            return elapsed(datetime.datetime.fromisoformat(cell)).total_seconds()
        except ValueError:
            raise InputError(f"Column {name!r} must hold times, but row {row} is {cell!r}.") from None
    return number_of(cell, name, row)


def numbers_of(column: Column, *, times: bool = False) -> Array:
    """A whole column as by `number_of`, or with `times` as by `time_of`."""
    if column.kind in ("number", "boolean"):
        return column.numbers()
    if column.time_type not in (None, "time"):
        return microseconds(column.times()) / 1e6
    convert = time_of if times else number_of
    return np.array([convert(cell, column.name, row) for row, cell in enumerate(column.cells())], float)


def checked_row(row: Any) -> Mapping[Any, Any]:
    if not isinstance(row, Mapping):
        raise InputError(f"A row must be a dict of column names and values, not a {type(row).__name__}.")
    return row


def is_row(data: Any) -> bool:
    """Whether it is a dict of cells rather than of columns."""
    return isinstance(data, Mapping) and all(
        isinstance(cell, str) or not hasattr(cell, "__len__") for cell in data.values()
    )


def respelled(cells: Sequence[Any], spellings: Sequence[dict[Any, str]]) -> Sequence[Any]:
    """Each cell as its own table of `boolean_spellings` has it, if it does."""
    try:
        return list(map(dict.get, spellings, cells, cells))
    except TypeError:  # an unhashable cell
        return cells


@cache
def _fingerprint_table(booleans: tuple[str, str]) -> tuple[Array, Array, Array]:
    """The pair's fingerprints; and by slot, those of every spelling and of what it becomes."""
    spellings = boolean_spellings(booleans)
    given, wanted = of_texts(list(spellings)), of_texts(list(spellings.values()))
    old, new = np.zeros((2, 2**SLOT_BITS), np.int64)
    old[given >> (64 - SLOT_BITS)], new[given >> (64 - SLOT_BITS)] = given, wanted
    return of_texts(booleans), old, new


class HashedColumn:
    """A categorical column as fingerprints, read in blocks. `booleans` is its spelling of false and true."""

    def __init__(self, column: Column, booleans: tuple[str, str] | None) -> None:
        self.booleans = booleans
        self.codes: Array | None = None
        self.series = column.arrow_text() if len(column) > FEW else None
        if self.series is not None:
            return
        if len(column) <= FEW or column.holds_objects:
            self.cells = column.cells()
        else:
            coded = column.codes()
            self.codes, self.cells = coded.codes, [*coded.levels, None]
        try:
            self.hashes = of_texts(self.cells)
        except InputError as error:
            raise type(error)(f"Column {column.name!r}: {error}") from None
        self._respell(self.hashes)

    def _respell(self, hashes: Array) -> None:
        if self.booleans:
            own, old, new = _fingerprint_table(self.booleans)
            if np.count_nonzero(hashes == own[0]) + np.count_nonzero(hashes == own[1]) < np.count_nonzero(
                hashes
            ):
                slots = hashes >> (64 - SLOT_BITS)
                found = old.take(slots) == hashes
                hashes[found] = new.take(slots[found])

    def fingerprints(self, start: int, stop: int, out: Array) -> None:
        if self.series is not None:
            of_series(self.series.slice(start, stop - start), out)
            self._respell(out)
        else:
            out[:] = self.hashes[start:stop] if self.codes is None else self.hashes[self.codes[start:stop]]

    def texts(self, rows: Array) -> Sequence[Any]:
        """The names of these rows' categories."""
        if self.series is not None:
            low = int(rows.min())  # gathering from a slice spares Polars the other chunks
            texts: list[Any] = self.series.slice(low, int(rows.max()) + 1 - low).gather(rows - low).to_list()
        else:
            cells = map(self.cells.__getitem__, (rows if self.codes is None else self.codes[rows]).tolist())
            texts = [cell if type(cell) is str else level_text(cell) for cell in cells]
        return list(map(boolean_spellings(self.booleans).get, texts, texts)) if self.booleans else texts
