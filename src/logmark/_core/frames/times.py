"""Dates, times of day and durations as numbers, and back.

A time's type is "date", "datetime" (no zone), "utc" (with a zone), "time" (of day) or "duration".
"""

import math
import re
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import numpy as np

from logmark._core.arrays import Array

MICROSECOND = timedelta(microseconds=1)
EPOCH = datetime(1970, 1, 1)
UTC_EPOCH = EPOCH.replace(tzinfo=UTC)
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


def time_type(value: Time | None) -> str:
    if isinstance(value, datetime):
        return "datetime" if value.tzinfo is None else "utc"
    return "date" if isinstance(value, date) else "time" if isinstance(value, time) else "duration"


def elapsed(value: Time) -> timedelta:
    """The time since 1970, or since midnight. A time without a zone is taken as UTC."""
    if isinstance(value, datetime):
        return value - (UTC_EPOCH if value.tzinfo else EPOCH)
    if isinstance(value, date):
        return value - EPOCH.date()
    return datetime.combine(EPOCH, value, None) - EPOCH if isinstance(value, time) else value


def to_microseconds(value: Time) -> float:
    return elapsed(value) / MICROSECOND


def from_microseconds(number: float, wanted: str) -> Time | None:
    """The inverse of `to_microseconds`, for a time of the wanted type. NaN gives None."""
    if math.isnan(number):
        return None
    if wanted == "duration":
        return number * MICROSECOND
    if wanted == "date":
        return EPOCH.date() + timedelta(round(number / DAY))
    moment = EPOCH + min(max(number * MICROSECOND, datetime.min - EPOCH), datetime.max - EPOCH)
    return moment.time() if wanted == "time" else moment.replace(tzinfo=UTC if wanted == "utc" else None)


def microseconds(times: Array) -> Array:
    """An array of datetime64 or timedelta64 as floats, with NaN for missing."""
    times = times.astype(f"{times.dtype.kind}8[us]", copy=False)
    return np.where(np.isnat(times), np.nan, times.view(np.int64))


def round_time(cut: float, numbers: Array, wanted: str) -> Time | None:
    """The roundest time that splits the microseconds as `cut` does."""
    below, above = numbers[numbers <= cut].max(), numbers[numbers > cut].min()
    near = (
        round((below + above) / 2 / length + off) * length for length in ROUND_LENGTHS for off in (0, -0.5)
    )
    return from_microseconds(float(next((each for each in near if below <= each < above), below)), wanted)
