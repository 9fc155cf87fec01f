"""A Bayesian linear model of keep against dismiss, with the episode's score as its starting point."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.similarity.embedding import WEEKDAYS, Sketch, Traits

# Prior deviations of a weight, in probits, for verdicts that follow no pattern and for those that do.
# A factor of e in the score is worth one probit.
SPREADS = (0.3, 1.0)
BIAS_VARIANCE = 0.5
PASSES = 4  # each at a share of the weight, so that the order of the verdicts hardly matters
DECIDED = 0.3  # the liking or dislike at which an episode can gain or lose its place among the landmarks


@dataclass(frozen=True)
class Preference:
    """Weights on what an episode's channels did and on when it was. Their sum is its liking.

    The chance that the user would keep it is the normal CDF of `bias + liking + log(score)`.
    """

    weights: dict[str, float] = field(default_factory=dict, repr=False)
    bias: float = 0.0
    kept_score: float = math.inf  # the median score of the kept episodes

    @classmethod
    def learn(cls, lessons: Sequence[tuple[Sketch, bool]]) -> "Preference":
        """From episodes, and whether each was kept. A pattern counts as far as it foretells them."""
        if not lessons:
            return cls()
        sketches, kept = [sketch for sketch, _ in lessons], np.array([keep for _, keep in lessons])
        features, scores = _features(sketches), np.array([sketch.score for sketch in sketches])
        offset = _logarithm(scores)
        fits = [_fit(features, offset - offset.mean(), kept, spread) for spread in SPREADS]
        evidence = np.array([each for _, each in fits])
        belief = np.exp(evidence - evidence.max())
        bias, *means = np.average([each for each, _ in fits], axis=0, weights=belief).tolist()
        return cls(
            dict(zip(features, means, strict=True)),
            bias - float(offset.mean()),
            float(np.median(scores[kept])) if kept.any() else math.inf,
        )

    def judge(self, sketches: Sequence[Sketch], stood_out: Sequence[bool]) -> tuple[list[float], list[bool]]:
        """The episodes' new scores, and whether each now stands out."""
        scores, liking = np.array([sketch.score for sketch in sketches]), np.zeros(len(sketches))
        for name, values in _features(sketches).items():
            liking += self.weights.get(name, 0.0) * values
        taught = scores * np.exp(liking)
        unwanted = (liking <= -DECIDED) & (self.bias + liking + _logarithm(scores) < 0)
        wanted = (liking >= DECIDED) & (taught >= self.kept_score)
        return taught.tolist(), ((np.array(stood_out) & ~unwanted) | wanted).tolist()


def _fit(features: dict[str, Array], offset: Array, kept: Array, spread: float) -> tuple[list[float], float]:
    """The bias and the weights under one prior, and the log-probability that it gave the verdicts."""
    from logmark.online import OnlineProbit

    priors = dict.fromkeys(features, (0.0, spread**2)) | {"score": (1.0, 1e-12)}
    model = OnlineProbit(epsilon=0, numeric="raw", priors=priors, bias_variance=BIAS_VARIANCE)
    table, share = features | {"score": offset}, np.full(len(kept), 1 / PASSES)
    chances = model.progressive_proba(table, kept)
    model.fit(table, kept, share)
    for _ in range(PASSES - 1):
        model.partial_fit(table, kept, sample_weight=share)
    means = dict(model.weights().select("column", "mean").rows())
    evidence = np.log(np.where(kept, chances, 1 - chances).clip(1e-12)).sum()
    return [means.get(name, 0.0) for name in ("(bias)", *features)], float(evidence)


def _logarithm(scores: Array) -> Array:
    return np.asarray(np.log(scores.clip(1e-3)))


def _features(sketches: Sequence[Sketch]) -> dict[str, Array]:
    """Model files hold weights under these names. Their scales say how readily each is believed to matter."""
    traits, features = Traits.of(sketches), {}
    for name, column in zip(traits.channels, 0.7 * traits.pattern.T, strict=True):
        features[f"high {name}"], features[f"low {name}"] = np.maximum(column, 0), np.maximum(-column, 0)
    for group in dict.fromkeys(group for sketch in sketches for group in sketch.shares):
        features[f"group {group}"] = np.sqrt([max(0.0, sketch.shares.get(group, 0)) for sketch in sketches])
    features |= {day: 0.55 * (traits.weekday == number) for number, day in enumerate(WEEKDAYS)}
    features["midnight"], features["dawn"] = 0.45 * traits.clock.T
    return features | {"weekend": 0.15 * (traits.weekend - 0.5), "length": 0.2 * np.log(traits.hours)}
