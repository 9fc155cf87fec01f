"""An episode described for people, with no need of the log. Times are microseconds on the log's clock."""

from dataclasses import dataclass, field
from typing import Literal

from logmark._core.arrays import Array
from logmark.logs.timeline import Channel

MOST_REASONS = 3


@dataclass(frozen=True)
class Curve:
    """A channel over its usual band. NaN is a gap; a category or place has level codes and no band."""

    times: Array
    observed: Array
    usual: Array
    low: Array
    high: Array


@dataclass(frozen=True)
class Clue:
    """What one channel did."""

    channel: Channel
    direction: Literal["high", "low", "rare"]
    strength: float  # in the usual spreads of a stretch this long
    state: str | None  # the level, for a category or place
    text: str
    curve: Curve  # the episode and some time on each side


@dataclass
class Moment:
    entity: str | None
    start: int
    end: int  # excluded
    peak: int
    score: float
    stands_out: bool
    clues: list[Clue]  # strongest first
    shares: dict[str, float]  # by group, largest first; they sum to 1
    signature: dict[str, float]  # by channel: its signed strength
    # Set once the moments of all entities are together.
    rank: int = 0
    kind: int | None = None  # an index into `Findings.kinds`
    name: str | None = None  # given by the user, to this moment or to one like it
    verdict: Literal["keep", "dismiss"] | None = None
    similar: list[int] = field(default_factory=list)  # ranks, nearest first

    @property
    def reasons(self) -> str:
        return "; ".join(clue.text for clue in self.clues[:MOST_REASONS])


@dataclass(frozen=True)
class Kind:
    """Landmarks that are alike."""

    title: str
    rule: str  # what sets them apart from the others, in words
    typical: int  # the rank of the most typical
    size: int


@dataclass(frozen=True)
class UsualWeek:
    """A channel's routine, Monday 00:00 onwards in equal slots. A category or place has level codes."""

    entity: str | None
    channel: Channel
    usual: Array
    low: Array
    high: Array
