"""A conversation whose lines look like a program's log: a time, a sender and a message.

The messages are dropped at once, so that they can reach no output.
"""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from logmark.logs.formats.format_protocol import LineFormat, ParsedBlock, stripped_lines
from logmark.logs.formats.lines.message_log import LEVEL, TIME
from logmark.logs.parsing.column_types import ColumnTypes
from logmark.logs.read_options import ReadOptions

# "Ana: hello", or "<ana> hello" as on IRC.
ENTRY = rf"^\[?(?P<time>{TIME})\]?:? +(?:[-|] )?<?(?P<sender>[^:<>\[\]=,;\"]{{1,40}})[:>] (?P<body>.*)"
FEWEST_SENTENCES = 8
NOTICES = 3  # templates that a chat may have too, such as "This message was deleted"


@dataclass
class ChatLog(LineFormat):
    name = "chat log"
    event_columns = ("time", "speaker")

    @classmethod
    def from_head(cls, head: list[str], options: ReadOptions) -> Self | None:
        timed = [line[:2000].strip() for line in head if re.match(rf"\[?(?:{TIME})", line)]
        said = [(found["sender"], found["body"]) for line in timed if (found := re.match(ENTRY, line))]
        if len(said) <= 0.6 * len(timed):  # the rest are notices, such as of someone joining
            return None
        senders, bodies = zip(*said, strict=True)
        return cls() if _are_people(senders) and _is_conversation(bodies) else None

    @classmethod
    def from_stream(cls, head: list[str], options: ReadOptions, expected: set[str]) -> Self | None:
        entry = re.match(rf"\[?(?:{TIME})\]?:? ", head[0])
        return cls() if entry and expected >= set(cls.event_columns) else None

    def parse(self, block: bytes, cell_types: ColumnTypes) -> ParsedBlock:
        """A row for each message. A telephone number is no name to show."""
        lines = stripped_lines(block)
        frame = lines.str.extract_groups(ENTRY).struct.unnest()
        frame = frame.select("time", speaker=pl.col("sender").str.replace(r"\+?\d[\d ()-]{5,}", "#"))
        return ParsedBlock(frame, lines=np.arange(len(lines))).filter(frame["time"].is_not_null())


def _are_people(senders: tuple[str, ...]) -> bool:
    """A few who recur. They are not levels, nor the programs of one host."""
    levels = sum(bool(re.search(rf"(?i)\b({LEVEL})\b", sender)) for sender in senders)
    first_words = {sender.split(" ")[0] for sender in senders}
    return 2 * levels < len(senders) and len(first_words) > 1 and len(set(senders)) <= len(senders) / 3


def _is_conversation(bodies: tuple[str, ...]) -> bool:
    """A program fills in templates, so its sentences begin alike. People repeat only short ones."""
    alike: dict[tuple[str, ...], list[str]] = {}
    for body in bodies:
        if len(opening := _words(body)[:4]) == 4:
            alike.setdefault(tuple(opening), []).append(body)
    groups = sorted(alike.values(), key=len, reverse=True)
    own = groups[NOTICES:]
    prose = sum(len(group) == 1 and not re.search(r"[\d=_/]", group[0]) for group in own)
    return prose >= max(FEWEST_SENTENCES, sum(map(len, own)) / 2, sum(map(len, groups)) / 8)


def _words(text: str) -> list[str]:
    """Without numbers. In scripts that have no spaces, each character counts as a word."""
    return re.findall(r"[\u0e00-\u0e7f\u3040-\u9fff]|[^\W\d_]+", text.casefold())
