"""The equations of `adf`, applied to the weights of one row and to the bias.

`terms[:count]` are the row's. `score` is [quantity, member] and `hyperparameters` is [setting, member].
`zero` is 0.0 for a single model and a vector of zeros for a mixture, and sets the type of the arithmetic.
"""

import math
from typing import Any

from logmark._core.arrays import Array
from logmark._core.jit.decorators import subroutine
from logmark._core.jit.intrinsics import floats_at, struct_at
from logmark._core.jit.simd import load_row, store_row
from logmark.online.kernels.adf import decayed_share, forget, normal_cdf, posterior
from logmark.online.kernels.hash_table import record_address
from logmark.online.kernels.records import (
    BIAS_WALK,
    CURVATURE,
    EPSILON,
    GRADIENT,
    HEADER,
    MU,
    PRIOR_VARIANCE,
    SIGMA2,
    SNAPSHOT_MU,
    TAIL,
)

HEADER_BYTES = HEADER.itemsize


@subroutine
def sum_terms(terms: Any, count: int, score: Array, zero: Any) -> None:
    """The mean and variance of the score, without the bias."""
    mu = sigma2 = zero
    for i in range(count):
        x, belief = terms[i].x, floats_at(terms[i].address + HEADER_BYTES)
        mu = mu + x * load_row(belief, MU, zero)
        sigma2 = sigma2 + x * x * load_row(belief, SIGMA2, zero)
    store_row(score, MU, mu)
    store_row(score, SIGMA2, sigma2)


@subroutine
def update_weights(
    terms: Any, count: int, score: Array, hyperparameters: Array, now: float, zero: Any
) -> None:
    """Learn the label, then forget a little."""
    gradient, curvature = load_row(score, GRADIENT, zero), load_row(score, CURVATURE, zero)
    prior_variance = load_row(hyperparameters, PRIOR_VARIANCE, zero)
    epsilon = load_row(hyperparameters, EPSILON, zero)
    for i in range(count):
        weight, belief = struct_at(terms[i].address, HEADER), floats_at(terms[i].address + HEADER_BYTES)
        mu, sigma2 = load_row(belief, MU, zero), load_row(belief, SIGMA2, zero)

        mu, sigma2 = posterior(mu, sigma2, terms[i].x, gradient, curvature)
        mu, sigma2 = forget(mu, sigma2, weight.prior_mu, weight.prior_share * prior_variance, epsilon)

        store_row(belief, MU, mu)
        store_row(belief, SIGMA2, sigma2)
        weight.last_used = now


@subroutine
def add_bias(
    score: Array, member: int, bias: Any, current: Any, options: Any, rows: int, decay: float
) -> None:
    """Complete a member's score, and put its `bias` as of this row in `current`."""
    prior_mu, mu, sigma2 = bias.prior_mu, bias.mu, bias.sigma2
    if rows == 0:  # the prior that gives this very row the base rate
        sigma2 = options.bias_sigma2
        prior_mu = mu = options.base_quantile * math.sqrt(options.beta2 + score[SIGMA2, member] + sigma2)
    elif decay > 0.0:
        mu, sigma2 = forget(mu, sigma2, prior_mu, options.bias_sigma2, decay)
    current.prior_mu, current.mu, current.sigma2 = prior_mu, mu, sigma2
    score[MU, member] = mu = score[MU, member] + mu
    score[SIGMA2, member] = sigma2 = score[SIGMA2, member] + sigma2
    score[TAIL, member] = normal_cdf(-abs(mu) / math.sqrt(options.beta2 + sigma2))


@subroutine
def likelihood(score: Array, member: int, y: float) -> float:
    """P(y) = Phi(t)."""
    tail: float = score[TAIL, member]
    return tail if y * score[MU, member] < 0 else 1.0 - tail


@subroutine
def update_bias(
    score: Array, member: int, bias: Any, current: Any, options: Any, hyperparameters: Array
) -> None:
    """As for a weight whose x is 1, and then a step of its random walk."""
    mu, sigma2 = posterior(current.mu, current.sigma2, 1.0, score[GRADIENT, member], score[CURVATURE, member])
    mu, sigma2 = forget(mu, sigma2, current.prior_mu, options.bias_sigma2, hyperparameters[EPSILON, member])
    bias.prior_mu, bias.mu, bias.sigma2 = current.prior_mu, mu, sigma2 + hyperparameters[BIAS_WALK, member]


@subroutine
def decay_weights(
    terms: Any, count: int, prior_variance: float, now: float, rate: float, scratch: Array
) -> None:
    """Forgetting by the clock: point a single model's terms at copies, decayed since their last use."""
    for i in range(count):
        old, address = terms[i].address, record_address(scratch, i)
        weight, belief, copy = (
            struct_at(old, HEADER),
            floats_at(old + HEADER_BYTES),
            struct_at(address, HEADER),
        )
        epsilon = decayed_share(now - weight.last_used, rate)
        mu, sigma2 = forget(
            belief[MU], belief[SIGMA2], weight.prior_mu, weight.prior_share * prior_variance, epsilon
        )
        copy.prior_mu, copy.prior_share, terms[i].address = weight.prior_mu, weight.prior_share, address
        belief = floats_at(address + HEADER_BYTES)
        belief[MU], belief[SIGMA2] = mu, sigma2


@subroutine
def sum_terms_as_of(snapshot: int, terms: Any, count: int, score: Array, zero: Any) -> None:
    """The mean that the score had at a snapshot. A weight copies its means when first used after one."""
    mu = zero
    for i in range(count):
        weight, belief = struct_at(terms[i].address, HEADER), floats_at(terms[i].address + HEADER_BYTES)
        then = load_row(belief, MU if weight.last_used < snapshot else SNAPSHOT_MU, zero)
        store_row(belief, SNAPSHOT_MU, then)
        mu = mu + terms[i].x * then
    store_row(score, SNAPSHOT_MU, mu)
