"""One entity of a stream: its steps go through the trailing tests, whose flags bring looks.

Every decision falls on a step that the data alone fixes, so it makes no difference how rows were batched.
"""

from collections.abc import Generator, Iterator
from copy import deepcopy
from dataclasses import dataclass, field

import numpy as np

from logmark._core.arrays import Array
from logmark._core.text import brief
from logmark.landmarks import settings
from logmark.landmarks.evidence import Evidence, Routine
from logmark.landmarks.scoring.scan_statistic import window_widths
from logmark.landmarks.watch.alarms import WHOLE_LOG, Alarm, Alarms, Setup
from logmark.landmarks.watch.events import Event, id_of
from logmark.landmarks.watch.history import History, slice_steps, with_channels
from logmark.landmarks.watch.learning import Learning
from logmark.landmarks.watch.levels import RunningRoutine
from logmark.landmarks.watch.tracker import Tracker
from logmark.landmarks.watch.trailing.combinations import combination_flags, has_pairs
from logmark.landmarks.watch.trailing.flags import FAR, IN_RUN, Flag, TrailingTests, in_order
from logmark.landmarks.watch.trailing.missed_rises import has_rises, missed_flags
from logmark.landmarks.watch.trailing.new_messages import KnownMessages, Messages
from logmark.landmarks.watch.trailing.novelty import COUNTED, Novelties
from logmark.logs.streaming.watermark import NEVER
from logmark.logs.timeline import DAY, Timeline

PIECE = 2**15  # steps taken at once
CHANGED = 2.0  # the mean squared residual of a channel that has changed along with the leading one


@dataclass
class EntityState:
    """All that `Watcher` keeps of one entity. Steps are counted like `Timeline.first`."""

    history: History
    running: RunningRoutine | None  # None until a new entity has been fitted once
    learning: Learning
    alarms: Alarms
    messages: KnownMessages
    novelties: Novelties = field(default_factory=Novelties)
    tests: TrailingTests | None = None  # None until they have been run over the history
    waited: int = 0  # steps that the wall clock has found silent
    patience: int = 0  # the most of those after which rows then came, only late
    remembered: int = NEVER  # peaks of numeric channels before this step are not remembered

    @classmethod
    def begin(cls, chunk: Timeline, routine: Routine | None) -> "EntityState":
        history, running = History.before(chunk), RunningRoutine(routine, chunk.first) if routine else None
        learning, messages = Learning.begin(history, routine), KnownMessages.begin(chunk, routine)
        return cls(history, running, learning, Alarms(chunk.first, []), messages)

    def after_leap(self, chunk: Timeline) -> "EntityState":
        """A state with the same routine, for steps that do not follow these."""
        state = EntityState.begin(chunk, self.running.routine if self.running else None)
        state.learning.learned, state.history.shift = self.learning.learned, self.history.shift
        state.novelties.seen = dict.fromkeys(self.novelties.seen, chunk.first - 1)
        state.messages.checksums = self.messages.checksums
        return state

    def push(self, chunk: Timeline, setup: Setup) -> Iterator[Event]:
        history, messages = self.history, self.messages.scan(chunk)
        if self.waited:
            came = chunk.values[:, 1 : 1 + self.waited]
            idle = setup.idle_values(chunk.entity, chunk.values[:, 0], came.shape[1])
            if (~np.isnan(came) & (came != idle)).any():
                self.patience = max(self.patience, self.waited)
        self.waited = 0
        for now in range(chunk.first, chunk.first + len(chunk), PIECE):
            history.extend(slice_steps(chunk, now, now + PIECE))
            while now < history.end:
                stop = min(history.end, self.learning.due)
                if self.running and now < stop:
                    stop = yield from self._advance(now, stop, setup, messages)
                now = stop
                if now == self.learning.due:
                    self._learn(now, setup)
            history.first = max(history.first, history.end - history.kept)

    def wait(self, steps: int, setup: Setup, pending: int = 1) -> Iterator[Event]:
        """Open a silence or an outage if so many steps without rows, after the `pending` ones, make one."""
        steps = min(steps, self.history.kept // 2)
        if steps <= 1.05 * self.waited or not (self.running and self.tests):
            return
        self.waited, end = steps, self.history.end
        if steps <= 2 * self.patience or any(
            WHOLE_LOG in each.rows or each.stop > end for each in self.alarms.open
        ):
            return
        last = self.history.between(end - 1, end)
        idle = setup.idle_values(last.entity, last.values[:, 0], steps)
        history = self.history.followed_by(np.hstack([last.values] * pending + [idle]))
        running = self.running.followed(self.history, end)
        found = running.residuals(history.between(end, history.end))
        busy = deepcopy(self.tests.runs).scan(found)[1][:, -1]
        if rows := [WHOLE_LOG] if busy[-1] else [found.rows[index] for index in np.flatnonzero(busy)]:
            tracker = Tracker(setup, history, running, self.alarms, self.novelties)
            yield from tracker.flagged(Flag(history.end, "run", rows, steps))

    def finish(self, setup: Setup, silent: int = 0) -> Iterator[Event]:
        """Close what is open, after so many steps in which only other entities had data."""
        self.waited = 0
        yield from self.wait(silent, setup, pending=0)
        for alarm in list(self.alarms.open):
            if alarm.start >= self.history.end:
                self.alarms.open.remove(alarm)
                yield Event("close", alarm.id, alarm.stop, alarm.fields)
            else:
                yield from self._tracker(setup, self.history.end).review(alarm, self.history.end, last=True)

    def _tracker(self, setup: Setup, stop: int) -> Tracker:
        assert self.running
        self.running = self.running.followed(self.history, stop)
        return Tracker(setup, self.history, self.running, self.alarms, self.novelties)

    def _advance(
        self, start: int, stop: int, setup: Setup, messages: Messages
    ) -> Generator[Event, None, int]:
        """Take the steps start..stop, and return how far it came, which is less after a change."""
        assert self.running
        before, tracker, now = self.running, self._tracker(setup, stop), start
        flags, busy = self._scan(start, stop, setup)
        flags = in_order(flags + [each for each in messages.flags if start < each.now <= stop])[::-1]
        while flags or now < stop:
            if flags and flags[-1].now == now:
                events = list(tracker.flagged(flags.pop()))
            else:
                for row in {each.rows[0] for each in self.alarms.open} - busy.keys():
                    busy[row] = messages.busy(row, start, stop)
                now, due = self._pass(now, flags[-1].now if flags else stop, busy, start)
                events = [event for alarm in due for event in self._review(tracker, alarm, now)]
            yield from events
            if any(event.what == "change" for event in events):
                self.running, self.learning.due = before.followed(self.history, now), now
                return now
        return stop

    def _pass(self, now: int, until: int, busy: dict[int, Array], start: int) -> tuple[int, list[Alarm]]:
        """Go on to a step, or to the first at which a landmark is due. `busy` begins at `start`."""
        alarms = self.alarms.open
        grades = [(busy[each.rows[0]], IN_RUN if each.is_fault else FAR) for each in alarms]
        steps = [now + np.flatnonzero(own[now - start : until - start] >= least) for own, least in grades]
        leads = [each.rows[0] for each in alarms]  # a channel is busy with the oldest of its landmarks
        steps = [own[: None if leads.index(leads[at]) == at else 0] for at, own in enumerate(steps)]
        dues = [max(self._due(each, own), now + 1) for each, own in zip(alarms, steps, strict=True)]
        until = min([until, *dues])
        for alarm, own in zip(alarms, steps, strict=True):
            alarm.stop = int((own[own < until] + 1).max(initial=alarm.stop))
        return until, [each for each, due in zip(alarms, dues, strict=True) if due == until]

    def _scan(self, start: int, stop: int, setup: Setup) -> tuple[list[Flag], dict[int, Array]]:
        """The flags, and by row whether something is going on at each step."""
        assert self.running
        model, timeline = setup.model, self.history.between(start, stop)
        found, known = self.running.residuals(timeline), self.running.calibrations(timeline.step)
        if self.tests is None or self.tests.sensitivity != setup.sensitivity:
            self.tests = self._trained_tests(Evidence(found, model.direction, known), setup)
        named = model.feedback and any(each.name for each in model.feedback.verdicts)
        flags, busy = self.tests.scan(found, known, repeats=bool(model.label_model or named))
        if model.label_model or has_rises(found.baselines) or has_pairs(known):
            widest = int(window_widths(timeline.step, 2**30)[-1]) if model.label_model else 0
            recent = self.history.between(start - self.history.day - 2 * widest, stop)
            evidence = Evidence(self.running.residuals(recent), model.direction, known)
            flags += missed_flags(evidence, start) + combination_flags(evidence, self.history, start)
        if model.label_model:
            from logmark.landmarks.watch.trailing.labels import label_flags

            flags = label_flags(model.label_model, evidence, flags, np.any(list(busy.values()), axis=0))
        counted = setup.new_levels
        firsts = self.novelties.scan(timeline, found.baselines, counted)
        flags += [Flag(at + 1, "novelty", [row], code) for at, row, code in firsts]
        busy = {row: timeline.values[row] > 0 for row in counted} | busy
        return flags, busy

    def _trained_tests(self, evidence: Evidence, setup: Setup) -> TrailingTests:
        """They learn what has happened before from the end of the model's log, and then from the history."""
        assert self.running
        tests, timeline = TrailingTests.of(evidence, setup.sensitivity), evidence.timeline
        past = self.history.between(timeline.first - self.history.kept, timeline.first)
        routine = setup.model.routines.get(timeline.entity)
        if routine and routine.last_steps and 2 * past.observed.sum() < self.history.kept:
            last = routine.last_steps
            earlier = slice_steps(last, last.first, max(last.first, past.first))
            if len(earlier):
                tests.scan(
                    self.running.residuals(with_channels(earlier, timeline.channels)), evidence.calibrations
                )
                tests.runs.interrupt()
        if len(past):
            found = self.running.residuals(past)
            found.values[evidence.numeric, : max(0, self.remembered - past.first)] = np.nan
            tests.scan(found, evidence.calibrations)
        return tests

    @property
    def _longest(self) -> int:
        return settings.SHORTEST_REGIME // DAY * self.history.day

    def _due(self, alarm: Alarm, busy: Array) -> int:
        due = alarm.due(busy, self.history.step)
        return due if alarm.is_fault else min(due, alarm.start + self._longest)

    def _review(self, tracker: Tracker, alarm: Alarm, now: int) -> Iterator[Event]:
        """A landmark that outlasts the shortest regime is a change, from which the routine is learned."""
        if alarm not in self.alarms.open:
            return
        lasting = not alarm.is_fault and now >= alarm.start + self._longest
        yield from tracker.review(alarm, now, last=lasting)
        if lasting and not alarm.is_message and now < alarm.closes_at(alarm.stop, self.history.step):
            for other in [each for each in self.alarms.open if each.rows[0] == alarm.rows[0]]:
                yield from tracker.review(other, now, last=True)
            found = tracker.running.residuals(self.history.between(alarm.start, now))
            sizes = dict(zip(found.rows, np.nan_to_num(found.despiked**2).mean(axis=1), strict=True))
            rows = [row for row in alarm.rows if row == alarm.rows[0] or sizes.get(row, 0) > CHANGED]
            names = [found.timeline.channels[row].name for row in rows]
            self.learning.restart(names, alarm.start)
            message = f"The routine of {brief(names)} has changed; it is being learned anew."
            fields = {"start": alarm.fields["start"], "channels": names, "message": message}
            yield Event("change", id_of("change", self.history.store.entity, alarm.start), now, fields)

    def _learn(self, now: int, setup: Setup) -> None:
        self.learning.postpone(self.history, now)
        self.tests = None  # so that they forget what has left the history
        if self.running and self.learning.is_current(self.history, now, self.running):
            return
        channels, seen = self.history.store.channels, self.novelties.seen
        if self.running is None:  # what came before the first routine is no news
            firsts = self.novelties.scan(self.history.between(self.history.first, now), [], setup.new_levels)
            seen |= {(row, code): at for at, row, code in firsts}
        since = {channels[row].name: seen.get((row, COUNTED), now) for row in setup.new_levels}
        routine = self.running.routine if self.running else None
        if evidence := self.learning.refit(self.history, now, routine, setup.model.direction, since):
            self.alarms.told_until = self.alarms.told_until if self.running else now
            self.running = RunningRoutine.fitted(evidence)
