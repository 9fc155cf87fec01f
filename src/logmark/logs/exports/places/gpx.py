"""GPX 1.0 and 1.1: timed track points, with their sensors' readings. https://www.topografix.com/GPX/1/1/"""

from collections.abc import Iterator
from xml.parsers import expat

import numpy as np
import polars as pl

from logmark._core.errors import InputError, LimitError
from logmark._core.text import counted, vocabulary
from logmark.logs.exports import declare
from logmark.logs.exports.declare import DeclaredColumn
from logmark.logs.exports.export_protocol import DeclaredTable, Export
from logmark.logs.exports.signatures import Head
from logmark.logs.formats.open_file import OpenFile
from logmark.logs.parsing.datetimes import from_text
from logmark.logs.resample.stay_points import Trajectory

DEEPEST, MOST_FIELDS, LONGEST_TEXT = 50, 50, 1000
READINGS = {
    "ele": ("elevation", "m"),
    "hr": ("heart rate", "bpm"),
    "heartrate": ("heart rate", "bpm"),
    "cad": ("cadence", "rpm"),
    "cadence": ("cadence", "rpm"),
    "power": ("power", "W"),
    "atemp": ("temperature", "°C"),
    "wtemp": ("water temperature", "°C"),
}
# The receiver's own state, and what `movement` already says.
HOUSEKEEPING = vocabulary(
    "fix sat hdop vdop pdop magvar geoidheight ageofdgpsdata dgpsid course bearing speed distance hacc vacc "
    "accuracy src sym name cmt desc type text url urlname lat lon time segment track"
)


class _Points:
    """Expat's handlers. Elements go by their names without a prefix."""

    def __init__(self) -> None:
        self.parts: list[pl.DataFrame] = []
        self.rows: list[dict[str, str | None]] = []
        self.fields = dict.fromkeys(("track", "segment", "lat", "lon", "time"), pl.String)
        self.path, self.text, self.segment = [""], "", 0
        self.names: dict[str, str] = {}  # by track
        self.track, self.point = 0, dict[str, str | None]()

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self.path.append(name := tag.rpartition(":")[2].lower())
        self.text = ""
        self.track += name == "trk"
        self.segment += name in ("trk", "trkseg")
        if len(self.path) > DEEPEST:
            raise LimitError(f"its elements are nested more than {DEEPEST} deep")
        if name == "trkpt":
            self.point = {"track": str(self.track), "segment": str(self.segment)}
            self.point |= {axis: attributes.get(axis) for axis in ("lat", "lon")}

    def characters(self, text: str) -> None:
        self.text = (self.text + text).lstrip()[:LONGEST_TEXT]

    def end(self, _: str) -> None:
        name, text, self.text = self.path.pop(), self.text.strip(), ""
        if name == "trkpt":
            self.rows.append(self.point)
            self.point = {}
            if len(self.rows) == 100_000:
                self.flush()
        elif self.point and text and (name in self.fields or len(self.fields) < MOST_FIELDS):
            self.fields[name] = pl.String
            self.point.setdefault(name, text)
        elif name == "name" and self.path[-1] == "trk":
            self.names[str(self.track)] = text

    def flush(self) -> None:
        self.parts.append(pl.DataFrame(self.rows, self.fields))
        self.rows = []


def _refuse_entities(*_: object) -> None:
    raise InputError("it declares XML entities, which GPX has no use for")


def _tracks(file: OpenFile) -> Iterator[DeclaredTable]:
    points, parser = _Points(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = points.start, points.end
    parser.CharacterDataHandler, parser.EntityDeclHandler = points.characters, _refuse_entities
    try:
        file.stream.read(len(file.head) - len(file.head.lstrip()))  # XML allows no blank line at the top
        parser.ParseFile(file.stream)
    except InputError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise InputError(f"it is not valid XML ({error})") from None
    points.flush()
    every = pl.concat(points.parts, how="diagonal")
    frame = every.drop_nulls("time").with_columns(lat=declare.number("lat"), lon=declare.number("lon"))
    if frame.is_empty():
        raise InputError("it has no track points with times; a planned route or a list of places is no log")
    if untimed := len(every) - len(frame):
        file.notes.append(f"Left out {counted(untimed, 'track point')} with no time.")
    columns: dict[str, DeclaredColumn] = {}
    for field in (name for name in frame.columns if name not in HOUSEKEEPING):
        name, unit = READINGS.get(field, (field, ""))
        if frame[field].cast(pl.Float64, strict=False).count():  # an app's extension may hold words
            columns.setdefault(
                name, declare.occasional(declare.measurement(name, declare.number(field), unit))
            )
    fixes = frame.drop("track", "segment")
    declared = [*declare.position("lat", "lon"), *columns.values()]
    yield DeclaredTable("place", fixes, declared, start="time", utc=True)
    yield _summaries(frame, points.names)


def _summaries(points: pl.DataFrame, names: dict[str, str]) -> DeclaredTable:
    """A row for each segment of a track: its span, its length and the track's name."""
    times = from_text(points["time"], "yearfirst", None, False)
    instants = times.written - (0 if times.offset is None else times.offset.fill_null(0))
    points = points.with_columns(instant=instants)
    rows = []
    for own in points.drop_nulls("instant").sort("instant", maintain_order=True).partition_by("segment"):
        at = own["instant"].to_numpy()
        length = Trajectory.of_fixes(at, np.column_stack([own["lat"], own["lon"]])).length()
        rows.append((own["time"][0], int(at[-1] - at[0]), length, names.get(own["track"][0])))
    schema = {"time": pl.String, "lasts": pl.Int64, "km": pl.Float64, "name": pl.String}
    columns = [
        declare.complete(declare.amount("track distance", "km", "km")),
        declare.context("track name", "name"),
    ]
    frame = pl.DataFrame(rows, schema, orient="row")
    return DeclaredTable("tracks", frame, columns, start="time", duration="lasts", utc=True)


EXPORTS = (Export("GPX", Head(rb"\A[^<]{0,9}(<[?!][^<]*)*<(\w+:)?gpx[\s>]"), _tracks),)
