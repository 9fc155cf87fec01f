"""What kind of channel a column is: one ordered table of rules, of which the first that applies decides."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from logmark._core.errors import InputError
from logmark.logs.assemble.signals import EVENTS
from logmark.logs.column_names import fold, says, words
from logmark.logs.inference import keywords
from logmark.logs.inference.keywords import ends_with
from logmark.logs.parsing.cell_values import OFF, ON
from logmark.logs.profiles.column_profile import GIVEN_KINDS, ColumnProfile

MARK = "mark"  # a flag that is off where it is blank
CONTEXT = "context"
ANGLE = "angle"
# Kinds that make channels. `exports.declare` describes amounts, durations, readings and states.
KINDS = (*GIVEN_KINDS, MARK, EVENTS, "amount", "duration", "reading", "state", ANGLE)
# Any other outcome is a reason to leave a column out, which the notes show.
CONSTANT, EMPTY, IDENTIFIER, CALENDAR, TEXT = "constant", "empty", "id or row number", "calendar", "free text"
CHAT = "a chat's messages"
MOST_LEVELS = 100
DATE_OR_CLOCK = r"^\d+[-/.]\d+[-/.]\d+([ T]|$)|^\d\d?:\d\d|^\d\d? \w{3} \d{4}"
COORDINATES = r"\d\.\d{4,}\D+\d+\.\d{4,}"


@dataclass(frozen=True)
class KindRule:
    name: str
    applies: Callable[[ColumnProfile], object]
    kind: str | Callable[[ColumnProfile], str]


@dataclass(frozen=True)
class KindDecision:
    kind: str
    rule: str


def is_mark(column: ColumnProfile) -> bool:
    """Whether it is blank but for a 1, an x or one word here and there, as people mark rows."""
    if column.source.shape == "long" or not column.sparse:
        return False
    if column.cells == "number":
        return column.low == column.high == 1
    one_word = len(column.words) == 1 and column.words.isdisjoint(OFF)
    return column.cells == "text" and (one_word or column.words <= keywords.TICKS)


def is_flag(column: ColumnProfile) -> bool:
    if column.cells == "text":
        return column.words <= ON | OFF | keywords.UNKNOWN
    return column.whole and column.low >= 0 and column.high <= 1


def _is_constant(column: ColumnProfile) -> bool:
    """Equal events or amounts that an export declares still vary in number."""
    if column.meaning and column.of_events:
        return column.low == column.high == 0
    return len(column.levels) == 1 if column.cells == "text" else column.low == column.high


def _levels_like(column: ColumnProfile, pattern: str) -> pl.Series:
    return pl.Series(list(column.levels), dtype=pl.String).str.contains(pattern)


def _is_free_text(column: ColumnProfile) -> bool:
    """Many places or apps are still categories, if the rows keep returning to a few."""
    levels = len(column.levels)
    usual = sum(sorted(count for count, _ in column.levels.values())[-20:])
    scattered = levels > MOST_LEVELS and (usual < 0.5 * column.count or levels > 10 * MOST_LEVELS)
    return scattered or levels > max(10, column.count / 2) or _levels_like(column, COORDINATES).any()


def _is_chat(column: ColumnProfile) -> bool:
    """Whether it is named like a message, beside a column of senders and none of a program's levels."""
    if column.cells != "text" or fold(column.column) not in keywords.BODY_NAMES:
        return False
    others = [set(words(name)) - {"name", "id"} for name in column.source.columns]
    sender = any(own and own <= keywords.SENDER_WORDS for own in others)
    return sender and not any(re.search("level|lvl|severity", fold(name)) for name in column.source.columns)


def _says(column: ColumnProfile, known: frozenset[str]) -> bool:
    return says(f"{column.name} {column.column}", known)


def _is_plural(column: ColumnProfile) -> bool:
    """`errors` may yet be 2, unlike `error`."""
    parts = words(f"{column.name} {column.column}")
    return any(word.endswith("s") and word[:-1] in keywords.COUNT_WORDS for word in parts)


def _numbers_rows(column: ColumnProfile) -> bool:
    """Whether it is each whole number of a range once, in any order."""
    return column.order.never_repeats and column.count > 20 and column.high - column.low == column.count - 1


def _is_code(column: ColumnProfile) -> bool:
    known = keywords.CODE_WORDS | (keywords.SEVERITY_WORDS if column.source.shape == "event" else set())
    return column.whole and ends_with(column.name, known) and len(column.levels) <= 20


def _is_id(column: ColumnProfile) -> bool:
    known = keywords.ID_WORDS | (keywords.LONG_IDS if column.low >= 1e7 else set())
    return column.whole and ends_with(column.name, known)


def _comes_near_zero(column: ColumnProfile) -> bool:
    """A percentage does too, but it stops at 100."""
    return column.quantile(0.02) <= max(1, 0.25 * column.quantile(0.5)) and column.high != 100


def _is_named_total(column: ColumnProfile) -> bool:
    rises = column.order.mostly_rises and not column.order.rises_evenly
    return rises and column.low >= 0 and _says(column, keywords.TOTAL_WORDS)


def _is_angle(column: ColumnProfile) -> bool:
    """Whether it is named like a direction, and comes near both ends of a circle of degrees."""
    circle = column.low >= -180 and column.high <= 360 and 300 <= column.high - column.low <= 360
    return circle and keywords.names_direction(column.name)


def _is_irregular_amount(column: ColumnProfile) -> bool:
    """Rows on a clock are not summed, since a missing one would look like a fall."""
    if column.meaning or _says(column, keywords.MEASURE_WORDS | keywords.LEVEL_WORDS):
        return False
    found = [each.frequency for each in (column.timings | column.value_timings).values() if each.frequency]
    irregular = column.of_events or 2 * sum(each.regular for each in found) < len(found)
    return irregular and _says(column, keywords.SUMMED_WORDS)


def _declared(column: ColumnProfile) -> str:
    return (column.meaning and column.meaning.kind) or ""


# fmt: off
RULES = (
    KindRule("declared as context", lambda c: _declared(c) == CONTEXT, CONTEXT),
    KindRule("the rows of an event log", lambda c: not c.column, EVENTS),
    KindRule("named by --channel", lambda c: c.of_events and c.column in c.source.keys, "category"),
    KindRule("marks, named by --type", lambda c: c.given == "flag" and is_mark(c), MARK),
    KindRule("named by --type", lambda c: c.given, lambda c: str(c.given)),
    KindRule("no values", lambda c: not c.count, EMPTY),
    KindRule("declared by the export", lambda c: _declared(c) and not _is_constant(c), _declared),
    KindRule("declared, with one value", _declared, CONSTANT),
    KindRule("times", lambda c: c.cells == "time", CALENDAR),
    KindRule("named like a part of a date", lambda c: fold(c.column) in keywords.CALENDAR_NAMES, CALENDAR),
    KindRule("lists or bytes", lambda c: c.cells == "nested", TEXT),
    KindRule("blank but for a mark", is_mark, MARK),
    KindRule("one value", _is_constant, CONSTANT),
    # Text.
    KindRule("messages beside their senders", _is_chat, CHAT),
    KindRule("written times", lambda c: c.cells == "text" and _levels_like(c, DATE_OR_CLOCK).all(), CALENDAR),
    KindRule("words for on and off", lambda c: c.cells == "text" and is_flag(c), "flag"),
    KindRule("many different texts, named like an id",
             lambda c: c.cells == "text" and says(c.name, keywords.ID_WORDS) and _is_free_text(c),
             IDENTIFIER),
    KindRule("many different texts", lambda c: c.cells == "text" and _is_free_text(c), TEXT),
    KindRule("a few different texts", lambda c: c.cells == "text", "category"),
    # Numbers.
    KindRule("restates the time", lambda c: c.order.restates_time, CALENDAR),
    KindRule("only rises, and is named like a total", _is_named_total, "total"),
    KindRule("0 and 1, named like a count",
             lambda c: is_flag(c) and (_is_plural(c) or _says(c, keywords.NUMBER_WORDS)), "count"),
    KindRule("0 and 1", is_flag, "flag"),
    KindRule("counts rows or seconds", lambda c: c.order.rises_evenly or _numbers_rows(c), IDENTIFIER),
    KindRule("a few whole numbers, named like a code", _is_code, "category"),
    KindRule("whole numbers, named like an id", _is_id, IDENTIFIER),
    KindRule("degrees all round, named like a direction", _is_angle, ANGLE),
    KindRule("only rises, but for resets", lambda c: c.low >= 0 and c.order.accumulates, "total"),
    KindRule("irregular rows, named like an amount", _is_irregular_amount, "amount"),
    KindRule("fractions or negative numbers", lambda c: not c.whole or c.low < 0, "measurement"),
    KindRule("named as a number of things", lambda c: _says(c, keywords.NUMBER_WORDS), "count"),
    KindRule("named like a measurement", lambda c: _says(c, keywords.MEASURE_WORDS), "measurement"),
    KindRule("named like a count", lambda c: _says(c, keywords.COUNT_WORDS), "count"),
    KindRule("whole numbers that come near zero", _comes_near_zero, "count"),
    KindRule("any other numbers", lambda c: True, "measurement"),
)
# fmt: on


def decide_kind(column: ColumnProfile) -> KindDecision:
    rule = next(rule for rule in RULES if rule.applies(column))
    if (
        column.given == "flag"
        and column.cells == "text"
        and rule.kind != MARK
        and column.words.isdisjoint(ON | OFF)
    ):
        raise InputError(
            f"{column.name!r} does not hold 0 and 1, yes and no, or on and off, so it is no flag. "
            f'Try --type "{column.name}=category".'
        )
    return KindDecision(rule.kind if isinstance(rule.kind, str) else rule.kind(column), rule.name)
