"""All that `find` learned, as `model.logmark` holds it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from logmark._core.text import brief, counted
from logmark.landmarks.baseline.routine import Routine
from logmark.landmarks.scoring.scores import Direction
from logmark.landmarks.scoring.threshold import Bar
from logmark.logs.parsing.durations import format_duration
from logmark.logs.schema import Schema

if TYPE_CHECKING:
    from logmark.landmarks.feedback.feedback_model import Taste
    from logmark.landmarks.supervised.label_model import LabelModel


@dataclass(frozen=True)
class LandmarkModel:
    """How a log was read, each entity's routine, and what was taught. Apply it with `find(model=...)`.

    It holds routines and the coordinates of places, so it is as private as the log.
    """

    schema: Schema
    direction: Direction = "both"
    min_duration: int = 0  # microseconds
    routines: dict[str | None, Routine] = field(default_factory=dict, repr=False)
    bars: dict[str | None, Bar] = field(default_factory=dict, repr=False)
    learned: "LabelModel | None" = None  # from labels
    taste: "Taste | None" = None  # from verdicts

    @property
    def shortest(self) -> int:
        """The fewest steps in an episode."""
        return max(1, -(-self.min_duration // self.schema.step))

    def summary(self) -> str:
        channels = [channel.name for channel in self.schema.channels]
        lines = [
            f"LandmarkModel: steps of {format_duration(self.schema.step)}, direction {self.direction}",
            f"{counted(len(channels), 'channel')}: {brief(channels)}",
        ]
        if self.schema.by:
            lines.append(f"A routine for each {self.schema.by}: {brief(list(map(str, self.routines)))}")
        return "\n".join(lines + [part.summary() for part in (self.learned, self.taste) if part])
