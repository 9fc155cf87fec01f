"""Last.fm's scrobbles, as its API gives them and as the common export tools save them. Times are in UTC.

https://www.last.fm/api/show/user.getRecentTracks
"""

import csv
import io
import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from logmark._core.errors import InputError
from logmark.logs.exports import declare
from logmark.logs.exports.export_protocol import DeclaredTable, Export
from logmark.logs.exports.json_items import field, json_items, list_at, number_at, text_at
from logmark.logs.exports.signatures import Head, TableColumns
from logmark.logs.formats.open_file import OpenFile
from logmark.logs.timeline import HOUR

NAME = "Last.fm"
# A row with no header: three cells and a date, with the separator of the tool or of a spreadsheet.
CELL = r'(?:"(?:[^"\n]|"")*+"|(?:(?!\1)[^"\n])*+)'
ROW = (
    r'(?=.*([,;\t])[ "]*\d\d [A-Z][a-z]{2} \d{4},? \d\d:\d\d"?\1?\r?\n)'
    rf'(?: ?{CELL}\1){{3}}[ "]*\d\d [A-Z][a-z]{{2}} \d{{4}}'
)
FIRST_ROW = rf'\A(?:.*[,;\t]"*\r?\n)?{ROW}'  # after the track that is playing now, which has no date
UNDATED = r"^(\d{1,8}(\.0)?|1970-.*|.* Jan 1970.*)$"  # imported plays, whose date Last.fm does not know


def _scrobbles(frame: pl.DataFrame) -> Iterator[DeclaredTable]:
    time = next(name for name in ("uts", "utc_time", "date") if name in frame.columns)
    dated = ~pl.col(time).cast(pl.String).str.contains(UNDATED)
    columns = [
        declare.events("scrobbles"),
        declare.context("artist", "artist"),
        declare.context("title", "track"),
    ]
    yield DeclaredTable("music", frame.filter(dated), columns, start=time, utc=True, step=HOUR)


def _text_rows(file: OpenFile) -> Iterator[DeclaredTable]:
    """Artist, album, track and date with no header, or lastfmstats' five columns with semicolons."""
    text = b"".join(file.blocks()).decode()
    headed = text.startswith("Artist;")
    separator = found[1] if not headed and (found := re.match(FIRST_ROW, text)) else ";"
    try:
        rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True))[
            headed:
        ]
    except csv.Error as error:
        raise InputError(f"it is not valid CSV ({error})") from None
    date = 4 if text.startswith("Artist;Album;AlbumId;") else 3
    rows = [row for row in rows if "".join(row).strip()]
    if short := [at for at, row in enumerate(rows, 1 + headed) if len(row) <= date]:
        raise InputError(f"row {short[0]:,} lacks its artist, album, track or date")
    cells = [(row[0], row[date - 1], row[date].strip() or None) for row in rows]
    yield from _scrobbles(
        pl.DataFrame(cells, dict.fromkeys(("artist", "track", "date"), pl.String), orient="row")
    )


def _api_pages(file: OpenFile) -> Iterator[DeclaredTable]:
    """The track that is playing now has no date."""
    rows = [
        (text_at(track, "artist", "#text") or text_at(track, "artist", "name"), text_at(track, "name"), time)
        for _, page in json_items(file)
        for track in _tracks(page)
        if (time := number_at(track, "date", "uts"))
    ]
    schema = {"artist": pl.String, "track": pl.String, "uts": pl.Float64}
    yield from _scrobbles(pl.DataFrame(rows, schema, orient="row"))


def _tracks(page: Any) -> list[Any]:
    if isinstance(page, list):
        return page
    return list_at(field(page, "recenttracks") or page, "track") or [page]


EXPORTS = (
    Export(NAME, TableColumns("uts", "artist", "track"), _scrobbles),
    Export(NAME, TableColumns("utc_time", "artist", "track"), _scrobbles),
    Export(NAME, TableColumns("date", "artist", "album", "track"), _scrobbles),
    Export(NAME, Head(FIRST_ROW.encode()), _text_rows),
    Export(NAME, Head(rb"\A\W*Artist;Album;(AlbumId;)?Track;Date#"), _text_rows),
    Export(NAME, Head(rb'(?s)\A\W*[\[{](?=.*"mbid"\s*:).*"date"\s*:\s*\{[^{}]{0,99}"uts"'), _api_pages),
)
