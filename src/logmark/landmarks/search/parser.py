"""The query parser: text such as "saturday evening loud" to masks over the episodes.

The page runs the same grammar in `search/parser.js`, on the words that `lexicon.py` gives it.
"""

import difflib
import re
from dataclasses import dataclass, field

from logmark._core.errors import InputError, LimitError, listing
from logmark._core.text import brief, vocabulary
from logmark.landmarks.search.time_terms import PERIODS, TIME_WORDS, Period, overlaps, read_period, span
from logmark.landmarks.search.tokens import tokenise
from logmark.landmarks.search.vocabulary import FILLERS, Match, Vocabulary, any_of

NEGATIONS = vocabulary("not no without except")
UNTIL = vocabulary("to until till through thru")
MOST_WORDS = 50
DASHED = r"(?<![\w:-])([\w:]+) ?[-\u2013] ?([\w:]+)(?![\w:-])"


@dataclass
class Part:
    """Words that go together. An episode fits them by what happened (`match`) or by when (`periods`)."""

    text: str
    match: Match | None = None
    periods: list[Period] = field(default_factory=list)


def parse_query(known: Vocabulary, query: str) -> list[tuple[str, Match]]:
    """The conditions of a query, each with the episodes that fit it. An episode must fit them all."""
    episodes, tests = known.index.episodes, list[tuple[str, Match]]()
    times: list[Part] = []  # these are tested together: Saturday evening is one time
    for negation, parts in _QueryParser(known, query).clauses():
        if not negation and all(part.match is None for part in parts):
            times += parts
            continue
        matches = [part.match for part in parts if part.match]
        match = any_of(matches + [Match(overlaps(episodes, p.periods)) for p in parts if p.periods])
        text = " or ".join(part.text for part in parts)
        tests.append((f"{negation} {text}", Match(~match.mask)) if negation else (text, match))
    if times:
        periods = [period for part in times for period in part.periods]
        tests.insert(0, (" ".join(part.text for part in times), Match(overlaps(episodes, periods))))
    return tests


def _without_dashes(query: str) -> str:
    """Spell out a range such as mon-fri."""

    def spelt(found: re.Match[str]) -> str:
        ends = [read_period(word.casefold(), beside_month=True) for word in found.groups()]
        return f"{found[1]} to {found[2]}" if span(*ends) else found[0]

    return re.sub(DASHED, spelt, query)


class _QueryParser:
    def __init__(self, known: Vocabulary, query: str) -> None:
        self.words, self.vocabulary = tokenise(_without_dashes(query)), known
        if len(self.words) > MOST_WORDS:
            raise LimitError(f"A query can have {MOST_WORDS} words; this one has {len(self.words):,}.")

    def clauses(self) -> list[tuple[str, list[Part]]]:
        """Parts joined by "or", each run with the "not" that came before it, if any."""
        found: list[tuple[str, list[Part]]] = []
        unknown_words, connective, at = [], "", 0
        while at < len(self.words):
            word, (part, size) = self.words[at], self._part(at)
            if part:
                if connective != "or" or not found:
                    found.append((connective if connective in NEGATIONS else "", []))
                found[-1][1].append(part)
                connective = ""
            elif word == "or" or word in NEGATIONS:
                connective = word
            elif word not in FILLERS:
                unknown_words.append(word)
            at += size
        if unknown_words or (self.words and not found):
            raise self._not_understood(unknown_words or self.words)
        return found

    def _part(self, at: int) -> tuple[Part | None, int]:
        """The longest part that starts at a word, and how many words it takes."""
        if ranged := self._range(at):
            return ranged
        word, phrases = self.words[at], self.vocabulary.phrases(self.words[at:])
        size = self._phrase_size(at, list(phrases))
        # A name such as "Sunday morning run" does not hide the other Sunday mornings.
        if size > 1 and not all(map(self._periods, range(at, at + size))):
            return Part(" ".join(self.words[at : at + size]), self.vocabulary.match(phrases[size])), size
        if word in FILLERS or word in NEGATIONS or word == "or":
            return None, 1
        if periods := self._periods(at):
            named = word in self.vocabulary.words and 1 in phrases  # "may" is a month, and perhaps a name
            return Part(word, self.vocabulary.match(phrases[1]) if named else None, periods), 1
        match = self.vocabulary.word(word, phrases.get(1))
        return None if match is None else Part(word, match), 1

    def _range(self, at: int) -> tuple[Part, int] | None:
        """A part such as "monday to friday" or "between march and may"."""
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
        return Part(" ".join(words), None, [period]), len(words)

    def _phrase_size(self, at: int, sizes: list[int]) -> int:
        """The longest, unless its end belongs to what follows: "wind low visibility", "wifi on sunday"."""
        for size in sizes[:-1]:
            reach = size + max(self.vocabulary.phrases(self.words[at + size :]), default=0)
            if reach > sizes[-1] or (self.words[at + size] == "on" and self._periods(at + size + 1)):
                return size
        return max(sizes, default=0)

    def _periods(self, at: int) -> list[Period]:
        return read_period(self.words[at], self._beside_month(at)) if at < len(self.words) else []

    def _beside_month(self, at: int) -> bool:
        beside = [PERIODS.get(word) for word in self.words[max(0, at - 1) : at + 2]]
        return any(period and period.facet == "month" for period in beside)

    def _not_understood(self, words: list[str]) -> InputError:
        known = [*self.vocabulary.words, *self.vocabulary.keywords, *TIME_WORDS]
        close = [near for word in words for near in difflib.get_close_matches(word, known, 1, 0.75)]
        hint = f" Did you mean {listing(close)}?" if close else ""
        if {"before", "after", "since"} & set(words):
            hint = " For what came before or after a date or a landmark, use --before or --after."
        channels = [each.name for each in self.vocabulary.index.channels]
        return InputError(
            f"Did not understand {listing(words)}.{hint} Search by weekday, month, date, time of day, "
            f"a name you gave, or a channel: {brief(channels, 12)}."
        )
