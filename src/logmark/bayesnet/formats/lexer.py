"""The words and marks of a text format, with their lines worked out only for an error."""

import re
from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from logmark.bayesnet.formats.builder import LineError

LINE_END = re.compile(r"\r\n?|\n")


class Language(NamedTuple):
    marks: str  # each is a word of its own
    blanks: str  # these separate like spaces
    asides: re.Pattern[str]  # a comment, or a quote with the rest of its text, if closed, as the only group


class Tokens:
    """A cursor over the words. `str.split` finds them several times sooner than a pattern would."""

    def __init__(self, content: bytes, language: Language) -> None:
        try:
            self.text = content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise LineError(content.count(b"\n", 0, error.start) + 1, "The file is not UTF-8 text.") from None
        self.language, self.marks = language, {*language.marks, '"'}
        pieces = language.asides.split(self.text)
        quoted = ['"' + rest for rest in pieces[1::2] if rest is not None]
        pieces[1::2] = [" " if rest is None else ' " ' for rest in pieces[1::2]]
        self.words = self._spaced("".join(pieces)).split()
        place = -1
        for text in quoted:
            place = self.words.index('"', place + 1)
            self.words[place] = text
        self.words.append("")  # the end
        self.at = 0

    def _spaced(self, text: str) -> str:
        for mark in self.language.marks:
            text = text.replace(mark, f" {mark} ")
        for blank in self.language.blanks:
            text = text.replace(blank, " ")
        return text

    def line_of(self, place: int) -> int:
        def emptied(aside: re.Match[str]) -> str:
            return (" " if aside[1] is None else ' " ') + "".join(LINE_END.findall(aside[0]))

        lines = LINE_END.split(self._spaced(self.language.asides.sub(emptied, self.text)).rstrip())
        return min(bisect_right(list(accumulate(len(line.split()) for line in lines)), place) + 1, len(lines))

    def error(self, expected: str) -> LineError:
        found = repr(self.peek()[:40]) if self.peek() else "the end of the file"
        return LineError(self.line_of(self.at), f"Expected {expected}, but found {found}.")

    def peek(self) -> str:
        return self.words[self.at]

    def accept(self, word: str) -> bool:
        if self.words[self.at].lower() != word:
            return False
        self.at += 1
        return True

    def expect(self, *words: str) -> None:
        for word in words:
            if self.words[self.at].lower() != word:
                raise self.error(repr(word))
            self.at += 1

    def name(self) -> str:
        word = self.words[self.at]
        if not word or word in self.marks:
            raise self.error("a name")
        self.at += 1
        return word[1:-1] if word[0] == '"' else word

    def names(self, end: str) -> list[str]:
        """The names up to a mark, which is passed."""
        start = self.at
        words = self.until(end)
        if not self.marks.isdisjoint(words):
            self.at = start + next(place for place, word in enumerate(words) if word in self.marks)
            raise self.error(repr(end))
        return [word[1:-1] if word[0] == '"' else word for word in words]

    def until(self, end: str) -> list[str]:
        """Everything up to a mark, which is passed."""
        try:
            stop = self.words.index(end, self.at)
        except ValueError:
            raise LineError(self.line_of(self.at), f"The file ends before the closing {end!r}.") from None
        words, self.at = self.words[self.at : stop], stop + 1
        return words
