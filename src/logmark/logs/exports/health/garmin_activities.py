"""Garmin Connect's list of activities, as CSV, in any language. Each is one event with its own time."""

from collections.abc import Iterator

import polars as pl

from logmark._core.errors import InputError, LimitError
from logmark.logs.column_names import lookup
from logmark.logs.exports import declare
from logmark.logs.exports.export_protocol import DeclaredTable, Export
from logmark.logs.exports.health.text_table import TextTable, header_with, seconds
from logmark.logs.timeline import DAY, SECOND

# Other languages have these first columns in the same order.
FIRST = ("Activity Type", "Date", "Favorite", "Title", "Distance", "Calories", "Time", "Avg HR", "Max HR")
NEEDED = ("Activity Type", "Date", "Title", "Distance", "Time")
CELL = r'[^\s,;"]+(?:[ \xa0][^\s,;"]+)*'  # no space at its ends, or a padded table would take ages to match
FOREIGN = (
    rf"(?:{CELL}(,)){{8}}.*Training Stress Score®.*\n"
    rf"\"?{CELL}(,)\d{{4}}-\d\d-\d\d \d\d:\d\d:\d\d(,)(?:true|false)(,)"
)
MOST_SPORTS = 200
HOME_DAYS = 30


def _activities(frame: pl.DataFrame) -> Iterator[DeclaredTable]:
    frame = frame.rename({found: name for name in FIRST if (found := lookup(name, frame.columns))})
    if missing := [name for name in NEEDED if name not in frame]:
        raise InputError(f"it has no column {missing[0]!r}")
    time, distance = seconds("Time"), _number("Distance").replace(0, None)
    columns = [
        declare.complete(declare.amount("exercise", time / 60, "min")),
        declare.context("title", pl.coalesce(_away_from_home(frame), "Activity Type")),
    ]
    # Sports differ in their unit, which the list does not name.
    sport = pl.col("Activity Type").str.to_lowercase()
    sports = frame.filter(distance.is_not_null()).select(sport.drop_nulls().unique().sort()).to_series()
    if len(sports) > MOST_SPORTS:
        raise LimitError(f"it has more than {MOST_SPORTS} types of activity")
    for each in sports:
        own = pl.when(sport == each).then(distance).otherwise(0)
        columns.append(declare.complete(declare.amount(f"{each} distance", own)))
    if "Calories" in frame:  # with gaps, so that an activity is compared with others and not with rest days
        energy = declare.amount("exercise energy", _number("Calories"), "kcal", gaps=True)
        columns.append(declare.occasional(energy))
    for column, name in (("Avg HR", "exercise heart rate"), ("Max HR", "highest heart rate")):
        if column in frame:  # older lists say 0 where none was measured
            columns.append(declare.occasional(declare.reading(name, _number(column).replace(0, None), "bpm")))
    yield DeclaredTable("activities", frame, columns, start="Date", duration=time * SECOND, step=DAY)


def _away_from_home(frame: pl.DataFrame) -> pl.Expr:
    """Garmin's own title is the town and the sport. The commonest town, and any on many days, is left out."""
    title, sport = pl.col("Title"), pl.col("Activity Type").str.extract(r"(\w+)$").str.to_lowercase()
    town = pl.when(title.str.to_lowercase().str.ends_with(" " + sport)).then(title.str.extract(r"^(.{3}\S*)"))
    days = frame.group_by(town=town).agg(days=pl.col("Date").str.head(10).n_unique()).drop_nulls()
    homes = days.filter(pl.col("days") >= pl.col("days").max().clip(2, HOME_DAYS))["town"]
    return pl.when(~title.str.contains_any(pl.lit(homes).implode(), ascii_case_insensitive=True)).then(title)


def _translated(frame: pl.DataFrame) -> Iterator[DeclaredTable]:
    return _activities(frame.select(pl.nth(at).alias(name) for at, name in enumerate(FIRST[: frame.width])))


def _number(name: str) -> pl.Expr:
    """No value has three decimals, so a mark before three digits separates thousands, in any locale."""
    plain = pl.col(name).str.replace_all(r"[.,\s'](\d{3})\b", "${1}")
    return declare.number(plain.str.replace(",", ".", literal=True))


ENGLISH = header_with(*(rf"{name}[\" ]*(?:[,;\t]|$)" for name in NEEDED), "(?:Avg HR|Favorite|Best Lap)")
EXPORTS = (
    Export("Garmin", TextTable(ENGLISH), _activities),
    Export("Garmin", TextTable(FOREIGN), _translated),
)
