"""Whether a column holds numbers or levels, and its cells as one or the other."""

import datetime
import math
from collections.abc import Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import CellTypeError, InputError
from logmark._core.frames.columns import Column
from logmark._core.frames.scalars import is_missing
from logmark.online.features.hashing import level_text, of_series, of_texts

EPOCH = datetime.datetime(1970, 1, 1)
MOMENTS = (datetime.date, datetime.timedelta, np.datetime64, np.timedelta64)
FEW = 200  # below this many cells, Python strings cost less than setting up the Arrow stream


def is_number(cell: Any) -> bool | None:
    """Whether a cell starts a numeric column, as numbers and times do. None if it is missing."""
    if isinstance(cell, str | bool):
        return False
    if isinstance(cell, (float, Real, Decimal, *MOMENTS)):
        return True if cell == cell else None
    return None if not hasattr(cell, "__len__") and is_missing(cell) else False


def as_number(cell: Any, name: str, row: int = 0) -> float:
    """A cell of a numeric column. A time counts in seconds, and one without a zone is taken as UTC."""
    if is_number(cell) is None:
        return math.nan
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return float(_seconds(np.array([cell]))[0])
    if isinstance(cell, datetime.datetime):
        return cell.timestamp() if cell.tzinfo else (cell - EPOCH).total_seconds()
    if isinstance(cell, datetime.date):
        return (cell - EPOCH.date()).total_seconds()
    if isinstance(cell, datetime.timedelta):
        return cell.total_seconds()
    try:
        number = float(cell)
    except ValueError:
        raise InputError(f"Column {name!r} must hold numbers, but row {row} is {cell!r}.") from None
    except TypeError as error:
        raise CellTypeError(f"Column {name!r} must hold numbers, but at row {row} {error}.") from None
    except OverflowError:
        number = math.inf
    if math.isinf(number):
        raise InputError(f"Column {name!r} holds infinity at row {row}.")
    return number


def as_time(cell: Any, name: str, row: int = 0) -> float:
    """Like `as_number`, and ISO 8601 text is a time too."""
    if isinstance(cell, str):
        try:
            cell = datetime.datetime.fromisoformat(cell)
        except ValueError:
            raise InputError(f"Column {name!r} must hold times, but row {row} is {cell!r}.") from None
    return as_number(cell, name, row)


def checked_row(row: Any) -> Mapping[Any, Any]:
    if not isinstance(row, Mapping):
        raise InputError(f"A row must be a dict of column names and values, not a {type(row).__name__}.")
    return row


def is_row(data: Any) -> bool:
    """Whether it is a dict of cells rather than of columns."""
    return isinstance(data, Mapping) and all(
        isinstance(cell, str) or not hasattr(cell, "__len__") for cell in data.values()
    )


def _is_polars(values: Any) -> bool:
    return hasattr(values, "null_count")


def _is_text(series: Any) -> bool:
    return type(series.dtype).__name__ == "String"


def _seconds(times: Array) -> Array:
    ticks = times.astype("M8[us]" if times.dtype.kind == "M" else "m8[us]")
    return np.where(np.isnat(ticks), np.nan, ticks.view(np.int64) / 1e6)


def holds_numbers(column: Column) -> bool | None:
    """`is_number` of the first cell that is not missing."""
    values = column.values
    if _is_polars(values):
        if values.dtype.is_nested():
            raise InputError(f"Column {column.name!r} holds {values.dtype}, not numbers or text.")
        if values.null_count() == len(values):
            return None
        if _is_text(values):
            return False
        values = values.alias("").drop_nulls() if values.has_nulls() else values
    if hasattr(values.dtype, "ordered"):  # a pandas category
        return False if values.notna().any() else None
    cells = getattr(values, "array", values)
    if len(cells) and (first := is_number(cells[0])) is not None:
        return first
    if column.is_numeric:
        return None if np.isnan(column.numbers()).all() else True
    return next((kind for kind in map(is_number, cells) if kind is not None), None)


def numbers_of(column: Column, *, times: bool = False) -> Array:
    values = column.values
    if _is_polars(values):
        if values.dtype.is_numeric():
            return column.numbers()
        values = values.to_numpy()
    elif values.dtype.kind in "Mm" and not isinstance(values, np.ndarray):
        values = values.to_numpy(f"{values.dtype.kind}8[us]")
    if values.dtype.kind in "Mm":
        return _seconds(values)
    if values.dtype.kind in "iufb":
        return column.numbers()
    convert = as_time if times else as_number
    return np.array([convert(cell, column.name, row) for row, cell in enumerate(values.tolist())], float)


class Levels:
    """A column of levels, read in blocks."""

    def __init__(self, column: Column) -> None:
        values = column.values
        self.series: Any = None
        self.codes: Array | None = None
        if (
            getattr(values.dtype, "storage", None) == "pyarrow"
            and values.dtype.kind in "OU"
            and len(values) > FEW
        ):
            import polars as pl

            values = pl.Series(values.array.__arrow_array__())
        if _is_polars(values) and _is_text(values) and len(values) > FEW:
            self.series = values.alias("")  # Polars would read a name such as ^a$ as a pattern
            return
        plain = str(values.dtype) in ("object", "str", "string", "String", "Object")
        if len(values) <= FEW or plain:
            cells = values.to_list() if _is_polars(values) else values.tolist()
        else:
            coded = column.codes()
            self.codes, cells = coded.codes, [*coded.levels, None]
        self.cells = cells
        try:
            self.prints = of_texts(cells)
        except InputError as error:
            raise type(error)(f"Column {column.name!r}: {error}") from None

    def fingerprints(self, start: int, stop: int, out: Array) -> None:
        if self.series is not None:
            of_series(self.series.slice(start, stop - start), out)
        else:
            out[:] = self.prints[start:stop] if self.codes is None else self.prints[self.codes[start:stop]]

    def texts(self, rows: Array) -> list[Any]:
        if self.series is not None:
            low = int(rows.min())  # gathering from a slice spares Polars the other chunks
            return self.series.slice(low, int(rows.max()) + 1 - low).gather(rows - low).to_list()  # type: ignore[no-any-return]
        cells = map(self.cells.__getitem__, (rows if self.codes is None else self.codes[rows]).tolist())
        return [cell if type(cell) is str else level_text(cell) for cell in cells]
