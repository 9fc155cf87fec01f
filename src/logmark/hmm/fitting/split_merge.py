"""Ways out of the usual local optimum, in which two states share one cluster and one state covers two.

A swap drops a state that is hardly missed, and splits one that is wider than the others or least like a bell.
"""

import numpy as np

from logmark._core.arrays import Array, ratio
from logmark.hmm.data.sequences import Sequences
from logmark.hmm.families.base import NEGLIGIBLE, Family, Settings
from logmark.hmm.fitting.partitions import Parts
from logmark.hmm.inference.blocked import Statistics
from logmark.hmm.initialisation.strategies import Start
from logmark.hmm.initialisation.subsample import Sampler, View


def propose(
    parts: Parts,
    sampler: Sampler,
    family: Family,
    visits: Array,
    settings: Settings,
    rng: np.random.Generator,
) -> list[Start]:
    shares = (visits + 0.1) / (visits + 0.1).sum()
    shared = {"sampler": sampler, "family": family, "shares": shares, "seed": int(rng.integers(2**62))}
    losses, counts, sums, squares = parts.total(_appraise, **shared)
    means = ratio(sums, counts, above=NEGLIGIBLE)
    variances = np.maximum(
        ratio(squares, counts, means**2, above=NEGLIGIBLE) - means**2, 1e-14 * means**2 + 1e-30
    )
    widths = variances / np.sort(variances, axis=0)[len(variances) // 2]
    if sampler.contexts:  # a state of few symbols has next to no spread to compare with
        widths = variances / variances.mean(axis=0)
    gains = shares * np.log(widths.max(axis=1))
    spreads = np.sqrt(variances)
    skews, tails = parts.total(_shapes, means=means, spreads=spreads, **shared)
    misfits = ratio(skews**2 + tails**2 / 4, counts, above=NEGLIGIBLE)  # Jarque and Bera's statistic
    swaps = []
    for rank, dropped in enumerate(losses.argsort(kind="stable")[:2]):
        for split in [state for state in (-gains).argsort(kind="stable") if state != dropped][: 2 - rank]:
            feature = widths[split].argmax()
            swaps.append((dropped, split, feature, means[split, feature], 0.0))
        split = next(state for state in (-misfits.sum(axis=1)).argsort(kind="stable") if state != dropped)
        cell = split, misfits[split].argmax()
        swaps.append((dropped, *cell, means[cell], 0.5 * spreads[cell] if tails[cell] > 0 else 0.0))
    swaps = list(dict.fromkeys(swaps))
    statistics = parts.total(_swapped, swaps=swaps, **shared)
    return [
        (moves, _twinned(family, *swap[:2]).started(emitted, settings, rng))
        for swap, (moves, emitted) in zip(swaps, statistics, strict=True)
    ]


def _twinned(family: Family, dropped: int, split: int) -> Family:
    order = np.arange(family.shape[0])
    order[dropped] = split
    return family.reordered(order)


def _sample(
    data: Sequences, sampler: Sampler, family: Family, shares: Array, seed: int
) -> tuple[Array, Array]:
    """Rows, and their joint log-probabilities with each state as if steps were independent."""
    X = data.X[sampler.rows(data, seed)]
    logs = family.log_likelihoods(X) + np.log(shares)
    return X, np.maximum(logs - logs.max(axis=1, keepdims=True), -600)


def _normalised(weights: Array) -> Array:
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _appraise(data: Sequences, sampler: Sampler, family: Family, shares: Array, seed: int) -> Statistics:
    """The log-likelihood that dropping each state would lose, and the moments of its points."""
    X, logs = _sample(data, sampler, family, shares, seed)
    weights, (points, present) = _normalised(np.exp(logs)), sampler.points(X, View())
    losses = len(X) * np.log1p(-shares) - np.log(np.maximum(1 - weights, 1e-15)).sum(axis=0)
    return losses, weights.T @ present, weights.T @ points, weights.T @ points**2


def _shapes(
    data: Sequences, sampler: Sampler, family: Family, shares: Array, seed: int, means: Array, spreads: Array
) -> Statistics:
    """Each state's skewness and excess kurtosis in each feature, times its rows."""
    X, logs = _sample(data, sampler, family, shares, seed)
    (points, present), found = sampler.points(X, View()), np.empty((2, *means.shape))
    for state, weights in enumerate(_normalised(np.exp(logs)).T):
        z = (points - means[state]) / spreads[state] * present
        cubes = z * z * z
        found[:, state] = weights @ cubes, weights @ (cubes * z - 3 * present)
    return list(found)


def _swapped(
    data: Sequences,
    sampler: Sampler,
    family: Family,
    shares: Array,
    seed: int,
    swaps: list[tuple[int, int, int, float, float]],
) -> Statistics:
    """Split at the middle of a feature or, given a radius, into the points near it and those far from it."""
    X, logs = _sample(data, sampler, family, shares, seed)
    points, found = sampler.points(X, View())[0], []
    for dropped, split, feature, middle, radius in swaps:
        weights = np.exp(logs)
        weights[:, dropped] = 0
        weights = _normalised(weights)
        side = abs(points[:, feature] - middle) > radius if radius else points[:, feature] > middle
        weights[:, dropped] = weights[:, split] * side
        weights[:, split] *= ~side
        found.append(sampler.from_weights(X, weights, _twinned(family, dropped, split)))
    return found
