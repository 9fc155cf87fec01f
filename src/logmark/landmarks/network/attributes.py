"""Discretisation: columns as the nodes of a group, under names that BIF and its readers accept."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.frames.columns import Column
from logmark._core.frames.spellings import CategoryIndex
from logmark._core.jit.decorators import kernel
from logmark._core.text import vocabulary

LANDMARK = "landmark"
# Equal-frequency bins would lose the extremes, which is where landmarks are.
PERCENTILES = np.array([3, 20, 50, 80, 90, 97])
HOURS = (6, 9, 12, 15, 18, 21)
TIMES_OF_DAY = tuple(f"from_{hour:02}h" for hour in (0, *HOURS))
MOST_LEVELS = 24
SAMPLE = 4096  # values that place the cuts
KEYWORDS = vocabulary("network variable probability property type discrete default table")


@dataclass(frozen=True)
class Attribute:
    """A number's state is how many `cuts` lie below it. A category's is its place in `levels`."""

    column: str
    node: str
    states: tuple[str, ...]
    cuts: Array | None = None
    levels: tuple[Any, ...] = ()  # rarer ones share one more state

    @property
    def meanings(self) -> list[str]:
        """The states in words."""
        if self.cuts is None:
            return [*map(str, self.levels), *self.states[len(self.levels) :]]
        if self.states == TIMES_OF_DAY:
            return [f"{low:02}:00 to {high:02}:00" for low, high in pairwise((0, *HOURS, 24))]
        between = [f"over {low:.6g} up to {high:.6g}" for low, high in pairwise(self.cuts)]
        return [f"up to {self.cuts[0]:.6g}", *between, f"over {self.cuts[-1]:.6g}"]

    def encode(self, column: Column, out: Array) -> None:
        """Fill `out` with codes; -1 is unobserved."""
        if self.cuts is None:
            rest = len(self.levels) if len(self.states) > len(self.levels) else -1
            out[:] = column.codes().matched(CategoryIndex(self.levels), rest)
        elif (whole := column.integers()) is not None:
            # Counts and flags have few cuts, and comparing them as they are spares a copy.
            out[:] = sum((whole > math.floor(cut)).view(np.int8) for cut in self.cuts)
        else:
            numbers = column.numbers().view()
            numbers = numbers if numbers.flags.c_contiguous else numbers.copy()
            numbers.flags.writeable = False  # as frames hand them out, so that one kernel serves
            _bin(numbers, for_kernel(np.append(self.cuts, np.full(6 - len(self.cuts), np.inf))), out)


@dataclass(frozen=True)
class AttributeGroup:
    """Attributes that share a network. Its landmark node comes before them in every list of nodes."""

    name: str
    node: str
    attributes: list[Attribute]

    @classmethod
    def find(
        cls, name: str, columns: Sequence[Column], taken: set[str], clock: str | None = None
    ) -> "AttributeGroup":
        """`taken` holds the names of nodes, and gains this group's. The `clock` column holds hours."""
        node = identifier(f"{LANDMARK}_{name}", taken)
        attributes = [
            _time_of_day(column.name, taken) if column.name == clock else _attribute(column, taken)
            for column in columns
        ]
        return cls(name, node, attributes)

    @property
    def states(self) -> dict[str, tuple[str, ...]]:
        return {self.node: ("no", "yes")} | {each.node: each.states for each in self.attributes}

    def encode(self, columns: Mapping[str, Column], rows: int, labels: Array | None = None) -> Array:
        """Codes by node and row. An attribute without a column is unobserved."""
        codes = np.empty((len(self.attributes) + 1, rows), np.int16)
        codes[0] = -1 if labels is None else labels
        for attribute, out in zip(self.attributes, codes[1:], strict=True):
            if attribute.column in columns:
                attribute.encode(columns[attribute.column], out)
            else:
                out[:] = -1
        return codes


def identifier(text: str, taken: set[str]) -> str:
    """A word of letters, digits and underscores that is not among `taken`, to which it is added."""
    word = re.sub(r"\W+", "_", text).strip("_")
    base = word if word[:1].isalpha() and word.lower() not in KEYWORDS else f"_{word}"
    word = next(each for n in range(1, len(taken) + 2) if (each := base + f"_{n}" * (n > 1)) not in taken)
    taken.add(word)
    return word


def cuts_of(numbers: Array) -> Array:
    """Quantile bin edges: at most six of the values themselves, so no shift or scale changes a bin."""
    ordered = _ordered(numbers[:: len(numbers) // SAMPLE | 1])
    if len(ordered) < SAMPLE // 4:
        ordered = _ordered(numbers)
    elif ordered[0] == ordered[-1]:  # all but constant: the rare values make the bins
        ordered = np.sort(np.append(_ordered(numbers[numbers != ordered[0]]), ordered))
    distinct = ordered[np.append(True, ordered[1:] > ordered[:-1])[: len(ordered)]]
    if len(distinct) <= len(PERCENTILES) + 1:
        return np.asarray(distinct[: max(1, len(distinct) - 1)])
    return np.unique(np.minimum(ordered[PERCENTILES * (len(ordered) - 1) // 100], distinct[-2]))


def _ordered(numbers: Array) -> Array:
    return np.asarray(np.sort(numbers[~np.isnan(numbers)]))


def _attribute(column: Column, taken: set[str]) -> Attribute:
    node = identifier(column.name, taken)
    if column.is_numeric:
        cuts = cuts_of(column.numbers() if (whole := column.integers()) is None else whole).astype(float)
        cuts = cuts if len(cuts) else np.zeros(1)  # nothing was observed
        return Attribute(column.name, node, tuple(f"bin{i}" for i in range(len(cuts) + 1)), cuts)
    found = column.codes().sorted()
    kept: Any = range(len(found.levels))
    if len(kept) > MOST_LEVELS:
        kept = np.sort(np.argsort(-np.bincount(found.codes + 1)[1:], kind="stable")[:MOST_LEVELS])
    levels, words = tuple(found.levels[i] for i in kept), set[str]()
    spare = ["other"] * max(2 - len(levels), len(levels) < len(found.levels))
    states = tuple(identifier(str(level), words) for level in (*levels, *spare))
    return Attribute(column.name, node, states, levels=levels)


def _time_of_day(column: str, taken: set[str]) -> Attribute:
    return Attribute(column, identifier("time_of_day", taken), TIMES_OF_DAY, np.array(HOURS) - 1e-9)


@kernel
def _bin(numbers: Array, cuts: Array, out: Array) -> None:
    a, b, c, d, e, f = cuts[0], cuts[1], cuts[2], cuts[3], cuts[4], cuts[5]
    for row in range(len(numbers)):
        x = numbers[row]
        out[row] = (x > a) + (x > b) + (x > c) + (x > d) + (x > e) + (x > f) - (x != x)
