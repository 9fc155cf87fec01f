"""How an export is recognised. Each signature hands the export the view of the file that it matched."""

import re
import sqlite3
from typing import ClassVar, Protocol, TypeVar

import polars as pl

from logmark.logs.column_names import lookup
from logmark.logs.formats.open_file import SQLITE, OpenFile

Content_co = TypeVar("Content_co", covariant=True)


class Signature(Protocol[Content_co]):
    order: ClassVar[int]  # signatures that read less of a file are tried first

    def match(self, source: OpenFile | pl.DataFrame) -> Content_co | None:
        """Called with the open file and then, if nothing matched, with its table."""


class Head:
    """A regular expression that is found in the first 64 kB. The export gets the open file, unread."""

    order: ClassVar[int] = 0

    def __init__(self, pattern: bytes) -> None:
        self.pattern = pattern

    def match(self, source: OpenFile | pl.DataFrame) -> OpenFile | None:
        return source if isinstance(source, OpenFile) and re.search(self.pattern, text_head(source)) else None


def text_head(file: OpenFile) -> bytes:
    """The head in UTF-8, where --encoding names another encoding."""
    try:
        return (
            file.head.decode(file.options.encoding, "ignore").encode() if file.options.encoding else file.head
        )
    except (LookupError, UnicodeError):  # reading it will say so
        return file.head


class SqliteTables:
    """A SQLite database that has all these tables. The export gets a read-only connection."""

    order: ClassVar[int] = 1

    def __init__(self, *names: str) -> None:
        self.names = set(names)

    def match(self, source: OpenFile | pl.DataFrame) -> sqlite3.Connection | None:
        if not isinstance(source, OpenFile) or not source.head.startswith(SQLITE):
            return None
        present = {name for (name,) in source.database.execute("SELECT name FROM sqlite_master")}
        named = lookup(source.options.table or "", list(map(str, present)))  # that table is wanted as it is
        return source.database if self.names <= present and not named else None


class TableColumns:
    """A table in any format, or a frame, that has all these columns. A stream's lines can match too.

    The export gets the table, typed as by `read_table`, with these columns spelled as here.
    """

    order: ClassVar[int] = 2

    def __init__(self, *names: str) -> None:
        self.names = names

    def match(self, source: OpenFile | pl.DataFrame) -> pl.DataFrame | None:
        if not isinstance(source, pl.DataFrame):
            return None
        columns, spellings = source.columns, {}
        for name in self.names:
            if (found := lookup(name, columns)) is None:
                return None
            spellings[found] = name
        return source.rename(spellings)
