"""Probability calibration: a softmax of the log distance to each class's nearest prototype."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel
from logmark.prototypes.algorithms.softmax_fit import POWERS, HeldOut, LogLoss, starting_point

# The offsets tried, as multiples of the mean squared distance to the nearest prototype.
OFFSETS = (0.3, 3, 0.03)
# The nearest prototype decides unless that moves a class's mean probability by this share of itself
# and by its standard error, or misses this share of a rare class and one row more.
TOLERATED = 0.1
# A rare class has less than this share of the largest's rows.
RARE = 0.1
# With fewer rows on which it differs from the commonest class, a model cannot be shown to be no better.
LEAST_DISAGREEMENT = 10
# A batch can set the intercepts if it has this many rows, and its classes hold this share of all rows so far.
LEAST_BATCH = 100
REPRESENTED = 0.9


@dataclass(frozen=True)
class Calibration:
    """P(class) is in proportion to prior * count ** count_power * (squared + offset) ** -inverse_temperature.

    The count and the squared distance are those of the class's nearest prototype. Only ratios of distances
    matter. `decision` names the class that is predicted: "nearest", "likeliest", or "commonest" for the class
    at that index.
    """

    offset: float
    inverse_temperature: float
    count_power: float
    priors: Array
    decision: str = "nearest"
    commonest: int = 0

    def reordered(self, places: Array, count: int) -> "Calibration":
        """With class i at `places[i]` among `count` classes. The others get probability 0."""
        priors = np.bincount(places, self.priors, count)
        return replace(self, priors=priors, commonest=int(places[self.commonest]))

    def scorer(self, labels: Array, counts: Array) -> "PrototypeOdds":
        """For the prototypes of these classes and counts."""
        priors, penalties = (
            self.priors[labels] * (counts / counts.max()) ** self.count_power,
            np.ones(len(labels)),
        )
        if self.decision == "likeliest":
            penalties = np.maximum(priors / priors.max(), 1e-60) ** (-1 / self.inverse_temperature)
        elif self.decision == "commonest":
            penalties[labels != self.commonest] = np.inf
        return PrototypeOdds(self.offset, self.inverse_temperature, priors, penalties)


@kernel
def _decide(
    nearest: Array,
    squared: Array,
    offset: float,
    penalties: Array,
    least: Array,
    winner: Array,
    decided: Array,
) -> None:
    """Set decided[row] to the class of least penalised distance. The earlier prototype wins a tie.

    nearest[class, row] is a prototype, at squared[class, row]. `least` and `winner` are scratch, by row.
    """
    for i in range(len(decided)):
        least[i], winner[i], decided[i] = np.inf, 0, 0
    for label in range(len(squared)):
        for i in range(len(decided)):
            own, best, rival, rival_label = nearest[label, i], least[i], winner[i], decided[i]
            cost = (np.float64(squared[label, i]) + offset) * penalties[np.uint32(own)]
            better = (cost < best) | ((cost == best) & (own < rival))
            least[i], winner[i] = cost if better else best, own if better else rival
            decided[i] = label if better else rival_label


class PrototypeOdds(NamedTuple):
    """A calibration laid out by prototype: its prior, and the factor on its distance when deciding.

    The methods take a search's results by class: int32 nearest[class, row] and float32 squared[class, row].
    """

    offset: float
    inverse_temperature: float
    priors: Array
    penalties: Array

    def decide(self, nearest: Array, squared: Array) -> Array:
        """The predicted class of each row."""
        count = squared.shape[1]
        least, winner, decided = np.empty(count), np.empty(count, np.int32), np.empty(count, np.intp)
        _decide(nearest, squared, self.offset, self.penalties, least, winner, decided)
        return decided

    def probabilities(self, nearest: Array, squared: Array) -> Array:
        """P[class, row]. The predicted class is never given less than another."""
        odds = _odds(squared, self.offset, self.inverse_temperature, self.priors.take(nearest))
        return _raised(odds, self.decide(nearest, squared))


def _odds(squared: Array, offset: float, inverse_temperature: float, priors: Array) -> Array:
    odds: Array = np.add(squared, offset, dtype=float)
    np.divide(odds.min(axis=0), odds, out=odds)
    odds **= inverse_temperature
    odds *= priors
    return odds


def _raised(odds: Array, decided: Array) -> Array:
    """Put each row's decided class first in odds[class, row], in place, and make them sum to 1."""
    odds.put(decided * len(decided) + np.arange(len(decided)), odds.max(axis=0) * (1 + 1e-9))
    odds /= odds.sum(axis=0)
    return odds


def calibrate(held: HeldOut, *, cautious: bool = False) -> Calibration:
    """Temperature scaling with an intercept for each class, by the log loss of held-out rows.

    At the minimum, each class's mean probability is its share of the rows, however small. A `cautious`
    model predicts the commonest class unless it does significantly better than that on these rows.
    """
    sizes = np.bincount(held.labels, held.weights, len(held.squared))
    return _with_decision(_fitted(held, sizes), held, sizes, cautious)


def _fitted(held: HeldOut, sizes: Array) -> Calibration:
    squared, weights = held.squared, held.weights
    typical = float((squared.min(axis=0) @ weights or squared.mean(axis=0) @ weights) / sizes.sum()) or 1.0
    best, chosen, coefficients = math.inf, 0.0, starting_point(sizes)
    log_loss = LogLoss(held, sizes)
    for tried, multiple in enumerate(OFFSETS):
        loss, found = log_loss.minimise(multiple * typical, coefficients)
        if loss < best:
            best, chosen, coefficients = loss, multiple * typical, found
            if tried:  # the loss has one minimum, so the other side is worse
                break
    inverse_temperature, count_power = coefficients[POWERS].tolist()
    return Calibration(chosen, inverse_temperature, count_power, _priors(coefficients[: len(sizes)]))


def _priors(intercepts: Array) -> Array:
    return np.asarray(np.exp(np.maximum(intercepts - intercepts.max(), -300)))


def recalibrate(before: Calibration, earlier_sizes: Array, batch: HeldOut) -> Calibration:
    """Update a calibration by a batch of rows. A class that is new has an earlier size of 0.

    The coefficients are running means of the batches' own. The prototypes have moved, so a batch that can
    stand for all rows so far then fits the intercepts anew, to their class shares.
    """
    added = np.bincount(batch.labels, batch.weights, len(earlier_sizes))
    sizes, known, present = earlier_sizes + added, earlier_sizes > 0, added > 0
    shape = np.array([before.offset, before.inverse_temperature, before.count_power])
    # The prototypes' counts carry part of a class's growth, and its intercept the rest.
    logs = (1 - before.count_power) * np.log(sizes)
    excess = np.log(before.priors[known]) - (1 - before.count_power) * np.log(earlier_sizes[known])
    logs[known] += excess - excess.mean()
    if present.sum() > 1:
        fresh, share = _fitted(batch, added), added.sum() / sizes.sum()
        shape += share * (np.array([fresh.offset, fresh.inverse_temperature, fresh.count_power]) - shape)
        change = (np.log(fresh.priors) - logs)[present]
        logs[present] += share * (change - change.mean())
    offset, inverse_temperature, count_power = shape.tolist()
    found = Calibration(offset, inverse_temperature, count_power, _priors(logs))
    if len(batch.labels) < LEAST_BATCH or sizes[present].sum() < REPRESENTED * sizes.sum():
        # Too few rows cannot have shown that the likeliest class decides better.
        is_settled = known.all() and earlier_sizes.sum() >= LEAST_BATCH
        return replace(found, decision=before.decision) if is_settled else found
    weights = batch.weights * sizes[batch.labels] / added[batch.labels]
    batch = batch._replace(weights=weights * sizes.sum() / weights.sum())
    logs = LogLoss(batch, sizes).minimise(offset, np.append(logs, shape[POWERS]), fixed_powers=True)[1]
    return _with_decision(replace(found, priors=_priors(logs[: len(sizes)])), batch, sizes, cautious=False)


def _with_decision(found: Calibration, held: HeldOut, sizes: Array, cautious: bool) -> Calibration:
    """Let the nearest class decide, unless that biases the mean probabilities or makes more mistakes.

    It does where classes overlap: a rare one's prototypes are then nearest to many rows that it has little
    chance of. The likeliest class decides instead.
    """
    squared, counts, labels, weights, step = held
    priors = found.priors[:, None] * (counts / counts.max()) ** found.count_power
    plain = _odds(squared, found.offset, found.inverse_temperature, priors)
    plain /= plain.sum(axis=0)
    tolerance = np.maximum(TOLERATED * sizes, sizes**0.5)

    def is_unbiased(decided: Array) -> bool:
        return bool((np.abs((_raised(plain.copy(), decided) - plain) @ weights) <= tolerance).all())

    def gain(decided: Array, rival: Array) -> tuple[float, float]:
        """In rows predicted right, with its standard error as in McNemar's test."""
        gains = np.subtract(decided == labels, rival == labels, dtype=float)
        return float(gains @ weights), math.sqrt(np.abs(gains) @ (weights * np.clip(weights, 1, step)))

    # Of equally near classes, the least likely might decide.
    decided = np.where(squared == squared.min(axis=0), plain, np.inf).argmin(axis=0)
    better, error = gain(likeliest := plain.argmax(axis=0), decided)
    # Training clears other rows from around a rare class's prototypes, which hides the bias.
    missed = np.bincount(labels, weights * (decided != labels), len(sizes))
    overlaps = ((sizes < RARE * sizes.max()) & (missed > TOLERATED * sizes + 1)).any()
    if overlaps or better > (0 if cautious else error) or not is_unbiased(decided):
        found, decided = replace(found, decision="likeliest"), likeliest
    if cautious:
        better, error = gain(decided, commonest := np.full(len(labels), sizes.argmax()))
        if better < 2 * error and error**2 >= LEAST_DISAGREEMENT and is_unbiased(commonest):
            return replace(found, decision="commonest", commonest=int(sizes.argmax()))
    return found
