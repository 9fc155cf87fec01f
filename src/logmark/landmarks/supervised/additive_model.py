"""A generalised additive model with a probit link, fitted by `OnlineProbit` on a linear spline basis."""

from dataclasses import dataclass

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.supervised.cross_validation import stratified_subsample
from logmark.landmarks.supervised.step_features import CLOCK
from logmark.landmarks.supervised.training_set import TrainingSet

PERCENTILES = np.array([0.5, 3, 20, 50, 80, 90, 97, 99.5])
MOST_FEATURES = 120
PRIOR_VARIANCE = 3.0  # the variance of one rise of a curve, times the number of features
KEPT_VARIANCE = 0.995
LOGITS_PER_PROBIT = 2.0  # in the tail, where landmarks are


@dataclass(frozen=True)
class AdditiveProbit:
    """A piecewise-linear function of each feature, which adds to the log-odds of a landmark.

    Each function has mean 0, which is also what a missing value adds.
    """

    features: list[int]
    knots: list[Array]
    heights: list[Array]

    @classmethod
    def fit(cls, training: TrainingSet) -> "AdditiveProbit":
        from logmark.online import OnlineProbit

        chosen = training.select_features(range(len(training.features)), MOST_FEATURES)
        knots = {i: own for i in chosen if len(own := _knots(training.values[i], i == CLOCK)) > 1}
        order = np.random.default_rng(0).permutation(len(training.labels))
        ramps, means = zip(
            *(_ramp_basis(training.values[i, order], own) for i, own in knots.items()), strict=True
        )
        design, labels = np.vstack(ramps), training.labels[order]
        axes = _principal_axes(design, labels)
        rows = np.ascontiguousarray(design.T @ axes, float)
        priors = {f"x{i}": (0.0, PRIOR_VARIANCE / len(knots)) for i in range(axes.shape[1])}
        probit = OnlineProbit(
            0, numeric="raw", priors=priors, base_rate=float(labels.mean()), max_weights=None
        )
        scores = probit.fit(rows, labels).decision_function(np.eye(len(priors) + 1, len(priors)))
        increments = axes @ (scores[:-1] - scores[-1]) * LOGITS_PER_PROBIT
        parts = np.split(increments, np.cumsum([len(mean) for mean in means])[:-1])
        heights = [np.append(0, np.cumsum(own)) - own @ mean for own, mean in zip(parts, means, strict=True)]
        return cls(list(knots), list(knots.values()), heights)

    def contributions(self, values: Array) -> Array:
        """The log-odds that each value adds. Both arrays are (features, rows)."""
        out = np.zeros(values.shape)
        for place, knots, heights in zip(self.features, self.knots, self.heights, strict=True):
            out[place] = np.interp(values[place], knots, heights)
        out[np.isnan(out)] = 0
        return out


def _knots(values: Array, clock: bool) -> Array:
    if clock:
        return np.arange(25.0)
    ordered = np.sort(values[~np.isnan(values)])
    if not len(ordered):
        return np.asarray(ordered)
    knots = np.unique(ordered[(PERCENTILES * (len(ordered) - 1) / 100).round().astype(int)])
    return knots if len(knots) > 1 else np.unique(ordered[[0, -1]])


def _ramp_basis(values: Array, knots: Array) -> tuple[Array, Array]:
    """A centred ramp from 0 to 1 between each two knots, so that a prior on the weights smooths the curve."""
    ramps = np.clip((values - knots[:-1, None]) / np.diff(knots)[:, None], 0, 1).astype(np.float32)
    means = np.nanmean(ramps, axis=1)
    return np.nan_to_num(ramps - means[:, None], copy=False), means


def _principal_axes(design: Array, labels: Array) -> Array:
    """Principal components of the design, with both classes weighted alike.

    The probit's posterior treats its weights as independent. Along these axes they nearly are, so one pass
    gets close to the exact posterior; a rotation leaves the prior as it is.
    """
    rows, _ = stratified_subsample(labels, 2000)
    share = np.where(labels[rows], 1 / labels[rows].sum(), 1 / (~labels[rows]).sum()) / 2
    centred = design[:, rows] - (design[:, rows] @ share)[:, None]
    scaled = (centred * np.sqrt(share)).astype(np.float32)
    variances, axes = np.linalg.eigh(scaled @ scaled.T)
    return np.asarray(axes[:, np.cumsum(variances) >= (1 - KEPT_VARIANCE) * variances.sum()])
