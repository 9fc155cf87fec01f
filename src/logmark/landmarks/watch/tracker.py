"""Tracking episodes through new steps, and raising an event as each landmark opens and closes."""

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
from logmark.landmarks.watch.buffer import StepBuffer, slice_steps
from logmark.landmarks.watch.drift import BLOCKS, LATELY
from logmark.landmarks.watch.prefilter import prefilter
from logmark.landmarks.watch.trigger import SOONEST, Trigger, settled

CAUSAL_SCORE_RATIO = 0.8  # long windows do not yet hold what follows an episode, so it scores about this much
MOST_KEPT = 2**18  # steps


class Event(NamedTuple):
    what: str  # "open", "close" or "change"
    id: str
    body: Any  # a Moment; for a change, its time and channels


def id_of(what: str, entity: str | None, step: int) -> str:
    return hashlib.sha256(repr((what, entity, step)).encode()).hexdigest()[:12]


def horizon(routine: Routine) -> int:
    """How many steps back a check may reach."""
    longest = int(routine.windows.widths[-1])
    return max(min((REACH + 4) * longest, MOST_KEPT), 6 * longest)


@dataclass(frozen=True)
class EpisodeTracker:
    """Segments the buffer when `trigger` says, and records there which landmarks open and close."""

    model: LandmarkModel
    routine: Routine
    threshold: Bar
    buffer: StepBuffer
    trigger: Trigger
    allowed: Array
    stale: Array  # the channels that have been abnormal for days
    allowances: Allowances

    @property
    def longest(self) -> int:
        return int(self.routine.windows.widths[-1])

    def run(self, start: int, stop: int) -> Iterator[Event]:
        step = self.buffer.timeline.step
        if self.model.label_model:  # what was taught need not be unusual, so look at a steady pace
            pace = max(1, 3 * SOONEST // step)
            checks: Iterable[int] = range(-(-start // pace) * pace, stop, pace)
        else:
            back = max(self.buffer.first, start - 2 * self.longest)
            urgency = self.trigger.urgency(self._heights(back, stop)[start - back :])
            checks = self.trigger.checks(urgency, start, step, self.longest)
        for now in checks:
            yield from self.check(now + 1)

    def check(self, stop: int, *, last: bool = False) -> Iterator[Event]:
        """Cut the steps before `stop` into episodes. `last` closes what is open."""
        trigger = self.trigger
        while True:
            evidence = self._evidence(stop)
            first = evidence.timeline.first
            if self.model.label_model:
                episode, over = self._review_supervised(evidence, last)
            else:
                episode, over = trigger.review(evidence, self._passes, last)
            if episode is None:
                return
            if not trigger.open:
                trigger.id = id_of("landmark", evidence.timeline.entity, first + episode.start)
                yield Event("open", trigger.id, self._described(evidence, episode, True))
            over = over or episode.stop - episode.start >= horizon(self.routine) // 2
            trigger.note(episode, first, over)
            if not over:
                return
            yield Event("close", trigger.id, self._described(evidence, episode, True))

    def _heights(self, start: int, stop: int) -> Array:
        """Per step, from the past alone: 1 or more where a landmark may be under way."""
        values, timeline = self.buffer.values(start, stop), slice_steps(self.buffer.timeline, start, stop)
        slots = Calendar.of(timeline.clock, timeline.step).slot
        residuals = values * self.allowances.unfloored.take(slots, axis=1)
        flagged = prefilter(self.routine, residuals, start, self.allowed, self.threshold.surprise)
        score, _ = self.routine.windows.score(values, start, self.allowed, centred=False)
        mark = max(self.routine.high_score, CAUSAL_SCORE_RATIO**2 * self.threshold.score)
        return np.asarray(np.maximum(score / mark, flagged, dtype=float))

    def _evidence(self, stop: int) -> Evidence:
        begun = self.trigger.open[0] if self.trigger.open else stop - self.longest
        start = max(self.buffer.first, stop - horizon(self.routine), begun - 2 * self.longest)
        found, seen_categories = self.buffer.stretch(self.routine, start, stop)
        if not self.model.label_model:  # a closed landmark must not lift the score of what follows it
            found.values[:, : max(0, self.trigger.closed_until - start)] = np.nan
        # A channel that stays abnormal is not reported again after its first landmark.
        lately = LATELY * BLOCKS * block_steps(found.timeline.step)
        told = not self.trigger.open and stop - self.trigger.closed_until < lately
        allowed = self.allowed * ~self.stale if told else self.allowed
        traces = self.routine.windows.score(found.values, start, allowed)
        return Evidence(self.routine, found, allowed, self.allowances, *traces, seen_categories)

    def _passes(self, evidence: Evidence, episode: Episode) -> bool:
        if episode.stop - episode.start < self.model.min_steps:
            return False
        passed = replace(self.threshold, score=CAUSAL_SCORE_RATIO * self.threshold.score).passed_by(episode)
        return self._described(evidence, episode, passed).stands_out if self.model.feedback else passed

    def _review_supervised(self, evidence: Evidence, last: bool) -> tuple[Episode | None, bool]:
        """As `Trigger.review`, by what was learned from labels."""
        assert self.model.label_model
        first, trigger, steps = evidence.timeline.first, self.trigger, len(evidence.score)
        probability, judged = self.model.label_model.apply(evidence, 1, self.model.min_steps)
        since = trigger.open[0] - first if trigger.open else steps - self.longest
        fresh = [
            e
            for e, passed, _ in judged
            if passed and first + e.start >= trigger.closed_until and e.stop > since
        ]
        episode = min(fresh, key=lambda each: each.start, default=None)
        if trigger.open and (episode is None or first + episode.start >= trigger.open[1]):
            start, stop = max(0, trigger.open[0] - first), trigger.open[1] - first
            return episode_at(evidence, start, stop, float(np.nanmax(probability[start:stop]))), True
        return episode, episode is not None and (last or settled(evidence, episode))

    def _described(self, evidence: Evidence, episode: Episode, stands_out: bool) -> Moment:
        channels = self.model.label_model.explain(evidence, episode) if self.model.label_model else ()
        moment = describe(evidence, episode, stands_out, channels)
        if self.model.feedback:
            self.model.feedback.apply([moment])
        return moment
