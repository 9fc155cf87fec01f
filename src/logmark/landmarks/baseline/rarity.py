"""How rare each level of a category or place is: at any hour, and at its time of day."""

from dataclasses import dataclass

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.baseline.calendar import DAY_TYPE, Calendar
from logmark.landmarks.baseline.robust import filled


@dataclass(frozen=True)
class Rarity:
    """Levels are counted in days, not steps, so that one long visit stays one visit."""

    days: int  # with any value
    level_days: Array  # per level: days on which it occurs
    level_steps: Array  # per level: steps at which it occurs
    first_dates: Array  # per level: the first of them, in days from 1970
    shares: Array  # day type by hour by level: the share of days on which it occurs within the hour
    likeliest: Array  # day type by hour: the level with most steps in that very hour

    @classmethod
    def fit(cls, codes: Array, calendar: Calendar) -> "Rarity":
        steps = np.flatnonzero(~np.isnan(codes))
        level, day = codes[steps].astype(np.int64), calendar.day_of(steps)
        levels, hour = int(level.max()) + 1, _hours(calendar.slot[steps], calendar.per_day)
        held, kind = np.bincount(level), DAY_TYPE[calendar.weekdays]
        counts = np.bincount((kind[day] * 24 + hour) * levels + level, minlength=48 * levels).reshape(
            2, 24, -1
        )
        likeliest = (counts + 1e-3 * counts.sum(axis=0) + 1e-9 * held).argmax(axis=2)
        visits = _distinct((day * levels + level) * 24 + hour)
        near = _distinct((visits // 24 * 24 + (visits + np.array([[-1], [0], [1]])) % 24).ravel())
        day, level, hour = near // 24 // levels, near // 24 % levels, near % 24
        seen, logged = np.zeros((2, 24, levels)), np.zeros((2, 24, 1))
        np.add.at(seen, (kind[day], hour, level), 1)
        hours = _distinct(day * 24 + hour)
        np.add.at(logged, (kind[hours // 24], hours % 24), 1)
        any_day = seen.sum(axis=0) / np.maximum(logged.sum(axis=0), 1)
        day, level = np.divmod(_distinct(visits // 24), levels)
        first = np.full(levels, np.iinfo(np.int64).max)
        np.minimum.at(first, level, calendar.dates[day])
        shares = ((seen + 2 * any_day) / (logged + 2)).astype(np.float32)
        return cls(len(_distinct(day)), np.bincount(level, minlength=levels), held, first, shares, likeliest)

    def surprisal(self, codes: Array, calendar: Calendar) -> Array:
        """Per step, in nats: 0 for a level that is always there at that hour. An unseen level is rarest."""
        floor = 0.5 / self.days
        at_all = np.maximum(np.append(self.level_days, 0) / self.days, floor)
        now = np.maximum(np.pad(self.shares, ((0, 0), (0, 0), (0, 1))), floor)
        table = -np.log(at_all * now) / 2
        level = np.minimum(filled(codes), len(self.level_days)).astype(np.int64)
        kind, hour = DAY_TYPE[calendar.slot // calendar.per_day], _hours(calendar.slot, calendar.per_day)
        return np.where(~np.isnan(codes), table[kind, hour, level], np.nan)

    def usual(self, slot: Array, per_day: int) -> Array:
        """The likeliest level in each of some slots."""
        return np.asarray(self.likeliest[DAY_TYPE[slot // per_day], _hours(slot, per_day)])

    def days_with(self, level: int) -> int:
        return int(self.level_days[level]) if level < len(self.level_days) else 0

    def novel(self, levels: int, stay: int) -> Array:
        """Which of so many levels are all but unseen. None is, if new levels often last `stay` steps."""
        few = max(1, self.days // 100)
        novelties = self.level_days[(self.level_days <= few) & (self.level_steps >= stay)].sum()
        days = np.pad(self.level_days, (0, max(0, levels - len(self.level_days))))
        return np.asarray((days <= few) & (novelties <= self.days / 3))


def _hours(slot: Array, per_day: int) -> Array:
    return np.asarray(slot.astype(np.int64) % per_day * 24 // per_day)


def _distinct(keys: Array) -> Array:
    ordered = np.sort(keys[np.diff(keys, prepend=-1) != 0])
    return np.asarray(ordered[np.diff(ordered, prepend=-1) != 0])
