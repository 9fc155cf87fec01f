"""The local clock, and the steps that are aligned to it."""

import zoneinfo
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark.logs.column_names import lookup
from logmark.logs.timeline import DAY, HOUR, MINUTE

# Clocks change on a quarter of an hour.
QUARTER = 15 * MINUTE
# These steps are the calendar's months, quarters and years.
MONTHS = {30 * DAY: 1, 91 * DAY: 3, 365 * DAY: 12}
NO_OFFSET = np.iinfo(np.int64).min


def zone_named(name: str) -> str:
    zones = sorted(zoneinfo.available_timezones())
    found = lookup(name, zones)
    if found is None:
        close = [zone for zone in zones if lookup(name.rpartition("/")[2], [zone.rpartition("/")[2]])]
        hint = f"Did you mean {close[0]!r}?" if close else "Give a name such as Europe/Paris or UTC."
        raise InputError(f"--tz {name!r} is not a time zone. {hint}")
    return found


@dataclass
class Clock:
    """A named zone, or the offsets from UTC that rows have shown so far; with neither, times as written."""

    zone: str | None = None
    changes: list[int] = field(default_factory=list)  # when each offset began
    offsets: list[int] = field(default_factory=list)

    @property
    def knows_utc(self) -> bool:
        """Whether rows have stated their offsets."""
        return bool(self.offsets)

    def learn(self, instants: Array, offsets: Array) -> None:
        """Follow the offsets of rows that are in order."""
        if self.zone or not len(instants):
            return
        changed = np.flatnonzero(np.diff(offsets, prepend=self.offsets[-1] if self.offsets else -1))
        if len(changed) > 3 + (instants[-1] - instants[0]) // DAY:  # rows from several zones, not travel
            values, counts = np.unique(offsets, return_counts=True)
            changed = np.flatnonzero(offsets == values[counts.argmax()])[: 0 if self.offsets else 1]
        self.changes += (instants[changed] // QUARTER * QUARTER).tolist()
        self.offsets += offsets[changed].tolist()

    def forget(self, before: int) -> None:
        old = max(0, int(np.searchsorted(self.changes, before)) - 1)
        del self.changes[:old], self.offsets[:old]

    def offset(self, instants: Array) -> Array | int:
        if self.zone in (None, "UTC") or not len(instants):
            if len(self.offsets) < 2:
                return self.offsets[0] if self.offsets else 0
            return np.array(self.offsets)[np.searchsorted(self.changes[1:], instants, "right")]
        quarters = instants // QUARTER
        low, high = quarters.min(), quarters.max()
        dense = high - low < len(instants)
        asked = (np.arange(low, high + 1) if dense else quarters) * QUARTER
        local = pl.Series(asked).cast(pl.Datetime("us", "UTC")).dt.convert_time_zone(str(self.zone))
        offsets: Array = local.dt.replace_time_zone(None).to_physical().to_numpy() - asked
        return offsets[quarters - low] if dense else offsets

    def instants(self, wall: Array, *, in_order: bool = False) -> Array:
        """When the clock showed these times. In rows as logged, the hour that comes twice is told apart."""
        if self.zone in (None, "UTC") and len(self.offsets) < 2:  # it never changes
            return wall - self.offset(wall)
        before, after = self.offset(wall - DAY), self.offset(wall + DAY)
        instants: Array = wall - before
        near = np.flatnonzero(before != after)
        if len(near):
            early, late = instants[near], (wall - after)[near]
            fits_early = early + self.offset(early) == wall[near]
            fits_late = late + self.offset(late) == wall[near]
            twice = np.flatnonzero(fits_early & fits_late)
            for night in np.unique(wall[near[twice]] // DAY) if in_order else ():
                rows = twice[wall[near[twice]] // DAY == night]
                fits_early[rows[_second_pass(wall[near[rows]], wall[near])]] = False
            instants[near] = np.where(fits_late & ~fits_early, late, early)
        return instants


def _second_pass(repeated: Array, around: Array) -> slice:
    """Which rows of a repeated hour came after the clock went back."""
    direction = 1 if around[-1] >= around[0] else -1
    back = np.flatnonzero(direction * np.diff(repeated) < 0)
    if len(back) == 1:
        turn = back[0] + 1
    elif np.ptp(repeated) == 0 and len(repeated) > np.sum(around == repeated[0] - HOUR) > 0:
        turn = (len(repeated) + 1) // 2
    else:
        return slice(0)
    return slice(turn, None) if direction > 0 else slice(turn)


@dataclass(frozen=True)
class Grid:
    """Steps that divide an hour run in elapsed time. Others follow the wall clock, and stretch with it."""

    step: int
    slack: int
    clock: Clock

    @property
    def early(self) -> int:
        """How long before a step's start its rows may come. In steps of days, the slack moves the start."""
        return self.slack % DAY

    def index(self, instants: Array) -> Array:
        offset = self.clock.offset(instants + self.early if self.early else instants)
        index: Array = instants + (self.slack + (offset % self.step if HOUR % self.step == 0 else offset))
        if self.step in MONTHS:
            index = index.view("M8[us]").astype("M8[M]").view(np.int64)
        index //= MONTHS.get(self.step, self.step)
        return index

    def nominal(self, index: Array) -> Array:
        """When these steps begin on a clock that never changes."""
        starts: Array = index * MONTHS.get(self.step, self.step)
        if self.step in MONTHS:
            return starts.astype("M8[M]").astype("M8[us]").view(np.int64)
        starts -= self.slack - self.early
        return starts

    def starts(self, first: int, stop: int) -> Array:
        """The instant at which each step begins."""
        nominal = self.nominal(np.arange(first, stop))
        if HOUR % self.step:
            return self.clock.instants(nominal)
        nominal -= self.clock.offset(nominal) % self.step
        return nominal

    def wall(self, first: int, stop: int) -> Array:
        if HOUR % self.step:
            return self.nominal(np.arange(first, stop))
        starts = self.starts(first, stop)
        starts += self.clock.offset(starts)
        return starts
