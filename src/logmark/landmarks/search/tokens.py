"""Text as words, and when a typed word stands for a written one."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from logmark.logs.column_names import words as parts

# Dates, times of day and decimals stay whole.
WORD = (
    r"\d{4}-\d\d?(?:-\d\d?)?(?!\d)|\d+(?:[-/.]\d+){2}|\d+/\d+"
    r"|\d\d?:\d\d(?::\d\d)?(?:[ap]m)?|\d+[.,]\d+|[^\W_]+"
)
SKIPPED = r"(?<=\d) (?=[ap]m(?!\w))|['\u2019]s(?!\w)"
BEFORE_CLOCK = r"(?<=\d)t(?=\d\d:)"
ENDING = r"(?<=\w{3})(ies|ed|es?|(ing|y|ation)s?|s)$"


def tokenise(text: str) -> list[str]:
    """Words without case, accents or a possessive."""
    text = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    text = unicodedata.normalize("NFC", text).upper().casefold()
    text = re.sub(SKIPPED, "", re.sub(BEFORE_CLOCK, " ", text))
    return re.findall(WORD, text) or text.split()


def spellings(name: str) -> list[str]:
    """The words that find a name: "heartRate" has "heartrate", "heart" and "rate"."""
    return list(dict.fromkeys(tokenise(f"{name} {' '.join(parts(name))}")))


def token_matches(typed: str, word: str) -> bool:
    """The same word, its plural or its beginning; or in scripts that join their words, any part of it."""
    if typed == word or not typed.isalpha():
        return typed == word
    if not typed.isascii():
        return typed in word
    return stem(typed) == stem(word) or (len(typed) >= 4 and word.startswith(typed))


def stem(word: str) -> str:
    return re.sub(ENDING, "", word)


def contains_all(words: Sequence[str], typed: Iterable[str]) -> bool:
    return all(any(token_matches(each, word) for word in words) for each in typed)
