"""Pages visited: the databases of Chrome, Firefox and Safari, and the JSON of Takeout and of Safari.

Of a page only its site is kept, since titles and addresses hold searches and tokens.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import polars as pl

from logmark.logs.exports import declare
from logmark.logs.exports.export_protocol import DeclaredTable, Export
from logmark.logs.exports.json_items import json_items, number_at, text_at
from logmark.logs.exports.signatures import Head, SqliteTables
from logmark.logs.formats.open_file import OpenFile
from logmark.logs.timeline import HOUR

NAME = "browser history"
SITE = r"(?i)^https?://(?:[^/?#]*@)?(?:www\.)?(\[[^\]/]*\]|[^/?#:\\]+)"
# Each query leaves out frames, reloads and the pages that only redirect, and gives microseconds since 1970.
# Chrome counts from 1601. page_transition_types.h has the codes; 0x20000000 ends a chain of redirects.
CHROME = """SELECT visit_time - 11644473600000000, CAST(urls.url AS TEXT)
FROM visits JOIN urls ON urls.id = visits.url
WHERE transition & 255 NOT IN (3, 4, 8) AND transition & 0x20000000"""
# Types of visit are in nsINavHistoryService.idl. Firefox for Android counts milliseconds.
FIREFOX = """SELECT visit_date * (CASE WHEN visit_date < 1e14 THEN 1000 ELSE 1 END), CAST(url AS TEXT)
FROM moz_historyvisits AS visit JOIN moz_places ON moz_places.id = place_id
WHERE visit_type NOT IN (4, 7, 8, 9) AND visit.id NOT IN
(SELECT from_visit FROM moz_historyvisits WHERE visit_type IN (5, 6) AND from_visit IS NOT NULL)"""
# Safari counts seconds from 2001.
SAFARI = """SELECT (visit_time + 978307200) * 1e6, CAST(url AS TEXT)
FROM history_visits JOIN history_items ON history_items.id = history_item
WHERE redirect_destination IS NULL"""
NOT_PAGES = ("AUTO_SUBFRAME", "MANUAL_SUBFRAME", "RELOAD")


def _pages(visits: Iterable[tuple[Any, ...]]) -> Iterator[DeclaredTable]:
    rows, parts = iter(visits), []
    while batch := list(islice(rows, 100_000)):
        frame = pl.DataFrame(batch, {"time": pl.Float64, "url": pl.String}, orient="row")
        parts.append(frame.select("time", site=pl.col("url").str.extract(SITE).str.to_lowercase()))
    if parts:
        columns = [declare.events("pages"), declare.context("site", "site")]
        frame = pl.concat(parts).drop_nulls("site")
        yield DeclaredTable("browsing", frame, columns, start="time", time_format="us", step=HOUR)


def _database(query: str, connection: sqlite3.Connection) -> Iterator[DeclaredTable]:
    return _pages(connection.execute(query))


def _document(file: OpenFile) -> Iterator[DeclaredTable]:
    return _pages(
        (number_at(visit, "time_usec"), text_at(visit, "url"))
        for key, visit in json_items(file)
        if key in ("Browser History", "history")
        and text_at(visit, "page_transition") not in NOT_PAGES
        and not text_at(visit, "destination_url")  # Safari's mark of a redirect
    )


EXPORTS = (
    Export(NAME, Head(rb'\A\W*"Browser History"\s*:\s*\['), _document),
    Export(NAME, Head(rb'(?s)\A\W*\{(?=.*"time_usec")(?=.*"url").*"history"\s*:\s*\['), _document),
    Export(NAME, SqliteTables("urls", "visits", "meta"), partial(_database, CHROME)),
    Export(NAME, SqliteTables("moz_places", "moz_historyvisits"), partial(_database, FIREFOX)),
    Export(NAME, SqliteTables("history_items", "history_visits"), partial(_database, SAFARI)),
)
