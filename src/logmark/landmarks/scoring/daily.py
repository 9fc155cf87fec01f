"""Whole days beside the routine, hour by hour: how far off each is, and what fits it better."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.baseline.calendar import DAY_TYPE, run_edges, union
from logmark.landmarks.baseline.residuals import Residuals
from logmark.landmarks.baseline.robust import filled

RIDGE = 0.3  # squared scales, added to each mean squared error


@dataclass(frozen=True)
class DailyShapes:
    """The parts of a day are hours, or steps where those are longer. Values are in floored scales."""

    residuals: Array  # channels by days by parts; zero where missing
    seen: Array  # likewise: one over the floored scale, times the day's gain; zero where missing
    profiles: Array  # channels by weekdays by parts, in the baseline's units
    weekdays: Array  # per day

    @classmethod
    def of(cls, found: Residuals) -> "DailyShapes":
        calendar, parts = found.calendar, min(24, found.calendar.per_day)
        part_of = np.arange(7 * calendar.per_day) * parts // calendar.per_day
        edges = union(run_edges(part_of.take(calendar.slot)), calendar.edges)
        cell = calendar.day_of(edges[:-1]) * parts + part_of[calendar.slot[edges[:-1]]] % parts
        residuals, seen = np.zeros((2, len(found.values), len(calendar.dates) * parts), np.float32)
        profiles, weights = np.array([each.hourly for each in found.baselines]).transpose(1, 0, 2)
        means = found.means(edges)
        gains = [trend.gain[trend.piece_of(edges[:-1])] for trend in found.trends]
        residuals[:, cell] = filled(means)
        seen[:, cell] = ~np.isnan(means) * weights[:, part_of[calendar.slot[edges[:-1]]]] * gains
        shape = len(residuals), -1, parts
        return cls(residuals.reshape(shape), seen.reshape(shape), profiles.reshape(shape), calendar.weekdays)

    def only(self, channels: list[int]) -> "DailyShapes":
        return DailyShapes(
            self.residuals[channels], self.seen[channels], self.profiles[channels], self.weekdays
        )

    def on(self, days: Array) -> "DailyShapes":
        return DailyShapes(self.residuals[:, days], self.seen[:, days], self.profiles, self.weekdays[days])

    def size(self) -> Array:
        """Channels by days: the mean absolute residual. A day that is mostly missing counts for less."""
        return self._mean(np.abs(self.residuals))

    def improvement(self, profiles: Array) -> Array:
        """Channels by days: the logarithm of how many times smaller the error is under other profiles.

        Several sets of profiles may be stacked.
        """
        change = (profiles - self.profiles).astype(np.float32)[..., self.weekdays, :] * self.seen
        own, other = self._mean(self.residuals**2), self._mean((self.residuals - change) ** 2)
        return np.asarray(np.log((own + RIDGE) / (other + RIDGE)))

    def other_day_type(self) -> Array:
        """The profiles with working days and the weekend swapped."""
        means = np.stack([self.profiles[:, kind == DAY_TYPE].mean(axis=1) for kind in (1, 0)], axis=1)
        return np.asarray(means[:, DAY_TYPE])

    def delayed(self, delays: Array) -> Array:
        """For each of some numbers of parts, the profiles running so late."""
        weeks = self.profiles.reshape(len(self.profiles), -1)
        rolled = weeks.take(np.arange(weeks.shape[1]) - delays[:, None], axis=1, mode="wrap")
        return rolled.swapaxes(0, 1).reshape(-1, *self.profiles.shape)

    def _mean(self, values: Array) -> Array:
        return np.asarray(values.sum(axis=-1) / self._counts)

    @cached_property
    def _counts(self) -> Array:
        return np.asarray(np.maximum(np.count_nonzero(self.residuals, axis=2), self.residuals.shape[2] / 2))
