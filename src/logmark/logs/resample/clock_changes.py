"""Daylight saving in local times that name no zone: an hour that is skipped, or that comes twice."""

from datetime import datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo

import numpy as np

from logmark._core.arrays import Array
from logmark.logs.resample.grid import Clock
from logmark.logs.timeline import HOUR, MINUTE

# One zone for each widespread rule. All of them change early on a Sunday.
ZONES = "Europe/London Europe/Paris Europe/Athens America/New_York Australia/Sydney Pacific/Auckland"


class InferredClock(Clock):
    """Its offsets are relative to the log's last row, and say nothing about UTC."""

    @property
    def knows_utc(self) -> bool:
        return False


@cache
def _changes(year: int) -> list[tuple[int, int]]:
    """The local hours that some rule skips (+1) or repeats (-1)."""
    first = datetime(year, 3, 1)
    sundays = [first + timedelta(6 - first.weekday() + 7 * week) for week in range(37)]
    found = set()
    for zone in map(ZoneInfo, ZONES.split()):
        for wall in (sunday.replace(hour=hour) for sunday in sundays for hour in (1, 2, 3)):
            before, after = zone.utcoffset(wall), zone.utcoffset(wall.replace(fold=1))
            if before is not None and after is not None and before != after:
                found.add((int(np.datetime64(wall, "us").astype(np.int64)), 1 if after > before else -1))
    return sorted(found)


def _skipped(ordered: Array, start: int) -> bool:
    """Whether the hour has no row, though each of the three on either side has."""
    rows = np.diff(np.searchsorted(ordered, start + HOUR * np.arange(-3, 5)))
    return bool(rows[3] == 0 and np.count_nonzero(rows) == 6)


def _repeated(times: Array, start: int) -> bool:
    """Whether the rows, as logged, go through the hour twice running."""
    rows = np.flatnonzero((times >= start) & (times < start + HOUR))
    if len(rows) < 2 or rows[-1] - rows[0] >= len(rows):
        return False
    waits = np.diff(times[rows]) * (1 if times[-1] >= times[0] else -1)
    if not waits.any():  # hourly rows
        return bool(len(rows) == 2 * np.sum(times == times[rows[0]] - HOUR))
    return bool(np.sum(waits < 0) == 1 and waits.min() <= -20 * MINUTE)


def shifts_between(times: Array, hourly: bool) -> Array:
    """For a stream, from each row to the next: 1 where an hour was skipped, -1 where one begins again."""
    hours, waits = times // HOUR, np.diff(times)
    moves, shifts = np.diff(hours), np.zeros(len(waits), np.int64)
    back = (moves == 0) & (waits <= (0 if hourly else -20 * MINUTE))
    for at in np.flatnonzero((moves == 2) | back).tolist():
        start, shift = (int(hours[at]) * HOUR, -1) if back[at] else (int(hours[at] + 1) * HOUR, 1)
        year = int(np.datetime64(start, "us").astype("M8[Y]").astype(int)) + 1970
        shifts[at] = shift * (1970 <= year <= 2100 and (start, shift) in _changes(year))
    return shifts


def inferred_clock(tables: list[Array]) -> InferredClock | None:
    """The clock that one entity's tables of local times show, if it changes."""
    ordered = tables[0] if len(tables) == 1 else np.concatenate(tables)
    if not len(ordered):
        return None
    if not (in_order := bool((ordered[1:] >= ordered[:-1]).all())):
        ordered = np.sort(ordered)
    first, last = (ordered[[0, -1]].astype("M8[us]").astype("M8[Y]").astype(int) + 1970).tolist()
    found: list[tuple[int, int]] = []
    for year in range(max(first, 1970), min(last, 2100) + 1):
        for start, shift in _changes(year):
            near = slice(*np.searchsorted(ordered, [start - HOUR, start + 2 * HOUR]))
            if near.start == near.stop:
                continue
            logged = [ordered[near]] if in_order else tables
            if _skipped(ordered, start) if shift > 0 else any(_repeated(times, start) for times in logged):
                found.append((start, shift))
    if not found:
        return None
    offsets = HOUR * np.cumsum([0, *(shift for _, shift in found)])
    offsets = (offsets - offsets[-1]).tolist()
    changes = [start + HOUR * (shift < 0) - old for (start, shift), old in zip(found, offsets, strict=False)]
    return InferredClock(None, [int(ordered[0]) - offsets[0], *changes], offsets)
