"""Classifiers whose prototypes are points: their calibration and their search."""

from logmark._core.arrays import Array
from logmark.prototypes.algorithms.calibration import calibrate
from logmark.prototypes.algorithms.held_out import leave_one_out
from logmark.prototypes.algorithms.partition_averaging import Prototypes
from logmark.prototypes.estimators.prototype_base import BasePrototypeClassifier, PrototypeIndex, Search
from logmark.prototypes.neighbours.brute import project
from logmark.prototypes.neighbours.kd_tree import KDTreeSearch
from logmark.prototypes.preprocessing.weights import Weights


class BasePointClassifier(BasePrototypeClassifier):
    # Whether a prototype's count may enter the probabilities.
    _weighs_counts = True

    def _store(self, prototypes: Prototypes, metric: Array, weights: Weights, class_of: Array) -> None:
        self.points_, point_labels, counts = prototypes.largest_first()
        self.class_indices_, self.metric_ = class_of[point_labels], metric
        self.prototype_counts_ = weights.as_given(counts)

    def _store_calibrated(
        self,
        prototypes: Prototypes,
        metric: Array,
        examples: Prototypes,
        weights: Weights,
        class_of: Array,
        affordable: int = 0,
    ) -> None:
        """Keep the prototypes, and fit the probabilities to the rows that made them, or to a sample."""
        self._store(prototypes, metric, weights, class_of)
        held = leave_one_out(examples.points, examples.labels, weights, prototypes, metric, affordable)
        if not self._weighs_counts:
            held.counts.fill(1)
        self.calibration_ = calibrate(held).reordered(class_of, len(self.classes_))

    def _build_predictor(self) -> PrototypeIndex:
        projected_points = project(self.points_, self.metric_)
        used = self._used
        return self._index(
            KDTreeSearch(projected_points[:, used]),
            KDTreeSearch(projected_points[:, used], self.class_indices_, len(self.classes_)),
        )

    @property
    def _used(self) -> Array | slice:
        """The features that selection left in."""
        return slice(None) if self.metric_.ndim == 2 or self.metric_.all() else self.metric_ != 0

    def _search(self, by_class: bool) -> tuple[Search, int]:
        search, used = self._predictor.by_class if by_class else self._predictor.overall, self._used
        return lambda rows: search(self._projected(rows)[:, used]), search.chunk
