"""A lexer for BIF and Hugin files. Line numbers are worked out only for an error."""

import re
from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from logmark.bayesnet.formats.builder import LineError

LINE_END = re.compile(r"\r\n?|\n")


class Syntax(NamedTuple):
    punctuation: str  # each is a token of its own
    separators: str  # these separate like spaces
    # A comment, or a quote with the rest of its text, if closed, as the only group.
    comments_and_quotes: re.Pattern[str]


def decoded(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise LineError(content.count(b"\n", 0, error.start) + 1, "The file is not UTF-8 text.") from None


class Lexer:
    """A cursor over the tokens. `str.split` finds them several times faster than a pattern would."""

    def __init__(self, text: str, syntax: Syntax) -> None:
        self.text = text
        self.syntax, self.punctuation = syntax, {*syntax.punctuation, '"'}
        pieces = syntax.comments_and_quotes.split(self.text)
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
        for mark in self.syntax.punctuation:
            text = text.replace(mark, f" {mark} ")
        for blank in self.syntax.separators:
            text = text.replace(blank, " ")
        return text

    def line_of(self, place: int) -> int:
        def emptied(match: re.Match[str]) -> str:
            return (" " if match[1] is None else ' " ') + "".join(LINE_END.findall(match[0]))

        lines = LINE_END.split(self._spaced(self.syntax.comments_and_quotes.sub(emptied, self.text)).rstrip())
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
        if not word or word in self.punctuation:
            raise self.error("a name")
        self.at += 1
        return word[1:-1] if word[0] == '"' else word

    def names(self, end: str) -> list[str]:
        """The names up to the token `end`, which is consumed."""
        start = self.at
        words = self.until(end)
        if not self.punctuation.isdisjoint(words):
            self.at = start + next(place for place, word in enumerate(words) if word in self.punctuation)
            raise self.error(repr(end))
        return [word[1:-1] if word[0] == '"' else word for word in words]

    def until(self, end: str) -> list[str]:
        """The tokens up to `end`, which is consumed."""
        try:
            stop = self.words.index(end, self.at)
        except ValueError:
            raise LineError(self.line_of(self.at), f"The file ends before the closing {end!r}.") from None
        words, self.at = self.words[self.at : stop], stop + 1
        return words
