"""The landmarks of a stream that are open, and when each may close."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.detectors import absence, silence, stuck
from logmark.landmarks.landmark_model import LandmarkModel
from logmark.landmarks.results import LEARNED
from logmark.logs.schema import Schema
from logmark.logs.streaming.watermark import NEVER
from logmark.logs.timeline import HOUR, MINUTE

WHOLE_LOG = -1  # in place of a channel's row
SHORTEST_CALM, LONGEST_CALM = 30 * MINUTE, 16 * HOUR  # before a landmark closes
EVENTS = ("tally", "sum", "amount", "cover")  # the aggregations of channels that add up rows
# These are never taken for a lasting change, and close as soon as they end.
FAULTS = (silence.TYPE, stuck.TYPE, absence.TYPE)


@dataclass(frozen=True)
class Setup:
    """What the entities of a stream share."""

    model: LandmarkModel
    schema: Schema  # the model's, with the levels and channels that have come since
    sensitivity: float

    @property
    def new_levels(self) -> list[int]:
        """The rows of the channels that count a level which the model has not seen."""
        rows = range(len(self.model.schema.specs), len(self.schema.specs))
        known = {spec.signal for spec in self.model.schema.specs}
        return [
            row for row in rows if (spec := self.schema.specs[row]).level is not None and spec.signal in known
        ]

    def idle_values(self, entity: str | None, last: Array, steps: int) -> Array:
        """Channels by steps: what the reader will make of a time without rows, after a step's values.

        Events count as none, unless they stay away for so long that it is a gap. A reading stands for a time.
        """
        values = np.full((len(last), steps), np.nan)
        for own, value, spec in zip(values, last, self.schema.specs, strict=False):
            held = spec.entity_sampling.get(entity, spec.sampling).hold // self.schema.step
            if spec.aggregation not in EVENTS:
                own[: max(held - 1, 0)] = value
            elif steps < held:
                own[:] = 0
        return values


@dataclass
class Alarm:
    """An open landmark. Steps are counted like `Timeline.first`."""

    id: str
    start: int
    stop: int
    rows: list[int]  # its channels in the timeline, the leading one first
    fields: dict[str, Any]  # as last described
    looked: int = 0  # no look at it is due up to this step
    opened: int = 0  # the step at which it was told

    @property
    def type(self) -> str:
        return str(self.fields.get("type", ""))

    @property
    def is_fault(self) -> bool:
        return self.type in FAULTS

    @property
    def is_taught(self) -> bool:
        return self.type == LEARNED

    @property
    def is_message(self) -> bool:
        return self.rows[0] < WHOLE_LOG

    def closes_at(self, stops: Array | int, step: int) -> Array:
        """When it will have been calm for as long as it lasted, within bounds, if it stops at these steps."""
        if self.is_fault:
            return np.asarray(stops + 1)
        calm = np.minimum(stops - self.start, LONGEST_CALM // step)
        return np.asarray(stops + np.maximum(calm, max(2, SHORTEST_CALM // step)))

    def due(self, busy: Array, step: int) -> int:
        """The step at which it may close. It goes on through the `busy` steps that come in time."""
        dues = self.closes_at(np.maximum(np.append(self.stop, busy + 1), self.stop), step)
        dues = np.maximum(dues, self.looked + 1)
        return int(dues[np.append(dues[:-1] <= busy, True).argmax()])


@dataclass
class Alarms:
    told_until: int  # no landmark starts before this step
    open: list[Alarm]
    asked: int = NEVER  # the step of the last look under a model from labels

    def before(self, alarm: Alarm) -> list[Alarm]:
        return [each for each in self.open if each.start < alarm.start]

    def belongs_to_another(self, alarm: Alarm, start: int, stop: int) -> bool:
        """Whether some steps came after a landmark opened, and belong to another in its channels."""
        later = (each for each in self.open if each.start > alarm.start and each.rows[0] in alarm.rows)
        return start >= alarm.opened and (
            start < self.told_until or any(each.start < stop and start < each.stop for each in later)
        )
