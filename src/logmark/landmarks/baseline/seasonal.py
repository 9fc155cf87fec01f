"""The usual week of one channel, from a table of days by time of day."""

import math

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.jit.decorators import kernel
from logmark.landmarks import settings
from logmark.landmarks.baseline.calendar import DAY_TYPE
from logmark.landmarks.baseline.robust import filled, lower_quantiles, median, quantile, robust_scale
from logmark.landmarks.baseline.trend import SHORTEST_WINDOW, running_median

# Ever finer ways to group the weekdays: all alike, working days and weekend, each on its own.
GROUPINGS = (np.zeros(7, int), DAY_TYPE, np.arange(7))
KIND_SETS = np.array([DAY_TYPE == 0, DAY_TYPE == 1, DAY_TYPE >= 0])  # by weekday: each type of day, and both
THIRD_QUARTILE = np.array([0.75])


def pool(table: Array, hours: float = 1.0) -> Array:
    """Sums over about so many hours around each slot; the day wraps around."""
    per_day = table.shape[-1]
    half = round(hours * per_day / 48 + 0.01) if hours * per_day > 24 else 0
    if not half:
        return table
    running = np.concatenate([table[..., -half - 1 :], table, table[..., :half]], axis=-1).cumsum(axis=-1)
    return np.asarray(running[..., 2 * half + 1 :] - running[..., :per_day])


def rough_profile(cells: Array, weekdays: Array, learnable: bool) -> tuple[Array, float]:
    """Medians by slot around a running median of days: weekdays by slots, and the scale of what is left.

    Long runs of flat days, as in an empty house, are left out.
    """
    centred = (
        cells - running_median(median(cells, axis=1), np.ones(len(cells), bool), SHORTEST_WINDOW)[:, None]
    )
    if not learnable:
        return np.zeros((7, cells.shape[1])), robust_scale(centred)
    ranges = np.fmax.reduce(cells, axis=1) - np.fmin.reduce(cells, axis=1)
    lively = ranges >= 0.1 * quantile(ranges, 0.75)
    if (
        10 * np.count_nonzero(lively[1:] != lively[:-1]) >= len(cells) - 1
    ):  # weekends, or a channel that seldom moves
        lively[:] = True
    profile = _median_profile(centred[lively], weekdays[lively])
    return profile, robust_scale((centred - profile[weekdays])[lively])


def _median_profile(cells: Array, weekdays: Array) -> Array:
    """Medians by slot, for each type of day that has at least three values there: weekdays by slots."""
    profile = filled(median(cells, fewest=3))[None].repeat(7, axis=0)
    for kind in (0, 1):
        days = cells[DAY_TYPE[weekdays] == kind]
        if len(days) == 2:  # one weekend: where its two days agree, they outvote the rest
            days = np.vstack([days, profile[6]])
        if len(days):
            profile[kind == DAY_TYPE] = filled(median(days, fewest=3), profile[6])
    return profile


def fit_profile(cells: Array, weekdays: Array, rough: Array) -> Array:
    """Add up means for ever finer groups of days and slots, each as far as it repeats from day to day."""
    residuals = cells - rough[weekdays]
    limits = settings.CLIP * slot_scales(residuals, weekdays, robust_scale(residuals))
    around, limit = (rough + _weekday_medians(residuals, weekdays, limits))[weekdays], limits[weekdays]
    seen = (~np.isnan(cells)).astype(float)
    left = np.where(seen, np.clip(cells, around - limit, around + limit), 0)
    profile = np.full(rough.shape, left.sum() / max(seen.sum(), 1))
    left -= profile[0, 0] * seen
    covered = pool(seen)
    for grouping in GROUPINGS:
        for pooled in (True, False) if covered is not seen else (False,):
            table, present = (pool(left) / np.maximum(covered, 1), covered > 0) if pooled else (left, seen)
            part = _repeating_part(table, present, grouping[weekdays], grouping[-1] + 1)[grouping]
            profile += part
            left -= part[weekdays] * seen
    return profile


def _weekday_medians(residuals: Array, weekdays: Array, limits: Array) -> Array:
    """Weekdays by slots: the median residual, where most weeks would otherwise be clipped as outliers."""
    members, limit = weekdays == np.arange(7)[:, None], limits[weekdays]
    tests = np.array([residuals > limit, residuals < -limit, residuals == residuals], float)
    high, low, seen = members @ tests
    usual, medians = np.maximum(high, low) >= np.maximum(2, 0.7 * seen), np.zeros(limits.shape)
    for weekday in usual.any(axis=1).nonzero()[0]:
        medians[weekday, usual[weekday]] = median(residuals[members[weekday]][:, usual[weekday]])
    return medians


def _repeating_part(table: Array, present: Array, groups: Array, size: int) -> Array:
    """Each group's mean by slot, shrunk by the share of it that is noise (empirical Bayes)."""
    sums = np.zeros((3, size, table.shape[1]))
    _shrunk_means(for_kernel(table), for_kernel(present), groups, sums)
    return np.asarray(sums[1])


@kernel(allocates=False)
def _shrunk_means(table: Array, present: Array, groups: Array, sums: Array) -> None:
    """`sums` is three tables of zeros, groups by slots. The means are left in the second."""
    count, mean, noise, slots = sums[0], sums[1], sums[2], table.shape[1]
    for day in range(len(table)):
        for slot in range(slots):
            count[groups[day], slot] += present[day, slot]
            mean[groups[day], slot] += table[day, slot]
            noise[0, slot] += table[day, slot] ** 2
    squares = freedom = 0.0
    for slot in range(slots):
        for group in range(len(count)):
            mean[group, slot] = mean[group, slot] / count[group, slot] if count[group, slot] else 0.0
            noise[0, slot] -= count[group, slot] * mean[group, slot] ** 2
            freedom += count[group, slot] - (count[group, slot] > 0)
        squares += noise[0, slot] if noise[0, slot] > 0 else 0.0
    shared = repeated = 0.0
    for slot in range(slots):
        own, degrees = noise[0, slot] if noise[0, slot] > 0 else 0.0, 3.0
        for group in range(len(count)):
            degrees += count[group, slot] - (count[group, slot] > 0)
        for group in range(len(count)):
            noise[group, slot] = (own + 3 * squares / freedom) / degrees / max(count[group, slot], 1.0)
            if count[group, slot] > 1:
                shared, repeated = shared + mean[group, slot] ** 2 - noise[group, slot], repeated + 1
    for group in range(len(count)):
        for slot in range(slots):
            # A slot that clears its own noise by far, such as a nightly job, is kept whatever the others do.
            own = mean[group, slot] ** 2 - 9 * noise[group, slot] if count[group, slot] > 1 else 0.0
            signal = max(shared / repeated, own)
            mean[group, slot] *= signal / (signal + noise[group, slot]) if signal > 0 else 0.0


def slot_scales(residuals: Array, weekdays: Array, scale: float) -> Array:
    """The scale by day type and time of day, drawn toward the overall one: weekdays by slots.

    `scale` is the robust scale of all the residuals.
    """
    squares = np.fmax(np.minimum(residuals * residuals, (4 * scale) ** 2), 0)
    totals, counts = pool(np.array([squares, residuals == residuals]), 1.5)
    means = totals / np.where(counts, counts, np.nan)
    local = for_kernel(np.where(KIND_SETS[:, None, weekdays], means.T, np.nan))
    # A landmark must not widen the scale that it is measured by: ordinary days hardly pass the caps.
    caps = 4 * lower_quantiles(local, THIRD_QUARTILE, 3, np.nan)[0]
    scales = np.fmax(caps[:2], caps[2])
    _shrunk_roots(local, scales, np.zeros(scales.shape))
    return np.asarray(scales[DAY_TYPE])


@kernel(allocates=False)
def _shrunk_roots(squares: Array, caps: Array, days: Array) -> None:
    """Replace each cap, by day type and slot, by the root of the mean of the squares cut down to it.

    The last axis of `squares` is the day, and four days of the overall mean are added. `days` is zeros.
    """
    all_days = overall = 0.0
    for kind in range(len(caps)):
        for slot in range(caps.shape[1]):
            cap, total = caps[kind, slot], 0.0
            for day in range(squares.shape[2]):
                own = squares[kind, slot, day]
                if own == own:
                    total += cap if own > cap else own
                    days[kind, slot] += 1
            caps[kind, slot], overall, all_days = total, overall + total, all_days + days[kind, slot]
    prior = 4 * overall / all_days if all_days else 0.0
    for kind in range(len(caps)):
        for slot in range(caps.shape[1]):
            caps[kind, slot] = math.sqrt((caps[kind, slot] + prior) / (days[kind, slot] + 4))
