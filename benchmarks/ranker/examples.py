"""What the ranker is fitted and judged on: a log's proposed episodes, and which of them are events."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from benchmarks.workspace import DATA
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.ranking.features import EpisodeFeatures
from logmark.landmarks.ranking.merge import Episode
from logmark.landmarks.ranking.ranker import Ranker
from logmark.landmarks.ranking.selection import propose, rank, reach_of
from logmark.logs import Timeline, read_log

FALSE, UNCOUNTED = -1, -2  # in place of an event's number
LISTED = 200
ROUTINE_EVENTS = ("home",)  # its events are meals and showers, which only labels can find


@dataclass(frozen=True)
class Example:
    group: str  # the data set, or what was simulated
    events: np.ndarray  # events by (start, stop), in steps
    observed: np.ndarray
    episodes: list[Episode]
    features: EpisodeFeatures
    reach: int

    @classmethod
    def of(cls, group: str, timeline: Timeline, events=()) -> "Example":
        evidence = Evidence.fit(timeline, "both")
        episodes = propose(evidence)
        features = EpisodeFeatures.of(episodes, evidence)
        return cls(
            group, np.reshape(events, (-1, 2)), timeline.observed, episodes, features, reach_of(evidence)
        )

    def ranked(self, ranker: Ranker) -> list[Episode]:
        return rank(self.episodes, self.features, ranker, self.reach)

    def events_at(self, peaks) -> np.ndarray:
        """The event that each peak lies in, give or take a step. Nobody labelled the gaps."""
        peaks = np.asarray(peaks, int)
        inside = (self.events[:, 0] - 1 <= peaks[:, None]) & (peaks[:, None] <= self.events[:, 1])
        return np.where(
            inside.any(axis=1), inside.argmax(axis=1), np.where(self.observed[peaks], FALSE, UNCOUNTED)
        )

    def apart(self, rows: np.ndarray) -> np.ndarray:
        """Whether some episodes lie clear of every event, by half its length."""
        starts, stops = np.reshape(
            [(self.episodes[i].start, self.episodes[i].stop) for i in rows], (-1, 2)
        ).T[:, :, None]
        gaps = np.maximum(starts - self.events[:, 1], self.events[:, 0] - stops)
        return (gaps > np.diff(self.events)[:, 0] / 2).all(axis=1)

    def events_matching(self, episodes: list[Episode]) -> np.ndarray:
        """The event that each episode overlaps by at least 0.4 of their union."""
        starts, stops = np.reshape([(each.start, each.stop) for each in episodes], (-1, 2)).T[:, :, None]
        shared = np.minimum(stops, self.events[:, 1]) - np.maximum(starts, self.events[:, 0])
        alike = shared >= 0.4 * (np.maximum(stops, self.events[:, 1]) - np.minimum(starts, self.events[:, 0]))
        return np.where(alike.any(axis=1), alike.argmax(axis=1), FALSE)


def hits(events: np.ndarray) -> np.ndarray:
    """For each counted episode in order, whether it finds an event. Finding one again is not counted."""
    first = np.isin(np.arange(len(events)), np.unique(events, return_index=True)[1]) & (events >= 0)
    return first[first | (events == FALSE)]


def average_precision(events: np.ndarray, known: int) -> float:
    marks = hits(events[:LISTED])
    return float((marks.cumsum() / np.arange(1, len(marks) + 1))[marks].sum() / known)


def f1(events: np.ndarray, known: int) -> float:
    marks = hits(events)
    return float(2 * marks.sum() / (len(marks) + known))


def public_logs() -> Iterator[tuple[str, pl.DataFrame, pl.DataFrame]]:
    """Each person's log in the public sets: the set's name, the rows, and the known events."""
    for path in sorted((DATA / "logs").glob("*/*.csv.gz")):
        if path.parent.name in ROUTINE_EVENTS:
            continue
        log, events = (
            pl.read_csv(each, try_parse_dates=True, infer_schema_length=None)
            for each in (path, path.with_name(path.name.replace(".csv.gz", ".events.csv")))
        )
        if "user" not in log.columns:
            yield path.parent.name, log, events
            continue
        for (user,), own in log.group_by("user", maintain_order=True):
            yield path.parent.name, own.drop("user"), events.filter(pl.col("user") == user)


def in_steps(timeline: Timeline, events: pl.DataFrame) -> np.ndarray:
    """The start and stop of the events during which something was logged."""
    times = events.select(pl.col("start", "end").cast(pl.Datetime("us")).cast(pl.Int64)).to_numpy()
    starts = (timeline.clock.searchsorted(times[:, 0], "right") - 1).clip(0)
    spans = np.column_stack([starts, timeline.clock.searchsorted(times[:, 1])])
    held = [timeline.observed[start:stop].any() for start, stop in spans]
    return spans[held & (times[:, 0] < timeline.clock[-1] + timeline.step)]


def public_timelines() -> Iterator[tuple[str, Timeline, np.ndarray]]:
    for name, log, events in public_logs():
        timeline = read_log(log).timelines[0]
        if len(events) and len(spans := in_steps(timeline, events)):
            yield name, timeline, spans
