"""A routine that follows a stream: each day's level and gain come from the days before it."""

from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks import settings
from logmark.landmarks.baseline.calendar import Calendar
from logmark.landmarks.baseline.residuals import Residuals, fill_residuals, rows_of
from logmark.landmarks.baseline.trend import LONGEST_WINDOW, Sums, Trend, follow_past, piece_sums
from logmark.landmarks.detectors import silence
from logmark.landmarks.evidence import Evidence, Routine
from logmark.landmarks.scoring.extremes import Gumbel
from logmark.landmarks.watch.history import History
from logmark.logs.timeline import DAY, Timeline

GAP_SCALE = 1.5  # steps
NO_SUMS = np.zeros((1, len(Sums._fields)))


@dataclass(frozen=True)
class RunningRoutine:
    """The baselines' recent sums cover the stream's days before the step `summed`."""

    routine: Routine
    summed: int
    levels: dict[int, Array] = field(default_factory=dict)  # by date: level and gain, by baseline

    @classmethod
    def fitted(cls, evidence: Evidence) -> "RunningRoutine":
        """From a fit to the history. Its last day is not complete, and is summed when it is."""
        found, calendar = evidence.residuals, evidence.residuals.calendar
        pieces = [trend.piece_of(calendar.edges[1:] - 1) for trend in found.trends]
        table = np.array([[t.level[own], t.gain[own]] for t, own in zip(found.trends, pieces, strict=True)])
        baselines = [
            replace(each, recent_dates=each.recent_dates[kept], recent_sums=each.recent_sums[kept])
            for each in found.baselines
            for kept in [each.recent_dates != calendar.dates[-1]]
        ]
        return cls(
            Routine(baselines, evidence.calibrations),
            evidence.timeline.first + int(calendar.edges[-2]),
            dict(zip(calendar.dates.tolist(), table.T, strict=True)),
        )

    def followed(self, history: History, stop: int) -> "RunningRoutine":
        """With the levels of the days that have begun before a step."""
        timeline = history.between(self.summed, stop)
        first, last = (timeline.clock[[0, -1]] // DAY).tolist()
        if first == last and last in self.levels:
            return self
        # The step before is a neighbour that despiking needs.
        whole, baselines, levels = history.between(self.summed - 1, stop), [], []
        calendar, around = (Calendar.of(each.clock, each.step) for each in (timeline, whole))
        edges = calendar.edges + len(whole) - len(timeline)
        for each, row in zip(self.routine.baselines, rows_of(timeline, self.routine.baselines), strict=True):
            standard = each.standardised(whole.values[row], around)
            sums = piece_sums(standard, each.profile, around.slot, edges, settings.SPIKE)[:-1]
            table = np.vstack([each.recent_sums, sums])
            level, gain = follow_past(np.vstack([table, NO_SUMS]), 1.0, each.full_day)
            levels.append([level[len(each.recent_sums) :], gain[len(each.recent_sums) :]])
            kept = np.flatnonzero(Sums(*table.T).n >= each.full_day / 4)[-LONGEST_WINDOW:]
            dates = np.append(each.recent_dates, calendar.dates[:-1])
            baselines.append(copy(each))  # with the tables that it has worked out, which `replace` would lose
            vars(baselines[-1]).update(recent_dates=dates[kept], recent_sums=table[kept])
        oldest = history.store.clock[history.first - history.store.first] // DAY
        new = dict(zip(calendar.dates.tolist(), np.array(levels).T, strict=True))
        return RunningRoutine(
            replace(self.routine, baselines=baselines),
            timeline.first + int(calendar.edges[-2]),
            {date: own for date, own in (new | self.levels).items() if date >= oldest},
        )

    def calibrations(self, step: int) -> dict[str, Any]:
        """A copy, in which a log that never has gaps is silent after some steps, however short those are."""
        known = dict(self.routine.calibrations)
        for name, null in known.items():
            if name.startswith(silence.TYPE) and isinstance(null, Gumbel) and null.location < 1:
                least = null.scale <= settings.RUN_SCALE / step
                known[name] = replace(null, scale=np.minimum(null.scale, GAP_SCALE)) if least else null
        return known

    def residuals(self, timeline: Timeline) -> Residuals:
        """Of some steps that have been followed."""
        calendar, baselines = Calendar.of(timeline.clock, timeline.step), self.routine.baselines
        earliest = self.levels[min(self.levels)]
        table = np.array([self.levels.get(date, earliest) for date in calendar.dates.tolist()]).T.copy()
        flat, rows = np.zeros(len(calendar.dates)), rows_of(timeline, baselines)
        trends = [Trend(calendar.edges, level, flat, gain, NO_SUMS, []) for level, gain in table]
        values, despiked = np.empty((2, len(baselines), len(timeline)), np.float32)
        for index, each in enumerate(baselines):
            standard = each.standardised(timeline.values[rows[index]], calendar)
            fill_residuals(standard, each, trends[index], calendar, values[index], despiked[index])
        return Residuals(timeline, calendar, baselines, rows, trends, values, despiked)
