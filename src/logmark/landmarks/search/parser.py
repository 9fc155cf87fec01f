"""The query parser: text such as "saturday evening loud" to masks over the episodes.

The page runs the same grammar in `search/parser.js`, on the words that `lexicon.py` gives it.
"""

import difflib
import re
from dataclasses import dataclass, field

from logmark._core.errors import InputError, LimitError, listing
from logmark._core.text import brief, vocabulary
from logmark.landmarks.search.index import EpisodeIndex
from logmark.landmarks.search.time_terms import HOURS, MONTHS, PERIODS, Period, overlaps, read_period, span
from logmark.landmarks.search.vocabulary import DIRECTIONS, Match, Vocabulary, any_of, tokenise
from logmark.landmarks.similarity.embedding import WEEKDAYS

FILLERS = vocabulary(
    "a an the in on at of to for from with and when was were is it i my that day days during very"
)
NEGATIONS = vocabulary("not no without except")
SWITCHES = {"on": "high", "off": "low"}  # after a flag
UNTIL = vocabulary("to until till through thru")
MOST_WORDS = 50
DASHED = r"(?<![\w:-])([\w:]+) ?[-\u2013] ?([\w:]+)(?![\w:-])"


@dataclass
class Term:
    """Words that go together. An episode fits them by what happened (`match`) or by when (`periods`)."""

    text: str
    match: Match | None = None
    periods: list[Period] = field(default_factory=list)


def parse_query(index: EpisodeIndex, query: str) -> list[tuple[str, Match]]:
    """The parts of a query, each with the episodes that fit it. An episode must fit them all."""
    parts: list[tuple[str, Match]] = []
    times: list[Term] = []  # these are tested together: Saturday evening is one time
    for negation, terms in _QueryParser(index, query).clauses():
        if not negation and all(term.match is None for term in terms):
            times += terms
            continue
        matches = [term.match for term in terms if term.match]
        match = any_of(matches + [Match(overlaps(index.episodes, t.periods)) for t in terms if t.periods])
        text = " or ".join(term.text for term in terms)
        parts.append((f"{negation} {text}", Match(~match.mask)) if negation else (text, match))
    if times:
        periods = [period for term in times for period in term.periods]
        parts.insert(0, (" ".join(term.text for term in times), Match(overlaps(index.episodes, periods))))
    return parts


def _without_dashes(query: str) -> str:
    """Spell out a range such as mon-fri."""

    def spelt(found: re.Match[str]) -> str:
        ends = [read_period(word.casefold(), beside_month=True) for word in found.groups()]
        return f"{found[1]} to {found[2]}" if span(*ends) else found[0]

    return re.sub(DASHED, spelt, query)


class _QueryParser:
    def __init__(self, index: EpisodeIndex, query: str) -> None:
        self.words, self.vocabulary = tokenise(_without_dashes(query)), Vocabulary(index)
        self.flags = {word for c in index.channels if c.kind == "flag" for word in tokenise(c.name)}
        if len(self.words) > MOST_WORDS:
            raise LimitError(f"A query can have {MOST_WORDS} words; this one has {len(self.words):,}.")

    def clauses(self) -> list[tuple[str, list[Term]]]:
        """Terms joined by "or", each run with the "not" that came before it, if any."""
        found: list[tuple[str, list[Term]]] = []
        unknown_words, connective, at = [], "", 0
        while at < len(self.words):
            word, (term, size) = self.words[at], self._term(at)
            if term:
                if connective != "or" or not found:
                    found.append((connective if connective in NEGATIONS else "", []))
                found[-1][1].append(term)
                connective = ""
            elif word == "or" or word in NEGATIONS:
                connective = word
            elif word not in FILLERS:
                unknown_words.append(word)
            at += size
        if unknown_words or (self.words and not found):
            raise self._not_understood(unknown_words or self.words)
        return found

    def _term(self, at: int) -> tuple[Term | None, int]:
        """The longest term that starts at a word, and how many words it takes."""
        if ranged := self._range(at):
            return ranged
        word, (size, match) = self.words[at], self._phrase(at)
        if size < 2 and word in DIRECTIONS:
            skip = 2 if self.words[at + 1 : at + 2] == ["of"] else 1
            length, directed = self._phrase(at + skip, DIRECTIONS[word])
            with_direction = self.vocabulary.with_direction(DIRECTIONS[word])
            size, match = (skip + length, directed) if length else (1, with_direction | match)
        elif size and (side := self._side_after(at + size)):
            directed = self.vocabulary.phrase(self.words[at : at + size], side)
            size, match = (size, match) if directed is None else (size + 1, directed)
        # A name such as "Sunday morning run" does not hide the other Sunday mornings.
        if size > 1 and not all(map(self._periods, range(at, at + size))):
            return Term(" ".join(self.words[at : at + size]), match), size
        if word in FILLERS or word in NEGATIONS or word == "or":
            return None, 1
        if periods := self._periods(at):
            # "may" is a month, and perhaps also a name.
            return Term(word, self.vocabulary.exactly(word), periods), 1
        match = self.vocabulary.word(word, match)
        return None if match is None else Term(word, match), 1

    def _range(self, at: int) -> tuple[Term, int] | None:
        """A term such as "monday to friday" or "between march and may"."""
        between = self.words[at] == "between"
        words = self.words[at : at + between + 3]
        if len(words) < between + 3 or words[-2] not in ({"and"} if between else UNTIL):
            return None
        dated = self._beside_month(at + between) or self._beside_month(at + between + 2)
        ends = [read_period(word, dated) for word in (words[-3], words[-1])]
        if not any(ends) or not all(
            end or word.isdigit() for end, word in zip(ends, words[-3::2], strict=True)
        ):
            return None
        if not (period := span(*ends)):
            raise InputError(
                f"Did not understand {' '.join(words)!r}. Write both ends alike, as in 'march to may', "
                "'6pm to 9pm' or '2024-01-31 to 2024-02-03'."
            )
        return Term(" ".join(words), None, [period]), len(words)

    def _phrase(self, at: int, direction: str | None = None) -> tuple[int, Match | None]:
        """The longest run of words that belong to one channel, state, name or entity."""
        size, match = 0, None
        for end in range(at + 1, len(self.words) + 1):
            if (longer := self.vocabulary.phrase(self.words[at:end], direction)) is None:
                break
            if not FILLERS.issuperset(self.words[at:end]):
                size, match = end - at, longer
        return size, match

    def _side_after(self, at: int) -> str | None:
        """The direction in "wind high" or "wifi off", but not the one in "wind high rain"."""
        if at == len(self.words):
            return None
        word = self.words[at]
        if word in SWITCHES and self.words[at - 1] in self.flags:
            return None if word == "on" and self._periods(at + 1) else SWITCHES[word]
        return DIRECTIONS[word] if word in DIRECTIONS and not self._phrase(at + 1, "high")[0] else None

    def _periods(self, at: int) -> list[Period]:
        return read_period(self.words[at], self._beside_month(at)) if at < len(self.words) else []

    def _beside_month(self, at: int) -> bool:
        beside = [PERIODS.get(word) for word in self.words[max(0, at - 1) : at + 2]]
        return any(period and period.facet == "month" for period in beside)

    def _not_understood(self, words: list[str]) -> InputError:
        known = [*self.vocabulary.known, *WEEKDAYS, *MONTHS, *HOURS, "weekend", "weekday"]
        close = [near for word in words for near in difflib.get_close_matches(word, known, 1, 0.75)]
        hint = f" Did you mean {listing(close)}?" if close else ""
        if {"before", "after", "since"} & set(words):
            hint = " For what came before or after a date or a landmark, use --before or --after."
        return InputError(
            f"Did not understand {listing(words)}.{hint} Search by weekday, month, date, time of day, "
            f"a name you gave, or a channel: {brief(list(self.vocabulary.channels), 12)}."
        )
