"""An application's log: lines of a time, a level and a message."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from logmark.logs.formats.format_protocol import (
    LineFormat,
    ParsedBlock,
    stripped_lines,
)
from logmark.logs.parsing.column_types import ColumnTypes
from logmark.logs.read_options import ReadOptions

TIME = (
    r"\d{2,4}[-/.]\d\d[-/.]\d{2,4}[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[-+]\d\d:?\d\d| UTC)?"
    r"|\w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d(?:\.\d+)? \d{4}"
)
LEVEL = r"TRACE|DEBUG|INFO|NOTICE|WARNING|WARN|ERROR|SEVERE|CRITICAL|FATAL"
COLOUR = r"\x1b\[[0-9;]*m"  # what a program writes for a terminal
ENTRY = rf"^(?:\[?(?:{LEVEL})\]?[ :]+)?\[?(?P<time>{TIME})\]?:? (?P<message>.*)"
# Before the words, once numbers are masked, come threads in brackets and a logger such as `org.app.Pool`.
LOGGER = r"(?:[\w$]+(?:\.|::))+([\w$]+)"
PREAMBLE = rf"^(?:\[[^\]]*\]|[#\s|:-]|(?:{LEVEL})\b)*?\[?{LOGGER}\]?(?::#)?\s*[\s:|-]\s+"
LONGEST_PREAMBLE = 15  # characters, beside that last part


def without_preamble(message: pl.Expr) -> pl.Expr:
    """With only the last part of a long logger's name, which would leave no room for the message itself."""
    shorter = message.str.replace(PREAMBLE, "${1}: ")
    saved = message.str.len_chars().cast(pl.Int64) - shorter.str.len_chars()
    return pl.when(saved > LONGEST_PREAMBLE).then(shorter).otherwise(message)


@dataclass
class MessageLog(LineFormat):
    name = "message log"
    event_columns = ("time", "level", "message")

    @classmethod
    def from_head(cls, head: list[str], options: ReadOptions) -> Self | None:
        lines = [re.sub(COLOUR, "", line[:2000]) for line in head if line.strip()]
        if not lines or "\t" in lines[0]:
            return None
        return cls() if re.match(rf"{ENTRY}|\s|-- ", lines[0]) and _are_messages(lines) else None

    @classmethod
    def from_stream(cls, head: list[str], options: ReadOptions, expected: set[str]) -> Self | None:
        entry = re.match(ENTRY, re.sub(COLOUR, "", head[0]))
        return cls() if entry and expected >= set(cls.event_columns) else None

    def parse(self, block: bytes, cell_types: ColumnTypes) -> ParsedBlock:
        """A row for each line that starts an entry. A traceback's lines give none."""
        lines = stripped_lines(block)
        lines = lines if cell_types.plain_messages else lines.str.replace_all(COLOUR, "")
        frame = lines.str.extract_groups(ENTRY).struct.unnest()
        # Without its level and numbers, a message is one of a few templates.
        message = pl.col("message").str.replace(rf"\[(?i:{LEVEL}) *\]|\b({LEVEL})\b:?( - )?", "")
        frame = frame.select(
            "time",
            level=lines.str.extract(rf"(?i)^.{{0,80}}?\b({LEVEL})\b").str.to_uppercase(),
            message=message.str.replace_all(r"[\w.-]*\d[\w.-]*", "#").str.strip_chars(" -|:"),
        )
        whole = frame["message"].unique()
        short = whole if cell_types.plain_messages else pl.select(without_preamble(pl.lit(whole))).to_series()
        frame = frame.with_columns(pl.col("message").replace(whole, short.str.head(60)))
        return ParsedBlock(frame, lines=np.arange(len(lines))).filter(frame["time"].is_not_null())


def _are_messages(lines: list[str]) -> bool:
    """Whether what follows the times is prose, rather than the fields of a table."""
    said = [found["message"] for line in lines if (found := re.match(ENTRY, line))]
    if not said:
        return False
    levelled = sum(bool(re.search(rf"(^|[ \[])({LEVEL})[ \]:]|\[(?i:{LEVEL})\]", line)) for line in lines)
    # A table has as many fields in each line, and prose does not.
    widths = [Counter(len(re.findall(mark, text)) for text in said) for mark in (r"\S+", ",", ";", r"\|")]
    ragged = all(count < 0.8 * len(said) or not width for w in widths for width, count in w.most_common(1))
    wordy = sum(bool(re.search(r"[^\W\d]{2} [^\W\d]{2}", text)) for text in said) > len(said) / 4
    readings = not ragged and sum(bool(re.search(r"\d\.\d+( |$)", text)) for text in said) > 0.8 * len(said)
    return (levelled > len(said) / 2 and not readings) or (ragged and wordy)
