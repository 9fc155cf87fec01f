"""A log on a regular clock: what reading produces and finding consumes."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from logmark._core.arrays import Array

Kind: TypeAlias = Literal["measurement", "count", "flag", "category", "place"]
# Times and durations are whole microseconds.
SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR


@dataclass(frozen=True)
class Channel:
    """One signal. At each step it holds, by kind:

    measurement: the mean. count: how many. flag: the share of the step that it was on, 0 to 1.
    category and place: an index into `levels`. Places are called "place 1", "place 2", ...
    """

    name: str
    kind: Kind
    group: str
    levels: tuple[str, ...] = ()
    unit: str = ""


@dataclass(frozen=True)
class Timeline:
    """One entity's log, with every step from its first to its last, gaps included."""

    entity: str | None  # its value in the `by` column
    step: int
    first: int  # steps from 1970 to the first one, in elapsed time; consecutive chunks continue the count
    clock: Array  # int64: each step's start on the local wall clock, which jumps at daylight saving
    observed: Array  # bool: false in a gap
    channels: tuple[Channel, ...]
    values: Array  # float64, channels by steps, C order, writeable; NaN is missing

    def __len__(self) -> int:
        return len(self.clock)
