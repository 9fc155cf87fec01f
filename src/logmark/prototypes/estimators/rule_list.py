"""The classifier that is a short list of rules."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.frames.times import round_time
from logmark.prototypes.display.result_frames import frame_of
from logmark.prototypes.estimators.base import TableClassifier
from logmark.prototypes.preprocessing.weights import Weights
from logmark.prototypes.rules.learn import fit_rules
from logmark.prototypes.rules.rule import Condition, RuleMatcher

if TYPE_CHECKING:
    import polars as pl


class CompiledRules(NamedTuple):
    match: RuleMatcher
    labels: Array


class RuleClassifier(TableClassifier):
    """Short IF-THEN rules in the data's own column names and units. The first rule that a row meets decides.

    Use it when people must read or check the model.

    Parameters
    ----------
    max_rules : int
        The most rules before the default. Learning stops sooner when no further rule beats chance.
    max_conditions : int
        The most conditions in a rule.
    class_weight : dict, "balanced" or None
        How much a row of each class matters. "balanced" makes the classes matter equally.
    n_jobs : int or None
        Threads for prediction.

    Attributes
    ----------
    rules_ : list of Rule
        In order, each with its support and precision. The last is the default.
    class_counts_, probabilities_
        By rule and class: the training rows that it decided, and what `predict_proba` gives.

    Examples
    --------
    >>> model = RuleClassifier().fit({"age": [1, 3, 7, 9]}, ["young", "young", "old", "old"])
    >>> [rule.text for rule in model.rules_]
    ['IF age <= 5 THEN young', 'ELSE old']
    """

    _predictor: CompiledRules

    def __init__(
        self,
        max_rules: int = 30,
        *,
        max_conditions: int = 4,
        class_weight: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.class_weight = class_weight
        self.n_jobs = n_jobs

    def _fit(self, rows: Array, labels: Array, weights: Weights, class_of: Array) -> None:
        names, classes = [self.encoding_.names[i] for i in self.encoding_.sources], self.classes_.tolist()
        found = fit_rules(
            rows, labels, weights, names, self.encoding_.categories, self.max_rules, self.max_conditions
        )
        self.rules_ = [
            replace(rule, conditions=tuple(self._dated(c, rows) for c in rule.conditions))
            for rule in found.as_rules([classes[index] for index in class_of], weights)
        ]
        self.class_counts_ = np.zeros((len(self.rules_), len(classes)), found.counts.dtype)
        self.probabilities_ = np.zeros(self.class_counts_.shape)
        self.class_counts_[:, class_of] = weights.as_given(found.counts)
        self.probabilities_[:, class_of] = found.probabilities(weights)

    def _dated(self, condition: Condition, rows: Array) -> Condition:
        kind = self.encoding_.times.get(self.encoding_.sources[condition.column])
        if not kind or condition.value is None:
            return condition
        return replace(condition, value=round_time(condition.value, rows[:, condition.column], kind))

    def _build_predictor(self) -> CompiledRules:
        classes = self.classes_.tolist()
        labels = np.array([classes.index(rule.label) for rule in self.rules_])
        return CompiledRules(RuleMatcher([rule.conditions for rule in self.rules_]), labels)

    def apply(self, X: Any) -> Array:
        """The index into `rules_` of the rule that decides each row."""
        self._check_fitted()
        return self._map(X, self._predictor.match)

    def predict(self, X: Any) -> Array:
        """The class of the first rule that each row meets."""
        decided = self.apply(X)
        return np.asarray(self.classes_.take(self._predictor.labels).take(decided))

    def predict_proba(self, X: Any) -> Array:
        """The classes' shares of the training rows that the same rule decided, smoothed by one row."""
        decided = self.apply(X)
        return np.asarray(self.probabilities_.take(decided, axis=0))

    def rule_table(self) -> "pl.DataFrame":
        """A Polars frame of the rules: `rule`, `conditions`, `label`, `support` and `precision`."""
        self._check_fitted()
        return frame_of(
            {
                "rule": np.arange(len(self.rules_)),
                "conditions": np.array([rule.premise or "otherwise" for rule in self.rules_]),
                "label": self.classes_[self._predictor.labels],
                "support": np.array([rule.support for rule in self.rules_]),
                "precision": np.array([rule.precision for rule in self.rules_]),
            }
        )

    def explain(self, X: Any) -> "pl.DataFrame":
        """For each row: its `prediction`, and the `rule` that decided it as in `rule_table`."""
        rules = self.rule_table()[self.apply(X)].rename({"label": "prediction"})
        return rules.select("prediction", "rule", "conditions", "support", "precision")

    def summary(self) -> str:
        """The rules, one to a line."""
        self._check_fitted()
        count = len(self.rules_) - 1
        rules = "1 rule" if count == 1 else f"{count} rules"
        head = f"RuleClassifier: {rules} and a default, from {self.n_rows_seen_:,} rows."
        return "\n".join([head, *(f"{rule}{self._raised(i)}" for i, rule in enumerate(self.rules_))])

    def _raised(self, index: int) -> str:
        """The class that a rule makes more likely, if it is not the one that the rule predicts."""
        counts, totals = self.class_counts_[index], self.class_counts_.sum(axis=0)
        shares, usual = counts / (counts.sum() or 1), totals / totals.sum()
        raised = int(np.argmax(shares - usual))
        if raised == self._predictor.labels[index] or shares[raised] <= usual[raised]:
            return ""
        here, overall = 100 * shares[raised], 100 * usual[raised]
        return f"  {self.classes_[raised]}: {here:.3g}%, against {overall:.3g}% overall"
