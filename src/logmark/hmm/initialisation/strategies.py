"""Initial guesses for EM, for any family: label a subsample of steps, and take one M-step from the labels.

Labels come from k-means on several views of the features, from exchange clustering or, for a left-to-right
chain, from cutting each sequence into segments. Partitions exchange centres and sums, and no rows.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from logmark._core.arrays import Array, ratio
from logmark.hmm.data.sequences import Sequences
from logmark.hmm.families.categorical import Categorical
from logmark.hmm.families.family import NEGLIGIBLE, Family, MStepSettings
from logmark.hmm.families.mixture import Mixture
from logmark.hmm.fitting.partitions import Partitions
from logmark.hmm.inference.blocked import Statistics
from logmark.hmm.initialisation import exchange_clustering, kmeans
from logmark.hmm.initialisation.subsample import FeatureView, Subsampler

InitialGuess: TypeAlias = tuple[Array, Family]  # transition counts, and emissions

VIEWS = [
    FeatureView(),
    FeatureView(5),
    FeatureView(tightness_power=4),
    FeatureView(9, magnitude=True),
    FeatureView(tightness_power=1),
    FeatureView(3, tightness_power=2),
    FeatureView(11),
    FeatureView(tightness_power=4),
]


def by_clusters(
    partitions: Partitions,
    subsampler: Subsampler,
    views: Sequence[FeatureView],
    settings: MStepSettings,
    rng: np.random.Generator,
) -> list[InitialGuess]:
    """A guess from k-means on each view."""
    plans = list(zip(views, rng.integers(2**62, size=len(views)).tolist(), strict=True))
    found = zip(*partitions.collect(_centres, subsampler=subsampler, plans=plans), strict=True)
    centres = [_pooled(each, rng) for each in found]
    statistics = partitions.total(_by_centres, subsampler=subsampler, plans=plans, centres=centres)
    return [
        (transition_counts, subsampler.blank.initialised(emitted, settings, rng))
        for transition_counts, emitted in statistics
    ]


def by_segments(
    partitions: Partitions, blank: Family, count: int, settings: MStepSettings, rng: np.random.Generator
) -> list[InitialGuess]:
    """Guesses from cutting each sequence into a segment a state: evenly (a flat start), then at random."""
    states = blank.shape[0]
    shares = [np.ones(states) / states, *rng.dirichlet(np.full(states, 8), count - 1)]
    cuts, seed = [each.cumsum()[:-1] for each in shares], int(rng.integers(2**62))
    statistics = partitions.total(_by_position, subsampler=Subsampler(blank), cuts=cuts, seed=seed)
    return [
        (transition_counts, blank.initialised(emitted, settings, rng))
        for transition_counts, emitted in statistics
    ]


def by_symbols(
    partitions: Partitions, blank: Categorical, count: int, settings: MStepSettings, rng: np.random.Generator
) -> list[InitialGuess]:
    """Guesses from exchange clustering: a state is a group of symbols with similar neighbours."""
    (transition_counts,) = partitions.total(_bigram_counts, size=len(blank.alphabet))
    states, steps, starts = blank.shape[0], transition_counts.sum(axis=1), list[InitialGuess]()
    for gains in exchange_clustering.groupings(transition_counts, states, count, rng):
        members = np.eye(states)[gains.argmax(axis=1)]
        counts = (members.T + blank.initial_smoothing / states) * steps
        starts.append((members.T @ transition_counts @ members, blank.initialised([counts], settings, rng)))
    return starts


def _bigram_counts(data: Sequences, size: int) -> Statistics:
    steps = np.arange(0, len(data.X) - 1, (len(data.X) // 2**17) | 1)
    pairs = data.X[steps, 0] * size + data.X[steps + 1, 0]
    return [np.bincount(pairs[pairs == pairs].astype(np.intp), minlength=size**2).reshape(size, size)]


def by_components(
    transition_counts: Array, components: Family, blank: Mixture, count: int, rng: np.random.Generator
) -> list[InitialGuess]:
    """Guesses from exchange clustering: a state is a group of components with similar neighbours."""
    from scipy.optimize import linear_sum_assignment

    (states, size), starts = blank.weights.shape, list[InitialGuess]()
    means, variances = components.moments()
    points = means / np.sqrt(variances.mean(axis=0))
    for gains in exchange_clustering.groupings(transition_counts, states, count, rng):
        assigned = linear_sum_assignment(np.tile(gains.T, (size, 1)), maximize=True)[1]
        labels = gains.argmax(axis=1)
        chosen = np.array(
            [_spread_components(labels == state, transition_counts, points, size) for state in range(states)]
        ).T.ravel()
        same = (np.bincount(labels, minlength=states) == size).all()
        for order in [assigned] if same else [chosen, assigned]:
            grouped = transition_counts[order][:, order].reshape(size, states, size, states).sum(axis=(0, 2))
            starts.append((grouped, replace(blank, components=components.reordered(order))))  # type: ignore[arg-type]
    return starts[:count]


def _spread_components(members: Array, transition_counts: Array, points: Array, size: int) -> list[int]:
    """Farthest-point choice of `size` of a group's components. A small group borrows from its neighbours."""
    near, chosen = (transition_counts + transition_counts.T) @ members, list[int]()
    gaps = np.ones(len(points))
    for _ in range(size):
        priority = gaps * near * (members if len(chosen) < members.sum() else 1)
        chosen.append(int(priority.argmax()))
        away = np.sqrt(((points - points[chosen[-1]]) ** 2).sum(axis=1))
        gaps = np.minimum(gaps if len(chosen) > 1 else 3.0, away)
    return chosen


def _matched(wanted: Array, points: Array, weights: Array) -> Array:
    """Linear assignment: for each wanted point, the index of a different one of `points`."""
    from scipy.optimize import linear_sum_assignment

    return np.asarray(linear_sum_assignment(kmeans.distances(wanted, weights, points).T)[1])


def _centres(
    data: Sequences, subsampler: Subsampler, plans: list[tuple[FeatureView, int]]
) -> list[tuple[Array, ...]]:
    """For each start: centres, their weights, and the sums and weights of steps known to be in each state."""
    found: list[tuple[Array, ...]] = []
    for view, seed in plans:
        rows = subsampler.rows(data, seed)
        points, weights = subsampler.points(data.X[rows], view)
        centres, masses = kmeans.cluster(points, weights, subsampler.states, np.random.default_rng(seed))
        known = np.zeros((2, *centres.shape))
        if data.allowed is not None:
            shares = data.allowed[rows] / data.allowed[rows].sum(axis=1, keepdims=True)
            shares[shares.min(axis=1) > 0] = 0
            known[:] = shares.T @ points, shares.T @ weights
        found.append((centres, masses * (len(data.X) / len(rows)), known))
    return found


def _pooled(found: Sequence[tuple[Array, ...]], rng: np.random.Generator) -> Array:
    """One set of centres from those of all partitions, matched to the states that have labels."""
    centres, masses, known = zip(*found, strict=True)
    pooled = centres[0]
    if len(found) > 1:
        pooled = kmeans.cluster(np.vstack(centres), np.vstack(masses), len(pooled), rng)[0]
    sums, weights = np.sum(known, axis=0)
    if not weights.any():
        return np.asarray(pooled)
    anchors = ratio(sums, weights, above=NEGLIGIBLE)
    return ratio(sums, weights, pooled[_matched(anchors, pooled, np.sign(weights))])


def _by_centres(
    data: Sequences, subsampler: Subsampler, plans: list[tuple[FeatureView, int]], centres: list[Array]
) -> Statistics:
    found = []
    for (view, seed), own in zip(plans, centres, strict=True):
        rows = subsampler.rows(data, seed)
        found.append(
            subsampler.from_labels(data, rows, kmeans.nearest(*subsampler.points(data.X[rows], view), own))
        )
    return found


def _by_position(data: Sequences, subsampler: Subsampler, cuts: list[Array], seed: int) -> Statistics:
    rows = subsampler.rows(data, seed)
    sequence = data.bounds.searchsorted(rows, "right") - 1
    position = (rows + 0.5 - data.bounds[sequence]) / np.diff(data.bounds)[sequence]
    return [subsampler.from_labels(data, rows, each.searchsorted(position)) for each in cuts]
