"""Looks at one entity's recent steps: their evidence, their episodes, and how those are told."""

from dataclasses import dataclass, replace

import numpy as np

from logmark.landmarks import settings
from logmark.landmarks.detectors import DETECTORS, absence, deviation, first_time, outage, silence, stuck
from logmark.landmarks.detectors.candidate import Candidate
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.explain.reasons import describe
from logmark.landmarks.ranking.merge import Episode
from logmark.landmarks.ranking.ranker import THRESHOLD
from logmark.landmarks.results import LEARNED, Moment
from logmark.landmarks.watch.alarms import WHOLE_LOG, Alarm, Alarms, Setup
from logmark.landmarks.watch.episodes import episodes_at, learned_episodes
from logmark.landmarks.watch.events import TIMES
from logmark.landmarks.watch.history import History
from logmark.landmarks.watch.levels import RunningRoutine
from logmark.landmarks.watch.trailing.flags import Test
from logmark.landmarks.watch.trailing.novelty import Novelties

RUNS = (silence.TYPE, first_time.TYPE, absence.TYPE, outage.TYPE, stuck.TYPE)
ORDINARY = 2.0  # scales
FEWEST_SEEN = 256  # steps in a look


@dataclass(frozen=True)
class Looks:
    """A look at the step `now`, counted like `Timeline.first`, sees the steps before it."""

    setup: Setup
    history: History
    running: RunningRoutine
    alarms: Alarms
    novelties: Novelties

    def evidence(self, now: int, reach: int, rows: list[int]) -> Evidence:
        """The last day or so. Detectors of one channel search only `rows`."""
        seen = min(max(self.history.day, FEWEST_SEEN) + 2 * reach, self.history.kept)
        timeline = self.history.between(now - seen, now)
        met = [
            (timeline.channels[row].name, code)
            for (row, code), at in self.novelties.seen.items()
            if at < timeline.first
        ]
        found, calibrations = self.running.residuals(timeline), self.running.calibrations(timeline.step)
        only = frozenset(index for index, row in enumerate(found.rows) if row in rows) if rows else None
        return Evidence(found, self.setup.model.direction, calibrations, frozenset(met), only)

    def episodes(self, evidence: Evidence, start: int, stop: int, test: Test) -> list[Episode]:
        """A run is judged by the detectors of runs alone, which takes half the time."""
        if np.isnan(evidence.residuals.values).all():
            return []
        model = self.setup.model
        if test == "label":
            return learned_episodes(evidence, model)
        steps, types = range(start, stop), RUNS if test == "run" else DETECTORS
        return episodes_at(evidence, steps, model.min_steps, types, self.setup.sensitivity, test == "record")

    def episode_of(self, alarm: Alarm, evidence: Evidence) -> Episode | None:
        """The best episode where an open landmark lies, without the channels of the others."""
        found, first = evidence.residuals, evidence.timeline.first
        if alarm.rows[0] not in (*found.rows, WHOLE_LOG):
            return None
        others = [row for each in self.alarms.open for row in each.rows if row not in alarm.rows]
        hidden = np.isin(found.rows, others) & (alarm.rows[0] != WHOLE_LOG)
        found.values[hidden] = found.despiked[hidden] = np.nan
        self.discount(evidence, self.alarms.before(alarm))
        self.forget_told(evidence, min(self.alarms.told_until, alarm.start))
        start, stop, silent = max(alarm.start - first, 0), alarm.stop - first, alarm.type == silence.TYPE
        evidence = replace(evidence, since=start)

        def concerning(test: Test) -> list[Episode]:
            own = (
                each
                for each in self.episodes(evidence, start, stop, test)
                if (each.type == silence.TYPE) == silent
                and not self.alarms.belongs_to_another(alarm, first + each.start, first + each.stop)
            )
            return [each for each in own if _concerns(evidence, each, alarm.rows)]

        runs = concerning("run") if alarm.type in RUNS else []
        whole = [
            each
            for each in runs
            if each.type == alarm.type and each.length >= settings.MOSTLY * (stop - start)
        ]
        matches = whole or concerning("label" if alarm.is_taught else "uncommon")
        if matches:  # a short episode inside a long landmark is not that landmark
            return max(
                matches, key=lambda each: 2 * (min(each.stop, stop) - max(each.start, start)) >= stop - start
            )
        # A landmark from an older checkpoint has not been described yet.
        return None if alarm.fields else plain_episode(deviation.TYPE, start, stop, ())

    def discount(self, evidence: Evidence, alarms: list[Alarm]) -> None:
        """Take each landmark's level off its channels, so that what happens on top of it is seen."""
        found = evidence.residuals
        for alarm in alarms:
            start = max(alarm.start - found.timeline.first, 0)
            for index in np.flatnonzero(np.isin(found.rows, alarm.rows)):
                own = found.despiked[index, start:]
                if len(held := own[~np.isnan(own)]):
                    level = np.median(held)
                    for each in found.values[index, start:], own:
                        each -= each.clip(min(level, 0), max(level, 0))

    def forget_told(self, evidence: Evidence, until: int) -> None:
        """Make the steps of closed landmarks ordinary, so that they lend no score to the noise after them."""
        told = slice(max(until - evidence.timeline.first, 0))
        for each in evidence.residuals.values, evidence.residuals.despiked:
            each[:, told] = each[:, told].clip(-ORDINARY, ORDINARY)

    def moment(self, evidence: Evidence, episode: Episode) -> Moment:
        model = self.setup.model
        taught = model.label_model if episode.type == LEARNED else None
        moment = describe(evidence, episode, taught.explain(evidence, episode) if taught else ())
        moment = replace(moment, **{key: getattr(moment, key) - self.history.shift for key in TIMES})
        if model.feedback:
            model.feedback.apply([moment])
        return moment


def plain_episode(kind: str, start: int, stop: int, channels: tuple[int, ...]) -> Episode:
    return Episode(
        start, stop, [Candidate(kind, start, stop, channels, 0.0, alone=True)], start, THRESHOLD, True
    )


def rows_named(evidence: Evidence, episode: Episode) -> list[int]:
    """The channels that an episode's detector names; none under labels."""
    rows = [evidence.residuals.rows[index] for index in episode.members[0].channels]
    return rows or [WHOLE_LOG] * (episode.type == silence.TYPE)


def _concerns(evidence: Evidence, episode: Episode, rows: list[int]) -> bool:
    named = rows_named(evidence, episode)
    return not named or not set(named).isdisjoint(rows)
