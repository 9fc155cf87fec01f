"""Columns of dates, times and durations as microseconds, and back."""

import re
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.frames.columns import Column

TICK = timedelta(microseconds=1)
EPOCH = datetime(1970, 1, 1)
DAY = 86_400_000_000
ROUND_LENGTHS = DAY, DAY // 24, 60_000_000, 1_000_000, 1000, 1
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")

Time = date | time | timedelta


def as_time(cell: Any) -> Time | None:
    """A date, time or duration, also from text such as 2024-01-31 18:30. None for anything else."""
    if isinstance(cell, str) and (found := ISO_DATE.fullmatch(cell)):
        try:
            return datetime.fromisoformat(cell) if found[1] else date.fromisoformat(cell)
        except ValueError:
            return None
    return cell if isinstance(cell, Time) else None


def kind_of(value: Time | None) -> str:
    if isinstance(value, datetime):
        return "datetime" if value.tzinfo is None else "utc"
    return "date" if isinstance(value, date) else "time" if isinstance(value, time) else "duration"


def typed_kind(column: Column) -> str | None:
    """The kind of a column whose type is one of NumPy's for times, or converts to one."""
    dtype = column.values.dtype
    if hasattr(dtype, "pyarrow_dtype"):  # these are read cell by cell
        return None
    letter = {"Date": "M", "Datetime": "M", "Duration": "m"}.get(type(dtype).__name__)
    letter = letter or getattr(dtype, "kind", None)
    if letter != "M":
        return "duration" if letter == "m" else None
    if getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None):
        return "utc"
    return "date" if str(dtype) in ("Date", "datetime64[D]") else "datetime"


def to_number(value: Time) -> float:
    """Microseconds: since 1970, since midnight, or of a duration."""
    if isinstance(value, time):
        value = datetime.combine(EPOCH, value, None)
    if isinstance(value, date) and not isinstance(value, datetime):
        value = datetime.combine(value, time())
    if isinstance(value, datetime):
        value = value - EPOCH.replace(tzinfo=value.tzinfo and UTC)
    return value / TICK


def from_number(number: float, kind: str) -> Time | None:
    if number != number:
        return None
    if kind == "duration":
        return number * TICK
    if kind == "date":
        return EPOCH.date() + timedelta(round(number / DAY))
    moment = EPOCH + min(max(number * TICK, datetime.min - EPOCH), datetime.max - EPOCH)
    return moment.time() if kind == "time" else moment.replace(tzinfo=UTC if kind == "utc" else None)


def to_numbers(column: Column, kind: str) -> Array:
    """A column that the model knows as times of this kind. Missing is NaN."""
    if typed := typed_kind(column):
        if not _comparable(typed, kind):
            raise InputError(f"Column {column.name!r} must hold {_plural(kind)}, not {_plural(typed)}.")
        values = np.asarray(column.values, "m8[us]" if kind == "duration" else "M8[us]")
        return np.where(np.isnat(values), np.nan, values.view(np.int64))
    found, numbers = column.codes(), []
    for level in found.levels:
        if (value := as_time(level)) is None or not _comparable(kind_of(value), kind):
            raise InputError(f"Column {column.name!r} must hold {_plural(kind)}, but it has {level!r}.")
        numbers.append(to_number(value))
    return np.array([*numbers, np.nan]).take(found.codes)


def round_time(cut: float, numbers: Array, kind: str) -> Time | None:
    """The roundest time that parts the numbers as `cut` does."""
    below, above = numbers[numbers <= cut].max(), numbers[numbers > cut].min()
    near = (
        round((below + above) / 2 / length + off) * length for length in ROUND_LENGTHS for off in (0, -0.5)
    )
    return from_number(float(next((each for each in near if below <= each < above), below)), kind)


def _plural(kind: str) -> str:
    return {"duration": "durations", "time": "times of day"}.get(kind, "dates")


def _comparable(kind: str, other: str) -> bool:
    return _plural(kind) == _plural(other)
