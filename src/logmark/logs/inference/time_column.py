"""Which columns hold the time, and the times in them."""

import re
from contextlib import suppress
from dataclasses import replace

import polars as pl

from logmark._core.errors import InputError, listing
from logmark._core.text import vocabulary
from logmark.logs.column_names import fold, lookup, require, says, unnamed, words
from logmark.logs.parsing.column_types import mostly, sample
from logmark.logs.parsing.datetimes import DAY_ZERO, EPOCHS, ORDERS, Times, from_column, time_of_day
from logmark.logs.schema import TimeColumns
from logmark.logs.timeline import DAY, HOUR, MINUTE, SECOND

TIME_WORDS = vocabulary(
    "time timestamp datetime date day ts t dt epoch unix unixtime utc when at stamp zeit datum fecha "
    "start begin from end stop to until"
)
METER_WORDS = vocabulary("total energy meter kwh wh count byte odometer id")
START_WORDS = vocabulary("start started starttime begin began from since onset")
END_WORDS = vocabulary("end ended endtime stop stopped finish finished to until")
PARTS = [
    vocabulary("year yr yy yyyy jahr année año anno jaar ano 年"),
    vocabulary("month mon mo mm monat mois mes mese maand mês 月"),
    vocabulary("day dd dy tag jour día dia giorno dag 日"),
]
CLOCK_PARTS = [
    vocabulary("hour hr hh hour_of_day stunde heure hora ora uur 時"),
    vocabulary("minute min mm mn minuto 分"),
    vocabulary("second sec ss"),
]
FOLDED = {"time of day": r"(?i)\d\d?:\d\d[-\d: apm]*", "date": r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}"}
PERIOD = vocabulary("period")
# Readings of a clock that are not the row's time.
OTHER_CLOCKS = vocabulary(
    "sunrise sunset duration length elapsed moving pace bed bedtime wake woke sleep slept asleep"
)


def check_format(format: str | None) -> None:
    if format and "%" in format and not re.search(r"%-?[YyFDGscx+]", format):
        raise InputError(
            f"--time-format {format!r} has no year. Weekdays depend on it, so the log needs one."
        )
    if format is not None and "%" not in format and format not in (*ORDERS, *EPOCHS, "serial"):
        raise InputError(
            f"--time-format {format!r} is unknown. Give a pattern such as '%d/%m/%Y %H:%M', "
            "or one of dayfirst, monthfirst, yearfirst, s, ms, us, ns and serial."
        )


def _dated(column: pl.Series, format: str | None) -> pl.Series | None:
    """A sample of the column as times, if most of it is times."""
    cells = sample(column, 60)
    if cells.dtype == pl.String and not cells.str.contains(r"\d").any():
        return None
    best = None
    for spelled in (format,) if format and format not in ORDERS else ORDERS:
        times = from_column(cells, spelled)
        if times and times.written.count() > max(len(cells) / 2, 0 if best is None else best.count()):
            best = times.written
    return None if best is None or (column.dtype == pl.Datetime and is_clock(column)) else best


def is_clock(column: pl.Series) -> bool:
    if column.dtype.is_numeric():
        return False
    cells = sample(column, 60)
    if cells.dtype == pl.Datetime:  # a workbook's time of day
        return len(cells) > 0 and bool(
            ((cells.dt.year() < 1901) | cells.cast(pl.String).str.contains(DAY_ZERO)).all()
        )
    return cells.dtype in (pl.Time, pl.Duration) or mostly(
        cells, rf"(?i)^({DAY_ZERO} )?\d\d?([:h]\d\d|(\.\d\d)? ?[ap]m$)"
    )


def dated_columns(frame: pl.DataFrame, format: str | None) -> dict[str, pl.Series]:
    """The columns that hold dates. Numbers count only if their name says so, or nothing else does."""
    found = {}
    for column in frame:
        numeric = column.dtype.is_numeric()
        if numeric and not set(words(column.name)) & TIME_WORDS:
            continue
        if (times := _dated(column, format if format not in EPOCHS or numeric else None)) is not None:
            found[column.name] = times
    for column in () if found else frame:
        if column.dtype.is_numeric() and len(column) > 2:
            rises = column.head(2000).cast(pl.Float64).diff().drop_nulls()
            ordered = max((rises >= 0).sum(), (rises <= 0).sum()) >= 0.95 * len(rises) and (rises != 0).any()
            if (
                ordered
                and not says(column.name, METER_WORDS)
                and (times := _dated(column, format)) is not None
            ):
                return {column.name: times}
    return found


def _named(frame: pl.DataFrame, parts: list[frozenset[str]]) -> list[str]:
    """The first columns that have these names. Of `MM` and `mm`, the month is the earlier."""
    found: list[str] = []
    for known in parts:
        name = next((n for n in frame.columns if fold(n).lstrip("#") in known and n not in found), None)
        if name is None:
            break
        found.append(name)
    return found


def _counts_hours(column: pl.Series) -> bool:
    """Whether it goes round the hours of the day, or round the half hours that power markets number."""
    if not column.dtype.is_integer():
        return False
    head = column.head(5000).drop_nulls().cast(pl.Int64, strict=False)
    rounds = [(1, 48), (1, 50)] if says(column.name, PERIOD) else [(0, 23), (1, 24), (1, 25)]
    return (head.min(), head.max()) in rounds and (head.diff().abs() <= 1).sum() > 0.9 * len(head)


def _with_clock(frame: pl.DataFrame, name: str, dates: pl.Series) -> tuple[str, ...]:
    """A bare date, with the columns that give its time of day."""
    if (dates % DAY != 0).any():
        return (name,)
    at, side = frame.columns.index(name), says(name, END_WORDS)
    nearest = sorted(frame.columns, key=lambda other: abs(frame.columns.index(other) - at - 0.1))
    clocks = [other for other in nearest if other != name and is_clock(frame[other])]
    clocks = [other for other in clocks if not says(other, OTHER_CLOCKS)]
    if clocks:
        return name, min(clocks, key=lambda other: says(other, END_WORDS) != side)
    if frame[name].head(5000).n_unique() < 0.7 * min(len(frame), 5000):
        hour = _named(frame, CLOCK_PARTS) or _named(frame, [vocabulary("time hhmm")])
        hour = hour or [column.name for column in frame if _counts_hours(column)][:1]
        return name, *(other for other in hour if other != name)
    return (name,)


def unfolded(frame: pl.DataFrame) -> pl.DataFrame:
    """A table with a column for each time of day, or for each date, as a row for each reading."""
    for name, pattern in FOLDED.items():
        times = [column for column in frame.columns if re.fullmatch(pattern, column)]
        if len(times) >= 12 and not {name, "value"} & set(frame.columns):
            labels = [c.name for c in frame if c.name not in times and not c.dtype.is_float()]
            labels = [label for label in labels if not says(label, vocabulary("total sum"))]
            return frame.unpivot(times, index=labels, variable_name=name)
    return frame


def find_time(frame: pl.DataFrame, given: tuple[str, ...], format: str | None) -> TimeColumns:
    if given:
        if len(given) == 1 and lookup(given[0], frame.columns) is None:
            given = tuple(name.strip() for name in given[0].split(","))
        names = tuple(require(name, frame.columns, "--time") for name in given)
        second = next(
            (at for at in range(1, len(names)) if _dated(frame[names[at]], None) is not None), len(names)
        )
        return TimeColumns(names[:second], names[second:], format)
    dated = dated_columns(frame, format)
    if not dated:
        if len(parts := _named(frame, PARTS + CLOCK_PARTS)) >= 3:
            clock = [column.name for column in frame if len(parts) == 3 and is_clock(column)][:1]
            return TimeColumns((*parts, *clock), (), format)
        raise InputError(
            f"Found no time column among {listing(frame.columns)}. Name it with --time, and say how it is "
            "written with --time-format (a pattern such as '%d/%m/%Y %H:%M', or s for seconds)."
        )
    whole = {name: _with_clock(frame, name, dates) for name, dates in dated.items()}
    starts = [name for name in dated if says(name, START_WORDS)]
    ends = [name for name in dated if says(name, END_WORDS) and name not in starts]
    plain = [name for name in dated if fold(name).strip("_@") in ("time", "timestamp", "datetime")]
    if starts and ends and not plain:
        return TimeColumns(whole[starts[0]], whole[ends[0]], format)
    if len(dated) == 2 and all(map(unnamed, dated)):
        before, after = dated.values()
        if len(before) == len(after) and (after >= before).all() and (after - before).n_unique() > 2:
            start, end = whole.values()
            return TimeColumns(start, end, format)

    def merit(name: str) -> tuple[bool, ...]:
        varied = len(whole[name]) > 1 or dated[name].n_unique() > 0.5 * max(
            d.n_unique() for d in dated.values()
        )
        fine = len(whole[name]) > 1 or bool((dated[name] % DAY != 0).any())
        full = frame[name].null_count() < 0.2 * len(frame)
        return full, varied, fine, not frame[name].dtype.is_numeric(), "local" in words(name), name in plain

    start = whole[max(dated, key=merit)]
    if len(start) == 2 and says(start[1], START_WORDS):  # a date, a start time and an end time
        for column in frame:
            if says(column.name, END_WORDS) and is_clock(column):
                return TimeColumns(start, (start[0], column.name), format)
    return TimeColumns(start, (), format)


def adapted(known: TimeColumns, frame: pl.DataFrame) -> TimeColumns:
    """An earlier decision for a new file, in which the time may be named or spelled in another way."""
    names = [lookup(name, frame.columns) for name in (*known.start, *known.end)]
    found = tuple(name for name in names if name is not None)
    format = known.format
    if len(found) < len(names):
        return replace(find_time(frame, (), None), order=known.order)
    single = len(known.start) == 1
    if format in ORDERS or (format and single and _dated(frame[found[0]], format) is None):
        format = None
    if single and not known.end:
        dates = _dated(frame[found[0]], format)
        if dates is None or len(_with_clock(frame, found[0], dates)) == 2:
            with suppress(InputError):  # reading the known column says better what is wrong
                return replace(find_time(frame, (), None), order=known.order)
    return TimeColumns(found[: len(known.start)], found[len(known.start) :], format, known.order)


def read_times(frame: pl.DataFrame, names: tuple[str, ...], spec: TimeColumns, steady: bool = True) -> Times:
    """The time of each row, null where it cannot be read."""
    columns = [frame[name] for name in names]
    if spec.format and "%" in spec.format and len(spec.format.split()) >= len(columns) > 1:
        columns = [pl.select(pl.concat_str(columns, separator=" ")).to_series()]
    elif len(columns) >= 3 and (columns[0].cast(pl.Float64, strict=False) < 3000).any():
        columns = [pl.select(pl.concat_str(columns[:3], separator="-")).to_series(), *columns[3:]]
    elif len(columns) == 2 and columns[0].null_count() > 0.2 * len(frame):  # written once for each day
        columns[0] = columns[0].forward_fill().zip_with(columns[1].is_not_null(), columns[0])
    times = from_column(columns[0], spec.format, spec.order, steady)
    if times is None:
        return Times(pl.repeat(None, len(frame), dtype=pl.Int64, eager=True))
    for column, unit in zip(columns[1:], (HOUR, MINUTE, SECOND), strict=False):
        part = time_of_day(column, unit)
        if column.dtype.is_numeric() and says(column.name, PERIOD):
            part = time_of_day(column - 1, 30 * MINUTE)
        times.written += part.written
        times.offset = times.offset if part.offset is None else part.offset
    return times
