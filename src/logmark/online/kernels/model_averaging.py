"""Dynamic model averaging: members are mixed by their discounted log-likelihood.

For the very next row there are three timescales of discounting, which are themselves mixed. `prompt` holds
their log-likelihoods as [timescale, member], and at member MIXTURE that of the timescale's own mixture.
`shares` has the same axes. `probabilities` holds each member's, and then each timescale's.

Further ahead, a fast-forgetting member is worth much less. So members are also scored on what they would
have said as of a snapshot, taken every few hundred rows. `late` holds that as [horizon, member].
"""

import math
from typing import Any

from logmark._core.arrays import Array
from logmark._core.jit.decorators import subroutine
from logmark.online.kernels.normal import normal_cdf
from logmark.online.kernels.record_types import N_MEMBERS, SIGMA2, SNAPSHOT_MU

MIXTURE = N_MEMBERS
DISCOUNTS = (0.97, 0.999, 1.0)
MIXTURE_DISCOUNT = 0.999
NEGLIGIBLE = -30.0
HORIZONS = (16, 64, 256)  # each is scored on rows up to this far past a snapshot
STRIDES = (1, 3, 5)  # and on one in this many of them, to save time
LATE_DISCOUNT = 0.998
LATE_PRIOR = (0.0, -2.0, -6.0, -4.0, 0.0)  # log odds, against the members that forget fast
FIRST_SNAPSHOT = 32
# Nothing shows whether a single row's label will be prompt, so this share of its mix is that of the longest
# horizon. It costs little if labels are prompt, and saves most of the loss if they are not.
HEDGE = 0.25


@subroutine
def _odds(log_odds: float) -> float:
    return 1.0 if log_odds == 0.0 else math.exp(log_odds) if log_odds > NEGLIGIBLE else 0.0


@subroutine
def posterior_shares(prompt: Array, shares: Array) -> None:
    """The softmax of the members within each timescale, and at MIXTURE that of the timescales."""
    top, mass = max(prompt[0, MIXTURE], prompt[1, MIXTURE], prompt[2, MIXTURE]), 0.0
    for timescale in range(len(DISCOUNTS)):
        best, total = prompt[timescale, 0], 0.0
        for member in range(1, N_MEMBERS):
            best = prompt[timescale, member] if prompt[timescale, member] > best else best
        for member in range(N_MEMBERS):
            shares[timescale, member] = _odds(prompt[timescale, member] - best)
            total += shares[timescale, member]
        for member in range(N_MEMBERS):
            shares[timescale, member] *= 1.0 / total
        shares[timescale, MIXTURE] = _odds(prompt[timescale, MIXTURE] - top)
        mass += shares[timescale, MIXTURE]
    for timescale in range(len(DISCOUNTS)):
        shares[timescale, MIXTURE] /= mass


@subroutine
def average(shares: Array, probabilities: Array) -> float:
    """The mixture's probability of an outcome, from the members'. It fills in each timescale's."""
    mixed = 0.0
    for timescale in range(len(DISCOUNTS)):
        probability = 0.0
        for member in range(N_MEMBERS):
            probability += shares[timescale, member] * probabilities[member]
        probabilities[N_MEMBERS + timescale] = min(probability, 1.0)
        mixed += shares[timescale, MIXTURE] * probability
    return min(mixed, 1.0)


@subroutine
def _paced(discount: float, pace: float) -> float:
    """Members can be told apart only by the rare labels, so these set the pace of discounting too."""
    return 1.0 - (1.0 - discount) * pace


@subroutine
def add_log_likelihoods(prompt: Array, probabilities: Array, weight: float, pace: float) -> None:
    """Discount, and add the log of the probability that each member and timescale gave to the label."""
    for member in range(N_MEMBERS):
        gain = weight * math.log(max(probabilities[member], 1e-15))
        for timescale in range(len(DISCOUNTS)):
            prompt[timescale, member] = _paced(DISCOUNTS[timescale], pace) * prompt[timescale, member] + gain
    for timescale in range(len(DISCOUNTS)):
        gain = weight * math.log(max(probabilities[N_MEMBERS + timescale], 1e-15))
        prompt[timescale, MIXTURE] = _paced(MIXTURE_DISCOUNT, pace) * prompt[timescale, MIXTURE] + gain


@subroutine
def last_snapshot(rows: int) -> int:
    """The rows that had been learned by then. Snapshots come more often while a model is young."""
    if rows < FIRST_SNAPSHOT:
        return rows
    period = HORIZONS[-1]
    while period > rows:
        period >>= 1
    return rows & -period


@subroutine
def _is_scored(horizon: int, ahead: int) -> bool:
    return ahead < HORIZONS[horizon] and ahead % STRIDES[horizon] == 0


@subroutine
def add_late_log_likelihoods(
    late: Array,
    ahead: int,
    score: Array,
    bias: Any,
    current_bias: Any,
    example: Any,
    beta2: float,
    pace: float,
) -> None:
    """Score the members on what they would have said `ahead` rows ago, at the last snapshot."""
    if ahead == 0:
        for member in range(N_MEMBERS):
            bias[member].snapshot_mu = current_bias[member].mu
    if _is_scored(0, ahead) or _is_scored(1, ahead) or _is_scored(2, ahead):
        for member in range(N_MEMBERS):
            mu = score[SNAPSHOT_MU, member] + bias[member].snapshot_mu
            likelihood = normal_cdf(example.y * mu / math.sqrt(beta2 + score[SIGMA2, member]))
            gain = example.weight * math.log(max(likelihood, 1e-15))
            for horizon in range(len(HORIZONS)):
                if _is_scored(horizon, ahead):
                    late[horizon, member] = _paced(LATE_DISCOUNT, pace) * late[horizon, member] + gain


@subroutine
def _average_late(late: Array, horizon: int, probabilities: Array) -> float:
    best, mixed, total = -math.inf, 0.0, 0.0
    for member in range(N_MEMBERS):
        best = max(best, late[horizon, member] + LATE_PRIOR[member])
    for member in range(N_MEMBERS):
        odds = _odds(late[horizon, member] + LATE_PRIOR[member] - best)
        mixed, total = mixed + odds * probabilities[member], total + odds
    return min(mixed / total, 1.0)


@subroutine
def predict(shares: Array, late: Array, horizon: int, rows: int, probabilities: Array) -> float:
    """The mixture's probability at a horizon, after `rows` have been learned."""
    if rows <= FIRST_SNAPSHOT:
        return average(shares, probabilities)
    far = _average_late(late, len(HORIZONS) - 1 if horizon < 0 else horizon, probabilities)
    return (1.0 - HEDGE) * average(shares, probabilities) + HEDGE * far if horizon < 0 else far


def horizon_for(batch: int, delay: int) -> int:
    """The horizon for a batch that starts `delay` rows after the last label; -1 for the very next row."""
    span = batch + 2 * delay  # the size of a prompt batch whose rows are as far ahead, on average
    return -1 if span <= 3 else sum(span > 1.5 * horizon for horizon in HORIZONS[:-1])
