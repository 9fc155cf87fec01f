"""Fitting a softmax over the classes by Newton's method: an intercept for each, and two shared powers."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array

# The coefficients end with the inverse temperature and the power of a prototype's count, within these bounds.
POWERS = slice(-2, None)
BOUNDS = (0.25, 256.0), (0.0, 1.0)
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
        means = np.empty((classes + 2, len(labels)))  # each row's expected value of each coefficient's term
        shares = means[:classes]
        np.dot(coefficients[POWERS], flat, out=shares.reshape(-1))
        shares += coefficients[:classes, None]
        top = shares.max(axis=0)
        shares -= top
        sums = np.exp(shares, out=shares).sum(axis=0)
        excess = coefficients[:classes] - centre
        excess -= excess.sum() / classes
        loss = (np.log(sums) + top) @ weights - coefficients @ observed + RIDGE / 2 * excess @ excess

        def derivatives() -> tuple[Array, Array]:
            np.divide(shares, sums, out=shares)
            products = terms * shares
            np.add.reduce(products, axis=1, out=means[POWERS])
            products *= weights
            weighted, squares = means * weights, products.reshape(2, -1) @ flat.T
            expected = means @ weights
            gradient, diagonal = expected - observed, expected * (1 + 1e-12) + RIDGE
            gradient[:classes] += RIDGE * excess
            diagonal[POWERS] = squares.diagonal() + 1e-6
            if classes > FULL_HESSIAN_CLASSES:
                return gradient, diagonal - np.einsum("ij,ij->i", weighted, means)
            hessian = np.diag(diagonal)
            hessian[POWERS, :classes] = hessian.T[POWERS, :classes] = np.add.reduce(products, axis=2)
            hessian[-1, -2] = hessian[-2, -1] = squares[0, 1]
            return gradient, hessian - weighted @ means.T

        return float(loss), derivatives

    return objective


def minimise(objective: Objective, start: Array, *, fixed_powers: bool = False) -> tuple[float, Array]:
    """Projected Newton's method with step halving. Returns the least loss and its coefficients."""
    best, at, step = math.inf, start, np.zeros(len(start))
    bounds = [(power, power) for power in start[POWERS].tolist()] if fixed_powers else BOUNDS
    for _ in range(60):
        loss, derivatives = objective(at + step)
        if not loss <= best:
            step /= 2
            continue
        best, at = loss, at + step
        gradient, hessian = derivatives()
        room = [
            (low - power, high - power)
            for (low, high), power in zip(bounds, at[POWERS].tolist(), strict=True)
        ]
        step = _bounded_step(gradient, hessian, dict(zip((-2, -1), room, strict=True)))
        if (slope := float(gradient @ step)) > -0.5:  # what is left to gain is a fraction of one row's loss
            return best + slope / 2, at + step
    return best, at


def _bounded_step(gradient: Array, hessian: Array, room: dict[int, tuple[float, float]]) -> Array:
    """Newton's step, with the least and the most for each power by its index.

    A power that the step would take further is held at its bound, and the rest is solved again.
    """
    # One that is at a bound, with the gradient pushing it out, is held from the start.
    held = {i: end for i, ends in room.items() if abs(end := ends[int(gradient[i] <= 0)]) <= 1e-12}
    target = -gradient
    while True:
        if hessian.ndim == 1:
            step: Array = target / hessian
        else:
            for i, end in held.items():
                hessian[i], hessian[i, i], target[i] = 0, 1, end
            step = np.linalg.solve(hessian, target)
        within = {i: min(max(step.item(i), least), most) for i, (least, most) in room.items()}
        outside = {i: end for i, end in within.items() if i not in held and abs(end - step.item(i)) > 1e-12}
        if not outside or hessian.ndim == 1:
            step[POWERS] = list(within.values())
            return step
        held |= outside
