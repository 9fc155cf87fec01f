"""Frames, arrays and lists as named columns of numbers or codes: the boundary of every engine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, listing
from logmark._core.frames.codes import Codes, factorize
from logmark._core.frames.dtypes import dtype_kind, dtype_time_type, is_polars, to_floats, to_times
from logmark._core.frames.scalars import ColumnKind, as_number, cell_kind


@dataclass(frozen=True)
class Column:
    """One column, still in the form its owner gave: a NumPy array or a pandas or Polars series."""

    name: str
    values: Any

    def __len__(self) -> int:
        return len(self.values)

    @property
    def kind(self) -> ColumnKind:
        """By the dtype. Python objects are numbers if all that are present are, and else categories."""
        if kind := dtype_kind(self.values.dtype):
            return kind
        return "number" if all(cell_kind(cell) in ("number", None) for cell in self.values) else "category"

    @cached_property
    def polars_type(self) -> str | None:
        """The class of a Polars column's dtype, by name. Polars builds an Enum anew each time it is asked."""
        return type(self.values.dtype).__name__ if is_polars(self.values) else None

    @property
    def is_numeric(self) -> bool:
        return self.kind == "number"

    @property
    def time_type(self) -> str | None:
        """For a dtype of times or durations, one of the types that `times.py` lists."""
        return dtype_time_type(self.values.dtype)

    @property
    def is_categorical(self) -> bool:
        """Whether its dtype is a categorical one, as opposed to plain text."""
        return type(self.values.dtype).__name__ in ("CategoricalDtype", "Categorical", "Enum")

    @property
    def is_nested(self) -> bool:
        """Whether its dtype is one of lists or records."""
        dtype = self.values.dtype
        if is_polars(dtype):
            return bool(dtype.is_nested())
        return hasattr(dtype, "pyarrow_dtype") and dtype.type in (list, dict)

    def first(self) -> Any:
        """The first cell that is not missing, or None."""
        values = self.values
        if polars := is_polars(values):
            if (nulls := values.null_count()) == len(values):
                return None
            values = values.slice(values.alias("").is_not_null().arg_max()) if nulls else values
        cells = values if polars else getattr(values, "array", values)
        if len(cells) and cell_kind(cell := cells[0]):
            return cell
        if dtype_kind(values.dtype) == "number":
            present = np.flatnonzero(~np.isnan(self.numbers()))
        elif hasattr(values, "notna"):
            present = np.flatnonzero(values.notna())
        else:
            return next(filter(cell_kind, cells), None)
        return cells[int(present[0])] if len(present) else None

    def cells(self) -> list[Any]:
        return self.values.to_list() if is_polars(self.values) else self.values.tolist()  # type: ignore[no-any-return]

    def numbers(self) -> Array:
        """Float64 with NaN for missing. It may be a read-only view. Cells are read as by `as_number`."""
        try:
            numbers = to_floats(self.values)
        except (TypeError, ValueError, OverflowError):
            return np.array([as_number(cell, self.name, row) for row, cell in enumerate(self.cells())], float)
        if np.isinf(numbers).any():
            raise InputError(f"Column {self.name!r} holds infinity at row {np.isinf(numbers).argmax()}.")
        return numbers

    def integers(self) -> Array | None:
        """A column of integers without gaps, in its own dtype and with no copy. None for any other."""
        values = self.values
        if is_polars(values):
            fits = values.dtype.is_integer() and not type(values.dtype).__name__.endswith("128")
            return values.to_numpy() if fits and not values.has_nulls() else None
        if values.dtype.kind not in "iu":
            return None
        array: Array = values if isinstance(values, np.ndarray) else values.to_numpy()
        return array if array.dtype.kind in "iu" else None

    def times(self, *, local: bool = False) -> Array:
        """Typed dates as datetime64[us], in UTC or on the `local` clock; durations as timedelta64[us]."""
        return to_times(self.values, local)

    def arrow_text(self) -> Any:
        """Text that is held in Arrow's buffers, as a Polars series. None for any other column."""
        values, dtype = self.values, self.values.dtype
        if getattr(dtype, "storage", None) == "pyarrow" and dtype.kind in "OU":
            import polars as pl

            values = pl.Series(values.array.__arrow_array__())
        return values.alias("") if is_polars(values) and type(values.dtype).__name__ == "String" else None

    @property
    def holds_objects(self) -> bool:
        """Whether its cells are Python objects already, so that `cells` is cheap."""
        dtype = self.values.dtype
        return getattr(dtype, "storage", None) == "python" or str(dtype) in ("object", "Object")

    def declared_codes(self, most: int) -> Codes | None:
        """A categorical column against its dtype's own list of up to `most` categories, without hashing."""
        values = self.values
        categories: Any = getattr(values.dtype, "categories", None)
        if not hasattr(categories, "to_list") or not 0 < len(categories) <= most:
            return None
        if not is_polars(values):
            return Codes(values.array.codes, categories.to_list())
        codes = values.alias("").to_physical().to_numpy()
        if codes.dtype.kind == "f":  # nulls arrive as NaN
            codes = np.fmax(codes, -1).astype(np.int16)
        return Codes(codes, categories.to_list())

    def codes(self) -> Codes:
        """Every distinct value that occurs as a level, as a Python object."""
        return factorize(self.values)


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


@cache
def _narwhals() -> Any:
    """A command meets only NumPy and Polars, and is spared the import."""
    return import_module("narwhals.stable.v2")


def _is_foreign(data: Any) -> bool:
    return not isinstance(data, np.ndarray | list | tuple) and not is_polars(data)


def is_frame(data: Any) -> bool:
    if _is_foreign(data):
        return _narwhals().dependencies.is_into_dataframe(data)  # type: ignore[no-any-return]
    return type(data).__name__ == "DataFrame"


def is_series(data: Any) -> bool:
    if _is_foreign(data):
        known = _narwhals().dependencies
        return known.is_pandas_series(data) or known.is_polars_series(data)  # type: ignore[no-any-return]
    return type(data).__name__ == "Series"


def as_table(data: Any) -> Table:
    """A pandas, Polars or Arrow frame, a dict of columns, or anything like a 2-D array."""
    if isinstance(data, Mapping) and not hasattr(data, "toarray"):
        return _checked([as_column(values, str(name)) for name, values in data.items()], named=True)
    if _is_foreign(data) and _narwhals().dependencies.is_pandas_dataframe(data):
        named = any(isinstance(name, str) for name in data.columns)
        columns = [Column(str(n) if named else f"x{i}", v) for i, (n, v) in enumerate(data.items())]
        return _checked(columns, named)
    if is_frame(data):
        frame = data if is_polars(data) else _narwhals().from_native(data, eager_only=True).to_polars()
        return Table([Column(series.name, series) for series in frame.get_columns()], named=True)
    array = _array(data)
    if array.ndim != 2:
        raise InputError(
            f"Expected a frame or a 2D array, got a {array.ndim}D array. Reshape your data first."
        )
    return Table([Column(f"x{i}", array[:, i]) for i in range(array.shape[1])], named=False, rows=len(array))


def as_column(values: Any, name: str) -> Column:
    """A series, a list or a 1-D array, such as the labels."""
    if is_series(values):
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
