"""Recognising whole sequences, with one model for each class."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import scipy  # its submodules load on first use
from sklearn.base import BaseEstimator, ClassifierMixin, clone

from logmark._core.arrays import Array
from logmark._core.errors import InputError, listing
from logmark._core.estimators import read_labels
from logmark._core.parallel import map_ordered
from logmark._core.progress import Progress, tracking
from logmark.hmm.data.inputs import gather
from logmark.hmm.data.sequences import Sequences
from logmark.hmm.estimators.arguments import check_arguments
from logmark.hmm.estimators.base import BaseHMM
from logmark.hmm.estimators.checked_attributes import UnfittedError
from logmark.hmm.estimators.gaussian_hmm import GaussianHMM
from logmark.hmm.fitting.fit import encode_data, fit_encoded
from logmark.hmm.fitting.partitions import Partitions
from logmark.hmm.summary import counted


class HMMClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Labels a sequence by the class whose model explains it best: for words, gestures or sessions.

    estimator: the model to copy for each class; by default five left-to-right Gaussian states.
    by, random_state: if given, they replace the estimator's. n_jobs: threads, across the classes.

    Learns `classes_`, `estimators_` and `class_prior_`, the share of training sequences in each class.
    """

    def __init__(
        self,
        estimator: BaseHMM | None = None,
        *,
        by: str | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: Progress = False,
    ) -> None:
        self.estimator = estimator
        self.by = by
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"progress": self.progress is True}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)

    def _template(self) -> BaseHMM:
        if not isinstance(self.estimator, BaseHMM | None):
            raise InputError(f"estimator must be one of logmark's HMMs, not {type(self.estimator).__name__}.")
        model: BaseHMM = (
            GaussianHMM(5, left_to_right=True) if self.estimator is None else clone(self.estimator)
        )
        overrides = {"by": self.by, "random_state": self.random_state}
        model.set_params(**{name: value for name, value in overrides.items() if value is not None})
        return model

    def fit(self, X: Any, y: Any, lengths: Any = None, sample_weight: Any = None) -> Self:
        """`y` has a label for each sequence, in order of first appearance, or one for each row.

        `sample_weight` says how many times each sequence counts.
        """
        template = self._template()
        check_arguments(template)
        encoding, partitions = encode_data(template, Partitions([gather(X, lengths, None, sample_weight)]))
        data = _without_empty(partitions.items[0])
        classes, labels = _labels(y, data)

        def fit_class(code: int) -> BaseHMM:
            model: BaseHMM = clone(template)
            try:
                fit_encoded(model, Partitions([data.subset(labels == code)]), encoding)
            except InputError as error:
                raise InputError(f"Class {classes.tolist()[code]!r}: {error}") from None
            return model

        models = []
        with tracking(self.progress, "Fitting classes", len(classes)) as advance:
            for model in map_ordered(fit_class, range(len(classes)), self.n_jobs):
                models.append(model)
                advance(len(models))
        self.classes_ = classes
        self.estimators_ = models
        self.class_prior_ = np.bincount(labels, data.weights) / data.total(np.ones(len(labels)))
        self.n_features_in_ = len(encoding.names)
        return self

    def _read(self, X: Any, lengths: Any) -> Sequences:
        if not hasattr(self, "estimators_"):
            raise UnfittedError("This HMMClassifier is not fitted: call fit first.")
        first = self.estimators_[0]._parameters()
        # A symbol that one class never showed only rules that class out.
        shared = replace(first, encoding=replace(first.encoding, unseen=()))
        return _without_empty(shared.read(gather(X, lengths)))

    def _scores(self, data: Sequences) -> Array:
        models = [estimator._parameters() for estimator in self.estimators_]
        return np.column_stack(
            list(map_ordered(lambda m: data.scores(m.chain, m.family, 1), models, self.n_jobs))
        )

    def _log_posteriors(self, data: Sequences) -> Array:
        joint = self._scores(data) + np.log(self.class_prior_)
        best = joint.max(axis=1)
        if best.min() == -np.inf:
            raise InputError(
                f"Sequence {best.argmin()} is impossible in every class. Fit with a prior, such as "
                "emissionprob_prior=1.1, so that what a class has not shown stays possible."
            )
        return np.asarray(scipy.special.log_softmax(joint, axis=1))

    def log_likelihoods(self, X: Any, lengths: Any = None) -> Array:
        """Of each sequence under each class's model: (sequences, classes)."""
        return self._scores(self._read(X, lengths))

    def predict_log_proba(self, X: Any, lengths: Any = None) -> Array:
        return self._log_posteriors(self._read(X, lengths))

    def predict_proba(self, X: Any, lengths: Any = None) -> Array:
        """(sequences, classes). On long sequences these are usually too near 0 and 1."""
        return np.asarray(np.exp(self.predict_log_proba(X, lengths)))

    def predict(self, X: Any, lengths: Any = None) -> Array:
        """A label for each sequence."""
        best = self.predict_log_proba(X, lengths).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def score(self, X: Any, y: Any, lengths: Any = None) -> float:
        """The share of sequences labelled rightly."""
        data = self._read(X, lengths)
        classes, labels = _labels(y, data)
        return float(np.mean(self.classes_[self._log_posteriors(data).argmax(axis=1)] == classes[labels]))

    def summary(self) -> str:
        if not hasattr(self, "estimators_"):
            raise UnfittedError("This HMMClassifier is not fitted: call fit first.")
        first = self.estimators_[0]
        return (
            f"HMMClassifier: a {type(first).__name__} with {counted(first.n_components, 'state')} on "
            f"{counted(self.n_features_in_, 'column')} for each class.\n"
            f"Classes: {listing(self.classes_.tolist(), 20)}."
        )


def _without_empty(data: Sequences) -> Sequences:
    if data.n_empty:
        raise InputError("An empty sequence cannot be classified.")
    return data


def _labels(y: Any, data: Sequences) -> tuple[Array, Array]:
    count = 0 if y is None else len(y)
    if count not in (len(data), len(data.X)):
        raise InputError(f"There are {counted(len(data), 'sequence')}, but y has {counted(count, 'label')}.")
    classes, labels = read_labels(y, count)
    if count == len(data):
        return classes, labels
    by_row = labels if data.rows is None else labels[data.rows]
    labels = by_row[data.bounds[:-1]]
    if (np.repeat(labels, np.diff(data.bounds)) != by_row).any():
        raise InputError(
            "y has a label for each row, but it changes within a sequence. Pass lengths, or set `by`."
        )
    return classes, labels
