"""Watching one entity: weighing its steps as they come, and learning its routine anew when that changes."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.analysis import FEWEST_STEPS
from logmark.landmarks.baseline.routine import Deviations, Routine, block_means, block_steps
from logmark.landmarks.landmark_model import LandmarkModel
from logmark.landmarks.scoring.null_model import threshold
from logmark.landmarks.scoring.scores import Allowances, allowed_sides
from logmark.landmarks.scoring.threshold import Bar
from logmark.landmarks.watch.buffer import Recent, part
from logmark.landmarks.watch.drift import BLOCKS, WITHIN, Vigil
from logmark.landmarks.watch.events import MOST_KEPT, News, Scan, horizon, id_of
from logmark.landmarks.watch.trigger import Lookout
from logmark.logs.timeline import DAY, Timeline

LESSONS = (3, 8, 15, 29)  # days after its start at which a new routine is learned, each time better
PIECE = 2**15  # steps weighed at once


@dataclass
class Track:
    """Steps are counted like `Timeline.first`."""

    recent: Recent
    routine: Routine | None  # None until a new entity has had its first lesson
    bar: Bar
    vigil: Vigil | None = None  # None while lessons remain
    lookout: Lookout = field(default_factory=Lookout)
    lessons: list[int] = field(default_factory=list)  # the steps at which to learn
    learning: list[str] = field(default_factory=list)  # the channels to learn
    learning_from: int = 0

    @classmethod
    def begin(cls, chunk: Timeline, routine: Routine | None, bar: Bar | None) -> "Track":
        nothing = np.zeros((len(routine.habits) if routine else 0, 0), np.float32)
        bar = bar or Bar(threshold(365 * max(1, DAY // chunk.step) * len(chunk.channels)))
        track = cls(Recent(part(chunk, chunk.first, chunk.first), nothing), routine, bar)
        if routine:
            track.vigil = Vigil.begin(routine, block_steps(chunk.step), chunk.first)
        else:
            track._plan(chunk.first, LESSONS, [channel.name for channel in chunk.channels])
        return track

    @property
    def day(self) -> int:
        """Steps in a day, or in eight steps where they are long."""
        return BLOCKS * block_steps(self.recent.timeline.step)

    def push(self, chunk: Timeline, model: LandmarkModel) -> Iterator[News]:
        for start in range(chunk.first, chunk.first + len(chunk), PIECE):
            self.recent.extend(part(chunk, start, start + PIECE))
            while self.recent.weighed < self.recent.end:
                yield from self._advance(model)
            days = min((LESSONS[-1] if self.lessons else WITHIN + 2) * self.day, MOST_KEPT)
            self.recent.forget(
                self.recent.end - max(days, self.day, horizon(self.routine) if self.routine else 0)
            )

    def finish(self, model: LandmarkModel) -> Iterator[News]:
        """Close what is open."""
        if self.routine and self.recent.weighed > self.recent.first:
            yield from self._scan(self.routine, model).look(self.recent.weighed, last=True)

    def _scan(self, routine: Routine, model: LandmarkModel) -> Scan:
        allowed = allowed_sides(routine, model.direction)
        stale = self.vigil.stale if self.vigil else np.zeros(len(routine.habits), bool)
        return Scan(
            model, routine, self.bar, self.recent, self.lookout, allowed, stale, Allowances.of(routine)
        )

    def _advance(self, model: LandmarkModel) -> Iterator[News]:
        """Weigh the waiting steps, but stop where the routine may change."""
        recent, start = self.recent, self.recent.weighed
        stop = min([recent.end, *self.lessons])
        if self.routine is None:
            recent.deviations = np.zeros((0, stop - recent.first), np.float32)
        else:
            found, vigil, means = recent.deviate(self.routine, stop), self.vigil, None
            if vigil and vigil.next + self.day <= stop:
                means = self._whole_days(found, vigil.next)
                days = vigil.first_doubt(means)
                means, stop = means[:, : BLOCKS * days], vigil.next + days * self.day
            self.routine = recent.accept(found, self.routine, stop)
            yield from self._scan(self.routine, model).run(start, stop)
            if vigil and means is not None and (change := vigil.take(means, self.day // BLOCKS)):
                yield from self._changed(self.routine, *change, model)
        if self.lessons and stop == self.lessons[0]:
            yield from self.finish(model) if self.lookout.open else ()
            self._learn(stop)

    def _whole_days(self, found: Deviations, start: int) -> Array:
        """Block means from `start` to the last complete day of the new deviations."""
        weighed = self.recent.weighed
        new = found.values[:, max(start, weighed) - found.timeline.first :]
        values = np.hstack([self.recent.values(min(start, weighed), weighed), new])
        return block_means(values[:, : values.shape[1] // self.day * self.day], self.day // BLOCKS)

    def _changed(self, routine: Routine, moved: Array, days: int, model: LandmarkModel) -> Iterator[News]:
        yield from self.finish(model) if self.lookout.open else ()
        now, timeline = self.recent.weighed, self.recent.timeline
        names = [habit.name for habit, hit in zip(routine.habits, moved, strict=True) if hit]
        start = now - days * self.day
        time = int(timeline.clock[now - 1 - timeline.first]) - (now - 1 - start) * timeline.step
        yield News("change", id_of("change", timeline.entity, start), (time, names))
        # The first day is partly the old routine. The first lesson is due at once.
        self._plan(start + self.day, (days - 1, *LESSONS[2:]), names)

    def _plan(self, start: int, days: tuple[int, ...], channels: list[str]) -> None:
        self.learning, self.vigil, self.learning_from = channels, None, start
        self.lessons = [start + each * self.day for each in days]

    def _learn(self, now: int) -> None:
        recent = self.recent
        timeline = part(recent.timeline, max(self.learning_from, recent.first, now - MOST_KEPT), now)
        routine = self._relearned(timeline) if timeline.observed.sum() >= FEWEST_STEPS else None
        self.lessons.pop(0)
        if routine is None:
            self.lessons = self.lessons or [now + LESSONS[0] * self.day]
            return
        # The last day is remembered once it is complete. A routine of few days flatters itself.
        today, doubt = int(timeline.clock[-1] // DAY), 1 + 2 * self.day / int(timeline.observed.sum())
        habits = [h.before(today).widened(doubt) if h.name in self.learning else h for h in routine.habits]
        self.routine = replace(routine, habits=habits)
        recent.deviations = np.full((len(habits), now - recent.first), np.nan, np.float32)
        recent.levels, self.lookout = {}, Lookout(closed=now - 1)
        if not self.lessons:
            self.vigil = Vigil.begin(self.routine, self.day // BLOCKS, now)

    def _relearned(self, timeline: Timeline) -> Routine | None:
        """New habits for the channels being learned. If there are others, the rest of the routine stays."""
        old = self.routine
        kept = [habit for habit in old.habits if habit.name not in self.learning] if old else []
        fitted = Routine.fit(timeline, kept)
        if fitted is None or old is None or not kept:
            return fitted[0] if fitted else None
        new = {habit.name: habit for habit in fitted[0].habits if habit.name in self.learning}
        return replace(old, habits=[new.get(habit.name, habit) for habit in old.habits])
