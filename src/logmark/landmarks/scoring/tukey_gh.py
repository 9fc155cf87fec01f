"""One channel's noise as a curve that turns it into normal scores.

Each side is x = scale * (exp(skew * z) - 1) / skew or x = scale * z * exp(weight * z^2 / 2), with z normal:
Tukey's g and h curves. A curve is a row of centre, low scale, low bend, high scale, high bend.
"""

from statistics import NormalDist

import numpy as np

from logmark._core.arrays import Array

normal_quantile = NormalDist().inv_cdf
NEAR, QUARTILE = normal_quantile(0.9), normal_quantile(0.75)
WEEKLY = 2.8  # about the normal score that noise reaches once a week
LIGHT = 0.04  # a tail weight that a normal sample can show by chance
HEAVIEST = 0.6  # tail weight; about that of Student's t with 1.5 degrees of freedom
SLIGHT = 0.08  # a skew that chance can show in a normal sample
STRAIGHT = 1e-4  # a bend too small to matter


def fit_tails(values: Array, day: int, least: float, *, lone: bool = False) -> list[float]:
    """The h curve that covers the far tails. `day` is values in a day; a tail reaches at least to `least`.

    With `lone`, values beside a high one are left out. That leaves the tail of independent noise as it is,
    and keeps episodes of several steps out of it.
    """
    present = values[values == values]
    if len(present) < 10:
        return [0.0, least, HEAVIEST, least, HEAVIEST]
    centre = float(np.median(present[:: len(present) // 10_000 + 1]))
    sides = [_lone(side) if lone else side for side in (centre - present, present - centre)]
    # A step of many hours is no blip: where it is extreme, something happened.
    heaviest = LIGHT if lone and day <= 4 else HEAVIEST
    return [centre, *_tail(sides[0], day, least, heaviest), *_tail(sides[1], day, least, heaviest)]


def _lone(values: Array) -> Array:
    some = values[:: len(values) // 10_000 + 1]
    high = np.pad(values > np.partition(some, rank := int(0.9 * len(some)))[rank], 1)
    kept = values[~(high[:-2] | high[2:])]
    return np.asarray(kept if len(kept) >= 10 else values)


def _tail(values: Array, day: int, least: float, heaviest: float) -> tuple[float, float]:
    """Scale and weight through two quantiles. The most extreme days count as one value each, so that
    a landmark does not set the bar that it must clear."""
    day = min(day, len(values) // 5)
    days = values[: len(values) // day * day].reshape(-1, day)
    dropped = max(2 if len(days) > 20 else 1, len(days) // 50)  # one landmark may span midnight
    rest = days[np.argsort(days.max(axis=1))[:-dropped]].ravel()
    depth = min(max(8, 3 * dropped), len(rest) // 25)
    ranks = [int(0.9 * len(rest)) - 1, len(rest) - 1 - depth]
    near, far = np.partition(rest, ranks)[ranks].tolist()
    seen = np.count_nonzero(rest > least / 2)
    depth = min(depth, int(seen))  # in a channel that hardly ever moves, `least` is rarer still
    far_z = max(1.5, -normal_quantile((depth + dropped + 0.5) / len(values)))
    far = max(far, least, near * far_z / NEAR)
    # Where a short log shows little of its tail, the bend is mostly chance and is drawn toward none.
    bend = 2 * np.log(far / far_z / (max(near, 1e-9 * far) / NEAR)) / max(far_z**2 - NEAR**2, 3)
    # A power-law tail goes on getting heavier past the data, and few days may happen to show a light one.
    weight = min(
        1.3 * bend + 0.01 + min(30 / len(values), 2 * LIGHT) + 0.5 / np.sqrt(len(values)),
        heaviest if seen else LIGHT,
    )
    return far / far_z / np.exp(weight * far_z**2 / 2), weight


def fit_body(values: Array, least: float, *, skewed: bool) -> list[float]:
    """The g curve through the middle 80%, which landmarks leave alone. No scale is below `least`."""
    present = np.sort(values[values == values])
    if len(present) < 10:
        return [0.0, 1e9, STRAIGHT, 1e9, STRAIGHT]
    tenth, quarter = len(present) // 10, len(present) // 4
    low, lower, centre, upper, high = present[
        [tenth, quarter, len(present) // 2, -1 - quarter, -1 - tenth]
    ].tolist()
    sides = np.maximum([centre - low, high - centre], least * NEAR)
    inner = np.maximum([centre - lower, upper - centre], least * QUARTILE / 4)
    # True skew shows at the quartiles too; that of a few long landmarks does not.
    seen = np.minimum(np.log(sides / sides[::-1]) / NEAR, np.log(inner / inner[::-1]) / QUARTILE + SLIGHT)
    seen = np.maximum(seen * skewed, SLIGHT)
    skews = np.maximum(seen - SLIGHT**2 / seen, STRAIGHT)
    scales = np.maximum(sides, sides.mean()) * skews / np.expm1(skews * NEAR)
    return [centre, scales[0], skews[0], scales[1], skews[1]]


def habitual_scale(values: Array, day: int) -> float:
    """The scale at which the high values that come about once a week would be ordinary."""
    highest = np.fmax.reduceat(values, np.arange(0, len(values), day))
    highest = np.sort(highest[highest == highest])
    rank = max(3, round(len(highest) / 6))
    return float(highest[-rank]) / WEEKLY if len(highest) >= rank else 0.0


def undo_tails(values: Array, curves: Array) -> Array:
    """Normal scores, for a row of values per h curve."""
    size, weight = _in_scales(values, curves)
    # z^2 = W(weight * size^2) / weight, with Winitzki's approximation of Lambert's W.
    log = np.log1p(weight * size**2)
    return np.asarray(np.copysign(np.sqrt(log * (1 - np.log1p(log) / (2 + log)) / weight), size))


def value_at(curves: Array, score: float) -> Array:
    """By side and h curve, the value that has a given normal score."""
    sizes = curves[:, 1::2] * score * np.exp(curves[:, 2::2] * score**2 / 2)
    return np.asarray((curves[:, :1] + sizes * [-1, 1]).T)


def undo_skew(values: Array, curves: Array) -> Array:
    """Normal scores, for a row of values per g curve."""
    size, skew = _in_scales(values, curves)
    return np.asarray(np.copysign(np.log1p(skew * np.abs(size)) / skew, size))


def _in_scales(values: Array, curves: Array) -> tuple[Array, Array]:
    centre, low_scale, low_bend, high_scale, high_bend = curves.T[:, :, None].astype(values.dtype)
    high = values > centre
    size = (values - centre) / np.where(high, high_scale, low_scale)
    return np.clip(size, -1e15, 1e15), np.asarray(np.where(high, high_bend, low_bend))
