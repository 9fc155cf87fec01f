"""A server's messages: syslog (RFC 3164 and RFC 5424), journalctl's text, and Apache's error log."""

import calendar
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

import numpy as np
import polars as pl

from logmark._core.errors import InputError
from logmark.logs.formats.format_protocol import LineFormat, ParsedBlock
from logmark.logs.formats.lines.message_log import COLOUR, LEVEL, MessageLog, without_preamble
from logmark.logs.formats.open_file import OpenFile
from logmark.logs.parsing.column_types import ColumnTypes
from logmark.logs.read_options import ReadOptions

SEVERITIES = ("emergency", "alert", "critical", "error", "warning", "notice", "info", "debug")
SHORT = {"emerg": "emergency", "crit": "critical", "err": "error", "warn": "warning"}
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
CLOCK = r"[0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?"
DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
ISO = rf"(?P<time>{DATE}T{CLOCK}(?:Z|[-+][0-9]{{2}}:?[0-9]{{2}})?)"
NO_YEAR = rf"(?P<month>{'|'.join(MONTHS)}) +(?P<day>[0-9]{{1,2}}) (?P<clock>{CLOCK})"
PRIORITY = r"(?:<(?P<priority>[0-9]{1,3})>)"
HOST = r" (?:(?P<host>\S*[^\s:])(?: |$))? *"
TAG = r"(?P<program>[^\s\[:]+)(?:\[[^\]]*\](?: <\w+>| \([^)]*\))?)?:(?: |$)"  # macOS adds to the process id
TAGGED = rf"{HOST}(?:{TAG})?(?P<message>.*)"
STRUCTURED_DATA = r'(?:-|(?:\[(?:[^\]"]|"(?:[^"\\]|\\.)*")*\])+)'
LAYOUTS = {
    "rfc5424": rf"^(?:[0-9]+ )?{PRIORITY}1 {ISO} (?P<host>\S+) (?P<program>\S+) \S+ \S+ "
    rf"{STRUCTURED_DATA}?(?P<message>.*)",
    "classic": rf"^{PRIORITY}?{NO_YEAR}{TAGGED}",
    "iso": rf"^{PRIORITY}?{ISO}{TAGGED}",
    "full": rf"^\w{{3}} (?P<time>{DATE} {CLOCK}) (?:(?P<zone>UTC|[-+][0-9]+)|\S+){TAGGED}",
    "apache": rf"^\[\w{{3}} {NO_YEAR} (?P<year>[0-9]{{4}})\] "
    r"\[(?:(?P<program>[\w-]*):)?(?P<level>[a-z]+)\d?\]"
    r"(?: \[(?:pid|client|remote) \S+?(?: \d+)?\])*(?P<message>.*)",
}
# Tables and programs' own logs start with a time too, but go on with no host and program.
PROGRAM = rf"\d\S* (?:[A-Z]+ )?(?!(?i:{LEVEL}) )[A-Za-z0-9][\w.-]* (?:[^\s\[:]+\[\d+\]|kernel):"
PARTS = ("time", "zone", "year", "month", "priority", "host", "program", "level")


def template(message: pl.Expr) -> pl.Expr:
    """A message with # for each word that has a digit. Apache's code, which may follow a cause, leads."""
    message = message.str.strip_chars(" \t\r\ufeff").str.head(500).str.replace_all(COLOUR, "")
    code = message.str.extract(r"\b(AH\d{5}: )").fill_null("")
    words = message.str.replace(r"(?:\[(?:client|remote) \S+\] )?\bAH\d{5}: ", "")
    words = words.str.replace_all(r"[\w.-]*\d[\w.-]*(?::[\w.-]*\d[\w.-]*)*", "#")
    return (code + without_preamble(words).str.replace_all(r"\s+", " ")).str.head(100).replace("", None)


def severity(priority: pl.Expr) -> pl.Expr:
    codes = priority.cast(pl.Int64, strict=False) % 8
    return codes.replace_strict(dict(enumerate(SEVERITIES)), default=None, return_dtype=pl.String)


@dataclass
class Syslog(LineFormat):
    """Where lines have no year, each takes the one that puts it nearest to the line before."""

    name = "syslog"
    event_columns = ("time", "host", "program", "level", "template")

    layout: str
    year: int | None = None  # of the last line
    month: int | None = None

    @classmethod
    def from_head(cls, head: list[str], options: ReadOptions) -> Self | None:
        lines = [line[:2000] for line in head if line.strip() and not line.startswith(("-- ", " ", "\t"))]
        for layout, pattern in LAYOUTS.items():
            found = [entry for line in lines if (entry := re.match(pattern, line))]
            # A file may start in the middle of a line, or of a message.
            if not found or not (re.match(pattern, lines[0]) or len(found) > max(2, len(lines) / 2)):
                continue
            if layout == "classic" and not any(map(_names_a_program, found)):
                continue
            if layout in ("iso", "full") and not any(re.search(PROGRAM, e.string[:150]) for e in found):
                continue
            if options.year is not None and not 1970 <= options.year <= 2200:
                raise InputError(f"--year takes a year such as 2024, not {options.year}")
            return cls(layout, options.year)
        return None

    @classmethod
    def from_stream(cls, head: list[str], options: ReadOptions, expected: set[str]) -> Self | None:
        layouts = (layout for layout, pattern in LAYOUTS.items() if re.match(pattern, head[0][:2000]))
        layout = next(layouts, None) if expected >= set(cls.event_columns) else None
        return cls(layout, options.year) if layout else None

    @classmethod
    def recognise(cls, file: OpenFile) -> Self | None:
        """A model with a column of messages goes on reading these lines as a program's own log."""
        if "message" in file.cell_types.text and MessageLog.recognise(file):
            return None
        return super().recognise(file)

    def read(self, file: OpenFile) -> Iterator[pl.DataFrame]:
        if self.layout != "classic" or self.year:
            yield from super().read(file)
            return
        self.year = 5000  # until the last line is known
        frame = pl.concat(super().read(file))
        years, rest = frame["time"].str.head(4).cast(pl.Int64, strict=False), frame["time"].str.slice(4)
        years += _latest_year(rest[-1], file.modified) - self.year
        if len(leap := years.filter(rest.str.starts_with("-02-29"))):
            years -= next(back for back in range(9) if calendar.isleap(leap[-1] - back))
        file.notes.append(
            f"The lines of {file.name} have no year. Going by the file's date, they start "
            f"in {years[0]}. Weekdays depend on it, so give --year if that is wrong."
        )
        yield frame.with_columns(time=years.cast(pl.String) + rest)

    def first_year(self, file: OpenFile) -> int | None:
        """For a stream of lines without a year: that of the first, if it is from the file's last year."""
        if self.layout != "classic" or self.year:
            return self.year
        return _latest_year(self.parse(file.first_block, file.cell_types).frame["time"][0][4:], file.modified)

    def parse(self, block: bytes, cell_types: ColumnTypes) -> ParsedBlock:
        """A row for each line that starts a message. Lines without a time go on with the one before."""
        lines = pl.Series(block.decode().split("\n")).str.strip_chars_start("\0").str.strip_chars_end()
        frame = lines.str.extract_groups(LAYOUTS[self.layout]).struct.unnest()
        entries = frame["message"].is_not_null()
        unread = ~entries & lines.str.contains(rf"^[^\s-].{{0,30}}{CLOCK}")
        frame = frame.with_columns(pl.lit(None, pl.String).alias(n) for n in PARTS if n not in frame.columns)
        frame = frame.filter(entries)
        written = pl.concat_str("time", "zone", separator=" ", ignore_nulls=True)
        rows = frame.select(
            time=self._times(frame) if self.layout in ("classic", "apache") and len(frame) else written,
            host=pl.col("host").replace("-", None),
            program=pl.col("program").replace(["-", ""], None),
            level=pl.coalesce(pl.col("level").replace(SHORT), severity(pl.col("priority"))),
            template=template(pl.col("message")),
        )
        problems = [(at, "it is not laid out like the first lines") for at in unread.arg_true()]
        return ParsedBlock(rows, problems, np.flatnonzero(entries.to_numpy()))

    def _times(self, frame: pl.DataFrame) -> pl.Series:
        months = frame["month"].replace_strict(MONTHS, range(1, 13), return_dtype=pl.Int64)
        rest = "-" + months.cast(pl.String).str.zfill(2) + "-" + frame["day"].str.zfill(2)
        rest += " " + frame["clock"]
        if self.layout == "apache":
            return frame["year"] + rest
        moves = np.diff(months.to_numpy(), prepend=self.month or months[0])
        years = (self.year or _latest_year(rest[0], datetime.now())) - np.cumsum(
            np.sign(moves) * (abs(moves) > 6)
        )
        self.year, self.month = int(years[-1]), months[-1]
        return pl.Series(years).cast(pl.String) + rest


def _names_a_program(entry: re.Match[str]) -> bool:
    """Rather than a chat's sender, as in "Ana: hello", "Ana Lee: hello" or "<ana> bo: hello"."""
    host, program, head = entry["host"] or "", entry["program"], entry.string[: entry.start("message")]
    if not program or host.startswith("<"):
        return False
    return bool(entry["priority"] or "[" in head or program == "kernel" or (host and not program.istitle()))


def _latest_year(time: str, written: datetime) -> int:
    """The last year in which a time such as "-12-31 23:59:59" had come, in any time zone."""
    limit = written + timedelta(days=1)
    return limit.year - (time > f"{limit:-%m-%d %H:%M:%S}")
