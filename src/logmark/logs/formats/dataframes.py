"""pandas, Polars and Arrow frames as plain Polars frames."""

from typing import Any

import polars as pl

from logmark._core.errors import InputError
from logmark.logs.column_names import distinct
from logmark.logs.parsing.column_types import plain


def from_frame(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    elif hasattr(frame, "iloc"):
        frame = _from_pandas(frame.to_frame() if frame.ndim == 1 else frame)
    elif hasattr(frame, "__arrow_c_stream__") and not isinstance(frame, pl.DataFrame):
        frame = pl.DataFrame(frame)
    if not isinstance(frame, pl.DataFrame):
        raise InputError(f"Expected a path or a pandas or Polars frame, not a {type(frame).__name__}.")
    return plain(frame.rename(dict(zip(frame.columns, distinct(frame.columns), strict=True))))


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Column by column, since Polars' own conversion needs pyarrow. An index that says something is kept."""
    index = frame.index
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    columns = [
        (level.name or "time", level.to_series())
        for level in levels
        if level.name not in frame.columns and (level.name is not None or level.dtype.kind not in "iu")
    ] + list(frame.items())
    names = distinct(
        " ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name, _ in columns
    )
    return pl.DataFrame(
        [_series(column).alias(name) for name, (_, column) in zip(names, columns, strict=True)]
    )


def _series(column: Any) -> pl.Series:
    if str(column.dtype).startswith("period"):
        column = column.dt.to_timestamp()
    if column.dtype.kind == "M":
        zone = getattr(column.dtype, "tz", None)
        if zone is None or hasattr(zone, "key") or hasattr(zone, "zone"):
            naive = column if zone is None else column.dt.tz_convert(None)
            times = pl.Series(naive.to_numpy("datetime64[us]"))
            return (
                times if zone is None else times.dt.replace_time_zone("UTC").dt.convert_time_zone(str(zone))
            )
    elif column.dtype.kind == "m":
        return pl.Series(column.to_numpy("timedelta64[us]"))
    elif column.dtype.kind in "iubf":
        return pl.Series(
            column.to_numpy(float, na_value=float("nan")) if column.hasnans else column.to_numpy(),
            nan_to_null=True,
        )
    codes, values = column.factorize()
    return pl.Series([*map(str, values), None], dtype=pl.String).gather(codes % (len(values) + 1))
