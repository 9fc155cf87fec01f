"""Words for days and times of day, and the episodes that fall on them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl

from logmark._core.errors import InputError
from logmark.landmarks.similarity.embedding import DAY_PARTS
from logmark.logs.timeline import DAY, HOUR

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
DATE = pl.col("day").cast(pl.Date).dt
FACETS = {
    "weekday": DATE.weekday(),
    "month": DATE.month(),
    "year": DATE.year(),
    "monthday": DATE.day(),
    "date": pl.col("day"),
}


@dataclass(frozen=True)
class Period:
    """Some values of one of the FACETS; or for the facet "hours", a start and an end after midnight."""

    facet: str
    values: tuple[float, ...]


def _named(facet: str, names: Sequence[str]) -> dict[str, Period]:
    return {name[:size]: Period(facet, (i,)) for i, name in enumerate(names, 1) for size in (3, 4, 5, None)}


HOURS = DAY_PARTS | {"dawn": (4, 7), "noon": (11, 14), "midday": (11, 14), "midnight": (23, 25)}
HOURS |= {"lunchtime": (11, 14), "daytime": (7, 19), "overnight": DAY_PARTS["night"]}
PERIODS = {
    **_named("weekday", WEEKDAYS),
    **_named("month", MONTHS),
    **{name: Period("hours", span) for name, span in HOURS.items()},
    "weekend": Period("weekday", (6, 7)),
    "weekday": Period("weekday", (1, 2, 3, 4, 5)),
    # As in the northern hemisphere.
    "winter": Period("month", (12, 1, 2)),
    "spring": Period("month", (3, 4, 5)),
    "summer": Period("month", (6, 7, 8)),
    **dict.fromkeys(("autumn", "fall"), Period("month", (9, 10, 11))),
}
TIME_WORDS = (*WEEKDAYS, *MONTHS, *HOURS, "weekend", "weekday")  # to suggest for a misspelt one
_YEAR, _MONTH, _DAY = r"(?P<year>\d{4})", r"(?P<month>0?[1-9]|1[0-2])", r"(?P<monthday>0?[1-9]|[12]\d|3[01])"
_MINUTE = r":(?P<minute>[0-5]\d)(:\d\d)?"
FORMS = (
    r"(?P<year>(19|20|21)\d\d)",
    f"{_YEAR}-{_MONTH}",
    f"{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}",
    f"{_DAY}[-/.]{_MONTH}[-/.]{_YEAR}",
    f"{_MONTH}[-/]{_DAY}[-/]{_YEAR}",  # with dots, the day is first
    f"{_DAY}(st|nd|rd|th)",
    rf"(?P<hour>[01]?\d|2[0-3]){_MINUTE}",
    rf"(?P<hour>0?\d|1[0-2])({_MINUTE})?(?P<half>[ap]m)",
)


def read_period(word: str, beside_month: bool = False) -> list[Period]:
    """What a word says about time, if anything. A bare number is a day of the month only beside a month."""
    if period := PERIODS.get(word) or PERIODS.get(word.removesuffix("s")):
        return [period]
    texts = [word, f"{word}th"] if beside_month else [word]
    found = [each for form in FORMS for text in texts if (each := re.fullmatch(form, text, re.ASCII))]
    readings = [_periods(each.groupdict()) for each in found]
    if any(each != readings[0] for each in readings):
        raise InputError(f"{word!r} could have the day or the month first. Write it like 2024-01-31.")
    return readings[0] if readings else []


def _periods(fields: dict[str, str]) -> list[Period]:
    """From the groups of a form. "6pm" and "18:00" are an hour, and "18:25" a minute."""
    if "hour" in fields:
        hour, minute, half = int(fields["hour"]), int(fields["minute"] or 0), fields.get("half")
        start = (hour % 12 + 12 * (half == "pm") if half else hour) + minute / 60
        return [Period("hours", (start, start + (1 / 60 if minute else 1)))]
    if len(fields) < 3:
        return [Period(facet, (int(value),)) for facet, value in fields.items()]
    try:
        day = date(*(int(fields[facet]) for facet in ("year", "month", "monthday")))
    except ValueError:
        return []
    return [Period("date", ((day - date(1970, 1, 1)).days,))]


def span(first: list[Period], last: list[Period]) -> Period | None:
    """From one period to another of its sort, around the end of the day, week or year if need be."""
    if len(first) != 1 or len(last) != 1 or (facet := first[0].facet) != last[0].facet:
        return None
    start, end = first[0].values[0], last[0].values[-1]
    if facet == "hours":
        end = last[0].values[0] if end - last[0].values[0] <= 1 else end  # "to 9pm" ends at nine
        return Period(facet, (start, end if end > start else end + 24))
    if cycle := {"weekday": 7, "month": 12}.get(facet):
        return Period(facet, tuple((start - 1 + i) % cycle + 1 for i in range(int(end - start) % cycle + 1)))
    return Period(facet, tuple(range(int(start), int(end) + 1))) if start <= end else None


def overlaps(episodes: pl.DataFrame, periods: Sequence[Period]) -> pl.Series:
    """Whether each episode touches a time that fits every facet named, in any of the values named for it."""
    start, end, day = pl.col("start"), pl.col("end"), pl.col("day")
    spans = episodes.select(pl.col("start", "end").cast(pl.Int64)).with_row_index("row")
    # From the day before, whose night may reach the episode.
    days = spans.with_columns(day=pl.int_ranges(start // DAY - 1, end // DAY + 1)).explode("day")
    hours = [period.values for period in periods if period.facet == "hours"] or [(0, 24)]
    tests = [
        pl.any_horizontal(
            (start < day * DAY + round(high * HOUR)) & (end > day * DAY + round(low * HOUR))
            for low, high in hours
        )
    ]
    for facet, value in FACETS.items():
        if wanted := [each for period in periods if period.facet == facet for each in period.values]:
            tests.append(value.cast(pl.Int64).is_in(wanted))
    return spans["row"].is_in(days.filter(tests)["row"].implode())
