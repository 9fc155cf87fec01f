"""GMLVQ, generalised matrix learning vector quantisation (Schneider, Biehl and Hammer, 2009).

Prototypes and a linear metric are learned together, by stochastic gradient descent.
"""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel
from logmark.prototypes.algorithms.partition import split_cells
from logmark.prototypes.grouping import cell_means, majority
from logmark.prototypes.neighbours.brute import BruteForceSearch, project
from logmark.prototypes.neighbours.kd_tree import KDTreeSearch
from logmark.prototypes.preprocessing.feature_selection import normalised_weights, relevance
from logmark.prototypes.preprocessing.weights import Weights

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


def initial_scales(rows: Array, labels: Array, counts: Array) -> Array:
    """The diagonal metric to start from: information weights, with a floor so that each can still grow."""
    information, useful = relevance(rows, labels, counts)
    if useful.any():
        information = np.where(useful, information, 0)
    weights = normalised_weights(information) + FLOOR / len(information)
    # Halfway between scaling by range, which long tails squeeze, and by deviation, which inflates rarities.
    return np.asarray(np.sqrt(weights / np.maximum(rows.std(axis=0), 0.02)))


def initial_prototypes(
    rows: Array, labels: Array, weights: Weights, scales: Array, count: int
) -> tuple[Array, Array]:
    """The means and classes of `count` cells of one class each. Rare classes get more than their share."""
    cells = split_cells(rows * scales, count, start=labels, weights=repeats_per_pass(labels, weights))
    return cell_means(rows, cells, weights.counts), majority(cells, labels)


def repeats_per_pass(labels: Array, weights: Weights) -> Array:
    """How often each row is visited in a pass, on average: by its weight, and more in a rare class."""
    repeats = weights.of_rows(labels) * _oversampling(labels, weights)[labels]
    return np.asarray(repeats / weights.counts.mean())


def _oversampling(labels: Array, weights: Weights) -> Array:
    """A factor for each class, above 1 if it is rare. Class weights that favour it count towards this."""
    sizes = np.bincount(labels, weights.counts, len(weights.classes))
    favour = np.maximum(weights.classes, 1)
    return np.asarray(np.ceil(RARE_SHARE * sizes.sum() / len(sizes) / (sizes * favour)))


@kernel(reassoc=True, allocates=False)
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


def _batches(repeats: Array, visits: int, size: int, rng: np.random.Generator) -> Iterator[Array]:
    ends, whole = np.append(0, repeats.cumsum()), not (repeats % 1).any()

    def draw(phase: float) -> Array:
        """Systematic resampling, which rounds each row's repeats up or down without bias."""
        passed = (ends + phase).astype(np.intp)
        drawn = np.arange(len(repeats)).repeat(passed[1:] - passed[:-1])
        return drawn if len(drawn) >= size else np.tile(drawn, -(-size // len(drawn)))

    every_pass = draw(0)
    while visits > 0:
        order = rng.permutation(every_pass if whole else draw(rng.random()))[:visits]
        visits -= len(order)
        count = max(1, round(len(order) / size))
        each, longer = divmod(len(order), count)
        for start, stop in pairwise([i * each + min(i, longer) for i in range(count + 1)]):
            yield order[start:stop]


def train_gmlvq(
    rows: Array,
    labels: Array,
    points: Array,
    point_labels: Array,
    metric: Array,
    *,
    repeats: Array,
    visits: int,
    learn_metric: bool,
    rng: np.random.Generator,
    batches: int = 16,
) -> Iterator[int]:
    """Improve `points` and `metric` in place over `visits` rows, yielding the number visited so far.

    A pass visits each row `repeats` times, in about `batches` batches up to 4,096 rows and in more above.
    """
    # Each batch maps every prototype, so that many prototypes call for larger batches.
    size = max(min(max(len(rows) // batches, 32), 4096 // batches), min(len(points) // 32, 2048))
    metric_rate = 0.2 if len(rows) >= 630 else 0.05
    # A prototype that takes many steps needs short ones, or it wanders off and never settles.
    point_rate = PROTOTYPE_RATE * min(1, math.sqrt(USUAL_STEPS * len(points) / max(visits, 1)))
    norm, done = np.linalg.norm(metric), 0
    low, high = rows.min(axis=0), rows.max(axis=0)
    search = BruteForceSearch(points, point_labels)
    for batch in _batches(repeats, visits, size, rng):
        remaining = 1 - done / visits
        part, own = rows.take(batch, axis=0), labels[batch]
        projected_rows, projected_points = project(part, metric), project(points, metric)
        search.move_to(projected_points)
        (nearest, squared), lanes = search(projected_rows), np.arange(len(batch))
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
            metric *= norm / math.sqrt(np.vdot(metric, metric))
        done += len(batch)
        yield done


def prune_prototypes(
    projected_rows: Array, labels: Array, weights: Weights, projected_points: Array, point_labels: Array
) -> tuple[Array, Array]:
    """Prune by a sign test. Returns the prototypes to keep, and each row's nearest among those.

    Where classes overlap, training leaves prototypes on a few noisy rows, which then misclassify the many
    around. Each class keeps its best.
    """
    kept, count = np.arange(len(projected_points)), len(projected_points)
    votes = weights.of_rows(labels) * _oversampling(labels, weights)[labels]
    nearest = KDTreeSearch(projected_points).nearest(projected_rows).astype(np.int64)
    classes = len(weights.classes)
    for _ in range(4):
        right = labels == point_labels[nearest]
        own, (rival, rival_variance) = np.bincount(nearest, votes * right, count), np.zeros((2, count))
        pairs, pair = np.unique((nearest * classes + labels)[~right], return_inverse=True)
        against = np.bincount(pair, votes[~right])
        np.maximum.at(rival, pairs // classes, against)
        np.maximum.at(rival_variance, pairs // classes, against * weights.classes[pairs % classes])
        lead, variance = (own - rival)[kept], own * weights.classes[point_labels] + rival_variance
        stays = (rival[kept] == 0) | (lead > LEAD * np.sqrt(variance[kept]))
        order = np.argsort(-lead, kind="stable")
        stays[order[np.unique(point_labels[kept[order]], return_index=True)[1]]] = True
        if stays.all():
            break
        unassigned, kept = np.isin(nearest, kept[~stays]), kept[stays]
        nearest[unassigned] = kept[KDTreeSearch(projected_points[kept]).nearest(projected_rows[unassigned])]
    return kept, np.searchsorted(kept, nearest)
