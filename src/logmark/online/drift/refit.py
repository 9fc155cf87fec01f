"""Keeping any classifier fresh by refitting it when the stream changes."""

import copy
from itertools import pairwise
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.estimators import fitted_columns, read_labels, remember_columns, unchanged_on_failure
from logmark._core.frames.columns import as_table, is_frame
from logmark._core.validation import check_int
from logmark.online.drift.monitor import DriftMonitor
from logmark.online.drift.stored_rows import as_plain, like
from logmark.online.features import class_labels as labels
from logmark.online.progressive import log_losses

# A classifier fitted on fewer rows of some class knows that class's rate to worse than a tenth.
FEW_ROWS = 100
# Rows of each class: in the fit; with those since, as of the monitor's last step; and as of now.
FITTED, AT_STEP, NOW = range(3)


def _gives_probabilities(model: "RefitOnDrift") -> bool:
    return hasattr(model.estimator, "predict_proba")


class RefitOnDrift(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Refits a scikit-learn classifier on recent rows when its inputs move or its loss rises.

    Use it for a model that cannot learn online, such as a forest. After an alarm it trains on the rows
    since the change, and again each time their number has doubled, until they fill the window. If
    those hold few of some class, the probabilities follow the classes' rates since the fit.

    Parameters
    ----------
    estimator : any classifier or pipeline. It gets rows in the form that you give them: array or frame.
    window : the most recent rows that are kept for refitting.
    min_rows : the fewest rows to fit on. Until a stream has brought them, the classes' shares are predicted.
    monitor : a `DriftMonitor` to copy; by default one with its own defaults.

    Attributes
    ----------
    estimator_, monitor_ : the classifier in use (at first None), and the monitor with its `alarms_`.
    n_fits_ : how many times the classifier has been fitted.
    """

    _tallies: Array | None = None  # [FITTED to NOW, class of `estimator_`], if it saw few of one

    def __init__(
        self, estimator: Any, *, window: int = 5000, min_rows: int = 200, monitor: DriftMonitor | None = None
    ) -> None:
        self.estimator = estimator
        self.window = window
        self.min_rows = min_rows
        self.monitor = monitor

    def fit(self, X: Any, y: Any) -> Self:
        """Start afresh from a classifier fitted on all of these rows."""
        with unchanged_on_failure(self):
            rows, y = self._accept(X, y, None, fresh=True)
            self._keep(rows[-self.window :], y[-self.window :])
            self._since = len(y)
            self._refit(rows, y)
            self.monitor_.update(_native(rows))
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Watch more labelled rows, and refit if they call for it."""
        self._learn_stream(X, y, classes, None)
        return self

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def progressive_proba(self, X: Any, y: Any, delay: int = 0) -> Array:
        """`partial_fit`, giving each row's P(positive) as of `delay` labels before.

        With more than two classes, the result has a column for each.
        """
        return self._learn_stream(X, y, None, check_int("delay", delay))

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        check_is_fitted(self)
        return self._corrected(self._proba(self._rows(X)))

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        if not self.n_fits_:
            return np.asarray(self.classes_[self._proba(self._rows(X)).argmax(axis=1)])
        return self.estimator_.predict(_native(self._rows(X)))  # type: ignore[no-any-return]

    def summary(self) -> str:
        check_is_fitted(self)
        name = type(self.estimator).__name__
        return f"RefitOnDrift of {name}, fitted {self.n_fits_} times.\n{self.monitor_.summary()}"

    def _rows(self, X: Any) -> Any:
        """Something that can be sliced, with the model's columns in the model's order."""
        table = as_table(X)
        columns = fitted_columns(self, table)
        if isinstance(X, dict):
            raise InputError("RefitOnDrift takes arrays and frames, not dicts.")
        if table.named and hasattr(self, "feature_names_in_"):
            return nw.from_native(X, eager_only=True).select([column.name for column in columns])
        return np.array(X.to_numpy() if is_frame(X) and hasattr(X, "to_numpy") else X)

    def _accept(self, X: Any, y: Any, classes: Any, fresh: bool) -> tuple[Any, Array]:
        check_int("window", self.window, check_int("min_rows", self.min_rows, 2))
        if fresh:
            remember_columns(self, as_table(X))
            self.estimator_: Any = None
            self._recent: list[tuple[Any, Array]] = []
            self.n_fits_, self._tallies = 0, None
            self._fitted_on = self._since = 0  # rows since the change: at the last fit, and now
        self.monitor_: DriftMonitor = copy.deepcopy(
            (self.monitor or DriftMonitor()) if fresh else self.monitor_
        )
        rows = self._rows(X)
        self._recent = [(like(rows, part), own) for part, own in self._recent]
        found, codes = read_labels(y, len(rows))
        known = [
            *([] if fresh else self.classes_.tolist()),
            *([] if classes is None else classes),
            *found.tolist(),
        ]
        self.classes_: Array = read_labels(known, len(known))[0]
        return rows, found[codes]

    def _learn_stream(self, X: Any, y: Any, classes: Any, delay: int | None) -> Array:
        with unchanged_on_failure(self):
            rows, y = self._accept(X, y, classes, fresh=not hasattr(self, "estimator_"))
            # The classifier changes only at the monitor's steps, however the rows are batched.
            step, answers, asked = self.monitor_.step, [np.empty((0, len(self.classes_)))], 0
            cuts = [0, *range(step - self.monitor_.n_rows_seen_ % step, len(y), step), len(y)]
            for start, stop in pairwise(cuts):
                proba = self._proba(rows[start:stop])
                if delay is not None and asked < len(y):
                    ahead = self._proba(rows[asked : stop + delay]) if delay else proba
                    answers.append(self._corrected(ahead))
                    asked += len(ahead)
                self._learn(rows[start:stop], y[start:stop], proba)
        proba = np.concatenate(answers)
        if len(self.classes_) > 2:
            return proba
        positive = labels.pair(labels.merged([], self.classes_.tolist()))[1]
        return np.asarray(proba[:, self.classes_ == positive].sum(axis=1))

    def _proba(self, rows: Any) -> Array:
        """Probabilities in the order of `classes_`; ones and zeros from a classifier that has none."""
        if not self.n_fits_:  # one extra row of each class keeps the shares off 0 and 1
            counts = np.ones(len(self.classes_))
            for _, y in self._recent:
                counts += (y[:, None] == self.classes_).sum(axis=0)
            return np.tile(counts / max(counts.sum(), 2), (len(rows), 1))
        if not hasattr(self.estimator_, "predict_proba"):
            return (self.estimator_.predict(_native(rows))[:, None] == self.classes_).astype(float)  # type: ignore[no-any-return]
        proba: Array = self.estimator_.predict_proba(_native(rows))
        return np.asarray(proba @ (self.estimator_.classes_[:, None] == self.classes_))

    def _corrected(self, proba: Array) -> Array:
        """For a shift of the priors. The monitor gets the plain ones, or each correction would alarm it."""
        if self._tallies is None:
            return proba
        growth = self._tallies[AT_STEP] / self._tallies[FITTED]
        odds = proba * (growth @ (self.estimator_.classes_[:, None] == self.classes_))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def _learn(self, rows: Any, y: Array, proba: Array) -> None:
        losses = log_losses(proba[y[:, None] == self.classes_]) if self.n_fits_ else None
        self._keep(rows, y)
        self._since += len(y)
        for alarm in self.monitor_.update(_native(rows), losses):
            self._since, self._fitted_on = self.monitor_.n_rows_seen_ - alarm.start, 0
        at_step = self.monitor_.n_rows_seen_ % self.monitor_.step == 0
        if self._tallies is not None:
            now = self._tallies[NOW] + self._class_rows(y)
            self._tallies = np.array([self._tallies[FITTED], now if at_step else self._tallies[AT_STEP], now])
        held = sum(len(part) for _, part in self._recent)
        due = self._fitted_on < self.window and self._since >= min(2 * self._fitted_on, self.window)
        if not (due and at_step and held >= self.min_rows):
            return
        parts, y_parts = zip(*self._recent, strict=True)
        count = min(max(self._since, self.min_rows), self.window)
        rows = (np.concatenate(parts) if isinstance(rows, np.ndarray) else nw.concat(parts))[-count:]
        y = np.concatenate(y_parts)[-count:]
        if (y != y[0]).any():
            self._refit(rows, y)

    def _refit(self, rows: Any, y: Array) -> None:
        self.estimator_ = clone(self.estimator).fit(_native(rows), y)
        self.n_fits_, self._fitted_on = self.n_fits_ + 1, max(self._since, 1)
        counts = np.maximum(self._class_rows(y), 1)  # a classifier may list a class that it has not seen
        self._tallies = np.tile(counts, (3, 1)) if counts.min() < FEW_ROWS else None

    def _class_rows(self, y: Array) -> Array:
        return np.asarray((y[:, None] == self.estimator_.classes_).sum(axis=0))

    def _keep(self, rows: Any, y: Array) -> None:
        recent = [
            *self._recent,
            (rows.copy() if isinstance(rows, np.ndarray) else rows[np.arange(len(y))], y.copy()),
        ]
        held = sum(len(part) for _, part in recent)
        while held - len(recent[0][1]) >= self.window:
            held -= len(recent.pop(0)[1])
        self._recent = recent

    def __getstate__(self) -> dict[str, Any]:
        """For a model file, which holds no frames."""
        state = dict(vars(self))
        if "_recent" in state:
            state["_recent"] = [(as_plain(rows), y) for rows, y in self._recent]
        return state

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle keeps frames as they are, with dtypes that a foreign pipeline may need."""
        return type(self), (self.estimator,), dict(vars(self))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_")

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags.allow_nan = inner.input_tags.allow_nan
        tags.classifier_tags = copy.copy(inner.classifier_tags) or tags.classifier_tags
        return tags


def _native(rows: Any) -> Any:
    return rows if isinstance(rows, np.ndarray) else rows.to_native()
