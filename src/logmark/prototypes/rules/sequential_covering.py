"""Sequential covering: grow a rule from a large pure cell, set aside the rows it covers, and repeat."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.frames.columns import as_column
from logmark._core.validation import check_int
from logmark.prototypes.algorithms.partition import pure_cells, unit_cube
from logmark.prototypes.grouping import factorize_labels, stratified_sample
from logmark.prototypes.preprocessing.feature_selection import relevance
from logmark.prototypes.preprocessing.matrix import as_matrix
from logmark.prototypes.rules.grow import ABOVE, MISSING, BinnedColumns, BinTest, RuleGrower
from logmark.prototypes.rules.rule import Condition, Rule, RuleMatcher

SAMPLE_ROWS = 30_000
# Seeds tried for each rule, and the features that the partition halves.
SEEDS = 3
PARTITION_FEATURES = 6
# A class below this share of the largest is rare.
RARE = 0.02

BinRule = tuple[list[BinTest], int]


def learn_rules(
    values: ArrayLike,
    labels: Any,
    names: Sequence[str],
    *,
    max_rules: int = 30,
    max_conditions: int = 4,
    one_per_class: bool = False,
    categories: Sequence[Any] | None = None,
) -> list[Rule]:
    """Short rules that tell the labels apart, in the units of `values`, where NaN means missing.

    The first rule that a row meets decides it, and the list ends with a default. With `one_per_class`,
    each class gets instead one rule that stands alone, for describing it; a class that nothing sets apart
    gets none. `categories` gives the category that each 0/1 column marks, and None for other columns.

    >>> for rule in learn_rules([[1], [2], [3], [7], [8]], list("aaabb"), ["size"]):
    ...     print(rule)
    IF size > 5 THEN b  (support 2, precision 100.0%)
    ELSE a  (support 3, precision 100.0%)
    """
    values = as_matrix("values", values, missing=True)
    max_rules = check_int("max_rules", max_rules, 1)
    max_conditions = check_int("max_conditions", max_conditions, 1)
    coded = as_column(labels, "labels").codes()
    marks = [None] * len(names) if categories is None else categories
    if not len(values) or values.shape != (len(coded.codes), len(names)) or len(marks) != len(names):
        raise InputError(
            f"{len(coded.codes)} labels and {len(names)} names do not fit values of shape {values.shape}."
        )
    if coded.codes.min() < 0:
        raise InputError(f"The label of row {coded.codes.argmin()} is missing.")
    classes, levels = factorize_labels(coded.codes)
    sample, weights = stratified_sample(classes, SAMPLE_ROWS)
    search = _SequentialCovering(BinnedColumns(values[sample]), classes[sample], weights, max_conditions)

    def condition(test: BinTest) -> Condition:
        name, mark = str(names[test.column]), marks[test.column]
        if test.kind == MISSING:
            return Condition(test.column, name, "is missing")
        if mark is not None:
            return Condition(test.column, name, "is" if test.kind == ABOVE else "is not", mark)
        return Condition(test.column, name, ">" if test.kind == ABOVE else "<=", search.bins.threshold(test))

    def rule(premise: tuple[Condition, ...], label: int, decided: Array) -> Rule:
        right = np.count_nonzero(decided == label)
        return Rule(premise, coded.levels[levels[label]], len(decided), float(right / max(len(decided), 1)))

    rules = search.descriptions() if one_per_class else search.decision_list(max_rules)
    premises = [(tuple(map(condition, sorted(tests, key=_reading_order))), label) for tests, label in rules]
    if one_per_class:
        return [
            rule(premise, label, classes[RuleMatcher([premise])(values) == 0]) for premise, label in premises
        ]
    first = RuleMatcher([premise for premise, _ in premises])(values)
    return [rule(premise, label, classes[first == i]) for i, (premise, label) in enumerate(premises)]


def _reading_order(test: BinTest) -> tuple[int, int]:
    return test.column, -test.kind


class _SequentialCovering:
    """Binned rows with their pure cells, and the two ways to cover them with rules."""

    def __init__(self, bins: BinnedColumns, labels: Array, weights: Array, max_conditions: int) -> None:
        self.bins, self.labels, self.weights, self.max_conditions = bins, labels, weights, max_conditions
        self.all_rows = np.arange(len(labels))
        self.cost = math.log(2 * bins.cuts.sum() + 1)  # of choosing a test, in nats
        # Halving many features at once would leave a cell for each row.
        best = np.arange(len(bins.cuts))
        if len(best) > PARTITION_FEATURES:
            few = stratified_sample(labels, 3000)[0]
            best = np.argsort(-relevance(bins.codes[few], labels[few])[0], kind="stable")[:PARTITION_FEATURES]
        self.cells = pure_cells(unit_cube(bins.codes[:, best].astype(float)), labels)[0]

    def decision_list(self, max_rules: int) -> list[BinRule]:
        rules, left = self._rare_first(max_rules // 4)
        spent = np.zeros(len(self.labels), bool)  # rows of cells that gave no rule
        failures = 0
        while len(rules) < max_rules and failures < 3 and np.ptp(self.labels[left]):
            # Each rule should take its share of the rows that are left.
            m = max(self.weights[left].sum() / (max_rules - len(rules)) / 2, 4)
            found = []
            for label, cell in self._seeds(left[~spent[left]]):
                grower = RuleGrower(self.bins, left, self.labels == label, self.weights, m)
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
                left = self._without(left, covered)
        default = int(np.bincount(self.labels[left], self.weights[left]).argmax())
        return self._without_redundant([*rules, ([], default)])

    def _rare_first(self, most: int) -> tuple[list[BinRule], Array]:
        """A rule for each rare class, before wider rules sweep up its rows. Also returns the rows left."""
        rules, left = [], self.all_rows
        sizes = np.bincount(self.labels, self.weights)
        rare = [
            int(label) for label in np.argsort(-sizes, kind="stable") if sizes[label] < RARE * sizes.max()
        ]
        for label in rare[:most]:
            for _, cell in self._seeds(left[self.labels[left] == label]):
                grower = RuleGrower(self.bins, left, self.labels == label, self.weights, sizes[label])
                tests, covered = grower.grow(self._centre(cell), self.max_conditions)
                if tests and self._is_significant(grower, tests, covered, first_of_class=False):
                    rules.append((tests, label))
                    left = self._without(left, covered)
        return rules, left

    def descriptions(self) -> list[BinRule]:
        rules = []
        for label in np.unique(self.labels):
            positive = self.labels == label
            grower = RuleGrower(
                self.bins, self.all_rows, positive, self.weights, self.weights[positive].sum()
            )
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
            label = int(np.bincount(self.labels[cell]).argmax())
            seeds.append((label, cell))
            members = members[self.labels[members] != label]
        return seeds

    def _without(self, members: Array, covered: Array) -> Array:
        stays = np.ones(len(self.labels), bool)
        stays[covered] = False
        return members.compress(stays.take(members))

    def _centre(self, cell: Array) -> Array:
        return np.asarray(np.sort(self.bins.codes[cell], axis=0, kind="stable")[len(cell) // 2])

    def _is_significant(
        self, grower: RuleGrower, tests: list[BinTest], covered: Array, first_of_class: bool
    ) -> bool:
        """A likelihood-ratio test, corrected for the size of the search. The rule's class must also lead."""
        right, wrong = grower.tally(covered)
        if first_of_class and not wrong and math.isclose(right, grower.positive_weight):
            return True
        if grower.log_likelihood_ratio(covered) <= (1 + len(tests)) / 2 * self.cost:
            return False
        return bool(right >= np.bincount(self.labels[covered], self.weights[covered]).max())

    def _without_redundant(self, rules: list[BinRule]) -> list[BinRule]:
        """Drop each rule whose rows the later rules get right as often."""
        decided, left = [], self.all_rows
        for tests, _ in rules:
            decided.append(self.bins.passing(tests, left))
            left = self._without(left, decided[-1])
        kept = rules[-1:]
        fallback = np.full(len(self.labels), rules[-1][1])
        for (tests, label), rows in zip(rules[-2::-1], decided[-2::-1], strict=True):
            truth, weights = self.labels[rows], self.weights[rows]
            if weights[truth == label].sum() > weights[truth == fallback[rows]].sum():
                kept.insert(0, (tests, label))
                fallback[self.bins.passing(tests, self.all_rows)] = label
        return kept
