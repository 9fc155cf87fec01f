"""EACH, the nested hyperrectangle learner (Salzberg, 1991)."""

from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import LimitError
from logmark._core.validation import check_float, check_int, generator
from logmark.prototypes.algorithms.hyperrectangles import Hyperrectangles
from logmark.prototypes.estimators.prototype_base import BasePrototypeClassifier
from logmark.prototypes.grouping import majority
from logmark.prototypes.neighbours.brute import WORK_PER_CALL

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

    _predictor: Hyperrectangles

    def __init__(
        self, *, seeds: int = 5, rate: float = 0.2, random_state: Any = 0, n_jobs: int | None = None
    ) -> None:
        self.seeds = seeds
        self.rate = rate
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

    def _fit(self, rows: Array, labels: Array, class_of: Array) -> None:
        seeds, rate = check_int("seeds", self.seeds, 1), check_float("rate", self.rate, 0, 1, ends="[)")
        rows = self._scaled(rows)
        # No box can part equal rows, so they all take their commonest label.
        equal = np.unique(rows.view(f"V{rows.strides[0]}").ravel(), return_inverse=True)[1]
        labels = majority(equal, labels)[equal]
        order = generator(self.random_state).permutation(len(rows))
        boxes = Hyperrectangles.learn(rows[order], labels[order], seeds, rate)
        self.corners_, self.class_indices_ = boxes.corners.transpose(0, 2, 1), class_of[boxes.box_labels]
        self.uses_, self.prototype_counts_, self.metric_ = boxes.uses, boxes.successes, boxes.weights

    def _build_predictor(self) -> Hyperrectangles:
        corners = np.array(self.corners_.transpose(0, 2, 1), np.float32, order="C")
        return Hyperrectangles(
            corners, self.class_indices_, self.uses_, self.prototype_counts_, np.array(self.metric_, float)
        )

    def _nearest(self, X: Any) -> Array:
        return self._nearest_and_distance(X)[0]

    def _nearest_and_distance(self, X: Any) -> tuple[Array, Array]:
        chunk = int(np.clip(WORK_PER_CALL // self.corners_.size, 1, 16_384))
        found = self._map(
            X, lambda rows: np.column_stack(self._predictor.nearest(self.scaling_.apply(rows))), chunk
        )
        return found[:, 0].astype(np.intp), found[:, 1]
