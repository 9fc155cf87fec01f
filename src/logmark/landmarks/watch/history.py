"""A sliding window over one entity's last weeks, which is all that watching keeps of the log."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from logmark.logs.timeline import Timeline

ARRAYS = ("clock", "observed", "values")


def slice_steps(timeline: Timeline, start: int, stop: int) -> Timeline:
    """The steps start..stop, counted like `timeline.first`."""
    steps = slice(start - timeline.first, stop - timeline.first)
    return replace(timeline, first=start, **{name: getattr(timeline, name)[..., steps] for name in ARRAYS})


@dataclass
class History:
    """The steps first..end, counted like `Timeline.first`, in arrays with room to grow."""

    store: Timeline
    first: int
    end: int

    @classmethod
    def before(cls, chunk: Timeline) -> "History":
        return cls(slice_steps(chunk, chunk.first, chunk.first), chunk.first, chunk.first)

    @property
    def step(self) -> int:
        return self.store.step

    def between(self, start: int, stop: int) -> Timeline:
        return slice_steps(self.store, max(start, self.first), stop)

    def extend(self, chunk: Timeline) -> None:
        stop = self.end + len(chunk)
        if stop > self.store.first + len(self.store) or len(chunk.values) > len(self.store.values):
            held, size = self.between(self.first, self.end), (stop - self.first) * 3 // 2
            values = np.full((len(chunk.values), size), np.nan)
            self.store = replace(
                held, clock=np.zeros(size, np.int64), observed=np.zeros(size, bool), values=values
            )
            self._write(held)
        self._write(chunk)
        self.store, self.end = replace(self.store, channels=chunk.channels), stop

    def _write(self, part: Timeline) -> None:
        into = slice_steps(self.store, part.first, part.first + len(part))
        into.clock[:], into.observed[:] = part.clock, part.observed
        into.values[: len(part.values)] = part.values

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"store": self.between(self.first, self.end)}
