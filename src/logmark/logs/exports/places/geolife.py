"""GeoLife's .plt trajectories: six lines of header, then a fix a line, in UTC (the data set's user guide)."""

from collections.abc import Iterator

import polars as pl

from logmark.logs.exports import declare
from logmark.logs.exports.export_protocol import DeclaredTable, Export
from logmark.logs.exports.signatures import Head
from logmark.logs.formats.format_protocol import stripped_lines
from logmark.logs.formats.open_file import OpenFile

HEADER_LINES = 6
FIELDS = ["latitude", "longitude", "zero", "altitude", "days", "date", "time"]


def _fixes(file: OpenFile) -> Iterator[DeclaredTable]:
    lines = pl.concat(map(stripped_lines, file.blocks())).slice(HEADER_LINES)
    cells = lines.filter(lines != "").str.splitn(",", len(FIELDS)).struct.rename_fields(FIELDS)
    yield DeclaredTable(
        "place",
        cells.struct.unnest().drop("zero", "days"),
        declare.position(declare.number("latitude"), declare.number("longitude")),
        start=pl.col("date").fill_null("?") + " " + pl.col("time").fill_null("?"),
        time_format="%Y-%m-%d %H:%M:%S",
        utc=True,
    )


EXPORTS = (Export("GeoLife", Head(rb"\A\W*Geolife trajectory\s+WGS 84"), _fixes),)
