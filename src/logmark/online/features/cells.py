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
from logmark._core.jit.decorators import kernel
from logmark.online.features.hashing import level_text, of_series, of_texts

FEW = 200  # below this many cells, Python strings cost less than setting up the Arrow stream
SLOT_BITS = 12  # the top bits of a fingerprint, which tell all spellings of false and true apart


def is_numeric(cell: Any) -> bool | None:
    """Whether a cell starts a numeric column, as numbers, dates and durations do. None if it is missing."""
    kind = cell_kind(cell)
    return kind and kind not in ("category", "boolean") and not isinstance(cell, datetime.time)


def first_cell(column: Column) -> Any:
    """The cell that decides a column's kind. That of a categorical dtype is text."""
    if type(values := column.values) is np.ndarray and values.dtype.kind in "iuf" and values[0] == values[0]:
        return values[0]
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
def other_spellings(booleans: tuple[str, str]) -> frozenset[Any]:
    """The values that spell false or true otherwise than this pair."""
    return frozenset(given for given, own in boolean_spellings(booleans).items() if given != own)


@cache
def _fingerprint_table(booleans: tuple[str, str]) -> tuple[Array, Array]:
    """By slot, the fingerprints of the other spellings and of what each becomes."""
    spellings = boolean_spellings(booleans)
    given, wanted = of_texts(list(spellings)), of_texts(list(spellings.values()))
    given, wanted = given[given != wanted], wanted[given != wanted]
    old, new = np.ones((2, 2**SLOT_BITS), np.int64) << 1  # no fingerprint is 2
    old[given >> (64 - SLOT_BITS)], new[given >> (64 - SLOT_BITS)] = given, wanted
    return old, new


@kernel(allocates=False)
def _replace(hashes: Array, old: Array, new: Array) -> int:
    """Replace the fingerprints that are in `old`, and return how many were."""
    count = 0
    for cell in range(len(hashes)):
        slot = np.uint64(hashes[cell]) >> np.uint64(64 - SLOT_BITS)
        if old[slot] == hashes[cell]:
            hashes[cell], count = new[slot], count + 1
    return count


def respell(hashes: Array, booleans: tuple[str, str] | None) -> bool:
    """Make fingerprints spell false and true as the pair does, in place. Returns whether any changed."""
    return booleans is not None and _replace(hashes, *_fingerprint_table(booleans)) > 0


class HashedColumn:
    """A categorical column as fingerprints, read in blocks. `booleans` is its spelling of false and true."""

    def __init__(self, column: Column, booleans: tuple[str, str] | None) -> None:
        self.booleans, self.is_respelled = booleans, False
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
        self.is_respelled = respell(self.hashes, booleans)

    def fingerprints(self, start: int, stop: int, out: Array) -> None:
        if self.series is not None:
            of_series(self.series.slice(start, stop - start), out)
            self.is_respelled |= respell(out, self.booleans)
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
        if self.booleans and self.is_respelled:
            return list(map(boolean_spellings(self.booleans).get, texts, texts))
        return texts
