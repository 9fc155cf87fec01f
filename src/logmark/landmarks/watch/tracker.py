"""Opening and closing one entity's landmarks, by looks at its recent steps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from logmark.landmarks.baseline.robust import filled
from logmark.landmarks.detectors import first_time, missed, silence, stuck
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.explain.wording import words
from logmark.landmarks.ranking.merge import Episode
from logmark.landmarks.ranking.ranker import THRESHOLD
from logmark.landmarks.results import Moment
from logmark.landmarks.watch.alarms import WHOLE_LOG, Alarm
from logmark.landmarks.watch.clock_change import MovedClock, moved_clock
from logmark.landmarks.watch.events import Event, fields_of, id_of
from logmark.landmarks.watch.looks import Looks, plain_episode, rows_named
from logmark.landmarks.watch.trailing.flags import Flag
from logmark.landmarks.watch.trailing.novelty import COUNTED
from logmark.logs.timeline import DAY, HOUR

ONSET = 3 * HOUR  # whatever else departs from the routine this soon after a landmark began is part of it
WORSE = 1.5  # times as far out as an open landmark has been is a landmark of its own
LAG = 3  # steps; an episode that ended earlier is not what was flagged


@dataclass(frozen=True)
class Tracker(Looks):
    """Steps are counted like `Timeline.first`."""

    def flagged(self, flag: Flag) -> Iterator[Event]:
        """Look at what a trailing test flagged, unless an open landmark accounts for it."""
        if flag.test == "novelty":
            yield from self._first_time(flag)
            return
        if flag.test == "message":
            if self._is_news(flag.test, flag):
                yield self._open_first_time(flag, f"message {flag.text!r}")
            return
        if flag.test == "run":
            self._recognise_faults(flag)
        if self._is_accounted_for(flag):
            return
        if flag.test == "label":  # such a model is costly to ask, so that is done once in a flag's reach
            if flag.now < self.alarms.asked + flag.reach:
                return
            self.alarms.asked = flag.now
        if event := self._look(flag):
            yield event

    def review(self, alarm: Alarm, now: int, last: bool = False) -> Iterator[Event]:
        """Find where an open landmark ends, and close it if that was long enough ago, or if `last`."""
        step = self.history.step
        evidence = self.evidence(now, max(0, now - alarm.start), alarm.rows)
        first, episode = evidence.timeline.first, self.episode_of(alarm, evidence)
        alarm.stop = max(alarm.stop, first + episode.stop if episode else 0)
        if not last and now < alarm.closes_at(alarm.stop, step):
            alarm.looked = now + ((now - alarm.start) // 4 if alarm.stop == now else 0)
            return
        if episode:
            told = max([self.alarms.told_until, *(each.stop for each in self.alarms.before(alarm))])
            earliest = min(alarm.start, max(told, alarm.start - self._onset))
            episode = _from(episode, earliest - first)
            fields = fields_of(self.moment(evidence, replace(episode, stands_out=True)))
            if alarm.fields and first + episode.start >= alarm.opened:
                fields = _followed_by(alarm.fields, fields)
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
                evidence = self.evidence(flag.now, flag.now - alarm.start, alarm.rows)
                if (episode := self.episode_of(alarm, evidence)) and episode.type == stuck.TYPE:
                    alarm.fields = fields_of(self.moment(evidence, episode))

    def _look(self, flag: Flag) -> Event | None:
        evidence, told = self.evidence(flag.now, flag.reach, flag.rows), self.alarms.told_until
        first, steps = evidence.timeline.first, len(evidence.timeline)
        self.discount(evidence, self.alarms.open)
        self.forget_told(evidence, told)
        evidence = replace(evidence, since=max(flag.now - flag.reach - 1, told, first) - first)
        lately = evidence.since if flag.test == "missed" else steps - max(LAG, flag.reach // 16)
        echoes = flag.test == "record" and flag.now - flag.reach < told  # a wide average, after a landmark
        for episode in self.episodes(
            evidence, max(evidence.since, lately), steps, "uncommon" if echoes else flag.test
        ):
            if not (episode.stands_out or self.setup.model.feedback) or self._is_open(evidence, episode):
                continue
            if flag.test == "missed" and all(each.type != missed.TYPE for each in episode.members):
                continue  # whether anything else is a repeat is for the records to say
            episode = _from(episode, max(told, flag.now - 2 * flag.reach - self.history.day) - first)
            moment = self.moment(evidence, episode)
            if not moment.stands_out or (flag.test == "repeat" and not moment.name):
                continue
            if moved := moved_clock(self.running, evidence.residuals, episode, told):
                return self._follow_clock(evidence, episode, moved) if moved.is_sure else None
            return self._open(evidence, episode, moment, flag.now)
        return None

    def _is_accounted_for(self, flag: Flag) -> bool:
        """Whether a flag belongs to an open landmark, which then takes in its channels."""
        alarms, began = self.alarms.open, flag.now - flag.reach
        if flag.test == "run":  # a fault that comes later is told
            last = self.history.between(flag.now - 1, flag.now).values[:, 0]
            if any(row >= 0 and np.isnan(last[row]) for row in flag.rows):  # a dead channel always is
                alarms = [each for each in alarms if each.type == silence.TYPE]
            own = [each.rows for each in alarms if began <= each.start + self._onset]
            own += [each.rows[:1] for each in alarms if each.is_fault]
            return set(flag.rows) <= set(chain(*own))
        if home := next((each for each in alarms if self._takes_in(each, flag)), None):
            home.rows += [row for row in flag.rows if not any(row in each.rows for each in alarms)]
        return bool(home)

    def _takes_in(self, alarm: Alarm, flag: Flag) -> bool:
        """All that comes soon after it was told. Later, what is hardly further out than its channels have
        been since it began, or during the first day, than the landmark's have. A fault takes in only its own
        channels."""
        age = flag.now - alarm.start
        if alarm.is_message:
            return False
        if not alarm.is_fault and (
            flag.now <= max(alarm.start, alarm.opened) + self._onset or alarm.is_taught
        ):
            return True
        own = set(flag.rows) <= set(alarm.rows)
        if not flag.rows or (alarm.is_fault and not own):
            return False
        rows = flag.rows + alarm.rows * (own or age <= self.history.day)
        found = self.running.residuals(self.history.between(alarm.start, flag.now))
        sizes, recent = filled(np.abs(found.values)), -min(flag.reach + LAG, age // 2)
        before = sizes[np.isin(found.rows, rows), :recent].max(initial=0)
        return bool(sizes[np.isin(found.rows, flag.rows), recent:].max(initial=0) < WORSE * before)

    def _is_open(self, evidence: Evidence, episode: Episode) -> bool:
        start, rows = evidence.timeline.first + episode.start, rows_named(evidence, episode)

        def reach(alarm: Alarm) -> int:
            """Neither a fault nor a new level can get worse, so they are told once."""
            once = alarm.is_fault or alarm.type == episode.type == first_time.TYPE
            return alarm.stop if once else alarm.start + self._onset

        return any(
            start <= reach(alarm)
            and set(rows[:1]) <= set(alarm.rows)
            and (episode.type != silence.TYPE or alarm.type == silence.TYPE)
            for alarm in self.alarms.open
        )

    def _first_time(self, flag: Flag) -> Iterator[Event]:
        """A new level needs no null model. A new place does: it takes a stay, which the run lengths see."""
        (row,), code, start = flag.rows, flag.reach, flag.now - 1
        self.novelties.seen[row, code] = start
        spec = self.setup.schema.specs[row]
        if self.history.store.channels[row].kind == "place" or not self._is_news(spec.signal, flag):
            return
        if code == COUNTED:
            yield self._open_first_time(flag, f"{words(spec.signal)} {spec.level!r}")
            return
        evidence = self.evidence(flag.now, 1, flag.rows)
        steps, index = len(evidence.timeline), evidence.residuals.rows.index(row)
        episode = plain_episode(first_time.TYPE, steps - 1, steps, (index,))
        if (moment := self.moment(evidence, episode)).stands_out:
            yield self._open(evidence, episode, moment, flag.now)

    def _is_news(self, column: str, flag: Flag) -> bool:
        """Several new levels, or several new messages, that come together are one landmark."""
        start, is_message = flag.now - 1, flag.test == "message"
        firsts = [each for each in self.alarms.open if each.type == first_time.TYPE]
        if any(each.is_message == is_message and start - each.start <= self._onset for each in firsts):
            return False
        return self.setup.model.direction != "low" and self.novelties.is_news(
            column, start, self.history.step
        )

    def _open_first_time(self, flag: Flag, what: str) -> Event:
        time = int(self.history.between(flag.now - 1, flag.now).clock[0]) - self.history.shift
        fields = {"start": time, "end": time + self.history.step, "peak": time, "score": THRESHOLD}
        told = {"reasons": f"{what} for the first time", "type": first_time.TYPE}
        return self._raise(flag.now - 1, flag.now, list(flag.rows), fields | told, flag.now)

    def _follow_clock(self, evidence: Evidence, episode: Episode, moved: MovedClock) -> Event:
        timeline, way = evidence.timeline, "earlier" if moved.shift > 0 else "later"
        now = timeline.first + len(timeline)
        fields = {
            "start": moved.date * DAY,
            "channels": [evidence.residuals.baselines[index].name for index in episode.members[0].channels],
            "message": f"The routine now runs an hour {way}, as daylight saving began or ended.",
        }
        self.history.move_clock(now, moved.shift)
        self.alarms.told_until = now
        return Event("change", id_of("clock", timeline.entity, moved.date), now, fields)

    def _open(self, evidence: Evidence, episode: Episode, moment: Moment, now: int) -> Event:
        timeline, rows = evidence.timeline, rows_named(evidence, episode)
        named = [] if WHOLE_LOG in rows else [timeline.channels.index(each.channel) for each in moment.clues]
        start, stop = timeline.first + episode.start, timeline.first + episode.stop
        return self._raise(start, stop, list(dict.fromkeys(rows + named)), fields_of(moment), now)

    def _raise(self, start: int, stop: int, rows: list[int], fields: dict[str, Any], now: int) -> Event:
        twin = any(each.start == start for each in self.alarms.open)
        key = id_of(f"landmark of {rows[0]}" if twin else "landmark", self.history.store.entity, start)
        self.alarms.open.append(Alarm(key, start, stop, rows, fields, now, now))
        return Event("open", key, now, fields | {"end": None})


def _followed_by(told: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    """The fields of a landmark whose best episode began only after it was told."""
    reasons = f"{told['reasons']}; then {later['reasons']}"
    return later | {"start": told["start"], "type": told["type"], "reasons": reasons}


def _from(episode: Episode, start: int) -> Episode:
    """Without the steps before `start`, which have been told."""
    start = min(max(episode.start, start), episode.stop - 1)
    return replace(episode, start=start, peak=max(episode.peak, start))
