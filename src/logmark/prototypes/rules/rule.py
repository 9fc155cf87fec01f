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


def _shown(value: Any) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _listed(value: Any) -> str:
    """A member of a set, in quotes if it could be misread as several."""
    text = _shown(value)
    return repr(text) if set(text) & set(",{}") else text


@dataclass(frozen=True)
class Condition:
    """A test on one column of the matrix. A missing value passes only "is missing".

    `operator` is "<=", ">" or "is missing"; or "is" or "is not" on a 0/1 column for the category `value`.
    With "in" or "not in", `value` is a tuple of categories and `columns` holds their 0/1 columns.
    A `value` that is a date, time or duration is compared with the column as microseconds.
    """

    column: int
    name: str
    operator: str
    value: Any = None
    columns: tuple[int, ...] = ()

    @property
    def text(self) -> str:
        if self.operator == "is not" and isinstance(self.value, bool):
            return f"{self.name} is {not self.value}"
        if self.columns:
            return f"{self.name} {self.operator} {{{', '.join(map(_listed, self.value))}}}"
        return f"{self.name} {self.operator}" + ("" if self.value is None else f" {_shown(self.value)}")

    @property
    def interval(self) -> tuple[float, float]:
        """The values that pass, as low < x <= high, with infinity for missing. A set sums its columns."""
        if self.operator == "is missing":
            return LARGEST, np.inf
        cut = self.value if self.operator in ("<=", ">") else 0.5
        cut = to_microseconds(cut) if isinstance(cut, Time) else cut
        return (cut, LARGEST) if self.operator in (">", "is", "in") else (-np.inf, cut)


@dataclass(frozen=True)
class Rule:
    """IF all `conditions` hold THEN `label`. A rule without conditions is the default, and comes last.

    `support` is the number of training rows that the rule decided, and `precision` the share it got right.
    Both count each row by its sample weight.
    """

    conditions: tuple[Condition, ...]
    label: Any
    support: float
    precision: float

    @property
    def premise(self) -> str:
        """The conditions alone, such as "hour > 21.5 and steps <= 40"."""
        return " and ".join(condition.text for condition in self.conditions)

    @property
    def text(self) -> str:
        return f"IF {self.premise} THEN {self.label}" if self.conditions else f"ELSE {self.label}"

    def __str__(self) -> str:
        support = f"{self.support:,}" if isinstance(self.support, int) else f"{self.support:,.6g}"
        return f"{self.text}  (support {support}, precision {self.precision:.1%})"


@kernel
def _match(
    values: Array,
    row_step: int,
    column_step: int,
    used: Array,
    slot_ends: Array,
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
    and each asks that lows[test] < slot slots[test] <= highs[test]. Slot s is the sum of the columns in
    `used` from slot_ends[s] to slot_ends[s + 1]. A tile[slot, row] of rows is tested at once, without
    branches, last rule first.
    """
    infinite = False
    for i in range(len(values)):
        infinite |= abs(values[i]) == np.inf
    for start in range(0, len(first), TILE):
        size = min(TILE, len(first) - start)
        for slot in range(len(tile)):
            column = values[start * row_step + used[slot_ends[slot]] * column_step :]
            for i in range(size):
                value = column[np.uintp(i * row_step)]
                tile[slot, i] = value if value == value else np.inf
            for place in range(slot_ends[slot] + 1, slot_ends[slot + 1]):
                column = values[start * row_step + used[place] * column_step :]
                for i in range(size):
                    value = column[np.uintp(i * row_step)]
                    tile[slot, i] += value if value == value else np.inf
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
        slots: dict[tuple[int, ...], int] = {}
        self.slots = np.array(
            [slots.setdefault(t.columns or (t.column,), len(slots)) for t in tests], np.intp
        )
        self.used = np.array([column for columns in slots for column in columns], np.intp)
        self.slot_ends = np.cumsum([0, *map(len, slots)])
        self.lowest, self.highest = int(self.used.min(initial=0)), int(self.used.max(initial=0))
        self.lows, self.highs = np.array([test.interval for test in tests], float).reshape(-1, 2).T.copy()
        self.ends = np.cumsum([0, *map(len, premises)])

    def __call__(self, rows: Array) -> Array:
        """The first list that each row passes, or -1. Raises FloatingPointError on infinity."""
        if not 0 <= self.lowest <= self.highest < rows.shape[1]:
            raise InputError(f"The rules test column {self.highest}, but the rows have {rows.shape[1]}.")
        first = np.full(len(rows), -1, np.int32)
        tile, passing = np.empty((len(self.slot_ends) - 1, TILE)), np.empty(TILE, np.int32)
        # Frames come column by column and arrays row by row; neither is worth transposing.
        by_column = rows.strides[0] < rows.strides[1]
        values = for_kernel(rows.ravel("F" if by_column else "C"))
        row_step, column_step = (1, len(rows)) if by_column else (rows.shape[1], 1)
        tests = self.used, self.slot_ends, self.slots, self.lows, self.highs, self.ends
        if _match(values, row_step, column_step, *tests, tile, passing, first):
            raise FloatingPointError
        return first


def match_rules(rules: Sequence[Rule], values: ArrayLike) -> Array:
    """The index of the first rule that each row meets, or -1."""
    return RuleMatcher([rule.conditions for rule in rules])(as_matrix("values", values, missing=True))
