"""What one channel usually does: level + gain * profile, give or take a spread."""

from dataclasses import dataclass, field, replace

import numpy as np

from logmark._core.arrays import Array, ratio
from logmark._core.errors import LimitError
from logmark._core.jit.decorators import kernel
from logmark.landmarks.baseline.calendar import Calendar
from logmark.landmarks.baseline.categorical import Rarity
from logmark.landmarks.baseline.robust import spread
from logmark.landmarks.baseline.seasonal import fit_profile, rough_profile, slot_spread
from logmark.landmarks.baseline.trend import LONGEST, day_sums, follow, follow_past, level_window
from logmark.logs.timeline import Channel

MOST_CELLS = 40_000  # a longer log's profile is learned from evenly spread days
# Residuals are divided by hypot(the slot's spread, FLOOR overall spreads), so that their size matters.
FLOOR = 2.0
HUGE = 1e100  # a value whose square still fits
LARGEST = 1e6  # deviation, so that sums of squares stay finite in single precision
UNIT_NOISE = 1 / 3  # the least spread of whole numbers and flags: one more is never a wonder
RARITY_NOISE = 0.25  # nats; the least spread of a category's rarity


@dataclass(frozen=True)
class Habit:
    """The routine of one channel. That of a category or place is the routine of its rarity."""

    name: str
    rarity: Rarity | None
    origin: float  # taken off every value first, for precision
    profile: Array  # per slot of the week
    spreads: Array  # per slot of the week
    noise: float  # the spread over all slots
    resolution: float  # the size of one count or flag, else 0
    bounds: tuple[float, float]  # the lowest and highest value seen
    window: int  # days in the running level
    full_day: float  # values in a usual day
    recent_dates: Array = field(default_factory=lambda: np.zeros(0, np.int64))  # the level goes on from these
    recent_sums: Array = field(default_factory=lambda: np.zeros((0, 5)))

    @classmethod
    def fit(cls, channel: Channel, values: Array, calendar: Calendar) -> "Habit | None":
        """None if there are too few values to learn from."""
        present = _some_present(values)
        if len(present) < 3:
            return None
        rarity = Rarity.fit(values, calendar) if channel.kind in ("category", "place") else None
        signal = rarity.surprise(values, calendar) if rarity else values
        origin, unit = (0.0, 0.0) if rarity else (float(np.median(present)), _resolution(channel, present))
        low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
        _check_size(channel.name, max(-low, high))
        profile, spreads, noise, counts = _fit_week(signal, origin, calendar)
        # A channel that keeps its routine to the letter still needs a yardstick.
        noise = max(noise, RARITY_NOISE if rarity else unit * UNIT_NOISE, 1e-3 * float(np.ptp(profile)))
        noise = max(noise or 1e-2 * (high - low or abs(origin) or 1), 1 / HUGE)
        spreads, days = (
            np.maximum(spreads, 1e-3 * noise),
            (level_window(len(counts)), float(np.median(counts))),
        )
        return cls(channel.name, rarity, origin, profile, spreads, noise, unit, (low, high), *days)

    @property
    def scales(self) -> Array:
        """Per slot, what a residual is divided by to give a deviation."""
        return np.asarray(np.hypot(self.spreads, FLOOR * self.noise) / np.hypot(1, FLOOR))

    def signal(self, values: Array, calendar: Calendar) -> Array:
        return self.rarity.surprise(values, calendar) if self.rarity else values

    def sums(self, signal: Array, calendar: Calendar) -> Array:
        sums = day_sums(signal, self.origin, self.profile, calendar.slot, calendar.edges)
        _check_size(self.name, np.abs(sums[:, 1] / np.maximum(sums[:, 0], 1)).max())
        return sums

    def levels(self, sums: Array, dates: Array) -> tuple[Array, Array]:
        """Each day's level and gain. A log shorter than the window leans on the last days of fitting."""
        short = np.count_nonzero(sums[:, 0]) < self.window
        before = self.recent_sums[short & ~np.isin(self.recent_dates, dates)]
        level, gain = follow(np.vstack([before, sums]), self.window, self.noise)
        return level[len(before) :], gain[len(before) :]

    def past_levels(self, sums: Array) -> tuple[Array, Array]:
        """The level and gain of days that follow the recent ones, each from the days before it."""
        level, gain = follow_past(np.vstack([self.recent_sums, sums]), self.noise, self.full_day)
        return level[-len(sums) :], gain[-len(sums) :]

    def remembering(self, sums: Array, dates: Array) -> "Habit":
        """This habit after some more days."""
        old = ~np.isin(self.recent_dates, dates)
        dates, sums = np.append(self.recent_dates[old], dates), np.vstack([self.recent_sums[old], sums])
        keep = np.flatnonzero(sums[:, 0])[-LONGEST:]
        return replace(self, recent_dates=dates[keep], recent_sums=sums[keep])

    def before(self, date: int) -> "Habit":
        """This habit without its memory of one day."""
        keep = self.recent_dates != date
        return replace(self, recent_dates=self.recent_dates[keep], recent_sums=self.recent_sums[keep])

    def widened(self, factor: float) -> "Habit":
        return replace(self, spreads=factor * self.spreads, noise=factor * self.noise)

    def deviate(self, signal: Array, calendar: Calendar, level: Array, gain: Array, out: Array) -> None:
        """Fill `out` with each step's deviation from the routine; NaN stays NaN."""
        shape = self.profile, 1 / self.scales
        _deviations(signal, level + self.origin, gain, *shape, calendar.slot, calendar.edges, out)


def _check_size(name: str, size: float) -> None:
    if not size <= HUGE:
        raise LimitError(f"{name} has values beyond {HUGE:g}. If they mean missing, name them with --na.")


def _some_present(values: Array) -> Array:
    """Some twenty thousand of the values that are not missing, or all of them if most are missing or zero."""
    some = values[:: max(1, len(values) // 20_011)]
    some = some if np.mean(np.abs(some) > 0) > 0.01 else values
    return np.asarray(some[some == some])


def _resolution(channel: Channel, present: Array) -> float:
    if channel.kind == "flag" and present.any():
        return float(np.median(present[present > 0]))
    return float(channel.kind != "measurement" or (present.any() and (present == present.round()).all()))


def _fit_week(signal: Array, origin: float, calendar: Calendar) -> tuple[Array, Array, float, Array]:
    """Profile, spreads, overall spread and each day's count: medians first, then clipped means."""
    per_day, profile = calendar.per_day, np.zeros(7 * calendar.per_day)
    sums = day_sums(signal, origin, profile, calendar.slot, calendar.edges)
    days = np.flatnonzero(sums[:, 0])
    window, counts = level_window(len(days)), sums[days, 0]
    days = days[_sample(calendar.weekdays[days], MOST_CELLS // per_day)]
    weekdays = calendar.weekdays[days]
    count, total, one = _cells(signal, origin, calendar.slot, calendar.edges, days, per_day)
    cells = ratio(total, count, np.nan)

    level, _ = follow(sums, window, 0.0)
    rough = rough_profile(cells - level[days, None], weekdays)
    noise = spread(cells - level[days, None] - rough[weekdays])
    level, gain = follow(
        day_sums(signal, origin, rough.ravel(), calendar.slot, calendar.edges), window, noise
    )
    level, gain = level[days, None], gain[days, None]
    week = fit_profile((cells - level) / gain, weekdays, rough)

    residuals = np.where(count > 0, one - level - gain * week[weekdays], np.nan)
    return week.ravel(), slot_spread(residuals, weekdays).ravel(), spread(residuals), counts


def _sample(weekdays: Array, most: int) -> Array:
    """At most so many days, evenly spread within each weekday."""
    by_weekday = np.argsort(weekdays, kind="stable")
    return by_weekday.take(np.linspace(0, len(weekdays) - 1, min(most, len(weekdays))).round().astype(int))


@kernel
def _cells(values: Array, origin: float, slot: Array, edges: Array, days: Array, per_day: int) -> Array:
    """For each slot of the chosen days: the count, the sum, and one of the values."""
    cells = np.zeros((3, len(days), per_day))
    for row in range(len(days)):
        first = edges[days[row]]
        midnight = slot[first] // per_day * per_day
        for t in range(first, edges[days[row] + 1]):
            if values[t] == values[t]:
                cell = slot[t] - midnight
                cells[0, row, cell] += 1.0
                cells[1, row, cell] += values[t] - origin
                cells[2, row, cell] = values[t] - origin
    return cells


@kernel
def _deviations(
    values: Array,
    level: Array,
    gain: Array,
    profile: Array,
    weight: Array,
    slot: Array,
    edges: Array,
    out: Array,
) -> None:
    for day in range(len(edges) - 1):
        first, last, base, height = edges[day], edges[day + 1], level[day], gain[day]
        today, slots, into = values[first:last], slot[first:last], out[first:last]
        for t in range(last - first):
            deviation = (today[t] - base - height * profile[slots[t]]) * weight[slots[t]]
            into[t] = LARGEST if deviation > LARGEST else -LARGEST if deviation < -LARGEST else deviation
