"""The baseline of one channel: level + gain * weekly profile + monthly cycles, and the scale around it."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from logmark._core.arrays import Array, for_kernel, ratio
from logmark._core.errors import LimitError
from logmark._core.jit.decorators import kernel
from logmark.landmarks import settings
from logmark.landmarks.baseline.calendar import Calendar, run_edges
from logmark.landmarks.baseline.monthly import fit_monthly, monthly_effect
from logmark.landmarks.baseline.rarity import Rarity
from logmark.landmarks.baseline.robust import circular_range, quantile, robust_scale, window_medians
from logmark.landmarks.baseline.seasonal import fit_profile, rough_profile, slot_scales
from logmark.landmarks.baseline.trend import LONGEST_WINDOW, Sums, Trend, fit_trend, level_window
from logmark.landmarks.baseline.yearly import weekly_levels
from logmark.logs.timeline import DAY, Channel

MOST_CELLS = 40_000  # a longer log's profile is learned from evenly spread days
HUGE = 1e100  # a value whose square still fits
LARGEST = 1e15  # in scales, so that squares stay finite in single precision
NO_DAYS = np.zeros((0, len(Sums._fields)))


@dataclass(frozen=True)
class ChannelBaseline:
    """What one channel usually does. A category or place is modelled through its surprisal.

    Everything after `noise` is in units of it, and measured from `origin`.
    """

    name: str
    rarity: Rarity | None
    bounds: tuple[float, float]  # the lowest and highest value seen
    window: int  # days in the running level
    full_day: float  # values in a usual day
    origin: float
    noise: float  # the robust standard deviation of residuals, over all slots
    resolution: float  # the size of one count or flag, else 0
    profile: Array  # per slot of the week
    scales: Array  # per slot of the week: the robust standard deviation there
    monthly: dict[str, Array] = field(default_factory=dict)  # by day of the month: what it adds, per slot
    yearly: Array = field(default_factory=lambda: np.zeros((0, 2)))  # as `weekly_levels` gives them
    recent_dates: Array = field(default_factory=lambda: np.zeros(0, np.int64))  # the level goes on from these
    recent_sums: Array = field(default_factory=lambda: NO_DAYS)

    @classmethod
    def fit(cls, channel: Channel, values: Array, calendar: Calendar) -> "ChannelBaseline | None":
        """None if there are too few values to learn from."""
        present = _some_present(values)
        if len(present) < 3:
            return None
        bounds = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
        _check_size(channel.name, max(-bounds[0], bounds[1]))
        rarity = Rarity.fit(values, calendar) if channel.kind in ("category", "place") else None
        signal = rarity.surprisal(values, calendar) if rarity else values
        origin, unit = (0.0, 0.0) if rarity else (float(quantile(present)), _resolution(channel, present))
        size = max(1.0 if rarity else robust_scale(present - origin) or bounds[1] - bounds[0], 0) or 1.0
        week = _fit_week(_standardised(signal, origin, size), calendar)
        # A channel that keeps its routine to the letter still needs a yardstick.
        noise = max(week.noise, settings.LEAST_SCALE * float(np.ptp(week.profile))) * size
        noise = max(noise, settings.RARITY_SCALE if rarity else unit * settings.UNIT_SCALE)
        noise = max(noise or 1e-2 * (bounds[1] - bounds[0] or abs(origin) or 1), 1 / HUGE)
        factor = size / noise
        return cls(
            *(channel.name, rarity, bounds, week.window, week.full_day, origin, noise, unit / noise),
            profile=factor * week.profile,
            scales=np.maximum(factor * week.scales, 1e-3),
            monthly={name: factor * profile for name, profile in week.monthly.items()},
        )

    @cached_property
    def floored_scales(self) -> Array:
        """Per slot, what a residual is divided by. The floor lets its plain size count too."""
        return np.asarray(np.hypot(self.scales, settings.SCALE_FLOOR) / np.hypot(1, settings.SCALE_FLOOR))

    @cached_property
    def unflooring(self) -> Array:
        """Per slot, the factor from a residual in floored scales to one in about the slot's own."""
        return np.asarray(self.floored_scales / np.hypot(self.scales, 0.3 * max(1.0, self.resolution)))

    @cached_property
    def leeway(self) -> Array:
        """By side (low, high) and slot: the residual of a routine that only runs a little early or late."""
        lowest, highest = circular_range(self.profile, settings.LATE * len(self.profile) // (7 * DAY))
        # The profile is a mean over early and late days, so one day goes further. Gentle slopes get none.
        return np.asarray(1.5 * np.maximum([self.profile - lowest, highest - self.profile], 1) - 1.5)

    @cached_property
    def slot_table(self) -> Array:
        """By slot: the profile, the two leeways, and one over the floored scale."""
        return for_kernel([self.profile, *self.leeway, 1 / self.floored_scales], np.float32)

    @cached_property
    def excess(self) -> Array:
        """Per slot, the profile less its median over the hours around."""
        reach = settings.LONGEST_JOB * len(self.profile) // (7 * DAY)
        wrapped = self.profile.take(np.arange(-reach, len(self.profile) + reach), mode="wrap")
        return np.asarray(self.profile - window_medians(wrapped, 2 * reach + 1))

    @cached_property
    def explained(self) -> float:
        """The variance of the profile."""
        return float(self.profile.var())

    @cached_property
    def hourly(self) -> Array:
        """The profile and one over the floored scales, as means by hour; by slot where those are longer."""
        per_day = len(self.profile) // 7
        edges = run_edges(np.arange(7 * per_day) * min(24, per_day) // per_day)
        sums = np.add.reduceat([self.profile, 1 / self.floored_scales], edges[:-1], axis=1)
        return np.asarray(sums / np.diff(edges))

    def bounded(self, values: Array) -> Array:
        """Within the range that the channel has had."""
        return np.asarray(np.minimum(np.maximum(values, self.bounds[0]), self.bounds[1]))

    def standardised(self, values: Array, calendar: Calendar) -> Array:
        """The values in this baseline's units, less the monthly cycles, as float32."""
        signal = self.rarity.surprisal(values, calendar) if self.rarity else values
        standard = _standardised(signal, self.origin, self.noise, self.name)
        if self.monthly:
            standard -= monthly_effect(self.monthly, calendar, np.arange(len(standard)))
        return standard

    def trend(self, standard: Array, calendar: Calendar) -> Trend:
        """The level and gain of some days. A short log leans on the last days of fitting."""
        short = len(calendar.dates) < self.window
        earlier = self.recent_sums[~np.isin(self.recent_dates, calendar.dates)] if short else NO_DAYS
        return fit_trend(standard, self.profile, calendar, 1.0, self.window, earlier)

    def remembering(self, trend: Trend, calendar: Calendar) -> "ChannelBaseline":
        """This baseline with the levels of a log: week by week, and in full for its last days."""
        dates, held = calendar.dates[calendar.day_of(trend.edges[:-1])], Sums(*trend.sums.T).n > 0
        last = np.flatnonzero(held & (trend.edges[:-1] >= trend.regimes[-1][0]))[-LONGEST_WINDOW:]
        yearly = weekly_levels(dates[held], trend.level[held])
        return replace(self, yearly=yearly, recent_dates=dates[last], recent_sums=trend.sums[last])


def _check_size(name: str, size: float) -> None:
    if not size <= HUGE:
        raise LimitError(f"{name} has values beyond {HUGE:g}. If they mean missing, name them with --na.")


def _standardised(signal: Array, origin: float, scale: float, name: str = "") -> Array:
    standard = np.empty(len(signal), np.float32)
    _check_size(name, HUGE * 2 * bool(_standardise(for_kernel(signal), origin, 1 / scale, standard)))
    return standard


@kernel
def _standardise(signal: Array, origin: float, factor: float, out: Array) -> int:
    """Fill `out`, and count the values that are too large to use."""
    huge = 0
    for t in range(len(signal)):
        value = (signal[t] - origin) * factor
        out[t] = LARGEST if value > LARGEST else -LARGEST if value < -LARGEST else value
        huge += abs(signal[t]) > HUGE
    return huge


def _some_present(values: Array) -> Array:
    """Some twenty thousand of the values that are not missing, or all of them if most are missing or zero."""
    some = values[:: max(1, len(values) // 20_011)]
    some = some if np.count_nonzero(np.abs(some) > 0) / len(some) > 0.01 else values
    return np.asarray(some[~np.isnan(some)])


def _resolution(channel: Channel, present: Array) -> float:
    """1 for whole numbers. A flag, or an amount in fractions such as kWh, has its usual size if less."""
    if present.any() and (present == present.round()).all() and channel.kind != "flag":
        return 1.0
    if channel.kind == "measurement":
        return 0.0
    return min(1.0, float(np.median(present[present > 0]))) if (present > 0).any() else 1.0


@dataclass(frozen=True)
class _Week:
    profile: Array
    scales: Array
    noise: float
    monthly: dict[str, Array]
    window: int
    full_day: float


def _fit_week(values: Array, calendar: Calendar) -> _Week:
    """Backfitting: a profile of medians, the trend around it, and then the profile of clipped means."""
    counts = np.diff(calendar.edges - np.isnan(values).nonzero()[0].searchsorted(calendar.edges))
    held = np.flatnonzero(counts)
    days = np.sort(held[_sample(calendar.weekdays[held], MOST_CELLS // calendar.per_day)])
    weekdays, window = calendar.weekdays[days], level_window(len(held), calendar.step)
    cells, steps = _cells(values, calendar.slot, calendar.edges, days, calendar.per_day)
    learnable = len(values) * calendar.step >= settings.SHORTEST_ROUTINE
    rough, noise = rough_profile(cells, weekdays, learnable)
    trend = fit_trend(values, rough.ravel(), calendar, noise, window, NO_DAYS)
    level, gain = trend.expected(steps, np.zeros(1)), trend.gain[trend.piece_of(steps)]
    # A regime in which the routine has stopped, as in an empty house, says nothing of the routine.
    active = gain >= 0.2 * gain.max()
    week = rough
    if learnable:
        week = fit_profile(np.where(active, ratio(cells - level, gain), np.nan), weekdays, rough)
    residuals = np.where(np.isnan(cells) | ~active, np.nan, values[steps] - level - gain * week[weekdays])
    noise = robust_scale(residuals)
    scales = slot_scales(residuals, weekdays, noise)
    monthly = _fit_monthly(values, calendar, trend, week) if learnable else {}
    return _Week(week.ravel(), scales.ravel(), noise, monthly, window, float(quantile(counts[held])))


def _fit_monthly(values: Array, calendar: Calendar, trend: Trend, week: Array) -> dict[str, Array]:
    def residuals(days: Array) -> Array:
        cells, _ = _cells(values, calendar.slot, calendar.edges, days, calendar.per_day)
        middles = (calendar.edges[days] + calendar.edges[days + 1]) // 2
        return np.asarray(cells - trend.expected(middles[:, None], week[calendar.weekdays[days]]))

    return fit_monthly(residuals, calendar)


def _sample(weekdays: Array, most: int) -> Array:
    """At most so many days, evenly spread within each weekday."""
    if len(weekdays) <= most:
        return np.arange(len(weekdays))
    by_weekday = np.argsort(weekdays, kind="stable")
    return by_weekday.take(np.linspace(0, len(weekdays) - 1, most).round().astype(int))


@kernel
def _cells(values: Array, slot: Array, edges: Array, days: Array, per_day: int) -> tuple[Array, Array]:
    """Two tables of chosen days by slots: the mean, NaN without a value, and one step that has a value."""
    means, steps = np.zeros((len(days), per_day)), np.empty((len(days), per_day), np.int64)
    counts = np.empty(per_day)
    for row in range(len(days)):
        first = edges[days[row]]
        midnight = slot[first] // per_day * per_day
        for cell in range(per_day):
            counts[cell], steps[row, cell] = 0.0, first
        for t in range(first, edges[days[row] + 1]):
            if values[t] == values[t]:
                cell = slot[t] - midnight
                counts[cell] += 1.0
                means[row, cell] += values[t]
                steps[row, cell] = t
        for cell in range(per_day):
            means[row, cell] /= counts[cell]
    return means, steps
