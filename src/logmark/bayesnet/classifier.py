"""A Bayesian network as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from logmark._core.arrays import Array
from logmark._core.estimators import fitted_columns, read_labels, remember_columns, unchanged_on_failure
from logmark._core.frames.columns import as_table
from logmark._core.validation import check_choice, generator
from logmark.bayesnet.bayesian_network import BayesianNetwork
from logmark.bayesnet.calibration import TemperatureScaling, fit_calibration
from logmark.bayesnet.dag import Arc
from logmark.bayesnet.data.encoding import DEFAULT_BINS, Bins, discover_all, encode_all
from logmark.bayesnet.data.variables import Variable, declared
from logmark.bayesnet.inference.exact import ExactQuery, ImpossibleEvidenceError
from logmark.bayesnet.parameters.priors import MARGINAL, Prior
from logmark.bayesnet.structure.structure_learner import StructureLearner
from logmark.bayesnet.structure.tan import augmenting_tree


class BayesNetClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Classify with a network over the columns and the class.

    Use it for categories, gaps in the data, and probabilities that can be explained. Numeric columns are
    binned. A missing cell, or a category that `fit` never saw, is unobserved. A count that it never saw is
    read as the nearest one.

    structure: "naive" (the class is each column's only parent), "tan" (and one other column: tree-augmented
        naive Bayes, Friedman, Geiger and Goldszmidt, 1997), or "learned" (a search, with the class first).
    method, scoring, max_parents: for a learned structure, as `method`, `score` and `max_parents` in
        `learn_structure`.
    prior, bins: as in `BayesianNetwork`, but a number of bins is a maximum, and cuts are supervised.
    calibrate: temper the network's posteriors, which count correlated columns twice, so that probabilities
        match rates. "auto" does so under the default prior.

    After `fit`, `network_` is the network and `target_` the name of its class node.
    """

    def __init__(
        self,
        structure: str = "tan",
        *,
        method: str = "aco",
        scoring: str = "k2",
        max_parents: int | None = 3,
        prior: Prior = MARGINAL,
        bins: Bins = DEFAULT_BINS,
        calibrate: bool | str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.structure = structure
        self.method = method
        self.scoring = scoring
        self.max_parents = max_parents
        self.prior = prior
        self.bins = bins
        self.calibrate = calibrate
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        check_choice("structure", self.structure, ("learned", "naive", "tan"))
        check_choice("calibrate", self.calibrate, ("auto", True, False))
        table = as_table(X)
        with unchanged_on_failure(self):
            remember_columns(self, table)
            self.classes_, labels = read_labels(y, len(table))
            self.target_ = "class"
            while self.target_ in table.names:
                self.target_ += "_"
            target = declared(self.target_, self.classes_)
            variables, codes = discover_all(table, self.bins, labels)
            variables.append(target)
            network = BayesianNetwork(
                self._arcs(variables, codes), nodes=[*table.names, self.target_], prior=self.prior
            )
            estimator = network._learner().fit_coded(variables, codes, self.n_jobs)
            self.network_ = network
            self._calibration: TemperatureScaling | None = None
            if self._calibrates and len(self.classes_) > 1:
                totals = estimator.row_totals(network._definition.counts.values())
                self._calibration = fit_calibration(network._definition.packed(), totals, codes, self.n_jobs)
        return self

    @property
    def _calibrates(self) -> bool:
        default_prior = isinstance(self.prior, str) and self.prior == MARGINAL
        return default_prior if self.calibrate == "auto" else bool(self.calibrate)

    def _arcs(self, variables: list[Variable], codes: Array) -> list[Arc]:
        names, sizes = [each.name for each in variables], [len(each.states) for each in variables]
        naive = [(self.target_, name) for name in names[:-1]]
        if self.structure == "naive":
            return naive
        if self.structure == "tan":
            return naive + [(names[parent], names[child]) for parent, child in augmenting_tree(codes, sizes)]
        learner = StructureLearner(
            method=self.method,
            score=self.scoring,
            forbidden=[(name, self.target_) for name in names[:-1]],
            max_parents=self.max_parents,
            n_jobs=self.n_jobs,
        )
        return learner.learn(names, codes.copy(), sizes, generator(self.random_state))

    def predict_proba(self, X: Any) -> Array:
        if "network_" not in vars(self):  # scikit-learn's check alone takes longer than a small batch
            check_is_fitted(self)
        table, network = as_table(X), self.network_
        codes = np.full((self.n_features_in_ + 1, len(table)), -1, np.int16)
        variables = [network._definition.variable(name) for name in network.nodes[:-1]]
        for node, own in enumerate(encode_all(fitted_columns(self, table), variables, lenient=True)):
            codes[node] = own
        packed, calibration = network._definition.packed(), self._calibration
        if calibration and codes[:-1].min(initial=0) >= 0:
            packed, calibration = calibration.for_complete_rows(packed), None
        query = ExactQuery(packed, kept=[len(variables)], memory_limit=network.memory_limit)
        answer = query.answer(codes, n_jobs=self.n_jobs)
        if answer.log_evidence.min(initial=0) == -np.inf:
            raise ImpossibleEvidenceError(
                f"Row {answer.log_evidence.argmin()} (counting from 0) is impossible in every class. "
                "Fit with a prior above 0."
            )
        if calibration:
            calibration.apply(answer.joint, codes[:-1])
        return answer.joint

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def summary(self) -> str:
        check_is_fitted(self)
        return (
            f"BayesNetClassifier ({self.structure}), {len(self.classes_)} classes\n{self.network_.summary()}"
        )
