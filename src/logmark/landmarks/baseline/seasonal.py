"""The usual week of one channel, from a table of days by time of day."""

import numpy as np

from logmark._core.arrays import Array, ratio
from logmark.landmarks import settings
from logmark.landmarks.baseline.calendar import DAY_TYPE
from logmark.landmarks.baseline.robust import filled, median, robust_scale
from logmark.landmarks.baseline.trend import SHORTEST_WINDOW, running_median

# Ever finer ways to group the weekdays: all alike, working days and weekend, each on its own.
GROUPINGS = (np.zeros(7, int), DAY_TYPE, np.arange(7))


def pool(table: Array, hours: float = 1.0) -> Array:
    """Sums over about so many hours around each slot; the day wraps around."""
    per_day = table.shape[1]
    half = round(hours * per_day / 48 + 0.01) if hours * per_day > 24 else 0
    if not half:
        return table
    running = np.cumsum(np.hstack([table[:, -half - 1 :], table, table[:, :half]]), axis=1)
    return np.asarray(running[:, 2 * half + 1 :] - running[:, :per_day])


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
    lively = ranges >= 0.1 * np.quantile(ranges, 0.75)
    if 10 * np.sum(lively[1:] != lively[:-1]) >= len(cells) - 1:  # weekends, or a channel that seldom moves
        lively[:] = True
    profile = _median_profile(centred[lively], weekdays[lively])
    return profile, robust_scale((centred - profile[weekdays])[lively])


def _median_profile(cells: Array, weekdays: Array) -> Array:
    """Medians by slot, for each type of day that has at least three values there: weekdays by slots."""
    profile = np.tile(np.where((~np.isnan(cells)).sum(axis=0) >= 3, median(cells), 0), (7, 1))
    for kind in (0, 1):
        days = cells[DAY_TYPE[weekdays] == kind]
        if len(days) == 2:  # one weekend: where its two days agree, they outvote the rest
            days = np.vstack([days, profile[6]])
        if len(days):
            profile[kind == DAY_TYPE] = np.where((~np.isnan(days)).sum(axis=0) >= 3, median(days), profile[6])
    return profile


def fit_profile(cells: Array, weekdays: Array, rough: Array) -> Array:
    """Add up means for ever finer groups of days and slots, each as far as it repeats from day to day."""
    around = rough[weekdays]
    residuals = cells - around
    limit = settings.CLIP * slot_scales(residuals, weekdays)[weekdays]
    for day in range(7):
        if (chosen := weekdays == day).sum() >= 2:
            around[chosen] += _weekday_median(residuals[chosen], limit[chosen][0])
    seen = (~np.isnan(cells)).astype(float)
    left = np.where(seen, np.clip(cells, around - limit, around + limit), 0)
    profile = np.full(rough.shape, left.sum() / max(seen.sum(), 1))
    left -= profile[0, 0] * seen
    covered = pool(seen)
    for grouping in GROUPINGS:
        for pooled in (True, False) if covered is not seen else (False,):
            table, present = (pool(left) / np.maximum(covered, 1), covered > 0) if pooled else (left, seen)
            part = _repeating_part(table, present, grouping[weekdays], int(grouping.max()) + 1)[grouping]
            profile += part
            left -= part[weekdays] * seen
    return profile


def _weekday_median(days: Array, limit: Array) -> Array:
    """The median of one weekday's residuals, where most weeks would otherwise be clipped as outliers."""
    beyond = np.maximum((days > limit).sum(axis=0), (days < -limit).sum(axis=0))
    return np.where(beyond >= np.maximum(2, 0.7 * (~np.isnan(days)).sum(axis=0)), median(days), 0)


def _repeating_part(table: Array, present: Array, groups: Array, size: int) -> Array:
    """Each group's mean by slot, shrunk by the share of it that is noise (empirical Bayes)."""
    member = (groups == np.arange(size)[:, None]).astype(float)
    count = member @ present
    mean = ratio(member @ table, count)
    squares = np.maximum(np.einsum("ds,ds->s", table, table) - (count * mean**2).sum(axis=0), 0)
    degrees = np.maximum(count - 1, 0).sum(axis=0)
    if not degrees.any():
        return np.zeros_like(mean)
    variance = (squares + 3 * squares.sum() / degrees.sum()) / (degrees + 3)
    noise = variance / np.maximum(count, 1)
    repeated = count > 1
    shared = max(0.0, (mean**2 - noise)[repeated].mean())
    # A slot that clears its own noise by far, such as a nightly job, is kept whatever the others do.
    signal = np.maximum(shared, repeated * (mean**2 - 9 * noise))
    return np.asarray(mean * ratio(signal, signal + noise))


def slot_scales(residuals: Array, weekdays: Array) -> Array:
    """The scale by day type and time of day, drawn toward the overall one: weekdays by slots."""
    seen = ~np.isnan(residuals)
    squares = np.where(seen, np.minimum(residuals**2, (4 * robust_scale(residuals)) ** 2), 0)
    local, kinds = ratio(pool(squares, 1.5), pool(seen * 1.0, 1.5), np.nan), DAY_TYPE[weekdays]
    caps = np.array([_usual_most(local[kinds == kind]) for kind in (0, 1)])
    # A landmark must not widen the scale that it is measured by.
    local = np.fmin(local, np.fmax(caps, _usual_most(local))[kinds], where=~np.isnan(local), out=local)
    member = (kinds == np.arange(2)[:, None]).astype(float)
    days, total = member @ (~np.isnan(local)), member @ filled(local)
    overall = total.sum() / max(days.sum(), 1)
    return np.asarray(np.sqrt((total + 4 * overall) / (days + 4))[DAY_TYPE])


def _usual_most(squares: Array) -> Array:
    """Per slot, a mean square that ordinary days hardly pass; NaN where there are under three days."""
    ordered, days = np.sort(squares.T, axis=1), (~np.isnan(squares)).sum(axis=0)
    if not len(squares):
        return np.full(len(days), np.nan)
    third_quartile = ordered[np.arange(len(days)), np.maximum(3 * (days - 1) // 4, 0)]
    return np.where(days >= 3, 4 * third_quartile, np.nan)
