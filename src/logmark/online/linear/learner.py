"""What every online estimator shares, whatever it predicts."""

import copy
import functools
import threading
from typing import Any, NamedTuple, Self, cast

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, ModelFileError
from logmark._core.estimator_bases import BaseEstimator, NotFittedError
from logmark._core.estimators import read_weights, unchanged_on_failure
from logmark._core.frames.dtypes import is_sparse
from logmark._core.jit.decorators import Function
from logmark._core.validation import check_float, check_int
from logmark.online.features.readers import RowSource
from logmark.online.linear import batches
from logmark.online.linear.inputs import read_rows
from logmark.online.linear.kernel_settings import LinearSettings
from logmark.online.linear.state import LinearState

MOST_WEIGHT = 1e12


def exclusive(method: Function) -> Function:
    """Let threads take turns: the kernel runs without the GIL, on tables that learning replaces."""

    @functools.wraps(method)
    def locked(model: "OnlineLearner", /, *arguments: Any, **named: Any) -> Any:
        with model._lock:
            return method(model, *arguments, **named)

    return cast(Function, locked)


class Targets(NamedTuple):
    """A batch's y for the kernel, and the attributes that the model has once it is learned."""

    values: Array
    attributes: dict[str, Any]
    swapped: bool = False  # the one label so far has turned out to be the other class
    columns: int = 0  # of the table of answers


class OnlineLearner(BaseEstimator):  # type: ignore[misc]
    __slots__ = ("_lock",)  # outside the dict of attributes, which gets copied and saved

    _regression = False
    _lock: threading.RLock
    _state: LinearState
    _inputs: list[str] | int  # the columns of frames, in order, or the width of arrays
    _ready: tuple[LinearState, Any]  # a cache: the configured state, and what `_coding` gave

    def __new__(cls, *_: Any, **__: Any) -> Self:
        model: Self = super().__new__(cls)
        model._lock = threading.RLock()
        return model

    def _settings(self) -> LinearSettings:
        raise NotImplementedError

    def _targets(self, state: LinearState, y: Any, weights: Array, classes: Any) -> Targets:
        raise NotImplementedError

    def _coding(self) -> Any:
        """What a single row needs to know of the labels."""

    def _subject(self) -> str:
        """What the model predicts, for its summary."""
        raise NotImplementedError

    @exclusive
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Start afresh and learn the rows once, in order."""
        with unchanged_on_failure(self):
            for name in ("_state", "_labels", "_order", "_inputs", "_ready"):
                self.__dict__.pop(name, None)
            self._learn(X, y, sample_weight)
        return self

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
        return (
            f"{type(self).__name__} {self._subject()}: {state.rows_seen:,} rows learned, "
            f"{self.n_features_in_:,} columns, {len(state.weights):,} weights."
        )

    def _prepared(self, sparse: bool = False) -> tuple[LinearState, Any]:
        """The state, ready for use. Before any learning it is a new one, which `sparse` rows make raw."""
        try:
            return self._ready
        except AttributeError:
            settings = self._settings()
        state = getattr(self, "_state", None) or LinearState(settings.members, self._regression)
        if (len(state.errors) > 0) != self._regression:
            raise ModelFileError("The model is damaged: it holds the state of another kind.")
        state.raw |= sparse
        state.configure(settings)
        if not hasattr(self, "_state"):
            return state, self._coding()
        self._ready = state, self._coding()
        return self._ready

    def _fitted(self) -> LinearState:
        if not hasattr(self, "_state"):
            raise NotFittedError(f"This {type(self).__name__} has learned nothing yet: call fit first.")
        return self._prepared()[0]

    def _open(self, X: Any) -> tuple[LinearState, RowSource]:
        """Rows to ask about. A model with priors of its own can answer before it has learned."""
        informed = getattr(self, "base_rate", None) is not None or getattr(self, "priors", None)
        state = self._prepared()[0] if informed else self._fitted()
        return state, read_rows(self, X, state, learning=False)[0]

    @exclusive
    def _predict(self, X: Any, *fields: str) -> Array:
        return batches.predict(*self._open(X), fields).fields

    @exclusive
    def _learn(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        classes: Any = None,
        delay: int | None = None,
        fields: tuple[str, ...] = (),
        tail: float = 0.0,
    ) -> batches.Answers:
        """Learn all the rows or none. With a `tail`, a regression also answers with intervals."""
        fresh = not hasattr(self, "_state")
        state = self._prepared(fresh and is_sparse(X))[0]
        known, rows, swapped = len(state.registry.names), state.rows_seen, False
        state.settings.options["tail"] = tail
        try:
            source, inputs = read_rows(self, X, state, learning=True)
            weights = read_weights(sample_weight, source.rows)
            if weights.max() > MOST_WEIGHT or (fresh and not weights.any()):
                raise InputError(f"Sample weights must be at most {MOST_WEIGHT:g}, and not all zero.")
            targets = self._targets(state, y, weights, classes)
            learned = {"_state": state, "_inputs": inputs, **targets.attributes}
            if swapped := targets.swapped:
                state.negate()
            columns = 2 if tail else targets.columns
            answers = batches.learn(state, source, targets.values, weights, delay, fields, columns)
            self._adopt(learned)
        except BaseException:
            if state.rows_seen > rows:  # Ctrl-C waited until all the rows were learned
                self._adopt(learned)
            else:
                state.retract(known)
                if swapped:
                    state.negate()
            raise
        return answers

    def _adopt(self, attributes: dict[str, Any]) -> None:
        self.__dict__.update(attributes)
        self._ready = self._state, self._coding()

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
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
