"""The probit update and forgetting, for Gaussian beliefs."""

import math

from logmark._core.jit import simd
from logmark._core.jit.decorators import subroutine

MOST_STEPS = 32


@subroutine
def normal_cdf(t: float) -> float:
    return 0.5 * math.erfc(-t * math.sqrt(0.5))


@subroutine
def corrections(t: float, cdf: float) -> tuple[float, float]:
    """v = pdf(t) / cdf(t) and w = v (v + t): how far a label moves the mean and shrinks the variance."""
    if t < -6.0:  # v + t cancels and the cdf underflows, so take v + t from its continued fraction
        rest = 0.0
        for k in range(24, 0, -1):
            rest = k / (rest - t)
        return rest - t, (rest - t) * rest
    v = math.exp(-0.5 * t * t) / (math.sqrt(2.0 * math.pi) * cdf)
    return v, v * (v + t)


@subroutine
def weighted_step(margin: float, variance: float, noise: float, weight: float) -> tuple[float, float]:
    """v / sqrt(S) and w / S for a row that counts `weight` times.

    The row's score is updated once for each unit of weight, and a fraction raises the Gaussian
    factor that stands for the label to that power. The steps are then summed into one.
    """
    steps = math.ceil(min(weight, MOST_STEPS))
    power = weight / steps
    pull, shrink, left = 0.0, 0.0, 1.0
    for _ in range(steps):
        spread = noise + variance * left
        t = (margin + variance * pull) / math.sqrt(spread)
        v, w = corrections(t, normal_cdf(t))
        scale = power / (spread + (power - 1.0) * variance * left * w)
        pull += left * scale * v * math.sqrt(spread)
        shrink += left * left * scale * w
        left *= max(1.0 - variance * left * scale * w, 0.0)
    return pull, shrink


@subroutine
def forget(
    mean: float, variance: float, prior_mean: float, prior_variance: float, share: float
) -> tuple[float, float]:
    """Move 1 / variance and mean / variance a share of the way to the prior's."""
    kept, lost = (1.0 - share) * prior_variance, share * variance
    scale = 1.0 / (kept + lost)
    return (kept * mean + lost * prior_mean) * scale, variance * (prior_variance * scale)


@subroutine
def absorb(mean: float, variance: float, value: float, pull: float, shrink: float) -> tuple[float, float]:
    """One weight's part of an update. The floor only catches rounding, when one weight is all of S."""
    reach = value * variance
    return mean + reach * pull, simd.maximum(
        variance * simd.maximum(1.0 - value * reach * shrink, 1e-15), 1e-150
    )
