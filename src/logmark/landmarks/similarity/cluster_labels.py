"""Cluster labelling: a title for each cluster of landmarks, and a rule that sets it apart."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, compress
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.explain.wording import name_of, words
from logmark.landmarks.results import Moment
from logmark.landmarks.similarity.embedding import DAY_PARTS, Embedding, EpisodeSummary
from logmark.landmarks.similarity.signs import UNDIRECTED, Sign, sign_text, signs_of
from logmark.logs.timeline import DAY, HOUR, Channel

TOGETHER = 0.8  # of the members with a title's first sign, the share that must have its second
MOST_SIGNS = 24
LENGTHS = {"an hour": 1, "three hours": 3, "six hours": 6, "a day": 24, "a week": 168}
OPPOSITES = {"at weekends": "on weekdays"} | {f"for over {text}": f"for {text} or less" for text in LENGTHS}
MIXED = "Other landmarks"
Heading = tuple[Sign, ...]
Conditions = dict[int, bool]  # by column of `ClusterDescriber.table`: whether it must hold, or must not


def short_names(channels: Sequence[Channel]) -> dict[str, str]:
    """A measurement drops its unit, and its group before a whole word, if that confuses it with no other."""
    short = {}
    for channel in channels:
        name = name_of(channel)
        if channel.kind == "measurement":
            rest = name.removeprefix(f"{words(channel.group)} ")
            name = rest if re.match(r"[^\W\d]{4,}\b", rest) else name
        short[channel.name] = name
    uses = Counter(short.values())
    return {full: name if uses[name] == 1 else words(full) for full, name in short.items()}


def shared_traits(moments: Sequence[Moment]) -> list[tuple[str, int]]:
    """The commonest signs of some moments, then their time of day and week, each with how many have it."""
    if not moments:
        return []
    describer = ClusterDescriber(moments, Embedding.of([EpisodeSummary.of(moment) for moment in moments]))
    counts, signs = describer.table.sum(axis=0).tolist(), len(describer.signs)
    common = sorted(range(signs), key=lambda column: -counts[column])[:3]
    times = range(signs + len(LENGTHS), len(counts))
    return [(describer.phrases[column], counts[column]) for column in (*common, *times)]


class ClusterDescriber:
    """Titles and rules for clusters of `landmarks`, which are the `rows` of the embedding.

    `clusters` holds the cluster of each landmark. A heading is the signs that a title names.
    """

    def __init__(self, landmarks: Sequence[Moment], embedding: Embedding, rows: Any = slice(None)) -> None:
        self.landmarks = landmarks
        told: dict[Sign, dict[int, str | None]] = {}  # the state that each landmark had
        channels: dict[str, Channel] = {}
        for row, moment in enumerate(landmarks):
            for sign, reason in zip(signs_of(moment), moment.clues, strict=True):
                told.setdefault(Sign(*sign[:2]), {})[row] = sign.state
                channels[sign.channel] = reason.channel
        self.signs, self.states, self.channels = list(told), list(told.values()), channels
        self.column, short = {sign: i for i, sign in enumerate(told)}, short_names(list(channels.values()))
        self.weights = np.zeros((len(landmarks), len(told)))  # landmarks by signs; 0 where it is not shown
        pattern = np.abs(embedding.pattern[rows])
        for column, (sign, members) in enumerate(zip(told, map(list, self.states), strict=True)):
            directed = sign.side not in UNDIRECTED and sign.channel in embedding.channels
            own = pattern[members, embedding.channels.index(sign.channel)] if directed else 1
            self.weights[members, column] = own + 0.01
        times = _times(embedding.hours[rows], embedding.middle[rows], embedding.weekend[rows])
        # What is true of each landmark: the signs, then the times.
        self.table = np.column_stack([self.weights > 0, *times.values()])
        texts = [sign_text(channels[name], short[channels[name].name], side) for name, side, _ in told]
        self.phrases = [*texts, *times]

    def heading(self, members: Array) -> Heading:
        """Of the signs that most members show: the one that says most, and a second that goes with it."""
        shown, weights = self.weights[members] > 0, self.weights[members].mean(axis=0)
        common = np.flatnonzero(shown.mean(axis=0) > 0.5)
        order: list[int] = common[np.argsort(-weights[common], kind="stable")].tolist()
        second = [
            i
            for i in order[1:]
            if 2 * weights[i] >= weights[order[0]] and shown[shown[:, order[0]], i].mean() >= TOGETHER
        ]
        return tuple(self._with_state(column, members) for column in order[:1] + second[:1])

    def titles(self, clusters: Array, headings: list[Heading]) -> list[str]:
        """A kind takes the user's name where most of its members carry one."""
        titles = [_sentence(", ".join(map(self._phrase, heading))) or MIXED for heading in headings]
        names = [
            _majority([m.name for m in compress(self.landmarks, clusters == cluster)]) if heading else None
            for cluster, heading in enumerate(headings)
        ]
        return [
            title if not name else name if names.count(name) == 1 else f"{name}: {title}"
            for name, title in zip(names, titles, strict=True)
        ]

    def rules(self, clusters: Array, headings: list[Heading]) -> list[str]:
        leading = [[self.column[Sign(*sign[:2])] for sign in heading] for heading in headings]
        learned, texts = self._learned(clusters, leading) if len(set(clusters.tolist())) > 1 else {}, []
        for cluster, signs in enumerate(leading):
            # A rule says first what did happen. The title's signs serve unless learned tests do better.
            if not signs or not (members := clusters == cluster).any():
                texts.append("Nothing that most of them share")
                continue
            lead, plain = {signs[0]: True}, self._pruned(dict.fromkeys(signs, True), members)
            conditions = self._pruned(lead | learned.get(cluster, {}) | lead, members)
            better = self._errors(conditions, members) < self._errors(plain, members) - 1
            conditions = conditions if better and self._satisfied(conditions)[members].mean() > 0.6 else plain
            texts.append(self._rule_text(conditions) + _coverage_text(self._satisfied(conditions), members))
        return texts

    def _phrase(self, sign: Sign) -> str:
        return self.phrases[self.column[Sign(*sign[:2])]] + (f" ({sign.state})" if sign.state else "")

    def _with_state(self, column: int, members: Array) -> Sign:
        """With the level of a category, if all the members that show the sign had the same."""
        sign, states = (
            self.signs[column],
            {state for row, state in self.states[column].items() if members[row]},
        )
        named = len(states) == 1 and self.channels[sign.channel].kind == "category"
        return sign._replace(state=states.pop()) if named else sign

    def _learned(self, clusters: Array, leading: list[list[int]]) -> dict[int, Conditions]:
        from logmark.prototypes import learn_rules  # a log without landmarks is spared the import

        common = np.argsort(-self.weights.sum(axis=0), kind="stable")[:MOST_SIGNS].tolist()
        used = list(dict.fromkeys([*chain(*leading), *common, *range(len(self.signs), len(self.phrases))]))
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
            needed = 3 if column >= len(self.signs) else 1 if conditions[column] else 2
            conditions = conditions if gain >= max(needed, members.sum() / 20) else without
        return conditions

    def _rule_text(self, conditions: Conditions) -> str:
        present, absent, times = [], [], []
        for column, holds in conditions.items():
            phrase = self.phrases[column]
            if column >= len(self.signs):
                times.append(phrase if holds else OPPOSITES.get(phrase, f"not {phrase}"))
            elif holds:
                present.append(phrase)
            else:
                absent.append(phrase)
        without = [f"without {' or '.join(absent)}"] if absent else []
        return _sentence(", ".join([" and ".join(present), *times, *without]))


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
