"""Reading a query such as "saturday evening loud" into tests on the episodes."""

import difflib
from dataclasses import dataclass, field

import polars as pl

from logmark._core.errors import InputError, LimitError, listing
from logmark.landmarks.recall.calendar import HOURS, MONTHS, PERIODS, Period, during, read_period
from logmark.landmarks.recall.catalogue import Catalogue
from logmark.landmarks.recall.lexicon import DIRECTIONS, Lexicon, any_of, split
from logmark.landmarks.recall.traits import WEEKDAYS
from logmark.logs.names import brief, vocabulary

FILLERS = vocabulary(
    "a an the in on at of to for from with and when was were is it i my that day days during very"
)
NEGATIONS = vocabulary("not no without except")
SWITCHES = {"on": "high", "off": "low"}  # after a flag
MOST_WORDS = 50


@dataclass
class Term:
    """Words that go together. An episode fits them by what happened (`mask`) or by when (`periods`)."""

    text: str
    mask: pl.Series | None = None
    periods: list[Period] = field(default_factory=list)


def read_query(catalogue: Catalogue, query: str) -> list[tuple[str, pl.Series]]:
    """The parts of a query, each with the episodes that fit it. An episode must fit them all."""
    parts: list[tuple[str, pl.Series]] = []
    times: list[Term] = []  # these are tested together: Saturday evening is one time
    for negation, terms in _Reader(catalogue, query).clauses():
        if not negation and all(term.mask is None for term in terms):
            times += terms
            continue
        masks = [term.mask for term in terms if term.mask is not None]
        mask = any_of(masks + [during(catalogue.episodes, term.periods) for term in terms if term.periods])
        text = " or ".join(term.text for term in terms)
        parts.append((f"{negation} {text}", ~mask) if negation else (text, mask))
    if times:
        periods = [period for term in times for period in term.periods]
        parts.insert(0, (" ".join(term.text for term in times), during(catalogue.episodes, periods)))
    return parts


class _Reader:
    def __init__(self, catalogue: Catalogue, query: str) -> None:
        self.words, self.lexicon = split(query), Lexicon(catalogue)
        self.flags = {word for c in catalogue.channels if c.kind == "flag" for word in split(c.name)}
        if len(self.words) > MOST_WORDS:
            raise LimitError(f"A query can have {MOST_WORDS} words; this one has {len(self.words):,}.")

    def clauses(self) -> list[tuple[str, list[Term]]]:
        """Terms joined by "or", each run with the "not" that came before it, if any."""
        found: list[tuple[str, list[Term]]] = []
        strange, joint, at = [], "", 0
        while at < len(self.words):
            word, (term, size) = self.words[at], self._term(at)
            if term:
                if joint != "or" or not found:
                    found.append((joint if joint in NEGATIONS else "", []))
                found[-1][1].append(term)
                joint = ""
            elif word == "or" or word in NEGATIONS:
                joint = word
            elif word not in FILLERS:
                strange.append(word)
            at += size
        if strange or (self.words and not found):
            raise self._not_understood(strange or self.words)
        return found

    def _term(self, at: int) -> tuple[Term | None, int]:
        """The longest term that starts at a word, and how many words it takes."""
        word, (size, mask) = self.words[at], self._phrase(at)
        if size < 2 and word in DIRECTIONS:
            skip = 2 if self.words[at + 1 : at + 2] == ["of"] else 1
            length, directed = self._phrase(at + skip, DIRECTIONS[word])
            going = self.lexicon.going(DIRECTIONS[word])
            size, mask = (skip + length, directed) if length else (1, going if mask is None else going | mask)
        elif size and (side := self._side_after(at + size)):
            directed = self.lexicon.phrase(self.words[at : at + size], side)
            size, mask = (size, mask) if directed is None else (size + 1, directed)
        # A name such as "Sunday morning run" does not hide the other Sunday mornings.
        if size > 1 and not all(map(self._periods, range(at, at + size))):
            return Term(" ".join(self.words[at : at + size]), mask), size
        if word in FILLERS or word in NEGATIONS or word == "or":
            return None, 1
        if periods := self._periods(at):
            # "may" is a month, and perhaps also a name.
            return Term(word, self.lexicon.exactly(word), periods), 1
        mask = self.lexicon.word(word) if mask is None else mask
        return None if mask is None else Term(word, mask), 1

    def _phrase(self, at: int, direction: str | None = None) -> tuple[int, pl.Series | None]:
        """The longest run of words that belong to one channel, state, name or entity."""
        size, mask = 0, None
        for end in range(at + 1, len(self.words) + 1):
            if (longer := self.lexicon.phrase(self.words[at:end], direction)) is None:
                break
            if not FILLERS.issuperset(self.words[at:end]):
                size, mask = end - at, longer
        return size, mask

    def _side_after(self, at: int) -> str | None:
        """The direction in "wind high" or "wifi off", but not the one in "wind high rain"."""
        if at == len(self.words):
            return None
        word = self.words[at]
        if word in SWITCHES and self.words[at - 1] in self.flags:
            return None if word == "on" and self._periods(at + 1) else SWITCHES[word]
        return DIRECTIONS[word] if word in DIRECTIONS and not self._phrase(at + 1, "high")[0] else None

    def _periods(self, at: int) -> list[Period]:
        beside = [PERIODS.get(word) for word in self.words[max(0, at - 1) : at + 2]]
        dated = any(period and period.facet == "month" for period in beside)
        return read_period(self.words[at], dated) if at < len(self.words) else []

    def _not_understood(self, words: list[str]) -> InputError:
        known = [*self.lexicon.known, *WEEKDAYS, *MONTHS, *HOURS, "weekend", "weekday"]
        close = [near for word in words for near in difflib.get_close_matches(word, known, 1, 0.75)]
        hint = f" Did you mean {listing(close)}?" if close else ""
        return InputError(
            f"Did not understand {listing(words)}.{hint} Search by weekday, month, date, time of day, "
            f"a name you gave, or a channel: {brief(list(self.lexicon.channels), 12)}."
        )
