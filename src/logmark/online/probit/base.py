"""What OnlineProbit and AdaptiveProbit share: learning and predicting classes."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, ModelFileError, listing
from logmark._core.estimator_bases import ClassifierMixin
from logmark._core.estimators import read_labels, read_weights
from logmark._core.validation import check_float, check_int
from logmark.online.features import class_labels as labels
from logmark.online.features.cells import checked_row
from logmark.online.linear import batches
from logmark.online.linear.learner import MOST_WEIGHT, OnlineLearner, Targets, exclusive
from logmark.online.linear.state import LinearState


class ProbitBase(ClassifierMixin, OnlineLearner):  # type: ignore[misc]
    _labels: list[Any]  # these two are as in `ClassCoding`
    _order: list[Any]

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn more rows. A batch may hold one class only; `classes` can name all in advance."""
        self._learn(X, y, sample_weight, classes)
        return self

    @exclusive
    def progressive_proba(
        self, X: Any, y: Any, delay: int = 0, *, sample_weight: Any = None, classes: Any = None
    ) -> Array:
        """Learn the rows, and return P(positive) for each as predicted before its label was learned.

        With more than two classes, the result has a column for each, in the order of `classes_`.
        With a delay, a row's label arrives only after that many more rows have been predicted.
        All labels have been learned when the call returns.
        """
        before, delay = getattr(self, "n_rows_seen_", 0), check_int("delay", delay)
        (positive,), table = self._learn(X, y, sample_weight, classes, delay, ("probability",))
        coding, rows = self._ready[1], len(positive)
        if len(coding.classes) == 2:
            return positive  # type: ignore[no-any-return]
        learned = (
            np.arange(rows + 1)
            if sample_weight is None
            else np.append(0, read_weights(sample_weight, rows) > 0).cumsum()
        )
        learned = np.append(np.zeros(min(delay, rows)), learned)[:rows]
        return coding.probabilities(positive, table, before + learned)  # type: ignore[no-any-return]

    @exclusive
    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, in the order of `classes_`."""
        (state, source), coding = self._open(X), self._prepared()[1]
        (positive,), table = batches.predict(state, source, ("probability",))
        if len(coding.classes) == 2:
            return np.column_stack([1 - positive, positive])
        return coding.probabilities(positive, table, state.rows_seen)  # type: ignore[no-any-return]

    @exclusive
    def predict(self, X: Any) -> Array:
        classes = self._prepared()[1].classes
        if len(classes) == 2:
            return labels.as_array(classes)[(self._predict(X, "probability")[0] > 0.5).astype(np.intp)]  # type: ignore[no-any-return]
        return np.asarray(labels.as_array(classes)[self.predict_proba(X).argmax(axis=1)])

    def learn_one(self, x: Mapping[Any, Any], y: Any, w: float = 1.0) -> None:
        """Learn one row, given as a dict of column names and values, with weight `w`."""
        if w != 1.0:
            w = check_float("w", w, 0, MOST_WEIGHT)
        with self._lock:  # a decorator would add a tenth to the time
            try:
                state, coding = self._ready
                code = coding.codes[y]
            except (AttributeError, KeyError, TypeError):
                if w or hasattr(self, "_state"):
                    self._learn([checked_row(x)], [y], [w])
            else:
                state.learn_one(x, code, w)

    def predict_proba_one(self, x: Mapping[Any, Any]) -> dict[Any, float]:
        """The probability of each class for one dict. It works before any learning too."""
        with self._lock:
            state, coding = self._prepared()
            positive, classes = state.predict_one(x), coding.classes
            if len(classes) == 2:
                return {classes[0]: 1.0 - positive, classes[1]: positive}
            if len(state.bias) == len(classes):
                (answers,) = state.row_answers.tolist()
                return {label: answers[member] for label, member in coding.members.items()}
            table = state.row_answers if state.classes else None
            proba = coding.probabilities(np.array([positive]), table, state.rows_seen)
        return dict(zip(classes, proba[0].tolist(), strict=True))

    def predict_one(self, x: Mapping[Any, Any]) -> Any:
        proba = self.predict_proba_one(x)
        return max(proba, key=proba.__getitem__)

    @property
    def classes_(self) -> Array:
        """The labels in sorted order. Of two, the second is the positive one."""
        return labels.as_array(self._labels if len(self._labels) > 2 else labels.pair(self._labels))

    def _subject(self) -> str:
        classes = self._prepared()[1].classes
        return (
            f"for {len(classes):,} classes"
            if len(classes) > 2
            else f"for {classes[1]!r} against {classes[0]!r}"
        )

    def _coding(self) -> labels.ClassCoding:
        if not hasattr(self, "_state"):
            return labels.ClassCoding([], [])
        if max(len(self._order), 2) != (len(self._state.bias) if self._state.classes else 2):
            raise ModelFileError("The model is damaged: its parts differ in their number of classes.")
        return labels.ClassCoding(self._labels, self._order)

    def _targets(self, state: LinearState, y: Any, weights: Array, classes: Any) -> Targets:
        found, codes = read_labels(y, len(weights))
        declared = [] if classes is None else read_labels(classes, len(classes))[0].tolist()
        order = seen = labels.merged(getattr(self, "_labels", []), [*declared, *found.tolist()])
        before = getattr(self, "_order", [])
        if len(seen) > 2:
            _check_many_classes(state, seen)
            order = _in_order_of_arrival(before, found.tolist(), codes[weights > 0])
        coding = labels.ClassCoding(seen, order)
        swapped = len(before) == 1 and coding.codes[before[0]] != self._coding().codes[before[0]]
        if swapped and not state.settings.symmetric:
            raise InputError(
                f"The priors need to know from the start that {coding.classes[1]!r} is the positive class: "
                f"pass classes={seen!r} to the first partial_fit."
            )
        values = np.array([coding.codes.get(label, 1.0) for label in found.tolist()])[codes]
        return Targets(values, {"_labels": seen, "_order": order}, swapped, len(order) * (len(order) > 2))


def _check_many_classes(state: LinearState, seen: list[Any]) -> None:
    if state.mixture:
        raise InputError(
            "Only binary classification is supported by an adaptive model, but the labels are "
            f"{listing(seen)}. The plain OnlineProbit takes any number."
        )
    if not state.settings.symmetric:
        raise InputError(
            f"base_rate and the means of priors are for two classes, but the labels are {listing(seen)}."
        )


def _in_order_of_arrival(before: list[Any], found: list[Any], codes: Array) -> list[Any]:
    """The labels that have members, once rows with these indices into `found` are learned."""
    if set(found) <= set(before):
        return before
    first = np.full(len(found), len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    order = list(dict.fromkeys([*before, *(found[i] for i in first.argsort() if first[i] < len(codes))]))
    return labels.merged([], order[:2]) + order[2:]
