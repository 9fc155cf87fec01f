"""A table whose cells stay text, for exports with titles above the header or words among their numbers."""

import csv
import io
import re
from collections.abc import Mapping
from typing import ClassVar

import polars as pl

from logmark._core.errors import InputError, LimitError
from logmark.logs.column_names import distinct
from logmark.logs.exports.declare import number
from logmark.logs.exports.signatures import text_head
from logmark.logs.formats.open_file import OpenFile

MOST_COLUMNS = 200


class TextTable:
    """A delimited file with this pattern at the start of one of its first lines, which is the header.

    "(,)" in the pattern stands for any separator, with its quotes and spaces. The export gets the table.
    """

    order: ClassVar[int] = 0

    def __init__(self, pattern: str) -> None:
        self.pattern = '(?im)^[" ]{0,3}' + pattern.replace("(,)", '[" ]{0,3}([,;\t])[" ]{0,3}')

    def match(self, source: OpenFile | pl.DataFrame) -> pl.DataFrame | None:
        if not isinstance(source, OpenFile):
            return None
        if source.options.time or source.options.channel or source.options.value:
            return None  # a user who names its columns wants the table as it is
        head = text_head(source)[:4000].decode("utf-8-sig", "ignore")
        if not (found := re.search(self.pattern, re.sub(r"\r\n?", "\n", head))):
            return None
        lines = io.StringIO(b"".join(source.blocks()).decode(), newline=None).readlines()
        return _table(lines[found.string.count("\n", 0, found.start()) :], found[1])


def header_with(*names: str) -> str:
    """The pattern of a header with columns that start like these, in any order."""
    return "".join(rf"(?=(?:.{{0,999}}[,;\t][\" ]{{0,3}})?{name})" for name in names) + r"[^,;\t\n]*(,)"


def _table(lines: list[str], separator: str) -> pl.DataFrame:
    try:
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise InputError(f"it is not valid CSV ({error})") from None
    names = distinct(rows[0])
    if len(names) > MOST_COLUMNS:
        raise LimitError(f"it has more than {MOST_COLUMNS} columns")
    cells = [
        [cell.strip() or None for cell in row[: len(names)]] + [None] * (len(names) - len(row))
        for row in rows[1:]
        if any(row) and row != rows[0]
    ]
    return pl.DataFrame(cells, dict.fromkeys(names, pl.String), orient="row")


def named(frame: pl.DataFrame, pattern: str) -> list[str]:
    """The columns whose names start like this."""
    return [name for name in frame.columns if re.match(pattern, name, re.IGNORECASE)]


def translated(frame: pl.DataFrame, english: Mapping[int, str]) -> pl.DataFrame:
    """A table in another language, with the English name in front of the columns at these positions."""
    names = {at: f"{name} {frame.columns[at]}" for at, name in english.items() if at < frame.width}
    return frame.select(pl.nth(at).alias(name) for at, name in names.items())


def decimal(name: str) -> pl.Expr:
    """Numbers below a thousand, with a decimal point or comma."""
    return number(pl.col(name).str.replace(",", ".", literal=True))


def seconds(name: str) -> pl.Expr:
    """Lengths of time such as 1:02:03 or 02:03.5."""
    parts = (
        pl.col(name).str.replace(",", ".").str.extract_groups(r"^(?:(\d+):)?(\d+):(\d+(?:\.\d+)?)$").struct
    )
    hours, minutes, rest = (parts.field(at).cast(pl.Float64, strict=False) for at in "123")
    return number(name, 3600 * hours.fill_null(0) + 60 * minutes + rest)
