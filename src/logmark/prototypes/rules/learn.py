"""Learning rules from a matrix, and putting them in the data's own names and units."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.frames.columns import as_column
from logmark._core.validation import check_int
from logmark.prototypes.grouping import cell_counts, sample_evidence, stratified_sample
from logmark.prototypes.preprocessing.matrix import as_matrix
from logmark.prototypes.preprocessing.weights import Weights, weigh_examples
from logmark.prototypes.rules.binning import ABOVE, IN, MISSING, BinnedColumns, BinTest
from logmark.prototypes.rules.grow import BinnedExamples
from logmark.prototypes.rules.rule import Condition, Rule, RuleMatcher
from logmark.prototypes.rules.sequential_covering import SequentialCovering
from logmark.prototypes.rules.subgroups import with_subgroups

SAMPLE_ROWS = 30_000


class LearnedRules(NamedTuple):
    """Each rule's conditions and label, and counts[rule, label]: the observations that it decided."""

    premises: list[tuple[Condition, ...]]
    labels: Array
    counts: Array

    def as_rules(self, classes: Sequence[Any], weights: Weights) -> list[Rule]:
        """`classes` names the labels."""
        return [
            Rule(premise, classes[label], weights.as_given(own.sum()).item(), float(own[label] / own.sum()))
            for premise, label, own in zip(*self, strict=True)
        ]

    def probabilities(self, weights: Weights) -> Array:
        """P[rule, label]: the weighted shares, after adding one row that is divided as all rows are.

        What that takes from a class goes to the widest rule, where the rows that narrow ones miss will fall.
        """
        votes = self.counts * weights.classes
        totals, sizes = votes.sum(axis=0), votes.sum(axis=1)
        votes += totals / totals.sum()
        votes[sizes.argmax()] += np.maximum(totals - sizes / (sizes + 1) @ votes, 0)
        # A rule's own class leads even where the counts tie.
        votes[np.arange(len(votes)), self.labels] = votes.max(axis=1) * (1 + 1e-9)
        return np.asarray(votes / votes.sum(axis=1, keepdims=True))


def learn_rules(
    values: ArrayLike,
    labels: Any,
    names: Sequence[str],
    *,
    max_rules: int = 30,
    max_conditions: int = 4,
    one_per_class: bool = False,
    categories: Sequence[Any] | None = None,
    sample_weight: Any = None,
    class_weight: Any = None,
) -> list[Rule]:
    """Short rules that tell the labels apart, in the units of `values`, where NaN means missing.

    The first rule that a row meets decides it, and the list ends with a default. With `one_per_class`,
    each class gets instead one rule that stands alone, for describing it; a class that nothing sets apart
    gets none. `categories` gives the category that each 0/1 column marks, and None for other columns.
    Adjacent 0/1 columns of one name are the levels of one column, and may be tested as a set.
    The weights are as in `RuleClassifier`.

    >>> for rule in learn_rules([[1], [2], [3], [7], [8]], list("aaabb"), ["size"]):
    ...     print(rule)
    IF size > 5 THEN b  (support 2, precision 100.0%)
    ELSE a  (support 3, precision 100.0%)
    """
    values = as_matrix("values", values, missing=True)
    coded = as_column(labels, "labels").codes()
    marks = [None] * len(names) if categories is None else categories
    if not len(values) or values.shape != (len(coded.codes), len(names)) or len(marks) != len(names):
        raise InputError(
            f"{len(coded.codes)} labels and {len(names)} names do not fit values of shape {values.shape}."
        )
    if coded.codes.min() < 0:
        raise InputError(f"The label of row {coded.codes.argmin()} is missing.")
    used, classes, weights, levels = weigh_examples(coded.codes, coded.levels, sample_weight, class_weight)
    found = fit_rules(values[used], classes, weights, names, marks, max_rules, max_conditions, one_per_class)
    return found.as_rules([coded.levels[level] for level in levels], weights)


def fit_rules(
    values: Array,
    labels: Array,
    weights: Weights,
    names: Sequence[str],
    marks: Sequence[Any],
    max_rules: int,
    max_conditions: int,
    one_per_class: bool = False,
) -> LearnedRules:
    """Search a sample of the rows for rules, and count all rows under them."""
    max_rules = check_int("max_rules", max_rules, 1)
    max_conditions = check_int("max_conditions", max_conditions, 1)
    sample, counts = stratified_sample(labels, SAMPLE_ROWS, weights.counts)
    rows, own = values[sample], labels[sample]
    bins = BinnedColumns(rows, _factors(rows, names, marks))
    votes, evidence = counts * weights.classes[own], sample_evidence(own, counts, len(labels))
    examples = BinnedExamples(bins, own, votes, votes if np.array_equal(votes, evidence) else evidence)
    search, classes = SequentialCovering(examples, max_conditions), len(weights.classes)
    if one_per_class:
        rules = search.descriptions()
    else:
        rules = with_subgroups(search.decision_list(max_rules), examples, max_rules, max_conditions)
    premises = [
        tuple(_condition(test, bins, names, marks) for test in sorted(tests, key=_reading_order))
        for tests, _ in rules
    ]
    chosen = np.array([label for _, label in rules], np.intp)
    if one_per_class:
        met = [RuleMatcher([premise])(values) == 0 for premise in premises]
        table = [cell_counts(labels[meets], weights.counts[meets], classes) for meets in met]
        return LearnedRules(premises, chosen, np.array(table))
    cells = RuleMatcher(premises)(values).astype(np.intp) * classes + labels
    counts = cell_counts(cells, weights.counts, len(rules) * classes).reshape(len(rules), classes)
    votes = counts * weights.classes
    leads = votes[np.arange(len(rules)), chosen] == votes.max(
        axis=1
    )  # in the sample, it may only have seemed to
    return LearnedRules(premises, np.where(leads, chosen, votes.argmax(axis=1)), counts)


def _factors(rows: Array, names: Sequence[str], marks: Sequence[Any]) -> list[range]:
    """The runs of three or more 0/1 columns that share a name, and of which a row has at most one."""
    factors = []
    for (_, is_marked), run in groupby(range(len(names)), lambda j: (names[j], marks[j] is not None)):
        if is_marked and len(columns := list(run)) > 2:
            part = rows[:, columns[0] : columns[-1] + 1]
            ones, zeros = np.count_nonzero(part == 1, axis=1), np.count_nonzero(part == 0, axis=1)
            coded = (ones <= 1) & (ones + zeros == len(columns))
            if np.isnan(part[~coded]).all() and len({marks[j] for j in columns}) == len(columns):
                factors.append(range(columns[0], columns[-1] + 1))
    return factors


def _condition(test: BinTest, bins: BinnedColumns, names: Sequence[str], marks: Sequence[Any]) -> Condition:
    name, mark = str(names[test.column]), marks[test.column]
    if test.kind == MISSING:
        return Condition(test.column, name, "is missing")
    if test.levels:
        columns = tuple(sorted(test.levels, key=lambda j: (isinstance(marks[j], str), marks[j])))
        operator = "in" if test.kind == IN else "not in"
        return Condition(columns[0], name, operator, tuple(marks[j] for j in columns), columns)
    if mark is not None:
        return Condition(test.column, name, "is" if test.kind == ABOVE else "is not", mark)
    return Condition(test.column, name, ">" if test.kind == ABOVE else "<=", bins.threshold(test))


def _reading_order(test: BinTest) -> tuple[int, int]:
    return test.column, -test.kind
