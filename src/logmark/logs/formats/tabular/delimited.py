"""CSV and other delimited text: by Polars where a block is clean, line by line where it is not."""

import csv
import io
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import starmap, takewhile
from typing import Self

import numpy as np
import polars as pl

from logmark._core.errors import InputError, LimitError
from logmark._core.parallel import prefetch
from logmark._core.text import vocabulary
from logmark.logs.column_names import fold, says, unnamed
from logmark.logs.formats.format_protocol import LineFormat, ParsedBlock, Problems
from logmark.logs.formats.limits import MOST_COLUMNS
from logmark.logs.formats.open_file import OpenFile
from logmark.logs.formats.tabular.csv_dialect import (
    DATE,
    HEAD_LINES,
    RUNS,
    Dialect,
    regular,
    sniff,
    split,
)
from logmark.logs.formats.tabular.later_headers import first_dialect, next_header, second_table
from logmark.logs.parsing.column_types import MISSING, SPACES, ColumnTypes, decimal_mark, is_code, without
from logmark.logs.read_options import ReadOptions

LONGEST_ROW = 50  # lines
IN_CACHE = 1 << 18  # bytes that can be gone over twice for little more than once
PROSE = vocabulary("note comment remark message msg description")
NATIVE = {"whole": pl.Int64, "float": pl.Float64, "text": pl.String}


@dataclass
class DelimitedText(LineFormat):
    name = "delimited text"

    dialect: Dialect
    native: list[str] = field(default_factory=list)  # the type that Polars tries first for each field

    @classmethod
    def from_head(cls, head: list[str], options: ReadOptions) -> Self:
        dialect = first_dialect(head)
        if len(dialect.names) > MOST_COLUMNS:
            raise LimitError(f"it has {len(dialect.names):,} columns, and the limit is {MOST_COLUMNS:,}")
        return cls(dialect)

    @classmethod
    def from_stream(cls, head: list[str], options: ReadOptions, expected: set[str]) -> Self | None:
        """The first line must be a header like the model's, or a row if the model's columns have no names."""
        try:
            alone = sniff(head[:1])
        except InputError:
            return None
        for mark in ",;\t|":  # a column's name may hold another separator
            names = tuple(cell for row in split(head[:1], mark)[0] for cell in row)
            if len(expected & set(map(fold, names))) > max(1, len(expected & set(map(fold, alone.names)))):
                alone = Dialect(mark, names, skip=1)
        known = expected & set(map(fold, alone.names))
        least = min(2, len(expected)) - (len(alone.names) == 2 and bool(alone.skip))
        if len(known) < max(1, least) or (alone.skip and all(map(unnamed, known))):
            return None
        dialect = first_dialect(head)
        return cls(dialect if known <= set(map(fold, dialect.names)) else alone)

    @classmethod
    def recognise(cls, file: OpenFile) -> Self:
        head, cut = file.lines, second_table(file.first_block)
        return cls.from_head(head[: file.first_block.count(b"\n", 0, cut)] if cut else head, file.options)

    @property
    def header_lines(self) -> int:
        return self.dialect.skip

    def read(self, file: OpenFile) -> Iterator[pl.DataFrame]:
        file.cell_types.tidy = self.dialect.separator not in RUNS  # until a block shows otherwise
        if cut := second_table(file.first_block):
            lines = file.first_block.count(b"\n", 0, cut)
            file.notes.append(f"Read only the first table; another follows line {lines:,}.")
        return self._batches(self._checked([file.first_block[:cut]] if cut else file.blocks(), file), file)

    def _checked(self, blocks: Iterable[bytes], file: OpenFile) -> Iterator[bytes]:
        """The blocks. Another thread finds out beforehand whether each is tidy."""
        cell_types, dialect = file.cell_types, self.dialect

        def check(place: int, block: bytes) -> tuple[bytes, bool]:
            rows = block if place else block.split(b"\n", dialect.skip)[-1]
            return block, cell_types.tidy and _is_tidy(rows, dialect, cell_types.na)

        with ThreadPoolExecutor(1) as pool:
            for block, tidy in prefetch(starmap(check, enumerate(blocks)), None if file.is_small else pool):
                cell_types.tidy &= tidy
                yield block

    def _parts(self, block: bytes, cell_types: ColumnTypes) -> Iterator[ParsedBlock]:
        """The rows under each header."""
        parsed, start = self.parse(block, cell_types), 0
        if self.header_lines and (parsed.problems or _may_hold_header(parsed.frame, self.dialect.names)):
            while found := next_header(block, start, self.dialect):
                self.native = []
                if found[0] > start:
                    yield self.parse(block[start : found[0]], cell_types)
                start, self.dialect, self.native = found[1], found[2], []
        yield self.parse(block[start:], cell_types) if start else parsed

    def parse(self, block: bytes, cell_types: ColumnTypes) -> ParsedBlock:
        dialect = self.dialect
        cell_types.separator = dialect.delimiter
        if dialect.separator in RUNS:
            block = regular(block.decode(), dialect.separator, dialect.joined).encode()
        parsed = self._rows(block, cell_types)
        parsed.frame = without(parsed.frame, dialect.unused)
        for unwanted in (_header_rows, blank_rows):
            if (found := unwanted(parsed.frame)).any():
                parsed = parsed.filter(~found)
        return parsed

    def _rows(self, block: bytes, cell_types: ColumnTypes) -> ParsedBlock:
        # Polars does not see a quote that follows a blank.
        spaced = f'{self.dialect.delimiter} "'.encode() in block[:100_000]
        if not self.native and not spaced:
            head = b"\n".join(block[:500_000].split(b"\n")[:-1][:HEAD_LINES])
            self._learn(self._polars(head, None), cell_types.text)
        if not spaced and (frame := self._polars(block, self.native)) is not None:
            return ParsedBlock(frame)
        frame = None if spaced else self._polars(block, None)
        parsed = self._by_line(block) if frame is None else ParsedBlock(frame)
        self._learn(parsed.frame, cell_types.text)
        return parsed

    def _polars(self, block: bytes, native: list[str] | None) -> pl.DataFrame | None:
        quoted = b'"' in block
        if quoted and block.count(b'"') % 2:  # a lone quote can make Polars panic
            return None
        names = self.dialect.names
        schema = dict(zip(names, (NATIVE[kind] for kind in native or ["text"] * len(names)), strict=True))
        try:
            frame = pl.read_csv(
                block,
                has_header=False,
                separator=self.dialect.delimiter,
                quote_char='"' if quoted else None,
                schema=schema,
            )
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            return None
        broken = quoted and len(frame) < np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")) + (
            block[-1:] != b"\n"
        )
        return None if broken and self._swallowed_rows(frame) else frame

    def _swallowed_rows(self, frame: pl.DataFrame) -> bool:
        """Whether two stray quotes made one cell of the rows between them."""
        for column in frame:
            if column.dtype == pl.String and (broken := column.str.contains("\n", literal=True)).any():
                firsts = frame.to_series(0).cast(pl.String).filter(broken)
                for first, cell in zip(firsts, column.filter(broken), strict=True):
                    if any(self._is_next_row(line, first or "") for line in cell.split("\n")[1:]):
                        return True
        return False

    def _is_next_row(self, line: str, above: str) -> bool:
        """Whether a line after an open quote starts with a date, as its row did, and has every field."""
        whole = line.count(self.dialect.delimiter) >= len(self.dialect.names) - 1
        return bool(whole and DATE.match(line) and DATE.match(above))

    def _learn(self, frame: pl.DataFrame | None, text: tuple[str, ...]) -> None:
        if frame is None or frame.is_empty():
            return
        mark = decimal_mark(frame, self.dialect.delimiter)
        points = mark == "." or (mark is None and self.dialect.delimiter == ",")
        self.native = []
        for column in frame:
            kind, known = "text", column.count()
            if known and fold(column.name) not in text:
                if column.cast(pl.Int64, strict=False).count() == known:
                    kind = "whole"
                elif points and column.cast(pl.Float64, strict=False).count() == known:
                    kind = "float"
            self.native.append("text" if kind == "text" or is_code(column.head(HEAD_LINES)) else kind)

    def row_lengths(self, lines: list[str], final: bool) -> list[int]:
        if '"' not in "".join(lines):
            return [1] * len(lines)
        lengths, at = [], 0
        while at < len(lines) and (length := self._row_length(lines, at, final)):
            lengths.append(length)
            at += length
        return lengths

    def _row_length(self, lines: list[str], at: int, final: bool) -> int:
        """0 if later lines may yet close its quote. A quote that never closes spoils one line only."""
        if lines[at].count('"') % 2 == 0:
            return 1
        below = lines[at + 1 : at + LONGEST_ROW]
        own = [lines[at], *takewhile(lambda line: not self._is_next_row(line, lines[at]), below)]
        reader = csv.reader(own, delimiter=self.dialect.delimiter, skipinitialspace=True, strict=True)
        try:
            next(reader)
        except csv.Error:
            return int(final or at + reader.line_num < len(lines) or len(own) == LONGEST_ROW)
        return reader.line_num

    def _by_line(self, block: bytes) -> ParsedBlock:
        names, delimiter = self.dialect.names, self.dialect.delimiter
        width, rows, problems = len(names), {}, Problems()
        lines, at = list(io.StringIO(block.decode(), newline=None)), 0
        for length in self.row_lengths(lines, final=True):
            row = lines[at].split(delimiter)
            with suppress(csv.Error):
                row = next(csv.reader(lines[at : at + length], delimiter=delimiter, skipinitialspace=True))
            prose = len(row) > width > 1 and says(names[-1], PROSE)
            if prose and any(map(str.isalpha, row[width - 1])):  # typed without quotes
                row[width - 1 :] = [delimiter.join(row[width - 1 :]).rstrip(delimiter)]
            if any(cell.strip() for cell in row[width:]):
                problems.append((at, f"it has {len(row)} fields, not {width}"))
            else:
                rows[at] = row[:width] + [""] * (width - len(row))
            at += length
        pairs = zip(names, zip(*rows.values(), strict=True) if rows else [()] * width, strict=True)
        frame = pl.DataFrame([pl.Series(name, cells, pl.String).replace("", None) for name, cells in pairs])
        return ParsedBlock(frame, problems, np.fromiter(rows, np.int64))


def _may_hold_header(frame: pl.DataFrame, names: tuple[str, ...]) -> bool:
    """Whether one of a row's first two cells is a column's name, and no column has a number in every row."""
    columns = frame.get_columns()
    if any(column.dtype.is_numeric() and not column.null_count() for column in columns):
        return False
    # A short name is part of many cells, such as c0 of hashes.
    parts = (c.filter(c.str.contains_any(list(names))) for c in columns[:2] if c.dtype == pl.String)
    return any(cells.str.strip_chars(SPACES + '"\ufeff').is_in(names).any() for cells in parts)


def _is_tidy(block: bytes, dialect: Dialect, na: tuple[str, ...]) -> bool:
    """Whether no cell can need tidying, which the bytes show ten times as fast as the cells do."""
    odd = ['"', "\0", *(["\t"] if dialect.delimiter != "\t" else []), *filter(None, MISSING), *na]
    holds = cache(block.__contains__)
    if not block.isascii() or any(all(map(holds, word)) and word in block for word in map(str.encode, odd)):
        return False
    if b" " not in block:
        return True
    data = np.frombuffer(block, np.uint8)
    for start in range(0, len(data), IN_CACHE):
        part = data[start : start + IN_CACHE + 1]
        blank, edge = part == ord(" "), (part <= ord(" ")) | (part == ord(dialect.delimiter))
        if (blank[1:] & edge[:-1]).any() or (blank[:-1] & edge[1:]).any():
            return False
    return ord(" ") not in (block[0], block[-1])


def _header_rows(frame: pl.DataFrame) -> pl.Series:
    """Files that were joined end to end repeat their header."""
    if (
        frame.width < 2
        or set(frame.dtypes) != {pl.String}
        or not (frame.to_series(-1) == frame.columns[-1]).any()
    ):
        return pl.Series([False])
    same = [(column.str.strip_chars(SPACES + "\ufeff") == column.name).fill_null(False) for column in frame]
    return pl.DataFrame(same).select(pl.all_horizontal(pl.all())).to_series()


def blank_rows(frame: pl.DataFrame) -> pl.Series:
    """Rows that say "NA" are not blank: in a sequence they hold a place."""
    blank = None
    for column in sorted(frame, key=lambda column: column.dtype == pl.String):
        text = column.dtype == pl.String
        empty = (column.str.strip_chars() == "").fill_null(True) if text else column.is_null()
        blank = empty if blank is None else blank & empty
        if not blank.any():
            break
    return pl.Series(dtype=pl.Boolean) if blank is None else blank
