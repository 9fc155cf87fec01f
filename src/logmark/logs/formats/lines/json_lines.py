"""JSON Lines: an object on each line."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from logmark.logs.column_names import distinct, fold
from logmark.logs.formats.flatten import from_records
from logmark.logs.formats.format_protocol import (
    COMMENTS,
    LineFormat,
    ParsedBlock,
    Problems,
    opening,
)
from logmark.logs.parsing.column_types import ColumnTypes, plain, texts
from logmark.logs.read_options import ReadOptions


@dataclass
class JsonLines(LineFormat):
    name = "json lines"

    @classmethod
    def from_head(cls, head: list[str], options: ReadOptions) -> Self | None:
        return cls() if re.match(r'\{\s*["}]', opening(head)) else None

    def parse(self, block: bytes, cell_types: ColumnTypes) -> ParsedBlock:
        try:
            parsed = ParsedBlock(_polars_json(block))
        except pl.exceptions.PolarsError:
            parsed = _by_line(block)
        parsed.frame = _one_spelling(plain(parsed.frame))
        return parsed


def _by_line(block: bytes) -> ParsedBlock:
    records, problems = {}, Problems()
    for at, line in enumerate(block.decode().split("\n")):
        try:
            record = json.loads(re.sub(r",\s*}$", "}", line.strip().removesuffix(",")))
        except (ValueError, RecursionError):
            record = None
        if isinstance(record, dict):
            records[at] = record
        elif line.strip() and not line.startswith(COMMENTS):
            problems.append((at, "it is not a JSON object"))
    return ParsedBlock(from_records(list(records.values())), problems, np.fromiter(records, np.int64))


def _polars_json(block: bytes) -> pl.DataFrame:
    """Types from the first lines halve the time, and serve if every key in the block ends up in a cell."""
    with suppress(pl.exceptions.PolarsError):
        frame = pl.read_ndjson(block, infer_schema_length=100)
        unread = block.count(b'":') - sum(column.count() for column in frame)
        if not unread or unread == block.count(b'":null') + block.count(b'": null'):
            return frame
    return pl.read_ndjson(block, infer_schema_length=None)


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
