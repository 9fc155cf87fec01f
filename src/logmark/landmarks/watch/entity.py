"""One entity's streaming state: scoring steps as they arrive, and refitting the baseline after drift."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.analysis import FEWEST_STEPS
from logmark.landmarks.baseline.routine import Deviations, Routine, block_means, block_steps
from logmark.landmarks.landmark_model import LandmarkModel
from logmark.landmarks.scoring.null_model import threshold as bonferroni_z
from logmark.landmarks.scoring.scores import Allowances, allowed_sides
from logmark.landmarks.scoring.threshold import Bar
from logmark.landmarks.watch.buffer import StepBuffer, slice_steps
from logmark.landmarks.watch.drift import BLOCKS, WITHIN, RoutineDrift
from logmark.landmarks.watch.tracker import MOST_KEPT, EpisodeTracker, Event, horizon, id_of
from logmark.landmarks.watch.trigger import Trigger
from logmark.logs.timeline import DAY, Timeline

REFIT_DAYS = (3, 8, 15, 29)  # days after its start at which a new routine is fitted, each time on more data
PIECE = 2**15  # steps scored at once


@dataclass
class EntityState:
    """All that `Watcher` keeps of one entity. Steps are counted like `Timeline.first`."""

    buffer: StepBuffer
    routine: Routine | None  # None until a new entity has been fitted once
    threshold: Bar
    drift: RoutineDrift | None = None  # None while refits remain
    trigger: Trigger = field(default_factory=Trigger)
    refit_steps: list[int] = field(default_factory=list)
    refit_channels: list[str] = field(default_factory=list)
    refit_start: int = 0

    @classmethod
    def begin(cls, chunk: Timeline, routine: Routine | None, threshold: Bar | None) -> "EntityState":
        nothing = np.zeros((len(routine.habits) if routine else 0, 0), np.float32)
        threshold = threshold or Bar(bonferroni_z(365 * max(1, DAY // chunk.step) * len(chunk.channels)))
        state = cls(StepBuffer(slice_steps(chunk, chunk.first, chunk.first), nothing), routine, threshold)
        if routine:
            state.drift = RoutineDrift.begin(routine, block_steps(chunk.step), chunk.first)
        else:
            state._schedule_refits(chunk.first, REFIT_DAYS, [channel.name for channel in chunk.channels])
        return state

    @property
    def day(self) -> int:
        """Steps in a day, or in eight steps where they are long."""
        return BLOCKS * block_steps(self.buffer.timeline.step)

    def push(self, chunk: Timeline, model: LandmarkModel) -> Iterator[Event]:
        for start in range(chunk.first, chunk.first + len(chunk), PIECE):
            self.buffer.extend(slice_steps(chunk, start, start + PIECE))
            while self.buffer.scored < self.buffer.end:
                yield from self._advance(model)
            days = min((REFIT_DAYS[-1] if self.refit_steps else WITHIN + 2) * self.day, MOST_KEPT)
            self.buffer.drop_before(
                self.buffer.end - max(days, self.day, horizon(self.routine) if self.routine else 0)
            )

    def finish(self, model: LandmarkModel) -> Iterator[Event]:
        """Close what is open."""
        if self.routine and self.buffer.scored > self.buffer.first:
            yield from self._tracker(self.routine, model).check(self.buffer.scored, last=True)

    def _tracker(self, routine: Routine, model: LandmarkModel) -> EpisodeTracker:
        allowed = allowed_sides(routine, model.direction)
        stale = self.drift.stale if self.drift else np.zeros(len(routine.habits), bool)
        return EpisodeTracker(
            model, routine, self.threshold, self.buffer, self.trigger, allowed, stale, Allowances.of(routine)
        )

    def _advance(self, model: LandmarkModel) -> Iterator[Event]:
        """Score the waiting steps, but stop where the routine may change."""
        buffer, start = self.buffer, self.buffer.scored
        stop = min([buffer.end, *self.refit_steps])
        if self.routine is None:
            buffer.residuals = np.zeros((0, stop - buffer.first), np.float32)
        else:
            found, drift, means = buffer.standardise(self.routine, stop), self.drift, None
            if drift and drift.next_step + self.day <= stop:
                means = self._whole_days(found, drift.next_step)
                days = drift.days_until_change(means)
                means, stop = means[:, : BLOCKS * days], drift.next_step + days * self.day
            self.routine = buffer.accept(found, self.routine, stop)
            yield from self._tracker(self.routine, model).run(start, stop)
            if drift and means is not None and (change := drift.update(means, self.day // BLOCKS)):
                yield from self._changed(self.routine, *change, model)
        if self.refit_steps and stop == self.refit_steps[0]:
            yield from self.finish(model) if self.trigger.open else ()
            self._refit(stop)

    def _whole_days(self, found: Deviations, start: int) -> Array:
        """Block means from `start` to the last complete day of the new deviations."""
        scored = self.buffer.scored
        new = found.values[:, max(start, scored) - found.timeline.first :]
        values = np.hstack([self.buffer.values(min(start, scored), scored), new])
        return block_means(values[:, : values.shape[1] // self.day * self.day], self.day // BLOCKS)

    def _changed(self, routine: Routine, moved: Array, days: int, model: LandmarkModel) -> Iterator[Event]:
        yield from self.finish(model) if self.trigger.open else ()
        now, timeline = self.buffer.scored, self.buffer.timeline
        names = [habit.name for habit, hit in zip(routine.habits, moved, strict=True) if hit]
        start = now - days * self.day
        time = int(timeline.clock[now - 1 - timeline.first]) - (now - 1 - start) * timeline.step
        yield Event("change", id_of("change", timeline.entity, start), (time, names))
        # The first day is partly the old routine. The first refit is due at once.
        self._schedule_refits(start + self.day, (days - 1, *REFIT_DAYS[2:]), names)

    def _schedule_refits(self, start: int, days: tuple[int, ...], channels: list[str]) -> None:
        self.refit_channels, self.drift, self.refit_start = channels, None, start
        self.refit_steps = [start + each * self.day for each in days]

    def _refit(self, now: int) -> None:
        buffer = self.buffer
        timeline = slice_steps(buffer.timeline, max(self.refit_start, buffer.first, now - MOST_KEPT), now)
        routine = self._refitted(timeline) if timeline.observed.sum() >= FEWEST_STEPS else None
        self.refit_steps.pop(0)
        if routine is None:
            self.refit_steps = self.refit_steps or [now + REFIT_DAYS[0] * self.day]
            return
        # The last day is remembered once it is complete. A fit to few days underestimates the scale.
        today, inflation = int(timeline.clock[-1] // DAY), 1 + 2 * self.day / int(timeline.observed.sum())
        habits = [
            h.before(today).widened(inflation) if h.name in self.refit_channels else h for h in routine.habits
        ]
        self.routine = replace(routine, habits=habits)
        buffer.residuals = np.full((len(habits), now - buffer.first), np.nan, np.float32)
        buffer.daily_levels, self.trigger = {}, Trigger(closed_until=now - 1)
        if not self.refit_steps:
            self.drift = RoutineDrift.begin(self.routine, self.day // BLOCKS, now)

    def _refitted(self, timeline: Timeline) -> Routine | None:
        """The routine with new baselines for `refit_channels`. If there are others, the rest of it stays."""
        old = self.routine
        kept = [habit for habit in old.habits if habit.name not in self.refit_channels] if old else []
        fitted = Routine.fit(timeline, kept)
        if fitted is None or old is None or not kept:
            return fitted[0] if fitted else None
        new = {habit.name: habit for habit in fitted[0].habits if habit.name in self.refit_channels}
        return replace(old, habits=[new.get(habit.name, habit) for habit in old.habits])
