"""Forgetting by use and by the clock. Either way the model keeps its base rate."""

import math
from typing import Any

from logmark._core.arrays import Array
from logmark._core.jit.decorators import subroutine
from logmark._core.jit.intrinsics import floats_at, row_of
from logmark.online.kernels.hash_table import record_address
from logmark.online.kernels.normal import normal_quantile
from logmark.online.kernels.record_types import BELIEFS, LAST_USED, PRIOR_MU, PRIOR_SHARE, PRIOR_VARIANCE

RECENT_ROWS = 1000
# A rate is known to about 1 / sqrt(n) from n rare labels, however many rows lie between them. So where a
# label's share is below this, forgetting slows down and keeps as many of them as it would at this share.
RARE_SHARE = 0.1


@subroutine
def forget(mu: Any, sigma2: Any, prior_mu: Any, prior_sigma2: Any, epsilon: Any) -> tuple[Any, Any]:
    """The paper's dynamics: move 1 / sigma2 and mu / sigma2 a share epsilon of the way to the prior's."""
    kept, lost = (1.0 - epsilon) * prior_sigma2, epsilon * sigma2
    scale = 1.0 / (kept + lost)
    return (kept * mu + lost * prior_mu) * scale, sigma2 * (prior_sigma2 * scale)


@subroutine
def widened(sigma2: float, prior_sigma2: float, epsilon: float) -> float:
    return forget(0.0, sigma2, 0.0, prior_sigma2, epsilon)[1]  # type: ignore[no-any-return]


@subroutine
def pace(bias: Any, y: float, rows: int) -> float:
    """Note a label of +1 or -1, and return the share of the usual forgetting that its row brings."""
    bias.recent_mean += (y - bias.recent_mean) / min(rows + 1 / RARE_SHARE, RECENT_ROWS)
    return min((1.0 - abs(bias.recent_mean)) * (0.5 / RARE_SHARE), 1.0)


@subroutine
def count_label(bias: Any, y: float, weight: float) -> None:
    bias.label_weight += weight
    bias.label_mean += (y - bias.label_mean) * (weight / bias.label_weight)


@subroutine
def count_prior_score(terms: Any, count: int, counters: Any) -> None:
    total = 0.0
    for i in range(count):
        total += terms[i].x * floats_at(terms[i].address)[PRIOR_MU]
    counters.prior_score += (total - counters.prior_score) / min(counters.rows, RECENT_ROWS)


@subroutine
def decayed_share(idle: float, rate: float) -> float:
    """The epsilon of exponential decay over a time, which is infinite if it began before the clock did."""
    if not 0.0 < idle < math.inf:
        return 0.0
    z = idle * rate  # most are so small that four terms of the series are exact to 1e-10, and much quicker
    return z * (1.0 - z * (1 / 2 - z * (1 / 6 - z * (1 / 24)))) if z < 0.01 else -math.expm1(-z)


@subroutine
def catch_up(
    terms: Any, count: int, hyperparameters: Array, clock: float, rate: float, scratch: Array
) -> None:
    """Point the terms at copies of their records, decayed from their last use to the model's clock."""
    lanes = hyperparameters.shape[1]
    for i in range(count):
        old, copy = floats_at(terms[i].address), row_of(scratch, i)
        terms[i].address, epsilon = record_address(scratch, i), decayed_share(clock - old[LAST_USED], rate)
        for field in range(BELIEFS):
            copy[field] = old[field]
        prior_sigma2 = old[PRIOR_SHARE] * hyperparameters[PRIOR_VARIANCE, 0]
        for mean in range(BELIEFS, BELIEFS + lanes):
            mu, sigma2 = old[mean], old[mean + lanes]
            if epsilon > 0.0:
                mu, sigma2 = forget(mu, sigma2, old[PRIOR_MU], prior_sigma2, epsilon)
            copy[mean], copy[mean + lanes] = mu, sigma2


@subroutine
def _lost_share(before: float, after: float, prior: float) -> float:
    """How much of the way back to the prior's a variance has gone."""
    return min(max((after - before) / (prior - before), 0.0), 1.0) if prior > before * (1.0 + 1e-9) else 0.0


@subroutine
def pause(
    terms: Any,
    count: int,
    member: int,
    hyperparameters: Array,
    bias: Any,
    current: Any,
    decay: float,
    usual_prior_score: float,
    options: Any,
    probit: bool,
) -> None:
    """Decay a member's caught-up weights and its `current` bias over the time since the model's clock.

    The weights hold part of the base rate, and their growing variance alone would pull a probit toward one
    half. So the bias's mean is set to move the row's margin toward that of the mean label instead, by the
    share of knowledge that was lost. Over a short step that is the bias's own loss, and over a long one the
    weights' too. One row only estimates the right shift, so its square adds to the bias's variance.
    """
    lanes = hyperparameters.shape[1]
    old_mu = old_sigma2 = mu = sigma2 = prior_mu = prior_sigma2 = 0.0
    for i in range(count):
        x, record, mean = terms[i].x, floats_at(terms[i].address), BELIEFS + member
        own_prior = record[PRIOR_SHARE] * hyperparameters[PRIOR_VARIANCE, 0]
        old_mu, old_sigma2 = old_mu + x * record[mean], old_sigma2 + x * x * record[mean + lanes]
        belief = forget(record[mean], record[mean + lanes], record[PRIOR_MU], own_prior, decay)
        record[mean], record[mean + lanes] = belief
        mu, sigma2 = mu + x * belief[0], sigma2 + x * x * belief[1]
        prior_mu, prior_sigma2 = prior_mu + x * record[PRIOR_MU], prior_sigma2 + x * x * own_prior
    current.sigma2 = widened(bias.sigma2, options.bias_sigma2, decay)
    kept = 1.0 - _lost_share(bias.sigma2, current.sigma2, options.bias_sigma2)
    kept *= 1.0 - decay * _lost_share(old_sigma2, sigma2, prior_sigma2)

    offset = prior_mu - usual_prior_score
    if not probit:
        current.mu = kept * (old_mu + bias.mu) + (1.0 - kept) * (bias.label_mean + offset) - mu
        return
    margin = kept * (old_mu + bias.mu) / math.sqrt(options.beta2 + old_sigma2 + bias.sigma2)
    margin += (1.0 - kept) * _base_margin(bias, options)
    rest, spread = (1.0 - kept) * offset - mu, math.sqrt(options.beta2 + sigma2 + current.sigma2)
    shift = margin * spread + rest - bias.mu
    current.sigma2 = min(current.sigma2 + shift * shift, max(options.bias_sigma2, current.sigma2))
    current.mu = margin * math.sqrt(options.beta2 + sigma2 + current.sigma2) + rest


@subroutine
def _base_margin(bias: Any, options: Any) -> float:
    """The probit of the positive share of all labels, with the base rate as their prior."""
    total = options.base_weight + bias.label_weight
    mean = (options.base_weight * options.base_mean + bias.label_weight * bias.label_mean) / total
    return normal_quantile(0.5 + 0.5 * mean)
