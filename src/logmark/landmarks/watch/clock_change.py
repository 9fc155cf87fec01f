"""Daylight saving, as a log in UTC shows it: people keep to their own clock, so the routine moves an hour."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from logmark.landmarks.baseline.residuals import Residuals
from logmark.landmarks.baseline.robust import filled
from logmark.landmarks.ranking.merge import Episode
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
PLAIN = 16.0  # squared residuals that it must have explained before that episode too


class MovedClock(NamedTuple):
    shift: int  # what to add to the clock
    date: int  # on which clocks changed
    is_sure: bool  # one late morning may as well be a holiday


def moved_clock(running: RunningRoutine, found: Residuals, episode: Episode, since: int) -> MovedClock | None:
    """A recent change of clocks that explains an episode, going by the steps from `since`, which is counted
    like `Timeline.first`."""
    timeline, channels = found.timeline, list(episode.members[0].channels)
    for shift, date in _changes(int(timeline.clock[-1] // DAY)) if timeline.step <= HOUR else ():
        first = min(max(int(timeline.clock.searchsorted(date * DAY)), since - timeline.first), episode.start)
        recent = slice_steps(timeline, timeline.first + first, timeline.first + len(timeline))
        start = episode.start - first
        moved = filled(running.residuals(replace(recent, clock=recent.clock + shift)).values) ** 2
        own = filled(found.values[:, first:]) ** 2
        if moved.sum() < own.sum() and FITS * moved[channels, start:].sum() < own[channels, start:].sum():
            return MovedClock(shift, date, bool((own - moved)[:, :start].sum() > PLAIN))
    return None


def _changes(today: int) -> list[tuple[int, int]]:
    """Each shift that some zone made in the last days, with its date."""
    return [each for each in _changes_around(today // 1000) if today - LATELY <= each[1] <= today]


@lru_cache(4)
def _changes_around(thousands: int) -> list[tuple[int, int]]:
    """Those of a thousand days."""
    dates = np.arange(1000 * thousands - LATELY, 1000 * thousands + 1001)
    shifts = np.array([np.diff(Clock(zone).offset(dates * DAY)) for zone in ZONES])
    return sorted({(int(shifts[zone, day]), int(dates[day])) for zone, day in np.argwhere(shifts)})
