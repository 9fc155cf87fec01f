"""What classifiers that store prototypes share: showing them, and explaining a prediction by one."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.estimator_bases import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from logmark.prototypes.algorithms.calibration import Calibration, PrototypeOdds
from logmark.prototypes.display.result_frames import frame_of, side_by_side
from logmark.prototypes.estimators.base import TableClassifier
from logmark.prototypes.neighbours.brute import project
from logmark.prototypes.preprocessing.scaling import Scaling

if TYPE_CHECKING:
    import polars as pl

# From rows of features to nearest[group, row] and squared[group, row]: a prototype, and its distance.
Search = Callable[[Array], tuple[Array, Array]]


class PrototypeIndex(NamedTuple):
    """The search among all prototypes, that in each class apart, and what turns the latter into answers."""

    overall: Any
    by_class: Any
    scorer: PrototypeOdds


class BasePrototypeClassifier(ClassNamePrefixFeaturesOutMixin, TransformerMixin, TableClassifier):  # type: ignore[misc]
    """Prototype i lies at `points_[i]`, in scaled features, and its class is `class_indices_[i]`.

    Distances are Euclidean after `metric_`, a matrix or the diagonal of one.
    """

    scaling_: Scaling
    points_: Array
    class_indices_: Array
    prototype_counts_: Array
    metric_: Array
    calibration_: Calibration
    _predictor: PrototypeIndex

    def _index(self, overall: Any, by_class: Any) -> PrototypeIndex:
        return PrototypeIndex(
            overall, by_class, self.calibration_.scorer(self.class_indices_, self.prototype_counts_)
        )

    def _search(self, by_class: bool) -> tuple[Search, int]:
        """The search, in a group for each class or in one, and the rows that it should take at once."""
        raise NotImplementedError

    @property
    def nearest_decides_(self) -> bool:
        """Whether the prediction is the nearest prototype's class. If not, it is the likeliest class."""
        return self.calibration_.decision == "nearest"

    def _deciding(self, X: Any) -> tuple[Array, Array]:
        """Each row's nearest prototype of the predicted class, and its distance."""
        search, chunk = self._search(by_class := not self.nearest_decides_)

        def work(rows: Array) -> Array:
            nearest, squared = search(rows)
            place = (self._predictor.scorer.decide(nearest, squared), np.arange(len(rows))) if by_class else 0
            return np.column_stack([nearest[place], np.sqrt(squared[place])])

        found = self._map(X, work, chunk)
        return found[:, 0].astype(np.intp), found[:, 1]

    def _scaled(self, rows: Array) -> Array:
        """Learn the scaling, and apply it."""
        self.scaling_ = Scaling.of(rows, self.encoding_.is_category)
        return self.scaling_.apply(rows)

    def _projected(self, rows: Array) -> Array:
        return project(self.scaling_.apply(rows), self.metric_)

    @property
    def _n_features_out(self) -> int:
        return len(self.metric_)

    @property
    def prototypes_(self) -> Array:
        """One row for each prototype, in the columns and units of the training data."""
        return np.column_stack(list(self._columns().values()))

    @property
    def prototype_labels_(self) -> Array:
        """The class of each prototype."""
        return np.asarray(self.classes_[self.class_indices_])

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the metric's weight, with the columns scaled to equal ranges."""
        weights = np.square(self.metric_).reshape(len(self.metric_), -1).sum(axis=1)
        return np.asarray(np.bincount(self.encoding_.sources, weights, self.n_features_in_) / weights.sum())

    def predict(self, X: Any) -> Array:
        """The class of each row's nearest prototype or, unless `nearest_decides_`, its likeliest class."""
        self._check_fitted()
        search, chunk = self._search(by_class := not self.nearest_decides_)

        def work(rows: Array) -> Array:
            nearest, squared = search(rows)
            return (
                self._predictor.scorer.decide(nearest, squared)
                if by_class
                else self.class_indices_.take(nearest[0])
            )

        return np.asarray(self.classes_.take(self._map(X, work, chunk)))

    def predict_proba(self, X: Any) -> Array:
        """Probabilities in the order of `classes_`, from the distance to each class's nearest prototype."""
        self._check_fitted()
        search, chunk = self._search(by_class=True)

        def work(rows: Array) -> Array:
            nearest, squared = search(rows)
            return self._predictor.scorer.probabilities(nearest, squared).T

        return self._map(X, work, chunk)

    def transform(self, X: Any) -> Array:
        """Rows in the learned space, where the model's distance is the Euclidean one."""
        self._check_fitted()
        return self._map(X, self._projected)

    def prototype_table(self) -> "pl.DataFrame":
        """A Polars frame of the prototypes: `prototype`, `label`, the `rows` behind it, and its values."""
        self._check_fitted()
        about = {
            "prototype": np.arange(len(self.class_indices_)),
            "label": self.prototype_labels_,
            "rows": self.prototype_counts_,
        }
        return side_by_side(frame_of(about), frame_of(self._columns()))

    def explain(self, X: Any) -> "pl.DataFrame":
        """For each row: its `prediction`, the deciding `prototype`, the `distance`, its `rows` and values."""
        self._check_fitted()
        nearest, distance = self._deciding(X)
        about = {
            "prediction": self.prototype_labels_[nearest],
            "prototype": nearest,
            "distance": distance,
            "rows": self.prototype_counts_[nearest],
        }
        return side_by_side(frame_of(about), frame_of(self._columns())[nearest])

    def plot(self, X: Any, y: Any = None, *, columns: tuple[str, str] | None = None, ax: Any = None) -> Any:
        """Draw the prototypes over the rows, coloured by `y` or the prediction, and return the axes.

        The axes are two numeric `columns` in their own units, or the learned space's main directions.
        """
        from logmark.prototypes.display.plot import draw_prototypes, main_plane, two_columns

        self._check_fitted()
        labels = self.predict(X) if y is None else y
        if columns is None:
            rows, points = main_plane(self.transform(X), project(self.points_, self.metric_))
        else:
            rows, points = two_columns(
                self.encoding_, columns, self._map(X, for_kernel), self.scaling_.undo(self.points_)
            )
        names = columns or ("learned direction 1", "learned direction 2")
        return draw_prototypes(
            rows, labels, points, self.prototype_labels_, self.prototype_counts_, names, ax
        )

    def summary(self) -> str:
        """What is stored, and the columns that weigh most."""
        self._check_fitted()
        shares, stored = self.feature_importances_, len(self.class_indices_)
        top = [i for i in np.argsort(-shares, kind="stable")[:5] if shares[i]]
        return (
            f"{type(self).__name__}: {stored:,} prototypes for {len(self.classes_):,} classes, "
            f"{stored / self.n_rows_seen_:.1%} of {self.n_rows_seen_:,} rows.\n"
            f"Heaviest columns: {', '.join(f'{self.encoding_.names[i]} {shares[i]:.0%}' for i in top)}."
        )

    def _columns(self) -> dict[str, Array]:
        return self.encoding_.decoded(self.scaling_.undo(self.points_))
