"""A trailing test for a program's message that was never seen."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.baseline.messages import KNOWN, MOST_KNOWN, messages_of
from logmark.landmarks.evidence import Routine
from logmark.landmarks.watch.alarms import WHOLE_LOG
from logmark.landmarks.watch.trailing.flags import Flag
from logmark.logs.timeline import DAY, Timeline

LEARNING = 2 * DAY  # in which no message is news, unless a model knows the usual ones


class Messages(NamedTuple):
    """Those of one chunk. In place of a channel's row, each has a number of its own below `WHOLE_LOG`."""

    steps: Array = np.zeros(0, int)
    rows: Array = np.zeros(0, int)
    flags: tuple[Flag, ...] = ()

    def busy(self, row: int, start: int, stop: int) -> Array:
        """Whether a message comes at each of some steps."""
        return np.isin(np.arange(start, stop), self.steps[self.rows == row])


@dataclass
class KnownMessages:
    checksums: Array
    since: int  # the step from which another one is news, counted like `Timeline.first`

    @classmethod
    def begin(cls, chunk: Timeline, routine: Routine | None) -> "KnownMessages":
        if routine and KNOWN in routine.calibrations:
            return cls(routine.calibrations[KNOWN], chunk.first)
        return cls(np.zeros(0, int), chunk.first + LEARNING // chunk.step)

    def scan(self, chunk: Timeline) -> Messages:
        """Flag the new ones, and know them from now on."""
        if chunk.context.is_empty() or (found := messages_of(chunk)).is_empty():
            return Messages()
        checksums, clock = found["checksum"].to_numpy(), np.maximum.accumulate(chunk.clock)
        steps = chunk.first + (clock.searchsorted(found["start"].to_numpy(), "right") - 1).clip(0)
        distinct, firsts = np.unique(checksums, return_index=True)
        new = np.sort(firsts[~np.isin(distinct, self.checksums)])[: MOST_KNOWN - len(self.checksums)]
        self.checksums, rows = np.append(self.checksums, checksums[new]), WHOLE_LOG - 1 - checksums
        flags = [
            Flag(int(steps[at]) + 1, "message", [int(rows[at])], 1, found["text"][at])
            for at in new[steps[new] >= self.since].tolist()
        ]
        return Messages(steps, rows, tuple(flags))
