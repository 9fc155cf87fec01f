"""Weighing the experts, choosing how long an episode's evidence is pooled, and calibrating the result."""

from dataclasses import dataclass

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.supervised.base_models import logit
from logmark.landmarks.supervised.cross_validation import average_precision
from logmark.landmarks.supervised.training_set import Sample

# The weights before any held-out day has spoken, and their standard deviations.
USUAL = np.array([0.7, 0.25, 0.0])
DOUBT = np.array([0.3, 0.15, 0.7])
LEAN = 6.0  # the further weight of unusualness with one event; it falls as events are added
MARGIN = 1.02  # by which another window must win
ROUNDS = 50


@dataclass(frozen=True)
class Blend:
    """log-odds = offset + the mean, over `width` steps, of the weighted opinions."""

    weights: Array
    offset: float
    width: int
    bar: float  # the probability from which an episode stands out

    @classmethod
    def fit(cls, sample: Sample, opinions: Array, events: int) -> "tuple[Blend, Array]":
        """From held-out opinions, or with `events` 0 from ones that are not. Also the rows' probabilities."""
        usual = USUAL + np.array([0, 0, LEAN / sample.events])
        weights = _logistic(opinions, sample, usual, DOUBT, events)[:-1]
        scores, figure = weights @ opinions, -1.0
        # Pooling helps long events and ruins short ones. A quarter of the usual length stands unless beaten.
        for tried in dict.fromkeys(sample.length // part | 1 for part in (4, sample.length, 2, 1)):
            smooth = sample.smoothed(scores, tried)
            if (own := average_precision(sample.labels, smooth, sample.weights)) > MARGIN * figure:
                best, figure, width = smooth, own, tried
        slope, offset = _logistic(best[None], sample, np.ones(1), np.full(1, 0.3), events)
        slope = max(slope, 0.1)
        chances = expit(slope * best + offset)
        return cls(slope * weights, float(offset), width, _bar(sample, chances)), chances


def offset_for(odds: Array, sample: Sample) -> float:
    """What to add to log-odds so that they give the sample's share of landmarks."""
    return float(_logistic(odds[None], sample, np.ones(1), np.full(1, 1e-3), sample.events)[1])


def expit(odds: Array) -> Array:
    return np.asarray(np.exp(-np.logaddexp(0, -odds)))


def _logistic(columns: Array, sample: Sample, centre: Array, doubt: Array, events: int) -> Array:
    """Weights of at least 0 under a normal prior, then a free offset. An event counts as one row."""
    design = np.vstack([columns, np.ones(columns.shape[1])])
    counts = sample.weights * max(events, 1e-3) / (sample.weights @ sample.labels)
    start = logit(sample.base_rate) - np.average(centre @ columns, weights=counts)
    centre, pull = np.append(centre, start), np.append(doubt**-2.0, 1e-9)

    def loss(weights: Array) -> float:
        odds = weights @ design
        return float(
            counts @ (np.logaddexp(0, odds) - sample.labels * odds) + pull @ (weights - centre) ** 2 / 2
        )

    weights, lowest = centre, np.append(np.zeros(len(doubt)), -np.inf)
    for _ in range(ROUNDS):  # projected Newton steps
        chances = expit(weights @ design)
        gradient = design @ (counts * (sample.labels - chances)) - pull * (weights - centre)
        curvature = (design * counts * chances * (1 - chances)) @ design.T + np.diag(pull)
        free, step, before = (weights > lowest) | (gradient > 0), np.zeros(len(weights)), loss(weights)
        step[free] = np.linalg.solve(curvature[np.ix_(free, free)], gradient[free])
        while np.abs(step).max() > 1e-5 and loss(np.maximum(weights + step, lowest)) > before:
            step /= 2
        if np.abs(step).max() <= 1e-5:
            break
        weights = np.maximum(weights + step, lowest)
    return weights


def _bar(sample: Sample, chances: Array) -> float:
    """Half the best F1, which is where calibrated probabilities should be cut to reach it."""
    order = np.argsort(-chances, kind="stable")
    found, listed = np.cumsum((sample.weights * sample.labels)[order]), np.cumsum(sample.weights[order])
    return float(min(0.5, max((found / (listed + found[-1])).max(), 3 * sample.base_rate)))
