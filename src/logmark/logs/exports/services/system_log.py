"""A server's messages, from the lines of `Syslog` or from `journalctl -o json`.

The journal's fields are in systemd.journal-fields(7).
"""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from logmark.logs.exports import declare
from logmark.logs.exports.export_protocol import DeclaredTable, Export
from logmark.logs.exports.signatures import TableColumns
from logmark.logs.formats.lines.syslog import Syslog, severity, template
from logmark.logs.parsing.column_types import texts

NAME = "system log"


def _table(frame: pl.DataFrame) -> DeclaredTable:
    columns = [
        declare.events("messages"),
        *(declare.events(name, pl.col(name).cast(pl.String)) for name in ("program", "level")),
        declare.events("code", pl.col("template").cast(pl.String).str.extract(r"^(AH\d{5}): ")),
        declare.context("template", "template"),
    ]
    return DeclaredTable("messages", frame, columns, start="time")


def _lines(frame: pl.DataFrame) -> Iterator[DeclaredTable]:
    yield _table(frame)


def _journal(frame: pl.DataFrame) -> Iterator[DeclaredTable]:
    def field(*names: str) -> pl.Expr:
        return pl.coalesce(*(texts(frame[name]) for name in names if name in frame), pl.lit(None, pl.String))

    frame = frame.with_columns(
        time="__REALTIME_TIMESTAMP",
        host=field("_HOSTNAME"),
        program=field("SYSLOG_IDENTIFIER", "_COMM"),
        level=severity(field("PRIORITY")),
        template=template(field("MESSAGE")),
    )
    yield replace(_table(frame), time_format="us")


EXPORTS = (
    Export(NAME, TableColumns(*Syslog.event_columns), _lines),
    Export(NAME, TableColumns("__REALTIME_TIMESTAMP", "MESSAGE"), _journal),
)
