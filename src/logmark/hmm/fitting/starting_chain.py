"""The chain that a fit starts from: as the user set it, or else uninformed."""

from typing import TYPE_CHECKING, Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark.hmm.data.column_stats import ColumnStats
from logmark.hmm.data.encoding import ObservationEncoding
from logmark.hmm.data.sequences import Sequences
from logmark.hmm.estimators import chains
from logmark.hmm.fitting.partitions import Partitions
from logmark.hmm.probabilities import check_probabilities
from logmark.hmm.transition_regression import TransitionRegression
from logmark.hmm.transitions import MarkovChain

if TYPE_CHECKING:
    from logmark.hmm.estimators.base import BaseHMM

FEW_COVARIATES = 20


def starting_chain(
    model: "BaseHMM",
    partitions: Partitions,
    encoding: ObservationEncoding,
    kept: dict[str, Any],
    mean_length: float,
) -> tuple[MarkovChain, Array | None]:
    """The chain, and the scales of its covariates that `TransitionRegression.updated` needs."""
    chain = _plain_chain(model, kept, mean_length)
    if encoding.covariates is None:
        return chains.extended(model, chain, None), None
    each_stats, lows, highs = zip(*partitions.collect(_describe_covariates), strict=True)
    stats = ColumnStats.merged(each_stats)
    stats.check(names := encoding.covariates.names)
    if len(names) > max(FEW_COVARIATES, stats.count.max() / 2):
        raise InputError(
            f"{stats.count.max():.0f} steps are too few for {len(names)} covariates, "
            "counting each level of text as one. Ids, and dates or times, cannot be covariates."
        )
    regression = TransitionRegression(np.zeros((chain.states, chain.states, len(stats.centre))), stats.centre)
    if "transition_coefs_" in kept:
        regression = chains.stored_regression(model, encoding.covariates)
    reach = np.fmax.reduce(abs(np.array(lows + highs) - regression.centre))
    scales = np.where(stats.variance > 0, [np.sqrt(stats.variance), reach], 1)
    return chains.extended(model, chain, regression), scales


def _describe_covariates(data: Sequences) -> tuple[ColumnStats, Array, Array]:
    assert data.covariates is not None
    columns = data.covariates.T.copy()
    return ColumnStats.exact(columns), np.fmin.reduce(columns, axis=1), np.fmax.reduce(columns, axis=1)


def _plain_chain(model: "BaseHMM", kept: dict[str, Any], mean_length: float) -> MarkovChain:
    states = model.n_components
    if "startprob_" in kept:
        start = check_probabilities("startprob_", kept["startprob_"], states)
    else:
        start = np.eye(1, states)[0] if model.left_to_right else np.full(states, 1 / states)
    if "transmat_" in kept:
        return MarkovChain(start, check_probabilities("transmat_", kept["transmat_"], states, states))
    if not model.left_to_right:
        return MarkovChain(start, 0.5 * np.eye(states) + 0.5 / states)
    advancing = min(0.5, states / mean_length)
    transitions = (1 - advancing) * np.eye(states) + advancing * np.eye(states, k=1)
    transitions[-1, -1] = 1
    return MarkovChain(start, transitions)
