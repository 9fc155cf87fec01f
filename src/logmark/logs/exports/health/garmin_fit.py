"""Activities in FIT, the binary format of Garmin's and other makers' watches and bicycle computers.

https://developer.garmin.com/fit/file-types/activity/
"""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import polars as pl

from logmark._core.errors import InputError
from logmark.logs.exports import declare
from logmark.logs.exports.export_protocol import DeclaredTable, Export
from logmark.logs.exports.signatures import Head
from logmark.logs.formats.open_file import DAMAGE, OpenFile
from logmark.logs.timeline import SECOND

DEGREES = 180 / 2**31  # in a semicircle, FIT's unit of angle
SENSORS = {
    "enhanced_altitude": ("elevation", "m"),
    "enhanced_speed": ("speed", "m/s"),
    "heart_rate": ("heart rate", "bpm"),
    "cadence": ("cadence", "rpm"),
    "power": ("power", "W"),
    "temperature": ("temperature", "°C"),
}
NUMBERS = {
    "record": ("timestamp", "position_lat", "position_long", *SENSORS),
    "session": ("start_time", "total_elapsed_time", "total_distance"),
}


def _activity(file: OpenFile) -> Iterator[DeclaredTable]:
    records, sessions = _frames(file)
    if records.is_empty() and sessions.is_empty():
        raise InputError(
            "it holds no dated activity. FIT files of settings, plans and all-day monitoring are not read"
        )
    columns = [
        declare.occasional(declare.measurement(name, key, unit))
        for key, (name, unit) in SENSORS.items()
        if records[key].count()
    ]
    if records["position_lat"].count():
        columns += declare.position(pl.col("position_lat") * DEGREES, pl.col("position_long") * DEGREES)
    if columns:
        yield DeclaredTable("sensors", records, columns, start="timestamp", time_format="s", utc=True)
    columns = [
        declare.complete(declare.amount("track distance", pl.col("total_distance") / 1000, "km")),
        declare.context("sport", "sport"),
    ]
    lasts = pl.col("total_elapsed_time") * SECOND
    yield DeclaredTable(
        "sessions", sessions, columns, start="start_time", duration=lasts, time_format="s", utc=True
    )


def _frames(file: OpenFile) -> tuple[pl.DataFrame, pl.DataFrame]:
    rows: dict[str, list[list[float | None]]] = {name: [] for name in NUMBERS}
    sports = []
    for name, fields in _messages(file):
        rows[name].append([_number(fields.get(key), at == 0) for at, key in enumerate(NUMBERS[name])])
        if name == "session":
            sport = fields.get("sport")
            sports.append(sport.replace("_", " ") if isinstance(sport, str) else None)
    records, sessions = (
        pl.DataFrame(rows[name], dict.fromkeys(keys, pl.Float64), orient="row")
        for name, keys in NUMBERS.items()
    )
    sessions = sessions.with_columns(sport=pl.Series(sports, dtype=pl.String))
    return records.drop_nulls("timestamp"), sessions.drop_nulls("start_time")


def _messages(file: OpenFile) -> Iterator[tuple[str, dict[str, Any]]]:
    import fitdecode

    checks = {"check_crc": fitdecode.CrcCheck.RAISE, "error_handling": fitdecode.ErrorHandling.IGNORE}
    try:
        for frame in fitdecode.FitReader(file.stream, **checks):
            if frame.frame_type == fitdecode.FIT_FRAME_DATA and frame.name in NUMBERS:
                yield frame.name, {each.name: each.value for each in frame.fields if each.value is not None}
    except DAMAGE:
        raise
    except Exception as error:  # fitdecode meets damage with errors of many types
        raise InputError(f"it is a damaged FIT file ({error or type(error).__name__})") from None


def _number(value: Any, is_time: bool) -> float | None:
    """A device that never learned the date counts seconds from its start, which are no time."""
    if is_time:
        return value.timestamp() if isinstance(value, datetime) else None
    return float(value) if isinstance(value, int | float) else None


EXPORTS = (Export("FIT", Head(rb"(?s)\A[\x0c\x0e].{7}\.FIT"), _activity),)
