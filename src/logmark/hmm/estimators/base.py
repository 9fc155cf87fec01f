"""The interface that all HMM estimators share. The work is done in `fitting` and `inference`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, LimitError
from logmark._core.validation import check_choice, check_int, generator
from logmark.hmm.data.encoding import ObservationEncoding
from logmark.hmm.data.inputs import gather
from logmark.hmm.data.sequences import Sequences
from logmark.hmm.estimators import chains
from logmark.hmm.estimators.checked_attributes import HMMAttributes, UnfittedError
from logmark.hmm.fitting.convergence import ConvergenceMonitor
from logmark.hmm.fitting.fit import fit_model
from logmark.hmm.fitting.incremental import update_model
from logmark.hmm.fitting.partitions import Partitions
from logmark.hmm.inference.forecast import Forecast, Origin, forecast
from logmark.hmm.inference.passes import Decoding, Filtering, FinalFiltering, PerStepPass, Smoothing
from logmark.hmm.inference.streaming_filter import StreamingFilter, streaming_filter
from logmark.hmm.parameters import HMMParameters
from logmark.hmm.plot import plot_states
from logmark.hmm.summary import describe, tabulate
from logmark.hmm.transitions import MarkovChain

if TYPE_CHECKING:
    import polars as pl

MOST_DRAWS = 2**31


class BaseHMM(HMMAttributes):
    """A hidden Markov model. A subclass supplies its emissions through the hooks of `HMMAttributes`.

    `X` is an array or frame of (steps, columns), or a list of them. NaN and null are missing.
    `lengths`, or the column named by `by`, cuts it into sequences. Arguments that all models share:

    n_components: the number of states.
    startprob_prior, transmat_prior: Dirichlet concentrations; 1 is no prior. By default one more sequence is
        taken to begin at a random step, unless the fit starts from a `startprob_` of yours.
    algorithm: "viterbi" or "map", for `decode` and `predict`.
    n_iter, tol: EM stops after this many iterations, or once `ConvergenceMonitor` finds it settled to `tol`.
    n_init: the number of starts. The worse half is dropped after 5 iterations, again after 10, and so on.
        With more than one, the winner is also tried with a state dropped and another split.
    params, init_params: letters of the parameters that `fit` learns, and that it starts afresh:
        "s" for `startprob_`, "t" for `transmat_`, and those of the model.
    left_to_right: begin in state 0, and either stay or move to the next state.
    min_stay: the fewest steps in a stay, unless the sequence begins or ends within it. `transmat_` then
        holds for the steps after those.
    covariates: columns, by name or position, that drive the move into their row and are not emitted.
        `transmat_` then holds at `covariate_means_`, and `transition_coefs_[i, j]` is what a unit of each
        adds to the log-odds of moving from `i` to `j` rather than staying. It goes with the letter "t".
    by: the column of a frame that names each row's sequence.
    n_jobs: threads, which never change a result. progress: True for a bar, or a function of (done, total).
    verbose: write each iteration to standard error. implementation: accepted and not used.
    """

    def _read(self, X: Any, lengths: Any) -> tuple[HMMParameters, Sequences]:
        parameters = self._parameters()
        return parameters, parameters.read_lazily(gather(X, lengths))

    def _infer(self, kind: type[PerStepPass], X: Any, lengths: Any) -> tuple[float, Array]:
        parameters, data = self._read(X, lengths)
        score, values = data.infer(kind, parameters.chain, parameters.family, self.n_jobs)
        return score, data.in_given_order(values)

    @property
    def monitor_(self) -> ConvergenceMonitor:
        """The record of the last fit. Set a subclass's instance to stop by a rule of your own."""
        if "monitor_" not in self.__dict__:
            return ConvergenceMonitor(self.tol, self.n_iter, self.verbose)
        return self.__dict__["monitor_"]  # type: ignore[no-any-return]

    @monitor_.setter
    def monitor_(self, monitor: ConvergenceMonitor) -> None:
        self.__dict__["monitor_"] = monitor

    def __getstate__(self) -> dict[str, Any]:
        memory = self.__dict__.get("statistics_")
        return (
            self.__dict__
            | {"progress": self.progress is True}
            | ({"statistics_": dict(memory)} if memory else {})
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)

    def fit(self, X: Any, lengths: Any = None, *, states: Any = None, sample_weight: Any = None) -> Self:
        """Learn the parameters by EM. `X` may also be a list of Dask futures, which stay on their workers.

        `states` says what is known: a label for each row (None or -1 where unknown), the name of a
        column of labels, or a boolean array of (steps, states) that marks the states each row may be in.
        `sample_weight` says how many times each sequence counts: a number for each, or a column's name.
        """
        fit_model(self, Partitions.of(X, lengths, states, sample_weight))
        return self

    def partial_fit(
        self,
        X: Any,
        lengths: Any = None,
        *,
        states: Any = None,
        sample_weight: Any = None,
        forgetting: float = 0.0,
    ) -> Self:
        """Learn from more sequences by incremental EM, without those seen before. At first this is `fit`.

        Earlier data lives on as sums in `statistics_`, which lose the share `forgetting` of their weight.
        """
        update_model(self, Partitions.of(X, lengths, states, sample_weight), forgetting)
        return self

    @property
    def n_features(self) -> Any:
        """The number of columns."""
        if name := next((n for n in self._emission_attributes.values() if n in self.__dict__), None):
            values = self.__dict__[name]
            return len(values) if isinstance(values, dict) else np.shape(values)[-1]
        raise AttributeError("n_features is known once the model has emission parameters.")

    @n_features.setter
    def n_features(self, value: int) -> None:
        """Accepted as in hmmlearn; the parameters decide."""

    def score(self, X: Any, lengths: Any = None) -> float:
        """The log-likelihood of all sequences together; minus infinity if one is impossible."""
        parameters, data = self._read(X, lengths)
        return float(data.scores(parameters.chain, parameters.family, self.n_jobs).sum())

    def score_sequences(self, X: Any, lengths: Any = None) -> Array:
        """The log-likelihood of each sequence, in order of first appearance."""
        given, parameters = gather(X, lengths), self._parameters()
        data = parameters.read(given)
        scores = np.zeros(len(data) + data.n_empty)
        filled = np.asarray(given.lengths) > 0 if data.n_empty else slice(None)
        scores[filled] = data.scores(parameters.chain, parameters.family, self.n_jobs)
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
        return streaming_filter(self._parameters(), self.state_labels(), lag)

    def forecast(self, X: Any, steps: int = 1, lengths: Any = None, *, covariates: Any = None) -> Forecast:
        """The states and observations of the `steps` that follow the data.

        If the data is cut into sequences, each array has a leading axis for the sequence. A model with
        `covariates` needs a row of them for each step: the same for all sequences, or each one's own.
        """
        given, parameters = gather(X, lengths), self._parameters()
        data = parameters.read(given)
        if data.n_empty:
            raise InputError("An empty sequence has no end to forecast from.")
        last = data.infer(FinalFiltering, parameters.chain, parameters.family, self.n_jobs)[1]
        several = given.lengths is not None or data.keys is not None
        origin = Origin(last, data.X[data.bounds[1:] - 1], several, data.keys)
        return forecast(parameters, origin, steps, self.state_labels(), covariates)

    def sample(
        self,
        n_samples: int = 1,
        random_state: Any = None,
        currstate: int | None = None,
        *,
        covariates: Any = None,
    ) -> tuple[Any, Array]:
        """Simulate one sequence, starting in `currstate` if given. Returns observations and states.

        A model with `covariates` needs a row of them for each step.
        """
        parameters, rng = self._parameters(), self._generator(random_state)
        steps = _check_draws(check_int("n_samples", n_samples, 1), len(parameters.encoding.names))
        first = (
            None if currstate is None else check_int("currstate", currstate, 0, parameters.chain.states - 1)
        )
        planned = parameters.encoding.planned_covariates(covariates, steps)
        states = parameters.chain.sample(steps, first, rng, None if planned is None else planned[0])
        return self._observations(parameters.family.sample(states, rng), parameters.encoding), states

    def _observations(self, drawn: Array, encoding: ObservationEncoding) -> Any:
        """Sampled rows in the form that `sample` returns."""
        return drawn

    def sample_posterior(
        self, X: Any, n_paths: int = 1, lengths: Any = None, random_state: Any = None
    ) -> Array:
        """Whole paths drawn given the data, (paths, steps): for questions such as how long a state lasted."""
        (parameters, data), rng = self._read(X, lengths), self._generator(random_state)
        count = _check_draws(check_int("n_paths", n_paths, 1), len(data.X))
        return data.in_given_order(
            data.sample_paths(parameters.chain, parameters.family, self.n_jobs, count, rng)
        ).T

    def _generator(self, random_state: Any) -> np.random.Generator:
        return generator(self.random_state if random_state is None else random_state)

    def get_stationary_distribution(self) -> Array:
        """The long-run share of steps in each state, from `startprob_` if that matters."""
        if "transmat_" not in self.__dict__:
            raise UnfittedError(f"This {type(self).__name__} is not fitted: call fit, or set 'transmat_'.")
        states = self._states()
        start = self.__dict__.get("startprob_", np.full(states, 1 / states))
        chain = MarkovChain.checked(start, self.transmat_, states, ("startprob_", "transmat_"))
        return chains.extended(self, chain, None).stationary()

    def aic(self, X: Any, lengths: Any = None) -> float:
        """Akaike's criterion; lower is better."""
        return self._criterion("aic", *self._read(X, lengths))

    def bic(self, X: Any, lengths: Any = None) -> float:
        """The Bayesian information criterion; lower is better."""
        return self._criterion("bic", *self._read(X, lengths))

    def _criterion(self, kind: str, parameters: HMMParameters, data: Sequences) -> float:
        states = parameters.chain.states
        moves, starts = (states - 1, 0) if self.left_to_right else (states * (states - 1), states - 1)
        terms = 1 if data.covariates is None else 1 + data.covariates.shape[1]
        free = parameters.family.n_parameters + starts + moves * terms
        penalty = 2 if kind == "aic" else np.log(data.total(np.diff(data.bounds)))
        score = data.total(data.scores(parameters.chain, parameters.family, self.n_jobs))
        return float(free * penalty - 2 * score)

    def plot(
        self, X: Any, lengths: Any = None, *, columns: Sequence[str] | None = None, ax: Any = None
    ) -> Any:
        """Draw the series over a background coloured by decoded state. Needs matplotlib; returns the axes."""
        parameters = self._parameters()
        data = parameters.read(gather(X, lengths))
        path = data.infer(Decoding, parameters.chain, parameters.family, self.n_jobs)[1]
        return plot_states(data, path, parameters.encoding, self.state_labels(), columns, ax)

    def state_labels(self) -> list[Any]:
        """Each state's number or, if `fit` was given named states, its name."""
        names = [str(name) for name in getattr(self, "state_names_", ())][: self.n_components]
        return names + [f"state {i}" if names else i for i in range(len(names), self.n_components)]

    def state_table(self) -> "pl.DataFrame":
        """A row for each state: its start, share and transitions, and what it emits."""
        return tabulate(self._parameters(), self.state_labels())

    def summary(self) -> str:
        """The states in a small table."""
        return describe(
            type(self).__name__, self._parameters(), self.state_labels(), self.__dict__.get("monitor_")
        )


def _check_draws(count: int, each: int) -> int:
    if count * each > MOST_DRAWS:
        raise LimitError(f"{count * each:,} values are more than the limit of {MOST_DRAWS:,} for one call.")
    return count
