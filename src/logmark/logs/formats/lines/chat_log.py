"""A conversation whose lines look like a program's log: a time, a sender and a message.

People repeat themselves too, so no test of the wording can clear a file. Any such lines without levels or
numbers are taken for a chat. The messages are dropped at once, so that they can reach no output.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from logmark.logs.formats.format_protocol import LineFormat, ParsedBlock, stripped_lines
from logmark.logs.formats.lines.message_log import LEVEL, TIME, MessageLog
from logmark.logs.formats.lines.syslog import Syslog
from logmark.logs.formats.open_file import OpenFile
from logmark.logs.parsing.column_types import ColumnTypes
from logmark.logs.read_options import ReadOptions

CLOCK_TIME = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4},?[T ]\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm]\b)?"
STAMP = rf"^[\[(]?(?P<time>{CLOCK_TIME}(?:[.,]\d+)?(?:Z| ?[-+]\d\d:?\d\d| UTC)?|{TIME})[\])]?[:,]?[ \t]+"
# "Ana: hello", "<ana> hello" as on IRC, "[Ana] hello", or the same as cells between tabs or bars.
SENDER = r"(?:[-|] )?[<\[]?(?P<sender>[^:<>\[\]=,;\"\t|]{1,40}?)"
ENTRY = rf"{STAMP}{SENDER}(?: ?[:>\]][ \t]|(?P<cell>\t| \| ))(?P<body>.*)"
NOTICE = rf"{STAMP}(?:\*|-!-|<?-->?)[* \t]"  # of someone joining or leaving
LEVELLED = rf"\b({LEVEL})\b|(?i:[ \t\[<]({LEVEL})(\]|>|:|\t| \|))"
FEWEST_WORDS = 3  # of the longest message


@dataclass
class ChatLog(LineFormat):
    name = "chat log"
    event_columns = ("time", "speaker")

    @classmethod
    def from_head(cls, head: list[str], options: ReadOptions) -> Self | None:
        lines = [line[:2000].strip() for line in head]
        timed = [line for line in lines if re.match(STAMP, line) and not re.match(NOTICE, line)]
        said = [found for line in timed if (found := re.match(ENTRY, line))]
        if 2 * len(said) <= len(timed) or 2 * _count(LEVELLED, timed) > len(timed):
            return None
        senders = {found["sender"] for found in said}
        if len({sender.split(" ")[0] for sender in senders}) == 1 and Syslog.from_head(head, options):
            return None  # the programs of one host
        if len(senders) > max(20, len(said) / 2) or not _are_sentences([found["body"] for found in said]):
            return None
        return None if all(found["cell"] for found in said) and _is_table(lines, said) else cls()

    @classmethod
    def from_stream(cls, head: list[str], options: ReadOptions, expected: set[str]) -> Self | None:
        return cls() if re.match(STAMP, head[0]) and expected >= set(cls.event_columns) else None

    @classmethod
    def recognise(cls, file: OpenFile) -> Self | None:
        return None if file.cell_types.keeps_messages else super().recognise(file)

    def read(self, file: OpenFile) -> Iterator[pl.DataFrame]:
        column = "message" if MessageLog.recognise(file) else '"column 3"'
        file.notes.append(
            f"{file.name} looks like a chat, so its messages were dropped. "
            f"To count them, add --channel {column}."
        )
        return super().read(file)

    def parse(self, block: bytes, cell_types: ColumnTypes) -> ParsedBlock:
        """A row for each message. A telephone number is no name to show."""
        lines = stripped_lines(block)
        frame = lines.str.extract_groups(ENTRY).struct.unnest()
        frame = frame.select(
            pl.col("time").str.replace(", ", " "),
            speaker=pl.col("sender").str.replace(r"\+?\d[\d ()-]{5,}", "#"),
        )
        said = frame["time"].is_not_null() & ~lines.str.contains(NOTICE)
        return ParsedBlock(frame, lines=np.arange(len(lines))).filter(said)


def _count(pattern: str, texts: list[str]) -> int:
    return sum(bool(re.search(pattern, text)) for text in texts)


def _are_sentences(bodies: list[str]) -> bool:
    """Rather than readings, states such as "open", or a program's figures."""
    return max(map(_length, bodies)) >= FEWEST_WORDS and _count(r"[\d=]", bodies) <= 0.8 * len(bodies)


def _is_table(lines: list[str], said: list[re.Match[str]]) -> bool:
    """Whether cells between tabs or bars have a header, more columns, or labels of much the same length."""
    bodies = [found["body"] for found in said]
    headed = not re.match(STAMP, next(filter(None, lines)))
    return headed or 2 * _count(r"\t| \| ", bodies) > len(bodies) or len(set(map(_length, bodies))) < 3


def _length(text: str) -> int:
    """In words, without numbers. In scripts that have no spaces, each character counts as a word."""
    return len(re.findall(r"[\u0e00-\u0e7f\u3040-\u9fff]|[^\W\d]+", text))
