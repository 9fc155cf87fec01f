"""EACH, the nested hyperrectangle learner (Salzberg, 1991)."""

import math
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, LimitError
from logmark._core.estimator_bases import available_if
from logmark._core.validation import check_float, check_int, generator
from logmark.prototypes.algorithms.calibration import Calibration, calibrate
from logmark.prototypes.algorithms.gmlvq import initial_scales
from logmark.prototypes.algorithms.hyperrectangles import BoxSearch, Hyperrectangles
from logmark.prototypes.algorithms.shrinkage import ShrunkBoxes
from logmark.prototypes.estimators.prototype_base import BasePrototypeClassifier, PrototypeIndex, Search
from logmark.prototypes.grouping import majority
from logmark.prototypes.preprocessing.weights import Weights

MOST_ROWS = 200_000


class EACHClassifier(BasePrototypeClassifier):
    """Boxes that stretch over the rows of their class, learned in one pass. The nearest box decides.

    It is the baseline that RPA and IRPA were published against; `PrototypeClassifier` is more accurate.

    Parameters
    ----------
    seeds : int
        Random rows that start as boxes.
    rate : float
        After a mistake, feature weights are multiplied by 1 + rate or 1 - rate.
    shrink : bool
        Shrink the boxes towards their means, by the square root of the share of mistakes, and calibrate
        them. False is the published method, which has no probabilities or weights and fails on noisy data.
    class_weight : dict, "balanced" or None
        How much a row of each class matters. "balanced" makes the classes matter equally.
    random_state : int, Generator or None
        Orders the rows.
    n_jobs : int or None
        Threads for prediction.

    Attributes
    ----------
    boxes_
        The lower and the upper corners, each with a row per box, in the data's own units.
    prototypes_, prototype_labels_, prototype_counts_
        The centre of each box, its class, and the number of rows that it took in.

    Examples
    --------
    >>> EACHClassifier().fit([[0], [2], [7], [8]], ["low", "low", "high", "high"]).predict([[3]]).tolist()
    ['low']
    """

    def __init__(
        self,
        *,
        seeds: int = 5,
        rate: float = 0.2,
        shrink: bool = True,
        class_weight: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.seeds = seeds
        self.rate = rate
        self.shrink = shrink
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs

    @property
    def boxes_(self) -> tuple[Array, Array]:
        low, high = (self.scaling_.undo(side.astype(float)) for side in self.corners_)
        return low, high

    @property
    def points_(self) -> Array:  # type: ignore[override]
        return np.asarray(self.corners_.mean(axis=0, dtype=float))

    def _check_size(self, rows: int) -> None:
        if rows > MOST_ROWS:
            raise LimitError(
                f"EACHClassifier takes at most {MOST_ROWS:,} rows, because its time grows with their square; "
                f"the data has {rows:,}. PrototypeClassifier and IRPAClassifier fit millions."
            )

    def _fit(self, rows: Array, labels: Array, weights: Weights, class_of: Array) -> None:
        seeds, rate = check_int("seeds", self.seeds, 1), check_float("rate", self.rate, 0, 1, ends="[)")
        if not self.shrink and np.ptp(weights.of_rows(labels)):
            raise InputError("EACH as published takes no weights: leave shrink=True.")
        kept, weights = weights.without_light_rows(labels)
        rows, labels = self._scaled(rows)[kept], labels[kept]
        votes = weights.of_rows(labels)
        # No box can part equal rows, so they all take their commonest label.
        equal = np.unique(rows.view(f"V{rows.strides[0]}").ravel(), return_inverse=True)[1]
        taught = majority(equal, labels, votes)[equal] if equal.max() + 1 < len(rows) else labels
        order, taken_by = generator(self.random_state).permutation(len(rows)), np.empty(len(rows), np.intp)
        boxes, taken_by[order] = Hyperrectangles.learn(rows[order], taught[order], seeds, rate)
        if self.shrink:
            mistakes = 1 - boxes.successes.sum() / boxes.uses.sum() * np.mean(taught == labels)
            shrunk = ShrunkBoxes.of(
                rows, labels, weights.counts, taken_by, boxes.box_labels, math.sqrt(mistakes)
            )
            self._store_shrunk(shrunk, rows, labels, weights, class_of)
            return
        self.corners_, self.class_indices_ = boxes.corners.transpose(0, 2, 1), class_of[boxes.box_labels]
        self.prototype_counts_, self.metric_ = boxes.successes, boxes.weights
        self.penalties_ = boxes.uses / boxes.successes
        self.calibration_ = Calibration(1.0, 1.0, 0.0, np.ones(len(self.classes_)))

    def _store_shrunk(
        self, boxes: ShrunkBoxes, rows: Array, labels: Array, weights: Weights, class_of: Array
    ) -> None:
        """EACH's own feature weights drift to extremes under noise, so information weights replace them."""
        corners = boxes.corners.astype(np.float32)
        # Between classes a tie goes to the earlier box: the smaller, and then the one with more rows.
        order = np.lexsort((-boxes.counts, (corners[1] - corners[0]).sum(axis=1)))
        self.corners_, self.class_indices_ = corners[:, order], class_of[boxes.labels[order]]
        self.prototype_counts_, self.penalties_ = weights.as_given(boxes.counts[order]), np.ones(len(order))
        self.metric_ = initial_scales(rows, labels, weights.counts)
        held = boxes.leave_one_out(rows, labels, weights, self.metric_)
        self.calibration_ = calibrate(held, cautious=True).reordered(class_of, len(self.classes_))

    def _build_predictor(self) -> PrototypeIndex:
        boxes = self.corners_, self.metric_, self.penalties_
        return self._index(BoxSearch(*boxes), BoxSearch(*boxes, self.class_indices_, len(self.classes_)))

    def _search(self, by_class: bool) -> tuple[Search, int]:
        search = self._predictor.by_class if by_class else self._predictor.overall
        return lambda rows: search(self.scaling_.apply(rows)), search.chunk

    @available_if(lambda self: self.shrink)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """Probabilities in the order of `classes_`, from the distance to each class's nearest box."""
        return super().predict_proba(X)
