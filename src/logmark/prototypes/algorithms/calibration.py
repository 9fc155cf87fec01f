"""Probability calibration: a softmax of the log distance to each class's nearest prototype."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel

# The offsets tried, as multiples of the mean squared distance to the nearest prototype.
OFFSETS = (0.3, 3, 0.03)
# Bounds on the inverse temperature.
LOWEST, HIGHEST = 0.25, 256.0
# The precision of a weak Gaussian prior, centred on the log of a class's size, for its intercept.
RIDGE = 0.1
# Past this many classes, Newton's method leaves out the Hessian's terms between classes.
FULL_HESSIAN_CLASSES = 200
# The nearest prototype decides unless that moves a class's mean probability by this share of itself,
# by half its standard error, and by one row.
TOLERATED_BIAS = 0.05
# With fewer rows on which it differs from the commonest class, a model cannot be shown to be no better.
LEAST_DISAGREEMENT = 10
# A batch can set the intercepts if it has this many rows, and its classes hold this share of all rows so far.
LEAST_BATCH = 100
REPRESENTED = 0.9


class HeldOut(NamedTuple):
    """squared[class, row], the distances to each class as if the row were new; and its label and weight.

    `largest_step` is the most rows that one stands for, if they are a sample.
    """

    squared: Array
    labels: Array
    weights: Array
    largest_step: float = 1.0


@kernel
def _decide(
    squared: Array, ranks: Array, offset: float, penalties: Array, least: Array, rank: Array, decided: Array
) -> None:
    """Set decided[row] to the class of least penalised squared[class, row]. The lower rank wins a tie.

    `least` and `rank` are scratch, by row.
    """
    for i in range(len(decided)):
        least[i], rank[i], decided[i] = (np.float64(squared[0, i]) + offset) * penalties[0], ranks[0, i], 0
    for label in range(1, len(penalties)):
        penalty = penalties[label]
        for i in range(len(decided)):
            cost, own = (np.float64(squared[label, i]) + offset) * penalty, ranks[label, i]
            best, best_rank, best_label = least[i], rank[i], decided[i]
            better = (cost < best) | ((cost == best) & (own < best_rank))
            least[i], rank[i] = cost if better else best, own if better else best_rank
            decided[i] = label if better else best_label


@dataclass(frozen=True)
class Calibration:
    """P(class) is in proportion to priors[class] * (squared distance + offset) ** -inverse_temperature.

    Only ratios of distances count, so a row far from everything gets about the priors. The prediction is
    the class of least penalties[class] * (squared distance + offset), and is raised to first place.
    """

    offset: float
    inverse_temperature: float
    priors: Array
    penalties: Array

    @cached_property
    def nearest_decides(self) -> bool:
        return bool((self.penalties == 1).all())

    def by_likeliest(self) -> "Calibration":
        """With the penalties under which the likeliest class is predicted."""
        shares = np.maximum(self.priors / self.priors.max(), 1e-60)
        return replace(self, penalties=shares ** (-1 / self.inverse_temperature))

    def decide(self, squared: Array, ranks: Array) -> Array:
        """The predicted class of each row, from float32 squared[class, row] and int32 ranks[class, row]."""
        if not squared.shape == ranks.shape == (len(self.penalties), squared.shape[1]):
            raise ValueError("The calibration does not fit the classes.")
        count = squared.shape[1]
        least, rank, decided = np.empty(count), np.empty(count, np.int32), np.empty(count, np.intp)
        _decide(squared, ranks, self.offset, self.penalties, least, rank, decided)
        return decided

    def probabilities(self, squared: Array, decided: Array | None = None) -> Array:
        """P[class, row]. The `decided` class of a row is never given less than another."""
        shares: Array = np.add(squared, self.offset, dtype=float)
        np.divide(shares.min(axis=0), shares, out=shares)
        shares **= self.inverse_temperature
        shares *= self.priors[:, None]
        return shares / shares.sum(axis=0) if decided is None else _raised(shares, decided)

    def reordered(self, places: Array, count: int) -> "Calibration":
        """With class i at `places[i]` among `count` classes. The others get probability 0."""
        priors, penalties = np.zeros(count), np.ones(count)
        priors[places], penalties[places] = self.priors, self.penalties
        return replace(self, priors=priors, penalties=penalties)


def calibrate(held: HeldOut, *, cautious: bool = False) -> Calibration:
    """Temperature scaling with an intercept for each class, by the log loss of held-out rows.

    At the minimum, each class's mean probability is its share of the rows, however small. A `cautious`
    model predicts the commonest class unless it does significantly better than that on these rows.
    """
    squared, labels, weights, _ = held
    sizes = np.bincount(labels, weights, len(squared))
    typical = float((squared.min(axis=0) @ weights or squared.mean(axis=0) @ weights) / sizes.sum()) or 1.0
    fits: list[tuple[float, float, Array]] = []
    start = np.append(_log_sizes(sizes), 2.0)
    for offset in typical * np.array(OFFSETS):
        loss, found = _minimise(_log_loss(held, offset, sizes), fits[0][2] if fits else start)
        fits.append((loss, float(offset), found))
        if loss < fits[0][0]:  # the loss has one minimum, so the other side is worse
            break
    _, offset, found = min(fits, key=lambda fit: fit[0])
    return _with_decision_rule(offset, found, held, sizes, cautious)


def match_sizes(calibration: Calibration, held: HeldOut, sizes: Array) -> Calibration:
    """Refit the intercepts alone, so that the mean probabilities of the rows are the shares of `sizes`."""
    held = held._replace(weights=held.weights * sizes.sum() / held.weights.sum())
    start = np.append(np.log(calibration.priors), calibration.inverse_temperature)
    found = _minimise(_log_loss(held, calibration.offset, sizes), start, fixed_temperature=True)[1]
    return _with_decision_rule(calibration.offset, found, held, sizes)


def recalibrate(before: Calibration, earlier_sizes: Array, batch: HeldOut) -> Calibration:
    """Update a calibration by a batch of rows. A class that is new has an earlier size of 0.

    The coefficients are running means of the batches' own. The prototypes have moved, so a batch that can
    stand for all rows so far then fits the intercepts anew, to their class shares.
    """
    added = np.bincount(batch.labels, batch.weights, len(earlier_sizes))
    sizes, known = earlier_sizes + added, earlier_sizes > 0
    logs = np.log(sizes)
    per_row = np.log(before.priors[known] / earlier_sizes[known])
    logs[known] += per_row - per_row.mean()
    offset, inverse_temperature, present = before.offset, before.inverse_temperature, added > 0
    if present.sum() > 1:
        fresh, share = calibrate(batch), added.sum() / sizes.sum()
        offset += share * (fresh.offset - offset)
        inverse_temperature += share * (fresh.inverse_temperature - inverse_temperature)
        change = (np.log(fresh.priors) - logs)[present]
        logs[present] += share * (change - change.mean())
    found = Calibration(offset, inverse_temperature, _priors(logs), np.ones(len(sizes)))
    if len(batch.labels) < LEAST_BATCH or sizes[added > 0].sum() < REPRESENTED * sizes.sum():
        # Too few rows cannot have shown that the likeliest class decides better.
        nearest_decides = before.nearest_decides or not known.all() or earlier_sizes.sum() < LEAST_BATCH
        return found if nearest_decides else found.by_likeliest()
    weights = batch.weights * sizes[batch.labels] / added[batch.labels]
    return match_sizes(found, batch._replace(weights=weights), sizes)


def _with_decision_rule(
    offset: float, coefficients: Array, held: HeldOut, sizes: Array, cautious: bool = False
) -> Calibration:
    """Let the nearest class decide, unless that biases the mean probabilities or makes more mistakes.

    It does where classes overlap: a rare one's prototypes are then nearest to many rows that it has little
    chance of. The likeliest class decides instead.
    """
    squared, labels, weights, _ = held
    priors = _priors(coefficients[:-1])
    found = Calibration(offset, float(coefficients[-1]), priors, np.ones(len(priors)))
    plain = found.probabilities(squared)
    # Rows that a sample missed could each move a mean by half the weight of a sampled one.
    tolerance = (
        np.maximum(TOLERATED_BIAS * sizes, np.maximum(sizes**0.5 / 2, 1)) - (held.largest_step - 1) / 2
    )

    def is_unbiased(decided: Array) -> bool:
        return bool((np.abs((_raised(plain.copy(), decided) - plain) @ weights) <= tolerance).all())

    def gain(decided: Array, rival: Array) -> tuple[float, float]:
        """In rows predicted right, with its standard error as in McNemar's test."""
        gains = np.subtract(decided == labels, rival == labels, dtype=float)
        return float(gains @ weights), math.sqrt(
            np.abs(gains) @ (weights * np.clip(weights, 1, held.largest_step))
        )

    # Of equally near classes, the least likely might decide.
    decided = np.where(squared == squared.min(axis=0), plain, np.inf).argmin(axis=0)
    better, error = gain(likeliest := plain.argmax(axis=0), decided)
    if better > (0 if cautious else error) or not is_unbiased(decided):
        found, decided = found.by_likeliest(), likeliest
    if cautious:
        better, error = gain(decided, commonest := np.full(len(labels), sizes.argmax()))
        if better < 2 * error and error**2 >= LEAST_DISAGREEMENT and is_unbiased(commonest):
            return replace(found, penalties=np.where(np.arange(len(sizes)) == sizes.argmax(), 1, np.inf))
    return found


def _raised(shares: Array, decided: Array) -> Array:
    """Put each row's decided class first in shares[class, row], in place, and make them sum to 1."""
    shares.put(decided * len(decided) + np.arange(len(decided)), shares.max(axis=0) * (1 + 1e-9))
    shares /= shares.sum(axis=0)
    return shares


def _priors(intercepts: Array) -> Array:
    return np.asarray(np.exp(np.maximum(intercepts - intercepts.max(), -300)))


def _log_sizes(sizes: Array) -> Array:
    return np.asarray(np.log(sizes + 1 / len(sizes)))


Derivatives = Callable[[], tuple[Array, Array]]
Objective = Callable[[Array], tuple[float, Derivatives]]


def _log_loss(held: HeldOut, offset: float, sizes: Array) -> Objective:
    """The loss, in nats, as a function of each class's intercept and then the inverse temperature.

    It also returns a function for the gradient and the Hessian, or for many classes the Hessian's diagonal.
    """
    squared, labels, weights, _ = held
    classes, total = len(squared), weights.sum()
    closeness = np.log((squared.min(axis=0) + offset) / (squared + offset))
    # Label smoothing, by one row in all, keeps the fit finite when the classes do not overlap.
    own = closeness[labels, np.arange(len(labels))] @ weights
    observed = np.append(sizes + 1 / classes, own + closeness.mean(axis=0) @ weights / total)
    weights, centre = weights * (1 + 1 / total), _log_sizes(sizes)

    def objective(coefficients: Array) -> tuple[float, Derivatives]:
        shares = closeness * coefficients[-1]
        shares += coefficients[:-1, None]
        top = shares.max(axis=0)
        shares -= top
        sums = np.exp(shares, out=shares).sum(axis=0)
        excess = coefficients[:-1] - centre
        excess -= excess.sum() / classes
        loss = (np.log(sums) + top) @ weights - coefficients @ observed + RIDGE / 2 * excess @ excess

        def derivatives() -> tuple[Array, Array]:
            np.divide(shares, sums, out=shares)
            means = np.einsum("ij,ij->j", shares, closeness)
            weighted, deviations = shares * weights, closeness - means
            expected = weighted.sum(axis=1)
            gradient = np.append(expected + RIDGE * excess, means @ weights) - observed
            diagonal = np.append(expected + RIDGE, np.vdot(weighted * deviations, deviations) + 1e-9)
            if classes > FULL_HESSIAN_CLASSES:
                return gradient, diagonal - np.append(np.einsum("ij,ij->i", weighted, shares), 0)
            hessian = np.diag(diagonal * (1 + 1e-12))
            hessian[:-1, :-1] -= weighted @ shares.T
            hessian[-1, :-1] = hessian[:-1, -1] = np.einsum("ij,ij->i", weighted, deviations)
            return gradient, hessian

        return float(loss), derivatives

    return objective


def _minimise(objective: Objective, start: Array, *, fixed_temperature: bool = False) -> tuple[float, Array]:
    """Projected Newton's method with step halving. Returns the least loss and its coefficients."""
    best, at, step = math.inf, start, np.zeros(len(start))
    for _ in range(60):
        loss, derivatives = objective(at + step)
        if not loss <= best:
            step /= 2
            continue
        best, at = loss, at + step
        gradient, hessian = derivatives()
        step = -gradient / hessian if hessian.ndim == 1 else -np.linalg.solve(hessian, gradient)
        allowed = 0.0 if fixed_temperature else min(max(at[-1] + step[-1], LOWEST), HIGHEST) - at[-1]
        if hessian.ndim == 2 and abs(allowed - step[-1]) > 1e-9:
            step[:-1] = -np.linalg.solve(hessian[:-1, :-1], gradient[:-1] + hessian[:-1, -1] * allowed)
        step[-1] = allowed
        if (gain := -gradient @ step / 2) < 0.05:  # what is left to gain is a fraction of one row's loss
            return best - float(gain), at + step
    return best, at
