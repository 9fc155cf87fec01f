"""What `find` returns: episodes described for people. Times are microseconds on the log's clock."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
import polars as pl

from logmark._core.arrays import Array
from logmark.landmarks.explain.wording import joined
from logmark.logs.timeline import DAY, HOUR, Channel

if TYPE_CHECKING:
    from logmark.landmarks.feedback.verdicts import Verdict
    from logmark.landmarks.landmark_model import LandmarkModel

MOST_REASONS = 3
LEARNED = "learned"  # the type of an episode that is like the labels; its score is a probability
LOG_SILENCE = "log silence"  # the type of a reason that tells of the whole log, and not of its channel
TIME = pl.Datetime("us")
COLUMNS = ("rank", "start", "end", "peak", "score", "reasons", "time")
PARTS_OF_DAY = {
    "nights": (21, 9),
    "mornings": (5, 7),
    "afternoons": (12, 6),
    "evenings": (17, 7),
}  # from, hours


@dataclass(frozen=True)
class Curve:
    """A channel's observed values and its expected band. NaN is a gap; a category has codes and no band."""

    times: Array
    observed: Array
    usual: Array
    low: Array
    high: Array


@dataclass(frozen=True)
class Reason:
    """One channel's part in an episode: which way it departed from its baseline, and how far."""

    channel: Channel
    direction: Literal["high", "low", "rare"]
    strength: float  # the standardised residual of a window this long
    state: str | None  # the level, for a category or place
    text: str
    curve: Curve  # the episode and some time on each side
    type: str = ""  # of the detector whose sentence this is, unless it tells a plain deviation


@dataclass
class Moment:
    """An episode with its score and explanation. It is a landmark if it ranks within `Findings.count`."""

    entity: str | None
    start: int
    end: int  # excluded
    peak: int
    score: float
    stands_out: bool  # whether it passes the threshold
    clues: list[Reason]  # strongest first
    shares: dict[str, float]  # by group, largest first; they sum to 1
    signature: dict[str, float]  # by channel: its standardised residual, with its sign
    type: str = "deviation"  # the detector that tells it best, or "learned" under labels
    size: float = 1.0  # the root mean square residual of its first channel
    features: Array = field(default_factory=lambda: np.zeros(0), repr=False, compare=False)  # the ranker's
    breadth: int = 1  # the channels that take part about as much as the first
    context: str = ""  # what happened, in the log's own words; it has no part in the score
    # Set once the moments of all entities are together.
    rank: int = 0
    kind: int | None = None  # an index into `Findings.kinds`
    name: str | None = None  # given by the user, to this moment or to one like it
    verdict: Literal["keep", "dismiss"] | None = None
    repeat_of: int | None = None  # the rank of the better landmark that it repeats
    similar: list[int] = field(default_factory=list)  # ranks, nearest first
    name_is_own: bool = True  # false if the name spread from a moment like it
    route: list[tuple[str, float, float]] = field(default_factory=list, repr=False)  # see explain/route.py

    def __copy__(self) -> "Moment":
        """Each verdict copies every moment, which the default does slowly."""
        twin = object.__new__(Moment)
        twin.__dict__ = self.__dict__.copy()
        return twin

    @property
    def reasons(self) -> str:
        clues = self.clues[:MOST_REASONS]
        told = clues[0].text if len(clues) == 1 else joined((each.channel, each.text) for each in clues)
        more = self.breadth - len(clues)
        return f"{told}; and {more} more channels" if more > 1 else told


@dataclass(frozen=True)
class Cluster:
    """A cluster of similar landmarks, which users see as a "kind"."""

    title: str
    rule: str  # what sets them apart from the others, in words
    typical: int  # the rank of the most typical
    size: int


@dataclass(frozen=True)
class UsualWeek:
    """A channel's weekly baseline, from Monday 00:00 in equal slots. A category or place has level codes."""

    entity: str | None
    channel: Channel
    usual: Array
    low: Array
    high: Array


def entity_column(by: str | None) -> str | None:
    """The name of the `--by` column in the output, where it must not take another column's."""
    return f"by_{by}" if by in COLUMNS else by


def moments_frame(moments: Sequence[Moment], by: str | None) -> pl.DataFrame:
    """The columns of landmarks.csv."""
    times = {
        name: pl.Series([getattr(m, name) for m in moments], dtype=pl.Int64).cast(TIME)
        for name in ("start", "end", "peak")
    }
    columns = {
        "rank": pl.Series([moment.rank for moment in moments], dtype=pl.Int64),
        **times,
        "score": pl.Series([round(moment.score, 4) for moment in moments], dtype=pl.Float64),
        "reasons": pl.Series([moment.reasons for moment in moments], dtype=pl.String),
    }
    if name := entity_column(by):
        columns[name] = pl.Series([moment.entity for moment in moments], dtype=pl.String)
    later = {
        "type": pl.Series([moment.type for moment in moments], dtype=pl.String),
        "repeat_of": pl.Series([moment.repeat_of for moment in moments], dtype=pl.Int64),
        "context": pl.Series([moment.context or None for moment in moments], dtype=pl.String),
    }
    # A `--by` column keeps its name.
    return pl.DataFrame(
        columns | {f"landmark_{key}" if key == name else key: own for key, own in later.items()}
    )


@dataclass(frozen=True)
class Findings:
    """The landmarks of a log, and all that lies behind them."""

    title: str  # the log's name
    fingerprint: str  # keys the verdicts that a browser stores, so it stays the same when a log grows
    notes: list[str]  # what was understood
    model: "LandmarkModel" = field(repr=False)
    moments: list[Moment] = field(repr=False)  # by rank: the landmarks, then weaker episodes
    count: int  # how many of them are landmarks
    kinds: list[Cluster] = field(repr=False)
    scores: pl.DataFrame = field(repr=False)  # as scores.csv: time, score, and the `by` column
    weeks: list[UsualWeek] = field(repr=False)
    # What it takes to rank them again under other verdicts.
    untaught: list[Moment] = field(default_factory=list, repr=False)  # before verdicts and ranking
    top: int | None = None
    verdicts: list["Verdict"] = field(default_factory=list, repr=False)  # blank ones take others back
    verdict_notes: list[str] = field(default_factory=list, repr=False)  # the part of `notes` on them
    labels: list[tuple[str | None, int, int]] = field(default_factory=list, repr=False)  # entity, start, end
    command: str = field(default="", repr=False)  # that repeats this run with --feedback

    @cached_property
    def landmarks(self) -> pl.DataFrame:
        """As landmarks.csv."""
        return moments_frame(self.moments[: self.count], self.model.schema.by)

    def repeats_of(self, moment: Moment) -> str:
        """How often a landmark happened, itself included, such as "17 nights like this"; empty if once."""
        group = [moment, *self._repeats.get(moment.rank, ())]
        return f"{len(group)} {_occasions(group)} like this" if len(group) > 1 else ""

    @cached_property
    def _repeats(self) -> dict[int | None, list[Moment]]:
        groups: dict[int | None, list[Moment]] = {}
        for each in self.moments[: self.count]:
            groups.setdefault(each.repeat_of, []).append(each)
        return groups


def _occasions(moments: Sequence[Moment]) -> str:
    if all(12 * HOUR <= each.end - each.start <= 36 * HOUR for each in moments):
        return "days"
    for name, (first, hours) in PARTS_OF_DAY.items():
        middles = ((each.start + each.end) // 2 - first * HOUR for each in moments)
        if (
            all(middle % DAY < hours * HOUR for middle in middles)
            and moments[0].end - moments[0].start < 12 * HOUR
        ):
            return name
    return "times"
