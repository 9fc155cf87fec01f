"""The last weeks of one entity, which is all that watching remembers of the log."""

from dataclasses import dataclass, field, replace

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark.landmarks.baseline.calendar import Calendar
from logmark.landmarks.baseline.routine import Deviations, Routine, rows_of
from logmark.logs.timeline import DAY, Timeline


def part(timeline: Timeline, start: int, stop: int) -> Timeline:
    """The steps start..stop, counted like `timeline.first`."""
    steps = slice(start - timeline.first, stop - timeline.first)
    arrays = {name: getattr(timeline, name)[..., steps] for name in ("clock", "observed", "values")}
    return replace(timeline, first=start, **arrays)


@dataclass
class Recent:
    """Steps are counted like `Timeline.first`. Those before `weighed` have their deviations."""

    timeline: Timeline
    deviations: Array  # habits by steps, up to `weighed`
    levels: dict[int, Array] = field(default_factory=dict)  # by date: each habit's level and gain
    met: dict[str, list[int]] = field(default_factory=dict)  # by channel: levels of steps now forgotten

    @property
    def first(self) -> int:
        return self.timeline.first

    @property
    def end(self) -> int:
        return self.first + len(self.timeline)

    @property
    def weighed(self) -> int:
        return self.first + int(self.deviations.shape[1])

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

    def forget(self, before: int) -> None:
        if before > self.first:
            self.met = self._met_before(before)
            self.deviations = self.deviations[:, before - self.first :]
            self.timeline = part(self.timeline, before, self.end)
            oldest = int(self.timeline.clock[0] // DAY) - 1
            self.levels = {date: levels for date, levels in self.levels.items() if date >= oldest}

    def _met_before(self, stop: int) -> dict[str, list[int]]:
        pairs = zip(self.timeline.channels, self.timeline.values[:, : stop - self.first], strict=True)
        seen = {
            c.name: np.bincount(row[row == row].astype(np.int64)).nonzero()[0] for c, row in pairs if c.levels
        }
        return {name: sorted({*self.met.get(name, ()), *levels.tolist()}) for name, levels in seen.items()}

    def deviate(self, routine: Routine, stop: int) -> Deviations:
        """The steps up to `stop`, from the start of the day that the first new one falls in."""
        clock, at = self.timeline.clock, self.weighed - self.first
        back = max(0, at - 2 * DAY // self.timeline.step - 1)
        earlier = np.flatnonzero(clock[back:at] // DAY != clock[max(at - 1, 0)] // DAY)
        start = self.first + back + (int(earlier[-1]) + 1 if len(earlier) else 0)
        return Deviations.of(part(self.timeline, start, stop), routine.habits, centred=False)

    def accept(self, found: Deviations, routine: Routine, stop: int) -> Routine:
        """Keep the deviations up to `stop`, and return the routine with the days that are now complete."""
        first, calendar = found.timeline.first, found.calendar
        self.deviations = np.hstack([self.deviations, found.values[:, self.weighed - first : stop - first]])
        done = int(calendar.day_of(np.array(stop - 1 - first)))
        levels = np.array([found.levels, found.gains]).transpose(2, 0, 1)
        self.levels |= dict(zip(calendar.dates[: done + 1].tolist(), levels, strict=False))
        if not done:
            return routine
        pairs = zip(routine.habits, found.sums, strict=True)
        return replace(
            routine, habits=[h.remembering(sums[:done], calendar.dates[:done]) for h, sums in pairs]
        )

    def values(self, start: int, stop: int) -> Array:
        """A copy of some deviations."""
        return for_kernel(self.deviations[:, start - self.first : stop - self.first].copy(), np.float32)

    def stretch(self, routine: Routine, start: int, stop: int) -> tuple[Deviations, dict[str, list[int]]]:
        """Some weighed steps as if they were a whole log, and the levels met before them."""
        timeline = part(self.timeline, start, stop)
        calendar, none = Calendar.of(timeline.clock, timeline.step), np.zeros((2, len(routine.habits)))
        levels, gains = np.array([self.levels.get(date, none) for date in calendar.dates.tolist()]).transpose(
            1, 2, 0
        )
        rows = rows_of(timeline, routine.habits)
        found = Deviations(
            timeline, calendar, routine.habits, rows, self.values(start, stop), levels, gains, []
        )
        return found, self._met_before(start)
