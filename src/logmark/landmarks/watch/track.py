"""Watching one entity."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.analysis import FEWEST_STEPS
from logmark.landmarks.bar import Bar
from logmark.landmarks.chance import threshold
from logmark.landmarks.episodes import REACH, Episode, episode_at
from logmark.landmarks.evidence import Allowances, Evidence, allowed_sides
from logmark.landmarks.model import LandmarkModel
from logmark.landmarks.moments import Moment
from logmark.landmarks.reasons import describe
from logmark.landmarks.routine import Routine, block_means, block_steps
from logmark.landmarks.slots import Calendar
from logmark.landmarks.watch.change import BLOCKS, WITHIN, Vigil
from logmark.landmarks.watch.hints import hints
from logmark.landmarks.watch.lookout import SOONEST, Lookout, settling
from logmark.landmarks.watch.recent import Recent, part
from logmark.logs.timeline import DAY, Timeline

LESSONS = (3, 8, 15, 29)  # days after its start at which a new routine is learned, each time better
MOST_KEPT = 2**18  # steps
HALF_SEEN = 0.8  # long windows do not yet hold what follows an episode, so it scores about this much
PIECE = 2**15  # steps weighed at once
News = tuple[str, str, Any]  # "open" or "close", an id and a Moment; or "change", an id and (time, channels)


@dataclass
class Track:
    """Steps are counted like `Timeline.first`."""

    recent: Recent
    routine: Routine | None
    bar: Bar
    vigil: Vigil | None = None  # None while a routine is being learned
    lookout: Lookout = field(default_factory=Lookout)
    id: str = ""  # of the open landmark
    learning: list[str] = field(default_factory=list)  # the channels that changed
    lessons: list[int] = field(default_factory=list)  # the steps at which to learn
    learning_from: int = 0

    @classmethod
    def begin(cls, chunk: Timeline, routine: Routine | None, bar: Bar | None) -> "Track":
        recent = Recent(
            part(chunk, chunk.first, chunk.first),
            np.zeros((len(routine.habits) if routine else 0, 0), np.float32),
        )
        track = cls(
            recent, routine, bar or Bar(threshold(365 * max(1, DAY // chunk.step) * len(chunk.channels)))
        )
        if routine:
            track.vigil = Vigil.begin(routine, block_steps(chunk.step), chunk.first)
        else:
            track._learn_from(chunk.first, LESSONS, [channel.name for channel in chunk.channels])
        return track

    @property
    def day(self) -> int:
        return BLOCKS * block_steps(self.recent.timeline.step)

    def push(self, chunk: Timeline, model: LandmarkModel) -> Iterator[News]:
        for start in range(chunk.first, chunk.first + len(chunk), PIECE):
            self.recent.extend(part(chunk, start, start + PIECE))
            while self.recent.weighed < self.recent.end:
                yield from self._advance(model)
            longest = int(self.routine.windows.widths[-1]) if self.routine else 1
            kept = (
                LESSONS[-1] * self.day
                if self.lessons
                else max((WITHIN + 2) * self.day, (REACH + 4) * longest)
            )
            self.recent.forget(self.recent.end - max(min(kept, MOST_KEPT), 6 * longest, self.day))

    def finish(self, model: LandmarkModel) -> Iterator[News]:
        """Close what is open, at the end of the stream."""
        if self.routine and self.recent.weighed > self.recent.first:
            yield from self._look(self.recent.weighed, model, self._tables(model), last=True)

    def _advance(self, model: LandmarkModel) -> Iterator[News]:
        """Weigh the waiting steps, but stop where the routine may change."""
        recent, start = self.recent, self.recent.weighed
        stop = min([recent.end, *self.lessons])
        if self.routine is None:
            recent.deviations = np.zeros((0, stop - recent.first), np.float32)
        else:
            found, means = recent.deviate(self.routine, stop), None
            if self.vigil and self.vigil.next + self.day <= stop:
                values = np.hstack(
                    [
                        recent.values(min(self.vigil.next, start), start),
                        found.values[:, max(start, self.vigil.next) - found.timeline.first :],
                    ]
                )
                means = block_means(values[:, : values.shape[1] // self.day * self.day], self.day // BLOCKS)
                means = means[:, : BLOCKS * self.vigil.first_doubt(means)]
                stop = self.vigil.next + means.shape[1] // BLOCKS * self.day
            self.routine = recent.accept(found, self.routine, stop)
            yield from self._scan(start, stop, model)
            if self.vigil and means is not None and (change := self.vigil.take(means, self.day // BLOCKS)):
                yield from self._changed(*change, model)
        if self.lessons and stop == self.lessons[0]:
            yield from self.finish(model) if self.lookout.open else ()
            self._learn(stop)

    def _tables(self, model: LandmarkModel) -> tuple[Array, Allowances]:
        assert self.routine
        allowed = allowed_sides(self.routine, model.direction)
        return allowed * ~self.vigil.stale if self.vigil else allowed, Allowances.of(self.routine)

    def _scan(self, start: int, stop: int, model: LandmarkModel) -> Iterator[News]:
        assert self.routine
        tables, step, longest = (
            self._tables(model),
            self.recent.timeline.step,
            int(self.routine.windows.widths[-1]),
        )
        if model.learned:  # what was taught need not be unusual, so look at a steady pace
            pace = max(1, 3 * SOONEST // step)
            looks: Any = range(-(-start // pace) * pace, stop, pace)
        else:
            back = max(self.recent.first, start - 2 * longest)
            urgency = self.lookout.urgency(self._heights(back, stop, *tables)[start - back :])
            looks = self.lookout.looks(urgency, start, step, longest)
        for now in looks:
            yield from self._look(now + 1, model, tables)

    def _heights(self, start: int, stop: int, allowed: Array, allowances: Allowances) -> Array:
        """Per step, from the past alone: 1 or more where a landmark may be under way."""
        assert self.routine
        values, timeline = self.recent.values(start, stop), part(self.recent.timeline, start, stop)
        residuals = values * allowances.unfloored.take(
            Calendar.of(timeline.clock, timeline.step).slot, axis=1
        )
        score, _ = self.routine.windows.score(values, start, allowed, centred=False)
        mark = max(self.routine.high_score, HALF_SEEN**2 * self.bar.score)
        return np.maximum(
            score / mark, hints(self.routine, residuals, start, allowed, self.bar.surprise), dtype=float
        )

    def _look(
        self, stop: int, model: LandmarkModel, tables: tuple[Array, Allowances], last: bool = False
    ) -> Iterator[News]:
        assert self.routine
        lookout, windows = self.lookout, self.routine.windows
        longest = int(windows.widths[-1])
        earliest = stop - min((REACH + 4) * longest, max(MOST_KEPT, 6 * longest))
        while True:
            start = max(
                self.recent.first,
                earliest,
                (lookout.open[0] if lookout.open else stop - longest) - 2 * longest,
            )
            found, met = self.recent.stretch(self.routine, start, stop)
            if not model.learned:
                found.values[:, : max(0, lookout.closed - start)] = np.nan
            traces = windows.score(found.values, start, tables[0])
            evidence = Evidence(self.routine, found, *tables, *traces, met)
            episode, over = (
                self._taught(evidence, model, last)
                if model.learned
                else lookout.review(evidence, lambda *seen: self._passes(*seen, model), last)
            )
            if episode is None:
                return
            over = over or episode.stop - episode.start >= (stop - earliest) // 2
            if not lookout.open:
                self.id = self._id(start + episode.start)
                yield "open", self.id, _described(evidence, episode, True, model)
            lookout.note(episode, start, over)
            if not over:
                return
            yield "close", self.id, _described(evidence, episode, True, model)

    def _passes(self, evidence: Evidence, episode: Episode, model: LandmarkModel) -> bool:
        if episode.stop - episode.start < model.shortest:
            return False
        passed = replace(self.bar, score=HALF_SEEN * self.bar.score).passed_by(episode)
        return _described(evidence, episode, passed, model).stands_out if model.taste else passed

    def _taught(self, evidence: Evidence, model: LandmarkModel, last: bool) -> tuple[Episode | None, bool]:
        """As `Lookout.review`, by what was learned from labels."""
        assert model.learned
        first, lookout = evidence.timeline.first, self.lookout
        episodes = [each for each, passed, _ in model.learned.apply(evidence, 1, model.shortest)[1] if passed]
        episodes = [
            each
            for each in episodes
            if first + each.start >= lookout.closed
            and each.stop > len(evidence.score) - evidence.routine.windows.widths[-1]
        ]
        episode = min(episodes, key=lambda each: each.start, default=None)
        if lookout.open and (episode is None or first + episode.start >= lookout.open[1]):
            return episode_at(evidence, max(0, lookout.open[0] - first), lookout.open[1] - first, 0.0), True
        return episode, bool(
            episode and (last or len(evidence.score) - episode.stop >= settling(evidence, episode))
        )

    def _id(self, step: int, what: str = "landmark") -> str:
        return hashlib.sha256(repr((what, self.recent.timeline.entity, step)).encode()).hexdigest()[:12]

    def _changed(self, moved: Array, days: int, model: LandmarkModel) -> Iterator[News]:
        assert self.routine
        yield from self.finish(model) if self.lookout.open else ()
        recent, names = (
            self.recent,
            [habit.name for habit, hit in zip(self.routine.habits, moved, strict=True) if hit],
        )
        start = recent.weighed - days * self.day
        yield (
            "change",
            self._id(start, "change"),
            (
                int(recent.timeline.clock[recent.weighed - 1 - recent.first])
                - (days * self.day - 1) * recent.timeline.step,
                names,
            ),
        )
        # The first day is partly the old routine. The first lesson is due at once.
        self._learn_from(start + self.day, ((recent.weighed - start) // self.day - 1, *LESSONS[2:]), names)

    def _learn_from(self, start: int, days: tuple[int, ...], channels: list[str]) -> None:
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
        today, doubt = int(timeline.clock[-1] // DAY), 1 + 2 * self.day / timeline.observed.sum()
        habits = [h.before(today).widened(doubt) if h.name in self.learning else h for h in routine.habits]
        self.routine = replace(routine, habits=habits)
        recent.deviations = np.full((len(self.routine.habits), now - recent.first), np.nan, np.float32)
        recent.levels, self.lookout = {}, Lookout(closed=now - 1)
        if not self.lessons:
            self.vigil = Vigil.begin(self.routine, self.day // BLOCKS, now)

    def _relearned(self, timeline: Timeline) -> Routine | None:
        """New habits for the channels that changed. If they are few, the rest of the routine stays."""
        old = self.routine
        kept = [habit for habit in old.habits if habit.name not in self.learning] if old else []
        fitted = Routine.fit(timeline, kept)
        if fitted is None or old is None or not kept:
            return fitted[0] if fitted else None
        new = {habit.name: habit for habit in fitted[0].habits if habit.name in self.learning}
        return replace(old, habits=[new.get(habit.name, habit) for habit in old.habits])


def _described(evidence: Evidence, episode: Episode, stands_out: bool, model: LandmarkModel) -> Moment:
    moment = describe(evidence, episode, stands_out)
    if model.taste:
        model.taste.apply([moment])
    return moment
