"""Bayesian online linear regression."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from logmark._core.arrays import Array
from logmark._core.estimator_bases import RegressorMixin
from logmark._core.validation import check_float, check_int
from logmark.online.features.cells import checked_row, is_row
from logmark.online.features.quantile_sketch import LARGEST
from logmark.online.features.targets import read_targets
from logmark.online.linear import batches
from logmark.online.linear.inspection import InspectableLearner
from logmark.online.linear.kernel_settings import LinearSettings, single_member
from logmark.online.linear.learner import MOST_WEIGHT, Targets, exclusive
from logmark.online.linear.state import LinearState


class OnlineRegressor(RegressorMixin, InspectableLearner):  # type: ignore[misc]
    """A linear model of a number that learns row by row, slowly forgets, and gives predictive intervals.

    It is a Kalman filter with an independent belief about each weight, on the features of `OnlineProbit`.
    The noise is learned, so the target needs no scaling, and intervals follow the errors' own distribution.

    Parameters
    ----------
    epsilon : the share of the way back to its prior that a weight moves each time it is used. Unless it
        is 0, the bias also follows a shift, and correlated errors correct the very next prediction.
    prior_variance : the prior variance of a row's mean, as a multiple of the noise's variance.
    priors : {column: (mean, variance)} or {(column, level): (mean, variance)}. A mean is in the target's
        unit, and a variance is a multiple of the noise's.
    numeric, categorical, crosses, half_life, time, max_weights : as in `OnlineProbit`.

    Examples
    --------
    >>> model = OnlineRegressor().fit({"size": ["small", "large"] * 100}, [10, 30, 12, 32] * 50)
    >>> round(model.predict_one({"size": "large"}))
    31
    """

    _regression = True

    def __init__(
        self,
        epsilon: float = 1e-3,
        *,
        prior_variance: float = 1.0,
        priors: Mapping[Any, tuple[float, float | None]] | None = None,
        numeric: str = "encode",
        categorical: Sequence[str] | None = None,
        crosses: Sequence[Sequence[str]] | None = None,
        half_life: Any = None,
        time: str | None = None,
        max_weights: int | None = 2_000_000,
    ) -> None:
        self.epsilon = epsilon
        self.prior_variance = prior_variance
        self.priors = priors
        self.numeric = numeric
        self.categorical = categorical
        self.crosses = crosses
        self.half_life = half_life
        self.time = time
        self.max_weights = max_weights

    def _settings(self) -> LinearSettings:
        rest = {name: value for name, value in vars(self).items() if name in SETTINGS}
        return LinearSettings(single_member(self.prior_variance, self.epsilon), **rest)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn more rows."""
        self._learn(X, y, sample_weight)
        return self

    def progressive_predict(self, X: Any, y: Any, delay: int = 0, *, sample_weight: Any = None) -> Array:
        """Learn the rows, and return each one's prediction from before its target was learned.

        With a delay, a row's target arrives only after that many more rows have been predicted.
        """
        return self._learn(X, y, sample_weight, None, check_int("delay", delay), ("mu",)).fields[0]  # type: ignore[no-any-return]

    def progressive_interval(
        self, X: Any, y: Any, delay: int = 0, *, level: float = 0.95, sample_weight: Any = None
    ) -> tuple[Array, Array]:
        """`progressive_predict`, and with it each row's `predict_interval` as of the same moment."""
        answers = self._learn(X, y, sample_weight, None, check_int("delay", delay), ("mu",), _tail(level))
        return answers.fields[0], np.asarray(answers.table)

    def predict(self, X: Any) -> Array:
        """The mean of each row's target. Up to three rows count as the very next ones of the stream."""
        return self._predict(X, "mu")[0]  # type: ignore[no-any-return]

    @exclusive
    def predict_interval(self, X: Any, level: float = 0.95) -> Array:
        """The lower and upper ends between which a share `level` of targets fall. X may be one dict."""
        state, source = self._open([X] if is_row(X) else X)
        state.settings.options["tail"] = _tail(level)
        return np.asarray(batches.predict(state, source, (), 2).table)

    def learn_one(self, x: Mapping[Any, Any], y: float, w: float = 1.0) -> None:
        """Learn one row, given as a dict of column names and values, with weight `w`."""
        if w != 1.0:
            w = check_float("w", w, 0, MOST_WEIGHT)
        with self._lock:
            if "_ready" in self.__dict__ and isinstance(y, _NUMBERS) and abs(float(y)) <= LARGEST:
                self._ready[0].learn_one(x, float(y), w)
            elif w or hasattr(self, "_state"):
                self._learn([checked_row(x)], [y], [w])

    def predict_one(self, x: Mapping[Any, Any]) -> float:
        """The mean for one dict. Before any learning it is 0, or what the priors say."""
        with self._lock:
            return self._prepared()[0].predict_one(x)

    @property
    def noise_std_(self) -> float:
        """The noise's standard deviation if it is Gaussian, from the mean size of recent errors."""
        return self._state.unit

    def _subject(self) -> str:
        return f"with noise of about {self.noise_std_:.4g}"

    def _targets(self, state: LinearState, y: Any, weights: Array, classes: Any) -> Targets:
        return Targets(read_targets(y, len(weights)), {})


SETTINGS = frozenset(OnlineRegressor().get_params()) - {"epsilon", "prior_variance"}
_NUMBERS = float, int, np.floating, np.integer


def _tail(level: float) -> float:
    return (1 - check_float("level", level, 0, 1, ends="()")) / 2
