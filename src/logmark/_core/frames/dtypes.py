"""What the dtype of a NumPy array, a pandas series or a Polars series says about its values."""

import sys
from decimal import Decimal
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.frames.scalars import ColumnKind

# By NumPy's letter for a kind of dtype, which pandas has too, or by the name of Polars' class.
KINDS: dict[str, ColumnKind] = {
    "i": "number",
    "u": "number",
    "f": "number",
    "b": "boolean",
    "M": "time",
    "m": "duration",
    "Boolean": "boolean",
    "Date": "time",
    "Datetime": "time",
    "Time": "time",
    "Duration": "duration",
}
DATES = ("Date", "date32[day][pyarrow]", "date64[ms][pyarrow]", *(f"datetime64[{unit}]" for unit in "DWMY"))
TIME_TYPES = {"Time": "time"} | dict.fromkeys(DATES, "date")


def is_polars(values: Any) -> bool:
    return type(values).__module__.startswith("polars")


def is_number_matrix(data: Any) -> bool:
    """Whether it is a plain 2-D array of numbers, which needs no reading column by column."""
    return type(data) is np.ndarray and data.ndim == 2 and data.dtype.kind in "iuf"


def is_sparse(data: Any) -> bool:
    """Whether it is one of SciPy's sparse matrices, without importing them."""
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(data))


def dtype_kind(dtype: Any) -> ColumnKind | None:
    """None for Python objects, whose dtype says nothing."""
    if is_polars(dtype):
        return "number" if dtype.is_numeric() else KINDS.get(type(dtype).__name__, "category")
    if dtype.kind != "O":
        return KINDS.get(dtype.kind, "category")
    return None if isinstance(dtype, np.dtype) else "number" if dtype.type is Decimal else "category"


def dtype_time_type(dtype: Any) -> str | None:
    """One of the types that `times.py` lists, or None."""
    if (kind := dtype_kind(dtype)) != "time":
        return "duration" if kind == "duration" else None
    if getattr(getattr(dtype, "pyarrow_dtype", dtype), "tz", None) or getattr(dtype, "time_zone", None):
        return "utc"
    return TIME_TYPES.get(str(dtype), "datetime")


def to_floats(values: Any) -> Array:
    if isinstance(values, np.ndarray):
        return values.astype(np.float64, copy=False)
    if not is_polars(values):
        return np.asarray(values.to_numpy(np.float64, na_value=np.nan))
    values = values.alias("")  # Polars would read a name such as ^a$ as a pattern
    if not values.dtype.is_numeric():
        return np.asarray(values.to_numpy().astype(np.float64))
    return np.asarray(values.cast(float).to_numpy())


def to_times(values: Any, local: bool) -> Array:
    """Dates as datetime64[us], in UTC or on their `local` clock; durations as timedelta64[us]."""
    unit = np.dtype("m8[us]" if dtype_kind(values.dtype) == "duration" else "M8[us]")
    if local and dtype_time_type(values.dtype) == "utc":
        values = (
            values.alias("").dt.replace_time_zone(None) if is_polars(values) else values.dt.tz_localize(None)
        )
    if is_polars(values):
        values = values.to_numpy()
    elif hasattr(values.dtype, "pyarrow_dtype"):
        values = values.array.__arrow_array__().to_numpy()
    elif not isinstance(values, np.ndarray):
        values = values.to_numpy(unit)
    return np.asarray(values, unit)
