"""A table of a SQLite database."""

import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any, Self

import polars as pl

from logmark._core.errors import InputError, listing, unknown
from logmark.logs.column_names import distinct, lookup
from logmark.logs.formats.format_protocol import Format
from logmark.logs.formats.open_file import SQLITE, OpenFile

BATCH_CELLS = 500_000
TABLES = """SELECT name, rootpage > 0 FROM sqlite_master
WHERE type IN ('table', 'view') AND substr(name, 1, 7) != 'sqlite_'"""


class SqliteTable(Format):
    """Reads the table or view that is named, or else the table with the most rows."""

    @classmethod
    def recognise(cls, file: OpenFile) -> Self | None:
        return cls() if file.head.startswith(SQLITE) else None

    def read(self, file: OpenFile) -> Iterator[pl.DataFrame]:
        return _batches(file.database, f"SELECT * FROM {_quoted(_chosen(file))}")


def _batches(database: sqlite3.Connection, query: str) -> Iterator[pl.DataFrame]:
    """A query's rows, in at least one batch."""
    cursor = database.execute(query)
    names = distinct(column[0] for column in cursor.description)
    size = max(1, BATCH_CELLS // len(names))
    if not (rows := cursor.fetchmany(size)):
        yield pl.DataFrame(schema=dict.fromkeys(names, pl.String))
    while rows:
        yield pl.DataFrame(list(map(_column, names, zip(*rows, strict=True))))
        rows = cursor.fetchmany(size)


def _column(name: str, cells: Sequence[Any]) -> pl.Series:
    """Any cell may have any type, whatever its column declares. Blobs are left out."""
    types = set(map(type, cells)) - {type(None)}
    if types and types <= {int, float}:
        return pl.Series(name, cells, pl.Float64 if float in types else pl.Int64, strict=False)
    if types - {str}:
        cells = [None if cell is None or isinstance(cell, bytes) else str(cell) for cell in cells]
    return pl.Series(name, cells, pl.String)


def _chosen(file: OpenFile) -> str:
    stored = {str(name): own for name, own in file.database.execute(TABLES)}
    if wanted := file.options.table or file.options.sheet:
        if name := lookup(wanted, list(stored)):
            return name
        raise unknown("table", wanted, list(stored))
    sizes = {
        name: file.database.execute(f"SELECT count(*) FROM {_quoted(name)}").fetchone()[0]
        for name in stored
        if stored[name]
    }
    filled = sorted(filter(sizes.__getitem__, sizes), key=lambda name: -sizes[name])
    if not filled:
        raise InputError("none of its tables has rows")
    if filled[1:]:
        file.notes.append(
            f"Read the largest table, {filled[0]!r}, and not {listing(filled[1:])}. "
            "Name another with --table, or with --sheet in a command that has no --table for it."
        )
    return filled[0]


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
