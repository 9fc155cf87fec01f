"""Going through new steps under one routine, and telling which landmarks open and close."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.baseline.calendar import Calendar
from logmark.landmarks.baseline.routine import Routine, block_steps
from logmark.landmarks.explain.reasons import describe
from logmark.landmarks.landmark_model import LandmarkModel
from logmark.landmarks.results import Moment
from logmark.landmarks.scoring.scores import Allowances, Evidence
from logmark.landmarks.scoring.threshold import Bar
from logmark.landmarks.segmentation.episodes import REACH, Episode, episode_at
from logmark.landmarks.watch.buffer import Recent, part
from logmark.landmarks.watch.drift import BLOCKS, LATELY
from logmark.landmarks.watch.hints import hints
from logmark.landmarks.watch.trigger import SOONEST, Lookout, settled

HALF_SEEN = 0.8  # long windows do not yet hold what follows an episode, so it scores about this much
MOST_KEPT = 2**18  # steps


class News(NamedTuple):
    what: str  # "open", "close" or "change"
    id: str
    body: Any  # a Moment; for a change, its time and channels


def id_of(what: str, entity: str | None, step: int) -> str:
    return hashlib.sha256(repr((what, entity, step)).encode()).hexdigest()[:12]


def horizon(routine: Routine) -> int:
    """How many steps back a look may reach."""
    longest = int(routine.windows.widths[-1])
    return max(min((REACH + 4) * longest, MOST_KEPT), 6 * longest)


@dataclass(frozen=True)
class Scan:
    """Steps are counted like `Timeline.first`. It moves the `lookout` on."""

    model: LandmarkModel
    routine: Routine
    bar: Bar
    recent: Recent
    lookout: Lookout
    allowed: Array
    stale: Array  # the habits that have been off for days
    allowances: Allowances

    @property
    def longest(self) -> int:
        return int(self.routine.windows.widths[-1])

    def run(self, start: int, stop: int) -> Iterator[News]:
        step = self.recent.timeline.step
        if self.model.label_model:  # what was taught need not be unusual, so look at a steady pace
            pace = max(1, 3 * SOONEST // step)
            looks: Iterable[int] = range(-(-start // pace) * pace, stop, pace)
        else:
            back = max(self.recent.first, start - 2 * self.longest)
            urgency = self.lookout.urgency(self._heights(back, stop)[start - back :])
            looks = self.lookout.looks(urgency, start, step, self.longest)
        for now in looks:
            yield from self.look(now + 1)

    def look(self, stop: int, *, last: bool = False) -> Iterator[News]:
        """Cut the steps before `stop` into episodes. `last` closes what is open."""
        lookout = self.lookout
        while True:
            evidence = self._evidence(stop)
            first = evidence.timeline.first
            if self.model.label_model:
                episode, over = self._taught(evidence, last)
            else:
                episode, over = lookout.review(evidence, self._passes, last)
            if episode is None:
                return
            if not lookout.open:
                lookout.id = id_of("landmark", evidence.timeline.entity, first + episode.start)
                yield News("open", lookout.id, self._described(evidence, episode, True))
            over = over or episode.stop - episode.start >= horizon(self.routine) // 2
            lookout.note(episode, first, over)
            if not over:
                return
            yield News("close", lookout.id, self._described(evidence, episode, True))

    def _heights(self, start: int, stop: int) -> Array:
        """Per step, from the past alone: 1 or more where a landmark may be under way."""
        values, timeline = self.recent.values(start, stop), part(self.recent.timeline, start, stop)
        slots = Calendar.of(timeline.clock, timeline.step).slot
        residuals = values * self.allowances.unfloored.take(slots, axis=1)
        hinted = hints(self.routine, residuals, start, self.allowed, self.bar.surprise)
        score, _ = self.routine.windows.score(values, start, self.allowed, centred=False)
        mark = max(self.routine.high_score, HALF_SEEN**2 * self.bar.score)
        return np.asarray(np.maximum(score / mark, hinted, dtype=float))

    def _evidence(self, stop: int) -> Evidence:
        begun = self.lookout.open[0] if self.lookout.open else stop - self.longest
        start = max(self.recent.first, stop - horizon(self.routine), begun - 2 * self.longest)
        found, met = self.recent.stretch(self.routine, start, stop)
        if not self.model.label_model:  # a closed landmark must not lift the score of what follows it
            found.values[:, : max(0, self.lookout.closed - start)] = np.nan
        # Once a landmark has told of it, a habit that stays off is no news.
        lately = LATELY * BLOCKS * block_steps(found.timeline.step)
        told = not self.lookout.open and stop - self.lookout.closed < lately
        allowed = self.allowed * ~self.stale if told else self.allowed
        traces = self.routine.windows.score(found.values, start, allowed)
        return Evidence(self.routine, found, allowed, self.allowances, *traces, met)

    def _passes(self, evidence: Evidence, episode: Episode) -> bool:
        if episode.stop - episode.start < self.model.min_steps:
            return False
        passed = replace(self.bar, score=HALF_SEEN * self.bar.score).passed_by(episode)
        return self._described(evidence, episode, passed).stands_out if self.model.feedback else passed

    def _taught(self, evidence: Evidence, last: bool) -> tuple[Episode | None, bool]:
        """As `Lookout.review`, by what was learned from labels."""
        assert self.model.label_model
        first, lookout, steps = evidence.timeline.first, self.lookout, len(evidence.score)
        probability, judged = self.model.label_model.apply(evidence, 1, self.model.min_steps)
        since = lookout.open[0] - first if lookout.open else steps - self.longest
        fresh = [
            e for e, passed, _ in judged if passed and first + e.start >= lookout.closed and e.stop > since
        ]
        episode = min(fresh, key=lambda each: each.start, default=None)
        if lookout.open and (episode is None or first + episode.start >= lookout.open[1]):
            start, stop = max(0, lookout.open[0] - first), lookout.open[1] - first
            return episode_at(evidence, start, stop, float(np.nanmax(probability[start:stop]))), True
        return episode, episode is not None and (last or settled(evidence, episode))

    def _described(self, evidence: Evidence, episode: Episode, stands_out: bool) -> Moment:
        telling = self.model.label_model.explain(evidence, episode) if self.model.label_model else ()
        moment = describe(evidence, episode, stands_out, telling)
        if self.model.feedback:
            self.model.feedback.apply([moment])
        return moment
