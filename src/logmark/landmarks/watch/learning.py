"""When a stream's routine is fitted again, and to which steps."""

from dataclasses import dataclass, field, replace

import numpy as np

from logmark.landmarks import settings
from logmark.landmarks.baseline.calendar import Calendar
from logmark.landmarks.baseline.channel import ChannelBaseline
from logmark.landmarks.baseline.residuals import Residuals
from logmark.landmarks.baseline.robust import robust_scale
from logmark.landmarks.evidence import Direction, Evidence, Routine
from logmark.landmarks.ranking.selection import find_episodes
from logmark.landmarks.watch.history import History
from logmark.landmarks.watch.levels import RunningRoutine

FITS = (0.75, 1.15)  # the scale of residuals under a routine that still fits
FIRST_FIT = 2048  # steps, or two days if that is sooner


@dataclass
class Learning:
    """A baseline is replaced once the history holds as many steps of its channel as it was learned from.

    That is tried whenever the stream's age has doubled, and at least once in each length of the history.
    """

    began: int  # the step of the stream's start, or of its last change
    due: int
    learned: dict[str, int] = field(default_factory=dict)  # by channel: from how many steps
    since: dict[str, int] = field(default_factory=dict)  # by channel: the step of its last change

    @classmethod
    def begin(cls, history: History, routine: Routine | None) -> "Learning":
        first = max(min(2 * history.day, FIRST_FIT), 2 * settings.FEWEST_STEPS)
        if routine is None:
            return cls(history.first, history.first + first)
        steps = routine.calibrations.get("steps")
        learned = {b.name: int(steps or len(b.recent_dates) * b.full_day) for b in routine.baselines}
        return cls(history.first, history.first + (min(steps, history.kept) if steps else first), learned)

    def restart(self, names: list[str], start: int) -> None:
        """Forget what some channels did before a step."""
        self.began = start
        self.learned |= dict.fromkeys(names, 0)
        self.since |= dict.fromkeys(names, start)

    def postpone(self, history: History, now: int) -> None:
        self.due = now + min(max(now - self.began, history.day), history.kept)

    def is_current(self, history: History, now: int, running: RunningRoutine) -> bool:
        """Whether the routine is of numbers alone, was learned from much, and still fits the history."""
        timeline = history.between(now - history.kept, now)
        if len(timeline) < history.kept or any(
            2 * self.learned.get(each.name, 0) < history.kept or each.levels for each in timeline.channels
        ):
            return False
        sample = running.residuals(timeline).values[:, :: len(timeline) // 10_007 + 1]
        return all(FITS[0] < robust_scale(each) < FITS[1] for each in sample)

    def refit(
        self, history: History, now: int, old: Routine | None, direction: Direction, firsts: dict[str, int]
    ) -> Evidence | None:
        """The history under a new routine, with its calibrations. None if the old one stays.

        `firsts` has the step from which each of some channels exists.
        """
        timeline = history.between(now - history.kept, now)
        timeline = replace(timeline, values=timeline.values.copy())
        calendar, fitted = Calendar.of(timeline.clock, timeline.step), {}
        for channel, values in zip(timeline.channels, timeline.values, strict=True):
            values[: max(0, (firsts | self.since).get(channel.name, timeline.first) - timeline.first)] = (
                np.nan
            )
            count, learned = int(np.count_nonzero(~np.isnan(values))), self.learned.get(channel.name, 0)
            if count >= max(0.9 * learned, settings.FEWEST_STEPS) and (
                baseline := ChannelBaseline.fit(channel, values, calendar)
            ):
                fitted[channel.name], self.learned[channel.name] = baseline, count
        calibrated = max(old.calibrations.get("steps", 0), settings.FEWEST_STEPS) if old else np.inf
        if not fitted and timeline.observed.sum() <= calibrated:
            return None
        baselines = {each.name: each for each in (old.baselines if old else ())} | fitted
        found = Residuals.of(timeline, list(baselines.values()), calendar)
        pairs = zip(found.baselines, found.trends, strict=True)
        found = replace(found, baselines=[each.remembering(trend, calendar) for each, trend in pairs])
        evidence = Evidence(found, direction, {})
        find_episodes(evidence, 1)  # which fits every calibration
        return evidence
