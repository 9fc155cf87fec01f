"""Sequential covering: grow a rule from a large pure cell, set aside the rows it covers, and repeat."""

import math

import numpy as np

from logmark._core.arrays import Array
from logmark.prototypes.algorithms.partition import pure_cells, unit_cube
from logmark.prototypes.grouping import sample_evidence, stratified_sample
from logmark.prototypes.preprocessing.feature_selection import relevance
from logmark.prototypes.rules.binning import BinTest
from logmark.prototypes.rules.grow import BinnedExamples, RuleGrower

# Seeds tried for each rule, and the features that the partition halves.
SEEDS = 3
PARTITION_FEATURES = 6
# Covering stops after this many rounds in a row whose seeds give no rule.
PATIENCE = 2
# A class below this share of the largest is rare.
RARE = 0.02

BinRule = tuple[list[BinTest], int]


class SequentialCovering:
    """Binned rows with their pure cells, and the two ways to cover them with rules."""

    def __init__(self, examples: BinnedExamples, max_conditions: int) -> None:
        self.examples, self.max_conditions = examples, max_conditions
        self.bins, self.labels, self.weights, evidence = bins, labels, _, _ = examples
        self.all_rows = np.arange(len(labels))
        # Halving many features at once would leave a cell for each row.
        best = np.arange(len(bins.cuts))
        if len(best) > PARTITION_FEATURES:
            few, counts = stratified_sample(labels, 3000, evidence)
            information = relevance(
                bins.codes[few], labels[few], sample_evidence(labels[few], counts, len(labels))
            )[0]
            best = np.argsort(-information, kind="stable")[:PARTITION_FEATURES]
        self.cells = pure_cells(unit_cube(bins.codes[:, best].astype(float)), labels)[0]

    def decision_list(self, max_rules: int) -> list[BinRule]:
        rules, left = self._rare_first(max_rules // 4)
        spent = np.zeros(len(self.labels), bool)  # rows of cells that gave no rule
        failures = 0
        while len(rules) < max_rules and failures < PATIENCE and np.ptp(self.labels[left]):
            # Each rule should take its share of the rows that are left.
            m = max(self.weights[left].sum() / (max_rules - len(rules)) / 2, 4)
            found = []
            for label, cell in self._seeds(left[~spent[left]]):
                grower = RuleGrower(self.examples, left, label, m)
                tests, covered = grower.grow(self._centre(cell), self.max_conditions)
                first_of_class = label not in [known for _, known in rules]
                if tests and self._is_significant(grower, tests, covered, first_of_class):
                    found.append((grower.m_estimate(covered) - grower.prior, tests, label, covered))
                else:
                    spent[cell] = True
            failures = 0 if found else failures + 1
            if found:
                _, tests, label, covered = max(found, key=lambda each: each[0])
                if len(covered) == len(left):
                    break
                rules.append((tests, label))
                left = self.examples.without(left, covered)
        return self._without_redundant([*rules, ([], self.examples.leader(left))])

    def _rare_first(self, most: int) -> tuple[list[BinRule], Array]:
        """A rule for each rare class, before wider rules sweep up its rows. Also returns the rows left."""
        rules, left = [], self.all_rows
        sizes = np.bincount(self.labels, self.weights)
        rare = [
            int(label) for label in np.argsort(-sizes, kind="stable") if 0 < sizes[label] < RARE * sizes.max()
        ]
        for label in rare[:most]:
            for _, cell in self._seeds(left[self.labels[left] == label]):
                grower = RuleGrower(self.examples, left, label, sizes[label])
                tests, covered = grower.grow(self._centre(cell), self.max_conditions)
                if tests and self._is_significant(grower, tests, covered, first_of_class=False):
                    rules.append((tests, label))
                    left = self.examples.without(left, covered)
        return rules, left

    def descriptions(self) -> list[BinRule]:
        rules = []
        for label in np.unique(self.labels):
            positive = self.labels == label
            grower = RuleGrower(self.examples, self.all_rows, label, self.weights[positive].sum())
            own = np.flatnonzero(positive)
            seeds = [own, *(cell for _, cell in self._seeds(own))]
            grown = [grower.grow(self._centre(cell), self.max_conditions) for cell in seeds]
            if tests := max(grown, key=lambda each: (grower.m_estimate(each[1]), -len(each[0])))[0]:
                rules.append((tests, int(label)))
        return rules

    def _seeds(self, members: Array) -> list[tuple[int, Array]]:
        """The largest pure cell of each class among the members, for the few classes with the largest."""
        seeds: list[tuple[int, Array]] = []
        while len(members) and len(seeds) < SEEDS:
            cells = self.cells[members]
            cell = members[cells == np.bincount(cells, self.weights[members]).argmax()]
            label = int(np.bincount(self.labels[cell], self.weights[cell]).argmax())
            seeds.append((label, cell))
            members = members[self.labels[members] != label]
        return seeds

    def _centre(self, cell: Array) -> Array:
        return np.asarray(np.sort(self.bins.codes[cell], axis=0, kind="stable")[len(cell) // 2])

    def _is_significant(
        self, grower: RuleGrower, tests: list[BinTest], covered: Array, first_of_class: bool
    ) -> bool:
        """A likelihood-ratio test, corrected for the size of the search. The rule's class must also lead."""
        right, wrong = grower.tally(covered)
        if (
            first_of_class
            and not wrong
            and not any(test.levels for test in tests)
            and math.isclose(right, grower.positive_weight)
        ):
            return True
        cost = (1 + len(tests)) / 2 * self.bins.test_cost + sum(map(self.bins.set_cost, tests))
        if grower.log_likelihood_ratio(covered) <= cost:
            return False
        return bool(right >= np.bincount(self.labels[covered], self.weights[covered]).max())

    def _without_redundant(self, rules: list[BinRule]) -> list[BinRule]:
        """Drop each rule whose rows the later rules get right as often."""
        decided, left = [], self.all_rows
        for tests, _ in rules:
            decided.append(self.bins.passing(tests, left))
            left = self.examples.without(left, decided[-1])
        kept = rules[-1:]
        fallback = np.full(len(self.labels), rules[-1][1])
        for (tests, label), rows in zip(rules[-2::-1], decided[-2::-1], strict=True):
            truth, weights = self.labels[rows], self.weights[rows]
            if weights[truth == label].sum() > weights[truth == fallback[rows]].sum():
                kept.insert(0, (tests, label))
                fallback[self.bins.passing(tests, self.all_rows)] = label
        return kept
