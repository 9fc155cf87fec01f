"""Google's visits and journeys: Takeout's Semantic Location History, and the Timeline that a phone exports.

https://locationhistoryformat.com/reference/semantic/ describes the first. Google documents neither.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import polars as pl

from logmark._core.errors import LimitError
from logmark._core.text import counted
from logmark.logs.exports import declare
from logmark.logs.exports import json_items as js
from logmark.logs.exports.export_protocol import DeclaredTable, Export
from logmark.logs.exports.places.google_values import (
    GOOGLE,
    STEP,
    Position,
    degrees_e7,
    degrees_in,
    fixes_table,
    time_at,
)
from logmark.logs.exports.signatures import Head
from logmark.logs.formats.open_file import OpenFile
from logmark.logs.resample.impossible_fixes import WORST_ACCURACY
from logmark.logs.resample.stay_points import STAY
from logmark.logs.timeline import DAY, MINUTE

LONGEST_SEGMENT = 366 * DAY
MOST_YEARS = 50  # of visits, added up
MODES = {
    "on foot": "walk|run|hik|foot",
    "by bicycle": r"\bcycl|bicycle",
    "by air": "fly",
    "by boat": "ferry|boat|sail",
    "by public transport": "bus|train|subway|tram",
    "by road": "vehicle|motor|taxi",
}
POSITION = {"latitude": pl.Float64, "longitude": pl.Float64}
SEGMENT = {"start": pl.Int64, "end": pl.Int64, "offset": pl.Int64, **POSITION}
SEGMENT |= {"name": pl.String, "mode": pl.String, "metres": pl.Float64}  # type: ignore[dict-item]
Time = tuple[int, int | None] | None


@dataclass
class _History:
    """Visits, which have a position; journeys, which have a mode; and the points along the way."""

    segments: list[tuple[Any, ...]] = field(default_factory=list)
    points: list[tuple[int, float, float]] = field(default_factory=list)
    unread: int = 0

    def visit(self, start: Time, end: Time, position: Position | None, name: str | None = None) -> None:
        self._segment(start, end, *(position or (None, None)), name, None, None)

    def journey(self, start: Time, end: Time, kind: str | None, metres: float | None) -> None:
        found = (mode for mode, words in MODES.items() if re.search(words, kind or "", re.IGNORECASE))
        self._segment(start, end, None, None, None, next(found, "by other means"), metres)

    def point(self, time: Time, position: Position | None) -> None:
        if time and position:
            self.points.append((time[0], *position))

    def _segment(self, start: Time, end: Time, *rest: Any) -> None:
        if start and end and 0 <= end[0] - start[0] <= LONGEST_SEGMENT:
            self.segments.append((start[0], end[0], start[1], *rest))
        else:
            self.unread += 1


def _read(file: OpenFile) -> Iterator[DeclaredTable]:
    """The phone's Timeline holds Takeout's years again, with each day's zone but no names of places."""
    history, priority = _History(), 2
    for key, item in js.json_items(file):
        if key == "timelineObjects":
            priority = 1
            _add_takeout(history, item)
        elif key in ("semanticSegments", ""):
            _add_segment(history, item)
        elif (
            key == "rawSignals" and (js.number_at(item, "position", "accuracyMeters") or 0) <= WORST_ACCURACY
        ):
            fix = js.field(item, "position")
            history.point(time_at(fix, "timestamp"), degrees_in(js.field(fix, "LatLng")))
    if history.unread:
        file.notes.append(f"Left out {counted(history.unread, 'segment')} with no readable start and end.")
    segments = pl.DataFrame(history.segments, SEGMENT, orient="row").unique(maintain_order=True).sort("start")
    points = pl.DataFrame(history.points, {"time": pl.Int64, **POSITION}, orient="row")
    yield fixes_table(_fixes(segments, points).select(*POSITION, time=_local("time", segments)), priority)
    # A visit is a row too, so that a week at home is no travel, rather than a gap.
    columns = [
        declare.amount("distance travelled", pl.col("metres").clip(0).fill_null(0) / 1000, "km"),
        declare.duration("travel", "mode"),
    ]
    lasts = pl.col("end") - pl.col("start")
    rows = segments.select("name", "mode", "metres", time=_local("start", segments), lasts=lasts)
    table = partial(DeclaredTable, start="time", duration="lasts", utc=True, step=STEP)
    yield table("travel", rows.drop("name"), columns, priority=priority)
    named = rows.drop("mode", "metres").drop_nulls("name")
    yield table("place names", named, [declare.context("place name", "name")])


def _add_takeout(history: _History, item: Any) -> None:
    visit, journey = js.field(item, "placeVisit"), js.field(item, "activitySegment")
    span = js.field(visit or journey, "duration")
    start, end = time_at(span, "startTimestamp"), time_at(span, "endTimestamp")
    if visit:
        place = js.field(visit, "location")
        position = degrees_e7(place) or degrees_e7(visit, "centerLatE7", "centerLngE7")
        history.visit(start, end, position, _name(place))
    elif journey:
        metres = js.value_at(journey, "distance") or js.value_at(journey, "waypointPath", "distanceMeters")
        history.journey(start, end, js.text_at(journey, "activityType"), metres)
        history.point(start, degrees_e7(js.field(journey, "startLocation")))
        history.point(end, degrees_e7(js.field(journey, "endLocation")))
        for point in js.list_at(journey, "simplifiedRawPath", "points"):
            if (js.number_at(point, "accuracyMeters") or 0) <= WORST_ACCURACY:
                history.point(time_at(point, "timestamp"), degrees_e7(point, "latE7", "lngE7"))


def _name(place: Any) -> str | None:
    """Not that of home, nor a street address, which Google gives to a place that has no name."""
    name, address = js.text_at(place, "name") or "", js.text_at(place, "address") or ""
    home = "HOME" in (js.text_at(place, "semanticType") or "")
    return None if home or (address.startswith(name) and re.search(r"\d", name)) else name or None


def _add_segment(history: _History, item: Any) -> None:
    start, end = time_at(item, "startTime"), time_at(item, "endTime")
    # Android writes all times in the zone that the phone is in now, and the zone of the day beside them.
    if start and (offset := js.number_at(item, "startTimeTimezoneUtcOffsetMinutes")) is not None:
        start = start[0], int(offset) if abs(offset) <= 14 * 60 else start[1]
    if visit := js.field(item, "visit"):
        if not js.number_at(visit, "hierarchyLevel"):  # a deeper one is a shop within a mall
            history.visit(start, end, degrees_in(js.field(visit, "topCandidate", "placeLocation")))
    elif journey := js.field(item, "activity"):
        kind = js.text_at(journey, "topCandidate", "type")
        history.journey(start, end, kind, js.value_at(journey, "distanceMeters"))
        history.point(start, degrees_in(js.field(journey, "start")))
        history.point(end, degrees_in(js.field(journey, "end")))
    for point in js.list_at(item, "timelinePath"):
        time, minutes = time_at(point, "time"), js.number_at(point, "durationMinutesOffsetFromStartTime")
        if start and minutes is not None and 0 <= minutes * MINUTE <= LONGEST_SEGMENT:
            time = start[0] + int(minutes * MINUTE), None
        history.point(time, degrees_in(js.field(point, "point")))


def _fixes(segments: pl.DataFrame, points: pl.DataFrame) -> pl.DataFrame:
    """A fix every few minutes of each visit, and the points that lie outside visits."""
    visits = segments.drop_nulls("latitude")
    if (visits["end"] - visits["start"]).cast(pl.Float64).sum() > MOST_YEARS * 365 * DAY:
        raise LimitError(f"its visits add up to more than {MOST_YEARS} years")
    times = pl.int_ranges("start", pl.max_horizontal("end", pl.col("start") + 1), STAY)
    held = visits.select(times.alias("time"), *POSITION).explode("time").drop_nulls("time")
    latest = visits.select("start", until=pl.col("end").cum_max())
    between = points.sort("time", maintain_order=True).join_asof(latest, left_on="time", right_on="start")
    between = between.filter(pl.col("time") >= pl.col("until").fill_null(0)).select(held.columns)
    fixes = pl.concat([held, between]).sort("time", maintain_order=True)
    offsets = segments.select("start", "offset").drop_nulls()
    return fixes.join_asof(offsets, left_on="time", right_on="start").drop("start")


def _local(name: str, segments: pl.DataFrame) -> pl.Expr:
    """Instants as times with the offset of their day, where the file has any, so that the clock travels."""
    if not segments["offset"].count():
        return pl.col(name).cast(pl.Datetime("us"))
    offset = pl.col("offset").fill_null(strategy="forward").fill_null(segments["offset"].drop_nulls()[0])
    wall = (pl.col(name) + offset * MINUTE).cast(pl.Datetime("us")).dt.to_string("%FT%T%.3f")
    digits = (offset.abs() // 60 * 100 + offset.abs() % 60).cast(pl.String).str.zfill(4)
    return wall + pl.when(offset < 0).then(pl.lit("-")).otherwise(pl.lit("+")) + digits


EXPORTS = (
    Export(GOOGLE, Head(rb'\A\W*"(timelineObjects|semanticSegments|rawSignals)"\s*:\s*\['), _read),
    Export(
        GOOGLE,
        Head(rb'\A\W*\[\s*\{(?s:(?=.*"startTime").*?)"(placeLocation|point|start)"\s*:\s*"geo:'),
        _read,
    ),
)
