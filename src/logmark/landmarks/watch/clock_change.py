"""Daylight saving, as a log in UTC shows it: people keep to their own clock, so the routine moves an hour."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from logmark.landmarks.baseline.residuals import Residuals
from logmark.landmarks.watch.history import slice_steps
from logmark.landmarks.watch.levels import RunningRoutine
from logmark.logs.resample.grid import Clock
from logmark.logs.timeline import DAY, HOUR

# One zone for each set of dates on which clocks change.
ZONES = (
    "Europe/London",
    "America/New_York",
    "Australia/Sydney",
    "Pacific/Auckland",
    "America/Santiago",
    "Asia/Jerusalem",
    "Africa/Cairo",
)
LATELY = 5  # days
FITS = 4.0  # times smaller is the squared residual of an episode that the moved clock explains


def clock_shift(running: RunningRoutine, found: Residuals, start: int, channels: tuple[int, ...]) -> int:
    """What to add to the clock, if clocks changed lately and that explains the steps from `start`; else 0."""
    timeline = found.timeline
    for shift, date in _changes(int(timeline.clock[-1] // DAY)) if timeline.step <= HOUR else ():
        since = min(int(timeline.clock.searchsorted(date * DAY)), start)
        recent = slice_steps(timeline, timeline.first + since, timeline.first + len(timeline))
        moved = running.residuals(replace(recent, clock=recent.clock + shift)).values ** 2
        own, inside = found.values[:, since:] ** 2, (list(channels), slice(start - since, None))
        if np.nansum(moved) < np.nansum(own) and FITS * np.nansum(moved[inside]) < np.nansum(own[inside]):
            return shift
    return 0


@lru_cache(1024)
def _changes(today: int) -> list[tuple[int, int]]:
    """Each shift that some zone made in the last days, with its date."""
    dates = np.arange(today - LATELY, today + 2)
    if not np.isin(dates.astype("M8[D]").astype("M8[M]").astype(int) % 12 + 1, (3, 4, 9, 10, 11)).any():
        return []
    shifts = np.array([np.diff(Clock(zone).offset(dates * DAY)) for zone in ZONES])
    return sorted({(int(shifts[zone, day]), int(dates[day])) for zone, day in np.argwhere(shifts)})
