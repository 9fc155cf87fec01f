"""The JSON files of Fitbit's archive and of Google Takeout's Fitbit folder.

Fitbit does not document them. In real archives, steps, distance and heart rate are in UTC, while sleep and
daily values are on the wearer's clock.
"""

import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from logmark.logs.exports import declare
from logmark.logs.exports.export_protocol import DeclaredTable, Export
from logmark.logs.exports.json_items import json_items, list_at, number_at, text_at
from logmark.logs.exports.signatures import Head
from logmark.logs.formats.open_file import OpenFile
from logmark.logs.timeline import DAY, HOUR, SECOND

NAME, CLOCK = "Fitbit", "%m/%d/%y %H:%M:%S"
SERIES = rb'\A\W*dateTime"\s*:\s*"\d\d/\d\d/\d\d \d\d:\d\d:\d\d"\s*,\s*"value"\s*:\s*'
STAGES = {"asleep": ["asleep", "light", "deep", "rem"], "deep sleep": ["deep"], "REM sleep": ["rem"]}


class NamedSeries(Head):
    """Files of steps, distance and calories look alike, and only their names tell them apart."""

    def __init__(self, name: str) -> None:
        super().__init__(SERIES)
        self.name = name

    def match(self, source: OpenFile | pl.DataFrame) -> OpenFile | None:
        file = super().match(source)
        return file if file and re.match(rf"{self.name}\b", file.name) else None


def _series(file: OpenFile, *path: str) -> pl.DataFrame:
    rows = [(text_at(item, "dateTime"), number_at(item, "value", *path)) for _, item in json_items(file)]
    return pl.DataFrame(rows, {"dateTime": pl.String, "value": pl.Float64}, orient="row")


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
    frame = _series(file, "bpm").filter(pl.col("value") > 0).group_by(minute, maintain_order=True).mean()
    yield _minutes(frame, declare.reading("heart rate", "value", "bpm"), "heart")


def _resting_heart_rate(file: OpenFile) -> Iterator[DeclaredTable]:
    """Each file is filled up to a year with zeros."""
    frame = _series(file, "value").filter(pl.col("value") > 0)
    columns = [declare.reading("resting heart rate", "value", "bpm")]
    yield DeclaredTable("days", frame, columns, start="dateTime", time_format=CLOCK, step=DAY, group="heart")


def _sleep(file: OpenFile) -> Iterator[DeclaredTable]:
    rows = [_stage(stage) for _, night in json_items(file) for stage in list_at(night, "levels", "data")]
    frame = pl.DataFrame(
        rows, {"dateTime": pl.String, "level": pl.String, "seconds": pl.Float64}, orient="row"
    )
    columns = [declare.duration(name, pl.col("level").is_in(levels)) for name, levels in STAGES.items()]
    columns.append(declare.duration("in bed"))
    yield DeclaredTable(
        "sleep", frame, columns, start="dateTime", duration=pl.col("seconds") * SECOND, step=HOUR
    )


def _stage(stage: Any) -> tuple[str | None, str | None, float | None]:
    return text_at(stage, "dateTime"), text_at(stage, "level"), number_at(stage, "seconds")


EXPORTS = (
    Export(NAME, NamedSeries("steps"), _steps),
    Export(NAME, NamedSeries("distance"), _distance),
    Export(NAME, Head(SERIES + rb'\{\s*"bpm"'), _heart_rate),
    Export(NAME, NamedSeries("resting_heart_rate"), _resting_heart_rate),
    Export(NAME, Head(rb'\A[^\w{]*\[\s*\{\s*"logId"[^{}]{0,99}"dateOfSleep"[^{}]{0,999}"levels"'), _sleep),
)
