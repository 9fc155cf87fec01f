"""Probabilities from the distance to each class's nearest prototype."""

import numpy as np

from logmark._core.arrays import Array
from logmark.prototypes.algorithms._utils import fair_sample
from logmark.prototypes.neighbours.brute import Searcher

# Pairs of a row and a prototype compared at once.
MOST_PAIRS = 4_000_000
# Bounds on the sharpness, and on the power of the classes' sizes.
LEAST, MOST = np.array([[0.25, 0], [256, 1]])


def probabilities(softened: Array, sharpness: float, priors: Array) -> Array:
    """P(class) in proportion to prior * (squared distance + softening) ** -sharpness, shaped (classes, rows).

    Only ratios of distances count, so a row far from everything gets about the priors. The nearest class
    is the prediction, and is never given less than another.
    """
    shares = softened.min(axis=0) / softened
    is_nearest = shares == 1
    shares **= sharpness
    shares *= priors[:, None]
    np.copyto(shares, shares.max(axis=0) * (1 + 1e-9), where=is_nearest)
    shares /= shares.sum(axis=0)
    return np.asarray(shares)


def calibrate(
    rows: Array, labels: Array, prototypes: Array, owners: Array, counts: Array
) -> tuple[float, float, float]:
    """The softening, the sharpness, and the power of a class's size that is its prior.

    They give the least log loss, with each row taken out of its own prototype.
    """
    sample, weights = fair_sample(labels, int(np.clip(MOST_PAIRS // len(prototypes), 200, 2000)))
    rows, labels = rows[sample], labels[sample]
    order = np.argsort(owners, kind="stable")
    search, step = Searcher(prototypes[order], np.arange(len(order))), max(16, MOST_PAIRS // len(order))
    owners, counts = owners[order], counts[order]
    squared = np.hstack(
        [
            _left_out(search(rows[i : i + step])[1], labels[i : i + step], owners, counts)
            for i in range(0, len(rows), step)
        ]
    )
    present, sizes = np.unique(owners), np.bincount(owners, counts)
    truth = np.searchsorted(present, labels), np.arange(len(rows))
    typical = float(squared.min(axis=0).mean()) or float(squared.mean()) or 1.0
    # One imagined row of every class keeps the sharpness finite when the classes do not overlap.
    target = np.full(squared.shape, 1 / len(squared))
    target[truth] += len(rows)
    target *= weights
    target /= target.sum()
    size = np.log(sizes[present] / sizes.max())
    fits = [(*_fit(np.log(squared + s), size, target), s) for s in typical * np.array([0.03, 0.3, 3])]
    _, sharpness, prior_power, softening = min(fits)
    return float(softening), sharpness, prior_power


def _left_out(squared: Array, labels: Array, owners: Array, counts: Array) -> Array:
    """From the distances to prototypes sorted by class, those to each class had the row been left out."""
    own = np.where(owners[:, None] == labels, squared, np.inf).argmin(axis=0)
    # Taking a row out of a mean of n moves the mean away from it by a factor of n / (n - 1).
    behind, place = np.maximum(counts[own], 1), (own, np.arange(len(labels)))
    alone = (behind == 1) & (np.bincount(owners)[labels] > 1)
    squared[place] = np.where(alone, np.inf, squared[place] * (behind / np.maximum(behind - 1, 1)) ** 2)
    starts = np.unique(owners, return_index=True)[1]
    return np.array([part.min(axis=0) for part in np.split(squared, starts[1:])], float)


def _fit(cost: Array, size: Array, target: Array) -> tuple[float, float, float]:
    """The least loss of softmax(power * size - sharpness * cost), its sharpness and its power.

    The loss is convex, so Newton's steps find them, halved where they overshoot.
    """
    terms = np.stack([cost.min(axis=0) - cost, np.broadcast_to(size[:, None], cost.shape)])
    flat, weights = terms.reshape(2, -1), target.sum(axis=0)
    wanted = flat @ target.ravel()
    best, at, step = np.inf, np.array([2.0, 0.0]), np.zeros(2)
    for _ in range(20):
        trial = np.clip(at + step, LEAST, MOST)
        odds = np.exp(trial @ flat).reshape(cost.shape)
        total = odds.sum(axis=0)
        loss = float(np.log(total) @ weights - trial @ wanted)
        if loss > best + 1e-9:
            step /= 2
            continue
        gain, best, at = best - loss, loss, trial
        if gain < 1e-4:
            break
        weighted = terms * (odds / total)
        means = weighted.sum(axis=1)
        slope = means @ weights - wanted
        curvature = (weighted * weights).reshape(2, -1) @ flat.T - (means * weights) @ means.T
        free = np.where(slope > 0, at > LEAST, at < MOST)
        step = -np.linalg.solve(curvature * np.outer(free, free) + 1e-9 * np.eye(2), slope * free)
        step = np.clip(at + step, LEAST, MOST) - at
    return best, float(at[0]), float(at[1])
