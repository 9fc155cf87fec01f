"""A sliding window over one entity's last weeks, which is all that watching keeps of the log."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark.logs.timeline import DAY, Channel, Timeline, no_context

ARRAYS = ("clock", "observed", "values")
KEPT_DAYS, MOST_KEPT = 91, 2**17  # days, and steps


def slice_steps(timeline: Timeline, start: int, stop: int) -> Timeline:
    """The steps start..stop, counted like `timeline.first`."""
    steps = slice(start - timeline.first, stop - timeline.first)
    return replace(timeline, first=start, **{name: getattr(timeline, name)[..., steps] for name in ARRAYS})


def with_channels(timeline: Timeline, channels: tuple[Channel, ...]) -> Timeline:
    """With empty rows for the channels that have been added since."""
    values = np.full((len(channels), len(timeline)), np.nan)
    values[: len(timeline.values)] = timeline.values
    return replace(timeline, channels=channels, values=values)


@dataclass
class History:
    """The steps first..end, counted like `Timeline.first`, in arrays with room to grow."""

    store: Timeline
    first: int
    end: int
    shift: int = 0  # added to the clock, so that it follows a routine that daylight saving has moved

    @classmethod
    def before(cls, chunk: Timeline) -> "History":
        return cls(
            replace(slice_steps(chunk, chunk.first, chunk.first), context=no_context()),
            chunk.first,
            chunk.first,
        )

    @property
    def step(self) -> int:
        return self.store.step

    @property
    def day(self) -> int:
        """Steps in a day, or eight where they are long."""
        return max(8, DAY // self.step)

    @property
    def kept(self) -> int:
        """How many steps back anything may reach."""
        return min(KEPT_DAYS * self.day, MOST_KEPT)

    def between(self, start: int, stop: int) -> Timeline:
        return slice_steps(self.store, max(start, self.first), stop)

    def extend(self, chunk: Timeline) -> None:
        stop = self.end + len(chunk)
        if stop > self.store.first + len(self.store) or len(chunk.values) > len(self.store.values):
            self._make_room(len(chunk.values), stop - self.first)
        self._write(replace(chunk, clock=chunk.clock + self.shift))
        self.store, self.end = replace(self.store, channels=chunk.channels), stop

    def move_clock(self, start: int, shift: int) -> None:
        self.between(start, self.end).clock[:] += shift
        self.shift += shift

    def followed_by(self, values: Array) -> "History":
        """A copy of the last steps that goes on with these values."""
        steps = values.shape[1]
        held = self.between(self.end - self.day - 2 * steps, self.end)
        clock, copy = held.clock[-1] + self.step * np.arange(1, steps + 1), History.before(held)
        observed = np.asarray(~np.isnan(values).all(axis=0))
        copy.extend(held)
        copy.extend(replace(held, first=self.end, clock=clock, observed=observed, values=values))
        return replace(copy, shift=self.shift)

    def _make_room(self, channels: int, steps: int) -> None:
        """Move the steps to the front of the arrays, or else into larger ones."""
        held, size = self.between(self.first, self.end), steps * 3 // 2
        if channels == len(held.values) and steps * 5 // 4 <= len(self.store):
            self.store = replace(self.store, first=self.first)
        else:
            clock, observed = np.zeros(size, np.int64), np.zeros(size, bool)
            self.store = replace(
                held, clock=clock, observed=observed, values=np.full((channels, size), np.nan)
            )
        self._write(held)

    def _write(self, part: Timeline) -> None:
        into = slice_steps(self.store, part.first, part.first + len(part))
        into.clock[:], into.observed[:] = part.clock, part.observed
        for row, values in enumerate(part.values):  # all at once, an overlap would cost a whole copy
            into.values[row] = values

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"store": self.between(self.first, self.end)}
