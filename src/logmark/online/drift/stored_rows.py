"""A frame's rows as plain data for a model file, and back as a frame of the kind that a stream brings."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from logmark._core.frames.columns import Column, as_table
from logmark._core.frames.scalars import is_missing


def as_plain(rows: Any) -> Any:
    """An array stays as it is, and a narwhals frame becomes a dict of columns."""
    if not isinstance(rows, nw.DataFrame):
        return rows
    return {column.name: _plain_column(column) for column in as_table(rows.to_native()).columns}


def _plain_column(column: Column) -> Any:
    if column.kind == "number" and not column.is_categorical:
        integers = column.integers()
        return np.array(column.numbers() if integers is None else integers)
    if column.time_type not in (None, "time"):
        return np.array(column.times())
    return [None if is_missing(cell) else cell for cell in column.cells()]


def like(frame: Any, rows: Any) -> Any:
    """What `as_plain` gave, in the library and the dtypes of a frame or an array."""
    if not isinstance(rows, dict):
        return rows
    if isinstance(frame, np.ndarray):
        return np.column_stack([np.asarray(values, frame.dtype) for values in rows.values()])
    stored, casts = nw.from_dict(rows, backend=frame.implementation), []
    for name, dtype in frame.schema.items():
        column = nw.col(name)
        if isinstance(dtype, nw.Datetime) and dtype.time_zone:
            column = column.dt.replace_time_zone("UTC").dt.convert_time_zone(dtype.time_zone)
        elif dtype.is_integer():
            column = column.fill_nan(None) if stored.schema[name].is_float() else column
        # pandas joins columns of any dtypes, and its casts would spoil missing cells.
        loose = frame.implementation.is_pandas_like() and dtype != nw.Categorical
        casts.append(column if loose else column.cast(dtype))
    stored = stored.select(casts)
    if frame.implementation.is_pyarrow():  # it has several types for one of narwhals', such as of text
        return nw.from_native(stored.to_native().cast(frame.to_native().schema), eager_only=True)
    return stored
