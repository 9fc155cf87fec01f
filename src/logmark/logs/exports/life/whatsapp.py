"""A chat that WhatsApp exports, from iOS or Android, in the phone's locale and on its clock.

A message's words are counted and its text is dropped at once, so that it can reach no output. A chat is
recognised by its shape in any locale, and refused if its times cannot be read: no other reader may get it.
"""

import re
import unicodedata
from collections.abc import Iterator
from datetime import date
from typing import ClassVar

import polars as pl

from logmark._core.errors import InputError
from logmark.logs.exports import declare
from logmark.logs.exports.export_protocol import DeclaredTable, Export
from logmark.logs.exports.signatures import text_head
from logmark.logs.formats.format_protocol import stripped_lines
from logmark.logs.formats.open_file import OpenFile

MARKS = "[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]"  # of text direction; iOS puts them everywhere
FILE_NAME = r"^(?:_chat|(?=.* ).*WhatsApp.*)\.txt$"
# A stamp is three to six numbers, with a few letters and marks around them.
BETWEEN, LAST = r'[^\d\[\]\t;"]', r'[^\d\[\]\t;",:]'
STAMP = rf"{BETWEEN}{{0,14}}\d{{1,4}}(?:{BETWEEN}{{1,16}}\d{{1,4}}){{2,5}}?{LAST}{{0,14}}?"
HEADER = (
    rf"^(?P<bracket>\[)?(?P<stamp>{STAMP})"
    "(?P<close>\\]:? (?:- )?| [-\u2013] |: )"
    '(?:(?P<sender>[^:"\u201c\u201e\xab]{1,50}):(?: |$))?(?P<body>.*)'
)
DATE = r"(\d{1,4}[-/.年년] ?\d\d?[-/.月월] ?\d{1,4})"
CLOCK = r"(?P<hour>\d\d?)(?:[:.]| h )(?P<minute>\d\d)(?:[:.](?P<second>\d\d))?"
# The parts of the day in CLDR's 12-hour clocks. Noon lies about 12, and night on either side of midnight.
MORNING = r"\b(a ?m|pg|sa|ص|π ?μ|öö)\b|vorm|morgens|manhã|madrugada|mañana|pagi"
MORNING += r"|오전|午前|上午|凌晨|清晨|早上"
AFTERNOON = r"\b(p ?m|ptg|ch|م|μ ?μ|ös)\b|nachm|abends|tarde|noite|noche|sore|오후|午後|下午|傍晚|晚上"
NOON, NIGHT = r"\bmittags|中午|meio-dia|mediodía|siang", "nachts|malam|午夜|半夜|at night"
LEVEL = r"(?i)\b(trace|debug|info|notice|warn|warning|error|severe|critical|fatal)\b"


class _Chat:
    """The signature: WhatsApp's name for the file, or lines of a time and a sender unlike a program's log."""

    order: ClassVar[int] = 0

    def match(self, source: OpenFile | pl.DataFrame) -> OpenFile | None:
        if not isinstance(source, OpenFile):
            return None
        head = text_head(source).decode(errors="ignore")
        return source if re.search(FILE_NAME, source.name) or _is_chat(head) else None


def _is_chat(head: str) -> bool:
    texts = list(filter(None, map(str.strip, head.splitlines()[:500])))
    openings = (unicodedata.normalize("NFKC", re.sub(MARKS, "", text[:200])) for text in texts[:50])
    if not any((found := re.match(HEADER, text)) and found["sender"] for text in openings):  # without Polars
        return False
    lines = _parsed(pl.Series(texts))
    headers = lines.drop_nulls("hour")
    senders = headers["sender"].drop_nulls()
    if senders.is_empty() or (lines["hour"][0] is None and 3 * len(senders) < len(lines)):
        return False
    first = headers.row(0, named=True)
    if first["close"] == ": " and not first["date"]:  # as in syslog
        return False
    if re.search("(?m)^\u200e\\[|: \u200e", head) or re.search("WhatsApp|<Medi", texts[0]):
        return True
    if 2 * senders.str.contains(LEVEL).sum() > len(senders):
        return False
    if first["second"] is None and first["close"] != ": ":  # programs log seconds
        return True
    names = 2 * senders.str.contains(r"^[a-z\[]").sum() < len(senders) > 0.8 * len(headers)
    return bool(names and first["date"] and not re.match(r"\d{4}-", first["date"]))


def _parsed(lines: pl.Series) -> pl.DataFrame:
    """A row for each line: the parts of its header, if it has one, and its words after that and in all."""
    lines = lines.str.replace_all(MARKS, "").str.normalize("NFKC")
    parts = lines.str.extract_groups(HEADER).struct.unnest()
    digits = parts["stamp"].str.extract_all(r"[\d&&[^0-9]]").explode().drop_nulls().unique()
    stamp = pl.col("stamp").str.replace_many(
        {each: str(unicodedata.digit(each, 0)) for each in ["0", *digits]}
    )
    rest = stamp.str.replace(DATE, " ")
    return parts.select(
        "bracket",
        "close",
        "sender",
        rest.str.extract_groups(CLOCK).struct.unnest(),
        date=stamp.str.extract(DATE).str.replace_all(" ", "").str.replace_all("[年년月월]", "-"),
        period=rest.str.replace(CLOCK, " ").str.replace_all(r"[.,\x{60c}]", "").str.to_lowercase(),
        words=pl.col("body").str.count_matches(r"\S+"),
        whole=lines.str.count_matches(r"\S+"),
    )


def _messages(file: OpenFile) -> Iterator[DeclaredTable]:
    lines = pl.concat(_parsed(stripped_lines(block)) for block in file.blocks())
    # A header in another style is part of a message, which quotes another chat.
    shape = pl.col("date").str.replace(r"\d{4}", "Y").str.replace_all(r"\d", "")
    style = pl.when(pl.col("hour").is_not_null()).then(
        pl.col("bracket").fill_null("") + shape + pl.col("close")
    )
    starts = (style == style.drop_nulls().first()).fill_null(False)
    lines = lines.with_columns(starts=starts, message=starts.cum_sum())
    lines = lines.with_columns(pl.when("starts").then("words").otherwise("whole").sum().over("message"))
    messages = lines.filter("starts", pl.col("sender").is_not_null())  # the rest are WhatsApp's own notices
    if not _are_readable(messages, lines.drop_nulls(["hour", "sender"])):
        raise InputError(
            "it is a chat whose dates or times logmark cannot read. Set the phone to the Gregorian calendar "
            "and a 24-hour clock, or to English, and export it again"
        )
    # The date stays as written, since the order of day and month is told from all of them.
    time = pl.format("{} {}:{}:{}", "date", _hour(), "minute", pl.col("second").fill_null("00"))
    frame = messages.select("words", time=time, sender=pl.col("sender").str.strip_chars("~ "))
    named = ~pl.col("sender").str.contains(r"^\+?[\d\W]+$")
    columns = [
        declare.complete(declare.events("messages")),
        declare.complete(declare.amount("words", "words")),
        declare.context("sender name", pl.when(named).then("sender")),
    ]
    yield DeclaredTable("chat", frame, columns, start="time")


def _are_readable(messages: pl.DataFrame, headers: pl.DataFrame) -> bool:
    """Not if few headers have the style, the years are another calendar's, or AM and PM are unknown words."""
    if 2 * len(messages) <= len(headers):
        return False
    year = pl.col("date").str.extract_all(r"\d+").list.eval(pl.element().cast(pl.Int64)).list.max()
    latest = date.today().year + 1
    gregorian = (year <= max(31, latest % 100)) | year.is_between(2000, latest)
    period = pl.col("period").str.strip_chars()
    known = period.str.contains("|".join([MORNING, AFTERNOON, NOON, NIGHT])).all()
    clear = known | (period.n_unique() == 1) | (pl.col("hour").cast(pl.Int64).max() > 12)
    return bool(messages.select((gregorian.mean() > 0.5) & clear).item())


def _hour() -> pl.Expr:
    """On a 24-hour clock."""
    period, hour = pl.col("period"), pl.col("hour").cast(pl.Int64)
    half = hour % 12
    return (
        pl.when(hour > 12).then(hour)
        .when(period.str.contains(MORNING)).then(half)
        .when(period.str.contains(AFTERNOON)).then(half + 12)
        .when(period.str.contains(NOON)).then(half + 12 * (half < 6))
        .when(period.str.contains(NIGHT)).then(half + 12 * (half >= 6))
        .otherwise(hour)
    )  # fmt: skip


EXPORTS = (Export("WhatsApp", _Chat(), _messages),)
