"""A stream's lines as rows, by the formats that read files, with the line that each row came from."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from logmark._core.arrays import Array
from logmark._core.errors import InputError, LimitError, listing
from logmark.logs.column_names import fold
from logmark.logs.formats.format_protocol import LineFormat, ParsedBlock, Problems
from logmark.logs.formats.known_formats import LINE_FORMATS
from logmark.logs.formats.tabular.csv_dialect import DATE, HEAD_LINES
from logmark.logs.formats.tabular.delimited import DelimitedText
from logmark.logs.parsing.column_types import ColumnTypes
from logmark.logs.read_options import ReadOptions
from logmark.logs.schema import Schema
from logmark.logs.table_reader import stack

MOST_PREAMBLE = 50


@dataclass
class NumberedLines:
    """Lines with their numbers in the stream. Once grouped, a row's several lines are one text."""

    numbers: list[int]
    texts: list[str]

    def __getitem__(self, which: slice) -> "NumberedLines":
        return NumberedLines(self.numbers[which], self.texts[which])

    def pairs(self) -> list[tuple[int, str]]:
        return list(zip(self.numbers, self.texts, strict=True))


def find_format(
    lines: list[str], schema: Schema, options: ReadOptions, final: bool
) -> tuple[LineFormat, int] | None:
    """The format, and how many lines come before the data; or None if more lines are needed to tell."""
    expected = _expected(schema)
    filled = [at for at, line in enumerate(lines[: MOST_PREAMBLE + HEAD_LINES]) if line.strip()]
    for at in (at for at in filled if at < MOST_PREAMBLE):
        for each in LINE_FORMATS.values():
            if found := each.from_stream(lines[at : at + HEAD_LINES], options, expected):
                return (found, at + found.header_lines) if at + found.header_lines <= filled[-1] else None
    if len(lines) >= MOST_PREAMBLE or (final and len(filled) > 1):
        names = listing(name for source in schema.sources for name in source.columns)
        raise InputError(f"The lines are not JSON and do not begin with a header like the model's: {names}.")
    return None


def other_header(
    format: LineFormat, lines: list[str], schema: Schema, options: ReadOptions
) -> tuple[int, DelimitedText] | None:
    """The first line that is a header with other columns, or with them in another order, and its format."""
    if not (isinstance(format, DelimitedText) and format.header_lines):
        return None
    times = {name.lower() for source in schema.sources for name in source.time.start}
    block = "\n".join(lines).lower()
    # A single letter is sought far faster than a word, and rows of numbers lack most letters.
    times = {name for name in times if all(letter in block for letter in name) and name in block}
    for at, line in enumerate(lines if times else ()):
        if any(name in line.lower() for name in times) and not DATE.search(line):
            found = DelimitedText.from_stream([line], options, _expected(schema))
            if found and found.header_lines and found.dialect.names != format.dialect.names:
                return at, found
    return None


def _expected(schema: Schema) -> set[str]:
    names = [name for source in schema.sources for name in source.columns]
    return set(map(fold, [*names, *(spec.signal for spec in schema.specs)]))


def grouped_rows(
    format: LineFormat, lines: NumberedLines, final: bool
) -> tuple[NumberedLines, NumberedLines]:
    """The text of each row that is not blank, and the last lines if they are not yet a whole row."""
    rows, at, lengths = NumberedLines([], []), 0, format.row_lengths(lines.texts, final)
    if len(lengths) == len(lines.texts) and all(map(str.strip, lines.texts)):
        return lines, rows
    for length in lengths:
        text = lines.texts[at] if length == 1 else "\n".join(lines.texts[at : at + length])
        if text and not text.isspace():
            rows.numbers.append(lines.numbers[at])
            rows.texts.append(text)
        at += length
    return rows, lines[at:]


def parse_rows(
    format: LineFormat, texts: list[str], cell_types: ColumnTypes
) -> tuple[pl.DataFrame, Array, Problems]:
    """The rows, the position of each one's text, and the texts that could not be read."""
    if not texts:
        return pl.DataFrame(), np.empty(0, np.int64), []
    block = "\n".join([*texts, ""]).encode(errors="replace")
    try:
        parsed = format.parse(block, cell_types)
    except LimitError as error:  # one line must not end a stream
        parsed = ParsedBlock(pl.DataFrame(), [(0, str(error))])
    if parsed.lines is None and len(parsed.frame) == len(texts):
        return parsed.frame, np.arange(len(texts)), parsed.problems
    if parsed.lines is None and len(texts) > 1:  # halve the texts to find those that give no row
        half = len(texts) // 2
        (top, above, early), (bottom, below, late) = (
            parse_rows(format, part, cell_types) for part in (texts[:half], texts[half:])
        )
        frame = stack([frame for frame in (top, bottom) if len(frame)] or [top])
        return frame, np.append(above, below + half), early + [(at + half, why) for at, why in late]
    lines = np.zeros(len(parsed.frame), np.int64) if parsed.lines is None else parsed.lines
    ends = np.cumsum([text.count("\n") + 1 for text in texts])[:-1]
    problems = [(int(np.searchsorted(ends, at, "right")), why) for at, why in parsed.problems]
    return parsed.frame, np.searchsorted(ends, lines, "right"), problems
