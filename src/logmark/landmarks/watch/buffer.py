"""A sliding window over one entity's last weeks, which is all that watching keeps of the log."""

from dataclasses import dataclass, field, replace

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark.landmarks.baseline.calendar import Calendar
from logmark.landmarks.baseline.routine import Deviations, Routine, rows_of
from logmark.logs.timeline import DAY, Timeline


def slice_steps(timeline: Timeline, start: int, stop: int) -> Timeline:
    """The steps start..stop, counted like `timeline.first`."""
    steps = slice(start - timeline.first, stop - timeline.first)
    arrays = {name: getattr(timeline, name)[..., steps] for name in ("clock", "observed", "values")}
    return replace(timeline, first=start, **arrays)


@dataclass
class StepBuffer:
    """Recent steps, counted like `Timeline.first`. Those before `scored` have standardised residuals."""

    timeline: Timeline
    residuals: Array  # (channels, steps), up to `scored`
    daily_levels: dict[int, Array] = field(default_factory=dict)  # by date: each channel's level and gain
    seen_categories: dict[str, list[int]] = field(
        default_factory=dict
    )  # by channel: category codes in steps already dropped

    @property
    def first(self) -> int:
        return self.timeline.first

    @property
    def end(self) -> int:
        return self.first + len(self.timeline)

    @property
    def scored(self) -> int:
        return self.first + int(self.residuals.shape[1])

    def extend(self, chunk: Timeline) -> None:
        old = self.timeline
        values = (
            np.pad(old.values, ((0, added), (0, 0)), constant_values=np.nan)
            if (added := len(chunk.values) - len(old.values))
            else old.values
        )
        clock, observed = np.append(old.clock, chunk.clock), np.append(old.observed, chunk.observed)
        self.timeline = replace(
            chunk, first=old.first, clock=clock, observed=observed, values=np.hstack([values, chunk.values])
        )

    def drop_before(self, before: int) -> None:
        if before > self.first:
            self.seen_categories = self._categories_before(before)
            self.residuals = self.residuals[:, before - self.first :]
            self.timeline = slice_steps(self.timeline, before, self.end)
            oldest = int(self.timeline.clock[0] // DAY) - 1
            self.daily_levels = {date: levels for date, levels in self.daily_levels.items() if date >= oldest}

    def _categories_before(self, stop: int) -> dict[str, list[int]]:
        pairs = zip(self.timeline.channels, self.timeline.values[:, : stop - self.first], strict=True)
        seen = {
            c.name: np.bincount(row[~np.isnan(row)].astype(np.int64)).nonzero()[0]
            for c, row in pairs
            if c.levels
        }
        return {
            name: sorted({*self.seen_categories.get(name, ()), *levels.tolist()})
            for name, levels in seen.items()
        }

    def standardise(self, routine: Routine, stop: int) -> Deviations:
        """Residuals up to `stop`, from the start of the day that the first new step falls in."""
        clock, at = self.timeline.clock, self.scored - self.first
        back = max(0, at - 2 * DAY // self.timeline.step - 1)
        earlier = np.flatnonzero(clock[back:at] // DAY != clock[max(at - 1, 0)] // DAY)
        start = self.first + back + (int(earlier[-1]) + 1 if len(earlier) else 0)
        return Deviations.of(slice_steps(self.timeline, start, stop), routine.habits, centred=False)

    def accept(self, found: Deviations, routine: Routine, stop: int) -> Routine:
        """Keep the residuals up to `stop`, and return the routine with the days that are now complete."""
        first, calendar = found.timeline.first, found.calendar
        self.residuals = np.hstack([self.residuals, found.values[:, self.scored - first : stop - first]])
        done = int(calendar.day_of(np.array(stop - 1 - first)))
        levels = np.array([found.levels, found.gains]).transpose(2, 0, 1)
        self.daily_levels |= dict(zip(calendar.dates[: done + 1].tolist(), levels, strict=False))
        if not done:
            return routine
        pairs = zip(routine.habits, found.sums, strict=True)
        return replace(
            routine, habits=[h.remembering(sums[:done], calendar.dates[:done]) for h, sums in pairs]
        )

    def values(self, start: int, stop: int) -> Array:
        """A copy of some residuals."""
        return for_kernel(self.residuals[:, start - self.first : stop - self.first].copy(), np.float32)

    def stretch(self, routine: Routine, start: int, stop: int) -> tuple[Deviations, dict[str, list[int]]]:
        """Some scored steps as if they were a whole log, and the categories seen before them."""
        timeline = slice_steps(self.timeline, start, stop)
        calendar, none = Calendar.of(timeline.clock, timeline.step), np.zeros((2, len(routine.habits)))
        levels, gains = np.array(
            [self.daily_levels.get(date, none) for date in calendar.dates.tolist()]
        ).transpose(1, 2, 0)
        rows = rows_of(timeline, routine.habits)
        found = Deviations(
            timeline, calendar, routine.habits, rows, self.values(start, stop), levels, gains, []
        )
        return found, self._categories_before(start)
