"""Moving prototypes and learning a linear metric: GMLVQ (Schneider, Biehl and Hammer, 2009)."""

import math
from collections.abc import Iterator

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel
from logmark.prototypes.algorithms._utils import cell_means, majority
from logmark.prototypes.algorithms.partition import split_cells
from logmark.prototypes.neighbours.brute import Searcher, project
from logmark.prototypes.neighbours.kd_tree import PrunedSearcher
from logmark.prototypes.preprocessing.feature_selection import relevance, shares_of

# How sharply the loss turns at a border, and the first step of a prototype that takes the usual number.
STEEPNESS = 8.0
PROTOTYPE_RATE = 0.3
USUAL_STEPS = 600
# A class is shown often enough to fill at least this part of an equal share of each pass.
RARE_SHARE = 0.05
# The part of the first metric that is spread evenly over the features.
FLOOR = 0.05
# A prototype's class must lead among its rows by this many standard deviations of a coin's tosses.
LEAD = 1.5


def first_stretch(rows: Array, labels: Array) -> Array:
    """The diagonal metric to start from: information weights, with a floor so that each can still grow."""
    information, useful = relevance(rows, labels)
    if useful.any():
        information = np.where(useful, information, 0)
    weights = shares_of(information) + FLOOR / len(information)
    # Halfway between scaling by range, which long tails squeeze, and by deviation, which inflates rarities.
    return np.asarray(np.sqrt(weights / np.maximum(rows.std(axis=0), 0.02)))


def first_prototypes(rows: Array, labels: Array, stretch: Array, count: int) -> tuple[Array, Array]:
    """The means and classes of `count` cells of one class each. Rare classes get more than their share."""
    cells = split_cells(rows * stretch, count, start=labels, weights=_repeats(labels))
    return cell_means(rows, cells), majority(cells, labels)


def _repeats(labels: Array) -> Array:
    counts = np.bincount(labels)
    return np.asarray(np.ceil(RARE_SHARE * len(labels) / len(counts) / counts).astype(int)[labels])


@kernel(reassoc=True)
def _step(
    rows: Array, mapped: Array, rivals: Array, points: Array, images: Array, rate: float, forces: Array
) -> None:
    """Pull each row's own prototype and push the other one, as given and as mapped by the metric.

    `forces` gets the two mapped differences, scaled so that their outer products give the metric's gradient.
    """
    for i in range(len(rows)):
        own, other = rivals[0, i], rivals[1, i]
        near = far = 0.0
        for j in range(rows.shape[1]):
            near += (mapped[i, j] - images[own, j]) * (mapped[i, j] - images[own, j])
            far += (mapped[i, j] - images[other, j]) * (mapped[i, j] - images[other, j])
        total = near + far
        loss = 1 / (1 + math.exp(STEEPNESS * (far - near) / total))
        slope = 4 * loss * (1 - loss)
        if total < 1e-20 or slope < 0.01:
            continue
        for side in range(2):
            point, share = rivals[side, i], slope * (near if side else far) / total
            step, force = rate * (-share if side else share), math.sqrt(share / total)
            for j in range(rows.shape[1]):
                difference = mapped[i, j] - images[point, j]
                forces[side, i, j] = force * difference
                images[point, j] += step * difference
                points[point, j] += step * (rows[i, j] - points[point, j])


def _batches(labels: Array, visits: int, size: int, rng: np.random.Generator) -> Iterator[Array]:
    shown = np.repeat(np.arange(len(labels)), _repeats(labels))
    shown = np.tile(shown, -(-size // len(shown)))
    while visits > 0:
        order = rng.permutation(shown)[:visits]
        visits -= len(order)
        yield from np.array_split(order, max(1, round(len(order) / size)))


def refine(
    rows: Array,
    labels: Array,
    points: Array,
    owners: Array,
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
        mapped, images, lanes = project(part, metric), project(points, metric), np.arange(len(batch))
        nearest, squared = Searcher(images, owners)(mapped)
        squared[own, lanes] = np.inf
        rivals = nearest[np.array([own, squared.argmin(axis=0)]), lanes]
        forces = np.zeros((2, *mapped.shape))
        _step(part, mapped, rivals, points, images, point_rate * remaining, forces)
        # A prototype should read like a row that could occur: no negative counts, say.
        np.minimum(np.maximum(points, low, out=points), high, out=points)
        if learn_metric:
            pull, push = forces
            if metric.ndim == 2:
                gradient = pull.T @ pull - push.T @ push
            else:
                gradient = np.sum(pull * pull - push * push, axis=0)
            metric -= metric_rate * remaining / size * project(metric, gradient)
            metric *= norm / np.linalg.norm(metric)
        done += len(batch)
        yield done


def weed(mapped: Array, labels: Array, images: Array, owners: Array) -> tuple[Array, Array]:
    """Which prototypes to keep, and each row's nearest among those. Each class keeps its best.

    Where classes overlap, refining leaves prototypes on a few stray rows, and they outvote the many around.
    """
    kept, weights = np.arange(len(images)), _repeats(labels)
    nearest, classes = PrunedSearcher(images).nearest(mapped).astype(np.int64), int(labels.max()) + 1
    for _ in range(4):
        right = labels == owners[nearest]
        own, rival = np.bincount(nearest, weights * right, len(images)), np.zeros(len(images))
        pairs, pair = np.unique((nearest * classes + labels)[~right], return_inverse=True)
        np.maximum.at(rival, pairs // classes, np.bincount(pair, weights[~right]))
        lead = (own - rival)[kept]
        stays = (rival[kept] == 0) | (lead > LEAD * np.sqrt(own + rival)[kept])
        order = np.argsort(-lead, kind="stable")
        stays[order[np.unique(owners[kept[order]], return_index=True)[1]]] = True
        if stays.all():
            break
        orphans, kept = np.isin(nearest, kept[~stays]), kept[stays]
        nearest[orphans] = kept[PrunedSearcher(images[kept]).nearest(mapped[orphans])]
    return kept, np.searchsorted(kept, nearest)
