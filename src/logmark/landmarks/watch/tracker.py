"""Matching the episodes of each look to the landmarks that are open, and raising their events."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from logmark.landmarks.detectors import deviation
from logmark.landmarks.detectors.candidate import Candidate
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.explain.reasons import describe
from logmark.landmarks.landmark_model import LandmarkModel
from logmark.landmarks.ranking.merge import Episode
from logmark.landmarks.ranking.selection import find_episodes
from logmark.landmarks.results import Moment
from logmark.logs.timeline import HOUR, MINUTE

WANTED = 20  # episodes of one look


class Event(NamedTuple):
    what: str  # "open", "close" or "change"
    id: str
    body: Any  # a Moment; for a change, its time and channels


def id_of(what: str, entity: str | None, step: int) -> str:
    return hashlib.sha256(repr((what, entity, step)).encode()).hexdigest()[:12]


@dataclass
class Alarm:
    """An open landmark. Steps are counted like `Timeline.first`."""

    id: str
    start: int
    stop: int

    def closes_at(self, step: int) -> int:
        """When it will have been calm for as long as it lasted, within bounds."""
        return self.stop + max(2, 30 * MINUTE // step, min(self.stop - self.start, 16 * HOUR // step))


@dataclass
class Tracker:
    told_until: int  # no landmark that starts before this step is opened
    alarms: list[Alarm] = field(default_factory=list)

    def look(self, evidence: Evidence, model: LandmarkModel, last: bool) -> Iterator[Event]:
        """Run the finder on the recent steps. `last` closes what is open."""
        first, step = evidence.timeline.first, evidence.timeline.step
        now = first + len(evidence.timeline)
        if model.label_model:
            episodes = [each for each, _ in model.label_model.apply(evidence, WANTED, model.min_steps)[1]]
        else:
            episodes = find_episodes(evidence, WANTED, model.min_steps)
        for each in episodes:
            start, stop = first + each.start, first + each.stop
            fresh = start >= self.told_until and not any(
                a.start < stop and start <= a.stop for a in self.alarms
            )
            if fresh and each.stands_out and (moment := _moment(evidence, each, model)).stands_out:
                self.alarms.append(Alarm(id_of("landmark", evidence.timeline.entity, start), start, stop))
                yield Event("open", self.alarms[-1].id, moment)
        for alarm in list(self.alarms):
            start, stop = max(0, alarm.start - first), max(1, alarm.stop - first)
            own = next((each for each in episodes if each.start < stop and start < each.stop), None)
            own = own or Episode(start, stop, [Candidate(deviation.TYPE, start, stop, (), 0.0)], start)
            alarm.stop = first + own.stop
            if last or now >= alarm.closes_at(step):
                self.alarms.remove(alarm)
                self.told_until = max(self.told_until, alarm.stop)
                yield Event("close", alarm.id, _moment(evidence, replace(own, stands_out=True), model))


def _moment(evidence: Evidence, episode: Episode, model: LandmarkModel) -> Moment:
    moment = describe(
        evidence, episode, model.label_model.explain(evidence, episode) if model.label_model else ()
    )
    if model.feedback:
        model.feedback.apply([moment])
    return moment
