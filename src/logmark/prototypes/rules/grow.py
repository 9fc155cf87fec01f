"""Growing one rule around a seed, on binned columns: FOIL's information gain, then the m-estimate."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel
from logmark.prototypes.rules.binning import (
    ABOVE,
    AT_MOST,
    MISSING,
    MOST_CUTS,
    NEGATIVE,
    POSITIVE,
    BinnedColumns,
    BinTest,
)
from logmark.prototypes.rules.level_sets import best_level_set, log_likelihood

START, STOP = range(2)


class BinnedExamples(NamedTuple):
    """Binned rows, and for each its label, its weight, and the observations that it is worth as evidence."""

    bins: BinnedColumns
    labels: Array
    weights: Array
    evidence: Array

    def leader(self, members: Array) -> int:
        """The class with most weight among the members."""
        return int(np.bincount(self.labels.take(members), self.weights.take(members)).argmax())

    def without(self, members: Array, covered: Array) -> Array:
        stays = np.ones(len(self.labels), bool)
        stays[covered] = False
        return members.compress(stays.take(members))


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
    """The search for one rule that tells the rows of a class, the positives, from the other `members`.

    Rules are judged by the m-estimate (Cestnik, 1990): the precision after adding `m` rows that are
    positive as often as the members are. A larger `m` asks for wider rules.
    """

    def __init__(self, examples: BinnedExamples, members: Array, label: int, m: float) -> None:
        bins, labels, self.weights, self.evidence = examples
        self.bins, self.members, self.positive = bins, members, labels == label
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

    def _observed(self, covered: Array) -> Array:
        return np.bincount(self.positive.take(covered), self.evidence.take(covered), 2)

    @cached_property
    def _observations(self) -> Array:
        """Of negatives and of positives among the members."""
        if self.evidence is self.weights:
            return np.asarray(self._counts[:, 0].sum(axis=1))
        return self._observed(self.members)

    def log_likelihood_ratio(self, covered: Array) -> float:
        """The log-likelihood ratio, in nats, of a rule's precision against the members' own."""
        inside, priors = (
            self._observed(covered).tolist(),
            (self._observations / self._observations.sum()).tolist(),
        )
        return log_likelihood(*inside) - sum(
            n * math.log(p) for n, p in zip(inside, priors, strict=True) if n
        )

    def split_statistic(self, covered: Array) -> float:
        """The log-likelihood ratio of two rates, for the covered members and the rest, against one."""
        inside, whole = self._observed(covered), self._observations
        return float(log_likelihood(*inside) + log_likelihood(*(whole - inside)) - log_likelihood(*whole))

    def best_test(self) -> BinTest | None:
        """The one test that gains most information, with no seed to keep."""
        cut_ranges = np.zeros((3, len(self.bins.cuts), 2), np.intp)
        cut_ranges[:MISSING, :, STOP], cut_ranges[MISSING, :, STOP] = self.bins.cuts, 1
        return self._next_test(self._counts, cut_ranges)

    def _next_test(self, counts: Array, cut_ranges: Array) -> BinTest | None:
        kind, column, cut, gain = _best_test(counts, cut_ranges, 0.0, 0.0, self._ties)
        if len(self.bins.factors):
            least = max(gain * (1 + 1e-9), 1e-6)
            if test := best_level_set(counts, self.bins.factors, self._evidence_per_weight, least):
                return test
        return BinTest(kind, column, cut) if gain >= 1e-6 else None

    @cached_property
    def _evidence_per_weight(self) -> Array:
        return np.asarray(self._observations / np.maximum(self._counts[:, 0].sum(axis=1), 1e-300))

    def grow(self, seed: Array, most: int) -> tuple[list[BinTest], Array]:
        """Add the tests that gain most information and keep the seed's bins, then prune and retune them.

        A set of levels need not keep the seed. Also returns the members that pass.
        """
        absent = seed == self.bins.missing
        cut_ranges = np.zeros((3, len(seed), 2), np.intp)
        cut_ranges[AT_MOST, :, START], cut_ranges[AT_MOST, :, STOP] = seed, self.bins.cuts
        cut_ranges[ABOVE, :, STOP], cut_ranges[MISSING, :, STOP] = seed * ~absent, absent
        tests: list[BinTest] = []
        covered = [self.members]  # before each test
        while len(tests) < most:
            counts = self._counted(covered[-1], 0, len(seed)) if tests else self._counts
            if not (test := self._next_test(counts, cut_ranges)):
                break
            tests.append(test)
            covered.append(self.bins.passing(tests[-1:], covered[-1]))
        kept: list[BinTest] = []
        for test, before in zip(tests[::-1], covered[-2::-1], strict=True):
            kept[:0] = self._refit_test(test, self.bins.passing(kept, before))
        return self.bins.merged(kept), self.bins.passing(kept, self.members)

    def _refit_test(self, test: BinTest, covered: Array) -> list[BinTest]:
        """A test at its best cut for the rows that the others cover, unless it adds next to nothing."""
        least = 0.002 * (1 - self.prior)
        if test.levels:
            gain = self.m_estimate(self.bins.passing([test], covered)) - self.m_estimate(covered)
            return [test] if gain > least else []
        cut_ranges = np.zeros((3, 1, 2), np.intp)
        cut_ranges[test.kind, 0, STOP] = 1 if test.kind == MISSING else self.bins.cuts[test.column]
        counts = self._counted(covered, test.column, 1)
        _, _, cut, gain = _best_test(counts, cut_ranges, self.m, self.prior, self._ties)
        return [BinTest(test.kind, test.column, cut)] if gain > least else []

    def _counted(self, members: Array, first: int, width: int) -> Array:
        counts = np.zeros((2, width, self.bins.missing + 1))
        _count(self.bins.codes, first, members, self.positive, self.weights, counts)
        return counts
