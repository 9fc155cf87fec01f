"""What one channel usually does: level + gain * profile, give or take a spread."""

from dataclasses import dataclass, replace

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit import kernel
from logmark.landmarks.level import LONGEST, day_sums, follow, level_window
from logmark.landmarks.profile import fit_profile, rough_profile, slot_spread
from logmark.landmarks.rarity import Rarity
from logmark.landmarks.robust import ratio, spread
from logmark.landmarks.slots import Calendar
from logmark.logs.timeline import Channel

MOST_CELLS = 40_000  # a longer log's profile is learned from evenly spread days
# Deviations are divided by hypot(the slot's spread, FLOOR overall spreads): size matters, quiet nights do not.
FLOOR = 2.0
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
    resolution: float  # 1 for whole numbers and flags, else 0
    bounds: tuple[float, float]  # the lowest and highest value seen
    window: int  # days in the running level
    recent_dates: Array  # the last days seen, from which the level goes on
    recent_sums: Array

    @classmethod
    def fit(cls, channel: Channel, values: Array, calendar: Calendar) -> "Habit | None":
        """None if there are too few values to learn from."""
        present = values[:: max(1, len(values) // 20_011)]
        present = (
            present[present == present] if np.mean(present == present) > 0.1 else values[values == values]
        )
        if len(present) < 3:
            return None
        rarity = Rarity.fit(values, calendar) if channel.kind in ("category", "place") else None
        whole = channel.kind in ("flag", "count") or (
            not rarity and bool((present == np.round(present)).all())
        )
        signal = rarity.surprise(values, calendar) if rarity else values
        origin = 0.0 if rarity else float(np.median(present))
        bounds = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
        profile, spreads, noise, window = _fit_week(signal, origin, calendar)
        noise = max(noise, RARITY_NOISE if rarity else whole * UNIT_NOISE)
        # A channel that keeps its routine to the letter still needs a yardstick.
        noise = max(noise, 1e-3 * float(np.ptp(profile))) or 1e-2 * (
            bounds[1] - bounds[0] or abs(origin) or 1
        )
        spreads = np.maximum(spreads, 1e-3 * noise)
        nothing = np.zeros(0, np.int64), np.zeros((0, 5))
        return cls(
            channel.name, rarity, origin, profile, spreads, noise, float(whole), bounds, window, *nothing
        )

    @property
    def scales(self) -> Array:
        """Per slot, what a residual is divided by to give a deviation."""
        return np.asarray(np.hypot(self.spreads, FLOOR * self.noise) / np.hypot(1, FLOOR))

    def signal(self, values: Array, calendar: Calendar) -> Array:
        return self.rarity.surprise(values, calendar) if self.rarity else values

    def sums(self, signal: Array, calendar: Calendar) -> Array:
        return day_sums(signal, self.origin, self.profile, calendar.slot, calendar.edges)

    def levels(self, sums: Array, dates: Array) -> tuple[Array, Array]:
        """Each day's level and gain. A log shorter than the window leans on the last days of fitting."""
        short = np.count_nonzero(sums[:, 0]) < self.window
        before = self.recent_sums[short & ~np.isin(self.recent_dates, dates)]
        level, gain = follow(np.vstack([before, sums]), self.window, self.noise)
        return level[len(before) :], gain[len(before) :]

    def remembering(self, sums: Array, dates: Array) -> "Habit":
        """This habit after some more days."""
        dates, sums = np.append(self.recent_dates, dates), np.vstack([self.recent_sums, sums])
        keep = np.flatnonzero(sums[:, 0])[-2 * LONGEST :]
        return replace(self, recent_dates=dates[keep], recent_sums=sums[keep])

    def deviate(self, signal: Array, calendar: Calendar, level: Array, gain: Array, out: Array) -> None:
        """Fill `out` with each step's deviation from the routine; NaN stays NaN."""
        shape = self.profile, 1 / self.scales
        _deviations(signal, level + self.origin, gain, *shape, calendar.slot, calendar.edges, out)


def _fit_week(signal: Array, origin: float, calendar: Calendar) -> tuple[Array, Array, float, int]:
    """Profile, spreads, overall spread and level window: medians first, then clipped means."""
    per_day, profile = calendar.per_day, np.zeros(7 * calendar.per_day)
    sums = day_sums(signal, origin, profile, calendar.slot, calendar.edges)
    days = np.flatnonzero(sums[:, 0])
    window = level_window(len(days))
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
    return week.ravel(), slot_spread(residuals, weekdays).ravel(), spread(residuals), window


def _sample(weekdays: Array, most: int) -> Array:
    """At most so many days, evenly spread within each weekday."""
    by_weekday = np.argsort(weekdays, kind="stable")
    return by_weekday[np.linspace(0, len(weekdays) - 1, min(most, len(weekdays))).round().astype(int)]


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
