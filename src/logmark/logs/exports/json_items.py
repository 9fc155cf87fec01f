"""The items of a JSON document's lists, one at a time, so that a file of gigabytes is never held whole."""

import codecs
import json
import re
from collections.abc import Iterator
from math import nan
from typing import Any

import polars as pl

from logmark._core.errors import InputError, LimitError
from logmark.logs.exports.declare import BLANK
from logmark.logs.formats.open_file import OpenFile

LONGEST_ITEM = 64 << 20  # characters
SPACE = re.compile(r"\s*")


def json_items(file: OpenFile) -> Iterator[tuple[str, Any]]:
    """Each item of the lists in a top-level object, with its key; or of a top-level list, with no key."""
    text = _Text(file)
    if text.take("["):
        yield from (("", text.value()) for _ in text.members("]"))
    else:
        text.expect("{")
        for _ in text.members("}"):
            key = str(text.value())
            text.expect(":")
            if text.take("["):
                yield from ((key, text.value()) for _ in text.members("]"))
            else:
                yield key, text.value()
    if text.next_character():
        raise InputError("it is not valid JSON (more follows its end)")


def field(node: Any, *path: str) -> Any:
    """What lies at this path of keys, or None."""
    for key in path:
        node = node.get(key) if isinstance(node, dict) else None
    return node


def column_at(items: list[Any], *path: str) -> pl.Series:
    """What each of many items has at this path of keys, as text."""
    for key in path:
        items = [each.get(key) if isinstance(each, dict) else None for each in items]
    return pl.Series(list(map(str, items)), dtype=pl.String).replace("None", None)


def list_at(node: Any, *path: str) -> list[Any]:
    return found if isinstance(found := field(node, *path), list) else []


def text_at(node: Any, *path: str) -> str | None:
    """JSON may spell half a surrogate pair, which no table can hold."""
    found = field(node, *path)
    return found.encode(errors="replace").decode() if isinstance(found, str) else None


def number_at(node: Any, *path: str) -> float | None:
    """A number, even one that is written as text."""
    try:
        number = float(field(node, *path))
    except (TypeError, ValueError, OverflowError):
        return None
    return number if abs(number) < 1e18 else None


def value_at(node: Any, *path: str) -> float | None:
    """The same for a channel's value: as with `declare.number`, what is written but unreadable is NaN."""
    number, found = number_at(node, *path), field(node, *path)
    return nan if number is None and not re.match(BLANK, str(found)) else number


class _Text:
    def __init__(self, file: OpenFile) -> None:
        self.blocks, self.text, self.at = codecs.iterdecode(file.blocks(), "utf-8"), "", 0
        self.decoder = json.JSONDecoder()

    def _extend(self) -> bool:
        block = next(self.blocks, "")
        if block:
            self.text, self.at = self.text[self.at :] + block, 0
        return bool(block)

    def next_character(self) -> str:
        while True:
            self.at = SPACE.match(self.text, self.at).end()  # type: ignore[union-attr]
            if self.at < len(self.text) or not self._extend():
                return self.text[self.at : self.at + 1]

    def take(self, mark: str) -> bool:
        found = self.next_character() == mark
        self.at += found
        return found

    def expect(self, mark: str) -> None:
        if not self.take(mark):
            cause = f"{mark!r} is missing" if self.next_character() else "it is cut short"
            raise InputError(f"it is not valid JSON ({cause})")

    def members(self, close: str) -> Iterator[None]:
        """Stops before each member of a list or an object."""
        if not self.take(close):
            yield
            while not self.take(close):
                self.expect(",")
                yield

    def value(self) -> Any:
        self.next_character()
        while True:
            try:
                value, end = self.decoder.raw_decode(self.text, self.at)
            except (ValueError, RecursionError) as error:
                if len(self.text) - self.at > LONGEST_ITEM:
                    raise LimitError(f"an entry is damaged, or longer than {LONGEST_ITEM >> 20} MB") from None
                if not self._extend():
                    raise InputError(f"it is not valid JSON ({getattr(error, 'msg', error)})") from None
            else:
                cut = isinstance(value, int | float) and end + 2 >= len(self.text)  # a number may go on
                if not (cut and self._extend()):
                    self.at = end
                    return value
