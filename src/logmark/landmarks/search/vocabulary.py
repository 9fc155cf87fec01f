"""The words that a run's episodes can be found by: channels, states, names, entities and reasons."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce

import polars as pl

from logmark._core.text import vocabulary
from logmark.landmarks.search.index import EpisodeIndex
from logmark.logs.column_names import words as parts

DIRECTIONS = {
    **dict.fromkeys(vocabulary("high higher more many much lots heavy strong up spike peak rise"), "high"),
    **dict.fromkeys(vocabulary("low lower less fewer few little weak down drop dip"), "low"),
    **dict.fromkeys(vocabulary("rare unusual"), "rare"),
}
# Everyday words for a high and for a low value, and the words that such channels have in their names.
SYNONYMS = [
    ("loud noisy", "quiet silent", "noise loud loudness sound audio db decibel"),
    ("hot warm heat", "cold cool chilly freezing", "temperature temp celsius fahrenheit"),
    ("bright sunny", "dark dim", "light lux brightness illuminance"),
    ("windy gusty", "calm", "wind gust"),
    ("rain rainy wet", "dry", "rain rainfall precipitation precip"),
    ("humid damp", "dry", "humidity"),
    ("", "fog foggy misty", "visibility"),
    ("active walking", "still", "step motion movement acc acceleration activity"),
    ("fast", "slow", "speed"),
    ("late delayed slow", "fast", "delay latency"),
    ("far away", "", "distance"),
    (
        "busy crowded",
        "quiet empty",
        "people passenger ride rider visitor occupancy device traffic request count",
    ),
]
STATUS_WORDS = {
    "landmark": pl.col("landmark"),
    "kept": pl.col("verdict") == "keep",
    "dismissed": pl.col("verdict") == "dismiss",
    "new": pl.col("reasons").str.contains("first time"),
    "named": pl.col("name").is_not_null(),
    "repeat": pl.col("repeat_of").is_not_null(),
}
TYPE_WORDS = vocabulary(
    "deviation change absence silence outage stuck variance missed combination record shape"
)
# Dates, times of day and decimals stay whole.
WORD = re.compile(
    r"\d{4}-\d\d?(?:-\d\d?)?(?!\d)|\d+(?:[-/.]\d+){2}|\d+/\d+|\d\d?:\d\d(?::\d\d)?(?:[ap]m)?|\d+[.,]\d+|[^\W_]+"
)
SKIPPED = r"(?<=\d) (?=[ap]m(?!\w))|['\u2019]s(?!\w)"
BEFORE_CLOCK = r"(?<=\d)t(?=\d\d:)"
ENDING = r"(?<=\w{3})(ies|ed|es?|(ing|y|ation)s?|s)$"


def tokenise(text: str) -> list[str]:
    """Words without case, accents or a possessive."""
    text = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    text = unicodedata.normalize("NFC", text).upper().casefold()
    text = re.sub(SKIPPED, "", re.sub(BEFORE_CLOCK, " ", text))
    return WORD.findall(text) or text.split()


def spellings(name: str) -> list[str]:
    """The words that find a name: "heartRate" has "heartrate", "heart" and "rate"."""
    return tokenise(f"{name} {' '.join(parts(name))}")


def token_matches(typed: str, word: str) -> bool:
    """The same word, its plural or its beginning; or in scripts that join their words, any part of it."""
    if typed == word or not typed.isalpha():
        return typed == word
    if not typed.isascii():
        return typed in word
    return _stem(typed) == _stem(word) or (len(typed) >= 4 and word.startswith(typed))


def _stem(word: str) -> str:
    return re.sub(ENDING, "", word)


def contains_all(words: Sequence[str], typed: Iterable[str]) -> bool:
    return all(any(token_matches(each, word) for word in words) for each in typed)


@dataclass(frozen=True)
class Match:
    """A mask of the episodes that match some words, and filters for the signs by which they do."""

    mask: pl.Series
    signs: list[pl.Expr] = field(default_factory=list)

    def __or__(self, other: "Match | None") -> "Match":
        return self if other is None else Match(self.mask | other.mask, self.signs + other.signs)


class Vocabulary:
    """Looks up the episodes that match words. None means that this run does not know the words."""

    def __init__(self, index: EpisodeIndex) -> None:
        self.episodes, self.by = (episodes := index.episodes), index.by
        self.signs = index.signs
        self.channels = {channel.name: spellings(channel.name) for channel in index.channels}
        self.groups = {channel.name: spellings(channel.group) for channel in index.channels}
        self.states = {
            (channel, state): spellings(state)
            for channel, state in self.signs.select("channel", "state")
            .drop_nulls()
            .unique(maintain_order=True)
            .rows()
        }
        self.labels = {
            (column, value): spellings(value)
            for column in filter(None, ("name", "context", index.by))
            for value in episodes[column].drop_nulls().unique(maintain_order=True)
        }

    def phrase(self, typed: list[str], direction: str | None = None) -> Match | None:
        """Episodes with one channel, state, name, context or entity that holds all the words.

        Only a channel can have a `direction`, but it does not rule out a state: "heavy rain" finds "rain".
        """
        channel = pl.col("channel")
        meant = self.synonym_directions(typed[0]) if len(typed) == 1 else {}
        named = [
            name for name, words in self.channels.items() if contains_all(words + self.groups[name], typed)
        ]
        sides: dict[str, str | None] = {**dict.fromkeys(named), **meant}
        sides |= dict.fromkeys(sides, direction) if direction else {}
        tests = [
            (channel == name) & (pl.col("direction") == side if side else True)
            for name, side in sides.items()
        ]
        tests += [
            (channel == name) & (pl.col("state") == state)
            for (name, state), words in self.states.items()
            if contains_all(words + self.channels[name], typed)
            and any(contains_all(words, [each]) for each in typed)
        ]
        found = [self._with_sign(pl.any_horizontal(tests))] if tests else []
        if not direction:
            labels = [label for label, words in self.labels.items() if contains_all(words, typed)]
            # "ann" is not Anne or Annabel where there is an Ann.
            if exact := [
                each for each in labels if each[0] == self.by and set(typed) <= set(self.labels[each])
            ]:
                labels = exact + [each for each in labels if each[0] != self.by]
            for column in {column for column, _ in labels}:
                values = [value for each, value in labels if each == column]
                found.append(Match(self.episodes[column].is_in(values).fill_null(False)))
        return any_of(found) if found else None

    def exactly(self, typed: str) -> Match | None:
        """As `phrase`, for a word that means a time unless the run has that very word too."""
        return self.phrase([typed]) if typed in self.own else None

    def with_direction(self, direction: str) -> Match:
        return self._with_sign(pl.col("direction") == direction)

    def word(self, typed: str, phrase: Match | None) -> Match | None:
        """A word alone: what it finds as a `phrase`, a status or a type; failing those, in the reasons."""
        singular = typed.removesuffix("s")
        if (test := STATUS_WORDS.get(typed, STATUS_WORDS.get(singular))) is not None:
            return Match(self.episodes.select(test).to_series().fill_null(False)) | phrase
        if singular in TYPE_WORDS:
            return Match(self.episodes["type"].str.contains(singular) | self._in_reasons(singular)) | phrase
        if phrase is None and (found := self._in_reasons(typed)).any():
            return Match(found)
        return phrase

    def _in_reasons(self, word: str) -> pl.Series:
        return pl.Series([word in words for words in self._reasons], dtype=pl.Boolean)

    @cached_property
    def _reasons(self) -> list[list[str]]:
        return list(map(tokenise, self.episodes["reasons"]))

    @cached_property
    def own(self) -> list[str]:
        phrases = [
            *self.channels.values(),
            *self.groups.values(),
            *self.states.values(),
            *self.labels.values(),
        ]
        return [word for words in phrases for word in words]

    @property
    def known(self) -> list[str]:
        """The words to suggest for a misspelt one."""
        everyday = [
            word
            for high, low, _ in SYNONYMS
            for word in f"{high} {low}".split()
            if self.synonym_directions(word)
        ]
        return [*self.own, *everyday, *DIRECTIONS, *STATUS_WORDS, *sorted(TYPE_WORDS)]

    def synonym_directions(self, typed: str) -> dict[str, str]:
        """By channel, the way that a word such as "cold" says it went."""
        return {
            name: "high" if typed in high.split() else "low"
            for high, low, subjects in SYNONYMS
            if typed in f"{high} {low}".split()
            for name, words in self.channels.items()
            if set(map(_stem, subjects.split())) & set(map(_stem, words))
        }

    def _with_sign(self, test: pl.Expr) -> Match:
        return Match(self.episodes["rank"].is_in(self.signs.filter(test)["rank"].implode()), [test])


def any_of(matches: Sequence[Match]) -> Match:
    return reduce(Match.__or__, matches)
