"""How Google's location exports spell times and positions."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any, TypeAlias

import polars as pl

from logmark.logs.exports import declare
from logmark.logs.exports.export_protocol import DeclaredTable
from logmark.logs.exports.json_items import field, number_at
from logmark.logs.timeline import MINUTE

GOOGLE = "Google Timeline"
STEP = 15 * MINUTE
EPOCH, MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
DEGREES = re.compile(r"(?:geo:)?(-?\d+(?:\.\d+)?)°?, ?(-?\d+(?:\.\d+)?)")
Position: TypeAlias = tuple[float, float]


def time_at(node: Any, key: str) -> tuple[int, int | None] | None:
    """An instant in microseconds, and its offset from UTC in minutes if it gives a local one."""
    try:
        time = datetime.fromisoformat(text := field(node, key))
        offset = None if time.tzinfo is None or text.endswith("Z") else time.utcoffset()
        instant = (time if time.tzinfo else time.replace(tzinfo=UTC)) - EPOCH
        micros, minutes = instant // MICROSECOND, None if offset is None else int(offset.total_seconds() / 60)
    except (TypeError, ValueError):
        count = number_at(node, f"{key}Ms") or number_at(node, key) or 0  # before 2022
        micros, minutes = int(count * (1000 if count > 1e11 else 1_000_000)), None
    return (micros, minutes) if 0 < micros < 1e16 else None


def degrees_e7(node: Any, north: str = "latitudeE7", east: str = "longitudeE7") -> Position | None:
    """Some exports write a negative number as an unsigned one of 32 bits."""
    latitude, longitude = number_at(node, north), number_at(node, east)
    if latitude is None or longitude is None:
        return None
    return (latitude - 2**32 * (latitude > 9e8)) / 1e7, (longitude - 2**32 * (longitude > 18e8)) / 1e7


def degrees_in(node: Any) -> Position | None:
    """From Android's "48.8°, 2.3°", perhaps under `latLng`, or the iPhone's "geo:48.8,2.3"."""
    text = field(node, "latLng") or node
    found = DEGREES.match(text) if isinstance(text, str) else None
    return (float(found[1]), float(found[2])) if found else None


def fixes_table(fixes: pl.DataFrame, priority: int) -> DeclaredTable:
    position = declare.position("latitude", "longitude")
    return DeclaredTable("place", fixes, position, start="time", utc=True, step=STEP, priority=priority)
