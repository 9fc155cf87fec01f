"""Looking up typed words among a run's entries, for the episodes that they find."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import polars as pl

from logmark._core.text import vocabulary
from logmark.landmarks.search import terms
from logmark.landmarks.search.index import EpisodeIndex
from logmark.landmarks.search.terms import DIRECTIONS, Entry
from logmark.landmarks.search.tokens import contains_all, tokenise

FILLERS = vocabulary(
    "a an the in on at of to for from with and when was were is it i my that day days during very"
)


@dataclass(frozen=True)
class Match:
    """A mask of the episodes that match some words, and the terms by which they do."""

    mask: pl.Series
    terms: tuple[str, ...] = ()

    def __or__(self, other: "Match") -> "Match":
        return Match(self.mask | other.mask, self.terms + other.terms)


def any_of(matches: Sequence[Match]) -> Match:
    return reduce(Match.__or__, matches)


class Vocabulary:
    def __init__(self, index: EpisodeIndex) -> None:
        self.index, self.keywords = index, terms.keywords(index)
        labels = [
            entry for kind in ("name", "context", "entity") for entry in terms.label_entries(index, kind)
        ]
        self.entries = [*terms.channel_entries(index), *labels]
        self.words = list(dict.fromkeys(word for entry in self.entries for word in entry.words))
        self.terms = pl.concat([terms.fixed_terms(index), terms.taught_terms(index)], how="diagonal")

    def phrases(self, typed: list[str]) -> dict[int, list[str]]:
        """By its number of words, the terms of each phrase that the typed words begin with."""
        found, entries = {}, self.entries
        for size in range(1, len(typed) + 1):
            run = typed[:size]
            if not (entries := [each for each in entries if _modifiers(each, run) <= set(each.modifiers)]):
                break
            named = [each for each in entries if _is_named(each, run)]
            hiding = {each.field for each in named if each.field and _is_exact(each, run)}
            if named := [each for each in named if each.field not in hiding or _is_exact(each, run)]:
                found[size] = [term for each in named for term in each.terms]
        return found

    def word(self, typed: str, phrase: list[str] | None) -> Match | None:
        """A word alone: its terms as a `phrase` and as a keyword; failing those, the reasons that have it."""
        keyword = self.keywords.get(typed, self.keywords.get(typed.removesuffix("s")))
        if keyword is not None or phrase is not None:
            return self.match((keyword or []) + (phrase or []))
        mask = pl.Series([typed in words for words in self._reasons], dtype=pl.Boolean)
        return Match(mask) if mask.any() else None

    def match(self, wanted: list[str]) -> Match:
        ranks = self.terms.filter(pl.col("term").is_in(wanted))["rank"]
        return Match(self.index.episodes["rank"].is_in(ranks.implode()), tuple(wanted))

    @cached_property
    def _reasons(self) -> list[list[str]]:
        return list(map(tokenise, self.index.episodes["reasons"]))


def _modifiers(entry: Entry, typed: list[str]) -> set[str]:
    """What the typed words say beyond the entry's own."""
    own = [*entry.words, *entry.optional]
    return {DIRECTIONS.get(word, word) for word in typed if not contains_all(own, [word])}


def _is_named(entry: Entry, typed: list[str]) -> bool:
    named = any(word not in FILLERS and contains_all(entry.words, [word]) for word in typed)
    return named and ("" in entry.modifiers or bool(_modifiers(entry, typed)))


def _is_exact(entry: Entry, typed: list[str]) -> bool:
    own = [*entry.words, *entry.optional]
    return all(word in own or not contains_all(own, [word]) for word in typed)
