"""The text of `git log`, in its medium and fuller formats, with or without --stat or --numstat.

https://git-scm.com/docs/git-log#_pretty_formats
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone
from email.utils import parsedate_to_datetime

import polars as pl

from logmark._core.errors import InputError
from logmark.logs.exports import declare
from logmark.logs.exports.export_protocol import DeclaredTable, Export
from logmark.logs.exports.signatures import Head
from logmark.logs.formats.open_file import OpenFile

COMMIT = re.compile(r"^commit [0-9a-f]{7,64}\b", re.MULTILINE)
AUTHOR = re.compile(r"^Author: +([^<\n]*)", re.MULTILINE)
DATE = re.compile(r"^(?:Author)?Date: +(.{1,60})", re.MULTILINE)
SUBJECT = re.compile(r"\n\r?\n {4}(.*)")
STAT = re.compile(
    r"^ \d+ files? changed(?:, (\d{1,12}) insertion[^,\n]*)?(?:, (\d{1,12}) del)?", re.MULTILINE
)
NUMSTAT = re.compile(r"^(\d{1,12})\t(\d{1,12})\t", re.MULTILINE)
COLUMNS = {"time": pl.String, "author": pl.String, "subject": pl.String, "lines": pl.Float64}


def _commits(file: OpenFile) -> Iterator[DeclaredTable]:
    rows = [_row(entry) for entry in _entries(file)]
    frame = pl.DataFrame(rows, COLUMNS, orient="row")
    if rows and not frame["time"].str.contains(r"^\d{4}-").any():
        raise InputError(f"its dates, such as {rows[0][0]!r}, are not exact. Use git log --date=iso")
    frame = frame if frame["lines"].count() else frame.drop("lines")
    columns = [
        declare.complete(declare.events("commits")),
        *([declare.complete(declare.amount("lines changed", "lines"))] if "lines" in frame.columns else []),
        declare.context("subject", "subject"),
        declare.context("author name", "author"),
    ]
    yield DeclaredTable("code", frame, columns, start="time")


def _entries(file: OpenFile) -> Iterator[str]:
    """The text of each commit. With --patch a log is far larger than its commits, so it goes by blocks."""
    pieces: list[bytes] = []
    for block in file.blocks():
        first, *others = re.split(rb"(?m)^(?=commit [0-9a-f]{7,64}\b)", block)
        pieces.append(first)
        for other in others:
            if COMMIT.match(text := b"".join(pieces).decode()):
                yield text
            pieces = [other]
    if COMMIT.match(text := b"".join(pieces).decode()):
        yield text


def _row(entry: str) -> tuple[str, str | None, str | None, int | None]:
    date, author, subject = (
        found[1].strip() if (found := pattern.search(entry)) else None for pattern in (DATE, AUTHOR, SUBJECT)
    )
    changes = STAT.findall(entry) or NUMSTAT.findall(entry)
    lines = sum(int(count or 0) for pair in changes for count in pair) if changes else None
    return _iso(date or "?"), author, subject, lines


def _iso(date: str) -> str:
    """From --date=default, iso, iso-strict, rfc, short, raw or unix. Any other is left as it is."""
    try:
        if raw := re.fullmatch(r"(\d{9,10})(?: ([-+])(\d\d)(\d\d))?", date):
            lead = raw[2] and timedelta(hours=int(raw[2] + raw[3]), minutes=int(raw[2] + raw[4]))
            return datetime.fromtimestamp(int(raw[1]), timezone(lead) if lead else UTC).isoformat()
        if re.match(r"\d{4}-", date):
            return datetime.fromisoformat(date.replace(" +", "+").replace(" -", "-")).isoformat()
        return parsedate_to_datetime(date).isoformat() if re.search(r"\d:\d\d:\d\d", date) else date
    except (ValueError, OverflowError):
        return date


EXPORTS = (Export("git log", Head(rb"\A\W*commit [0-9a-f]{7,64}\b.*\n(.+\n){0,20}Author: "), _commits),)
