"""What a signal is: a measurement, a count, a running total, a flag, a category, or nothing of use."""

import numpy as np
import polars as pl

from logmark._core.arrays import Array
from logmark._core.text import vocabulary
from logmark.logs.assemble.signals import Signal
from logmark.logs.column_names import fold, says, words
from logmark.logs.parsing.column_types import sample, texts, to_numbers
from logmark.logs.timeline import DAY, HOUR

KINDS = ("measurement", "count", "total", "flag", "category", "latitude", "longitude")
MARK = "mark"  # a flag that is off where it is blank
# Reasons to leave a signal out.
CONSTANT, EMPTY, IDENTIFIER, CALENDAR, TEXT = "constant", "empty", "id or row number", "calendar", "free text"
MOST_LEVELS = 100
ON = vocabulary("1 1.0 true t yes y on open")
OFF = vocabulary("0 0.0 false f no n off closed close")
UNKNOWN = vocabulary("unknown unavailable")
TICKS = ON | vocabulary("x ✓ ✔ *")
ID_WORDS = vocabulary("id uuid guid idx rowid seq serial pid tid")
LONG_IDS = vocabulary("number no nr phone caller from to account card ref reference")
CALENDAR_NAMES = vocabulary(
    "year yr month mnth mon week day hour hr minute weekday wday dow dayofweek day_of_week weekend "
    "is_weekend quarter season dayofyear day_of_year doy day_of_month hour_of_day week_of_year time_of_day "
    "day_name month_name date"
)
MEASURE_WORDS = vocabulary(
    "% pct percent percentage speed velocity temp temperature humidity hum humid pressure level battery "
    "rate ratio co2 ppm light lux bpm hr heart pulse cpu util utilization usage load memory price altitude "
    "alt elevation direction dir heading angle latency delay time duration ms voltage volt current power "
    "watt w kw rssi db noise mean avg average median min max score index aqi accuracy weight height depth "
    "visibility kmh mph rpm size brightness"
)
COUNT_WORDS = vocabulary(
    "count cnt n num number qty quantity step visit visitor passenger people ride trip call request error "
    "event click order sale flight hit view message tweet cancelled"
)
NUMBER_WORDS = vocabulary("count cnt num number")
CODE_WORDS = vocabulary("kind type code status state mode category class id weathersit")
SEVERITY_WORDS = vocabulary("level severity priority")
DERIVED_WORDS = vocabulary("range std sd var change deriv delta diff accuracy acc error err")
AXES = {"latitude": vocabulary("lat latitude"), "longitude": vocabulary("lon lng long longitude")}


def floats(values: pl.Series, out: Array | None = None) -> Array:
    """Any column's numbers, with NaN for all that is not a finite one."""
    values = values if values.dtype.is_numeric() or values.dtype == pl.Boolean else texts(values)
    values = to_numbers(values, None) if values.dtype == pl.String else values.cast(pl.Float64, strict=False)
    chunks = [chunk.to_numpy() for chunk in values.get_chunks()] or [np.empty(0)]
    numbers: Array = np.concatenate(chunks, out=out)
    # Some loggers write the largest float for "no reading", and sums of it overflow.
    if np.fmax.reduce(numbers, initial=0) > 1e300 or np.fmin.reduce(numbers, initial=0) < -1e300:
        numbers[np.abs(numbers) > 1e300] = np.nan
    return numbers


def flags(values: pl.Series) -> Array:
    if values.dtype == pl.String:
        meanings = dict.fromkeys(ON, 1.0) | dict.fromkeys(OFF, 0.0)
        return floats(values.str.to_lowercase().str.strip_suffix(".").replace_strict(meanings, default=None))
    numbers = floats(values)
    return np.where((numbers < 0) | (numbers > 1), 1.0, numbers)


def is_mark(signal: Signal) -> bool:
    """Whether it is blank but for a 1, an x or a word here and there, as people mark rows."""
    values = signal.values
    if signal.source.shape == "long" or not 0 < values.count() <= len(values) / 2:
        return False
    levels = texts(values.drop_nulls()).str.to_lowercase().unique()
    return len(levels) == 1 and (levels[0] in TICKS or (values.dtype == pl.String and levels[0] not in OFF))


def marks(values: pl.Series) -> Array:
    return floats(~texts(values).str.to_lowercase().is_in(list(OFF)).fill_null(True))


def axis_of(name: str) -> tuple[str, str] | None:
    """For a coordinate's name: which one it is, and the rest of the name, which its partner shares."""
    parts = words(name)
    for axis, known in AXES.items():
        if known & set(parts) and not says(name, DERIVED_WORDS):
            return axis, " ".join(part for part in parts if part not in known)
    return None


def kind_of(signals: list[Signal], wall: Array) -> str:
    """One of KINDS or a reason to leave it out. `signals` has each entity's, the longest first.

    `wall` is the local time of the first one's first rows.
    """
    first = signals[0]
    columns = [signal.values for signal in signals if signal.values.count()]
    if not columns:
        return EMPTY
    if any(column.dtype.is_temporal() for column in columns) or fold(
        first.column or first.name
    ) in CALENDAR_NAMES - {"hr"}:
        return CALENDAR
    if any(column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object) for column in columns):
        return TEXT
    if any(column.dtype == pl.String for column in columns):
        return _text_kind(first.name, pl.concat([column.cast(pl.String) for column in columns]))
    some = np.concatenate([floats(sample(column, 5000 // len(columns) + 20)) for column in columns])
    some = some[~np.isnan(some)]
    if len(some) < 2 or np.ptp(some) == 0 or (some == np.round(some)).all():  # only all of it can tell
        some = np.concatenate([floats(column) for column in columns])
        some = some[~np.isnan(some)]
    if not len(some) or np.ptp(some) == 0:
        return CONSTANT if len(some) else EMPTY
    return _number_kind(first, some, wall)


def _text_kind(name: str, text: pl.Series) -> str:
    text = text.drop_nulls()
    levels = text.head(20_000).unique()
    levels = levels if len(levels) > MOST_LEVELS else text.unique()
    if len(levels) == 1:
        return CONSTANT
    if levels.str.contains(r"^\d+[-/.]\d+[-/.]\d+([ T]|$)|^\d\d?:\d\d|^\d\d? \w{3} \d{4}").all():
        return CALENDAR
    if set(levels.str.to_lowercase().str.strip_suffix(".")) <= ON | OFF | UNKNOWN:
        return "flag"
    if len(levels) > max(10, len(text) / 2) or levels.str.contains(r"\d\.\d{4,}\D+\d+\.\d{4,}").any():
        return IDENTIFIER if says(name, ID_WORDS) else TEXT
    if len(levels) > MOST_LEVELS:  # many places or apps are still categories if rows keep returning to a few
        usual = text.alias("level").value_counts(sort=True)["count"].head(20).sum()
        if usual < 0.5 * len(text) or text.n_unique() > 10 * MOST_LEVELS:
            return IDENTIFIER if says(name, ID_WORDS) else TEXT
    return "category"


def _number_kind(signal: Signal, numbers: Array, wall: Array) -> str:
    name = f"{signal.name} {signal.column}"
    head = floats(signal.values.head(len(wall)))
    known = ~np.isnan(head)
    head, wall = head[known], wall[known]
    whole = bool((numbers == np.round(numbers)).all())
    if _restates_calendar(head, wall) if whole else _restates_clock(head, wall):
        return CALENDAR
    if whole and numbers.min() == 0 and numbers.max() == 1:  # `errors` may yet be 2, unlike `error`
        plural = any(word.endswith("s") and word[:-1] in COUNT_WORDS for word in words(name))
        return "count" if plural or says(name, NUMBER_WORDS) else "flag"
    if _counts_rows(head, wall, numbers, whole):
        return IDENTIFIER
    codes = CODE_WORDS | SEVERITY_WORDS if signal.source.shape == "event" else CODE_WORDS
    if whole and set(words(signal.name)[-1:]) & codes and len(np.unique(numbers)) <= 20:
        return "category"
    if whole and set(words(signal.name)[-1:]) & (ID_WORDS | LONG_IDS if numbers.min() >= 1e7 else ID_WORDS):
        return IDENTIFIER
    if numbers.min() >= 0 and _accumulates(signal.values):
        return "total"
    if not whole or numbers.min() < 0:
        return "measurement"
    counted, measured = says(name, COUNT_WORDS), says(name, MEASURE_WORDS)
    if counted or measured:
        return "count" if not measured or says(name, NUMBER_WORDS) else "measurement"
    # Unnamed counts come down near zero at times; a percentage stops at 100.
    low, usual = np.quantile(numbers[:: len(numbers) // 50_000 | 1], [0.02, 0.5])
    return "count" if low <= max(1, 0.25 * usual) and numbers.max() != 100 else "measurement"


def _restates_calendar(values: Array, wall: Array) -> bool:
    if len(values) < 10 or np.ptp(values) == 0 or np.ptp(values) > 400:
        return False
    days, months = wall // DAY, wall.astype("M8[us]").astype("M8[M]").astype(np.int64)
    parts = (wall % DAY // HOUR, *((days + shift) % 7 for shift in (3, 4, 5)), months % 12, months // 12)
    return any(np.ptp(part) > 1 and np.ptp(values - part) == 0 for part in parts)


def _restates_clock(hours: Array, wall: Array) -> bool:
    """Whether it is the row's time of day, give or take a zone and seconds."""
    ahead = np.round((hours[:200] - wall[:200] % DAY / HOUR) * 4) % 96
    return (
        len(hours) > 10
        and np.ptp(hours[:200]) > 1
        and len(np.unique(ahead)) <= 2
        and np.ptp(wall % DAY) > 2 * HOUR
        and hours.max() <= 24
    )


def _counts_rows(head: Array, wall: Array, numbers: Array, whole: bool) -> bool:
    """Whether it goes up by the same amount for each row, or for each second."""
    rises, waits = np.diff(head), np.diff(wall)
    if len(rises) < 5:
        return False
    one_way = max(np.mean(rises >= 0), np.mean(rises <= 0)) > 0.9
    rates = rises[waits > 0] / waits[waits > 0]
    for change in (rates, rises) if whole else (rates,):
        usual = np.median(change) if len(change) else 0
        if (
            one_way
            and usual
            and np.mean(np.abs(change - usual) <= 1e-4 * abs(usual)) > 0.999 - 2 / max(len(change), 100)
        ):
            return True
    return whole and len(numbers) > 20 and np.ptp(numbers) == len(numbers) - 1 == len(np.unique(numbers)) - 1


def _accumulates(column: pl.Series) -> bool:
    """Whether it only ever rises, but for resets."""
    for size in (2000, 500_000):
        values = floats(column.head(size))
        values = values[~np.isnan(values)]
        change = np.diff(values)
        rises, falls = np.sum(change > 0), change < 0
        resets = np.sum(values[1:][falls] <= 0.5 * values[:-1][falls])
        if falls.sum() > 0.3 * rises + 5:
            return False
    return bool(
        rises >= 8 and falls.sum() <= 0.25 * rises and falls.sum() - resets <= 0.002 * rises + 0.1 * resets
    )
