"""Growing one rule around a seed, on columns cut into bins."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit import kernel

MOST_CUTS = 254
AT_MOST, ABOVE, MISSING = range(3)


class Test(NamedTuple):
    """A condition on bins: at most `bin`, above it, or missing."""

    kind: int
    column: int
    bin: int


@kernel
def _keep_between(codes: Array, low: int, high: int, members: Array, kept: Array) -> int:
    count = 0
    for row in members:
        kept[count] = row
        count += (low <= codes[row]) & (codes[row] <= high)
    return count


class Bins:
    """Columns cut between their values. The last bin, `missing`, holds NaN."""

    def __init__(self, values: Array) -> None:
        self.gaps = [_gaps(column) for column in values.T]
        self.missing = max(len(gaps) for gaps in self.gaps) + 1
        self.codes = np.empty(values.shape, np.uint8)
        for j, (column, gaps) in enumerate(zip(values.T, self.gaps, strict=True)):
            self.codes[:, j] = np.where(np.isnan(column), self.missing, np.searchsorted(gaps[:, 0], column))
        self.columns = np.ascontiguousarray(self.codes.T)
        self.is_cut = np.arange(self.missing) < np.array([[len(gaps)] for gaps in self.gaps])

    def passing(self, tests: list[Test], members: Array) -> Array:
        """The members that pass every test."""
        for kind, column, cut in tests:
            low, high = ((0, cut), (cut + 1, self.missing - 1), (self.missing, self.missing))[kind]
            kept = np.empty_like(members)
            members = kept[: _keep_between(self.columns[column], low, high, members, kept)]
        return members

    def threshold(self, test: Test) -> float:
        """The number with the fewest digits near the middle of the gap that the test cuts in."""
        below, above = map(float, self.gaps[test.column][test.bin])
        middle, slack = below / 2 + above / 2, above / 20 - below / 20
        for digits in range(17):
            rounded = float(f"{middle:.{digits}e}") if abs(middle) > slack else 0.0
            if abs(rounded - middle) <= slack and rounded < above:
                return rounded
        return below


def _gaps(column: Array) -> Array:
    """Pairs of neighbouring values to cut between: all of them, or those at quantiles and the widest."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    lower = np.arange(len(values) - 1)
    if len(lower) > MOST_CUTS:
        quantiles = np.searchsorted(counts.cumsum(), np.linspace(0, counts.sum(), MOST_CUTS - 30))
        widest = np.argpartition(np.diff(values), -30)[-30:]
        lower = np.union1d(np.minimum(quantiles, lower[-1]), widest)
    return np.column_stack([values[lower], values[lower + 1]])


@kernel
def _count(codes: Array, members: Array, wanted: Array, weights: Array, counts: Array, passed: Array) -> None:
    """Weigh the unwanted (0) and wanted (1) members that pass each test: passed[side, kind, column, bin]."""
    missing = counts.shape[2] - 1
    for row in members:
        side, weight = int(wanted[row]), weights[row]
        for j in range(codes.shape[1]):
            counts[side, j, codes[row, j]] += weight
    for side in range(2):
        for j in range(codes.shape[1]):
            below = above = 0.0
            for cut in range(missing):
                below += counts[side, j, cut]
                passed[side, AT_MOST, j, cut] = below
                passed[side, ABOVE, j, missing - 1 - cut] = above
                above += counts[side, j, missing - 1 - cut]
            passed[side, MISSING, j, 0] = counts[side, j, missing]


@dataclass
class Grower:
    """The search for one rule that tells the `wanted` rows from the other `members`.

    A rule's quality is its precision after adding `caution` rows that are wanted as often as the members
    are (the m-estimate), so a larger caution asks for wider rules.
    """

    bins: Bins
    members: Array
    wanted: Array
    weights: Array
    caution: float

    def __post_init__(self) -> None:
        self.wanted_weight, others = self.tally(self.members)
        self.prior = self.wanted_weight / (self.wanted_weight + others)

    def tally(self, members: Array) -> tuple[float, float]:
        wrong, right = np.bincount(self.wanted.take(members), self.weights.take(members), 2)
        return right, wrong

    def quality(self, tests: list[Test]) -> float:
        return float(self._estimate(*self.tally(self.bins.passing(tests, self.members))))

    def evidence(self, tests: list[Test]) -> float:
        """The log-likelihood ratio, in nats, of the rule's precision against the members' own."""
        covered = self.bins.passing(tests, self.members)
        right = int(self.wanted[covered].sum())
        prior = np.count_nonzero(self.wanted.take(self.members)) / len(self.members)
        sides = (right, prior), (len(covered) - right, 1 - prior)
        return sum(count * math.log(count / len(covered) / share) for count, share in sides if count)

    def grow(self, seed: Array, most: int) -> list[Test]:
        """Add the tests that gain most information and keep the seed's bins, then prune and retune them."""
        cuts, known = np.arange(self.bins.missing), (seed != self.bins.missing)[:, None]
        is_cut = self.bins.is_cut & known
        allowed = np.stack(
            [is_cut & (cuts >= seed[:, None]), is_cut & (cuts < seed[:, None]), ~known & (cuts == 0)]
        )
        tests: list[Test] = []
        covered = self.members
        while len(tests) < most:
            right, wrong = self.tally(covered)
            if not (right and wrong):
                break
            others, kept = self._passed(covered)
            gain = kept * np.log((kept + 1e-9) / (kept + others + 1e-9) * (right + wrong) / right) * allowed
            if gain.max() < 1e-6:
                break
            tests.append(_best(gain))
            covered = self.bins.passing(tests[-1:], covered)
        return self._retune(tests)

    def _retune(self, tests: list[Test]) -> list[Test]:
        """Given the other tests, move each to its best cut, or drop it if it adds next to nothing."""
        for test in tests[::-1]:
            place = tests.index(test)
            rest = tests[:place] + tests[place + 1 :]
            covered = self.bins.passing(rest, self.members)
            others, kept = self._passed(covered)[:, test.kind, test.column]
            quality = self._estimate(kept, others)
            if test.kind != MISSING:
                moved = _best((quality * self.bins.is_cut[test.column])[None, None]).bin
                tests[place] = test._replace(bin=moved)
            if quality[tests[place].bin] <= self._estimate(*self.tally(covered)) + 0.002 * (1 - self.prior):
                tests = rest
        return tests

    def _estimate(self, right: Array | float, wrong: Array | float) -> Array:
        return np.asarray((right + self.caution * self.prior) / (right + wrong + self.caution))

    def _passed(self, members: Array) -> Array:
        width, cuts = self.bins.is_cut.shape
        counts, passed = np.zeros((2, width, cuts + 1)), np.zeros((2, 3, width, cuts))
        _count(self.bins.codes, members, self.wanted, self.weights, counts, passed)
        return passed


def _best(scores: Array) -> Test:
    """The test of highest score; of equally good cuts of its column, the middle one."""
    line, cut = divmod(int(scores.argmax()), scores.shape[2])
    kind, column = divmod(line, scores.shape[1])
    (tied,) = (scores[kind, column] == scores[kind, column, cut]).nonzero()
    return Test(kind, column, int(tied[len(tied) // 2]))
