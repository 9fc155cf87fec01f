"""Which values are one category: 7, 7.0 and "7"; or True, 1, 1.0, "1" and "true" in any letter case."""

from collections.abc import Iterable
from functools import cache, cached_property
from itertools import product
from typing import Any

from logmark._core.frames.scalars import BOOLEAN_WORDS

UNSEEN = -2  # the code of a value that is no known category; missing is -1


def category_key(value: Any) -> str:
    """The canonical text of a category, whether a file's reader took it for text, a number or a boolean."""
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    return str(BOOLEAN_WORDS.get(text.lower(), text))


class CategoryIndex:
    """The positions of known categories. A value finds its equal, or else the only one with its key."""

    def __init__(self, categories: Iterable[Any]) -> None:
        self.exact = {category: code for code, category in enumerate(categories)}

    @cached_property
    def _by_key(self) -> dict[str, int]:
        codes: dict[str, int] = {}
        for category, code in self.exact.items():
            key = category_key(category)
            codes[key] = UNSEEN if key in codes else code
        return codes

    def find(self, value: Any) -> int:
        """The value's code, or UNSEEN."""
        code = self.exact.get(value)
        return self._by_key.get(category_key(value), UNSEEN) if code is None else code


def boolean_pair(value: Any) -> tuple[str, str] | None:
    """False and true as text in the style of a value, such as ("FALSE", "TRUE"). None if it is neither."""
    if category_key(value) not in ("0", "1"):
        return None
    if not str(value).isalpha():
        return "0", "1"
    if not isinstance(value, str) or value.islower():
        return "false", "true"
    return ("FALSE", "TRUE") if value.isupper() else ("False", "True")


@cache
def boolean_spellings(pair: tuple[str, str]) -> dict[Any, str]:
    """Every value that spells false or true, mapped to that member of the pair."""
    spellings: dict[Any, str] = {}
    for word, truth in BOOLEAN_WORDS.items():
        cased = map("".join, product(*zip(word, word.upper(), strict=True)))
        spellings |= dict.fromkeys([truth, str(truth), *cased], pair[truth])
    return spellings
