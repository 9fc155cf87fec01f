"""Subgroup discovery within a rule list: rules that change the odds, even if not the prediction.

Sequential covering keeps only rules that correct mistakes. It has no use for a factor that raises a risk
from 1% to 40%, and it can stop early where its seeds are poor.
"""

from dataclasses import dataclass

import numpy as np

from logmark._core.arrays import Array
from logmark.prototypes.rules.binning import BinTest
from logmark.prototypes.rules.grow import BinnedExamples, RuleGrower
from logmark.prototypes.rules.level_sets import log_likelihood
from logmark.prototypes.rules.sequential_covering import BinRule

# What a split's log-likelihood ratio must exceed, in nats, beyond the cost of choosing its test.
MARGIN = 2.0


@dataclass
class _Node:
    """A rule with the rows that it decides, and its most significant subgroup, if any."""

    tests: list[BinTest]
    label: int
    rows: Array
    statistic: float = 0.0
    subgroup: list[BinTest] | None = None


def with_subgroups(
    rules: list[BinRule], examples: BinnedExamples, max_rules: int, max_conditions: int
) -> list[BinRule]:
    """Split rules, best first, while one more test finds rows where another class is significantly commoner.

    Such a subgroup becomes a rule just before the one that it came from.
    """
    if len(rules) > max_rules:
        return rules
    nodes, left = [], np.arange(len(examples.labels))
    for tests, label in rules:
        nodes.append(
            _searched(_Node(tests, label, examples.bins.passing(tests, left)), examples, max_conditions)
        )
        left = examples.without(left, nodes[-1].rows)
    while len(nodes) <= max_rules:
        place = max(range(len(nodes)), key=lambda i: nodes[i].statistic)
        if not (parent := nodes[place]).subgroup:
            break
        inside = examples.bins.passing(parent.subgroup, parent.rows)
        parts = (parent.subgroup, inside), (parent.tests, examples.without(parent.rows, inside))
        nodes[place : place + 1] = (
            _searched(_Node(tests, examples.leader(rows), rows), examples, max_conditions)
            for tests, rows in parts
        )
    return [(node.tests, node.label) for node in nodes]


def _searched(node: _Node, examples: BinnedExamples, max_conditions: int) -> _Node:
    """Try the best test for each other class, by a likelihood-ratio test with a Bonferroni bound."""
    observed = np.bincount(examples.labels.take(node.rows), examples.evidence.take(node.rows))
    others = [int(label) for label in np.flatnonzero(observed) if label != node.label]
    needed = examples.bins.test_cost + np.log(max(len(others), 1)) + MARGIN
    for label in others:
        if -log_likelihood(observed[label], observed.sum() - observed[label]) <= needed:
            continue  # not even a perfect split would do
        grower = RuleGrower(examples, node.rows, label, 0)
        if not (test := grower.best_test()):
            continue
        tests = examples.bins.merged([*node.tests, test])
        statistic = grower.split_statistic(examples.bins.passing([test], node.rows))
        statistic -= examples.bins.set_cost(test)
        if len(tests) <= max_conditions and statistic > max(needed, node.statistic):
            node.statistic, node.subgroup = statistic, tests
    return node
