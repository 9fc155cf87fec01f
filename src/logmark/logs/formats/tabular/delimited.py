"""Blocks of lines become frames: by Polars where they are clean, line by line where they are not."""

import csv
import io
import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from logmark._core.text import vocabulary
from logmark.logs.column_names import distinct, fold, says
from logmark.logs.formats.tabular.csv_dialect import HEAD_LINES, RUNS, Dialect, regular
from logmark.logs.parsing.column_types import MISSING, POINT, decimal_mark, is_code, plain, texts, without

# What could not be read: a line's position in its block, and why.
Problems = list[tuple[int, str]]
COMMENTS = ("```", "#", "//")
PROSE = vocabulary("note comment remark message msg description")
NATIVE = {"whole": pl.Int64, "float": pl.Float64, "text": pl.String}


@dataclass
class CsvParser:
    layout: Dialect
    text: tuple[str, ...] = ()  # folded names of columns that stay text
    native: list[str] = field(default_factory=list)  # what Polars tries first for each field

    def parse(self, block: bytes, problems: Problems) -> pl.DataFrame:
        layout = self.layout
        if layout.separator in RUNS:
            block = regular(block.decode(), layout.separator, layout.joined).encode()
        # Polars does not see a quote that follows a blank.
        spaced = f'{layout.delimiter} "'.encode() in block[:100_000]
        if not self.native and not spaced:
            self._learn(self._polars(b"\n".join(block[:500_000].split(b"\n")[:-1][:HEAD_LINES]), None))
        frame = None if spaced else self._polars(block, self.native)
        if frame is None:
            frame = None if spaced else self._polars(block, None)
            frame = self._by_line(block, problems) if frame is None else frame
            self._learn(frame)
        return without(frame, layout.unused)

    def _polars(self, block: bytes, native: list[str] | None) -> pl.DataFrame | None:
        if b'"' in block and block.count(b'"') % 2:  # a lone quote can make Polars panic
            return None
        names = self.layout.names
        types = [NATIVE[kind] for kind in native or ["text"] * len(names)]
        try:
            return pl.read_csv(
                block,
                has_header=False,
                separator=self.layout.delimiter,
                schema=dict(zip(names, types, strict=True)),
            )
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            return None

    def _learn(self, frame: pl.DataFrame | None) -> None:
        if frame is None or frame.is_empty():
            return
        mark = decimal_mark(frame, self.layout.delimiter)
        points = mark == "." or (mark is None and self.layout.delimiter == ",")
        self.native = []
        for column in frame:
            kind, known = "text", column.count()
            if known and fold(column.name) not in self.text:
                if column.cast(pl.Int64, strict=False).count() == known:
                    kind = "whole"
                elif points and column.cast(pl.Float64, strict=False).count() == known:
                    kind = "float"
            self.native.append("text" if kind == "text" or is_code(column.head(HEAD_LINES)) else kind)

    def _by_line(self, block: bytes, problems: Problems) -> pl.DataFrame:
        width, rows = len(self.layout.names), []
        lines, at = list(io.StringIO(block.decode(), newline=None)), 0
        while at < len(lines):
            row, used = self._row(lines[at : at + 50] if '"' in lines[at] else [lines[at]])
            prose = len(row) > width > 1 and says(self.layout.names[-1], PROSE)
            if prose and any(map(str.isalpha, row[width - 1])):  # typed without quotes
                row[width - 1 :] = [
                    self.layout.delimiter.join(row[width - 1 :]).rstrip(self.layout.delimiter)
                ]
            if any(cell.strip() for cell in row[width:]):
                problems.append((at, f"it has {len(row)} fields, not {width}"))
            else:
                rows.append(row[:width] + [""] * (width - len(row)))
            at += used
        columns = zip(*rows, strict=True) if rows else [()] * width
        pairs = zip(self.layout.names, columns, strict=True)
        return pl.DataFrame([pl.Series(name, cells, pl.String).replace("", None) for name, cells in pairs])

    def _row(self, lines: list[str]) -> tuple[list[str], int]:
        """The first row and the lines it takes. A quote that never closes spoils one line only."""
        for strict in (True, False):
            reader = csv.reader(
                lines if strict else lines[:1],
                delimiter=self.layout.delimiter,
                skipinitialspace=True,
                strict=strict,
            )
            try:
                return next(reader), reader.line_num
            except csv.Error:
                continue
        return lines[0].split(self.layout.delimiter), 1


def is_tidy(block: bytes, layout: Dialect, na: tuple[str, ...]) -> bool:
    """Whether no cell can need tidying, which the bytes show ten times as fast as the cells do."""
    odd = ['"', "\0", *(["\t"] if layout.delimiter != "\t" else []), *filter(None, MISSING), *na]
    if not block.isascii() or any(
        all(byte in block for byte in word) and word in block for word in map(str.encode, odd)
    ):
        return False
    if b" " not in block:
        return True
    data, edges = np.frombuffer(block, np.uint8), np.zeros(256, bool)
    edges[list(f"\r\n {layout.delimiter}".encode())] = True
    blanks = np.flatnonzero(data == ord(" "))
    return (
        blanks[0] > 0
        and blanks[-1] < len(data) - 1
        and not (edges[data[blanks - 1]] | edges[data[blanks + 1]]).any()
    )


def parse_json(block: bytes, problems: Problems) -> pl.DataFrame:
    """JSON Lines, with a row for each line that holds an object."""
    try:
        frame = _polars_json(block)
    except pl.exceptions.PolarsError:
        records = []
        for at, line in enumerate(block.decode().split("\n")):
            try:
                record = json.loads(re.sub(r",\s*}$", "}", line.strip().removesuffix(",")))
            except (ValueError, RecursionError):
                record = None
            if isinstance(record, dict):
                records.append(record)
            elif line.strip() and not line.startswith(COMMENTS):
                problems.append((at, "it is not a JSON object"))
        frame = from_records(records)
    return _one_spelling(plain(frame))


def _polars_json(block: bytes) -> pl.DataFrame:
    """Types from the first lines halve the time, and serve if every key in the block ends up in a cell."""
    with suppress(pl.exceptions.PolarsError):
        frame = pl.read_ndjson(block, infer_schema_length=100)
        unread = block.count(b'":') - sum(column.count() for column in frame)
        if not unread or unread == block.count(b'":null') + block.count(b'": null'):
            return frame
    return pl.read_ndjson(block, infer_schema_length=None)


def from_records(records: list[dict[str, Any]]) -> pl.DataFrame:
    """Objects of any mix of types, as columns of text."""
    flat = [_flat(record, "") for record in records]
    names = list(dict.fromkeys(name for record in flat for name in record))
    return pl.DataFrame(
        pl.Series(name, [record.get(key) for record in flat], pl.String)
        for name, key in zip(distinct(names), names, strict=True)
    )


def _flat(record: dict[str, Any], prefix: str) -> dict[str, str | None]:
    found: dict[str, str | None] = {}
    for key, value in record.items():
        if (prefix + key).endswith(POINT) and isinstance(value, list):
            value = dict(zip(("longitude", "latitude"), value, strict=False))
        if isinstance(value, dict):
            found |= _flat(value, f"{prefix}{key}.")
        else:
            found[prefix + key] = value if value is None or isinstance(value, str) else json.dumps(value)
    return found


def _one_spelling(frame: pl.DataFrame) -> pl.DataFrame:
    """Keys that differ only in case, and never share a line, are one column."""
    found: dict[str, pl.Series] = {}
    for column in frame:
        key = fold(column.name)
        other = found.get(key)
        if other is None:
            found[key] = column
        elif (other.is_not_null() & column.is_not_null()).any():
            found[f"{key} {len(found)}"] = column
        else:
            name = max(other, column, key=pl.Series.count).name
            found[key] = texts(other).zip_with(other.is_not_null(), texts(column)).alias(name)
    names = distinct(column.name for column in found.values())
    return pl.DataFrame([column.alias(name) for column, name in zip(found.values(), names, strict=True)])
