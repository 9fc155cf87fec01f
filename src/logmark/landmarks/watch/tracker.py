"""Opening and closing one entity's landmarks, by looks at its recent steps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from logmark.landmarks.detectors import deviation, first_time, silence
from logmark.landmarks.detectors.candidate import Candidate
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.explain.reasons import describe
from logmark.landmarks.explain.wording import words
from logmark.landmarks.ranking.merge import Episode
from logmark.landmarks.ranking.ranker import THRESHOLD
from logmark.landmarks.results import Moment
from logmark.landmarks.watch.alarms import FAULTS, WHOLE_LOG, Alarm, Alarms, Setup
from logmark.landmarks.watch.clock_change import clock_shift
from logmark.landmarks.watch.episodes import episodes_since
from logmark.landmarks.watch.events import TIMES, Event, fields_of, id_of
from logmark.landmarks.watch.history import History
from logmark.landmarks.watch.levels import RunningRoutine
from logmark.landmarks.watch.trailing.flags import Flag
from logmark.landmarks.watch.trailing.novelty import COUNTED, Novelties
from logmark.logs.timeline import HOUR

ONSET = 3 * HOUR  # whatever else departs from the routine this soon after a landmark began is part of it
FEWEST_SEEN = 256  # steps in a look
WORSE = 1.5  # times as far out as an open landmark has been is a landmark of its own
STRIKING = 4 * THRESHOLD  # the score that an episode needs if there have been one or two like it
LAG = 3  # steps; an episode that ended earlier is not what was flagged


@dataclass(frozen=True)
class Tracker:
    """Steps are counted like `Timeline.first`. A look at `now` sees the steps before it."""

    setup: Setup
    history: History
    running: RunningRoutine
    alarms: Alarms
    novelties: Novelties

    def flagged(self, flag: Flag) -> Iterator[Event]:
        """Look at what a trailing test flagged, unless an open landmark accounts for it."""
        if flag.test == "novelty":
            yield from self._first_time(flag)
            return
        if flag.test == "run":
            self._recognise_faults(flag)
        if self._is_accounted_for(flag):
            return
        evidence, model = self._evidence(flag.now, flag.reach), self.setup.model
        first, steps = evidence.timeline.first, len(evidence.timeline)
        taught = bool(model.label_model) and flag.test != "run"
        if flag.test != "run" and self._is_more_of_the_same(flag, evidence):
            return
        self._discount(evidence, self.alarms.open)
        since = max(flag.now - flag.reach - 1, self.alarms.told_until, first) - first
        until = max(since, steps - max(LAG, flag.reach // 16))
        for episode in self._episodes(evidence, since, until, taught):
            if not (episode.stands_out or model.feedback) or self._is_open(evidence, episode):
                continue
            earliest = flag.now - 2 * flag.reach - self.history.day
            episode = _from(episode, max(self.alarms.told_until, earliest) - first)
            moment = self._moment(evidence, episode)
            least = {"uncommon": STRIKING, "repeat": np.inf}.get(flag.test, 0)
            if moment.stands_out and (moment.score >= least or taught or moment.name):
                yield self._clock_changed(evidence, episode) or self._open(
                    evidence, episode, moment, flag.now
                )
                return

    def review(self, alarm: Alarm, now: int, last: bool = False) -> Iterator[Event]:
        """Find where an open landmark ends, and close it if that was long enough ago, or if `last`."""
        step = self.history.step
        evidence = self._evidence(now, max(0, now - alarm.start))
        first, episode = evidence.timeline.first, self._episode_of(alarm, evidence)
        alarm.stop = max(alarm.stop, first + episode.stop if episode else 0)
        if not last and now < alarm.closes_at(alarm.stop, step):
            alarm.looked = now + ((now - alarm.start) // 4 if alarm.stop == now else 0)
            return
        if episode:
            earliest = min(alarm.start, max(self.alarms.told_until, alarm.start - self._onset))
            episode = _from(episode, earliest - first)
            fields = fields_of(self._moment(evidence, replace(episode, stands_out=True)))
            alarm.fields = fields | {"score": max(fields["score"], alarm.fields.get("score", 0))}
        if not episode or alarm.start < first:
            steps = np.array([alarm.start, max(alarm.start + 1, min(alarm.stop, now))]) - now + 1
            start, end = (evidence.timeline.clock[-1] - self.history.shift + steps * step).tolist()
            alarm.fields |= {"start": start, "end": end}
        self.alarms.open.remove(alarm)
        self.alarms.told_until = max(self.alarms.told_until, min(alarm.stop, now))
        yield Event("close", alarm.id, now, alarm.fields)

    @property
    def _onset(self) -> int:
        return max(6, ONSET // self.history.step)

    def _recognise_faults(self, flag: Flag) -> None:
        """A landmark that opened as a deviation may turn out to be a stuck value. Zero stays an outage."""
        for alarm in self.alarms.open:
            row = alarm.rows[0]
            if (
                row in flag.rows
                and not alarm.is_fault
                and self.history.between(flag.now - 1, flag.now).values[row, 0]
            ):
                evidence = self._evidence(flag.now, flag.now - alarm.start)
                if (episode := self._episode_of(alarm, evidence)) and episode.type in FAULTS:
                    alarm.fields = fields_of(self._moment(evidence, episode))

    def _is_accounted_for(self, flag: Flag) -> bool:
        """A landmark that has just begun takes in the channels that follow it."""
        rows, taken = flag.rows, {row for each in self.alarms.open for row in each.rows}
        for alarm in self.alarms.open:
            young = not alarm.is_fault and (flag.now - alarm.start <= self._onset or alarm.is_taught)
            if young and flag.test != "run":
                alarm.rows += [row for row in rows if row not in taken]
                return True
            if flag.test == "run":
                rows = [row for row in rows if row not in alarm.rows]
        return flag.test == "run" and not rows

    def _evidence(self, now: int, reach: int) -> Evidence:
        seen = min(max(self.history.day, FEWEST_SEEN) + 2 * reach, self.history.kept)
        timeline = self.history.between(now - seen, now)
        met = [
            (timeline.channels[row].name, code)
            for (row, code), at in self.novelties.seen.items()
            if at < timeline.first
        ]
        calibrations = self.running.calibrations(timeline.step)
        return Evidence(
            self.running.residuals(timeline), self.setup.model.direction, calibrations, frozenset(met)
        )

    def _episodes(self, evidence: Evidence, since: int, until: int, taught: bool) -> list[Episode]:
        model = self.setup.model
        if np.isnan(evidence.residuals.values).all():
            return []
        if taught and model.label_model:
            return [
                each
                for each, _ in model.label_model.apply(evidence, 1, model.min_steps)[1]
                if each.stop > since
            ]
        return episodes_since(evidence, since, until, model.min_steps, self.setup.sensitivity)

    def _episode_of(self, alarm: Alarm, evidence: Evidence) -> Episode | None:
        """The best episode where an open landmark lies, without the channels of the others."""
        found, first = evidence.residuals, evidence.timeline.first
        if alarm.rows[0] not in (*found.rows, WHOLE_LOG):
            return None
        others = [row for each in self.alarms.open for row in each.rows if row not in alarm.rows]
        hidden = np.isin(found.rows, others)
        found.values[hidden] = found.despiked[hidden] = np.nan
        self._discount(evidence, [each for each in self.alarms.open if each.start < alarm.start])
        start, stop, silent = max(alarm.start - first, 0), alarm.stop - first, alarm.type == silence.TYPE
        matches = [
            each
            for each in self._episodes(evidence, start, start, alarm.is_taught)
            if each.start < stop
            and (each.type == silence.TYPE) == silent
            and _concerns(evidence, each, alarm.rows)
        ]
        if matches:  # a short episode inside a long landmark is not that landmark
            return max(
                matches, key=lambda each: 2 * (min(each.stop, stop) - max(each.start, start)) >= stop - start
            )
        # A landmark from an older checkpoint has not been described yet.
        return None if alarm.fields else _plain(deviation.TYPE, start, stop, ())

    def _is_more_of_the_same(self, flag: Flag, evidence: Evidence) -> bool:
        """Whether each flagged channel is in an open landmark, and hardly further out than before."""
        found, same = evidence.residuals, set()
        for alarm in self.alarms.open:
            start, recent = max(alarm.start - found.timeline.first, 0), -flag.reach - LAG
            for row in set(flag.rows) & set(alarm.rows):
                sizes = np.nan_to_num(np.abs(found.values[found.rows.index(row), start:]))
                same |= {row} if sizes[recent:].max() < WORSE * sizes[:recent].max(initial=0) else set()
        return bool(same) and same == set(flag.rows)

    def _discount(self, evidence: Evidence, alarms: list[Alarm]) -> None:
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

    def _is_open(self, evidence: Evidence, episode: Episode) -> bool:
        start, rows = evidence.timeline.first + episode.start, _rows(evidence, episode)
        return any(
            start <= (alarm.stop if alarm.is_fault else alarm.start + self._onset)
            and set(rows[:1]) <= set(alarm.rows)
            for alarm in self.alarms.open
        )

    def _first_time(self, flag: Flag) -> Iterator[Event]:
        """A new level needs no null model. A new place does: it takes a stay, which the run lengths see."""
        (row,), code, start = flag.rows, flag.reach, flag.now - 1
        self.novelties.seen[row, code] = start
        spec, step = self.setup.schema.specs[row], self.history.step
        if self.history.store.channels[row].kind == "place" or self.setup.model.direction == "low":
            return
        if any(
            each.type == first_time.TYPE and start - each.start <= self._onset for each in self.alarms.open
        ):
            return
        if not self.novelties.is_news(spec.signal, start, step):
            return
        if code == COUNTED:
            time = int(self.history.between(start, flag.now).clock[0]) - self.history.shift
            fields = {"start": time, "end": time + step, "peak": time, "score": THRESHOLD}
            reasons = f"{words(spec.signal)} {spec.level!r} for the first time"
            yield self._raise(
                start, flag.now, [row], fields | {"reasons": reasons, "type": first_time.TYPE}, flag.now
            )
            return
        evidence = self._evidence(flag.now, 1)
        steps, index = len(evidence.timeline), evidence.residuals.rows.index(row)
        episode = _plain(first_time.TYPE, steps - 1, steps, (index,))
        if (moment := self._moment(evidence, episode)).stands_out:
            yield self._open(evidence, episode, moment, flag.now)

    def _clock_changed(self, evidence: Evidence, episode: Episode) -> Event | None:
        timeline, channels = evidence.timeline, episode.members[0].channels
        if not (shift := clock_shift(self.running, evidence.residuals, episode.start, channels)):
            return None
        now, way = timeline.first + len(timeline), "earlier" if shift > 0 else "later"
        fields = {
            "start": int(timeline.clock[episode.start]) - self.history.shift,
            "channels": [evidence.residuals.baselines[index].name for index in channels],
            "message": f"The routine now runs an hour {way}, as daylight saving began or ended.",
        }
        self.history.move_clock(now, shift)
        self.alarms.told_until = now
        return Event("change", id_of("change", timeline.entity, timeline.first + episode.start), now, fields)

    def _open(self, evidence: Evidence, episode: Episode, moment: Moment, now: int) -> Event:
        timeline, rows = evidence.timeline, _rows(evidence, episode)
        named = [] if WHOLE_LOG in rows else [timeline.channels.index(each.channel) for each in moment.clues]
        start, stop = timeline.first + episode.start, timeline.first + episode.stop
        return self._raise(start, stop, list(dict.fromkeys(rows + named)), fields_of(moment), now)

    def _raise(self, start: int, stop: int, rows: list[int], fields: dict[str, Any], now: int) -> Event:
        twin = any(each.start == start for each in self.alarms.open)
        key = id_of(f"landmark of {rows[0]}" if twin else "landmark", self.history.store.entity, start)
        self.alarms.open.append(Alarm(key, start, stop, rows, fields, now))
        return Event("open", key, now, fields | {"end": None})

    def _moment(self, evidence: Evidence, episode: Episode) -> Moment:
        model = self.setup.model
        taught = model.label_model if episode.type == "learned" else None
        moment = describe(evidence, episode, taught.explain(evidence, episode) if taught else ())
        moment = replace(moment, **{key: getattr(moment, key) - self.history.shift for key in TIMES})
        if model.feedback:
            model.feedback.apply([moment])
        return moment


def _plain(kind: str, start: int, stop: int, channels: tuple[int, ...]) -> Episode:
    return Episode(
        start, stop, [Candidate(kind, start, stop, channels, 0.0, alone=True)], start, THRESHOLD, True
    )


def _from(episode: Episode, start: int) -> Episode:
    """Without the steps before `start`, which have been told."""
    start = min(max(episode.start, start), episode.stop - 1)
    return replace(episode, start=start, peak=max(episode.peak, start))


def _rows(evidence: Evidence, episode: Episode) -> list[int]:
    """The channels that an episode's detector names; none under labels."""
    rows = [evidence.residuals.rows[index] for index in episode.members[0].channels]
    return rows or [WHOLE_LOG] * (episode.type == silence.TYPE)


def _concerns(evidence: Evidence, episode: Episode, rows: list[int]) -> bool:
    named = _rows(evidence, episode)
    return not named or not set(named).isdisjoint(rows)
