"""RPA and IRPA (Han, Kim and Yoon, 2006)."""

from typing import Any, Self

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.estimators import fitted_columns, read_labels, unchanged_on_failure
from logmark._core.frames.columns import as_table
from logmark.prototypes.algorithms.partition_averaging import Prototypes, fit_irpa, fit_rpa, update_irpa
from logmark.prototypes.estimators.point_base import BasePointClassifier
from logmark.prototypes.grouping import factorize_labels
from logmark.prototypes.preprocessing.scaling import Scaling


class RPAClassifier(BasePointClassifier):
    """Recursive partition averaging: halve the space until each cell holds one class, and keep the means.

    It needs no tuning and fits in one quick pass, but with many features it stores most of the rows.
    `IRPAClassifier` stores far fewer, and `PrototypeClassifier` is more accurate.

    Parameters
    ----------
    select_features : bool
        Split and measure only on the features that carry information about the class.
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

    def __init__(self, *, select_features: bool = False, n_jobs: int | None = None) -> None:
        self.select_features = select_features
        self.n_jobs = n_jobs

    def _fit(self, rows: Array, labels: Array, class_of: Array) -> None:
        rows = self._scaled(rows)
        prototypes, weights = fit_rpa(rows, labels, self.select_features)
        self._store(prototypes, np.sqrt(weights), rows, labels, class_of)


class IRPAClassifier(RPAClassifier):
    """Incremental RPA: of RPA's prototypes, from the largest down, keep those that raise the accuracy.

    Use it for the smallest model without choosing a budget, or to learn batch by batch with `partial_fit`.
    Parameters and attributes are those of `RPAClassifier`.

    Examples
    --------
    >>> model = IRPAClassifier().partial_fit([[0], [2]], ["low", "low"])
    >>> model.partial_fit([[7], [8]], ["high", "high"]).predict([[3], [6]]).tolist()
    ['low', 'high']
    """

    def _fit(self, rows: Array, labels: Array, class_of: Array) -> None:
        rows = self._scaled(rows)
        prototypes, weights = fit_irpa(rows, labels, self.select_features)
        self._store(prototypes, np.sqrt(weights), rows, labels, class_of)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn more rows, which may bring new classes and categories. The old rows are not needed.

        `classes` is optional: classes named in it get a column in `predict_proba` before they are seen.
        """
        with unchanged_on_failure(self):
            if self.__sklearn_is_fitted__():
                self._update(X, y)
            else:
                self.fit(X, y)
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
        self.classes_, self.class_indices_ = merged, codes[self.class_indices_]
        return codes[len(both) - len(classes) :]

    def _update(self, X: Any, y: Any) -> None:
        table = as_table(X)
        columns = fitted_columns(self, table)
        classes, codes = read_labels(y, len(table))
        if not len(table):
            return
        codes = self._add_classes(classes)[codes]
        labels, class_of = factorize_labels(np.concatenate([self.class_indices_, codes]))
        point_labels, labels = np.split(labels, [len(self.class_indices_)])
        self.encoding_ = self.encoding_.extended(columns)
        self.n_rows_seen_ += len(table)
        rows, share = self._matrix(columns), len(table) / self.n_rows_seen_
        added = rows.shape[1] - len(self.metric_)
        points = np.pad(self.scaling_.undo(self.points_), ((0, 0), (0, added)))
        self.scaling_ = self.scaling_.widened(Scaling.of(rows, self.encoding_.is_category), share)
        rows = self.scaling_.apply(rows)
        known = Prototypes(self.scaling_.apply(points), point_labels, self.prototype_counts_)
        prototypes, weights = update_irpa(
            known, np.pad(self.metric_**2, (0, added)), rows, labels, self.select_features
        )
        offset, inverse_temperature, power = (
            self.distance_offset_,
            self.inverse_temperature_,
            self.prior_power_,
        )
        self._store(prototypes, np.sqrt(weights), rows, labels, class_of)
        self.distance_offset_ = offset + share * (self.distance_offset_ - offset)
        self.inverse_temperature_ = inverse_temperature + share * (
            self.inverse_temperature_ - inverse_temperature
        )
        self.prior_power_ = power + share * (self.prior_power_ - power)
