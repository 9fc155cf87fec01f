"""Split-merge moves, for the usual local optimum in which two states share a cluster and one covers two.

A move drops the state whose loss costs least likelihood, and splits the widest state or the least normal
one by the Jarque-Bera statistic.
"""

from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array, ratio
from logmark.hmm.data.sequences import Sequences
from logmark.hmm.families.family import NEGLIGIBLE, Family, MStepSettings
from logmark.hmm.fitting.partitions import Partitions
from logmark.hmm.inference.blocked import Statistics
from logmark.hmm.initialisation.strategies import InitialGuess
from logmark.hmm.initialisation.subsample import FeatureView, Subsampler


class SplitMerge(NamedTuple):
    """Drop a state, and give its place to the rows of `split` on one side of a cut in a feature."""

    dropped: int
    split: int
    feature: int
    middle: float
    radius: float  # zero cuts at `middle`; otherwise rows within this distance of it part from the rest


def propose(
    partitions: Partitions,
    subsampler: Subsampler,
    family: Family,
    occupancy: Array,
    settings: MStepSettings,
    rng: np.random.Generator,
) -> list[InitialGuess]:
    """Initial guesses, each one move away from `family`. `occupancy` is the expected steps in each state."""
    shares = _shares(occupancy)
    shared = {"subsampler": subsampler, "family": family, "shares": shares, "seed": int(rng.integers(2**62))}
    losses, counts, sums, squares = partitions.total(_losses_and_moments, **shared)
    means = ratio(sums, counts, above=NEGLIGIBLE)
    variances = np.maximum(
        ratio(squares, counts, means**2, above=NEGLIGIBLE) - means**2, 1e-14 * means**2 + 1e-30
    )
    widths = variances / np.sort(variances, axis=0)[len(variances) // 2]
    if subsampler.embeddings:  # a state of few symbols has next to no variance to compare with
        widths = variances / variances.mean(axis=0)
    gains = shares * np.log(widths.max(axis=1))
    scales = np.sqrt(variances)
    skewness, kurtosis = partitions.total(_skewness_and_kurtosis, means=means, scales=scales, **shared)
    jarque_bera = ratio(skewness**2 + kurtosis**2 / 4, counts, above=NEGLIGIBLE)
    proposals = []
    for rank, dropped in enumerate(losses.argsort(kind="stable")[:2]):
        for split in [state for state in (-gains).argsort(kind="stable") if state != dropped][: 2 - rank]:
            feature = widths[split].argmax()
            proposals.append(SplitMerge(dropped, split, feature, means[split, feature], 0.0))
        split = next(state for state in (-jarque_bera.sum(axis=1)).argsort(kind="stable") if state != dropped)
        cell = split, jarque_bera[split].argmax()
        proposals.append(
            SplitMerge(dropped, *cell, means[cell], 0.5 * scales[cell] if kurtosis[cell] > 0 else 0.0)
        )
    proposals = list(dict.fromkeys(proposals))
    statistics = partitions.total(_proposal_statistics, proposals=proposals, **shared)
    return [
        (
            transition_counts,
            _duplicated(family, proposal.dropped, proposal.split).initialised(emitted, settings, rng),
        )
        for proposal, (transition_counts, emitted) in zip(proposals, statistics, strict=True)
    ]


def softened(
    partitions: Partitions,
    subsampler: Subsampler,
    family: Family,
    occupancy: Array,
    settings: MStepSettings,
    rng: np.random.Generator,
) -> tuple[float, Family]:
    """The largest share of a state's rows that others could as well explain; and `family` as a start."""
    shared = {"subsampler": subsampler, "family": family, "shares": _shares(occupancy), "seed": 0}
    own, steps, emitted = partitions.total(_overlap_statistics, **shared)
    return 1 - ratio(own, steps, above=NEGLIGIBLE).min(), family.initialised(emitted, settings, rng)


def _shares(occupancy: Array) -> Array:
    return np.asarray((occupancy + 0.1) / (occupancy + 0.1).sum())


def _overlap_statistics(
    data: Sequences, subsampler: Subsampler, family: Family, shares: Array, seed: int
) -> Statistics:
    X, log_joint = _sample(data, subsampler, family, shares, seed)
    weights = _normalised(np.exp(log_joint))
    return (weights**2).sum(axis=0), weights.sum(axis=0), subsampler.from_weights(X, weights, family)[1]


def _duplicated(family: Family, dropped: int, split: int) -> Family:
    order = np.arange(family.shape[0])
    order[dropped] = split
    return family.reordered(order)


def _sample(
    data: Sequences, subsampler: Subsampler, family: Family, shares: Array, seed: int
) -> tuple[Array, Array]:
    """Rows, and their joint log-probabilities with each state as if steps were independent."""
    X = data.X[subsampler.rows(data, seed)]
    log_joint = family.log_likelihoods(X) + np.log(shares)
    return X, np.maximum(log_joint - log_joint.max(axis=1, keepdims=True), -600)


def _normalised(weights: Array) -> Array:
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _losses_and_moments(
    data: Sequences, subsampler: Subsampler, family: Family, shares: Array, seed: int
) -> Statistics:
    """The log-likelihood that dropping each state would lose, and the moments of its points."""
    X, log_joint = _sample(data, subsampler, family, shares, seed)
    weights, (points, present) = _normalised(np.exp(log_joint)), subsampler.points(X, FeatureView())
    losses = len(X) * np.log1p(-shares) - np.log(np.maximum(1 - weights, 1e-15)).sum(axis=0)
    return losses, weights.T @ present, weights.T @ points, weights.T @ points**2


def _skewness_and_kurtosis(
    data: Sequences,
    subsampler: Subsampler,
    family: Family,
    shares: Array,
    seed: int,
    means: Array,
    scales: Array,
) -> Statistics:
    """Each state's skewness and excess kurtosis in each feature, times its rows."""
    X, log_joint = _sample(data, subsampler, family, shares, seed)
    (points, present), found = subsampler.points(X, FeatureView()), np.empty((2, *means.shape))
    for state, weights in enumerate(_normalised(np.exp(log_joint)).T):
        z = (points - means[state]) / scales[state] * present
        cubes = z * z * z
        found[:, state] = weights @ cubes, weights @ (cubes * z - 3 * present)
    return list(found)


def _proposal_statistics(
    data: Sequences,
    subsampler: Subsampler,
    family: Family,
    shares: Array,
    seed: int,
    proposals: list[SplitMerge],
) -> Statistics:
    """Each proposal's transition counts and emission statistics, on the subsample."""
    X, log_joint = _sample(data, subsampler, family, shares, seed)
    points, found = subsampler.points(X, FeatureView())[0], []
    for dropped, split, feature, middle, radius in proposals:
        weights = np.exp(log_joint)
        weights[:, dropped] = 0
        weights = _normalised(weights)
        side = abs(points[:, feature] - middle) > radius if radius else points[:, feature] > middle
        weights[:, dropped] = weights[:, split] * side
        weights[:, split] *= ~side
        found.append(subsampler.from_weights(X, weights, _duplicated(family, dropped, split)))
    return found
