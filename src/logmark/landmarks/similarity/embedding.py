"""Episodes as feature vectors, so that those a person would call alike lie close together."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.baseline.calendar import weekday_of
from logmark.landmarks.results import Moment
from logmark.landmarks.similarity.signs import UNDIRECTED
from logmark.logs.timeline import DAY, HOUR

# Weights beside the channels' pattern, which has length 1. In a log of one channel they decide the order.
SIZE_WEIGHT = 0.25  # for each factor of e in the pattern's length before it was scaled
LENGTH_WEIGHT = 0.13  # for each factor of e in duration
HOUR_WEIGHT = 0.15
WEEKEND_WEIGHT = 0.12
STATE_BITS = 16
# Hours from midnight. A night belongs to the day on which it begins.
DAY_PARTS = {"morning": (5, 12), "afternoon": (12, 17), "evening": (17, 22), "night": (22, 29)}


@dataclass(frozen=True)
class EpisodeSummary:
    """What the embedding needs of an episode. Verdicts store it, so that they still teach without the log."""

    start: int
    end: int
    score: float
    signature: dict[str, float]
    shares: dict[str, float]
    states: dict[str, str]  # by channel, for categories and places
    type: str = ""
    features: tuple[float, ...] = ()  # the ranker's, where they are known

    @classmethod
    def of(cls, moment: Moment) -> "EpisodeSummary":
        states = {
            # Each entity numbers its own places.
            reason.channel.name: f"{reason.state} of {moment.entity}"
            if reason.channel.kind == "place"
            else reason.state
            for reason in moment.clues
            if reason.state is not None
        }
        ranked = moment.type, tuple(moment.features.tolist())
        return cls(moment.start, moment.end, moment.score, moment.signature, moment.shares, states, *ranked)


@dataclass(frozen=True)
class Embedding:
    """The episodes' features, a row for each. No row depends on the others."""

    channels: list[str]
    pattern: Array  # episodes by channels, of length 1: which way each went, and how much it mattered
    size: Array  # the length that the pattern had
    hours: Array  # the duration
    middle: Array  # the time
    states: Array  # episodes by STATE_BITS: nearly perpendicular for different places or categories

    @classmethod
    def of(cls, episodes: Sequence[EpisodeSummary], channels: Sequence[str] = ()) -> "Embedding":
        """The columns are `channels`, then any others that the episodes have."""
        layouts: dict[tuple[str, ...], list[int]] = {}
        for row, episode in enumerate(episodes):
            layouts.setdefault(tuple(episode.signature), []).append(row)
        names = list(dict.fromkeys([*channels, *(name for layout in layouts for name in layout)]))
        column = {name: i for i, name in enumerate(names)}
        strengths = np.zeros((len(episodes), len(names)))
        for layout, rows in layouts.items():
            values = [list(episodes[row].signature.values()) for row in rows]
            strengths[np.ix_(rows, [column[name] for name in layout])] = values
        compressed, states = _compressed(strengths), np.zeros((len(episodes), STATE_BITS))
        size = np.linalg.norm(compressed, axis=1)
        pattern = compressed / np.maximum(size, 1e-100)[:, None]
        for row, episode in enumerate(episodes):
            for name, state in episode.states.items():
                states[row] += _hashed_vector(f"{name}\0{state}") * pattern[row, column[name]] ** 2
            if episode.type in UNDIRECTED:
                states[row] += _hashed_vector(episode.type)
        start, end = np.array([(e.start, e.end) for e in episodes], np.int64).reshape(-1, 2).T
        return cls(names, pattern, size, (end - start) / HOUR, start + (end - start) // 2, states)

    @property
    def weekday(self) -> Array:
        """Monday is 0."""
        return weekday_of(self.middle)

    @property
    def weekend(self) -> Array:
        return self.weekday >= 5

    @property
    def clock(self) -> Array:
        """The time of day as a point in a circle. It nears the centre as an episode comes to fill the day."""
        angle = 2 * np.pi * (self.middle % DAY) / DAY
        radius = np.sinc(np.minimum(self.hours / 24, 1))
        return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])

    def points(self, states: bool = True) -> Array:
        timing = [LENGTH_WEIGHT * np.log(self.hours), HOUR_WEIGHT * self.clock, WEEKEND_WEIGHT * self.weekend]
        size = SIZE_WEIGHT * np.log(self.size + 0.1)
        return np.column_stack([self.pattern, size, *timing, *([self.states] if states else [])])


def squared_distances(one: Array, other: Array) -> Array:
    """The rows of one array by those of the other."""
    return np.asarray((one**2).sum(axis=1)[:, None] + (other**2).sum(axis=1) - 2 * one @ other.T)


def similarity(squared_distance: Array) -> Array:
    """1 less half the squared distance, as for cosines: 0 for episodes with no channel in common."""
    return np.asarray(np.clip(1 - squared_distance / 2, 0, 1))


def _compressed(strengths: Array) -> Array:
    """Shrink residuals near 0 and take their arcsinh, so that neither noise nor one extreme channel wins."""
    strengths = np.nan_to_num(strengths).clip(-1e6, 1e6)
    return np.asarray(np.arcsinh(strengths * np.abs(strengths) / (np.abs(strengths) + 2) / 2))


@lru_cache(maxsize=4096)
def _hashed_vector(text: str) -> Array:
    """Feature hashing: a fixed random unit vector for a text, so that no list of states need be kept."""
    bits = zlib.crc32(text.encode(errors="replace")) >> np.arange(STATE_BITS) & 1
    return np.asarray((2 * bits - 1) / np.sqrt(STATE_BITS))
