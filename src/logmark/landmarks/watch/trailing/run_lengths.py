"""A trailing test of how long a channel has been silent, stuck, low, at zero or at a new level.

A run is flagged when the detector's own null model finds it long enough. Repeats excuse no outage: only
stuck and low values, and gaps of a few steps.
"""

from dataclasses import dataclass

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.jit.decorators import kernel
from logmark.landmarks import settings
from logmark.landmarks.baseline.residuals import Residuals
from logmark.landmarks.detectors import DETECTORS, absence, silence, stuck
from logmark.landmarks.detectors.runs import NO, UNKNOWN, YES, by_slot
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.watch.trailing.record_limits import REPEATS
from logmark.landmarks.watch.trailing.records import remember
from logmark.logs.timeline import DAY, MINUTE

GROWTH = 1.4  # of a run, from one flag to the next
SHORTEST_OUTAGE = 15 * MINUTE  # a shorter drop to zero is left to the test by records
SHORT_GAP = 16  # steps
KINDS = 4
SILENT, STUCK, LOW, MARKED = range(KINDS)  # a marked step is at zero when it should not be, or at a new level


@dataclass
class RunLengths:
    """The arrays are by channel and kind of run. After the channels comes the whole log."""

    limits: Array
    weights: Array  # also by slot: what a step adds to a run
    runs: Array  # also by: the weighted length, the length to flag next, and the steps
    longest: Array  # also by rank: the longest runs that repeats excuse, in rising order
    last: Array  # by channel: its last value
    lowest: Array  # by channel: the value below which it is low

    @classmethod
    def of(cls, evidence: Evidence, sensitivity: float) -> "RunLengths":
        found, step, known = evidence.residuals, evidence.timeline.step, evidence.calibrations
        count, per_day = len(found.baselines), found.calendar.per_day
        limits = np.full((count + 1, KINDS), np.inf)
        weights = np.ones((*limits.shape, 7 * per_day), np.float32)
        limits[:count, LOW] = settings.SHORTEST_ABSENCE / step
        names = {(count, SILENT): silence.TYPE}
        for index, each in enumerate(found.baselines):
            if count > 1 and not found.channel(index).occasional:
                names[index, SILENT] = f"{silence.TYPE} of {each.name}"
            names |= {} if each.rarity else {(index, STUCK): f"{stuck.TYPE} {each.name}"}
            limits[index, MARKED] = -(-(settings.SHORTEST_STAY if each.rarity else SHORTEST_OUTAGE) // step)
        for at, name in names.items() if evidence.direction == "both" else ():
            limits[at] = max(3, 4 * settings.RUN_SCALE / step)
            if null := known.get(name):
                tests = len(DETECTORS) * (1 if at[0] == count else count) * 7 * DAY / step / null.block
                limits[at] = max(1, null.location + null.scale * np.log(max(tests / sensitivity, 2)))
                weights[at] = by_slot(known[f"{name}, hours"], per_day)
        return cls(
            limits,
            weights,
            np.zeros((*limits.shape, 3)),
            np.zeros((*limits.shape, REPEATS)),
            np.full(count, np.nan),
            np.array([absence.near_lowest(evidence, index) for index in range(count)]),
        )

    def interrupt(self) -> None:
        self.runs[:], self.last[:] = 0, np.nan

    def scan(self, found: Residuals) -> tuple[Array, Array]:
        """Channels by steps: the length of a run that is flagged, or 0; and whether a flagged run goes on."""
        observed, slot = for_kernel(found.timeline.observed, np.bool_), found.calendar.slot
        shape = len(self.limits), len(observed)
        reach, busy = np.zeros(shape, np.int32), np.zeros(shape, bool)
        for index in range(len(self.limits)):
            states = np.full((KINDS, len(observed)), UNKNOWN, np.uint8)
            if index < len(found.baselines):
                values, last = for_kernel(found.observed(index)), self.last[index : index + 1]
                _states(values, observed, _marked(found, index), self.lowest[index], last, states)
            else:
                states[SILENT] = ~observed
            state = self.limits[index], self.weights[index], self.runs[index], self.longest[index]
            _scan(states, slot, *state, reach[index], busy[index])
        return reach, busy


def _marked(found: Residuals, index: int) -> Array:
    baseline, values = found.baselines[index], found.observed(index)
    if baseline.rarity:
        stay = -(-settings.SHORTEST_STAY // found.timeline.step)
        return np.isin(values, np.flatnonzero(baseline.rarity.novel(len(found.channel(index).levels), stay)))
    marked = (found.values[index] < -1) & (values <= settings.ZERO_SHARE * baseline.bounds[1])
    if len(steps := np.flatnonzero(marked)):
        expected = found.expected(index, steps)
        scales = np.maximum(baseline.scales[found.calendar.slot[steps]], max(0.3, 3 * baseline.resolution))
        least = baseline.noise * (settings.BUSY * scales + baseline.leeway[0, found.calendar.slot[steps]])
        busy = (expected > least) & (baseline.bounds[0] >= 0)
        marked[steps] = busy & (values[steps] <= settings.ZERO_SHARE * expected)
    return np.asarray(marked)


@kernel
def _states(values: Array, observed: Array, marked: Array, lowest: float, last: Array, out: Array) -> None:
    for t in range(len(values)):
        if values[t] == values[t]:
            out[SILENT, t], out[STUCK, t] = NO, YES if values[t] == last[0] else NO
            out[LOW, t] = YES if values[t] < lowest else NO
            out[MARKED, t], last[0] = YES if marked[t] else NO, values[t]
        elif observed[t]:
            out[SILENT, t] = YES


@kernel
def _scan(
    states: Array,
    slot: Array,
    limits: Array,
    weights: Array,
    runs: Array,
    longest: Array,
    reach: Array,
    busy: Array,
) -> None:
    for kind in range(KINDS):
        length, due, steps = runs[kind, 0], runs[kind, 1], runs[kind, 2]
        for t in range(len(slot)):
            if states[kind, t] != YES and not steps:  # as at most steps
                continue
            if states[kind, t] == NO:
                if length > longest[kind, 0] and kind != MARKED and (kind != SILENT or steps <= SHORT_GAP):
                    remember(longest[kind], length)
                length = due = steps = 0.0
            elif states[kind, t] == YES:
                length, steps = length + weights[kind, slot[t]], steps + 1
                if length >= max(due, limits[kind], GROWTH * longest[kind, 0] + 1e-6):
                    due, reach[t] = GROWTH * length, max(reach[t], min(int(steps), 2**30))
            busy[t] |= due > 0 and (states[kind, t] == YES or kind == SILENT)
        runs[kind, 0], runs[kind, 1], runs[kind, 2] = length, due, steps
