"""The steps of an estimator's `fit`: encode the data, initialise, run EM and store the best run.

The estimator supplies its emissions through the hooks of `HMMAttributes`.
"""

import copy
import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, listing, warn
from logmark._core.progress import tracking
from logmark._core.validation import check_float, generator
from logmark.hmm.data import inputs
from logmark.hmm.data.column_stats import ColumnStats
from logmark.hmm.data.covariates import check_covariates
from logmark.hmm.data.encoding import ObservationEncoding
from logmark.hmm.data.heaps import Heap, find_heaps, tied_columns
from logmark.hmm.data.inputs import RawSequences
from logmark.hmm.data.sequences import Sequences
from logmark.hmm.estimators import chains
from logmark.hmm.estimators.arguments import check_arguments, check_prior, differs
from logmark.hmm.families.family import Family, MStepSettings
from logmark.hmm.families.product import is_discrete
from logmark.hmm.fitting.convergence import ConvergenceMonitor
from logmark.hmm.fitting.em import BaumWelch, EMRun
from logmark.hmm.fitting.memory import FitMemory
from logmark.hmm.fitting.partitions import Partitions
from logmark.hmm.fitting.restarts import RestartSearch
from logmark.hmm.fitting.sequence_weights import weighed
from logmark.hmm.fitting.starting_chain import starting_chain
from logmark.hmm.inference.blocked import block_steps

if TYPE_CHECKING:
    from logmark.hmm.estimators.base import BaseHMM

THREAD_ROWS = 4000  # on fewer, an iteration is mostly Python, which threads cannot share


def fit_model(model: "BaseHMM", given: Partitions) -> None:
    """What `BaseHMM.fit` does. The model changes only in the last step, so a failure leaves it as it was."""
    check_arguments(model)
    family = model._family(model.__dict__, model.n_components) if _keeps_emissions(model) else None
    encoding, partitions = encode_data(model, given, family)
    fit_encoded(model, partitions, encoding, family)


def encode_data(
    model: "BaseHMM", partitions: Partitions, family: Family | None = None
) -> tuple[ObservationEncoding, Partitions]:
    """Settle the columns and symbols, and encode each partition. `family` is the emissions, if kept."""
    text, listed = model._symbol_columns()
    keeps, covariates = family is not None, check_covariates(model.covariates)
    found = inputs.merged(
        partitions.collect(
            inputs.contents, by=model.by, text=text and not keeps, listed=listed, covariates=covariates
        )
    )
    kept = _kept_parameters(model)
    if family is not None:
        encoding = model._encoding(family)
        if found.named and not encoding.named and len(found.names) == len(encoding.names):
            encoding = replace(encoding, names=found.names, named=True)
    elif "feature_names_in_" in model.__dict__ and kept.keys() & model._emission_attributes.values():
        # What is kept is in the order of the old columns.
        encoding = replace(model._new_encoding(found), names=list(model.feature_names_in_), named=True)
    else:
        encoding = model._new_encoding(found)
    if times := [name for name in found.times if name in encoding.names]:
        raise InputError(
            f"Column {times[0]!r} holds dates or times. Rows are taken as evenly spaced steps: "
            "sort by that column, and leave it out."
        )
    if found.state_names:
        known = list(getattr(model, "state_names_", ())) if keeps else []
        encoding = replace(encoding, state_names=list(dict.fromkeys(known + found.state_names)))
    if covariates:
        levels = (
            model.__dict__.get("covariate_levels_") if "transition_coefs_" in kept else found.covariate_levels
        )
        encoding = replace(encoding, covariates=chains.covariate_encoding(model, levels))
    return encoding, encoded(partitions, encoding)


def encoded(partitions: Partitions, encoding: ObservationEncoding) -> Partitions:
    return partitions.mapped(_encode, encoding=encoding)


def fit_encoded(
    model: "BaseHMM", partitions: Partitions, encoding: ObservationEncoding, family: Family | None = None
) -> bool:
    """Fit to partitions from `encode_data`, or to a subset of their sequences, and set the attributes.

    Returns whether the optimum is spurious; see `BaumWelch.is_spurious`.
    """
    partitions = weighed(partitions)
    described = partitions.collect(_describe_partition, columns=len(encoding.names))
    each_stats, sizes, sequences, labelled = zip(*described, strict=True)
    stats, kept = ColumnStats.merged(each_stats), _kept_parameters(model)
    stats.check(encoding.names)
    family = family or _initial_family(model, stats, encoding, kept)
    partitions.collect(check_data, family=family, names=encoding.names)
    family = model._adapted(partitions, family, stats)
    chain, scales = starting_chain(model, partitions, encoding, kept, sum(sizes) / sum(sequences))
    heaps, has_floor = [], not (getattr(model, "min_covar", True) or encoding.lags)
    if has_floor and (tied := [i for i in tied_columns(stats) if not is_discrete(family, i)]):
        heaps = partitions.collect(_heaps, columns=tied)[sizes.index(max(sizes))]
    settings = m_step_settings(model, family, stats.variance_floor(), heaps, scales)
    sorts = not (kept or model.left_to_right or any(labelled) or _has_priors_by_state(model.__dict__))
    emissions = any(letter in model.params for letter in model._emission_attributes)
    threads_by_start = THREAD_ROWS <= max(sizes) <= block_steps(chain, len(encoding.names))
    with tracking(model.progress, "Fitting", model.n_iter) as advance:
        trainer = BaumWelch(
            partitions, settings, new_monitor(model), emissions, model.n_jobs, threads_by_start, advance
        )
        if next(iter(model._emission_attributes.values())) in kept:  # the user has placed the states
            run = trainer.new_run(chain, family)
        else:
            overlay, rng = partial(_with_kept, model, kept=kept), generator(model.random_state)
            keeps = "transmat_" in kept or model.left_to_right
            run = RestartSearch(trainer, chain, family, overlay, keeps, any(labelled), rng).best(
                model.n_init, sum(sizes)
            )
        # Sorting first spares the E-step that `FitMemory` needs if the last step is a change of order.
        run = trainer.finish(run.in_stable_order()).in_stable_order() if sorts else trainer.finish(run)
        memory = FitMemory(trainer, run, chain) if run.monitor.iter else None
    _warn(model, run, kept, sum(sizes) * len(encoding.names))
    if is_spurious := trainer.is_spurious(run):
        warn("A state sits on one value that recurs in the data, perhaps by rounding. Try fewer states.")
    store(model, run, encoding, memory)
    return is_spurious


def _kept_parameters(model: "BaseHMM") -> dict[str, Any]:
    """The parameters that the fit starts from as they stand."""
    letters, values = {"s": "startprob_", "t": "transmat_"} | model._emission_attributes, model.__dict__
    kept = {n: values[n] for letter, n in letters.items() if n in values and letter not in model.init_params}
    if "transmat_" in kept and "transition_coefs_" in values:
        kept["transition_coefs_"] = values["transition_coefs_"]
    return kept


def _keeps_emissions(model: "BaseHMM") -> bool:
    letters = model._emission_attributes.items()
    return all(name in model.__dict__ and letter not in model.init_params for letter, name in letters)


def _initial_family(
    model: "BaseHMM", stats: ColumnStats, encoding: ObservationEncoding, kept: dict[str, Any]
) -> Family:
    family = _with_kept(model, model._blank(stats, encoding), kept)
    if family.shape[1] != len(encoding.names):
        raise InputError(f"The data has {len(encoding.names)} columns; the model has {family.shape[1]}.")
    return family


def _with_kept(model: "BaseHMM", family: Family, kept: dict[str, Any]) -> Family:
    """The family, with the kept emission attributes in place of its own."""
    if not set(model._emission_attributes.values()) & set(kept):
        return family
    return model._family(model._attributes(family) | kept, model.n_components)


def m_step_settings(
    model: "BaseHMM", family: Family, floor: Array, heaps: Sequence[Heap], covariate_scales: Array | None
) -> MStepSettings:
    states, priors = model.n_components, model._priors(family)
    if covariate_scales is not None:
        priors["covariate_scales"] = covariate_scales
    if differs(model.startprob_prior, 1):
        priors["start"] = check_prior("startprob_prior", model.startprob_prior, (states,))
    elif model.startprob_prior is None and ("s" in model.init_params or "startprob_" not in model.__dict__):
        priors["start_anywhere"] = True  # or else one sequence would leave no doubt of the first state
    if differs(model.transmat_prior, 1):
        priors["transitions"] = check_prior("transmat_prior", model.transmat_prior, (states, states))
    if (least := getattr(model, "min_covar", None)) is not None and check_float("min_covar", least, 0):
        floor = np.full(len(floor), float(least))
    fixed = [letter for letter in ("s", "t", *model._emission_attributes) if letter not in model.params]
    return MStepSettings(floor, "".join(fixed), priors, heaps)


def new_monitor(model: "BaseHMM") -> ConvergenceMonitor:
    if type(model.__dict__.get("monitor_")) in (ConvergenceMonitor, type(None)):
        return ConvergenceMonitor(model.tol, model.n_iter, model.verbose)
    monitor = copy.deepcopy(model.monitor_)
    monitor.history.clear()
    monitor.iter, monitor.n_iter = 0, model.n_iter
    return monitor


def _warn(model: "BaseHMM", run: EMRun, kept: dict[str, Any], cells: int) -> None:
    if "n_features_in_" not in model.__dict__:
        for name in ("startprob_", "transmat_", *model._emission_attributes.values()):
            if name in model.__dict__ and name not in kept:
                logging.getLogger(__name__).warning(
                    "%s will be overwritten; take its letter out of init_params to start from it.", name
                )
    if unused := [state for state, steps in enumerate(run.occupancy().tolist()) if steps < 1e-3]:
        warn(
            f"No data falls in state {listing(unused)}, so its "
            "parameters mean nothing. Use fewer states or another start."
        )
    if model.n_iter > 1 and model.tol > 0 and not run.monitor.converged:
        warn(f"EM has not converged after {model.n_iter} iterations. Raise n_iter or tol.")
    if run.family.n_parameters > cells:
        warn(f"{cells} values are too few for {run.family.n_parameters} emission parameters.")


def store(model: "BaseHMM", run: EMRun, encoding: ObservationEncoding, memory: Any) -> None:
    learned = chains.attributes(run.chain, encoding.covariates) | {
        "monitor_": run.monitor,
        "statistics_": memory,
    }
    learned |= {"n_features_in_": len(encoding.names), **model._attributes(run.family)}
    if encoding.named:
        learned["feature_names_in_"] = np.array(encoding.names, object)
    if encoding.state_names:
        learned["state_names_"] = np.array(encoding.state_names, object)
    for name in "feature_names_in_", *chains.REGRESSION_ATTRIBUTES:
        model.__dict__.pop(name, None)
    if "state_names_" in model.__dict__ and not _keeps_emissions(model):
        del model.state_names_
    model.__dict__.update(learned)


def _encode(given: RawSequences, encoding: ObservationEncoding) -> Sequences:
    return encoding.read(given)


def _describe_partition(data: Sequences, columns: int) -> tuple[ColumnStats, int, int, bool]:
    """Column statistics, the numbers of steps and of sequences, and whether any states are known."""
    return ColumnStats.of(data.X[:, :columns]), len(data.X), len(data), data.allowed is not None


def _heaps(data: Sequences, columns: list[int]) -> list[Heap]:
    return find_heaps(data.X, columns)


def _has_priors_by_state(arguments: dict[str, Any]) -> bool:
    """Whether a prior may give the states meanings of their own, so that their order must stay."""
    return any(np.ndim(value) for name, value in arguments.items() if name.endswith(("_prior", "_weight")))


def check_data(data: Sequences, family: Family, names: Sequence[str]) -> None:
    family.check_data(data.in_given_order(data.X), names)
