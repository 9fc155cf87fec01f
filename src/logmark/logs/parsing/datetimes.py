"""Columns of dates and times, however they are spelled, as microseconds."""

import re
from dataclasses import dataclass
from datetime import date, datetime

import numpy as np
import polars as pl

from logmark._core.errors import InputError
from logmark.logs.parsing.column_types import mostly, sample, texts
from logmark.logs.parsing.date_formats import pattern_of, respelled
from logmark.logs.timeline import DAY, HOUR, MINUTE, SECOND

ORDERS = ("dayfirst", "monthfirst", "yearfirst")
EPOCHS = {"s": SECOND, "ms": 1000, "us": 1, "ns": 0.001}
DIGITS = r"^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d([0-2]\d([0-5]\d){0,2})?$"
SERIAL_1970 = 25_569
DAY_ZERO = r"(?:1899-12-3\d|1904-01-01)"  # the date that a workbook gives to a time of day
EARLIEST, LATEST = -135_000 * DAY, 200_000 * DAY  # the years 1600 and 2517
ZONE = r"(?:UTC|[A-Z]{2,4}T)"  # beside an offset, as in CEST+0200 or Go's +0200 CEST
OFFSET = rf"(?i)\s*(Z|UTC|GMT|(?:{ZONE} ?)?[-+]\d\d?(?::?\d\d)?(?: {ZONE})?)(?:\[[\w/+-]+\]| \(.*\))?$"
CLOCK = (
    r"(?i)^(\d\d?)(?:[:.h](\d\d)(?:[:.](\d\d(?:[.,]\d+)?))?)?\s*(?:([ap])\.?m\.?|h|uhr)?"
    r"(?: ?[-\x{2013}] ?\d\d?:\d\d.*)?$"  # of a range, its start
)


@dataclass
class Times:
    written: pl.Series  # Int64: on the clock that the cell uses
    offset: pl.Series | None = None  # Int64: that clock's lead on UTC, where the cell says it
    zone: str | None = None
    order: str | None = None


class AmbiguousDates(InputError):
    """Day and month could be either way round."""


def _strptime(text: pl.Series, pattern: str) -> pl.Series:
    if re.search("%[HI]", pattern) and not re.search("%[MRT]", pattern):  # Polars wants both or neither
        text, pattern = text + " 00", pattern + " %M"
    if len(text) > 10_000 and text.head(1000).n_unique() < 300:  # a long log repeats each time
        first = text.ne_missing(text.shift()).scatter(0, True)
        return pl.Series(text.name, _parsed(text.filter(first), pattern).gather(first.cum_sum() - 1))
    return _parsed(text, pattern)


def _parsed(text: pl.Series, pattern: str) -> pl.Series:
    times = pl.first().str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
    return text.to_frame().select(times.to_physical()).to_series()  # a frame's query runs on all cores


def _guessed(text: pl.Series, order: str) -> pl.Series:
    """Each round reads the cells that are spelled like the first still unread."""
    result = pl.repeat(None, len(text), dtype=pl.Int64, eager=True)
    left, tried = text, {None, ""}
    for attempt in range(12):
        patterns = (pattern_of(cell, order) for cell in sample(left, 30) if len(cell) < 60)
        pattern = next((pattern for pattern in patterns if pattern not in tried), None)
        if pattern is None:
            break
        tried.add(pattern)
        parsed = _strptime(left, pattern)
        parsed = parsed if (parsed.min() or 0) >= EARLIEST else _plausible(parsed)  # type: ignore[operator]
        if attempt == 0:
            result = parsed
        else:
            result = result.scatter((result.is_null() & text.is_not_null()).arg_true(), parsed)
        if result.null_count() == text.null_count():
            break
        left = text.filter(result.is_null()).drop_nulls()
    return result


def _plausible(micros: pl.Series) -> pl.Series:
    return pl.select(pl.when(micros.is_between(EARLIEST, LATEST)).then(micros)).to_series()


def _usual_wait(days: pl.Series) -> float:
    waits = np.diff(np.unique(days.drop_nulls().to_numpy()))
    return float(np.median(waits)) if len(waits) else np.inf


def _order(text: pl.Series, known: str | None, steady: bool) -> str | None:
    """Whether day or month comes first, by the dates that can be and then by the steadier clock."""
    spelling = r"^(?:[A-Za-z]+[,. ]+)?(\d\d?[-/.] ?\d\d?[-/.] ?\d{2,4})"
    if not sample(text).str.contains(spelling).any():
        return known
    dates = text.str.extract(spelling).drop_nulls().unique(maintain_order=True)
    days = {order: _guessed(dates, order) // DAY for order in ORDERS}
    waits = {order: _usual_wait(day) for order, day in days.items()}
    first, second, third = days.values()
    if third.count() >= max(first.count(), second.count(), 1):  # 24/03/05: a year a row is no log
        others = min(waits["dayfirst"], waits["monthfirst"])
        if (steady and waits["yearfirst"] <= 7 and others > 300) or (known == "yearfirst" and others > 7):
            return "yearfirst"
    if first.count() != second.count():
        return ORDERS[second.count() > first.count()]
    if first.equals(second):
        return known
    if "." in dates[0]:
        return "dayfirst"
    if steady and first.count() > 1:
        quick, slow = sorted(ORDERS[:2], key=lambda order: waits[order])
        # Bare dates a month apart are as steady as those a day apart; whole days of rows are not.
        if waits[quick] <= 7 < waits[slow] and (waits[slow] > 31 or len(text) > 2 * len(dates)):
            return quick
    if known:
        return known
    raise AmbiguousDates(
        f"Dates such as {dates.filter(first != second)[0]!r} in {text.name!r} could have the day or "
        "the month first. Say which with --time-format dayfirst or --time-format monthfirst."
    )


def split_offset(text: pl.Series) -> tuple[pl.Series, pl.Series | None]:
    """Text without its offset from UTC, and that offset."""
    clock = r"(?::\d\d(?:[.,]\d+)?|T\d{4,6}(?:[.,]\d+)?|(?i:[ap]m))"
    if not text.str.contains(clock + OFFSET).any():
        return text, None
    suffix = text.str.extract(clock + OFFSET)
    offsets = {}
    for spelled in suffix.drop_nulls().unique():
        found = re.search(r"([-+])(\d\d?):?(\d\d)?(?!\d)", spelled)
        size = int(found[2]) * HOUR + int(found[3] or 0) * MINUTE if found else 0
        offsets[spelled] = -size if found and found[1] == "-" else size
    bare = text.str.replace(OFFSET, "").zip_with(suffix.is_not_null(), text)
    return bare, suffix.replace_strict(offsets, default=None, return_dtype=pl.Int64)


def from_text(text: pl.Series, format: str | None, known: str | None, steady: bool) -> Times:
    if format and "%" in format:
        pattern = re.sub(r"\s*(%:?z|%Z|Z)$", "", format).replace(".%f", "%.f")
        bare, offset = split_offset(text)
        try:
            written = _plausible(_strptime(bare, pattern))
        except pl.exceptions.PolarsError as error:
            raise InputError(
                f"--time-format {format!r} is not usable: {str(error).splitlines()[0]}"
            ) from None
        order = re.match(r"%-?([dm])\W+%-?[dm]", pattern)
        return Times(written, offset, order=ORDERS[order[1] == "m"] if order else known)
    order_known = format if format in ORDERS else _order(text, known, steady)
    written, offset = _guessed(text, order_known or ORDERS[0]), None
    if written.null_count() > text.null_count():
        # Only now pay for offsets, odd spaces, decimal commas, "p.m.", 24:00 and epoch numbers.
        text, offset = split_offset(text.str.replace(r"(T\d\d)(Z|[-+]\d\d:\d\d)$", "${1}:00${2}"))
        written = _guessed(text, order_known or ORDERS[0])
    if written.null_count() > text.null_count():
        text = respelled(text, text.filter(written.is_null()))
        midnight = r"([ T])24(:00(:00)?)$"
        late = text.str.contains(midnight).cast(pl.Int64) * DAY
        written = _guessed(text.str.replace(midnight, "${1}00$2"), order_known or ORDERS[0]) + late
        if text.str.contains(r"^\d{4}-?W\d\d$").any():
            written = written.fill_null(_strptime(text.str.replace("-", "") + " 1", "%GW%V %u"))
        numbers = text.cast(pl.Float64, strict=False)
        if (written.is_null() & numbers.is_not_null()).any() and (numeric := from_numbers(numbers, format)):
            if numeric.offset is not None:
                offset = pl.select(
                    pl.when(written.is_null()).then(numeric.offset).otherwise(offset)
                ).to_series()
            written = written.fill_null(numeric.written)
    return Times(written, offset, order=order_known)


def from_numbers(numbers: pl.Series, format: str | None) -> Times | None:
    """Epoch times in any unit, a spreadsheet's serial days, or digits such as 20240131."""
    typical = sample(numbers).cast(pl.Float64).fill_nan(None).median()
    if not isinstance(typical, float):
        return None
    unit = format if format in (*EPOCHS, "serial") else None
    if unit is None:
        # As epoch seconds, 2024013118 would be in 2034, and few of its neighbours would look like dates.
        digits = mostly(texts(sample(numbers)), DIGITS, 0.9)
        if digits or "%" in (format or ""):
            text = numbers.cast(pl.Int64, strict=False).cast(pl.String)
            if "%" in (format or ""):
                return from_text(text, format, None, False)
            return Times(_guessed(text, ORDERS[0]))
        units = [name for name, size in EPOCHS.items() if 3e14 < typical * size < 4.2e15]
        unit = "serial" if 20_000 < typical < 75_000 else next(iter(units), None)
    if unit is None:
        return None
    floats = numbers.cast(pl.Float64)
    if unit == "serial":
        micros = ((floats - SERIAL_1970) * 86_400).round() * SECOND
    else:
        micros = numbers // 1000 if unit == "ns" else (floats * EPOCHS[unit]).round()
    written = _plausible(micros.cast(pl.Int64, strict=False))
    return Times(written, None if unit == "serial" else pl.zeros(len(written), pl.Int64, eager=True))


def from_column(
    column: pl.Series, format: str | None = None, known: str | None = None, steady: bool = True
) -> Times | None:
    """The times in a column of any type. `known` is the date order to use where the cells leave it open."""
    dtype = column.dtype
    if dtype == pl.String:
        return from_text(column, format, known, steady)
    if dtype.is_numeric():
        return from_numbers(column, format)
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        utc = column.dt.epoch("us")
        return Times(utc, pl.zeros(len(utc), pl.Int64, eager=True), dtype.time_zone)
    if dtype in (pl.Datetime, pl.Date):
        return Times(_plausible(column.dt.epoch("us")))
    return None


def time_of_day(column: pl.Series, unit: int = HOUR) -> Times:
    """A clock reading, a number of `unit`s, 1330 for 13:30, or a spreadsheet's fraction of a day."""
    if column.dtype == pl.Datetime:
        return Times(column.dt.epoch("us") % DAY)
    if column.dtype in (pl.Time, pl.Duration):
        return Times(column.cast(pl.Duration("us")).to_physical())
    if column.dtype == pl.String and not sample(column).str.contains(r"^\d+$").all():
        text, offset = split_offset(column)
        parts = text.str.normalize("NFKC").str.replace(f"^{DAY_ZERO} ", "").str.extract_groups(CLOCK)
        hour, minute, second, half = parts.struct.unnest()
        hours = hour.cast(pl.Int64, strict=False)
        hours = (hours % 12 + 12 * (half.str.to_lowercase() == "p").cast(pl.Int64)).fill_null(hours)
        seconds = (second.str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0) * SECOND).round()
        return Times(
            hours * HOUR + minute.cast(pl.Int64, strict=False).fill_null(0) * MINUTE + seconds.cast(pl.Int64),
            offset,
        )
    numbers = column.cast(pl.Float64, strict=False)
    if unit == HOUR and (numbers > 99).any():
        numbers, unit = numbers // 100 * 60 + numbers % 100, MINUTE
    elif unit == HOUR and (numbers < 1).all():
        numbers, unit = (numbers * 86_400).round(), SECOND
    return Times((numbers * unit).round().cast(pl.Int64, strict=False))


def is_bare_date(value: str | date) -> bool:
    if isinstance(value, str):
        return "%H" not in (pattern_of(value.strip(), ORDERS[0]) or "%H").replace("%I", "%H")
    return not isinstance(value, datetime)


def one_time(value: str | date, known: str | None = None) -> tuple[int, int | None]:
    """One time as written, and its offset from UTC if it has one."""
    try:
        times = from_text(pl.Series("the time", [str(value).strip()]), None, known, False)
    except AmbiguousDates:
        raise InputError(
            f"{value!r} could have the day or the month first. Write it like 2024-01-31."
        ) from None
    if times.written[0] is None or re.fullmatch(
        r"\d+\D+\d\d|\d\d?/\d{4}|\D+\d{4}", str(value).strip()
    ):  # no day
        raise InputError(f"Cannot read {value!r} as a time. Write it like 2024-01-31 or 2024-01-31 18:30.")
    return times.written[0], None if times.offset is None else times.offset[0]


def parse_time(text: str) -> datetime:
    """A date or a time as a person types it, on its own wall clock: any offset is dropped."""
    return as_datetime(one_time(text)[0])


def as_datetime(microseconds: int) -> datetime:
    moment: datetime = np.datetime64(int(microseconds), "us").item()
    return moment
