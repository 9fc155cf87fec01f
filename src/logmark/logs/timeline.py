"""A log on a regular clock: what reading produces and finding consumes."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, TypeAlias

import polars as pl

from logmark._core.arrays import Array

Kind: TypeAlias = Literal["measurement", "count", "flag", "category", "place"]
# Times and durations are whole microseconds.
SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR


@cache
def no_context() -> pl.DataFrame:
    return pl.DataFrame(schema={"start": pl.Int64, "end": pl.Int64, "text": pl.String, "signal": pl.String})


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
    title: str = ""  # what a sentence should call it, where its name would read badly
    occasional: bool = False  # it has values only when something is done, so a lack of them is no fault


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
    # Text that says what happened: start, end, text and its signal, on the same clock, in order of start.
    # An instant ends where it starts. In a stream, a row comes with the chunk in which it starts.
    context: pl.DataFrame = field(default_factory=no_context, repr=False, compare=False)

    def __len__(self) -> int:
        return len(self.clock)

    def __getstate__(self) -> dict[str, Any]:
        """What a model file holds, which is never the context."""
        return {name: value for name, value in vars(self).items() if name != "context"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"context": no_context()} | state)

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies and pickles keep the context."""
        return object.__new__, (type(self),), dict(vars(self))
