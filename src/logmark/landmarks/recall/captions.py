"""What to call a kind of landmark, and the rule that sets it apart."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.moments import Moment
from logmark.landmarks.recall.traits import DAY_PARTS, Traits
from logmark.landmarks.wording import words
from logmark.logs.timeline import DAY, HOUR, Channel
from logmark.prototypes import Condition, learn_rules

MARKED = 0.3  # of a pattern: a channel that shaped the episode, whether or not it is among the reasons
MOST_SIGNS = 24
LENGTHS = {"an hour": 1, "three hours": 3, "six hours": 6, "a day": 24, "a week": 168}


def sign(channel: Channel, direction: str) -> str:
    """What a channel did, such as "fewer calls"."""
    name, high = words(channel.name), direction == "high"
    if direction == "rare":
        return "an unusual place" if channel.kind == "place" else f"unusual {name}"
    if channel.kind == "count":
        return f"{'more' if high else 'fewer'} {name}"
    if channel.kind == "flag":
        return f"{name} {'on' if high else 'off'}"
    return f"{'high' if high else 'low'} {name}"


class Captions:
    """Words for groups of the `landmarks`, which are the `rows` of `traits`."""

    def __init__(self, landmarks: Sequence[Moment], traits: Traits, rows: Array) -> None:
        self.names = [moment.name for moment in landmarks]
        told: dict[tuple[str, str], list[int]] = {}
        channels = {clue.channel.name: clue.channel for moment in landmarks for clue in moment.clues}
        for row, moment in enumerate(landmarks):
            for clue in moment.clues:
                told.setdefault((clue.channel.name, clue.direction), []).append(row)
        self.signs = [sign(channels[name], direction) for name, direction in told]
        columns = [traits.channels.index(name) for name, _ in told]
        sides = [-1 if direction == "low" else 1 for _, direction in told]
        self.weights = (traits.pattern[rows][:, columns] * sides).clip(0)  # landmarks by signs
        self.shown = self.weights >= MARKED
        for column, members in enumerate(told.values()):
            self.shown[members, column] = True
        self.times = _times(traits.hours[rows], traits.middle[rows], traits.weekend[rows])

    def _leading(self, members: Array) -> list[int]:
        """The sign that says most about a group, and a second if most members show it clearly."""
        weights = ((self.weights[members] + 0.01) * self.shown[members]).mean(axis=0)
        order = np.argsort(-weights, kind="stable")[:2].tolist()
        return order[:1] + [
            i
            for i in order[1:]
            if weights[i] >= weights[order[0]] / 2 and self.shown[members, i].mean() > 0.5
        ]

    def titles(self, cells: Array) -> list[str]:
        leading = [self._leading(cells == cell) for cell in range(cells.max() + 1)]
        first = {frozenset(signs): signs for signs in reversed(leading)}  # one order for the same two signs
        return [_sentence(", ".join(self.signs[i] for i in first[frozenset(signs)])) for signs in leading]

    def named(self, cells: Array, titles: list[str]) -> list[str]:
        """The titles, with the user's name for each kind where most of its members carry one."""
        names = []
        for cell in range(len(titles)):
            given = Counter(self.names[row] for row in np.flatnonzero(cells == cell))
            name, times = given.most_common(1)[0]
            names.append(name if 2 * times > given.total() else None)
        return [
            title if not name else name if names.count(name) == 1 else f"{name}: {title}"
            for name, title in zip(names, titles, strict=True)
        ]

    def rules(self, cells: Array) -> list[str]:
        leading = [self._leading(cells == cell) for cell in range(cells.max() + 1)]
        common = np.argsort(-self.shown.sum(axis=0), kind="stable")[:MOST_SIGNS].tolist()
        used = list(dict.fromkeys([*(i for signs in leading for i in signs), *common]))
        phrases = [*(self.signs[i] for i in used), *self.times]
        table = np.column_stack([self.shown[:, used], *self.times.values()])
        learned: dict[int, tuple[Condition, ...]] = {}
        if len(leading) > 1:
            rules = learn_rules(
                table, cells, phrases, max_conditions=3, one_per_class=True, categories=phrases
            )
            learned = {int(rule.label): rule.conditions for rule in rules}
        texts = []
        for cell, signs in enumerate(leading):
            tests = {each.column: each.operator == "is" for each in learned.get(cell, ())}
            # A rule says first what did happen, even if what did not would be enough to tell the kind.
            tests = {used.index(i): True for i in signs[:1]} | tests
            texts.append(self._told({phrases[i]: holds for i, holds in tests.items()}))
            texts[-1] += _fit((table[:, list(tests)] == list(tests.values())).all(axis=1), cells == cell)
        return texts

    def _told(self, tests: dict[str, bool]) -> str:
        present = [phrase for phrase, holds in tests.items() if holds and phrase not in self.times]
        absent = [phrase for phrase, holds in tests.items() if not holds and phrase not in self.times]
        times = [
            phrase if holds else OPPOSITES.get(phrase, f"not {phrase}")
            for phrase, holds in tests.items()
            if phrase in self.times
        ]
        without = [f"without {' or '.join(absent)}"] if absent else []
        return _sentence(", ".join(filter(None, [" and ".join(present), *without, *times])))


OPPOSITES = {"at weekends": "on weekdays"} | {f"for over {text}": f"for {text} or less" for text in LENGTHS}


def _times(hours: Array, middle: Array, weekend: Array) -> dict[str, Array]:
    hour = (middle - 5 * HOUR) % DAY / HOUR + 5
    parts = {
        "at night" if part == "night" else f"in the {part}": (hour >= low) & (hour < high) & (hours <= 12)
        for part, (low, high) in DAY_PARTS.items()
    }
    return (
        {f"for over {text}": hours > length for text, length in LENGTHS.items()}
        | parts
        | {"at weekends": weekend}
    )


def _fit(meets: Array, members: Array) -> str:
    """How far a rule can be trusted, unless it is exact."""
    right, others = (meets & members).sum(), (meets & ~members).sum()
    if right == members.sum() and not others:
        return ""
    share = "all" if right == members.sum() else f"{min(right / members.sum(), 0.99):.0%}"
    rest = f" and {max(others / (~members).sum(), 0.01):.0%} of the rest" if others else ""
    return f" (true of {share} of these{rest})"


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]
