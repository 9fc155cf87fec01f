"""Fitting a softmax over the classes by Newton's method: an intercept for each, and two shared powers.

The Hessian is held as its lower band: hessian[i, i - j] is for the coefficients j <= i.
"""

import math
from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel

# The coefficients end with the inverse temperature and the power of a prototype's count, within these bounds.
POWERS = slice(-2, None)
LOWEST, HIGHEST = (0.25, 0.0), (256.0, 1.0)
# The precision of a weak Gaussian prior for a class's intercept, centred on the log of its size.
RIDGE = 0.1
# Past this many classes, only the Hessian's diagonal is used.
FULL_HESSIAN_CLASSES = 200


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


class LogLoss:
    """The loss in nats, as a function of the coefficients. `sizes` are the classes' totals to be matched."""

    def __init__(self, held: HeldOut, sizes: Array) -> None:
        squared, counts, labels, weights, _ = held
        (classes, rows), total = squared.shape, weights.sum()
        self._squared, self._nearest, self._weights = squared, squared.min(axis=0), weights * (1 + 1 / total)
        self._terms = np.empty((2, classes, rows))  # what each power multiplies
        np.log(counts / counts.max(axis=0), out=self._terms[1])
        # Label smoothing, by one row in all, keeps the fit finite when the classes do not overlap.
        self._targets = np.add(labels == np.arange(classes)[:, None], 1 / (total * classes)) * weights
        self._observed = np.append(sizes + 1 / classes, [0.0, 0.0])
        self._centre = np.log(self._observed[:classes])

    def minimise(self, offset: float, start: Array, *, fixed_powers: bool = False) -> tuple[float, Array]:
        """Projected Newton's method with step halving. Returns the least loss and its coefficients."""
        np.log((self._nearest + offset) / (self._squared + offset), out=self._terms[0])
        self._observed[POWERS] = self._terms.reshape(2, -1) @ self._targets.ravel()
        bounds = np.array([start[POWERS]] * 2 if fixed_powers else [LOWEST, HIGHEST])
        best, at, step = math.inf, start, np.zeros(len(start))
        for _ in range(60):
            loss, gradient, hessian = self._with_derivatives(tried := at + step)
            if not loss <= best:
                step /= 2
                continue
            best, at = loss, tried
            _newton_step(gradient, hessian, at, bounds, step)
            if (slope := float(gradient @ step)) > -0.5:  # a fraction of one row's loss is left to gain
                return best + slope / 2, at + step
        return best, at

    def _with_derivatives(self, coefficients: Array) -> tuple[float, Array, Array]:
        _, classes, rows = self._terms.shape
        means = np.empty((classes + 2, rows))
        odds = means[:classes]
        np.dot(coefficients[POWERS], self._terms.reshape(2, -1), out=odds.reshape(-1))
        odds += coefficients[:classes, None]
        odds -= (top := np.maximum.reduce(odds))
        odds /= (sums := np.add.reduce(np.exp(odds, out=odds)))
        gradient = -self._observed
        loss = (np.log(sums) + top) @ self._weights + coefficients @ gradient
        hessian = np.zeros((classes + 2, classes + 2 if classes <= FULL_HESSIAN_CLASSES else 1))
        _add_derivatives(self._terms, self._weights, means, gradient, hessian)
        return loss + _add_ridge(coefficients, self._centre, gradient, hessian), gradient, hessian


@kernel(allocates=False, reassoc=True)
def _add_derivatives(terms: Array, weights: Array, means: Array, gradient: Array, hessian: Array) -> None:
    """Add those of the rows' log normalisers: the mean and the covariance of the coefficients' terms.

    means[coefficient, row] comes with the classes' probabilities, and gets the powers' mean terms.
    """
    classes, band = terms.shape[1], hessian.shape[1]
    first, second = classes, classes + 1
    for row in range(len(weights)):
        means[first, row] = means[second, row] = 0.0
    for k in range(classes):
        mass = x = y = xx = xy = yy = 0.0
        for row in range(len(weights)):
            share, near, large = means[k, row], terms[0, k, row], terms[1, k, row]
            means[first, row] += share * near
            means[second, row] += share * large
            share *= weights[row]
            mass, x, y = mass + share, x + share * near, y + share * large
            xx, xy, yy = xx + share * near * near, xy + share * near * large, yy + share * large * large
        gradient[k] += mass
        gradient[first] += x
        gradient[second] += y
        hessian[k, 0] += mass * (1 + 1e-12)
        hessian[first, 0] += xx
        hessian[second, 0] += yy
        if band > 1:
            hessian[first, first - k], hessian[second, second - k] = x, y
            hessian[second, 1] += xy
    for i in range(classes + 2):
        for gap in range(band if band <= i else i + 1):
            total = 0.0
            for row in range(len(weights)):
                total += weights[row] * means[i, row] * means[i - gap, row]
            hessian[i, gap] -= total


@kernel(allocates=False)
def _add_ridge(coefficients: Array, centre: Array, gradient: Array, hessian: Array) -> float:
    """Add the derivatives of the intercepts' prior, and return its loss. A common shift costs nothing."""
    mean = loss = 0.0
    for k in range(len(centre)):
        mean += (coefficients[k] - centre[k]) / len(centre)
    for k in range(len(centre)):
        excess = coefficients[k] - centre[k] - mean
        loss += RIDGE / 2 * excess * excess
        gradient[k] += RIDGE * excess
        hessian[k, 0] += RIDGE
    return loss


@kernel(allocates=False)
def _newton_step(gradient: Array, hessian: Array, at: Array, bounds: Array, step: Array) -> None:
    """Set `step` to the least of the quadratic model within bounds[lowest or highest, power].

    Gaussian elimination of the intercepts leaves a problem in the two powers. Its solution without bounds is
    clipped in the first, then the second is solved and clipped, and the first again: in two dimensions that
    is exact.
    """
    classes, is_full = len(step) - 2, hessian.shape[1] > 1
    for i in range(len(step)):
        step[i] = -gradient[i]
    for k in range(classes if is_full else 0):
        for i in range(k + 1, len(step)):
            ratio = hessian[i, i - k] / hessian[k, 0]
            step[i] -= ratio * step[k]
            for j in range(k + 1, i + 1):
                hessian[i, i - j] -= ratio * hessian[j, j - k]
    shared = hessian[classes + 1, 1] if is_full else 0.0
    own, pull = (
        (hessian[classes, 0] + 1e-6, hessian[classes + 1, 0] + 1e-6),
        (step[classes], step[classes + 1]),
    )
    other = (pull[1] * own[0] - pull[0] * shared) / (own[0] * own[1] - shared * shared)
    for power in 0, 1, 0:
        other, now = (pull[power] - shared * other) / own[power], at[classes + power]
        least, most = bounds[0, power] - now, bounds[1, power] - now
        step[classes + power] = other = least if other < least else most if other > most else other
    for k in range(classes - 1, -1, -1):
        for i in range(k + 1, len(step) if is_full else 0):
            step[k] -= hessian[i, i - k] * step[i]
        step[k] /= hessian[k, 0]
