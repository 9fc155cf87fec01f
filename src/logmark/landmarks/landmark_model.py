"""All that `find` learned, as `model.logmark` holds it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from logmark._core.text import brief, counted
from logmark.landmarks.evidence import Direction, Routine
from logmark.logs.parsing.durations import format_duration
from logmark.logs.schema import Schema

if TYPE_CHECKING:
    from logmark.landmarks.feedback.feedback_model import FeedbackModel
    from logmark.landmarks.supervised.label_model import LabelModel


@dataclass(frozen=True)
class LandmarkModel:
    """The fitted model of `find`. Apply it to other data with `find(model=...)`.

    It holds how the log was read, each entity's routine, and what labels and verdicts taught.
    With routines and the coordinates of places in it, it is as private as the log.
    """

    schema: Schema
    direction: Direction = "both"
    min_duration: int = 0  # microseconds
    routines: dict[str | None, Routine] = field(default_factory=dict, repr=False)
    label_model: "LabelModel | None" = None  # from labels
    feedback: "FeedbackModel | None" = None  # from verdicts

    @property
    def min_steps(self) -> int:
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
        return "\n".join(lines + [part.summary() for part in (self.label_model, self.feedback) if part])
