"""What a format is: it recognises the head of a file, and parses the file into batches of untyped rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import ClassVar, Self

import polars as pl

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.text import counted
from logmark.logs.formats.open_file import OpenFile
from logmark.logs.parsing.column_types import ColumnTypes
from logmark.logs.read_options import ReadOptions

# What could not be read: a line's position in its block, and why.
Problems = list[tuple[int, str]]
COMMENTS = ("```", "#", "//")


class Format(ABC):
    """A format of whole files. An instance reads one file."""

    @classmethod
    @abstractmethod
    def recognise(cls, file: OpenFile) -> Self | None:
        """An instance if the file is in this format, going by `file.head` or `file.lines`."""

    @abstractmethod
    def read(self, file: OpenFile) -> Iterator[pl.DataFrame]:
        """The rows, in at least one batch. Cells may be left as text."""


@dataclass
class ParsedBlock:
    """The rows in a block of lines."""

    frame: pl.DataFrame
    problems: Problems = field(default_factory=list)
    # The line that each row starts on. Without it, a stream is slow wherever a line gives no row.
    lines: Array | None = None

    def filter(self, kept: pl.Series) -> "ParsedBlock":
        lines = None if self.lines is None else self.lines[kept.to_numpy()]
        return ParsedBlock(self.frame.filter(kept), self.problems, lines)


class LineFormat(Format):
    """A format of lines, which serves files and streams alike.

    A subclass is a dataclass of plain values. A stream's checkpoint holds those, under `name`.
    """

    name: ClassVar[str]
    event_columns: ClassVar[tuple[str, ...]] = ()  # if every row is an event with just these columns

    @classmethod
    @abstractmethod
    def from_head(cls, head: list[str], options: ReadOptions) -> Self | None:
        """An instance if a file that starts with these lines is in this format."""

    @classmethod
    def from_stream(cls, head: list[str], options: ReadOptions, expected: set[str]) -> Self | None:
        """The same for a stream, where one line must do. `expected` has the model's folded column names."""
        return cls.from_head(head[:1], options)

    @abstractmethod
    def parse(self, block: bytes, cell_types: ColumnTypes) -> ParsedBlock:
        """The rows in some whole lines of UTF-8."""

    @property
    def header_lines(self) -> int:
        """How many lines come before the data."""
        return 0

    def row_lengths(self, lines: list[str], final: bool) -> list[int]:
        """How many lines each row takes. Unless they are `final`, a last row that may go on is left out."""
        return [1] * len(lines)

    @classmethod
    def recognise(cls, file: OpenFile) -> Self | None:
        return cls.from_head(file.lines, file.options)

    def read(self, file: OpenFile) -> Iterator[pl.DataFrame]:
        return self._batches(file.blocks(), file)

    def _batches(self, blocks: Iterable[bytes], file: OpenFile) -> Iterator[pl.DataFrame]:
        skip, line = self.header_lines, self.header_lines + 1
        for block in blocks:
            data, skip = b"".join(block.split(b"\n", skip)[skip:]) if skip else block, 0
            for parsed in self._parts(data, file.cell_types):
                if problems := parsed.problems:
                    where = f"line {line + problems[0][0]:,}: {problems[0][1]}"
                    if len(problems) > max(1, 0.05 * len(parsed.frame)):
                        raise InputError(f"{len(problems):,} lines are malformed, such as {where}")
                    file.notes.append(f"Skipped {counted(len(problems), 'malformed line')} ({where}).")
                line += len(parsed.frame) + len(problems)
                yield parsed.frame

    def _parts(self, block: bytes, cell_types: ColumnTypes) -> Iterator[ParsedBlock]:
        """A file's block, in several parts if the layout changes within it."""
        yield self.parse(block, cell_types)


def opening(head: list[str]) -> str:
    """The first characters of a text, without blank lines and comments."""
    return "".join(line.strip() for line in head[:50] if not line.startswith(COMMENTS))[:100]


def stripped_lines(block: bytes) -> pl.Series:
    return pl.Series(block.decode().split("\n")).str.strip_chars()
