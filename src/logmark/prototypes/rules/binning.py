"""Columns cut into bins, and the tests on bins that rules are grown from."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel

MOST_CUTS = 254
BLOCK = 200_000  # values sorted at once
AT_MOST, ABOVE, MISSING, IN, NOT_IN = range(5)
NEGATIVE, POSITIVE = range(2)


class BinTest(NamedTuple):
    """A condition on bins: at most `bin`, above it, or missing; or in a set of levels, or not in it.

    A set lists the 0/1 columns of its `levels`, and `column` is the first column of their factor.
    """

    kind: int
    column: int
    bin: int = 0
    levels: tuple[int, ...] = ()


def level_test(first: int, places: Array, *, negated: bool) -> BinTest:
    """The test for some levels of the factor that begins at column `first`, or for all but those."""
    if len(places) == 1:
        return BinTest(AT_MOST if negated else ABOVE, first + int(places[0]))
    return BinTest(NOT_IN if negated else IN, first, 0, tuple(sorted((first + places).tolist())))


@kernel
def _keep_between(codes: Array, low: int, high: int, members: Array, kept: Array) -> int:
    """Write the members whose codes[row] lie from `low` to `high` into `kept`, and return their number."""
    count = 0
    for row in members:
        kept[count] = row
        count += (low <= codes[row]) & (codes[row] <= high)
    return count


class BinnedColumns:
    """Columns cut between their values, column j in `cuts[j]` places. The last bin, `missing`, holds NaN.

    Each of `factors` is the range of 0/1 columns that mark the levels of one categorical column.
    """

    def __init__(self, values: Array, factors: Sequence[range] = ()) -> None:
        self._ordered, self._begins_bin = np.empty(values.T.shape), np.zeros(values.T.shape, bool)
        self.columns = np.empty(values.T.shape, np.uint8)
        step = max(1, BLOCK // len(values))
        for start in range(0, values.shape[1], step):
            self._cut(values, slice(start, start + step))
        self.cuts = self._begins_bin.sum(axis=1)
        self.missing = int(self.cuts.max()) + 1
        self.columns[np.isnan(values.T)] = self.missing
        self.codes = self.columns.T.copy()
        self.factors = np.array([(factor.start, factor.stop) for factor in factors], np.intp).reshape(-1, 2)
        self.factor_of = {column: factor for factor in factors for column in factor}
        self._levels: dict[range, Array] = {}
        self.test_cost = math.log(2 * self.cuts.sum() + 1)  # of choosing a test, in nats

    def _cut(self, values: Array, part: slice) -> None:
        columns, begins_bin = np.ascontiguousarray(values.T[part]), self._begins_bin[part]
        place = np.arange(len(columns))[:, None], _sorting(columns)
        self._ordered[part] = ordered = columns[place]  # NaN sorts last
        begins_bin[:, 1:] = ordered[:, 1:] > ordered[:, :-1]
        for j in np.flatnonzero(begins_bin.sum(axis=1) > MOST_CUTS):
            _limit_cuts(begins_bin[j], ordered[j])
        self.columns[part][place] = begins_bin.cumsum(axis=1, dtype=np.uint8)

    def passing(self, tests: list[BinTest], members: Array) -> Array:
        """The members that pass every test."""
        for test in tests:
            kind, column, cut, _ = test
            if kind in (IN, NOT_IN):
                passes = np.append(self._mask(test), False)
                members = members.compress(
                    passes.take(self._level_codes(self.factor_of[column]).take(members))
                )
                continue
            low, high = ((0, cut), (cut + 1, self.missing - 1), (self.missing, self.missing))[kind]
            kept = np.empty_like(members)
            members = kept[: _keep_between(self.columns[column], low, high, members, kept)]
        return members

    def set_cost(self, test: BinTest) -> float:
        """What choosing a set of levels costs beyond choosing one, in nats."""
        levels = len(self.factor_of[test.column]) + 1 if test.levels else 1
        return math.log(math.comb(levels, len(test.levels))) - math.log(levels)

    def _level_codes(self, factor: range) -> Array:
        """Each row's place in the factor; after the levels come any other value, and then missing."""
        if factor not in self._levels:
            marks = self.columns[factor.start : factor.stop]
            codes = np.where(marks[0] == self.missing, len(factor) + 1, len(factor)).astype(np.int16)
            levels, rows = np.divmod(np.flatnonzero(marks == 1), len(codes))
            codes[rows] = np.where(codes[rows] == len(factor), levels, codes[rows])
            self._levels[factor] = codes
        return self._levels[factor]

    def _mask(self, test: BinTest) -> Array:
        """Which levels of its factor pass a test, and last whether any other value does."""
        factor = self.factor_of[test.column]
        listed = np.zeros(len(factor) + 1, bool)
        listed[np.subtract(test.levels or test.column, factor.start)] = True
        return listed if test.kind in (ABOVE, IN) else ~listed

    def merged(self, tests: list[BinTest]) -> list[BinTest]:
        """The same rule with one test for each factor, and one for each side of a numeric column."""
        kept: dict[range | tuple[int, int], BinTest] = {}
        for test in tests:
            factor = None if test.kind == MISSING else self.factor_of.get(test.column)
            earlier = kept.setdefault(key := factor or (test.column, test.kind), test)
            if earlier is test:
                continue
            if factor is None:
                kept[key] = (max if test.kind == ABOVE else min)(earlier, test)
            else:
                mask = self._mask(earlier) & self._mask(test)
                kept[key] = level_test(factor.start, np.flatnonzero(mask[:-1] != mask[-1]), negated=mask[-1])
        return list(kept.values())

    def threshold(self, test: BinTest) -> float:
        """The number with the fewest digits near the middle of the gap that the test cuts in."""
        first = self._begins_bin[test.column].nonzero()[0][test.bin]
        below, above = self._ordered[test.column, first - 1 : first + 1].tolist()
        middle, slack = below / 2 + above / 2, above / 20 - below / 20
        for digits in range(17):
            rounded = float(f"{middle:.{digits}e}") if abs(middle) > slack else 0.0
            if abs(rounded - middle) <= slack and rounded < above:
                return rounded
        return float(below)


def _sorting(columns: Array) -> Array:
    """The order of each of columns[column, row]. Those of 0 and 1 are many times quicker by radix sort."""
    if columns[-1, 0] in (0, 1) or np.isnan(columns[-1, 0]):
        missing = np.isnan(columns)
        if ((ones := columns == 1) | (columns == 0) | missing).all():
            return np.argsort(ones + np.uint8(2) * missing, axis=1, kind="stable")
    return columns.argsort(axis=1)


def _limit_cuts(begins_bin: Array, ordered: Array) -> None:
    """Of too many cuts, keep those at quantiles and those in the widest gaps."""
    (starts,) = begins_bin.nonzero()
    quantiles = np.searchsorted(starts, np.linspace(0, np.count_nonzero(~np.isnan(ordered)), MOST_CUTS - 30))
    widest = np.argpartition(ordered[starts] - ordered[starts - 1], -30)[-30:]
    begins_bin[:] = False
    begins_bin[starts.take(quantiles, mode="clip")] = begins_bin[starts[widest]] = True
