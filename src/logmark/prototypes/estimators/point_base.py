"""Classifiers whose prototypes are points: the search, and probabilities from it."""

from typing import Any, NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark.prototypes.algorithms.calibration import calibrate, probabilities
from logmark.prototypes.algorithms.partition_averaging import Prototypes
from logmark.prototypes.estimators.prototype_base import BasePrototypeClassifier
from logmark.prototypes.neighbours.brute import BruteForceSearch, project
from logmark.prototypes.neighbours.kd_tree import KDTreeSearch


class PrototypeIndex(NamedTuple):
    overall: BruteForceSearch
    by_class: BruteForceSearch
    priors: Array


class BasePointClassifier(BasePrototypeClassifier):
    _predictor: PrototypeIndex

    def _store(
        self, prototypes: Prototypes, metric: Array, rows: Array, labels: Array, class_of: Array
    ) -> None:
        """Keep the prototypes, and fit the probabilities to the rows that made them."""
        self.points_, point_labels, self.prototype_counts_ = prototypes.largest_first()
        self.class_indices_, self.metric_ = class_of[point_labels], metric
        self.distance_offset_, self.inverse_temperature_, self.prior_power_ = calibrate(
            project(rows, metric), labels, project(self.points_, metric), point_labels, self.prototype_counts_
        )

    def _build_predictor(self) -> PrototypeIndex:
        projected_points = project(self.points_, self.metric_)
        used = self._used
        return PrototypeIndex(
            KDTreeSearch(projected_points[:, used]),
            KDTreeSearch(projected_points[:, used], self.class_indices_, len(self.classes_)),
            np.bincount(self.class_indices_, self.prototype_counts_, len(self.classes_)) ** self.prior_power_,
        )

    @property
    def _used(self) -> Array | slice:
        """The features that selection left in."""
        return slice(None) if self.metric_.ndim == 2 or self.metric_.all() else self.metric_ != 0

    def _nearest(self, X: Any) -> Array:
        search, used = self._predictor.overall, self._used
        return self._map(X, lambda rows: search(self._projected(rows)[:, used])[0][0], search.chunk)

    def _nearest_and_distance(self, X: Any) -> tuple[Array, Array]:
        search, used = self._predictor.overall, self._used

        def work(rows: Array) -> Array:
            (nearest,), (squared,) = search(self._projected(rows)[:, used])
            return np.column_stack([nearest, np.sqrt(squared)])

        found = self._map(X, work, search.chunk)
        return found[:, 0].astype(np.intp), found[:, 1]

    def predict_proba(self, X: Any) -> Array:
        """Probabilities in the order of `classes_`, from the distance to each class's nearest prototype."""
        self._check_fitted()
        search, used = self._predictor.by_class, self._used
        # Finer than float32, this only settles ties, and as `predict` does: for the earlier prototype.
        nudge = 1e-8 / len(self.class_indices_)

        def work(rows: Array) -> Array:
            nearest, squared = search(self._projected(rows)[:, used])
            distances = np.add(squared, self.distance_offset_, dtype=float) * (1 + nudge * nearest)
            return probabilities(distances, self.inverse_temperature_, self._predictor.priors).T

        return self._map(X, work, search.chunk)
