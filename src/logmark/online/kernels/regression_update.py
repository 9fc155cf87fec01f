"""Regression: a Gaussian likelihood whose noise is learned, and intervals from the errors met so far.

Variances are in units of the noise's variance, as under a normal-inverse-gamma prior. So the weights learn
the same whatever the target's unit. With S = 1 / weight + sum_i x_i^2 sigma2_i, the factors of `adf` are
those of a Kalman filter:

    gradient = (y - sum_i x_i mu_i) / S        curvature = 1 / S

A row's standardised error is its error over sqrt(S), and over the recent mean size of that. Intervals take
their quantiles from a histogram of these, as in conformal prediction, so the noise may have any shape.
"""

import math
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import subroutine
from logmark._core.jit.intrinsics import row_of
from logmark.online.kernels import record_types as at
from logmark.online.kernels.serial_errors import note_error, unexplained_trend

BINS = 256  # of equal width in error / (1 + |error|), from -1 to 1
FIELDS = at.HISTOGRAM + BINS
SCALE_ROWS = 500  # the errors' size is known to about 2.5%
HISTOGRAM_ROWS = 4096  # at this count the histogram is halved
PRIOR_ROWS = 4
SD_PER_MEAN_ERROR = math.sqrt(math.pi / 2)


def no_errors() -> Array:
    """The histogram starts with a few rows of Student's t with 2 degrees of freedom, for a young model."""
    edges = np.linspace(-1, 1, BINS + 1)[1:-1]
    t = edges / (1 - abs(edges)) / SD_PER_MEAN_ERROR
    errors = np.zeros((2, FIELDS))
    errors[:, at.HISTOGRAM :] = PRIOR_ROWS * np.diff([0, *(0.5 + 0.5 * t / np.sqrt(2 + t * t)), 1])
    errors[:, at.ERROR_COUNT] = PRIOR_ROWS
    return errors


@subroutine
def observe(
    errors: Array, serial: Any, example: Any, score: Array, bias: Any, rows: int, correction: float
) -> float:
    """Set the factors of a row's update, and note its error. Returns the variance to add to the bias.

    `correction` is what a prediction for the very next row added to this one's score.
    """
    error, sigma2 = example.y - score[at.MU, 0], score[at.SIGMA2, 0]
    if rows == 0:  # under a flat prior the bias takes all of the first target, so no shift changes anything
        score[at.GRADIENT, 0] = score[at.CURVATURE, 0] = 0.0
        bias.mu, bias.sigma2 = bias.mu + error, sigma2 - bias.sigma2 + 1.0 / max(example.weight, 1e-6)
        return 0.0
    score[at.CURVATURE, 0] = curvature = example.weight / (1.0 + example.weight * sigma2)
    score[at.GRADIENT, 0] = error * curvature
    spread, scale = math.sqrt(1.0 + sigma2), errors[at.FAR, at.ERROR_SCALE]
    _note(row_of(errors, at.FAR), error / spread, min(example.weight, SCALE_ROWS))
    _note(row_of(errors, at.NEXT), (error - correction) / spread, min(example.weight, SCALE_ROWS))
    if scale == 0.0:
        return 0.0
    note_error(serial, error, error / (spread * scale), rows)
    return max(unexplained_trend(serial, error / (spread * scale), rows) - bias.sigma2, 0.0)


@subroutine
def _note(errors: Any, error: float, weight: float) -> None:
    scale = errors[at.ERROR_SCALE]
    # A young model's errors change fast, so the mean is over about the last third of them.
    errors[at.ERROR_WEIGHT] = min(max(errors[at.ERROR_WEIGHT] + weight / 3, weight), SCALE_ROWS)
    errors[at.ERROR_SCALE] += (abs(error) - scale) * (weight / errors[at.ERROR_WEIGHT])
    if scale > 0.0:
        _count(errors, error / (scale + abs(error)), weight)


@subroutine
def _count(errors: Any, position: float, weight: float) -> None:
    bin = (position + 1.0) * (BINS / 2)
    errors[at.HISTOGRAM + (min(int(bin), BINS - 1) if bin > 0.0 else 0)] += weight
    errors[at.ERROR_COUNT] += weight
    if errors[at.ERROR_COUNT] >= HISTOGRAM_ROWS:
        for field in range(at.ERROR_COUNT, FIELDS):
            errors[field] *= 0.5


@subroutine
def _reach(errors: Any, tail: float, first: int, direction: int) -> float:
    """The standardised error that a share `tail` of them exceeds, counting from one end of the histogram."""
    left, bins = tail * errors[at.ERROR_COUNT], 0
    while bins < BINS - 1 and errors[first + direction * bins] < left:
        left, bins = left - errors[first + direction * bins], bins + 1
    position = 1.0 - (bins + min(left / errors[first + direction * bins], 1.0)) * (2.0 / BINS)
    return position / (1.0 - abs(position))


@subroutine
def interval(errors: Any, example: Any, options: Any, out: Any) -> None:
    """The ends of a predicted row's interval, which are infinite until an error has been met."""
    spread = errors[at.ERROR_SCALE] * math.sqrt(1.0 + example.sigma2)
    out[0] = example.mu - spread * _reach(errors, options.tail, at.HISTOGRAM, 1)
    out[1] = example.mu + spread * _reach(errors, options.tail, FIELDS - 1, -1)
    if errors[at.ERROR_WEIGHT] == 0.0:
        out[0], out[1] = -math.inf, math.inf
