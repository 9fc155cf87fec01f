"""IF-THEN rules: what they are, how they read, and which rows they match."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from logmark._core.arrays import Array, for_kernel
from logmark._core.errors import InputError
from logmark._core.frames.times import Time, to_microseconds
from logmark._core.jit.decorators import kernel
from logmark.prototypes.preprocessing.matrix import as_matrix

TILE = 256
LARGEST = float(np.finfo(float).max)


@dataclass(frozen=True)
class Condition:
    """A test on one column of the matrix. A missing value passes only "is missing".

    `operator` is "<=", ">" or "is missing"; or "is" or "is not" on a 0/1 column for the category `value`.
    A `value` that is a date, time or duration is compared with the column as microseconds.
    """

    column: int
    name: str
    operator: str
    value: Any = None

    @property
    def text(self) -> str:
        if self.operator == "is not" and isinstance(self.value, bool):
            return f"{self.name} is {not self.value}"
        value = self.value
        if isinstance(value, float):
            value = repr(value).removesuffix(".0")
        return f"{self.name} {self.operator}" + ("" if value is None else f" {value}")

    @property
    def interval(self) -> tuple[float, float]:
        """The values that pass, as low < x <= high, with infinity for missing."""
        if self.operator == "is missing":
            return LARGEST, np.inf
        cut = self.value if self.operator in ("<=", ">") else 0.5
        cut = to_microseconds(cut) if isinstance(cut, Time) else cut
        return (cut, LARGEST) if self.operator in (">", "is") else (-np.inf, cut)


@dataclass(frozen=True)
class Rule:
    """IF all `conditions` hold THEN `label`. A rule without conditions is the default, and comes last.

    `support` is the number of training rows that the rule decided, and `precision` the share it got right.
    """

    conditions: tuple[Condition, ...]
    label: Any
    support: int
    precision: float

    @property
    def premise(self) -> str:
        """The conditions alone, such as "hour > 21.5 and steps <= 40"."""
        return " and ".join(condition.text for condition in self.conditions)

    @property
    def text(self) -> str:
        return f"IF {self.premise} THEN {self.label}" if self.conditions else f"ELSE {self.label}"

    def __str__(self) -> str:
        return f"{self.text}  (support {self.support:,}, precision {self.precision:.1%})"


@kernel
def _match(
    values: Array,
    row_step: int,
    column_step: int,
    used: Array,
    slots: Array,
    lows: Array,
    highs: Array,
    ends: Array,
    tile: Array,
    passing: Array,
    first: Array,
) -> bool:
    """Set first[row] to the first rule that each row meets. Returns whether a value was infinite.

    `values` is the flat matrix, with the given steps. Rule r has the tests from ends[r] to ends[r + 1],
    and each asks that lows[test] < column used[slots[test]] <= highs[test]. A tile[slot, row] of rows is
    tested at once, without branches, last rule first.
    """
    infinite = False
    for i in range(len(values)):
        infinite |= abs(values[i]) == np.inf
    for start in range(0, len(first), TILE):
        size = min(TILE, len(first) - start)
        for slot in range(len(used)):
            column = values[start * row_step + used[slot] * column_step :]
            for i in range(size):
                value = column[np.uintp(i * row_step)]
                tile[slot, i] = value if value == value else np.inf
        matched = first[start:]
        for rule in range(len(ends) - 2, -1, -1):
            for i in range(size):
                passing[i] = rule
            for test in range(ends[rule], ends[rule + 1]):
                slot, low, high = slots[test], lows[test], highs[test]
                for i in range(size):
                    passing[i] |= -np.int32((tile[slot, i] <= low) | (tile[slot, i] > high))
            for i in range(size):
                matched[i] = passing[i] if passing[i] >= 0 else matched[i]
    return infinite


class RuleMatcher:
    """Lists of conditions laid out for the kernel."""

    def __init__(self, premises: Sequence[Sequence[Condition]]) -> None:
        tests = [condition for premise in premises for condition in premise]
        self.used, self.slots = np.unique(np.array([t.column for t in tests], np.intp), return_inverse=True)
        self.lows, self.highs = np.array([test.interval for test in tests], float).reshape(-1, 2).T.copy()
        self.ends = np.cumsum([0, *map(len, premises)])

    def __call__(self, rows: Array) -> Array:
        """The first list that each row passes, or -1. Raises FloatingPointError on infinity."""
        if len(self.used) and not 0 <= self.used[0] <= self.used[-1] < rows.shape[1]:
            raise InputError(f"The rules test column {self.used[-1]}, but the rows have {rows.shape[1]}.")
        first = np.full(len(rows), -1, np.int32)
        tile, passing = np.empty((len(self.used), TILE)), np.empty(TILE, np.int32)
        # Frames come column by column and arrays row by row; neither is worth transposing.
        by_column = rows.strides[0] < rows.strides[1]
        values = for_kernel(rows.ravel("F" if by_column else "C"))
        row_step, column_step = (1, len(rows)) if by_column else (rows.shape[1], 1)
        tests = self.used, self.slots, self.lows, self.highs, self.ends
        if _match(values, row_step, column_step, *tests, tile, passing, first):
            raise FloatingPointError
        return first


def match_rules(rules: Sequence[Rule], values: ArrayLike) -> Array:
    """The index of the first rule that each row meets, or -1."""
    return RuleMatcher([rule.conditions for rule in rules])(as_matrix("values", values, missing=True))
