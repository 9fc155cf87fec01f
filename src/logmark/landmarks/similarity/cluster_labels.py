"""Cluster labelling: a title for each cluster of landmarks, and a rule that sets it apart."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.explain.wording import name_and_unit, words
from logmark.landmarks.results import Moment
from logmark.landmarks.similarity.embedding import DAY_PARTS, Embedding
from logmark.logs.timeline import DAY, HOUR, Channel
from logmark.prototypes import learn_rules

MARKED = 0.3  # of a pattern: a channel that shaped the episode, whether or not it is among the reasons
MOST_SIGNS = 24
LENGTHS = {"an hour": 1, "three hours": 3, "six hours": 6, "a day": 24, "a week": 168}
OPPOSITES = {"at weekends": "on weekdays"} | {f"for over {text}": f"for {text} or less" for text in LENGTHS}
MIXED = "Other landmarks"
Conditions = dict[int, bool]  # by column of `ClusterDescriber.table`: whether it must hold, or must not


def short_names(channels: Sequence[Channel]) -> dict[str, str]:
    """A measurement drops its unit, and its group before a whole word, if that confuses it with no other."""
    short = {}
    for channel in channels:
        name = words(channel.name)
        if channel.kind == "measurement":
            rest = (name := name_and_unit(channel)[0]).removeprefix(f"{words(channel.group)} ")
            name = rest if re.match(r"[^\W\d]{4,}\b", rest) else name
        short[channel.name] = name
    uses = Counter(short.values())
    return {full: name if uses[name] == 1 else words(full) for full, name in short.items()}


def sign(channel: Channel, name: str, direction: str) -> str:
    """A channel and its direction in words, such as "fewer calls". Titles and search call this a sign."""
    high = direction == "high"
    if direction == "rare":
        return "an unusual place" if channel.kind == "place" else f"unusual {name}"
    if channel.kind == "count":
        return f"{'more' if high else 'fewer'} {name}"
    if channel.kind == "flag":
        return f"{name} {'on' if high else 'off'}"
    return f"{'high' if high else 'low'} {name}"


class ClusterDescriber:
    """Titles and rules for clusters of `landmarks`, which are the `rows` of the embedding.

    Each method takes `clusters`, the cluster of each landmark.
    """

    def __init__(self, landmarks: Sequence[Moment], embedding: Embedding, rows: Array) -> None:
        self.landmarks = landmarks
        channels = {reason.channel.name: reason.channel for moment in landmarks for reason in moment.clues}
        told: dict[tuple[str, str], list[int]] = {}
        for row, moment in enumerate(landmarks):
            for reason in moment.clues:
                told.setdefault((reason.channel.name, reason.direction), []).append(row)
        self.channels, short = [channels[name] for name, _ in told], short_names(list(channels.values()))
        columns = [embedding.channels.index(name) for name, _ in told]
        sides = [-1 if direction == "low" else 1 for _, direction in told]
        weights = (embedding.pattern[rows][:, columns] * sides).clip(0)
        shown = weights >= MARKED
        for column, members in enumerate(told.values()):
            shown[members, column] = True
        self.weights = (weights + 0.01) * shown  # landmarks by signs
        times = _times(embedding.hours[rows], embedding.middle[rows], embedding.weekend[rows])
        # What is true of each landmark: the signs, then the times.
        self.table = np.column_stack([shown, *times.values()])
        self.phrases = [*(sign(channels[name], short[name], side) for name, side in told), *times]

    def titles(self, clusters: Array) -> list[str]:
        leading = [self._leading(members) for members in _member_masks(clusters)]
        first = {frozenset(signs): signs for signs in reversed(leading)}  # one order for the same two signs
        return [
            _sentence(", ".join(self.phrases[i] + self._state(i, members) for i in first[frozenset(signs)]))
            or MIXED
            for signs, members in zip(leading, _member_masks(clusters), strict=True)
        ]

    def fitting(self, clusters: Array) -> Array:
        """Whether each landmark shows something of its group's title."""
        fits = np.zeros(len(clusters), bool)
        for members in _member_masks(clusters):
            fits |= members & self.table[:, self._leading(members)].any(axis=1)
        return fits

    def named(self, clusters: Array, titles: list[str]) -> list[str]:
        """The titles, with the user's name for each kind where most of its members carry one."""
        names = [
            _majority([m.name for m in compress(self.landmarks, each)]) for each in _member_masks(clusters)
        ]
        return [
            title if not name else name if names.count(name) == 1 else f"{name}: {title}"
            for name, title in zip(names, titles, strict=True)
        ]

    def rules(self, clusters: Array) -> list[str]:
        learned, texts = self._learned(clusters) if clusters.max() else {}, []
        for cluster, members in enumerate(_member_masks(clusters)):
            # A rule says first what did happen. The title's signs serve unless learned tests do better.
            if not (signs := self._leading(members)):
                texts.append("Nothing that most of them share")
                continue
            lead, plain = {signs[0]: True}, self._pruned(dict.fromkeys(signs, True), members)
            conditions = self._pruned(lead | learned.get(cluster, {}) | lead, members)
            better = self._errors(conditions, members) < self._errors(plain, members) - 1
            conditions = conditions if better and self._satisfied(conditions)[members].mean() > 0.6 else plain
            texts.append(self._rule_text(conditions) + _coverage_text(self._satisfied(conditions), members))
        return texts

    def _leading(self, members: Array) -> list[int]:
        """Of the signs that most members show: the one that says most, and a second if it is clear too."""
        common = np.flatnonzero(self.table[members, : len(self.channels)].mean(axis=0) > 0.5)
        weights = self.weights[members].mean(axis=0)
        order: list[int] = common[np.argsort(-weights[common], kind="stable")[:2]].tolist()
        return [i for i in order if 2 * weights[i] >= weights[order[0]]]

    def _state(self, column: int, members: Array) -> str:
        channel = self.channels[column]
        if channel.kind != "category":
            return ""
        clues = [reason for moment in compress(self.landmarks, members) for reason in moment.clues]
        state = _majority([reason.state for reason in clues if reason.channel.name == channel.name])
        return f" ({state})" if state else ""

    def _learned(self, clusters: Array) -> dict[int, Conditions]:
        signs = len(self.channels)
        common = np.argsort(-self.weights.sum(axis=0), kind="stable")[:MOST_SIGNS].tolist()
        leading = [i for members in _member_masks(clusters) for i in self._leading(members)]
        used = list(dict.fromkeys([*leading, *common, *range(signs, len(self.phrases))]))
        names = [self.phrases[i] for i in used]
        rules = learn_rules(
            self.table[:, used], clusters, names, max_conditions=3, one_per_class=True, categories=names
        )
        return {int(r.label): {used[c.column]: c.operator == "is" for c in r.conditions} for r in rules}

    def _satisfied(self, conditions: Conditions) -> Array:
        return np.asarray((self.table[:, list(conditions)] == list(conditions.values())).all(axis=1))

    def _errors(self, conditions: Conditions, members: Array) -> int:
        """Leaving out a member counts double: a rule is read as a description."""
        return int((self._satisfied(conditions) != members) @ (1 + members))

    def _pruned(self, conditions: Conditions, members: Array) -> Conditions:
        """Drop conditions that remove too few errors. Those on time or absence fit by luck most easily."""
        for column in list(conditions)[:0:-1]:
            without = {other: holds for other, holds in conditions.items() if other != column}
            gain = self._errors(without, members) - self._errors(conditions, members)
            needed = 3 if column >= len(self.channels) else 1 if conditions[column] else 2
            conditions = conditions if gain >= max(needed, members.sum() / 20) else without
        return conditions

    def _rule_text(self, conditions: Conditions) -> str:
        present, absent, times = [], [], []
        for column, holds in conditions.items():
            phrase = self.phrases[column]
            if column >= len(self.channels):
                times.append(phrase if holds else OPPOSITES.get(phrase, f"not {phrase}"))
            elif holds:
                present.append(phrase)
            else:
                absent.append(phrase)
        without = [f"without {' or '.join(absent)}"] if absent else []
        return _sentence(", ".join([" and ".join(present), *times, *without]))


def _member_masks(clusters: Array) -> list[Array]:
    return [clusters == cluster for cluster in range(clusters.max() + 1)]


def _majority(values: list[str | None]) -> str | None:
    return next((value for value, times in Counter(values).items() if 2 * times > len(values)), None)


def _times(hours: Array, middle: Array, weekend: Array) -> dict[str, Array]:
    hour = (middle - 5 * HOUR) % DAY / HOUR + 5
    parts = {
        "at night" if part == "night" else f"in the {part}": (hour >= low) & (hour < high) & (hours <= 12)
        for part, (low, high) in DAY_PARTS.items()
    }
    lengths = {f"for over {text}": hours > length for text, length in LENGTHS.items()}
    return lengths | parts | {"at weekends": weekend}


def _coverage_text(meets: Array, members: Array) -> str:
    """How far a rule can be trusted, unless it is exact."""
    right, size, others = (meets & members).sum(), members.sum(), (meets & ~members).sum()
    if right == size:
        return f" (also true of {others:,} of the rest)" if others else ""
    return f" (true of {right:,} in {size:,}" + (f", and of {others:,} of the rest)" if others else ")")


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]
