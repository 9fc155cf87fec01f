"""pandas, Polars and Arrow frames as plain Polars frames."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl

from logmark._core.errors import InputError
from logmark.logs.column_names import distinct
from logmark.logs.formats.flatten import plain

UNCHECKED_ZONES = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"
_ENVIRONMENT = threading.RLock()


@contextmanager
def any_zone() -> Iterator[None]:
    """Let Polars load the zones that Arrow allows and it does not know. `from_frame` then replaces them."""
    with _ENVIRONMENT:
        ours = UNCHECKED_ZONES not in os.environ
        os.environ.setdefault(UNCHECKED_ZONES, "1")
        try:
            yield
        finally:
            if ours:
                del os.environ[UNCHECKED_ZONES]


def _known_zone(column: pl.Series) -> pl.Series:
    """Times in a zone such as +05:30 as text with that offset, and dateutil's zones by their usual names."""
    dtype = column.dtype
    if not isinstance(dtype, pl.Datetime) or not re.match(r"[-+]|dateutil/", zone := dtype.time_zone or ""):
        return column
    utc = column.to_physical().cast(pl.Datetime(dtype.time_unit))
    if found := re.fullmatch(r"([-+])(\d\d):?(\d\d)", zone):
        return (
            utc.dt.offset_by(f"{found[1].strip('+')}{found[2]}h{found[3]}m").dt.to_string("%FT%T%.f") + zone
        )
    return utc.dt.replace_time_zone("UTC").dt.convert_time_zone(re.sub(r"^dateutil/(.*zoneinfo/)?", "", zone))


def from_frame(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    elif hasattr(frame, "iloc"):
        frame = _from_pandas(frame.to_frame() if frame.ndim == 1 else frame)
    elif hasattr(frame, "__arrow_c_stream__") and not isinstance(frame, pl.DataFrame):
        with any_zone():
            frame = pl.DataFrame(frame)
    if not isinstance(frame, pl.DataFrame):
        raise InputError(f"Expected a path or a pandas or Polars frame, not a {type(frame).__name__}.")
    frame = pl.DataFrame([_known_zone(column) for column in frame])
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
        if zone is None or re.fullmatch(r"UTC|\w+/[\w/+-]+", str(zone)):  # other zones go as text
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
