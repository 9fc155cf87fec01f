"""Where each step falls in the day, the week and the month."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logmark._core.arrays import Array
from logmark.logs.timeline import DAY, HOUR, MINUTE

FINEST_SLOT = 5 * MINUTE
BLOCK = 3 * HOUR  # slow changes are sought in blocks this long, or shorter in a short log
FEWEST_BLOCKS = 64
DAY_TYPE = np.array([0, 0, 0, 0, 0, 1, 1])  # by weekday: working days, then the weekend


def slots_per_day(step: int) -> int:
    return max(1, DAY // max(step, FINEST_SLOT))


def weekday_of(clock: Array) -> Array:
    """Monday is 0."""
    return np.asarray((clock // DAY + 3) % 7)


def run_edges(keys: Array) -> Array:
    """Where each run of equal keys starts, and then the end of the last."""
    is_edge = np.empty(len(keys) + 1, bool)
    is_edge[0] = is_edge[-1] = True
    np.not_equal(keys[1:], keys[:-1], out=is_edge[1:-1])
    return is_edge.nonzero()[0]


def union(first: Array, second: Array) -> Array:
    """As `np.union1d`, which hashes where a merge of sorted runs will do."""
    both = np.sort(np.concatenate([first, second]), kind="stable")
    return np.asarray(both[run_edges(both)[:-1]])


@dataclass(frozen=True)
class Calendar:
    """The days that some steps cover. Where a step is longer than a day, each step is a "day"."""

    step: int
    per_day: int
    slot: Array  # per step: weekday * per_day + slot of the day
    edges: Array  # day i holds the steps edges[i]:edges[i + 1]
    dates: Array  # per day: days from 1970
    blocks: Array  # edges of blocks, of which every day has a whole number

    @classmethod
    def of(cls, clock: Array, step: int) -> "Calendar":
        per_day, edges, block = slots_per_day(step), run_edges(clock // DAY), BLOCK
        while block > step and block * FEWEST_BLOCKS > len(clock) * step:
            block //= 2
        slot = ((clock + 3 * DAY) // (DAY // per_day) % (7 * per_day)).astype(np.uint16)
        blocks = union(edges, run_edges(clock // block))
        return cls(step, per_day, slot, edges, clock[edges[:-1]] // DAY, blocks)

    @cached_property
    def weekdays(self) -> Array:
        return weekday_of(self.dates * DAY)

    def day_of(self, steps: Array) -> Array:
        return self.edges[1:].searchsorted(steps, "right")
