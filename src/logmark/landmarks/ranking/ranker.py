"""The one ranker: an episode's log-odds of being a landmark, as a log-sum-exp of linear scores.

One score weighs the features. Each detector adds one more, from its own significance, so that a single kind
of evidence can carry an episode. `python -m benchmarks.ranker` fits the weights.
"""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.baseline.robust import filled
from logmark.landmarks.ranking.features import NAMES, TYPES, EpisodeFeatures

WEIGHTS = Path(__file__).with_name("weights.json")
THRESHOLD = 2.0  # the score at even odds, from which an episode is a landmark
BREADTH = NAMES.index("breadth")
SOFTNESS = 4.0  # log-odds per doubling of a low score


@dataclass(frozen=True)
class Ranker:
    weights: Array  # by `NAMES`
    thresholds: Array  # by `TYPES`: log(1 + the significance that is enough by itself)
    slopes: Array  # on that logarithm: below the threshold, above it, and what the breadth adds there

    def terms(self, values: Array, significances: Array) -> Array:
        """Episodes by scores: that of the features, and then each detector's."""
        excess = np.log1p(significances.clip(0)) - self.thresholds
        above = self.slopes[1] + self.slopes[2] * values[:, [BREADTH]]
        own = excess * np.where(excess > 0, above, self.slopes[0])
        return np.column_stack([values @ self.weights, np.where(significances > 0, own, -np.inf)])

    def log_odds(self, features: EpisodeFeatures) -> Array:
        return np.asarray(np.logaddexp.reduce(self.terms(features.values, features.significances), axis=1))

    def peaks(self, features: EpisodeFeatures) -> Array:
        """Per episode, the telling step that the views rate highest."""
        ratings = filled(features.step_views @ self.weights[: features.step_views.shape[2]], -np.inf)
        return np.asarray(features.steps[np.arange(len(ratings)), ratings.argmax(axis=1)])


@cache
def default_ranker() -> Ranker:
    stored = json.loads(WEIGHTS.read_text(encoding="utf-8"))
    weights = [stored["features"][name] for name in NAMES]
    return Ranker(
        np.array(weights),
        np.log1p([stored["enough significance"][name] for name in TYPES]),
        np.array(stored["slopes"]),
    )


def score_of(log_odds: Array | float) -> Array:
    """The score that users see: a softplus, which is positive and reaches `THRESHOLD` at even odds."""
    return np.asarray(THRESHOLD * np.logaddexp(0, log_odds / SOFTNESS) / np.log(2))


def log_odds_of(score: Array | float) -> Array:
    return np.asarray(SOFTNESS * np.log(np.expm1(score * np.log(2) / THRESHOLD)))
