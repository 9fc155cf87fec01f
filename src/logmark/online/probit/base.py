"""What OnlineProbit and AdaptiveProbit share: every way of learning and predicting."""

import copy
import functools
import threading
from collections.abc import Collection, Mapping
from numbers import Integral
from typing import Any, Self, cast

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from logmark._core.arrays import Array
from logmark._core.errors import InputError, LimitError, listing, unknown, warn
from logmark._core.estimators import read_labels, read_weights, unchanged_on_failure
from logmark._core.frames.columns import Column, as_table
from logmark._core.jit.decorators import Function
from logmark._core.validation import check_float, check_int
from logmark.online.features import binary_labels as labels
from logmark.online.features.cells import checked_row, is_row
from logmark.online.features.readers import ColumnRows, DictRows, RowSource, SparseRows
from logmark.online.probit.settings import ProbitSettings
from logmark.online.probit.state import ProbitState

MOST_WEIGHT = 1e12
MOST_FILLED_CELLS = 250_000_000


def exclusive(method: Function) -> Function:
    """Let threads take turns: the kernel runs without the GIL, on tables that learning replaces."""

    @functools.wraps(method)
    def locked(model: "ProbitBase", /, *arguments: Any, **named: Any) -> Any:
        with model._lock:
            return method(model, *arguments, **named)

    return cast(Function, locked)


class ProbitBase(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    __slots__ = ("_lock",)  # outside the dict of attributes, which gets copied and saved

    _lock: threading.RLock
    base_rate: float | None
    _state: ProbitState
    _labels: list[Any]  # those seen or declared
    _inputs: list[str] | int  # the columns of frames, in order, or the width of arrays
    _ready: tuple[ProbitState, dict[Any, float], Any, Any]  # a cache: the configured state, signs and classes

    def __new__(cls, *_: Any, **__: Any) -> Self:
        model: Self = super().__new__(cls)
        model._lock = threading.RLock()
        return model

    def _settings(self) -> ProbitSettings:
        raise NotImplementedError

    @exclusive
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Start afresh and learn the rows once, in order."""
        with unchanged_on_failure(self):
            for name in ("_state", "_labels", "_inputs", "_ready"):
                self.__dict__.pop(name, None)
            self._learn(X, y, sample_weight, None, None)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn more rows. A batch may hold one class only; `classes` can name both in advance."""
        self._learn(X, y, sample_weight, classes, None)
        return self

    def progressive_proba(self, X: Any, y: Any, delay: int = 0, *, sample_weight: Any = None) -> Array:
        """Learn the rows, and return P(positive) for each as predicted before its label was learned.

        With a delay, a row's label arrives only after that many more rows have been predicted.
        All labels have been learned when the call returns.
        """
        return self._learn(X, y, sample_weight, None, check_int("delay", delay))

    def predict_proba(self, X: Any) -> Array:
        """The probabilities of the two classes, in the order of `classes_`."""
        (positive,) = self._predict(X, "probability")
        return np.column_stack([1 - positive, positive])

    @exclusive
    def predict(self, X: Any) -> Array:
        positive: Array = self._predict(X, "probability")[0] > 0.5
        return labels.as_array(self._prepared()[2:])[positive.astype(np.intp)]

    def learn_one(self, x: Mapping[Any, Any], y: Any, w: float = 1.0) -> None:
        """Learn one row, given as a dict of column names and values, with weight `w`."""
        if w != 1.0:
            w = check_float("w", w, 0, MOST_WEIGHT)
        with self._lock:  # a decorator would add a tenth to the time
            try:
                state, signs, _, _ = self._ready
                sign = signs[y]
            except (AttributeError, KeyError, TypeError):
                if w or hasattr(self, "_state"):
                    self._learn([checked_row(x)], [y], [w], None, None)
            else:
                state.learn_one(x, sign, w)

    def predict_proba_one(self, x: Mapping[Any, Any]) -> dict[Any, float]:
        """The probability of each class for one dict. It works before any learning too."""
        with self._lock:
            state, _, negative, positive = self._prepared()
            probability = state.run_one(x)
        return {negative: 1.0 - probability, positive: probability}

    def predict_one(self, x: Mapping[Any, Any]) -> Any:
        (negative, _), (positive, probability) = self.predict_proba_one(x).items()
        return positive if probability > 0.5 else negative

    @exclusive
    def prune(self, threshold: float = 1e-3, *, keep: int | None = None) -> int:
        """Delete the weights within a KL divergence of their prior, and return how many went.

        With `keep`, keep that many instead: those furthest from their priors and used most lately.
        """
        state = self._fitted()
        before = len(state.weights)
        if keep is None:
            state.keep(state.beliefs().divergences() > check_float("threshold", threshold, 0))
        else:
            state.keep(state.beliefs().best(check_int("keep", keep)))
        return before - len(state.weights)

    @property
    def classes_(self) -> Array:
        """The negative and the positive label."""
        return labels.as_array(labels.pair(self._labels))

    @property
    def n_features_in_(self) -> int:
        return self._inputs if isinstance(self._inputs, int) else len(self.feature_names_in_)

    @property
    def feature_names_in_(self) -> Array:
        if isinstance(self._inputs, int):
            raise AttributeError("The model learned from columns without names.")
        return np.array(list(dict.fromkeys([*self._inputs, *self._state.registry.names])), object)

    @property
    def n_weights_(self) -> int:
        """The number of weights held, without the bias."""
        return len(self._state.weights)

    @property
    def categories_(self) -> dict[str, list[str]]:
        """The levels that have a weight, by column or cross. A number's terms have names in brackets."""
        found: dict[str, list[str]] = {}
        with self._lock:
            for column, level in zip(self._state.weights.columns, self._state.weights.levels, strict=True):
                if level[:1] not in ("", "("):
                    found.setdefault(column, []).append(level)
        return found

    @property
    def n_rows_seen_(self) -> int:
        return self._state.rows_seen

    @exclusive
    def summary(self) -> str:
        state = self._fitted()
        negative, positive = labels.pair(self._labels)
        return (
            f"{type(self).__name__} for {positive!r} against {negative!r}: "
            f"{state.rows_seen:,} rows learned, {self.n_features_in_:,} columns, "
            f"{len(state.weights):,} weights."
        )

    def _prepared(self) -> tuple[ProbitState, dict[Any, float], Any, Any]:
        """The state, ready for use; an empty one that is not kept if nothing was learned yet."""
        try:
            return self._ready
        except AttributeError:
            settings = self._settings()
        state = getattr(self, "_state", None) or ProbitState(settings.members)
        state.configure(settings)
        if not hasattr(self, "_state"):
            return state, {}, False, True
        self._adopt(state, self._labels)
        return self._ready

    def _adopt(self, state: ProbitState, seen: list[Any]) -> None:
        negative, positive = labels.pair(seen)
        self._state, self._labels = state, seen
        self._ready = (
            state,
            {label: 1.0 if label == positive else -1.0 for label in seen},
            negative,
            positive,
        )

    def _fitted(self) -> ProbitState:
        if not hasattr(self, "_state"):
            raise NotFittedError(f"This {type(self).__name__} has learned nothing yet: call fit first.")
        return self._prepared()[0]

    def _open(self, X: Any) -> tuple[ProbitState, RowSource]:
        """Rows to ask about. A model with priors of its own can answer before it has learned."""
        informed = self.base_rate is not None or getattr(self, "priors", None)
        state = self._prepared()[0] if informed else self._fitted()
        return state, self._read(X, state, learning=False)[0]

    @exclusive
    def _predict(self, X: Any, *fields: str) -> Array:
        state, source = self._open(X)
        return state.predict(source, fields)

    @exclusive
    def _learn(self, X: Any, y: Any, sample_weight: Any, classes: Any, delay: int | None) -> Array:
        state, fresh = self._prepared()[0], not hasattr(self, "_state")
        if fresh and issparse(X):
            state.raw = True
            state.configure(state.settings)
        known, rows, swapped = len(state.registry.names), state.rows_seen, False
        try:
            source, inputs = self._read(X, state, learning=True)
            found, codes = read_labels(y, source.rows)
            weights = read_weights(sample_weight, source.rows)
            if weights.max() > MOST_WEIGHT or (fresh and not weights.any()):
                raise InputError(f"Sample weights must be at most {MOST_WEIGHT:g}, and not all zero.")
            before = [] if fresh else self._labels
            declared = [] if classes is None else read_labels(classes, len(classes))[0].tolist()
            seen = labels.merged(before, [*declared, *found.tolist()])
            positive = labels.pair(seen)[1]
            if before and (before[-1] == positive) != (before[-1] == labels.pair(before)[1]):
                if not state.settings.symmetric:
                    raise InputError(
                        f"The priors need to know from the start that {positive!r} is the positive class: "
                        f"pass classes={seen!r} to the first partial_fit."
                    )
                state.swap_classes()
                swapped = True
            signs = np.array([1.0 if label == positive else -1.0 for label in found.tolist()])[codes]
            probabilities = state.learn(
                source, signs, weights, None if delay is None else min(delay, source.rows)
            )
            self._inputs = inputs
            self._adopt(state, seen)
        except BaseException:
            if state.rows_seen > rows:  # Ctrl-C waited until all the rows were learned
                self._inputs = inputs
                self._adopt(state, seen)
            else:
                state.retract(known)
                if swapped:
                    state.swap_classes()
            raise
        return probabilities

    def _read(self, X: Any, state: ProbitState, learning: bool) -> tuple[RowSource, list[str] | int]:
        """X as a source, and what `_inputs` becomes if it is learned."""
        inputs: list[str] | int | None = getattr(self, "_inputs", None)
        if isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
            rows = [checked_row(row) for row in X]
            names = [key for key in rows[0] if isinstance(key, str)]
            names += [f"x{key}" for key in sorted(int(key) for key in rows[0] if isinstance(key, Integral))]
            if inputs is None and learning:
                _check_mentions(state.settings, names, complete=False)
            return DictRows(rows, state.reader, learning), inputs or names
        if issparse(X) and X.ndim == 2:
            self._check_shape(*X.shape)
            if state.reader.takes_sparse() and not isinstance(inputs, list):
                return SparseRows(X), X.shape[1]
            if X.shape[0] * X.shape[1] > MOST_FILLED_CELLS:
                raise LimitError(
                    "This model has named, encoded, categorical or time columns, so it must fill in a sparse "
                    f"matrix's zeros. Pass at most {MOST_FILLED_CELLS:,} cells at a time."
                )
            X = X.toarray()
        elif is_row(X) and X:
            raise InputError("X is a single row: pass [X], or use learn_one or predict_proba_one.")
        table = as_table(X)
        columns, names = table.columns, table.names
        if table.named and not isinstance(inputs, int):
            self._check_shape(len(table), len(columns), by_name=True)
            if inputs is None and learning:
                _check_mentions(state.settings, names)
            elif not learning:
                _check_names(state, names)
            return ColumnRows(columns, state.reader, learning), list(dict.fromkeys([*(inputs or ()), *names]))
        self._check_shape(len(table), len(columns))
        if inputs is None and learning:
            _check_mentions(state.settings, names)
        names = (
            self.feature_names_in_.tolist()
            if isinstance(inputs, list)
            else [f"x{i}" for i in range(len(names))]
        )
        columns = [Column(name, column.values) for name, column in zip(names, columns, strict=True)]
        return ColumnRows(columns, state.reader, learning), len(names) if inputs is None else inputs

    def _check_shape(self, rows: int, width: int, by_name: bool = False) -> None:
        if not width:
            raise InputError(
                f"Found data with 0 feature(s) (shape=({rows}, 0)) while a minimum of 1 is required."
            )
        if not rows:
            raise InputError("The data has no rows.")
        if not by_name and hasattr(self, "_inputs") and width != self.n_features_in_:
            raise InputError(
                f"X has {width} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )

    def __setattr__(self, name: str, value: Any) -> None:
        """A changed parameter applies from the next row on, and what was learned is kept."""
        if not name.startswith("_"):
            self.__dict__.pop("_ready", None)
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_ready"}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        self._lock = threading.RLock()
        self.__dict__.update(attributes)

    def __copy__(self) -> Self:
        """Two models must not learn into one table."""
        return copy.deepcopy(self)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_state")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def _check_names(state: ProbitState, names: list[str]) -> None:
    """An absent column counts as missing and a new one adds nothing, which would hide a misspelling."""
    registry = state.registry
    new = [name for name in names if name not in registry.known and name != state.settings.time]
    if registry.names and not registry.known.keys() & names:
        raise InputError(f"The data has none of the model's columns, {listing(registry.names)}.")
    if new and (absent := sorted(registry.usual() - set(names))):
        warn(f"The data lacks the columns {listing(absent)}, and the model does not know {listing(new)}.")


def _check_mentions(settings: ProbitSettings, names: Collection[str], complete: bool = True) -> None:
    """Look in the first rows for the columns that the settings name: a misspelt one would do nothing."""
    if settings.time is not None and settings.time not in names:
        raise unknown("time column", settings.time, names)
    if complete and (absent := sorted(settings.mentioned - set(names))):
        warn(f"The settings name the columns {listing(absent)}, which the first rows do not have.")
