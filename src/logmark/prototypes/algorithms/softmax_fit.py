"""Fitting a softmax over the classes by Newton's method: an intercept for each, and two shared powers."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array

# The coefficients end with the inverse temperature and the power of a prototype's count, within these bounds.
POWERS = slice(-2, None)
LOWER, UPPER = np.array([[0.25, 0], [256, 1]])
# The precision of a weak Gaussian prior for a class's intercept, centred on the log of its size.
RIDGE = 0.1
# Past this many classes, the Hessian's terms between classes are left out.
FULL_HESSIAN_CLASSES = 200

Derivatives = Callable[[], tuple[Array, Array]]
Objective = Callable[[Array], tuple[float, Derivatives]]


class HeldOut(NamedTuple):
    """Rows as if they were new: their labels and weights, and each class's nearest prototype.

    squared[class, row] is the distance to that prototype, and counts[class, row] the observations behind it.
    `largest_step` is the most rows that one stands for, if they are a sample.
    """

    squared: Array
    counts: Array
    labels: Array
    weights: Array
    largest_step: float = 1.0


def starting_point(sizes: Array) -> Array:
    """The coefficients to begin from, given each class's total weight."""
    return np.append(np.log(sizes + 1 / len(sizes)), [2.0, 0.0])


def log_loss(held: HeldOut, offset: float, sizes: Array) -> Objective:
    """The loss in nats, as a function of the coefficients. `sizes` are the classes' totals to be matched.

    That also returns a function for the gradient and the Hessian, or for many classes the Hessian's diagonal.
    """
    squared, counts, labels, weights, _ = held
    classes, total = len(squared), weights.sum()
    terms = np.log([(squared.min(axis=0) + offset) / (squared + offset), counts / counts.max(axis=0)])
    flat = terms.reshape(2, -1)
    # Label smoothing, by one row in all, keeps the fit finite when the classes do not overlap.
    own = terms[:, labels, np.arange(len(labels))] @ weights
    observed = np.append(sizes + 1 / classes, own + (terms @ weights).mean(axis=1) / total)
    weights, centre = weights * (1 + 1 / total), starting_point(sizes)[:classes]

    def objective(coefficients: Array) -> tuple[float, Derivatives]:
        shares = (coefficients[POWERS] @ flat).reshape(squared.shape)
        shares += coefficients[:classes, None]
        top = shares.max(axis=0)
        shares -= top
        sums = np.exp(shares, out=shares).sum(axis=0)
        excess = coefficients[:classes] - centre
        excess -= excess.sum() / classes
        loss = (np.log(sums) + top) @ weights - coefficients @ observed + RIDGE / 2 * excess @ excess

        def derivatives() -> tuple[Array, Array]:
            np.divide(shares, sums, out=shares)
            weighted, products = shares * weights, terms * shares
            means, expected = products.sum(axis=1), weighted.sum(axis=1)
            products *= weights
            gradient = np.concatenate([expected + RIDGE * excess, means @ weights]) - observed
            powers = products.reshape(2, -1) @ flat.T - (means * weights) @ means.T + 1e-6 * np.eye(2)
            if classes > FULL_HESSIAN_CLASSES:
                intercepts = expected + RIDGE - np.einsum("ij,ij->i", weighted, shares)
                return gradient, np.concatenate([intercepts, powers.diagonal()])
            hessian = np.empty((classes + 2, classes + 2))
            hessian[:classes, :classes] = np.diag(expected * (1 + 1e-12) + RIDGE) - weighted @ shares.T
            hessian[POWERS, :classes] = products.sum(axis=2) - means @ weighted.T
            hessian[:classes, POWERS], hessian[POWERS, POWERS] = hessian[POWERS, :classes].T, powers
            return gradient, hessian

        return float(loss), derivatives

    return objective


def minimise(objective: Objective, start: Array, *, fixed_powers: bool = False) -> tuple[float, Array]:
    """Projected Newton's method with step halving. Returns the least loss and its coefficients."""
    best, at, step = math.inf, start, np.zeros(len(start))
    lower, upper = (start[POWERS], start[POWERS]) if fixed_powers else (LOWER, UPPER)
    for _ in range(60):
        loss, derivatives = objective(at + step)
        if not loss <= best:
            step /= 2
            continue
        best, at = loss, at + step
        gradient, hessian = derivatives()
        step = _bounded_step(gradient, hessian, lower - at[POWERS], upper - at[POWERS])
        if -gradient @ step < 0.1:  # what is left to gain is a fraction of one row's loss
            return best + float(gradient @ step) / 2, at + step
    return best, at


def _bounded_step(gradient: Array, hessian: Array, least: Array, most: Array) -> Array:
    """Newton's step. A power that it would take out of bounds is held there, and the rest is solved again."""
    if hessian.ndim == 1:
        step = -gradient / hessian
        step[POWERS] = step[POWERS].clip(least, most)
        return np.asarray(step)
    # One that is at a bound, with the gradient pushing it out, is held from the start.
    held = np.where(gradient[POWERS] > 0, least, most)
    held[np.abs(held) > 1e-12] = np.nan
    target = -gradient
    while True:
        for power in (-2, -1):
            if not math.isnan(held[power]):
                hessian[power], hessian[power, power], target[power] = 0, 1, held[power]
        step = np.linalg.solve(hessian, target)
        within = np.minimum(np.maximum(step[POWERS], least), most)
        outside = np.isnan(held) & (np.abs(within - step[POWERS]) > 1e-12)
        if not outside.any():
            step[POWERS] = within
            return step
        held[outside] = within[outside]
