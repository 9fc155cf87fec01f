"""Names that every BIF reader takes, with the original ones kept in a property that only logmark reads.

The strictest reader, pyAgrum's, takes ASCII identifiers, whole numbers as states, and no node of one state.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from urllib.parse import quote, unquote

IDENTIFIER = re.compile(r"(?:[A-Za-z_]|[0-9]+[A-DF-Za-df-z_])[A-Za-z0-9_.?%-]*")
INTEGER = re.compile(r"[+-]?[0-9]+")
KEYWORDS = {"network", "variable", "probability", "property", "type", "discrete", "default", "table"}
SIGNS = {"<=": "le_", ">=": "ge_", "<": "lt_", ">": "gt_", "+": "plus"}
UNWRITABLE = re.compile(r"[<>]=?|\+|[^A-Za-z0-9_.?<>+-]+")
PROPERTY = "logmark_names"
# A state of probability 0, which keeps a lone state company.
FILLER = "impossible"


def portable(names: Sequence[str], *, states: bool = False) -> list[str]:
    """Distinct names that every reader takes. Those that are so already stay as they are."""
    fine = [_is_identifier(name) or bool(states and INTEGER.fullmatch(name)) for name in names]
    taken = {name for name, stays in zip(names, fine, strict=True) if stays}
    return [name if stays else _respelled(name, taken) for name, stays in zip(names, fine, strict=True)]


@lru_cache(maxsize=256)  # many nodes have the same states
def portable_states(states: tuple[str, ...]) -> tuple[str, ...]:
    names = portable(states, states=True)
    return tuple(names) if len(names) > 1 else (*names, _respelled(FILLER, set(names)))


def _is_identifier(name: str) -> bool:
    return name not in KEYWORDS and bool(IDENTIFIER.fullmatch(name))


def _respelled(name: str, taken: set[str]) -> str:
    """Such as "lt_3.5" for "<3.5", and "cafe_noir" for "café noir". It is added to `taken`."""
    letters = "".join(each for each in unicodedata.normalize("NFKD", name) if not unicodedata.combining(each))
    stem = UNWRITABLE.sub(lambda found: SIGNS.get(found[0], "_"), letters)
    spelled = stem = stem if _is_identifier(stem) else f"_{stem}"
    copy = 1
    while spelled in taken:
        spelled = f"{stem}_{(copy := copy + 1)}"
    taken.add(spelled)
    return spelled


def as_property(names: Iterable[str]) -> str:
    """A node's name and then its states, percent-encoded so that no reader takes a part for syntax."""
    escaped = ":".join(quote(name, safe="", errors="surrogateescape") for name in names)
    return f'property {PROPERTY} = "{escaped}";'


def from_property(words: list[str]) -> list[str] | None:
    """The names in a property's tokens, or None if it is another property."""
    if len(words) != 3 or words[0] != PROPERTY:
        return None
    return [unquote(name, errors="surrogateescape") for name in words[2].strip('"').split(":")]
