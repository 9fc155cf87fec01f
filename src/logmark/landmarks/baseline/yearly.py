"""Yearly seasons: a channel's level week by week, by which a change that comes every year is routine."""

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks import settings

YEAR = 365.25


def weekly_levels(dates: Array, levels: Array) -> Array:
    """The date and level of every seventh day, as two columns."""
    return np.column_stack([dates[::7], levels[::7]])


def is_seasonal(date: int, size: float, history: Array) -> bool:
    """Whether in most other years the level moved at least half as far around this date."""
    dates, levels = history[np.argsort(history[:, 0], kind="stable")].T
    years = np.arange(-50, 51)
    around = date + YEAR * years[years != 0, None] + [-settings.SEASON_SLACK, settings.SEASON_SLACK]
    known = (np.abs(around[:, :, None] - dates).min(axis=2, initial=np.inf) <= 7).all(axis=1)
    if not known.any():
        return False
    moves = np.diff(np.interp(around[known], dates, levels))
    return bool(np.mean(moves / size >= 0.5) > 0.5)
