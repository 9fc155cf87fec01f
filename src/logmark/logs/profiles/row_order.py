"""What a column's values show when they are taken in order, or beside their times and other columns."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from logmark._core.arrays import Array
from logmark.logs.assemble.signals import Signal
from logmark.logs.column_names import fold
from logmark.logs.inference.keywords import CODE_WORDS, SEVERITY_WORDS, axis_of, ends_with, names_direction
from logmark.logs.parsing.cell_values import floats
from logmark.logs.resample.grid import Clock
from logmark.logs.resample.totals import drop_outs, is_reset, restarts_near_zero
from logmark.logs.timeline import DAY, HOUR

HEAD = 5000


@dataclass(frozen=True)
class RowOrder:
    """Evidence from one entity's rows. A profile keeps that of the entity with the most values."""

    restates_time: bool = False
    rises_evenly: bool = False
    never_repeats: bool = False
    mostly_rises: bool = False  # but for resets
    accumulates: bool = False  # and so plainly that it needs no telling name
    only_drops_out: bool = False  # it seems to be reset, but comes back each time
    unused_direction: float | None = None  # in degrees, if it is named like a direction and avoids some
    within_latitudes: bool = False
    narrow: bool = False  # as little spread as a coordinate has
    implied_by: tuple[str, ...] = ()  # the other labels of its events that determine it


def row_order(signal: Signal, clock: Clock, siblings: Iterable[Signal]) -> RowOrder:
    """`siblings` are the entity's signals, among which an event's other labels are."""
    implied_by = _implied_by(signal, siblings) if signal.source.shape in ("event", "interval") else ()
    if not signal.values.dtype.is_numeric():
        return RowOrder(implied_by=implied_by)
    values, times = floats(signal.values.head(HEAD)), signal.times[:HEAD]
    known = ~np.isnan(values)
    values, wall = values[known], (times + clock.offset(times))[known]
    whole = bool((values == np.round(values)).all())
    degrees = floats(signal.values.drop_nulls().head(HEAD)) if axis_of(signal.name) else None
    return replace(
        _as_total(signal.values),
        restates_time=_restates_calendar(values, wall) if whole else _restates_clock(values, wall),
        rises_evenly=_rises_evenly(values, wall, whole),
        never_repeats=whole
        and len(values) > 0
        and np.ptp(values) >= len(values) - 1 == len(np.unique(values)) - 1,
        # A few values past 90 are marks for "no fix".
        within_latitudes=degrees is not None and len(np.unique(degrees[np.abs(degrees) > 90])) <= 3,
        narrow=degrees is not None and _narrow(degrees[~np.isnan(degrees)]),
        unused_direction=_unused_direction(floats(signal.values)) if names_direction(signal.name) else None,
        implied_by=implied_by,
    )


def _restates_calendar(values: Array, wall: Array) -> bool:
    """Whether it is the row's hour, weekday, month or year, plus a constant."""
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


def _as_total(column: pl.Series) -> RowOrder:
    """The evidence that it is a running total."""
    for size in (2000, 500_000):
        values = floats(column.head(size))
        values = values[~np.isnan(values)]
        change = np.diff(values)
        rises, falls = np.sum(change > 0), np.sum(change < 0)
        if falls > 0.3 * rises + 5:
            return RowOrder()
    reset = is_reset(values[:-1], values[1:])
    resets, returns = reset.sum(), reset[drop_outs(values)[0]].sum()
    dips = falls - resets
    mostly_rises = rises > 0 and falls <= 0.25 * rises and dips <= 0.002 * rises + 0.1 * resets
    # Nothing that is counted comes at one exact rate, so in a steady ramp the dips are the news.
    ramp = dips and np.mean(np.isclose(change, np.median(change), rtol=0.01) & (change > 0)) > 0.95
    return RowOrder(
        mostly_rises=bool(mostly_rises and not ramp),
        accumulates=bool(mostly_rises and not ramp and rises >= 8 and restarts_near_zero(values)),
        only_drops_out=bool(0 < returns == resets),
    )


def _rises_evenly(values: Array, wall: Array, whole: bool) -> bool:
    """Whether it goes up or down by the same amount for each row, or for each second."""
    rises, waits = np.diff(values), np.diff(wall)
    if len(rises) < 5 or max(np.mean(rises >= 0), np.mean(rises <= 0)) <= 0.9:
        return False
    rates = rises[waits > 0] / waits[waits > 0]
    for change in (rates, rises) if whole else (rates,):
        if len(change) and (usual := np.median(change)):
            even = np.mean(np.abs(change - usual) <= 1e-4 * abs(usual))
            if even > 0.999 - 2 / max(len(change), 100):
                return True
    return False


def _unused_direction(degrees: Array) -> float | None:
    """The middle of the widest empty arc, if that is a sixth of the circle, in the turn below the median."""
    degrees = degrees[~np.isnan(degrees)]
    if not len(degrees):
        return None
    seen = np.unique(np.round(degrees) % 360)
    arcs = np.diff(seen, append=seen[0] + 360)
    middle, usual = seen[arcs.argmax()] + arcs.max() / 2, np.quantile(degrees, 0.5, method="lower")
    return float(usual - (usual - middle) % 360) if arcs.max() >= 60 else None


def _narrow(numbers: Array) -> bool:
    if not len(numbers) or np.abs(numbers).max() > 360:
        return False
    return bool(
        np.median(np.abs(numbers - np.median(numbers))) < 0.2 and (numbers != np.round(numbers, 2)).any()
    )


def _could_be_label(signal: Signal) -> bool:
    return signal.values.dtype == pl.String or ends_with(signal.name, CODE_WORDS | SEVERITY_WORDS)


def _implied_by(coarse: Signal, siblings: Iterable[Signal]) -> tuple[str, ...]:
    def implies(fine: Signal, rows: int) -> bool:
        pairs = pl.DataFrame({"fine": fine.values, "coarse": coarse.values}).head(rows)
        levels = pairs["fine"].n_unique()
        return levels < len(fine.times) / 2 and levels <= 1000 and levels == pairs.n_unique()

    if not _could_be_label(coarse) or coarse.values.dtype.is_nested():
        return ()
    others = (s for s in siblings if s.times is coarse.times and s is not coarse and _could_be_label(s))
    plain = (other for other in others if not other.values.dtype.is_nested())
    return tuple(fold(s.name) for s in plain if implies(s, HEAD) and implies(s, len(s.times)))
