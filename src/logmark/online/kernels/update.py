"""The equations of `adf`, applied to the weights of one row and to the bias.

`terms[:count]` are the row's. `score` is [quantity, lane] and `hyperparameters` is [setting, lane].
`zero` is 0.0 for a single model and else a vector of zeros, and sets the type of the arithmetic. The lanes
make up `vectors` of these.
"""

import math
from typing import Any

from logmark._core.arrays import Array
from logmark._core.jit import simd
from logmark._core.jit.decorators import subroutine
from logmark._core.jit.intrinsics import address_of, floats_at, row_of, struct_at
from logmark._core.jit.simd import load_row, store_row
from logmark.online.kernels.adf import posterior
from logmark.online.kernels.forgetting import forget, widened
from logmark.online.kernels.normal import normal_cdf
from logmark.online.kernels.record_types import (
    BELIEFS,
    CURVATURE,
    FORGOTTEN,
    GRADIENT,
    HEADER,
    LAST_USED,
    MU,
    PRIOR_MU,
    PRIOR_SHARE,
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
def update_single_weights(terms: Any, count: int, score: Array, hyperparameters: Array, now: float) -> None:
    """`update_weights` for a single model, whose lanes are four terms. The last may fill several lanes."""
    gradient, curvature, epsilon = score[GRADIENT, 0], score[CURVATURE, 0], score[FORGOTTEN, 0]
    variance, last = hyperparameters[PRIOR_VARIANCE, 0], count - 1
    for group in range((count + 3) >> 2):
        a, b = row_of(terms, 4 * group), row_of(terms, min(4 * group + 1, last))
        c, d = row_of(terms, min(4 * group + 2, last)), row_of(terms, min(4 * group + 3, last))
        records = floats_at(a.address), floats_at(b.address), floats_at(c.address), floats_at(d.address)
        mu, sigma2 = _gather(records, BELIEFS + MU), _gather(records, BELIEFS + SIGMA2)
        prior_mu, prior_sigma2 = _gather(records, PRIOR_MU), _gather(records, PRIOR_SHARE) * variance

        mu, sigma2 = posterior(mu, sigma2, simd.pack((a.x, b.x, c.x, d.x)), gradient, curvature)
        mu, sigma2 = forget(mu, sigma2, prior_mu, prior_sigma2, epsilon)

        _store(records[0], simd.extract(mu, 0), simd.extract(sigma2, 0), now)
        _store(records[1], simd.extract(mu, 1), simd.extract(sigma2, 1), now)
        _store(records[2], simd.extract(mu, 2), simd.extract(sigma2, 2), now)
        _store(records[3], simd.extract(mu, 3), simd.extract(sigma2, 3), now)


@subroutine
def _gather(records: Any, field: int) -> Any:
    return simd.pack((records[0][field], records[1][field], records[2][field], records[3][field]))


@subroutine
def _store(record: Any, mu: float, sigma2: float, now: float) -> None:
    record[BELIEFS + MU], record[BELIEFS + SIGMA2], record[LAST_USED] = mu, sigma2, now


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
