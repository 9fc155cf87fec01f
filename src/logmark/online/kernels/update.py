"""The equations of `adf`, applied to the weights of one row and to the bias.

`terms[:count]` are the row's. `score` is [quantity, lane] and `hyperparameters` is [setting, lane].
`zero` is a vector of zeros, which sets the type of the arithmetic, and the lanes make up `vectors` of these.
A single model has no lanes to fill, and takes its passes over the weights from `single_model`.
"""

import math
from typing import Any

from logmark._core.arrays import Array
from logmark._core.jit.decorators import subroutine
from logmark._core.jit.intrinsics import address_of, floats_at, row_of, struct_at
from logmark._core.jit.simd import load_row, store_row
from logmark.online.kernels.adf import posterior
from logmark.online.kernels.forgetting import forget, widened
from logmark.online.kernels.normal import normal_cdf
from logmark.online.kernels.record_types import (
    CURVATURE,
    FORGOTTEN,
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
def sum_terms(terms: Any, count: int, score: Array, zero: Any, vectors: int) -> None:
    """The mean and variance of the score, without the bias."""
    rows = floats_at(address_of(score))
    for vector in range(vectors):
        even = odd = zero, zero  # an addition to one sum need not wait for that to the other
        for pair in range(count >> 1):
            even = _with_term(even, row_of(terms, 2 * pair), vector, vectors)
            odd = _with_term(odd, row_of(terms, 2 * pair + 1), vector, vectors)
        if count & 1:
            even = _with_term(even, row_of(terms, count - 1), vector, vectors)
        store_row(rows, MU * vectors + vector, even[0] + odd[0])
        store_row(rows, SIGMA2 * vectors + vector, even[1] + odd[1])


@subroutine
def _with_term(moments: tuple[Any, Any], term: Any, vector: int, vectors: int) -> tuple[Any, Any]:
    (mu, sigma2), x, belief = moments, term.x, floats_at(term.address + HEADER_BYTES)
    mu = mu + x * load_row(belief, MU * vectors + vector, mu)
    return mu, sigma2 + x * x * load_row(belief, SIGMA2 * vectors + vector, mu)


@subroutine
def update_weights(
    terms: Any, count: int, score: Array, hyperparameters: Array, now: float, zero: Any, vectors: int
) -> None:
    """Learn the label, then forget a little."""
    rows = floats_at(address_of(score))
    for vector in range(vectors):
        gradient = load_row(rows, GRADIENT * vectors + vector, zero)
        curvature = load_row(rows, CURVATURE * vectors + vector, zero)
        epsilon = load_row(rows, FORGOTTEN * vectors + vector, zero)
        variance = load_row(floats_at(address_of(hyperparameters)), PRIOR_VARIANCE * vectors + vector, zero)
        means, variances = MU * vectors + vector, SIGMA2 * vectors + vector
        for i in range(count):
            weight, belief = struct_at(terms[i].address, HEADER), floats_at(terms[i].address + HEADER_BYTES)
            mu, sigma2 = load_row(belief, means, zero), load_row(belief, variances, zero)

            mu, sigma2 = posterior(mu, sigma2, terms[i].x, gradient, curvature)
            mu, sigma2 = forget(mu, sigma2, weight.prior_mu, weight.prior_share * variance, epsilon)

            store_row(belief, means, mu)
            store_row(belief, variances, sigma2)
            weight.last_used = now


@subroutine
def start_bias(bias: Any, sigma2: float, options: Any) -> None:
    """The prior that gives the base rate to a row whose other terms have this variance."""
    bias.sigma2 = options.bias_sigma2
    bias.mu = options.base_quantile * math.sqrt(options.beta2 + sigma2 + bias.sigma2)


@subroutine
def add_bias(score: Array, member: int, bias: Any) -> None:
    score[MU, member] += bias.mu
    score[SIGMA2, member] += bias.sigma2


@subroutine
def set_tail(score: Array, member: int, beta2: float) -> None:
    score[TAIL, member] = normal_cdf(-abs(score[MU, member]) / math.sqrt(beta2 + score[SIGMA2, member]))


@subroutine
def likelihood(score: Array, member: int, y: float) -> float:
    """P(y) = Phi(t)."""
    tail: float = score[TAIL, member]
    return tail if y * score[MU, member] < 0 else 1.0 - tail


@subroutine
def update_bias(score: Array, member: int, bias: Any, current: Any, options: Any, walk: float) -> None:
    """As for a weight whose x is 1, but it forgets only how sure it was. Then a step of its random walk."""
    mu, sigma2 = posterior(current.mu, current.sigma2, 1.0, score[GRADIENT, member], score[CURVATURE, member])
    bias.mu, bias.sigma2 = mu, widened(sigma2, options.bias_sigma2, score[FORGOTTEN, member]) + walk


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
