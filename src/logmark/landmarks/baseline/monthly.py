"""Monthly cycles: what a channel adds on one day of every month, such as the last working day."""

from collections.abc import Callable

import numpy as np

from logmark._core.arrays import Array, ratio
from logmark.landmarks import settings
from logmark.landmarks.baseline.calendar import Calendar
from logmark.landmarks.baseline.robust import filled, median, robust_scale
from logmark.logs.timeline import DAY

MOST_DAYS = 366  # the last ones are learned from
PARTS = 8  # of a day


def days_of_the_month(dates: Array) -> dict[str, Array]:
    """For each day that a monthly cycle may keep to, which of the dates (days from 1970) fall on it."""
    days = dates.astype("M8[D]")
    months, day = days.astype("M8[M]"), np.timedelta64(1, "D")
    first, last = months.astype("M8[D]"), (months + np.timedelta64(1, "M")).astype("M8[D]") - day
    return {
        "first working day": days == np.busday_offset(first, 0, "forward"),
        "last working day": days == np.busday_offset(last, 0, "backward"),
        "last day": days == last,
    } | {f"day {number + 1}": days == first + number * day for number in range(30)}


def fit_monthly(residuals: Callable[[Array], Array], calendar: Calendar) -> dict[str, Array]:
    """For each day of the month on which some hours are usually far off, its median residual per slot.

    `residuals` gives a table of days by slots for some days' indices.
    """
    if len(calendar.dates) <= 28 * (settings.FEWEST_MONTHS - 1) or calendar.step > DAY:
        return {}
    days = np.arange(len(calendar.dates))[-MOST_DAYS:]
    cells, members = residuals(days), days_of_the_month(calendar.dates[days])
    parts = np.arange(0, calendar.per_day, -(-calendar.per_day // PARTS))
    totals, counts = (np.add.reduceat(each, parts, axis=1) for each in (filled(cells), ~np.isnan(cells) * 1))
    chosen = _select(ratio(totals, counts, np.nan), dict(members))
    return {name: filled(median(cells[members[name]])) for name in chosen}


def _select(means: Array, members: dict[str, Array]) -> list[str]:
    """Forward selection: the day that most months keep to, then the next among the other days."""
    chosen: list[str] = []
    limit = settings.MONTHLY_Z * np.array([robust_scale(part) for part in means.T])
    limit = np.maximum(limit, limit.mean())
    while True:
        table = np.array(list(members.values()), float)
        beyond = (table @ np.array([means > limit, means < -limit])).max(axis=0)
        months = table @ ~np.isnan(means)
        usual = (beyond >= settings.FEWEST_MONTHS) & (beyond >= 2 / 3 * months)
        if not usual.any():
            return chosen
        chosen.append(list(members)[int(np.where(usual, 2 * beyond - months, 0).sum(axis=1).argmax())])
        means[members.pop(chosen[-1])] = np.nan


def monthly_effect(profiles: dict[str, Array], calendar: Calendar, steps: Array) -> Array:
    """What the monthly cycles add at some steps. A day follows only the first cycle that it belongs to."""
    members, cycle = days_of_the_month(calendar.dates), np.full(len(calendar.dates), -1)
    for index, name in reversed(list(enumerate(profiles))):
        cycle[members[name]] = index
    table = np.array([*profiles.values(), np.zeros(calendar.per_day)], np.float32)
    return np.asarray(table[cycle[calendar.day_of(steps)], calendar.slot[steps] % calendar.per_day])
