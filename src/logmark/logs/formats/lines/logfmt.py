"""logfmt: lines of `key=value` pairs, perhaps after a time."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from logmark.logs.formats.flatten import from_flat
from logmark.logs.formats.format_protocol import (
    LineFormat,
    ParsedBlock,
    stripped_lines,
)
from logmark.logs.formats.lines.message_log import TIME
from logmark.logs.parsing.column_types import ColumnTypes
from logmark.logs.read_options import ReadOptions

PAIR = r'([\w.-]+)=(?:"((?:[^"\\]|\\.)*)"|(\S*))'
PAIRS = rf"(?:{TIME}|(?>{PAIR}))(?: +(?>{PAIR}))+ *"


@dataclass
class Logfmt(LineFormat):
    name = "logfmt"

    @classmethod
    def from_head(cls, head: list[str], options: ReadOptions) -> Self | None:
        first = next((line[:2000] for line in head if line.strip()), "")
        return cls() if "\t" not in first and re.fullmatch(PAIRS, first) else None

    def parse(self, block: bytes, cell_types: ColumnTypes) -> ParsedBlock:
        lines, pairs = stripped_lines(block), re.compile(PAIR).findall
        records = [
            ({"time": time} if time else {}) | {key: a or b for key, a, b in pairs(line)}
            for time, line in zip(lines.str.extract(f"^({TIME})"), lines, strict=True)
        ]
        filled = np.flatnonzero(list(map(bool, records)))
        return ParsedBlock(from_flat(list(filter(None, records))), lines=filled)
