"""Assumed-density filtering for probit regression (Graepel, Candela, Borchert and Herbrich, 2010).

Weight i has the belief N(mu_i, sigma2_i), and a row has the values x_i and the label y = +1 or -1. With

    S = beta^2 + sum_i x_i^2 sigma2_i        t = y sum_i x_i mu_i / sqrt(S)        P(y) = Phi(t)

the Gaussian with the posterior's moments is

    mu_i     <- mu_i + x_i sigma2_i * gradient              gradient  = y v(t) / sqrt(S)
    sigma2_i <- sigma2_i (1 - x_i^2 sigma2_i * curvature)   curvature = w(t) / S

Where a formula takes `Any`, it takes floats for one model or SIMD vectors for several members or weights.
"""

import math
from typing import Any

from logmark._core.jit import simd
from logmark._core.jit.decorators import subroutine
from logmark.online.kernels.normal import corrections

MOST_STEPS = 32


@subroutine
def factors(y: float, mu: float, sigma2: float, beta2: float, weight: float) -> tuple[float, float]:
    """The gradient and curvature for a row whose score is N(mu, sigma2).

    A row of another weight than 1 updates its score once for each unit of weight, and a fraction raises the
    label's Gaussian factor to that power, as in power EP. The steps are then summed into one.
    """
    if weight == 1.0:
        scale = math.sqrt(beta2 + sigma2) * (1.0 / (beta2 + sigma2))  # neither waits for the other
        v, w = corrections(y * mu * scale)
        return y * (v * scale), w * scale * scale
    steps = math.ceil(min(weight, MOST_STEPS))
    power = weight / steps
    gradient, curvature, left = 0.0, 0.0, 1.0  # `left` is the share of sigma2 that remains
    for _ in range(steps):
        S = beta2 + sigma2 * left
        t = (y * mu + sigma2 * gradient) / math.sqrt(S)
        v, w = corrections(t)
        scale = power / (S + (power - 1.0) * sigma2 * left * w)
        gradient += left * scale * v * math.sqrt(S)
        curvature += left * left * scale * w
        left *= max(1.0 - sigma2 * left * scale * w, 0.0)
    return y * gradient, curvature


@subroutine
def posterior(mu: Any, sigma2: Any, x: Any, gradient: Any, curvature: Any) -> tuple[Any, Any]:
    """One weight's new belief. The floors only catch rounding, when one weight is all of S."""
    covariance = x * sigma2  # of the weight and the score
    left = simd.maximum(1.0 - x * covariance * curvature, 1e-15)
    return mu + covariance * gradient, simd.maximum(sigma2 * left, 1e-150)
