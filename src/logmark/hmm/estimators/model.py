"""What every model can answer once it has parameters."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar
from weakref import WeakKeyDictionary

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from logmark._core.arrays import Array
from logmark._core.errors import InputError, LimitError, listing
from logmark._core.validation import check_choice, check_int, generator
from logmark.hmm.data.encoding import Layout
from logmark.hmm.data.inputs import gather
from logmark.hmm.data.sequences import Sequences
from logmark.hmm.estimators.parameters import Prepared, symbols_of
from logmark.hmm.families.base import Family
from logmark.hmm.inference import log_space as logarithmic
from logmark.hmm.inference.blocked import Decoding, Filling, Filtering, LogFiltering, Smoothing
from logmark.hmm.inference.forecast import Forecast, forecast
from logmark.hmm.inference.streaming import StreamingFilter
from logmark.hmm.plot import plot_states
from logmark.hmm.summary import describe, tabulate
from logmark.hmm.transitions import Chain, check_states

if TYPE_CHECKING:
    import polars as pl

MOST_DRAWS = 2**31

# Checking parameters costs more than scoring a short sequence, so it is redone only when they change.
_PREPARED: WeakKeyDictionary["Model", tuple[list[Any], Prepared]] = WeakKeyDictionary()


class UnfittedError(InputError, NotFittedError):  # type: ignore[misc]
    """The model has been neither fitted nor given all its parameters."""


def _fingerprint(value: Any) -> Any:
    if type(value) is np.ndarray:
        return (value.shape, value.dtype, value.tobytes()) if value.dtype != object else value.tolist()
    return value if value is None or isinstance(value, str | int) else object()


class Model(BaseEstimator):  # type: ignore[misc]
    """`X` is an array or frame of (steps, columns), or a list of them. NaN and null are missing.

    `lengths`, or the column named by `by`, cuts it into sequences.
    """

    _emission_attributes: ClassVar[dict[str, str]]  # by their letter in `params`
    _other_attributes: ClassVar[tuple[str, ...]] = ()  # whatever else `_family` reads

    n_components: int
    algorithm: str
    random_state: Any
    left_to_right: bool
    by: str | None
    n_jobs: int | None
    startprob_: Any
    transmat_: Any

    def _family(self, values: dict[str, Any], states: int) -> Family:
        """The checked family that these attribute values describe."""
        raise NotImplementedError

    def _layout(self, family: Family) -> Layout:
        names = list(getattr(self, "feature_names_in_", ()))
        named, names = bool(names), names or [f"x{i}" for i in range(family.shape[1])]
        if len(names) != family.shape[1]:
            raise InputError(
                f"The parameters have {family.shape[1]} columns, but the model has {listing(names)}."
            )
        return Layout(names, named, symbols_of(family), self.by, self.n_components)

    def _states(self) -> int:
        return check_states(check_int("n_components", self.n_components, 1))

    def _absent(self) -> list[str]:
        needed = ("startprob_", "transmat_", *self._emission_attributes.values())
        return [name for name in needed if name not in self.__dict__]

    def __sklearn_is_fitted__(self) -> bool:
        return not self._absent()

    def _prepared(self) -> Prepared:
        values = self.__dict__
        names = (
            "n_components",
            "by",
            "feature_names_in_",
            "startprob_",
            "transmat_",
            *self._other_attributes,
        )
        key = [_fingerprint(values.get(name)) for name in (*names, *self._emission_attributes.values())]
        known = _PREPARED.get(self)
        if known is not None and known[0] == key:
            return known[1]
        if absent := self._absent():
            raise UnfittedError(
                f"This {type(self).__name__} is not fitted: call fit, or set {listing(absent)}."
            )
        states = self._states()
        chain = Chain.checked(self.startprob_, self.transmat_, states, ("startprob_", "transmat_"))
        family = self._family(values, states)
        prepared = Prepared(chain, family, self._layout(family))
        _PREPARED[self] = key, prepared
        return prepared

    def _read(self, X: Any, lengths: Any) -> tuple[Prepared, Sequences]:
        model = self._prepared()
        return model, model.read_lazily(gather(X, lengths))

    def _infer(self, kind: type[Filling], X: Any, lengths: Any) -> tuple[float, Array]:
        model, data = self._read(X, lengths)
        score, values = data.infer(kind, model.chain, model.family, self.n_jobs)
        return score, data.in_given_order(values)

    def score(self, X: Any, lengths: Any = None) -> float:
        """The log-likelihood of all sequences together; minus infinity if one is impossible."""
        model, data = self._read(X, lengths)
        return float(data.scores(model.chain, model.family, self.n_jobs).sum())

    def score_sequences(self, X: Any, lengths: Any = None) -> Array:
        """The log-likelihood of each sequence, in order of first appearance."""
        given, model = gather(X, lengths), self._prepared()
        data = model.read(given)
        scores = np.zeros(len(data) + data.n_empty)
        filled = np.asarray(given.lengths) > 0 if data.n_empty else slice(None)
        scores[filled] = data.scores(model.chain, model.family, self.n_jobs)
        return scores

    def score_samples(self, X: Any, lengths: Any = None) -> tuple[float, Array]:
        """The log-likelihood and `predict_proba`, in one pass."""
        return self._infer(Smoothing, X, lengths)

    def predict_proba(self, X: Any, lengths: Any = None) -> Array:
        """Each step's state probabilities given its whole sequence: (steps, states)."""
        return self._infer(Smoothing, X, lengths)[1]

    def filter(self, X: Any, lengths: Any = None) -> Array:
        """Each step's state probabilities given only the steps up to it, as known at the time."""
        return self._infer(Filtering, X, lengths)[1]

    def decode(self, X: Any, lengths: Any = None, algorithm: str | None = None) -> tuple[float, Array]:
        """A log-probability and a state for each step.

        "viterbi" gives the likeliest whole path and its joint log-probability with the data.
        "map" gives the likeliest state of each step, and the log-likelihood of the data.
        """
        if check_choice("algorithm", algorithm or self.algorithm, ("viterbi", "map")) == "viterbi":
            return self._infer(Decoding, X, lengths)
        score, posteriors = self._infer(Smoothing, X, lengths)
        return score, posteriors.argmax(axis=1)

    def predict(self, X: Any, lengths: Any = None) -> Array:
        """The states that `decode` finds."""
        return self.decode(X, lengths)[1]

    def stream(self, lag: int = 0) -> StreamingFilter:
        """A filter that takes one observation at a time, and can revise the state of `lag` steps ago."""
        return StreamingFilter(self._prepared(), self.state_labels(), lag)

    def forecast(self, X: Any, steps: int = 1, lengths: Any = None) -> Forecast:
        """The states and observations of the `steps` that follow the data.

        If the data is cut into sequences, each array has a leading axis for the sequence.
        """
        given, model = gather(X, lengths), self._prepared()
        data = model.read(given)
        if data.n_empty:
            raise InputError("An empty sequence has no end to forecast from.")
        last = data.infer(Filtering, model.chain, model.family, self.n_jobs)[1][data.bounds[1:] - 1]
        several = given.lengths is not None or data.keys is not None
        return forecast(model, last if several else last[0], steps, self.state_labels(), data.keys)

    def sample(
        self, n_samples: int = 1, random_state: Any = None, currstate: int | None = None
    ) -> tuple[Any, Array]:
        """Simulate one sequence, starting in `currstate` if given. Returns observations and states."""
        model, rng = self._prepared(), self._generator(random_state)
        steps = _check_draws(check_int("n_samples", n_samples, 1), len(model.layout.names))
        first = None if currstate is None else check_int("currstate", currstate, 0, model.chain.states - 1)
        states = model.chain.walk(steps, first, rng)
        return self._observations(model.family.sample(states, rng), model.layout), states

    def _observations(self, drawn: Array, layout: Layout) -> Any:
        return drawn

    def sample_posterior(
        self, X: Any, n_paths: int = 1, lengths: Any = None, random_state: Any = None
    ) -> Array:
        """Whole paths drawn given the data, (paths, steps): for questions such as how long a state lasted."""
        (model, data), rng = self._read(X, lengths), self._generator(random_state)
        paths = np.empty((_check_draws(check_int("n_paths", n_paths, 1), len(data.X)), len(data.X)), np.int64)
        beliefs = data.infer(LogFiltering, model.chain, model.family, self.n_jobs)[1]
        work = np.empty((1, model.chain.width))
        for path in paths:
            logarithmic.draw(
                model.chain.log_moves_back,
                data.bounds,
                beliefs,
                rng.random(len(path)),
                work,
                path,
                model.chain.lanes,
            )
        return data.in_given_order(paths.T).T

    def _generator(self, random_state: Any) -> np.random.Generator:
        return generator(self.random_state if random_state is None else random_state)

    def get_stationary_distribution(self) -> Array:
        """The long-run share of steps in each state, from `startprob_` if that matters."""
        if "transmat_" not in self.__dict__:
            raise UnfittedError(f"This {type(self).__name__} is not fitted: call fit, or set 'transmat_'.")
        states = self._states()
        start = self.__dict__.get("startprob_", np.full(states, 1 / states))
        return Chain.checked(start, self.transmat_, states, ("startprob_", "transmat_")).stationary()

    def aic(self, X: Any, lengths: Any = None) -> float:
        """Akaike's criterion; lower is better."""
        return self._criterion("aic", *self._read(X, lengths))

    def bic(self, X: Any, lengths: Any = None) -> float:
        """The Bayesian information criterion; lower is better."""
        return self._criterion("bic", *self._read(X, lengths))

    def _criterion(self, kind: str, model: Prepared, data: Sequences) -> float:
        states = model.chain.states
        free = model.family.n_parameters + (states - 1 if self.left_to_right else states**2 - 1)
        price = 2 if kind == "aic" else np.log(len(data.X))
        return float(free * price - 2 * data.scores(model.chain, model.family, self.n_jobs).sum())

    def plot(
        self, X: Any, lengths: Any = None, *, columns: Sequence[str] | None = None, ax: Any = None
    ) -> Any:
        """Draw the series over a background coloured by decoded state. Needs matplotlib; returns the axes."""
        model = self._prepared()
        data = model.read(gather(X, lengths))
        path = data.infer(Decoding, model.chain, model.family, self.n_jobs)[1]
        return plot_states(data, path, model.layout, self.state_labels(), columns, ax)

    def state_labels(self) -> list[Any]:
        """Each state's number or, if `fit` was given named states, its name."""
        names = [str(name) for name in getattr(self, "state_names_", ())][: self.n_components]
        return names + [f"state {i}" if names else i for i in range(len(names), self.n_components)]

    def state_table(self) -> "pl.DataFrame":
        """A row for each state: its start, share and moves, and what it emits."""
        return tabulate(self._prepared(), self.state_labels())

    def summary(self) -> str:
        """The states in a small table."""
        return describe(
            type(self).__name__, self._prepared(), self.state_labels(), self.__dict__.get("monitor_")
        )


def _check_draws(count: int, each: int) -> int:
    if count * each > MOST_DRAWS:
        raise LimitError(f"{count * each:,} values are more than the limit of {MOST_DRAWS:,} for one call.")
    return count
