"""The JSON files of Fitbit's archive and of Google Takeout's Fitbit folder.

Fitbit does not document them. In real archives, steps, distance and heart rate are in UTC, while sleep and
daily values are on the wearer's clock.
"""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from logmark._core.arrays import Array
from logmark._core.text import counted
from logmark.logs.exports import declare
from logmark.logs.exports.export_protocol import DeclaredTable, Export
from logmark.logs.exports.json_items import column_at, json_items, list_at, number_at, text_at
from logmark.logs.exports.signatures import Head
from logmark.logs.formats.open_file import OpenFile
from logmark.logs.resample.intervals import covered
from logmark.logs.timeline import DAY, HOUR, SECOND

NAME, CLOCK = "Fitbit", "%m/%d/%y %H:%M:%S"
SERIES = rb'\A\W*dateTime"\s*:\s*"\d\d/\d\d/\d\d \d\d:\d\d:\d\d"\s*,\s*"value"\s*:\s*'
SLEEP = {"asleep": ["asleep", "light", "deep", "rem"], "deep sleep": ["deep"], "REM sleep": ["rem"]}
SLEEP |= {"graded": ["wake", "light", "deep", "rem"]}  # a nap, or a night on an older device, has no stages


class NamedSeries(Head):
    """Files of steps, distance and calories look alike, and only their names tell them apart."""

    def __init__(self, name: str) -> None:
        super().__init__(SERIES)
        self.name = name

    def match(self, source: OpenFile | pl.DataFrame) -> OpenFile | None:
        file = super().match(source)
        return file if file and re.match(rf"{self.name}\b", file.name) else None


def _series(file: OpenFile, *path: str) -> pl.DataFrame:
    items = list_at(file.document)  # a day or a month
    frame = pl.DataFrame(
        {"dateTime": column_at(items, "dateTime"), "value": column_at(items, "value", *path)}
    )
    return frame.with_columns(value=declare.number("value"))


def _minutes(frame: pl.DataFrame, column: declare.DeclaredColumn, group: str) -> DeclaredTable:
    return DeclaredTable(
        column.name, frame, [column], start="dateTime", time_format=CLOCK, utc=True, step=HOUR, group=group
    )


def _steps(file: OpenFile) -> Iterator[DeclaredTable]:
    yield _minutes(_series(file), declare.amount("steps", "value"), "activity")


def _distance(file: OpenFile) -> Iterator[DeclaredTable]:
    kilometres = pl.col("value") / 100_000  # from centimetres
    yield _minutes(_series(file), declare.amount("distance on foot", kilometres, "km"), "activity")


def _heart_rate(file: OpenFile) -> Iterator[DeclaredTable]:
    """The mean of each minute, since years of readings a few seconds apart would fill the memory."""
    minute = pl.col("dateTime").str.replace(r":\d\d$", ":00")
    frame = _series(file, "bpm").filter(pl.col("value") != 0).group_by(minute, maintain_order=True).mean()
    yield _minutes(frame, declare.reading("heart rate", "value", "bpm"), "heart")


def _resting_heart_rate(file: OpenFile) -> Iterator[DeclaredTable]:
    """Each file is filled up to a year with zeros."""
    frame = _series(file, "value").filter(pl.col("value") != 0)
    columns = [declare.reading("resting heart rate", "value", "bpm")]
    yield DeclaredTable("days", frame, columns, start="dateTime", time_format=CLOCK, step=DAY, group="heart")


def _sleep(file: OpenFile) -> Iterator[DeclaredTable]:
    """Wakes of up to three minutes are in `shortData`, and overlie the stages."""
    rows = [
        (text_at(stage, "dateTime"), number_at(stage, "seconds"), level or text_at(stage, "level"))
        for _, night in json_items(file)
        for key, level in (("data", None), ("shortData", "short wake"))
        for stage in list_at(night, "levels", key)
    ]
    stages = pl.DataFrame(rows, {"start": pl.String, "seconds": pl.Float64, "level": pl.String}, orient="row")
    start = pl.col("start").str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", time_unit="us", strict=False)
    stages = stages.with_columns(start.dt.epoch()).drop_nulls().filter(pl.col("seconds").is_between(0, 1e5))
    if unread := len(rows) - len(stages):
        file.notes.append(f"Left out {counted(unread, 'sleep stage')} with no readable time or length.")
    frame = _pieces(stages.sort("start"))
    tables = {"sleep": (frame, ("asleep", "in bed"))}
    tables["sleep stages"] = frame.filter("graded"), ("deep sleep", "REM sleep")
    for table, (pieces, names) in tables.items():
        columns = [declare.duration(name, name) for name in names]
        used = pieces.select("start", "length", *names)
        yield DeclaredTable(table, used, columns, start="start", duration="length", step=HOUR, group="sleep")


def _pieces(stages: pl.DataFrame) -> pl.DataFrame:
    """The time in bed, cut wherever a stage or a wake starts or ends."""
    starts = stages["start"].to_numpy()
    ends = starts + (stages["seconds"] * SECOND).cast(pl.Int64).to_numpy()
    cuts = np.union1d(starts, ends)

    def inside(which: pl.Series) -> Array:
        return np.diff(covered(starts[which.to_numpy()], ends[which.to_numpy()], cuts)) > 0

    short = stages["level"] == "short wake"
    pieces = {name: inside(stages["level"].is_in(levels)) & ~inside(short) for name, levels in SLEEP.items()}
    pieces |= {"in bed": inside(~short), "start": cuts[:-1].view("datetime64[us]"), "length": np.diff(cuts)}
    return pl.DataFrame(pieces).filter("in bed")


EXPORTS = (
    Export(NAME, NamedSeries("steps"), _steps),
    Export(NAME, NamedSeries("distance"), _distance),
    Export(NAME, Head(SERIES + rb'\{\s*"bpm"'), _heart_rate),
    Export(NAME, NamedSeries("resting_heart_rate"), _resting_heart_rate),
    Export(NAME, Head(rb'\A[^\w{]*\[\s*\{[^{}]{0,999}"dateOfSleep"[^{}]{0,999}"levels"'), _sleep),
)
