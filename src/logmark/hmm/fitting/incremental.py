"""`partial_fit`, by incremental EM (Neal and Hinton, 1998).

Earlier batches stay as the sums of their last E-step. EM iterates on the new batch, with those sums added.
"""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.progress import tracking
from logmark._core.validation import check_float
from logmark.hmm.data.column_stats import ColumnStats
from logmark.hmm.data.heaps import Heap
from logmark.hmm.data.sequences import Sequences
from logmark.hmm.estimators.arguments import check_arguments
from logmark.hmm.families.family import Family, MStepSettings
from logmark.hmm.fitting import fit
from logmark.hmm.fitting.em import BaumWelch, EMRun, SufficientStatistics
from logmark.hmm.fitting.partitions import Partitions
from logmark.hmm.fitting.sequence_weights import weighed
from logmark.hmm.inference.blocked import Statistics, added, scaled
from logmark.hmm.parameters import HMMParameters

if TYPE_CHECKING:
    from logmark.hmm.estimators.base import BaseHMM

# EM never leaves a probability of zero, so each batch starts with this much of whatever has not been seen.
REVIVAL = 1e-6


def update_model(model: "BaseHMM", given: Partitions, forgetting: float) -> None:
    """What `BaseHMM.partial_fit` does. A failure leaves the model as it was."""
    check_arguments(model)
    kept = 1 - check_float("forgetting", forgetting, 0, 1)
    if (memory := model.__dict__.get("statistics_")) is None:
        _first_batch(model, given)
        return
    parameters = model._parameters()
    names = list(getattr(model, "state_names_", ()))
    encoding = replace(parameters.encoding, state_names=names)
    partitions = weighed(fit.encoded(given, encoding), rescale=False)
    partitions.collect(fit.check_data, family=parameters.family, names=encoding.names)
    partitions.collect(_check_sizes, names=encoding.names)
    # The scales are those of the first fit, since a small batch could not tell them.
    scales = memory["variance_floor"], [Heap(*each) for each in memory["heaps"]], memory["covariate_scales"]
    settings = fit.m_step_settings(model, parameters.family, *scales)
    emissions = any(letter in model.params for letter in model._emission_attributes)
    sums = [*memory["sums"][:2], memory["sums"][2] if emissions else ()]
    past = SufficientStatistics(scaled(sums, kept), parameters.chain, parameters.family)
    with tracking(model.progress, "Fitting", model.n_iter) as advance:
        monitor = fit.new_monitor(model)
        trainer = BaumWelch(partitions, settings, monitor, emissions, model.n_jobs, False, advance, past=past)
        run = trainer.finish(_revived(trainer, parameters, memory))
    if run.statistics:
        fit.store(model, run, encoding, dict(memory, sums=run.statistics.carried(run.chain, run.family)))


def _first_batch(model: "BaseHMM", given: Partitions) -> None:
    """A fit, from the parameters that were set by hand if there are any."""
    if "n_features_in_" in model.__dict__ and model.monitor_.iter:
        raise InputError(
            "This model was fitted without keeping the sums that new data is added to, as logmark 0.1 did. "
            "Fit it once more on its data."
        )
    starter = copy.copy(model)
    starter.init_params = ""
    fit.fit_model(starter, given)
    model.__dict__.update(starter.__dict__, init_params=model.init_params)


def _revived(trainer: BaumWelch, parameters: HMMParameters, memory: dict[str, Any]) -> EMRun:
    """A run from the present parameters, in which what was merely unseen is possible again."""
    chain, family, fixed = parameters.chain, parameters.family, trainer.settings.fixed
    if np.shape(memory["moves"]) != chain.transitions.shape or _shapes(memory["sums"][1]) != chain.sum_shapes:
        raise _changed()
    chain = chain.with_probabilities(
        chain.start if "s" in fixed else _mixed(chain.start, memory["starts"]),
        chain.transitions if "t" in fixed else _mixed(chain.transitions, memory["moves"]),
    )
    if trainer.emissions:
        family = _revived_family(trainer.partitions, family, memory["sums"][2], trainer.settings)
    return trainer.new_run(chain, family)


def _revived_family(
    partitions: Partitions, family: Family, past: Statistics, settings: MStepSettings
) -> Family:
    trace = partitions.total(_trace_in_every_state, family=family)
    if _shapes(trace) != _shapes(past):
        raise _changed()
    return family.updated(added(past, trace), settings)


def _trace_in_every_state(data: Sequences, family: Family) -> Statistics:
    return family.statistics(data.X, np.full((len(data.X), family.shape[0]), REVIVAL))


def _mixed(probabilities: Array, allowed: Array) -> Array:
    mixed = probabilities + REVIVAL * allowed
    return np.asarray(mixed / mixed.sum(axis=-1, keepdims=True))


def _shapes(sums: Any) -> Any:
    return [_shapes(each) for each in sums] if isinstance(sums, list | tuple) else np.shape(sums)


def _changed() -> InputError:
    return InputError("The model's arguments have changed what it learns since it was fitted. Call fit.")


def _check_sizes(data: Sequences, names: Sequence[str]) -> None:
    """A column may be wholly missing from a batch."""
    stats = ColumnStats.of(data.X[:, : len(names)])
    replace(stats, count=np.ones(len(names))).check(names)
