"""Class labels that come one at a time: which of two is positive, and which member serves each of more."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import LimitError
from logmark.online.kernels.one_vs_rest import LEAST

MOST_CLASSES = 1000

# The usual partner of a label that has so far come alone. Each pair is in sorted order.
WORDS = [("no", "yes"), ("false", "true"), ("n", "y"), ("f", "t"), ("negative", "positive")]
PAIRS: list[tuple[Any, Any]] = [(0, 1), (-1, 1), ("0", "1"), ("-1", "1")]
PAIRS += [(case(a), case(b)) for a, b in WORDS for case in (str.lower, str.title, str.upper)]


def merged(seen: list[Any], labels: Iterable[Any]) -> list[Any]:
    """The distinct labels so far, in order."""
    both = list(dict.fromkeys([*seen, *labels]))
    if len(both) > MOST_CLASSES:
        raise LimitError(
            f"There are {len(both):,} classes, and the limit is {MOST_CLASSES:,}. "
            "For a quantity, use regression."
        )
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


def as_array(classes: Sequence[Any]) -> Array:
    return np.array(classes, None if len({isinstance(label, str) for label in classes}) == 1 else object)


class ClassCoding:
    """How the kernel knows a model's classes.

    `seen` holds the labels met or declared, sorted. `order` holds those that have begun to learn: the first
    two sorted, and the rest as they came. So what is learned does not depend on how rows are batched.
    """

    def __init__(self, seen: list[Any], order: list[Any]) -> None:
        self.classes = tuple(seen) if len(seen) > 2 else pair(seen)
        places = {label: place for place, label in enumerate(order if len(order) > 2 else pair(order))}
        self.codes = {label: float(places[label] or -1) for label in order}
        self.members = {label: places[label] for label in self.classes if label in places}
        self.columns = [places.get(label, -1) for label in self.classes]

    def probabilities(self, positive: Array, table: Array | None, learned: Array | int) -> Array:
        """[row, class], from the kernel's [row, member] or, where it had one member, its P(positive).

        A class that has not come in the rows `learned` so far gets its share by Laplace's rule.
        """
        table = np.zeros((len(positive), 2)) if table is None else table
        proba = table if self.columns == list(range(table.shape[1])) else table.take(self.columns, axis=1)
        if len(early := np.flatnonzero((table[:, -1] == 0) | (-1 in self.columns))):
            known = np.column_stack([table[early], np.zeros(len(early))])
            two = known[:, 0] == 0
            known[two, :2] = np.maximum(
                np.column_stack([1 - positive[early][two], positive[early][two]]), LEAST
            )
            known = known[:, self.columns]
            share = 1 / (np.broadcast_to(learned, len(table))[early, None] + len(self.classes))
            rest = 1 - share * (known == 0).sum(axis=1, keepdims=True)
            proba[early] = np.where(known == 0, share, known / known.sum(axis=1, keepdims=True) * rest)
        return proba
