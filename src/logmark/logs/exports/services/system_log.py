"""A server's messages, from the lines of `Syslog` or from `journalctl -o json`.

The journal's fields are in systemd.journal-fields(7).
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import NoReturn

import polars as pl

from logmark._core.errors import InputError
from logmark.logs.exports import declare
from logmark.logs.exports.export_protocol import DeclaredTable, Export
from logmark.logs.exports.signatures import Head, TableColumns
from logmark.logs.formats.lines.syslog import Syslog, severity, template
from logmark.logs.formats.open_file import OpenFile
from logmark.logs.parsing.column_types import texts

NAME = "system log"


def _table(frame: pl.DataFrame) -> DeclaredTable:
    labels = {name: pl.col(name).cast(pl.String) for name in ("program", "level")}
    labels["code"] = pl.col("template").cast(pl.String).str.extract(r"^(AH\d{5}): ")
    columns = [
        declare.events("messages"),
        *(declare.titled(declare.events(*each), "{} messages") for each in labels.items()),
        declare.context("template", "template"),
    ]
    return DeclaredTable("messages", frame, columns, start="time")


def _journal(frame: pl.DataFrame) -> Iterator[DeclaredTable]:
    def field(*names: str) -> pl.Expr:
        return pl.coalesce(
            *(_decoded(frame[name]) for name in names if name in frame), pl.lit(None, pl.String)
        )

    frame = frame.with_columns(
        time="__REALTIME_TIMESTAMP",
        host=field("_HOSTNAME"),
        program=field("SYSLOG_IDENTIFIER", "_COMM"),
        level=severity(field("PRIORITY")),
        template=template(field("MESSAGE")),
    )
    yield replace(_table(frame), time_format="us")


def _decoded(field: pl.Series) -> pl.Series:
    """A field with control characters is a list of its bytes, and one that was given twice a list of both."""
    if field.dtype == pl.List:
        field = pl.Series(
            [json.dumps(value) if value else None for value in field.to_list()], dtype=pl.String
        )
    field = texts(field)
    lists = field.filter(field.str.contains(r'(?s)^\[[\d"\[].*\]$')).unique()
    return field.replace(lists, pl.Series(map(_first_text, lists), dtype=pl.String))


def _first_text(written: str) -> str:
    try:
        value = json.loads(written, strict=False)
        value = value if isinstance(value[0], int) else value[0]
        return (value.encode(errors="replace") if isinstance(value, str) else bytes(value)).decode(
            errors="replace"
        )
    except (ValueError, TypeError, RecursionError):
        return written


def _refuse(_: OpenFile) -> NoReturn:
    raise InputError("this format of journalctl is not read. Save the journal with journalctl -o json")


# json-pretty, export, verbose, and short-unix or short-monotonic.
OTHER_FORMATS = (
    rb'\A(?:-- .*\n)?(?:\{\r?\n\t"\w+" : (?s:.*?)"__REALTIME_TIMESTAMP"|__CURSOR=s=|.{20,50} \[s=\w{32};'
    rb"|(?:\d{10}\.\d{6}|\[ *\d+\.\d{6}\]) \S+ [^\s\[:]+(?:\[\d+\])?: )"
)
EXPORTS = (
    Export(NAME, Head(OTHER_FORMATS), _refuse),
    Export(NAME, TableColumns(*Syslog.event_columns), lambda frame: [_table(frame)]),
    Export(NAME, TableColumns("__REALTIME_TIMESTAMP", "MESSAGE"), _journal),
)
