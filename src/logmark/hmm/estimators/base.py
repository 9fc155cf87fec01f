"""Fitting, for every model: settle the layout, choose starts, run EM and store the winner."""

import copy
import logging
import math
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, listing, warn
from logmark._core.parallel import thread_count
from logmark._core.progress import Progress, tracking
from logmark._core.validation import check_choice, check_float, check_int, generator
from logmark.hmm.data import inputs as reading
from logmark.hmm.data.column_stats import Survey
from logmark.hmm.data.encoding import Layout
from logmark.hmm.data.inputs import Contents, Given
from logmark.hmm.data.sequences import Sequences
from logmark.hmm.estimators.model import Model
from logmark.hmm.estimators.parameters import check_data
from logmark.hmm.families.base import Family, Settings
from logmark.hmm.fitting.convergence import ConvergenceMonitor
from logmark.hmm.fitting.em import Run, Trainer
from logmark.hmm.fitting.partitions import Parts
from logmark.hmm.fitting.restarts import Search
from logmark.hmm.inference.blocked import block_steps
from logmark.hmm.transitions import Chain, check_probabilities

N_ITER, TOL, N_INIT = 500, 1e-3, 8
THREAD_ROWS = 4000  # on fewer, an iteration is mostly Python, which threads cannot share


def check_prior(name: str, value: Any, shape: tuple[int, ...], low: float = 0) -> Array:
    try:
        array = np.broadcast_to(np.asarray(value, float), shape)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a number or an array of shape {shape}.") from None
    if not (np.isfinite(array) & (array >= low)).all():
        raise InputError(f"{name} must be finite" + (f" and at least {low:g}." if low > -math.inf else "."))
    return array


def differs(value: Any, neutral: float | None) -> bool:
    return value is not None and not (isinstance(value, int | float) and value == neutral)


class BaseHMM(Model):
    """Arguments that all models share:

    n_components: the number of states.
    startprob_prior, transmat_prior: Dirichlet concentrations; 1 is no prior.
    algorithm: "viterbi" or "map", for `decode` and `predict`.
    n_iter, tol: EM stops after this many iterations, or when the log-likelihood changes by less than `tol`.
    n_init: the number of starts. The worse half is dropped after 5 iterations, again after 10, and so on.
        With more than one, the winner is also tried with a state dropped and another split.
    params, init_params: letters of the parameters that `fit` learns, and that it starts afresh:
        "s" for `startprob_`, "t" for `transmat_`, and those of the model.
    left_to_right: begin in state 0, and either stay or move to the next state.
    by: the column of a frame that names each row's sequence.
    n_jobs: threads, which never change a result. progress: True for a bar, or a function of (done, total).
    verbose: write each iteration to standard error. implementation: accepted and not used.
    """

    startprob_prior: Any
    transmat_prior: Any
    n_iter: int
    tol: float
    n_init: int
    verbose: bool
    params: str
    init_params: str
    progress: Progress

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's `locals()`."""
        self.__dict__.update(
            {name: arguments[name] for name in arguments if name not in ("self", "__class__")}
        )

    def _blank(self, survey: Survey, layout: Layout) -> Family:
        """A family in which all states are alike."""
        raise NotImplementedError

    def _attributes(self, family: Family) -> dict[str, Any]:
        """The inverse of `_family`."""
        raise NotImplementedError

    def _priors(self, family: Family) -> dict[str, Any]:
        """For `Settings.priors`; only those that have an effect."""
        return {}

    def _symbol_columns(self) -> tuple[bool, Collection[Any] | None]:
        """Whether text holds symbols, and which columns of numbers do (None: all)."""
        return False, ()

    def _new_layout(self, found: Contents) -> Layout:
        """The layout of a fit that starts its emissions afresh."""
        return Layout(found.names, found.named, {}, self.by, self.n_components)

    def _adapted(self, parts: Parts, family: Family) -> Family:
        """The family with whatever it takes from the data outside EM."""
        return family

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
        return self.__dict__ | {"progress": self.progress is True}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)

    def fit(self, X: Any, lengths: Any = None, *, states: Any = None) -> Self:
        """Learn the parameters by EM. `X` may also be a list of Dask futures, which stay on their workers.

        `states` says what is known: a label for each row (None or -1 where unknown), the name of a
        column of labels, or a boolean array of (steps, states) that marks the states each row may be in.
        """
        self._check_arguments()
        family = self._family(self.__dict__, self.n_components) if self._keeps_emissions() else None
        layout, parts = self._load(Parts.of(X, lengths, states), family)
        return self._fit(parts, layout, family)

    def _kept(self) -> dict[str, Any]:
        """The parameters that the fit starts from as they stand."""
        letters, values = {"s": "startprob_", "t": "transmat_"} | self._emission_attributes, self.__dict__
        return {
            n: values[n] for letter, n in letters.items() if n in values and letter not in self.init_params
        }

    def _keeps_emissions(self) -> bool:
        letters = self._emission_attributes.items()
        return all(name in self.__dict__ and letter not in self.init_params for letter, name in letters)

    def _load(self, parts: Parts, family: Family | None = None) -> tuple[Layout, Parts]:
        """`family` is the emissions that the fit starts from, if it is given them all."""
        text, listed = self._symbol_columns()
        keeps = family is not None
        found = reading.merged(
            parts.ask(reading.contents, by=self.by, text=text and not keeps, listed=listed)
        )
        if family is not None:
            layout = self._layout(family)
            if found.named and not layout.named and len(found.names) == len(layout.names):
                layout = replace(layout, names=found.names, named=True)
        elif "feature_names_in_" in self.__dict__ and self._kept().keys() - {"startprob_", "transmat_"}:
            # What is kept is in the order of the old columns.
            layout = replace(self._new_layout(found), names=list(self.feature_names_in_), named=True)
        else:
            layout = self._new_layout(found)
        if times := [name for name in found.times if name in layout.names]:
            raise InputError(
                f"Column {times[0]!r} holds dates or times. Rows are taken as evenly spaced steps: "
                "sort by that column, and leave it out."
            )
        if found.state_names:
            known = list(getattr(self, "state_names_", ())) if keeps else []
            layout = replace(layout, state_names=list(dict.fromkeys(known + found.state_names)))
        return layout, parts.mapped(_read, layout=layout)

    def _check_arguments(self) -> None:
        self._states()
        check_int("n_iter", self.n_iter, 0)
        check_int("n_init", self.n_init, 1, 10_000)
        check_choice("implementation", getattr(self, "implementation", "log"), ("log", "scaling"))
        check_choice("algorithm", self.algorithm, ("viterbi", "map"))
        check_choice("left_to_right", self.left_to_right, (False, True))
        thread_count(self.n_jobs)
        if not isinstance(self.tol, (float, Real)) or math.isnan(self.tol):
            raise InputError(f"tol must be a number, not {self.tol!r}.")
        letters = "st" + "".join(self._emission_attributes)
        for name in "params", "init_params":
            if not isinstance(value := getattr(self, name), str):
                raise InputError(f"{name} must be a string of the letters {letters!r}, not {value!r}.")
            if value.strip(letters) and (left_out := [letter for letter in letters if letter not in value]):
                warn(
                    f"{name}={value!r} leaves out {listing(left_out)}, and has letters not among {letters!r}."
                )

    def _fit(self, parts: Parts, layout: Layout, family: Family | None = None) -> Self:
        surveys, sizes, sequences, labelled = zip(*parts.ask(_look), strict=True)
        survey, kept = Survey.merged(surveys), self._kept()
        survey.check(layout.names)
        family = family or self._first_family(survey, layout, kept)
        parts.ask(check_data, family=family, names=layout.names)
        family = self._adapted(parts, family)
        settings = self._settings(survey, family)
        chain = self._first_chain(kept, sum(sizes) / sum(sequences))
        emissions = any(letter in self.params for letter in self._emission_attributes)
        by_start = THREAD_ROWS <= max(sizes) <= block_steps(chain, len(layout.names))
        with tracking(self.progress, "Fitting", self.n_iter) as advance:
            trainer = Trainer(parts, settings, self._new_monitor(), emissions, self.n_jobs, by_start, advance)
            if next(iter(self._emission_attributes.values())) in kept:  # the user has placed the states
                run = trainer.begin(chain, family)
            else:
                overlay, rng = partial(self._overlaid, kept=kept), generator(self.random_state)
                keeps = "transmat_" in kept or self.left_to_right
                run = Search(trainer, chain, family, overlay, keeps, any(labelled), rng).best(
                    self.n_init, sum(sizes)
                )
            run = trainer.finish(run)
        if not (kept or self.left_to_right or any(labelled) or _tell_states_apart(self.__dict__)):
            run = run.in_stable_order()
        self._warn(run, kept, sum(sizes) * len(layout.names))
        self._store(run, layout)
        return self

    def _first_family(self, survey: Survey, layout: Layout, kept: dict[str, Any]) -> Family:
        family = self._overlaid(self._blank(survey, layout), kept)
        if family.shape[1] != len(layout.names):
            raise InputError(f"The data has {len(layout.names)} columns; the model has {family.shape[1]}.")
        return family

    def _overlaid(self, family: Family, kept: dict[str, Any]) -> Family:
        if not set(self._emission_attributes.values()) & set(kept):
            return family
        return self._family(self._attributes(family) | kept, self.n_components)

    def _settings(self, survey: Survey, family: Family) -> Settings:
        states, priors = self.n_components, self._priors(family)
        if differs(self.startprob_prior, 1):
            priors["start"] = check_prior("startprob_prior", self.startprob_prior, (states,))
        if differs(self.transmat_prior, 1):
            priors["transitions"] = check_prior("transmat_prior", self.transmat_prior, (states, states))
        floor = survey.floor()
        if (least := getattr(self, "min_covar", None)) is not None and check_float("min_covar", least, 0):
            floor = np.full(len(floor), float(least))
        fixed = [letter for letter in ("s", "t", *self._emission_attributes) if letter not in self.params]
        return Settings(floor, "".join(fixed), priors)

    def _first_chain(self, kept: dict[str, Any], usual_length: float) -> Chain:
        states = self.n_components
        if "startprob_" in kept:
            start = check_probabilities("startprob_", kept["startprob_"], states)
        else:
            start = np.eye(1, states)[0] if self.left_to_right else np.full(states, 1 / states)
        if "transmat_" in kept:
            return Chain(start, check_probabilities("transmat_", kept["transmat_"], states, states))
        if not self.left_to_right:
            return Chain(start, 0.5 * np.eye(states) + 0.5 / states)
        onward = min(0.5, states / usual_length)
        transitions = (1 - onward) * np.eye(states) + onward * np.eye(states, k=1)
        transitions[-1, -1] = 1
        return Chain(start, transitions)

    def _new_monitor(self) -> ConvergenceMonitor:
        if type(self.__dict__.get("monitor_")) in (ConvergenceMonitor, type(None)):
            return ConvergenceMonitor(self.tol, self.n_iter, self.verbose)
        monitor = copy.deepcopy(self.monitor_)
        monitor.history.clear()
        monitor.iter, monitor.n_iter = 0, self.n_iter
        return monitor

    def _warn(self, run: Run, kept: dict[str, Any], cells: int) -> None:
        if "n_features_in_" not in self.__dict__:
            for name in ("startprob_", "transmat_", *self._emission_attributes.values()):
                if name in self.__dict__ and name not in kept:
                    logging.getLogger(__name__).warning(
                        "%s will be overwritten; take its letter out of init_params to start from it.", name
                    )
        if unused := [state for state, steps in enumerate(run.visits().tolist()) if steps < 1e-3]:
            warn(
                f"No data falls in state {listing(unused)}, so its "
                "parameters mean nothing. Use fewer states or another start."
            )
        if self.n_iter > 1 and self.tol > 0 and not run.monitor.converged:
            warn(f"EM has not converged after {self.n_iter} iterations. Raise n_iter or tol.")
        if run.family.n_parameters > cells:
            warn(f"{cells} values are too few for {run.family.n_parameters} emission parameters.")

    def _store(self, run: Run, layout: Layout) -> None:
        learned = {"startprob_": run.chain.start, "transmat_": run.chain.transitions, "monitor_": run.monitor}
        learned |= {"n_features_in_": len(layout.names), **self._attributes(run.family)}
        if layout.named:
            learned["feature_names_in_"] = np.array(layout.names, object)
        if layout.state_names:
            learned["state_names_"] = np.array(layout.state_names, object)
        self.__dict__.pop("feature_names_in_", None)
        if "state_names_" in self.__dict__ and not self._keeps_emissions():
            del self.state_names_
        self.__dict__.update(learned)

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


def _read(given: Given, layout: Layout) -> Sequences:
    return layout.read(given)


def _look(data: Sequences) -> tuple[Survey, int, int, bool]:
    return Survey.of(data.X), len(data.X), len(data), data.allowed is not None


def _tell_states_apart(arguments: dict[str, Any]) -> bool:
    """Whether a prior may give the states meanings of their own, so that their order must stay."""
    return any(np.ndim(value) for name, value in arguments.items() if name.endswith(("_prior", "_weight")))
