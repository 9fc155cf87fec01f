"""JSON Lines: an object on each line."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from logmark.logs.column_names import distinct, fold
from logmark.logs.formats.flatten import from_records, plain
from logmark.logs.formats.format_protocol import (
    COMMENTS,
    LineFormat,
    ParsedBlock,
    Problems,
    opening,
)
from logmark.logs.formats.limits import MOST_DEPTH, check_table, too_deep
from logmark.logs.parsing.column_types import ColumnTypes, texts
from logmark.logs.read_options import ReadOptions


@dataclass
class JsonLines(LineFormat):
    name = "json lines"

    @classmethod
    def from_head(cls, head: list[str], options: ReadOptions) -> Self | None:
        return cls() if re.match(r'\{\s*["}]', opening(head)) else None

    def parse(self, block: bytes, cell_types: ColumnTypes) -> ParsedBlock:
        try:
            parsed = _by_line(block) if _is_deep(block) else ParsedBlock(_polars_json(block))
        except pl.exceptions.PolarsError:
            parsed = _by_line(block)
        parsed.frame = _one_spelling(plain(parsed.frame))
        return parsed


def _by_line(block: bytes) -> ParsedBlock:
    records, problems = {}, Problems()
    for at, line in enumerate(block.decode().split("\n")):
        try:
            record = json.loads(re.sub(r",\s*}$", "}", line.strip().removesuffix(",")))
        except RecursionError:
            raise too_deep() from None
        except ValueError:
            record = None
        if isinstance(record, dict):
            records[at] = record
        elif line.strip() and not line.startswith(COMMENTS):
            problems.append((at, "it is not a JSON object"))
    return ParsedBlock(from_records(list(records.values())), problems, np.fromiter(records, np.int64))


def _is_deep(block: bytes) -> bool:
    """Whether a line may nest too deeply for Polars. Brackets in text count too, which only costs time."""
    if block.count(b"{") + block.count(b"[") - block.count(b"}\n{") <= MOST_DEPTH:
        return False
    data = np.frombuffer(block, np.uint8)
    folded = data | 32  # square brackets as curly ones
    marks = data[(folded == ord("{")) | (folded == ord("}")) | (data == ord("\n"))] | 32
    depth = np.cumsum((marks == ord("{")).astype(np.int8) - (marks == ord("}")))
    starts = np.append(0, np.flatnonzero(marks == ord("\n") | 32))
    return bool((np.maximum.reduceat(depth, starts) - depth[starts]).max() >= MOST_DEPTH)


def _check_keys(block: bytes) -> None:
    if len(block) > 1 << 16:
        keys = pl.Series([block]).cast(pl.String).str.extract_all(r'"[^"\\]*"\s*:')[0]
        check_table(block.count(b"\n"), keys.n_unique(), len(keys))


def _polars_json(block: bytes) -> pl.DataFrame:
    """Types from the first lines halve the time, and serve if every key in the block ends up in a cell."""
    _check_keys(block[: re.match(rb"(?:.*\n?){100}", block).end()])  # type: ignore[union-attr]
    with suppress(pl.exceptions.PolarsError):
        frame = pl.read_ndjson(block, infer_schema_length=100)
        unread = block.count(b'":') - sum(column.count() for column in frame)
        if not unread or unread == block.count(b'":null') + block.count(b'": null'):
            return frame
    _check_keys(block)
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
