"""A chat that WhatsApp exports, from iOS or Android, in the phone's locale and on its clock.

A message's words are counted and its text is dropped at once, so that it can reach no output.
"""

import re
import unicodedata
from collections.abc import Iterator
from typing import ClassVar

import polars as pl

from logmark.logs.exports import declare
from logmark.logs.exports.export_protocol import DeclaredTable, Export
from logmark.logs.exports.signatures import text_head
from logmark.logs.formats.format_protocol import stripped_lines
from logmark.logs.formats.open_file import OpenFile

MARKS = "[\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]"  # of text direction; iOS puts them everywhere
PERIOD = r"[^\d\[\]:,\-\x{2013}]{0,14}?"  # such as "PM", "nachm." or "下午"
HEADER = (
    r"^(?P<bracket>\[)?(?P<date>\d{1,4}[-/.] ?\d\d?[-/.] ?\d{1,4})\.?[,\x{60c}]? "
    rf"(?P<before>{PERIOD})(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d))?(?P<after>{PERIOD})"
    r"(?P<close>\]:? (?:- )?| [-\x{2013}] |: )"
    r"(?:(?P<sender>[^:\"\x{201c}\x{201e}\x{ab}]{1,50}):(?: |$))?(?P<body>.*)"
)
# The parts of the day in CLDR's 12-hour clocks. Noon lies about 12, and night on either side of midnight.
MORNING = r"^a\.? ?m\.?$|vorm|morgens|manhã|madrugada|mañana|öö|pagi|^pg$"
MORNING += r"|오전|午前|上午|凌晨|清晨|早上|^ص$|π\.?μ|^sa$"
AFTERNOON = r"^p\.? ?m\.?$|nachm|abends|tarde|noite|noche|ös|sore|ptg|오후|午後|下午|傍晚|晚上|^م$|μ\.?μ|^ch$"
NOON, NIGHT = "^mittags|中午|meio-dia|mediodía|siang", "nachts|malam|午夜|半夜|at night"
DIGITS = {chr(zero + n): str(n) for zero in (0x660, 0x6F0, 0x966, 0x9E6) for n in range(10)}
LEVEL = r"(?i)\b(trace|debug|info|notice|warn|warning|error|severe|critical|fatal)\b"


class _Chat:
    """The signature: lines of a time and a sender that are not those of a program's log."""

    order: ClassVar[int] = 0

    def match(self, source: OpenFile | pl.DataFrame) -> OpenFile | None:
        if not isinstance(source, OpenFile):
            return None
        head = text_head(source).decode(errors="ignore")
        opening = unicodedata.normalize("NFKC", re.sub(MARKS, "", head[:100])).lstrip()
        if not re.match(r"\[?\d{1,4}[-/.] ?\d\d?[-/.] ?\d{1,4}\W.{0,30}([\]:] | [-\u2013] )", opening):
            return None
        lines = _parsed(pl.Series(head.lstrip().splitlines()[:500]))
        headers, senders = lines.drop_nulls("date"), lines["sender"].drop_nulls()
        if lines["date"][0] is None or senders.is_empty():
            return None
        if "\u200e" in head or re.search(r"WhatsApp|<Medi", "".join(head.splitlines()[:1])):
            return source
        if 2 * senders.str.contains(LEVEL).sum() > len(senders):
            return None
        if headers["second"][0] is None and headers["close"][0] != ": ":  # programs log seconds
            return source
        names = 2 * senders.str.contains(r"^[a-z]").sum() < len(senders) > 0.8 * len(headers)
        return source if names and not re.match(r"\d{4}-", headers["date"][0]) else None


def _parsed(lines: pl.Series) -> pl.DataFrame:
    """A row for each line: the parts of its header, if it has one, and its words after that and in all."""
    lines = lines.str.replace_all(MARKS, "").str.normalize("NFKC").str.replace_many(DIGITS)
    parts = lines.str.extract_groups(HEADER).struct.unnest()
    words, whole = (text.str.count_matches(r"\S+") for text in (parts["body"], lines))
    return parts.drop("body").with_columns(words=words, whole=whole)


def _messages(file: OpenFile) -> Iterator[DeclaredTable]:
    lines = pl.concat(_parsed(stripped_lines(block)) for block in file.blocks())
    # A header in another style is part of a message, which quotes another chat.
    style = pl.col("bracket").fill_null("") + pl.col("date").str.replace(r"\d{4}", "Y").str.replace_all(
        r"\d", ""
    )
    starts = (style == style.drop_nulls().first()).fill_null(False)
    lines = lines.with_columns(starts=starts, message=starts.cum_sum())
    lines = lines.with_columns(pl.when("starts").then("words").otherwise("whole").sum().over("message"))
    messages = lines.filter("starts", pl.col("sender").is_not_null())  # the rest are WhatsApp's own notices
    frame = messages.select("words", time=_time(), sender=pl.col("sender").str.strip_chars("~ "))
    columns = [
        declare.complete(declare.events("messages")),
        declare.complete(declare.amount("words", "words")),
        declare.context(
            "sender name", pl.when(~pl.col("sender").str.contains(r"^\+?[\d\W]+$")).then("sender")
        ),
    ]
    yield DeclaredTable("chat", frame, columns, start="time")


def _time() -> pl.Expr:
    """The date as written, since the order of day and month is told from all of them, and a 24-hour time."""
    period = (pl.col("before") + pl.col("after")).str.strip_chars().str.to_lowercase()
    hour = pl.col("hour").cast(pl.Int64, strict=False)
    half = hour % 12
    hour = (
        pl.when(hour > 12).then(hour)
        .when(period.str.contains(MORNING)).then(half)
        .when(period.str.contains(AFTERNOON)).then(half + 12)
        .when(period.str.contains(NOON)).then(half + 12 * (half < 6))
        .when(period.str.contains(NIGHT)).then(half + 12 * (half >= 6))
        .otherwise(hour)
    )  # fmt: skip
    date = pl.col("date").str.replace_all(" ", "")
    return pl.format("{} {}:{}:{}", date, hour, "minute", pl.col("second").fill_null("00"))


EXPORTS = (Export("WhatsApp", _Chat(), _messages),)
