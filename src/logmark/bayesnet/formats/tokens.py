"""The words and marks of a text format, with their lines worked out only for an error."""

import re
from itertools import islice

from logmark.bayesnet.formats.parts import LineError


class Tokens:
    """A cursor over the first group of each match. A match in which that is empty is a comment."""

    def __init__(
        self, content: bytes, pattern: re.Pattern[str], marks: str, comments: tuple[str, ...]
    ) -> None:
        try:
            self.text = content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise LineError(content.count(b"\n", 0, error.start) + 1, "The file is not UTF-8 text.") from None
        self.pattern, self.marks = pattern, set(marks)
        self.words = self._split(comments)
        self.at = 0

    def _split(self, comments: tuple[str, ...]) -> list[str]:
        text = self.text
        if any(opening in text for opening in ('"', *comments)):
            return list(filter(None, self.pattern.findall(text)))
        for mark in self.marks:  # the same words, five times sooner
            text = text.replace(mark, f" {mark} ")
        return text.replace(",", " ").split()

    def line_of(self, place: int) -> int:
        starts = (match.start() for match in self.pattern.finditer(self.text) if match[1])
        start = next(islice(starts, place, None), len(self.text.rstrip()))
        return len(re.findall(r"\r\n?|\n", self.text[:start])) + 1

    def error(self, expected: str) -> LineError:
        found = repr(self.peek()[:40]) if self.peek() else "the end of the file"
        return LineError(self.line_of(self.at), f"Expected {expected}, but found {found}.")

    def peek(self) -> str:
        return self.words[self.at] if self.at < len(self.words) else ""

    def accept(self, word: str) -> bool:
        found = self.at < len(self.words) and self.words[self.at].lower() == word
        self.at += found
        return found

    def expect(self, word: str) -> None:
        if not self.accept(word):
            raise self.error(repr(word))

    def name(self) -> str:
        word = self.peek()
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
