"""One entity of a stream: when to look at its recent steps, and when to learn its routine again.

Every decision falls on a step that the data alone fixes, so it makes no difference how rows were batched.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from logmark.landmarks import settings
from logmark.landmarks.evidence import Evidence, Routine
from logmark.landmarks.landmark_model import LandmarkModel
from logmark.landmarks.ranking.selection import find_episodes
from logmark.landmarks.watch.history import History, slice_steps
from logmark.landmarks.watch.levels import RunningRoutine
from logmark.landmarks.watch.tracker import Event, Tracker, id_of
from logmark.logs.timeline import DAY, Timeline

PIECE = 2**15  # steps taken at once
KEPT_DAYS, MOST_KEPT = 56, 2**18  # days, and steps
LOOK_DAYS = 10
FAR = 4.0  # scales


@dataclass
class EntityState:
    """All that `Watcher` keeps of one entity. Steps are counted like `Timeline.first`."""

    history: History
    running: RunningRoutine | None  # None until a new entity has been fitted once
    tracker: Tracker
    learning_from: int
    next_fit: int | None
    next_look: int = 0

    @classmethod
    def begin(cls, chunk: Timeline, routine: Routine | None) -> "EntityState":
        running = RunningRoutine(routine, chunk.first) if routine else None
        state = cls(History.before(chunk), running, Tracker(chunk.first), chunk.first, None)
        state.next_fit = None if routine else chunk.first + 3 * state.day
        return state

    @property
    def day(self) -> int:
        """Steps in a day, or eight where they are long."""
        return max(8, DAY // self.history.step)

    def push(self, chunk: Timeline, model: LandmarkModel) -> Iterator[Event]:
        history = self.history
        for now in range(chunk.first, chunk.first + len(chunk), PIECE):
            history.extend(slice_steps(chunk, now, now + PIECE))
            while now < history.end:
                stop = min(history.end, self.next_fit or history.end, (now // self.day + 1) * self.day)
                yield from self._advance(now, stop, model)
                if (now := stop) == self.next_fit:
                    self._fit(now, model)
                elif now % self.day == 0:
                    yield from self._changes(now, model)
            history.first = max(history.first, history.end - self._kept)

    def finish(self, model: LandmarkModel) -> Iterator[Event]:
        """Close what is open."""
        if self.running and self.history.end > self.history.first:
            self.running.follow(self.history, self.history.end)
            yield from self._look(self.history.end, model, last=True)

    @property
    def _kept(self) -> int:
        return min(KEPT_DAYS * self.day, MOST_KEPT)

    def _advance(self, start: int, stop: int, model: LandmarkModel) -> Iterator[Event]:
        if self.running is None:
            return
        self.running.follow(self.history, stop)
        far = (np.abs(self.running.residuals(self.history.between(start, stop)).values) > FAR).any(axis=0)
        steps = np.arange(start, stop) + 1
        for now in steps[far | (steps % (self.day // 2) == 0)].tolist():
            if now >= self.next_look:
                yield from self._look(now, model)
                self.next_look = now + (self.day // 8 if self.tracker.alarms else 0)

    def _look(self, now: int, model: LandmarkModel, last: bool = False) -> Iterator[Event]:
        assert self.running
        timeline = self.history.between(now - min(LOOK_DAYS * self.day, self._kept), now)
        if timeline.observed.sum() >= settings.FEWEST_STEPS:
            calibrations = dict(self.running.routine.calibrations)
            evidence = Evidence(self.running.residuals(timeline), model.direction, calibrations)
            yield from self.tracker.look(evidence, model, last)

    def _changes(self, now: int, model: LandmarkModel) -> Iterator[Event]:
        """A landmark that outlasts the shortest regime is a change, from which the routine is learned."""
        longest = settings.SHORTEST_REGIME // DAY * self.day
        for alarm in [each for each in self.tracker.alarms if each.stop - each.start >= longest][:1]:
            for event in self._look(now, model, last=True):
                yield event
                if event.id == alarm.id:
                    names = [reason.channel.name for reason in event.body.clues]
                    yield Event(
                        "change", id_of("change", event.body.entity, alarm.start), (event.body.start, names)
                    )
            self.learning_from = alarm.start
            self._fit(now, model)

    def _fit(self, now: int, model: LandmarkModel) -> None:
        timeline = self.history.between(max(self.learning_from, now - self._kept), now)
        enough = timeline.observed.sum() >= settings.FEWEST_STEPS
        if enough and (evidence := Evidence.fit(timeline, model.direction)):
            find_episodes(evidence, 1)  # fits the calibrations
            self.running = RunningRoutine.fitted(evidence)
            if not self.tracker.alarms:
                self.tracker.told_until = now
        self.next_fit = now + min(now - self.learning_from, self._kept)
