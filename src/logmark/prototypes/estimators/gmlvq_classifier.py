"""PrototypeClassifier: a budget of prototypes, trained by GMLVQ."""

from functools import cache
from numbers import Integral
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from logmark._core.arrays import Array
from logmark._core.errors import LimitError
from logmark._core.progress import Progress, tracking
from logmark._core.validation import check_choice, check_float, check_int, generator
from logmark.prototypes.algorithms.gmlvq import (
    initial_prototypes,
    initial_scales,
    prune_prototypes,
    repeats_per_pass,
    train_gmlvq,
)
from logmark.prototypes.algorithms.partition_averaging import Prototypes, assign_to_prototypes
from logmark.prototypes.estimators.point_base import BasePointClassifier
from logmark.prototypes.neighbours.brute import project
from logmark.prototypes.preprocessing.weights import Weights

# The default budget is this share of the rows, but at least this many for each class, or a share of few rows.
USUAL_SHARE = 0.05
LEAST_PER_CLASS = 10
SHARE_OF_FEW = 0.25
FULL_METRIC_FEATURES = 100
MOST_FULL_METRIC_FEATURES = 2000
# Multiplications that refinement may spend unless `passes` is given: about a minute.
USUAL_WORK = 2e12
# Multiplications of one pass over all rows, past which a fit is refused.
MOST_WORK = 2e13
# Calibration may take one row for so many that refinement visits, which adds a few percent to a fit.
VISITS_PER_HELD_ROW = 30

thread_pools = cache(ThreadpoolController)


class PrototypeClassifier(BasePointClassifier):
    """A budget of prototypes, moved together with a learned metric to separate the classes.

    Use it in place of k-NN: it is usually as accurate from a twentieth of the rows, and has no k or
    scaling to tune.

    Parameters
    ----------
    budget : float, int or None
        The most prototypes to store: a share of the rows (a float up to 1) or a count. Every class keeps one,
        even if that exceeds the budget. None is 5% of the rows, but at least 10 for each class or, if that is
        fewer, a quarter of the rows.
    metric : {"auto", "full", "diagonal", "fixed"}
        Learn a linear map, one weight for each feature, or keep the information weights.
        "auto" is "full" up to 100 features and "diagonal" above.
    passes : int or None
        Passes of refinement over the rows. None is 30 up to 5,000 rows, and fewer above.
    class_weight : dict, "balanced" or None
        How much a row of each class matters. "balanced" makes the classes matter equally.
    random_state : int, Generator or None
        Orders the rows during refinement.
    n_jobs : int or None
        Threads for prediction.
    progress : bool or callable
        Draw a bar while fitting, or call `progress(done, total)`.

    Attributes
    ----------
    prototypes_, prototype_labels_, prototype_counts_
        Each prototype in the data's own units, its class, and the rows of that class nearest to it.
    feature_importances_
        Each column's share of the metric.

    Examples
    --------
    >>> model = PrototypeClassifier(budget=2).fit([[0], [2], [7], [8]], ["low", "low", "high", "high"])
    >>> model.predict([[3], [6]]).tolist()
    ['low', 'high']
    """

    def __init__(
        self,
        budget: float | None = None,
        *,
        metric: str = "auto",
        passes: int | None = None,
        class_weight: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        progress: Progress = False,
    ) -> None:
        self.budget = budget
        self.metric = metric
        self.passes = passes
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def _fit(self, rows: Array, labels: Array, weights: Weights, class_of: Array) -> None:
        kind = check_choice("metric", self.metric, ("auto", "full", "diagonal", "fixed"))
        full = kind == "full" or (kind == "auto" and rows.shape[1] <= FULL_METRIC_FEATURES)
        if full and rows.shape[1] > MOST_FULL_METRIC_FEATURES:
            raise LimitError(
                f'A full metric takes at most {MOST_FULL_METRIC_FEATURES:,} features: use metric="diagonal".'
            )
        count, rng = self._count(len(rows), weights), generator(self.random_state)
        visits = self._visits(len(rows), rows.shape[1], count)
        rows = self._scaled(rows)
        # The products are small: more threads would only slow them, and might change their rounding.
        with (
            thread_pools().limit(limits=1, user_api="blas"),
            tracking(self.progress, "Refining", visits) as report,
        ):
            scales = initial_scales(rows, labels, weights.counts)
            points, point_labels = initial_prototypes(rows, labels, weights, scales, count)
            metric = np.diag(scales) if full else scales
            if len(class_of) > 1:
                for done in train_gmlvq(
                    rows,
                    labels,
                    points,
                    point_labels,
                    metric,
                    repeats=repeats_per_pass(labels, weights),
                    visits=visits,
                    learn_metric=kind != "fixed",
                    rng=rng,
                ):
                    report(done)
            kept, nearest = prune_prototypes(
                project(rows, metric), labels, weights, project(points, metric), point_labels
            )
            examples = Prototypes(rows, labels, weights.counts)
            prototypes = assign_to_prototypes(points[kept], point_labels[kept], examples, metric, nearest)[0]
            self._store_calibrated(
                prototypes, metric, examples, weights, class_of, visits // VISITS_PER_HELD_ROW
            )

    def _count(self, rows: int, weights: Weights) -> int:
        if self.budget is None:
            least = min(LEAST_PER_CLASS * len(weights.classes), SHARE_OF_FEW * weights.counts.sum(), rows)
            return max(1, int(max(USUAL_SHARE * rows, least) + 1e-9))
        if isinstance(self.budget, Integral):
            return min(check_int("budget", self.budget, 1), rows)
        return max(1, int(check_float("budget, as a share,", self.budget, 0, 1, ends="(]") * rows + 1e-9))

    def _visits(self, rows: int, width: int, count: int) -> int:
        work = count * max(width, 8)
        if rows * work > MOST_WORK:
            raise LimitError(
                f"Fitting {count:,} prototypes to {rows:,} rows of {width:,} features would take too long. "
                f"Set the budget to at most {int(MOST_WORK / rows / max(width, 8)):,}, or use IRPAClassifier."
            )
        if self.passes is not None:
            return check_int("passes", self.passes) * rows
        passes = 30 if rows <= 5000 else max(15, 150_000 / rows)  # large data gains little from more
        return int(min(max(passes * rows, 3000), USUAL_WORK / work, max(rows, 3_000_000)))

    def __getstate__(self) -> dict[str, Any]:
        """A progress function belongs to one run, and no model file can hold it."""
        return super().__getstate__() | {"progress": self.progress is True}
