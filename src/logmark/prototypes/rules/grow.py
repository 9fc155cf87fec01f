"""Growing one rule around a seed, on binned columns: FOIL's information gain, then the m-estimate."""

import math
from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel

MOST_CUTS = 254
BLOCK = 200_000  # values sorted at once
AT_MOST, ABOVE, MISSING = range(3)
NEGATIVE, POSITIVE = range(2)
START, STOP = range(2)


class BinTest(NamedTuple):
    """A condition on bins: at most `bin`, above it, or missing."""

    kind: int
    column: int
    bin: int


@kernel
def _keep_between(codes: Array, low: int, high: int, members: Array, kept: Array) -> int:
    """Write the members whose codes[row] lie from `low` to `high` into `kept`, and return their number."""
    count = 0
    for row in members:
        kept[count] = row
        count += (low <= codes[row]) & (codes[row] <= high)
    return count


class BinnedColumns:
    """Columns cut between their values, column j in `cuts[j]` places. The last bin, `missing`, holds NaN."""

    def __init__(self, values: Array) -> None:
        self._ordered, self._begins_bin = np.empty(values.T.shape), np.zeros(values.T.shape, bool)
        self.columns = np.empty(values.T.shape, np.uint8)
        step = max(1, BLOCK // len(values))
        for start in range(0, values.shape[1], step):
            self._cut(values, slice(start, start + step))
        self.cuts = self._begins_bin.sum(axis=1)
        self.missing = int(self.cuts.max()) + 1
        self.columns[np.isnan(values.T)] = self.missing
        self.codes = self.columns.T.copy()

    def _cut(self, values: Array, part: slice) -> None:
        columns, begins_bin = np.ascontiguousarray(values.T[part]), self._begins_bin[part]
        place = np.arange(len(columns))[:, None], columns.argsort(axis=1)
        self._ordered[part] = ordered = columns[place]  # NaN sorts last
        begins_bin[:, 1:] = ordered[:, 1:] > ordered[:, :-1]
        for j in np.flatnonzero(begins_bin.sum(axis=1) > MOST_CUTS):
            _limit_cuts(begins_bin[j], ordered[j])
        self.columns[part][place] = begins_bin.cumsum(axis=1, dtype=np.uint8)

    def passing(self, tests: list[BinTest], members: Array) -> Array:
        """The members that pass every test."""
        for kind, column, cut in tests:
            low, high = ((0, cut), (cut + 1, self.missing - 1), (self.missing, self.missing))[kind]
            kept = np.empty_like(members)
            members = kept[: _keep_between(self.columns[column], low, high, members, kept)]
        return members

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


def _limit_cuts(begins_bin: Array, ordered: Array) -> None:
    """Of too many cuts, keep those at quantiles and those in the widest gaps."""
    (starts,) = begins_bin.nonzero()
    quantiles = np.searchsorted(starts, np.linspace(0, np.count_nonzero(~np.isnan(ordered)), MOST_CUTS - 30))
    widest = np.argpartition(ordered[starts] - ordered[starts - 1], -30)[-30:]
    begins_bin[:] = False
    begins_bin[starts.take(quantiles, mode="clip")] = begins_bin[starts[widest]] = True


@kernel
def _count(codes: Array, first: int, members: Array, positive: Array, weights: Array, counts: Array) -> None:
    """Histogram codes[row, column] of the members into counts[NEGATIVE or POSITIVE, column - first, bin]."""
    for row in members:
        side, weight, own = int(positive[row]), weights[row], codes[row, first:]
        for j in range(counts.shape[1]):
            counts[side, j, own[j]] += weight


@kernel
def _best_test(
    counts: Array, cut_ranges: Array, m: float, prior: float, tied: Array
) -> tuple[int, int, int, float]:
    """The kind, column, bin and gain of the best test; of equally good cuts of a column, the middle one.

    counts[NEGATIVE or POSITIVE, column, bin] are weights, and cut_ranges[kind, column, START or STOP] the
    cuts to try. The gain is FOIL's or, given an `m`, that in the m-estimate. `tied` is scratch.
    """
    missing, right, wrong = counts.shape[2] - 1, 0.0, 0.0
    for cut in range(missing + 1):
        right, wrong = right + counts[POSITIVE, 0, cut], wrong + counts[NEGATIVE, 0, cut]
    before = (right + m * prior) / (right + wrong + m)
    best_kind, best_column, best_bin, best = 0, 0, 0, 0.0
    for kind in range(3):
        for j in range(counts.shape[1]):
            low, high = cut_ranges[kind, j, START], cut_ranges[kind, j, STOP]
            kept, others, ties = 0.0, 0.0, 0
            # Bins join from the side that passes, up to the last cut that is allowed.
            for step in range(0 if low >= high else missing - 1 - low if kind == ABOVE else high):
                cut = missing - 2 - step if kind == ABOVE else step
                joined = missing if kind == MISSING else cut + kind
                kept, others = kept + counts[POSITIVE, j, joined], others + counts[NEGATIVE, j, joined]
                if not low <= cut < high:
                    continue
                after = (kept + m * prior) / (kept + others + m)
                gain = after - before
                if not m:  # log(x) <= x - 1 spares most logarithms
                    gain = kept * math.log(after / before) if kept * gain > best * before else 0.0
                if gain > best:
                    best, tied[0], ties = gain, cut, 1
                elif ties and gain == best:
                    tied[ties] = cut
                    ties += 1
            if ties:
                best_kind, best_column, best_bin = kind, j, tied[(ties - (kind == ABOVE)) // 2]
    return best_kind, best_column, best_bin, best


class RuleGrower:
    """The search for one rule that tells the `positive` rows from the other `members`.

    Rules are judged by the m-estimate (Cestnik, 1990): the precision after adding `m` rows that are
    positive as often as the members are. A larger `m` asks for wider rules.
    """

    def __init__(
        self, bins: BinnedColumns, members: Array, positive: Array, weights: Array, m: float
    ) -> None:
        self.bins, self.members, self.positive, self.weights = bins, members, positive, weights
        self.m, self._ties = float(m), np.empty(MOST_CUTS + 1, np.intp)
        self._counts = self._counted(members, 0, len(bins.cuts))
        others, self.positive_weight = self._counts[:, 0].sum(axis=1).tolist()
        self.prior = self.positive_weight / (self.positive_weight + others)

    def tally(self, covered: Array) -> tuple[float, float]:
        """The weights of the true positives and of the false positives."""
        wrong, right = np.bincount(self.positive.take(covered), self.weights.take(covered), 2).tolist()
        return right, wrong

    def m_estimate(self, covered: Array) -> float:
        right, wrong = self.tally(covered)
        return float((right + self.m * self.prior) / (right + wrong + self.m))

    def log_likelihood_ratio(self, covered: Array) -> float:
        """The log-likelihood ratio, in nats, of a rule's precision against the members' own."""
        right = np.count_nonzero(self.positive.take(covered))
        prior = np.count_nonzero(self.positive.take(self.members)) / len(self.members)
        sides = (right, prior), (len(covered) - right, 1 - prior)
        return sum(count * math.log(count / len(covered) / share) for count, share in sides if count)

    def grow(self, seed: Array, most: int) -> tuple[list[BinTest], Array]:
        """Add the tests that gain most information and keep the seed's bins, then prune and retune them.

        Also returns the members that pass.
        """
        absent = seed == self.bins.missing
        cut_ranges = np.zeros((3, len(seed), 2), np.intp)
        cut_ranges[AT_MOST, :, START], cut_ranges[AT_MOST, :, STOP] = seed, self.bins.cuts
        cut_ranges[ABOVE, :, STOP], cut_ranges[MISSING, :, STOP] = seed * ~absent, absent
        tests: list[BinTest] = []
        covered = [self.members]  # before each test
        while len(tests) < most:
            counts = self._counted(covered[-1], 0, len(seed)) if tests else self._counts
            kind, column, cut, gain = _best_test(counts, cut_ranges, 0.0, 0.0, self._ties)
            if gain < 1e-6:
                break
            tests.append(BinTest(kind, column, cut))
            covered.append(self.bins.passing(tests[-1:], covered[-1]))
        kept: list[BinTest] = []
        for test, before in zip(tests[::-1], covered[-2::-1], strict=True):
            kept[:0] = self._refit_test(test, self.bins.passing(kept, before))
        return kept, self.bins.passing(kept, self.members)

    def _refit_test(self, test: BinTest, covered: Array) -> list[BinTest]:
        """A test at its best cut for the rows that the others cover, unless it adds next to nothing."""
        cut_ranges = np.zeros((3, 1, 2), np.intp)
        cut_ranges[test.kind, 0, STOP] = 1 if test.kind == MISSING else self.bins.cuts[test.column]
        counts = self._counted(covered, test.column, 1)
        _, _, cut, gain = _best_test(counts, cut_ranges, self.m, self.prior, self._ties)
        return [BinTest(test.kind, test.column, cut)] if gain > 0.002 * (1 - self.prior) else []

    def _counted(self, members: Array, first: int, width: int) -> Array:
        counts = np.zeros((2, width, self.bins.missing + 1))
        _count(self.bins.codes, first, members, self.positive, self.weights, counts)
        return counts
