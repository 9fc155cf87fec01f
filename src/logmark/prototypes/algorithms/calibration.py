"""Probability calibration: a softmax of the log distance to each class's nearest prototype."""

import numpy as np

from logmark._core.arrays import Array
from logmark.prototypes.grouping import stratified_sample
from logmark.prototypes.neighbours.brute import BruteForceSearch

# Pairs of a row and a prototype compared at once.
MOST_PAIRS = 4_000_000
# Bounds on the inverse temperature, and on the power of the classes' sizes.
LOWER, UPPER = np.array([[0.25, 0], [256, 1]])


def probabilities(distances: Array, inverse_temperature: float, priors: Array) -> Array:
    """P[class, row] in proportion to prior * distances[class, row] ** -inverse_temperature.

    The distances are squared, plus an offset. Only their ratios count, so a row far from everything gets
    about the priors. The nearest class is the prediction, and is never given less than another.
    """
    shares = distances.min(axis=0) / distances
    is_nearest = shares == 1
    shares **= inverse_temperature
    shares *= priors[:, None]
    np.copyto(shares, shares.max(axis=0) * (1 + 1e-9), where=is_nearest)
    shares /= shares.sum(axis=0)
    return np.asarray(shares)


def calibrate(
    rows: Array, labels: Array, prototypes: Array, point_labels: Array, counts: Array
) -> tuple[float, float, float]:
    """Temperature scaling by leave-one-out log loss: each row is taken out of its own prototype.

    Returns the offset of squared distances, the inverse temperature, and the power of a class's size that
    is its prior.
    """
    sample, weights = stratified_sample(labels, int(np.clip(MOST_PAIRS // len(prototypes), 200, 2000)))
    rows, labels = rows[sample], labels[sample]
    order = np.argsort(point_labels, kind="stable")
    search, step = (
        BruteForceSearch(prototypes[order], np.arange(len(order))),
        max(16, MOST_PAIRS // len(order)),
    )
    point_labels, counts = point_labels[order], counts[order]
    squared = np.hstack(
        [
            _leave_one_out(search(rows[i : i + step])[1], labels[i : i + step], point_labels, counts)
            for i in range(0, len(rows), step)
        ]
    )
    present, sizes = np.unique(point_labels), np.bincount(point_labels, counts)
    truth = np.searchsorted(present, labels), np.arange(len(rows))
    typical = float(squared.min(axis=0).mean()) or float(squared.mean()) or 1.0
    # Label smoothing, by one row in all, keeps the fit finite when the classes do not overlap.
    target = np.full(squared.shape, 1 / len(squared))
    target[truth] += len(rows)
    target *= weights
    target /= target.sum()
    size = np.log(sizes[present] / sizes.max())
    fits = [
        (*_minimise_log_loss(np.log(squared + s), size, target), s)
        for s in typical * np.array([0.03, 0.3, 3])
    ]
    _, inverse_temperature, prior_power, offset = min(fits)
    return float(offset), inverse_temperature, prior_power


def _leave_one_out(squared: Array, labels: Array, point_labels: Array, counts: Array) -> Array:
    """From squared[prototype, row], sorted by class, the distances [class, row] had the row been left out."""
    own = np.where(point_labels[:, None] == labels, squared, np.inf).argmin(axis=0)
    # Taking a row out of a mean of n moves the mean away from it by a factor of n / (n - 1).
    own_counts, place = np.maximum(counts[own], 1), (own, np.arange(len(labels)))
    alone = (own_counts == 1) & (np.bincount(point_labels)[labels] > 1)
    squared[place] = np.where(
        alone, np.inf, squared[place] * (own_counts / np.maximum(own_counts - 1, 1)) ** 2
    )
    starts = np.unique(point_labels, return_index=True)[1]
    return np.array([part.min(axis=0) for part in np.split(squared, starts[1:])], float)


def _minimise_log_loss(cost: Array, size: Array, target: Array) -> tuple[float, float, float]:
    """Projected Newton's method with step halving, on the log loss of a softmax with two coefficients.

    The logits are power * size[class] - inverse_temperature * cost[class, row]. Returns the loss, the
    inverse temperature and the power. SciPy's L-BFGS-B finds the same, but slows a small fit by a fifth.
    """
    terms = np.stack([cost.min(axis=0) - cost, np.broadcast_to(size[:, None], cost.shape)])
    flat, weights = terms.reshape(2, -1), target.sum(axis=0)
    target_means = flat @ target.ravel()
    best, at, step = np.inf, np.array([2.0, 0.0]), np.zeros(2)
    for _ in range(20):
        trial = np.clip(at + step, LOWER, UPPER)
        odds = np.exp(trial @ flat).reshape(cost.shape)
        total = odds.sum(axis=0)
        loss = float(np.log(total) @ weights - trial @ target_means)
        if loss > best + 1e-9:
            step /= 2
            continue
        gain, best, at = best - loss, loss, trial
        if gain < 1e-4:
            break
        weighted = terms * (odds / total)
        means = weighted.sum(axis=1)
        gradient = means @ weights - target_means
        hessian = (weighted * weights).reshape(2, -1) @ flat.T - (means * weights) @ means.T
        free = np.where(gradient > 0, at > LOWER, at < UPPER)
        step = -np.linalg.solve(hessian * np.outer(free, free) + 1e-9 * np.eye(2), gradient * free)
        step = np.clip(at + step, LOWER, UPPER) - at
    return best, float(at[0]), float(at[1])
