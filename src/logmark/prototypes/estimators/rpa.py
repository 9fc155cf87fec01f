"""RPA and IRPA (Han, Kim and Yoon, 2006)."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.estimators import fitted_columns, read_labels, unchanged_on_failure
from logmark._core.frames.columns import as_table
from logmark.prototypes.algorithms.calibration import recalibrate
from logmark.prototypes.algorithms.held_out import leave_one_out
from logmark.prototypes.algorithms.partition_averaging import Prototypes, fit_irpa, fit_rpa, update_irpa
from logmark.prototypes.estimators.point_base import BasePointClassifier
from logmark.prototypes.grouping import factorize_labels
from logmark.prototypes.preprocessing.scaling import Scaling
from logmark.prototypes.preprocessing.weights import (
    Weights,
    read_class_weights,
    read_sample_weights,
    weighted_rows,
)


class RPAClassifier(BasePointClassifier):
    """Recursive partition averaging: halve the space until each cell holds one class, and keep the means.

    It needs no tuning and fits in one quick pass, but with many features it stores most of the rows.
    `IRPAClassifier` stores far fewer, and `PrototypeClassifier` is more accurate.

    Parameters
    ----------
    select_features : bool
        Split and measure only on the features that carry information about the class.
    class_weight : dict, "balanced" or None
        How much a row of each class matters. "balanced" makes the classes matter equally.
    n_jobs : int or None
        Threads for prediction.

    Attributes
    ----------
    prototypes_, prototype_labels_, prototype_counts_
        Each prototype in the data's own units, its class, and the number of rows behind it.
    feature_importances_
        The information-gain weight of each column. They sum to 1.

    Examples
    --------
    >>> RPAClassifier().fit([[0], [2], [7], [8]], ["low", "low", "high", "high"]).prototypes_
    array([[1. ],
           [7.5]])
    """

    def __init__(
        self, *, select_features: bool = False, class_weight: Any = None, n_jobs: int | None = None
    ) -> None:
        self.select_features = select_features
        self.class_weight = class_weight
        self.n_jobs = n_jobs

    _learn = staticmethod(fit_rpa)
    # Cells are split around each row of another class, so their counts give away a left-out row's label.
    _weighs_counts = False

    def _fit(self, rows: Array, labels: Array, weights: Weights, class_of: Array) -> None:
        kept, weights = weights.without_light_rows(labels)
        examples = Prototypes(self._scaled(rows)[kept], labels[kept], weights.counts)
        prototypes, information = self._learn(examples, weights.classes, self.select_features)
        self._store_calibrated(prototypes, np.sqrt(information), examples, weights, class_of)


class IRPAClassifier(RPAClassifier):
    """Incremental RPA: of RPA's prototypes, from the largest down, keep those that raise the accuracy.

    Those kept are then refined by a few passes of GLVQ. Use it for the smallest model without choosing a
    budget, or to learn batch by batch with `partial_fit`. Parameters and attributes are those of
    `RPAClassifier`.

    Examples
    --------
    >>> model = IRPAClassifier().partial_fit([[0], [2]], ["low", "low"])
    >>> model.partial_fit([[7], [8]], ["high", "high"]).predict([[3], [6]]).tolist()
    ['low', 'high']
    """

    _learn = staticmethod(fit_irpa)
    _weighs_counts = True

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn more rows, which may bring new classes and categories. The old rows are not needed.

        `classes` is optional: classes named in it get a column in `predict_proba` before they are seen.
        """
        with unchanged_on_failure(self):
            if self.__sklearn_is_fitted__():
                self._update(X, y, sample_weight)
            else:
                self._fit_table(X, y, sample_weight, final=False)
            if classes is not None:
                self._add_classes(read_labels(classes, len(classes))[0])
            self._predictor = self._build_predictor()
        return self

    def _add_classes(self, classes: Array) -> Array:
        """Merge classes into `classes_`, and return the index of each."""
        both = [*self.classes_.tolist(), *classes.tolist()]
        merged, codes = read_labels(np.array(both, object), len(both))
        if merged.dtype == object and object not in (self.classes_.dtype, classes.dtype):
            raise InputError(f"The labels mix text and numbers: {both[0]!r} before, and now {both[-1]!r}.")
        self.calibration_ = self.calibration_.reordered(codes[: len(self.classes_)], len(merged))
        self.classes_, self.class_indices_ = merged, codes[self.class_indices_]
        return codes[len(both) - len(classes) :]

    def _update(self, X: Any, y: Any, sample_weight: Any) -> None:
        table = as_table(X)
        columns = fitted_columns(self, table)
        classes, codes = read_labels(y, len(table))
        sample_weights = read_sample_weights(sample_weight, len(table))
        if not len(table):
            return
        codes, known = self._add_classes(classes)[codes], len(self.class_indices_)
        every = np.append(self.class_indices_, codes)
        sizes = np.bincount(every, np.append(self.prototype_counts_, sample_weights), len(self.classes_))
        class_weights = read_class_weights(self.class_weight, self.classes_.tolist(), sizes, final=False)
        used = weighted_rows(sample_weights, class_weights, codes)
        if not len(codes := codes[used]):
            return
        labels, class_of = factorize_labels(np.append(self.class_indices_, codes))
        weights = Weights.of(sample_weights[used], class_weights[class_of], sizes[class_of])
        self.encoding_ = self.encoding_.extended(columns)
        self.n_rows_seen_ += len(codes)
        self._learn_batch(self._matrix(columns)[used], labels[known:], weights, labels[:known], class_of)

    def _learn_batch(
        self, rows: Array, labels: Array, weights: Weights, point_labels: Array, class_of: Array
    ) -> None:
        counts = self.prototype_counts_ if weights.unit == 1 else self.prototype_counts_ / weights.unit
        share = weights.counts.sum() / (weights.counts.sum() + counts.sum())
        added = rows.shape[1] - len(self.metric_)
        points = np.pad(self.scaling_.undo(self.points_), ((0, 0), (0, added)))
        self.scaling_ = self.scaling_.widened(Scaling.of(rows, self.encoding_.is_category), share)
        known = Prototypes(self.scaling_.apply(points), point_labels, counts)
        batch = Prototypes(self.scaling_.apply(rows), labels, weights.counts)
        prototypes, information = update_irpa(
            known, np.pad(self.metric_**2, (0, added)), batch, weights.classes, self.select_features
        )
        self._store(prototypes, np.sqrt(information), weights, class_of)
        earlier = np.bincount(point_labels, counts, len(class_of)) * weights.classes
        held = leave_one_out(batch.points, labels, weights, prototypes, self.metric_)
        before = replace(self.calibration_, priors=self.calibration_.priors[class_of])
        self.calibration_ = recalibrate(before, earlier, held).reordered(class_of, len(self.classes_))
