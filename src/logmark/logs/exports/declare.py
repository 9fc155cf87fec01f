"""What an export can say about a column. Each function takes a plain name and a Polars expression.

A row has a start, and spans some time if its table also gives an end or a duration. A null is no value.
A NaN is a number that could not be read: the notes say so, and an amount's step is then missing.
"""

from dataclasses import dataclass, replace
from math import nan
from typing import Literal, TypeAlias

import polars as pl

from logmark.logs.timeline import DAY

Values: TypeAlias = str | pl.Expr  # a column's name, or an expression over the table's frame
DeclaredKind: TypeAlias = Literal[
    "amount", "events", "duration", "total", "reading", "measurement", "state",
    "latitude", "longitude", "context",
]  # fmt: skip
EVERY_ROW = pl.lit(True)
BLANK = r"(?i)^\s*(?:-*|none|null|nan|n/?a)\s*$"


@dataclass(frozen=True)
class Meaning:
    """What is declared of one signal. `group` and `step` come from its table."""

    kind: DeclaredKind | None  # None leaves it to the rules for plain tables
    unit: str = ""
    hold: int | None = None  # as in `Sampling`; None works it out from the rows
    group: str = ""
    step: int = 0
    title: str = ""  # as in `Channel`; "{}" stands for a counted label
    occasional: bool = False


@dataclass(frozen=True)
class DeclaredColumn:
    name: str
    values: pl.Expr
    meaning: Meaning


def expression(values: Values) -> pl.Expr:
    return pl.col(values) if isinstance(values, str) else values


def number(cells: Values, parsed: pl.Expr | None = None) -> pl.Expr:
    """Written numbers, or what they are `parsed` to: null for a blank, and NaN for any other that fails."""
    text = expression(cells).cast(pl.String)
    parsed = text.str.strip_chars().cast(pl.Float64, strict=False) if parsed is None else parsed
    return pl.when(~text.str.contains(BLANK)).then(pl.when(parsed.is_finite()).then(parsed).otherwise(nan))


def _numbers(values: Values) -> pl.Expr:
    """Strict, so that text which has not been through `number` is never lost in silence."""
    return expression(values).cast(pl.Float64)


def amount(name: str, values: Values, unit: str = "", *, gaps: bool = False) -> DeclaredColumn:
    """Numbers that add up, such as steps or kWh. A row that spans steps is shared among them.

    A step with no row is zero, unless the silence is unusually long. With `gaps` it is missing.
    """
    return DeclaredColumn(name, _numbers(values), Meaning("amount", unit, 0 if gaps else None))


def events(name: str, which: Values = EVERY_ROW) -> DeclaredColumn:
    """How many rows start in a step: those where `which` is true or, if it is text, those of each label."""
    return DeclaredColumn(name, expression(which), Meaning("events"))


def duration(name: str, which: Values = EVERY_ROW) -> DeclaredColumn:
    """The share of a step that rows cover: those where `which` is true or, if it is text, each label's."""
    return DeclaredColumn(name, expression(which), Meaning("duration"))


def complete(column: DeclaredColumn) -> DeclaredColumn:
    """An amount, events or a duration from a record that misses nothing, so that any silence is zero."""
    return replace(column, meaning=replace(column.meaning, hold=1000 * 365 * DAY))


def occasional(column: DeclaredColumn) -> DeclaredColumn:
    """A column that has values only when something is done, such as a workout's heart rate."""
    return replace(column, meaning=replace(column.meaning, occasional=True))


def titled(column: DeclaredColumn, title: str) -> DeclaredColumn:
    """A column with a plainer name for sentences. Where labels are counted, "{}" stands for each."""
    return replace(column, meaning=replace(column.meaning, title=title))


def counter(name: str, values: Values, unit: str = "") -> DeclaredColumn:
    """A running total, such as a meter's. Its channel is the rise in each step."""
    return DeclaredColumn(name, _numbers(values), Meaning("total", unit))


def reading(name: str, values: Values, unit: str = "") -> DeclaredColumn:
    """A number that counts once, in the step where its row starts, such as a weight."""
    return DeclaredColumn(name, _numbers(values), Meaning("reading", unit, 0))


def measurement(name: str, values: Values, unit: str = "") -> DeclaredColumn:
    """A number from a regular sensor, which stands until the next one is due."""
    return DeclaredColumn(name, _numbers(values), Meaning("measurement", unit))


def state(name: str, values: Values, unit: str = "", *, lasts: int = 7 * DAY) -> DeclaredColumn:
    """A number, flag or label that is written when it changes, and is weighted by how long it stood.

    It stands until the next row, or for `lasts` microseconds at most. A null ends it.
    """
    return DeclaredColumn(name, expression(values), Meaning("state", unit, lasts))


def position(latitude: Values, longitude: Values) -> tuple[DeclaredColumn, DeclaredColumn]:
    """Degrees, which become a place, a distance from the usual place, and movement."""
    return (
        DeclaredColumn("latitude", _numbers(latitude), Meaning("latitude")),
        DeclaredColumn("longitude", _numbers(longitude), Meaning("longitude")),
    )


def context(name: str, values: Values) -> DeclaredColumn:
    """Text that says what happened, such as a title. It goes to `Timeline.context`, and is no channel."""
    return DeclaredColumn(name, expression(values).cast(pl.String), Meaning("context"))


def guessed(name: str, values: Values, unit: str = "") -> DeclaredColumn:
    """A column that the export does not know. Its kind is guessed, as in a plain table."""
    return DeclaredColumn(name, expression(values), Meaning(None, unit))
