"""Bayesian probit regression of keep against dismiss, with the episode's log score as an offset."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.similarity.embedding import WEEKDAYS, Embedding, EpisodeSummary

# Prior standard deviations of a weight, in probits, for verdicts without a pattern and with one.
# A factor of e in the score is worth one probit.
PRIOR_STDS = (0.3, 1.0)
BIAS_VARIANCE = 0.5
PASSES = 4  # each at a share of the weight, so that the order of the verdicts hardly matters
DECISIVE_UTILITY = 0.3  # from which, up or down, an episode can gain or lose its place among the landmarks


@dataclass(frozen=True)
class PreferenceModel:
    """A linear utility of what an episode's channels did and of when it was.

    The probability that the user would keep it is the normal CDF of `bias + utility + log(score)`.
    """

    weights: dict[str, float] = field(default_factory=dict, repr=False)
    bias: float = 0.0
    kept_score: float = math.inf  # the median score of the kept episodes

    @classmethod
    def fit(cls, examples: Sequence[tuple[EpisodeSummary, bool]]) -> "PreferenceModel":
        """Fit to (episode, kept) pairs, by Bayesian model averaging over a tight and a loose prior."""
        if not examples:
            return cls()
        summaries, kept = [summary for summary, _ in examples], np.array([keep for _, keep in examples])
        features, scores = _features(summaries), np.array([summary.score for summary in summaries])
        offset = _logarithm(scores)
        fits = [_fit(features, offset - offset.mean(), kept, prior_std) for prior_std in PRIOR_STDS]
        log_evidence = np.array([each for _, each in fits])
        posterior = np.exp(log_evidence - log_evidence.max())
        bias, *means = np.average([each for each, _ in fits], axis=0, weights=posterior).tolist()
        return cls(
            dict(zip(features, means, strict=True)),
            bias - float(offset.mean()),
            float(np.median(scores[kept])) if kept.any() else math.inf,
        )

    def rerank(
        self, summaries: Sequence[EpisodeSummary], was_landmark: Sequence[bool]
    ) -> tuple[list[float], list[bool]]:
        """The episodes' new scores, and whether each now stands out."""
        scores, utility = np.array([summary.score for summary in summaries]), np.zeros(len(summaries))
        for name, values in _features(summaries).items():
            utility += self.weights.get(name, 0.0) * values
        new_scores = scores * np.exp(utility)
        unwanted = (utility <= -DECISIVE_UTILITY) & (self.bias + utility + _logarithm(scores) < 0)
        wanted = (utility >= DECISIVE_UTILITY) & (new_scores >= self.kept_score)
        return new_scores.tolist(), ((np.array(was_landmark) & ~unwanted) | wanted).tolist()


def _fit(
    features: dict[str, Array], offset: Array, kept: Array, prior_std: float
) -> tuple[list[float], float]:
    """The bias and weights under one prior, and its log marginal likelihood, computed prequentially."""
    from logmark.online import OnlineProbit

    priors = dict.fromkeys(features, (0.0, prior_std**2)) | {"score": (1.0, 1e-12)}
    model = OnlineProbit(epsilon=0, numeric="raw", priors=priors, bias_variance=BIAS_VARIANCE)
    table, share = features | {"score": offset}, np.full(len(kept), 1 / PASSES)
    probabilities = model.progressive_proba(table, kept)
    model.fit(table, kept, share)
    for _ in range(PASSES - 1):
        model.partial_fit(table, kept, sample_weight=share)
    means = dict(model.weights().select("column", "mean").rows())
    log_evidence = np.log(np.where(kept, probabilities, 1 - probabilities).clip(1e-12)).sum()
    return [means.get(name, 0.0) for name in ("(bias)", *features)], float(log_evidence)


def _logarithm(scores: Array) -> Array:
    return np.asarray(np.log(scores.clip(1e-3)))


def _features(summaries: Sequence[EpisodeSummary]) -> dict[str, Array]:
    """Model files hold weights under these names. Their scales say how readily each is believed to matter."""
    embedding, features = Embedding.of(summaries), {}
    for name, column in zip(embedding.channels, 0.7 * embedding.pattern.T, strict=True):
        features[f"high {name}"], features[f"low {name}"] = np.maximum(column, 0), np.maximum(-column, 0)
    for group in dict.fromkeys(group for summary in summaries for group in summary.shares):
        features[f"group {group}"] = np.sqrt(
            [max(0.0, summary.shares.get(group, 0)) for summary in summaries]
        )
    features |= {day: 0.55 * (embedding.weekday == number) for number, day in enumerate(WEEKDAYS)}
    features["midnight"], features["dawn"] = 0.45 * embedding.clock.T
    return features | {"weekend": 0.15 * (embedding.weekend - 0.5), "length": 0.2 * np.log(embedding.hours)}
