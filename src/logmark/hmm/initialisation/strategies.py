"""Starting points for EM, for any family: label a sample of steps, and take one M-step from the labels.

Labels come from k-means, each time on another view of the data, or for a left-to-right chain from cutting
each sequence into stretches. Parts of the data exchange centres and sums, and no rows.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from logmark._core.arrays import Array, ratio
from logmark.hmm.data.sequences import Sequences
from logmark.hmm.families.base import NEGLIGIBLE, Family, Settings
from logmark.hmm.families.categorical import Categorical
from logmark.hmm.families.mixture import Mixture
from logmark.hmm.fitting.partitions import Parts
from logmark.hmm.inference.blocked import Statistics
from logmark.hmm.initialisation import exchange_clustering as company
from logmark.hmm.initialisation import kmeans
from logmark.hmm.initialisation.subsample import Sampler, View

Start: TypeAlias = tuple[Array, Family]  # counts of moves, and emissions

VIEWS = [
    View(),
    View(5),
    View(focus=4),
    View(9, size_only=True),
    View(focus=1),
    View(3, focus=2),
    View(11),
    View(focus=4),
]


def by_clusters(
    parts: Parts, sampler: Sampler, views: Sequence[View], settings: Settings, rng: np.random.Generator
) -> list[Start]:
    plans = list(zip(views, rng.integers(2**62, size=len(views)).tolist(), strict=True))
    found = zip(*parts.ask(_centres, sampler=sampler, plans=plans), strict=True)
    centres = [_pooled(each, rng) for each in found]
    statistics = parts.total(_by_centres, sampler=sampler, plans=plans, centres=centres)
    return [(moves, sampler.blank.started(emitted, settings, rng)) for moves, emitted in statistics]


def by_stretches(
    parts: Parts, blank: Family, count: int, settings: Settings, rng: np.random.Generator
) -> list[Start]:
    states = blank.shape[0]
    shares = [np.ones(states) / states, *rng.dirichlet(np.full(states, 8), count - 1)]
    cuts, seed = [each.cumsum()[:-1] for each in shares], int(rng.integers(2**62))
    statistics = parts.total(_by_position, sampler=Sampler(blank), cuts=cuts, seed=seed)
    return [(moves, blank.started(emitted, settings, rng)) for moves, emitted in statistics]


def by_symbols(
    parts: Parts, blank: Categorical, count: int, settings: Settings, rng: np.random.Generator
) -> list[Start]:
    """Make a state of the symbols that keep the same company."""
    (moves,) = parts.total(_pairs, size=len(blank.alphabet))
    states, steps, starts = blank.shape[0], moves.sum(axis=1), list[Start]()
    for gains in company.groupings(moves, states, count, rng):
        members = np.eye(states)[gains.argmax(axis=1)]
        counts = (members.T + blank.blur / states) * steps
        starts.append((members.T @ moves @ members, blank.started([counts], settings, rng)))
    return starts


def _pairs(data: Sequences, size: int) -> Statistics:
    steps = np.arange(0, len(data.X) - 1, (len(data.X) // 2**17) | 1)
    pairs = data.X[steps, 0] * size + data.X[steps + 1, 0]
    return [np.bincount(pairs[pairs == pairs].astype(np.intp), minlength=size**2).reshape(size, size)]


def by_components(
    moves: Array, components: Family, blank: Mixture, count: int, rng: np.random.Generator
) -> list[Start]:
    """Make a state of the components that keep the same company."""
    from scipy.optimize import linear_sum_assignment

    (states, size), starts = blank.weights.shape, list[Start]()
    means, variances = components.moments()
    points = means / np.sqrt(variances.mean(axis=0))
    for gains in company.groupings(moves, states, count, rng):
        shared_out = linear_sum_assignment(np.tile(gains.T, (size, 1)), maximize=True)[1]
        labels = gains.argmax(axis=1)
        chosen = np.array(
            [_chosen(labels == state, moves, points, size) for state in range(states)]
        ).T.ravel()
        same = (np.bincount(labels, minlength=states) == size).all()
        for order in [shared_out] if same else [chosen, shared_out]:
            grouped = moves[order][:, order].reshape(size, states, size, states).sum(axis=(0, 2))
            starts.append((grouped, replace(blank, components=components.reordered(order))))  # type: ignore[arg-type]
    return starts[:count]


def _chosen(members: Array, moves: Array, points: Array, size: int) -> list[int]:
    """`size` of a group's components that lie far apart. A small group borrows from its company."""
    near, chosen = (moves + moves.T) @ members, list[int]()
    gaps = np.ones(len(points))
    for _ in range(size):
        worth = gaps * near * (members if len(chosen) < members.sum() else 1)
        chosen.append(int(worth.argmax()))
        away = np.sqrt(((points - points[chosen[-1]]) ** 2).sum(axis=1))
        gaps = np.minimum(gaps if len(chosen) > 1 else 3.0, away)
    return chosen


def _matched(wanted: Array, points: Array, weights: Array) -> Array:
    """For each wanted point, the index of another of `points`, so that in all they lie closest."""
    from scipy.optimize import linear_sum_assignment

    return np.asarray(linear_sum_assignment(kmeans.distances(wanted, weights, points).T)[1])


def _centres(data: Sequences, sampler: Sampler, plans: list[tuple[View, int]]) -> list[tuple[Array, ...]]:
    """For each start: centres, their weights, and the sums and weights of steps known to be in each state."""
    found: list[tuple[Array, ...]] = []
    for view, seed in plans:
        rows = sampler.rows(data, seed)
        points, weights = sampler.points(data.X[rows], view)
        centres, masses = kmeans.cluster(points, weights, sampler.states, np.random.default_rng(seed))
        known = np.zeros((2, *centres.shape))
        if data.allowed is not None:
            shares = data.allowed[rows] / data.allowed[rows].sum(axis=1, keepdims=True)
            shares[shares.min(axis=1) > 0] = 0
            known[:] = shares.T @ points, shares.T @ weights
        found.append((centres, masses * (len(data.X) / len(rows)), known))
    return found


def _pooled(found: Sequence[tuple[Array, ...]], rng: np.random.Generator) -> Array:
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
    data: Sequences, sampler: Sampler, plans: list[tuple[View, int]], centres: list[Array]
) -> Statistics:
    found = []
    for (view, seed), own in zip(plans, centres, strict=True):
        rows = sampler.rows(data, seed)
        found.append(
            sampler.from_labels(data, rows, kmeans.nearest(*sampler.points(data.X[rows], view), own))
        )
    return found


def _by_position(data: Sequences, sampler: Sampler, cuts: list[Array], seed: int) -> Statistics:
    rows = sampler.rows(data, seed)
    sequence = data.bounds.searchsorted(rows, "right") - 1
    position = (rows + 0.5 - data.bounds[sequence]) / np.diff(data.bounds)[sequence]
    return [sampler.from_labels(data, rows, each.searchsorted(position)) for each in cuts]
