"""What a detector is, and what it proposes."""

from dataclasses import dataclass
from typing import Protocol

from logmark.landmarks.evidence import Evidence


@dataclass(slots=True)
class Candidate:
    """A proposed episode: the steps start..stop, `stop` excluded."""

    type: str
    start: int
    stop: int
    channels: tuple[int, ...]  # the baselines that it is about, strongest first; none for the whole log
    significance: float  # minus the logarithm of how many as strong a log of this length has by chance
    peak: int | None = None  # its most telling step, if the detector knows one
    detail: float = 0.0  # what the detector's sentence needs
    side: int = 0  # 1 for high and -1 for low, in its first channel
    alone: bool = False  # whether its sentence tells it all, so that other channels' deviations go unnamed

    @property
    def length(self) -> int:
        return self.stop - self.start


class Detector(Protocol):
    """A module that proposes episodes of one type. It knows no other detector."""

    TYPE: str

    def propose(self, evidence: Evidence) -> list[Candidate]: ...

    def explain(self, evidence: Evidence, candidate: Candidate, index: int) -> str:
        """A sentence on one of the candidate's channels, or with index -1 on the whole log."""
