"""A linear model on piecewise-linear weights: a curve for each feature, learned by `OnlineProbit`."""

from dataclasses import dataclass

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.supervised.cross_validation import thinned
from logmark.landmarks.supervised.features import CLOCK
from logmark.landmarks.supervised.training_set import Sample

PERCENTILES = np.array([0.5, 3, 20, 50, 80, 90, 97, 99.5])
MOST_FEATURES = 120
PRIOR = 3.0  # the variance of one rise of a curve, times the number of features
KEPT_VARIANCE = 0.995
LOGITS_PER_PROBIT = 2.0  # in the tail, where landmarks are


@dataclass(frozen=True)
class Curves:
    """Each curve adds to the log-odds of a landmark. Its mean is 0, which a missing value gets too."""

    features: list[int]
    knots: list[Array]
    heights: list[Array]

    @classmethod
    def fit(cls, sample: Sample) -> "Curves":
        from logmark.online import OnlineProbit

        chosen = sample.telling(range(len(sample.features)), MOST_FEATURES)
        knots = {i: own for i in chosen if len(own := _knots(sample.values[i], i == CLOCK)) > 1}
        order = np.random.default_rng(0).permutation(len(sample.labels))
        ramps, means = zip(*(_ramps(sample.values[i, order], own) for i, own in knots.items()), strict=True)
        design, labels = np.vstack(ramps), sample.labels[order]
        axes = _axes(design, labels)
        rows = np.ascontiguousarray(design.T @ axes, float)
        priors = {f"x{i}": (0.0, PRIOR / len(knots)) for i in range(axes.shape[1])}
        probit = OnlineProbit(
            0, numeric="raw", priors=priors, base_rate=float(labels.mean()), max_weights=None
        )
        scores = probit.fit(rows, labels).decision_function(np.eye(len(priors) + 1, len(priors)))
        rises = axes @ (scores[:-1] - scores[-1]) * LOGITS_PER_PROBIT
        parts = np.split(rises, np.cumsum([len(mean) for mean in means])[:-1])
        heights = [np.append(0, np.cumsum(own)) - own @ mean for own, mean in zip(parts, means, strict=True)]
        return cls(list(knots), list(knots.values()), heights)

    def contributions(self, values: Array) -> Array:
        """By feature and row."""
        out = np.zeros(values.shape)
        for place, knots, heights in zip(self.features, self.knots, self.heights, strict=True):
            out[place] = np.interp(values[place], knots, heights)
        out[out != out] = 0
        return out


def _knots(values: Array, clock: bool) -> Array:
    if clock:
        return np.arange(25.0)
    ordered = np.sort(values[values == values])
    if not len(ordered):
        return np.asarray(ordered)
    knots = np.unique(ordered[(PERCENTILES * (len(ordered) - 1) / 100).round().astype(int)])
    return knots if len(knots) > 1 else np.unique(ordered[[0, -1]])


def _ramps(values: Array, knots: Array) -> tuple[Array, Array]:
    """Between each two knots a ramp from 0 to 1, less its mean. So neighbours share what they learn."""
    ramps = np.clip((values - knots[:-1, None]) / np.diff(knots)[:, None], 0, 1).astype(np.float32)
    means = np.nanmean(ramps, axis=1)
    return np.nan_to_num(ramps - means[:, None], copy=False), means


def _axes(design: Array, labels: Array) -> Array:
    """Directions in which the rows are uncorrelated, with both classes counting alike.

    The probit keeps its weights independent. Along these they nearly are, so one pass gets close to the
    exact posterior; a rotation leaves the prior as it is.
    """
    rows, _ = thinned(labels, 2000)
    share = np.where(labels[rows], 1 / labels[rows].sum(), 1 / (~labels[rows]).sum()) / 2
    centred = design[:, rows] - (design[:, rows] @ share)[:, None]
    scaled = (centred * np.sqrt(share)).astype(np.float32)
    variances, axes = np.linalg.eigh(scaled @ scaled.T)
    return np.asarray(axes[:, np.cumsum(variances) >= (1 - KEPT_VARIANCE) * variances.sum()])
