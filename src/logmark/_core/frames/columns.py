"""Frames, arrays and lists as named columns of numbers or codes: the boundary of every engine."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import CellTypeError, InputError, listing


@dataclass(frozen=True)
class Codes:
    """A column as indices into its distinct values. Missing is -1; the order of levels is arbitrary."""

    codes: Array
    levels: list[Any]

    def against(self, index: Mapping[Any, int], unseen: int = -2) -> Array:
        """The column in another numbering; missing stays -1."""
        table = np.array([*(index.get(level, unseen) for level in self.levels), -1], np.int32)
        return table.take(self.codes)

    def sorted(self) -> "Codes":
        """The same column with its levels in order, whichever library held it."""
        levels = sorted(self.levels, key=lambda v: (0, v) if isinstance(v, Real) else (1, str(v)))
        return Codes(self.against({level: code for code, level in enumerate(levels)}), levels)


@dataclass(frozen=True)
class Column:
    """One column, still in the form its owner gave: a NumPy array or a pandas or Polars series."""

    name: str
    values: Any

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_numeric(self) -> bool:
        """Whether it holds numbers; text, categories and booleans do not count."""
        if _is_polars(self.values):
            return bool(self.values.dtype.is_numeric())
        if self.values.dtype == object:
            return all(_is_number(cell) or is_missing(cell) for cell in self.values)
        return self.values.dtype.kind in "iuf"

    def numbers(self) -> Array:
        """Float64 with NaN for missing. It may be a read-only view. Text and infinity are errors."""
        try:
            numbers = _floats(self.values)
        except (TypeError, ValueError):
            numbers = np.array([self._number(cell, row) for row, cell in enumerate(self.values)], float)
        if np.isinf(numbers).any():
            raise InputError(f"Column {self.name!r} holds infinity at row {np.isinf(numbers).argmax()}.")
        return numbers

    def _number(self, cell: Any, row: int) -> float:
        try:
            return np.nan if is_missing(cell) else float(cell)
        except ValueError:
            raise InputError(f"Column {self.name!r} must hold numbers, but row {row} is {cell!r}.") from None

    def codes(self) -> Codes:
        """Every distinct value that occurs as a level, as a Python object."""
        if _is_polars(self.values):
            return _polars_codes(self.values)
        if not isinstance(self.values, np.ndarray):
            codes, levels = self.values.factorize()
            return Codes(codes.astype(np.int32), [_plain(level) for level in levels.tolist()])
        if self.values.dtype == object:
            return _object_codes(self.values)
        if (
            self.values.dtype.kind in "iub"
            and len(self) > 1000
            and self.values.min() >= 0
            and self.values.max() < len(self)
        ):
            return _small_codes(self.values)
        levels, codes = np.unique(self.values, return_inverse=True)
        present = int(np.sum(levels == levels))  # NaN sorts last
        return Codes(np.where(codes < present, codes, -1).astype(np.int32), levels[:present].tolist())


@dataclass(frozen=True)
class Table:
    """Columns of one length. Those of an array are called x0, x1, ... and `named` is false."""

    columns: list[Column]
    named: bool
    rows: int = 0  # only for a table without columns

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else self.rows

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def aligned(self, names: Sequence[str]) -> list[Column]:
        """The columns that a model was fitted on: by name if this table has names, else by position."""
        if not self.named:
            if len(self.columns) != len(names):
                raise InputError(f"The data has {len(self.columns)} columns; the model has {len(names)}.")
            return [Column(name, column.values) for name, column in zip(names, self.columns, strict=True)]
        by_name = {column.name: column for column in self.columns}
        if absent := [name for name in names if name not in by_name]:
            raise InputError(f"The data lacks the columns {listing(absent)}; it has {listing(by_name)}.")
        return [by_name[name] for name in names]


def is_frame(data: Any) -> bool:
    return not isinstance(data, np.ndarray | list | tuple) and nw.dependencies.is_into_dataframe(data)


def as_table(data: Any) -> Table:
    """A pandas, Polars or Arrow frame, a dict of columns, or anything like a 2-D array."""
    if isinstance(data, Mapping) and not hasattr(data, "toarray"):
        return _checked([as_column(values, str(name)) for name, values in data.items()], named=True)
    if nw.dependencies.is_pandas_dataframe(data):
        named = any(isinstance(name, str) for name in data.columns)
        columns = [Column(str(n) if named else f"x{i}", v) for i, (n, v) in enumerate(data.items())]
        return _checked(columns, named)
    if is_frame(data):
        frame = data if _is_polars(data) else nw.from_native(data, eager_only=True).to_polars()
        return Table([Column(series.name, series) for series in frame.get_columns()], named=True)
    array = _array(data)
    if array.ndim != 2:
        raise InputError(
            f"Expected a frame or a 2D array, got a {array.ndim}D array. Reshape your data first."
        )
    return Table([Column(f"x{i}", array[:, i]) for i in range(array.shape[1])], named=False, rows=len(array))


def as_column(values: Any, name: str) -> Column:
    """A series, a list or a 1-D array, such as the labels."""
    if nw.dependencies.is_pandas_series(values) or nw.dependencies.is_polars_series(values):
        return Column(name, values)
    array = _array(values)
    if array.ndim != 1:
        raise InputError(f"{name} must be one column, but its shape is {array.shape}.")
    return Column(name, array)


def _checked(columns: list[Column], named: bool) -> Table:
    names = [column.name for column in columns]
    if len(set(names)) < len(names):
        raise InputError(f"Column names repeat: {listing(sorted({n for n in names if names.count(n) > 1}))}.")
    if len({len(column) for column in columns}) > 1:
        raise InputError(f"Columns differ in length: {listing((c.name, len(c)) for c in columns)}.")
    return Table(columns, named)


def _array(data: Any) -> Array:
    if hasattr(data, "toarray"):
        raise InputError("Sparse input is not supported here; pass data.toarray().")
    if isinstance(data, np.ndarray) and hasattr(data, "filled"):
        return np.asarray(np.ma.filled(data.astype(float if data.dtype.kind in "iuf" else object), np.nan))
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise InputError(f"The rows differ in length: {error}") from error
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported.")
    # NumPy turns the numbers of a mixed list into text.
    return np.array(data, object) if array.dtype.kind == "U" and isinstance(data, list | tuple) else array


def _is_polars(values: Any) -> bool:
    return type(values).__module__.startswith("polars")


def _is_number(cell: Any) -> bool:
    return isinstance(cell, Real) and not isinstance(cell, bool)


def is_missing(cell: Any) -> bool:
    return cell is None or cell is getattr(sys.modules.get("pandas"), "NA", None) or bool(cell != cell)


def _plain(cell: Any) -> Any:
    return cell.item() if isinstance(cell, np.generic) else cell


def _floats(values: Any) -> Array:
    if isinstance(values, np.ndarray):
        return values.astype(np.float64, copy=False)
    if not _is_polars(values):
        return np.asarray(values.to_numpy(np.float64, na_value=np.nan))
    values = values.alias("")
    if not values.dtype.is_numeric():
        return np.asarray(values.to_numpy().astype(np.float64))
    return np.asarray(values.cast(float).to_numpy())


def _polars_codes(series: Any) -> Codes:
    import polars as pl

    series = series.alias("")  # Polars would read a name such as ^a$ as a pattern
    if series.null_count() == len(series):
        return Codes(np.full(len(series), -1, np.int32), [])
    if series.dtype.is_float():
        series = series.fill_nan(None)
    if not isinstance(series.dtype, pl.String | pl.Categorical | pl.Enum):
        levels = series.drop_nulls().unique().sort()
        codes = np.where(
            series.is_null().to_numpy(), -1, levels.search_sorted(series).cast(pl.Int32).to_numpy()
        )
        return Codes(codes.astype(np.int32, copy=False), levels.to_list())
    if series.dtype == pl.String:
        series = series.cast(pl.Categorical(pl.Categories.random()))
    levels = series.unique().drop_nulls()
    physical = levels.to_physical().to_numpy()
    table = np.full(int(physical.max(initial=0)) + 2, -1, np.int32)
    table[physical] = np.arange(len(levels))
    return Codes(table.take(series.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()), levels.to_list())


def _small_codes(values: Array) -> Codes:
    """Whole numbers from 0 up, such as labels, need no sorting."""
    indices = values.astype(np.intp, copy=False)
    present = np.bincount(indices) > 0
    table = np.cumsum(present, dtype=np.int32) - 1
    return Codes(table.take(indices), np.flatnonzero(present).astype(values.dtype).tolist())


def _object_codes(values: Array) -> Codes:
    cells = values.tolist()
    try:
        levels = [cell for cell in dict.fromkeys(cells) if not is_missing(cell)]
    except TypeError as error:
        raise CellTypeError(f"Each cell of this argument must be a string or a number: {error}.") from None
    index = {level: code for code, level in enumerate(levels)}
    codes = np.fromiter((index.get(cell, -1) for cell in cells), np.int32, len(cells))
    return Codes(codes, [_plain(level) for level in levels])
