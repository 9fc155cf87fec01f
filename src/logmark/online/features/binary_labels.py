"""Which of two labels is the positive one, when the labels come one at a time."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, listing

# The usual partner of a label that has so far come alone. Each pair is in sorted order.
WORDS = [("no", "yes"), ("false", "true"), ("n", "y"), ("f", "t"), ("negative", "positive")]
PAIRS: list[tuple[Any, Any]] = [(0, 1), (-1, 1), ("0", "1"), ("-1", "1")]
PAIRS += [(case(a), case(b)) for a, b in WORDS for case in (str.lower, str.title, str.upper)]


def merged(seen: list[Any], labels: Iterable[Any]) -> list[Any]:
    """The distinct labels so far, in order."""
    both = list(dict.fromkeys([*seen, *labels]))
    if len(both) > 2:
        raise InputError(f"Only binary classification is supported, but the labels are {listing(both)}.")
    return sorted(both, key=lambda label: (isinstance(label, str), label))


def pair(seen: list[Any]) -> tuple[Any, Any]:
    """The negative and the positive class. A lone label with no usual partner is paired with None."""
    if len(seen) == 2:
        return seen[0], seen[1]
    if not seen:
        return False, True
    for negative, positive in PAIRS:
        if seen[0] in (negative, positive):
            return type(seen[0])(negative), type(seen[0])(positive)
    return None, seen[0]


def as_array(classes: tuple[Any, Any]) -> Array:
    return np.array(classes, None if isinstance(classes[0], str) == isinstance(classes[1], str) else object)
