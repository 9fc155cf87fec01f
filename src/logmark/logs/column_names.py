"""Column names and category values as people write them: compared without case, split into words."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from logmark._core.errors import unknown


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """What `Room temp`, `room_temp` and `ROOM_TEMP ` have in common."""
    return re.sub(r"[\s_]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


def fold_value(value: str) -> str:
    """What spellings of one category share. Codes of a letter or two keep their case."""
    value = unicodedata.normalize("NFKC", value)
    value = re.sub(r"^(-?\d+)\.0+$", r"\1", " ".join(value.replace("\0", "").split()))
    return value.casefold().removesuffix(".") if len(value) > 2 else value


def words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+|%", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def says(name: str, known: frozenset[str]) -> bool:
    """Whether a name holds one of the known words, or its plural."""
    return any(word in known or word.removesuffix("s") in known for word in words(name))


def lookup(name: str, names: Sequence[str]) -> str | None:
    return name if name in names else next((other for other in names if fold(other) == fold(name)), None)


def require(name: str, names: Sequence[str], option: str) -> str:
    found = lookup(name, names)
    if found is None:
        raise unknown(f"{option} column", name, names)
    return found


def matches(name: str, globs: Iterable[str]) -> bool:
    return any(fold(name) == fold(glob) or fnmatchcase(fold(name), fold(glob)) for glob in globs)


def unnamed(name: str) -> bool:
    return re.fullmatch(r"column \d+", name) is not None


def distinct(names: Iterable[str]) -> list[str]:
    """Tidy names: an empty one becomes `column 3`, and a repeated one gets a number."""
    found: dict[str, None] = {}
    for position, raw in enumerate(names, 1):
        name = base = " ".join(unicodedata.normalize("NFC", raw).split()) or f"column {position}"
        if re.fullmatch(r"\*|\^.*\$", name):  # Polars would take it for a pattern
            name = base = f"({name})"
        copy = 1
        while name in found:
            copy += 1
            name = f"{base} {copy}"
        found[name] = None
    return list(found)
