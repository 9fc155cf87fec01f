"""A web server's access log, in the common or the combined log format."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from logmark.logs.formats.format_protocol import (
    LineFormat,
    ParsedBlock,
    stripped_lines,
)
from logmark.logs.parsing.column_types import ColumnTypes
from logmark.logs.read_options import ReadOptions

REQUEST = (
    r'^[^\[]*\[(?P<time>\d\d/\w{3}/\d{4}:[^\]]+)\] "(?:(?P<method>[A-Z]+) (?P<path>[^ ?"]*))?.*?" '
    r"(?P<status>\d{3}) (?P<bytes>\d+)?"
)


@dataclass
class AccessLog(LineFormat):
    name = "access log"
    event_columns = ("time", "method", "path", "status", "bytes")

    @classmethod
    def from_head(cls, head: list[str], options: ReadOptions) -> Self | None:
        first = next((line[:2000] for line in head if line.strip()), "")
        return cls() if "\t" not in first and re.match(REQUEST, first) else None

    def parse(self, block: bytes, cell_types: ColumnTypes) -> ParsedBlock:
        lines = stripped_lines(block)
        frame = lines.str.extract_groups(REQUEST).struct.unnest()
        requests = frame["time"].is_not_null()
        problems = [(at, "it is not a request") for at in (~requests & (lines != "")).arg_true()]
        return ParsedBlock(frame, problems, np.arange(len(lines))).filter(requests)
