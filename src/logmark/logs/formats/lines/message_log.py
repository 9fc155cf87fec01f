"""Logs that programs write as lines of prose: a web server's, an application's, or `key=value` pairs."""

import re
from collections import Counter

import polars as pl

from logmark._core.errors import InputError
from logmark.logs.formats.tabular.delimited import Problems, from_records

TIME = (
    r"\d{2,4}[-/.]\d\d[-/.]\d{2,4}[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[-+]\d\d:?\d\d| UTC)?"
    r"|\w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d(?:\.\d+)? \d{4}"
)
LEVEL = r"TRACE|DEBUG|INFO|NOTICE|WARNING|WARN|ERROR|SEVERE|CRITICAL|FATAL"
LINES = {
    "access": (
        r'^[^\[]*\[(?P<time>\d\d/\w{3}/\d{4}:[^\]]+)\] "(?:(?P<method>[A-Z]+) (?P<path>[^ ?"]*))?.*?" '
        r"(?P<status>\d{3}) (?P<bytes>\d+)?"
    ),
    "messages": rf"^(?:\[?(?:{LEVEL})\]?[ :]+)?\[?(?P<time>{TIME})\]?:? (?P<message>.*)",
}
PAIR = r'([\w.-]+)=(?:"((?:[^"\\]|\\.)*)"|(\S*))'
PAIRS = rf"(?:{TIME}|(?>{PAIR}))(?: +(?>{PAIR}))+ *"
COLUMNS = {"access": ("time", "method", "path", "status", "bytes"), "messages": ("time", "level", "message")}


def style_of(lines: list[str]) -> str | None:
    """A key of LINES or "pairs" if the lines are in that style, and None for a table."""
    lines = [line[:2000] for line in lines if line.strip()]
    if not lines or "\t" in lines[0]:
        return None
    if re.match(LINES["access"], lines[0]):
        return "access"
    if re.fullmatch(PAIRS, lines[0]):
        return "pairs"
    if re.match(r"[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d \S+ \S+: ", lines[0]):
        raise InputError(
            f"its times, such as {lines[0][:15]!r}, have no year, and weekdays depend on it. "
            "Export it with full dates, as journalctl -o short-iso does"
        )
    said = [found["message"] for line in lines if (found := re.match(LINES["messages"], line))]
    if not said or not (re.match(LINES["messages"], lines[0]) or re.match(r"\s|-- ", lines[0])):
        return None
    levelled = sum(bool(re.search(rf"(^|[ \[])({LEVEL})[ \]:]|\[(?i:{LEVEL})\]", line)) for line in lines)
    # A table has as many fields in each line, and prose does not.
    widths = [Counter(len(re.findall(mark, text)) for text in said) for mark in (r"\S+", ",", ";", r"\|")]
    ragged = all(count < 0.8 * len(said) or not width for w in widths for width, count in w.most_common(1))
    wordy = sum(bool(re.search(r"[^\W\d]{2} [^\W\d]{2}", text)) for text in said) > len(said) / 4
    readings = not ragged and sum(bool(re.search(r"\d\.\d+( |$)", text)) for text in said) > 0.8 * len(said)
    return "messages" if (levelled > len(said) / 2 and not readings) or (ragged and wordy) else None


def parse_block(style: str, block: bytes, problems: Problems) -> pl.DataFrame:
    lines = pl.Series(block.decode().split("\n"))
    return parse_messages(style, lines.str.strip_chars(), problems)[0]


def parse_messages(style: str, lines: pl.Series, problems: Problems) -> tuple[pl.DataFrame, pl.Series]:
    """A row for each line that starts an entry, and which lines do. A traceback's lines do not."""
    if style == "pairs":
        records = [
            ({"time": time} if time else {}) | {key: a or b for key, a, b in re.findall(PAIR, line)}
            for time, line in zip(lines.str.extract(f"^({TIME})"), lines, strict=True)
        ]
        return from_records(list(filter(None, records))), pl.Series(map(bool, records), dtype=pl.Boolean)
    frame = lines.str.extract_groups(LINES[style]).struct.unnest()
    entries = frame["time"].is_not_null()
    if style == "access":
        problems += [
            (at, "it is not a request") for at in (~entries & (lines.str.strip_chars() != "")).arg_true()
        ]
    else:
        # Without its level and numbers, a message is one of a few kinds.
        message = pl.col("message").str.replace(rf"\[(?i:{LEVEL}) *\]|\b({LEVEL})\b:?( - )?", "")
        frame = frame.select(
            "time",
            level=lines.str.extract(rf"(?i)^.{{0,80}}?\b({LEVEL})\b").str.to_uppercase(),
            message=message.str.replace_all(r"[\w.-]*\d[\w.-]*", "#").str.strip_chars(" -|:").str.head(60),
        )
    return frame.filter(entries), entries
