"""GMLVQ, generalised matrix learning vector quantisation (Schneider, Biehl and Hammer, 2009).

Prototypes and a linear metric are learned together, by stochastic gradient descent.
"""

import math
from collections.abc import Iterator

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel
from logmark.prototypes.algorithms.partition import split_cells
from logmark.prototypes.grouping import cell_means, majority
from logmark.prototypes.neighbours.brute import BruteForceSearch, project
from logmark.prototypes.neighbours.kd_tree import KDTreeSearch
from logmark.prototypes.preprocessing.feature_selection import normalised_weights, relevance

# The steepness of the sigmoid loss; the first learning rate of a prototype that takes USUAL_STEPS steps.
STEEPNESS = 8.0
PROTOTYPE_RATE = 0.3
USUAL_STEPS = 600
# A class is oversampled to fill at least this part of an equal share of each pass.
RARE_SHARE = 0.05
# The part of the first metric that is spread evenly over the features.
FLOOR = 0.05
# A prototype's class must lead among its rows by this many standard deviations (a sign test).
LEAD = 1.5
# A row's nearest prototype of its own class, and of any other.
CORRECT, WRONG = range(2)


def initial_scales(rows: Array, labels: Array) -> Array:
    """The diagonal metric to start from: information weights, with a floor so that each can still grow."""
    information, useful = relevance(rows, labels)
    if useful.any():
        information = np.where(useful, information, 0)
    weights = normalised_weights(information) + FLOOR / len(information)
    # Halfway between scaling by range, which long tails squeeze, and by deviation, which inflates rarities.
    return np.asarray(np.sqrt(weights / np.maximum(rows.std(axis=0), 0.02)))


def initial_prototypes(rows: Array, labels: Array, scales: Array, count: int) -> tuple[Array, Array]:
    """The means and classes of `count` cells of one class each. Rare classes get more than their share."""
    cells = split_cells(rows * scales, count, start=labels, weights=_oversampling(labels))
    return cell_means(rows, cells), majority(cells, labels)


def _oversampling(labels: Array) -> Array:
    """How often each row is repeated in a pass: more than once in a rare class."""
    counts = np.bincount(labels)
    return np.asarray(np.ceil(RARE_SHARE * len(labels) / len(counts) / counts).astype(int)[labels])


@kernel(reassoc=True)
def _sgd_step(
    rows: Array,
    projected_rows: Array,
    winners: Array,
    points: Array,
    projected_points: Array,
    rate: float,
    gradient_terms: Array,
) -> None:
    """Attract each row's nearest correct prototype and repel its nearest wrong one, in both spaces.

    rows[row, feature] and points[prototype, feature] come with their projections by the metric.
    winners[CORRECT or WRONG, row] are the two prototypes. gradient_terms[CORRECT or WRONG, row, feature]
    gets the projected differences, scaled so that their outer products give the metric's gradient.
    """
    for i in range(len(rows)):
        own, other = winners[CORRECT, i], winners[WRONG, i]
        near = far = 0.0
        for j in range(rows.shape[1]):
            near += (projected_rows[i, j] - projected_points[own, j]) * (
                projected_rows[i, j] - projected_points[own, j]
            )
            far += (projected_rows[i, j] - projected_points[other, j]) * (
                projected_rows[i, j] - projected_points[other, j]
            )
        total = near + far
        loss = 1 / (1 + math.exp(STEEPNESS * (far - near) / total))
        slope = 4 * loss * (1 - loss)
        if total < 1e-20 or slope < 0.01:
            continue
        for side in range(WRONG + 1):
            point, share = winners[side, i], slope * (near if side == WRONG else far) / total
            step, term_scale = rate * (-share if side == WRONG else share), math.sqrt(share / total)
            for j in range(rows.shape[1]):
                difference = projected_rows[i, j] - projected_points[point, j]
                gradient_terms[side, i, j] = term_scale * difference
                projected_points[point, j] += step * difference
                points[point, j] += step * (rows[i, j] - points[point, j])


def _batches(labels: Array, visits: int, size: int, rng: np.random.Generator) -> Iterator[Array]:
    oversampled = np.repeat(np.arange(len(labels)), _oversampling(labels))
    oversampled = np.tile(oversampled, -(-size // len(oversampled)))
    while visits > 0:
        order = rng.permutation(oversampled)[:visits]
        visits -= len(order)
        yield from np.array_split(order, max(1, round(len(order) / size)))


def train_gmlvq(
    rows: Array,
    labels: Array,
    points: Array,
    point_labels: Array,
    metric: Array,
    *,
    visits: int,
    learn_metric: bool,
    rng: np.random.Generator,
) -> Iterator[int]:
    """Improve `points` and `metric` in place over `visits` rows, yielding the number visited so far."""
    # Each batch maps every prototype, so that many prototypes call for larger batches.
    size = int(max(np.clip(len(rows) // 16, 32, 256), min(len(points) // 32, 2048)))
    metric_rate = 0.2 if len(rows) >= 630 else 0.05
    # A prototype that takes many steps needs short ones, or it wanders off and never settles.
    point_rate = PROTOTYPE_RATE * min(1, math.sqrt(USUAL_STEPS * len(points) / max(visits, 1)))
    norm, done = np.linalg.norm(metric), 0
    low, high = rows.min(axis=0), rows.max(axis=0)
    for batch in _batches(labels, visits, size, rng):
        remaining = 1 - done / visits
        part, own = rows.take(batch, axis=0), labels[batch]
        projected_rows, projected_points, lanes = (
            project(part, metric),
            project(points, metric),
            np.arange(len(batch)),
        )
        nearest, squared = BruteForceSearch(projected_points, point_labels)(projected_rows)
        squared[own, lanes] = np.inf
        winners = nearest[np.array([own, squared.argmin(axis=0)]), lanes]
        gradient_terms = np.zeros((2, *projected_rows.shape))
        _sgd_step(
            part, projected_rows, winners, points, projected_points, point_rate * remaining, gradient_terms
        )
        # A prototype should read like a row that could occur: no negative counts, say.
        np.minimum(np.maximum(points, low, out=points), high, out=points)
        if learn_metric:
            pull, push = gradient_terms
            if metric.ndim == 2:
                gradient = pull.T @ pull - push.T @ push
            else:
                gradient = np.sum(pull * pull - push * push, axis=0)
            metric -= metric_rate * remaining / size * project(metric, gradient)
            metric *= norm / np.linalg.norm(metric)
        done += len(batch)
        yield done


def prune_prototypes(
    projected_rows: Array, labels: Array, projected_points: Array, point_labels: Array
) -> tuple[Array, Array]:
    """Prune by a sign test. Returns the prototypes to keep, and each row's nearest among those.

    Where classes overlap, training leaves prototypes on a few noisy rows, which then misclassify the many
    around. Each class keeps its best.
    """
    kept, weights = np.arange(len(projected_points)), _oversampling(labels)
    nearest, classes = (
        KDTreeSearch(projected_points).nearest(projected_rows).astype(np.int64),
        int(labels.max()) + 1,
    )
    for _ in range(4):
        right = labels == point_labels[nearest]
        own, rival = (
            np.bincount(nearest, weights * right, len(projected_points)),
            np.zeros(len(projected_points)),
        )
        pairs, pair = np.unique((nearest * classes + labels)[~right], return_inverse=True)
        np.maximum.at(rival, pairs // classes, np.bincount(pair, weights[~right]))
        lead = (own - rival)[kept]
        stays = (rival[kept] == 0) | (lead > LEAD * np.sqrt(own + rival)[kept])
        order = np.argsort(-lead, kind="stable")
        stays[order[np.unique(point_labels[kept[order]], return_index=True)[1]]] = True
        if stays.all():
            break
        unassigned, kept = np.isin(nearest, kept[~stays]), kept[stays]
        nearest[unassigned] = kept[KDTreeSearch(projected_points[kept]).nearest(projected_rows[unassigned])]
    return kept, np.searchsorted(kept, nearest)
