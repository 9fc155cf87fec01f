"""Where each step falls in the day and in the week."""

from dataclasses import dataclass

import numpy as np

from logmark._core.arrays import Array
from logmark.logs.timeline import DAY, MINUTE

FINEST = 5 * MINUTE
DAY_TYPE = np.array([0, 0, 0, 0, 0, 1, 1])  # by weekday: working days, then the weekend


def slots_per_day(step: int) -> int:
    return max(1, DAY // max(step, FINEST))


def weekday_of(clock: Array) -> Array:
    """Monday is 0."""
    return np.asarray((clock // DAY + 3) % 7)


@dataclass(frozen=True)
class Calendar:
    """The days that some steps cover. Where a step is longer than a day, each step is a "day"."""

    per_day: int
    slot: Array  # per step: weekday * per_day + slot of the day
    edges: Array  # day i holds the steps edges[i]:edges[i + 1]
    dates: Array  # per day: days from 1970

    @classmethod
    def of(cls, clock: Array, step: int) -> "Calendar":
        per_day, date = slots_per_day(step), clock // DAY
        starts = np.flatnonzero(np.diff(date, prepend=date[:1] - 1))
        slot = ((clock + 3 * DAY) // (DAY // per_day) % (7 * per_day)).astype(np.uint16)
        return cls(per_day, slot, np.append(starts, len(clock)), date[starts])

    @property
    def weekdays(self) -> Array:
        return weekday_of(self.dates * DAY)

    def day_of(self, steps: Array) -> Array:
        return np.asarray(self.edges.searchsorted(steps, side="right") - 1)
