"""Signals onto the regular clock. A step depends only on its own rows and earlier ones."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from logmark._core.arrays import Array
from logmark._core.errors import LimitError
from logmark._core.parallel import map_ordered
from logmark.logs.assemble.signals import Signal, Signals
from logmark.logs.column_names import fold, fold_value
from logmark.logs.inference.channel_kinds import flags, floats, marks
from logmark.logs.parsing.column_types import texts
from logmark.logs.parsing.durations import format_duration
from logmark.logs.resample.grid import Grid
from logmark.logs.resample.stay_points import NOWHERE, Trajectory
from logmark.logs.schema import ChannelSpec, Sampling, Schema
from logmark.logs.timeline import DAY, Channel, Timeline

MOST_STEPS = 100_000_000
MOST_CELLS = 1_000_000_000


def check_size(steps: int, channels: int, step: int) -> None:
    if steps > MOST_STEPS or steps * channels > MOST_CELLS:
        raise LimitError(
            f"Steps of {format_duration(step)} would make {steps:,} rows of {channels:,} channels; the "
            f"limits are {MOST_STEPS:,} rows and {MOST_CELLS:,} values. "
            "Use a longer --step, or --start and --end."
        )


def span(signals: Signals, grid: Grid) -> tuple[int, int]:
    """The first step, and the one after the last."""
    edges = [signal.times[[0, -1]] for signal in signals.values()]
    edges += [
        np.array([(s.times + np.maximum(s.lengths - 1, 0)).max()])
        for s in signals.values()
        if s.lengths is not None
    ]
    index = grid.index(np.concatenate(edges))
    return int(index.min()), int(index.max()) + 1


def level_codes(values: pl.Series, levels: tuple[str, ...]) -> Array:
    """Each value's position among the levels, or NaN."""
    known = {fold_value(level): float(code) for code, level in enumerate(levels)}
    text = texts(values)
    codes = {value: known.get(fold_value(value)) for value in text.drop_nulls().unique()}
    return floats(text.replace_strict(codes, default=None, return_dtype=pl.Float64))


def build(
    entity: str | None,
    signals: Signals,
    schema: Schema,
    grid: Grid,
    first: int,
    stop: int,
    *,
    consume: bool = False,
) -> Timeline:
    """The steps from `first` up to `stop`. Rows before them serve as their past.

    With `consume`, a signal that makes one channel is taken out of `signals` as soon as it has.
    """
    values = np.empty((len(schema.channels), stop - first))
    observed = np.zeros(stop - first, bool)
    steps = _Steps(entity, signals, schema, grid, first, stop)
    jobs = list(zip(values, schema.channels, schema.specs, strict=True))
    uses = Counter(fold(spec.signal) for spec in schema.specs)

    def fill(job: tuple[Array, Channel, ChannelSpec]) -> None:
        steps.fill(*job)
        if consume and uses[key := fold(job[2].signal)] == 1:
            signals.pop(key, None)

    list(map(fill, jobs[:1]))  # alone, to leave the index that the others share
    list(map_ordered(fill, jobs[1:], -1 if stop - first > 100_000 else None))
    for row in values:
        observed |= ~np.isnan(row)
        if observed.all():
            break
    return Timeline(entity, schema.step, first, grid.wall(first, stop), observed, schema.channels, values)


@dataclass
class _Steps:
    entity: str | None
    signals: Signals
    schema: Schema
    grid: Grid
    first: int
    stop: int
    indexes: dict[int, tuple[Array, Array, bool]] = field(default_factory=dict)
    trajectories: dict[str, Trajectory] = field(default_factory=dict)
    codes: dict[str, Array] = field(default_factory=dict)

    def index(self, times: Array) -> tuple[Array, bool]:
        """Each row's step, counted from `first`, and whether the rows already are the steps."""
        if id(times) not in self.indexes:
            index = self.grid.index(times) - self.first
            aligned = (
                len(index) == self.stop - self.first and index[0] == 0 and bool((np.diff(index) == 1).all())
            )
            self.indexes[id(times)] = times, index if aligned else np.maximum.accumulate(index), aligned
        return self.indexes[id(times)][1:]

    def fill(self, out: Array, channel: Channel, spec: ChannelSpec) -> None:
        signal, sampling = (
            self.signals.get(fold(spec.signal)),
            spec.entity_sampling.get(self.entity, spec.sampling),
        )
        if signal is None or (spec.longitude and fold(spec.longitude) not in self.signals):
            out[:] = np.nan
        elif spec.aggregation in ("tally", "sum", "cover"):
            self._events(out, signal, spec, sampling)
        elif spec.aggregation == "measurement" and not sampling.hold and self.index(signal.times)[1]:
            floats(signal.values, out)
        elif (
            spec.aggregation == "flag"
            and sampling.hold >= max(DAY, 2 * sampling.period)
            and signal.source.shape == "long"
        ):
            self._state(out, signal, sampling)
        else:
            times, numbers, weights = self._readings(signal, channel, spec)
            self._gather(out, times, numbers, weights, sampling, bool(channel.kind in ("category", "place")))
            if spec.aggregation == "count" and sampling.period != self.grid.step:
                out *= self.grid.step / sampling.period

    def _readings(
        self, signal: Signal, channel: Channel, spec: ChannelSpec
    ) -> tuple[Array, Array, Array | None]:
        if spec.longitude:
            if spec.signal not in self.trajectories:
                self.trajectories[spec.signal] = Trajectory.of(signal, self.signals[fold(spec.longitude)])
            trajectory = self.trajectories[spec.signal]
            places = self.schema.places.get((self.entity, spec.signal), NOWHERE)
            if spec.aggregation == "place":
                return trajectory.times, trajectory.visit(places)[0], None
            return (
                trajectory.times,
                trajectory.distance(places) if spec.aggregation == "distance" else trajectory.speed(),
                None,
            )
        if spec.aggregation == "total":
            return _rises(signal.times, floats(signal.values), self.grid.step)
        if spec.aggregation == "category":
            return signal.times, level_codes(signal.values, channel.levels), None
        return signal.times, {"flag": flags, "mark": marks}.get(spec.aggregation, floats)(signal.values), None

    def _gather(
        self,
        out: Array,
        times: Array,
        numbers: Array,
        weights: Array | None,
        sampling: Sampling,
        levels: bool,
    ) -> None:
        index, aligned = self.index(times)
        if aligned:
            out[:] = numbers
            if not sampling.hold:
                return
        known = ~np.isnan(numbers)
        if not known.all():
            index, times, numbers = index[known], times[known], numbers[known]
            weights = None if weights is None else weights[known]
        if not aligned:
            inside = slice(*np.searchsorted(index, [0, len(out)]))
            out[:] = np.nan
            if (np.diff(index[inside]) > 0).all():
                out[index[inside]] = numbers[inside]
            elif levels:
                _commonest(out, index[inside], numbers[inside])
            else:
                weights = np.ones(len(index)) if weights is None else weights
                sums = np.bincount(index[inside], (numbers * weights)[inside], len(out))
                shares = np.bincount(index[inside], weights[inside], len(out))
                np.divide(sums, shares, out=out, where=shares > 0)
        if sampling.hold and len(index):
            empty = np.flatnonzero(np.isnan(out))
            latest = np.searchsorted(index, empty) - 1
            age = self.grid.starts(self.first, self.stop)[empty] - self.grid.early - times[latest]
            fresh = (latest >= 0) & (age < sampling.hold)
            out[empty[fresh]] = numbers[latest[fresh]]

    def _state(self, out: Array, signal: Signal, sampling: Sampling) -> None:
        """The share of the time that it was on, for a flag that is logged when it changes."""
        state, starts, edges = flags(signal.values), signal.times, self.grid.starts(self.first, self.stop + 1)
        ends = np.minimum(np.append(starts[1:], starts[-1] + sampling.hold), starts + sampling.hold)
        on, known = (np.diff(_covered(starts[rows], ends[rows], edges)) for rows in (state > 0, state >= 0))
        out[:] = np.nan
        np.divide(on, known, out=out, where=known > 0)

    def _events(self, out: Array, signal: Signal, spec: ChannelSpec, sampling: Sampling) -> None:
        index, _ = self.index(signal.times)
        ends = signal.times if signal.lengths is None else signal.times + signal.lengths
        chosen = np.ones(len(index), bool)
        if spec.level is not None:
            levels = tuple(other.level or "" for other in self.schema.specs if other.signal == spec.signal)
            if spec.signal not in self.codes:
                self.codes[spec.signal] = level_codes(signal.values, levels)
            chosen = self.codes[spec.signal] == levels.index(spec.level)
        if spec.aggregation == "cover":
            edges = self.grid.starts(self.first, self.stop + 1)
            out[:] = np.diff(_covered(signal.times[chosen], ends[chosen], edges)) / np.maximum(
                np.diff(edges), 1
            )
        else:
            chosen &= (index >= 0) & (index < len(out))
            amounts = _amounts(signal.values)[chosen] if spec.aggregation == "sum" else None
            out[:] = np.bincount(index[chosen], amounts, len(out))
        reach = np.maximum.accumulate(ends)
        silences = np.flatnonzero(signal.times[1:] - reach[:-1] > sampling.hold)
        after = np.maximum(self.grid.index(reach[[*silences, -1]]) - self.first + 1, 0)
        for start, stop in zip(
            [0, *after], np.maximum([index[0], *index[silences + 1], len(out)], 0), strict=True
        ):
            out[start:stop] = np.nan


def _amounts(values: pl.Series) -> Array:
    """What each event adds: its number, or one where it says "on" or is marked."""
    numbers = floats(values)
    return np.where(np.isnan(numbers), marks(values) if values.dtype == pl.String else 0, numbers)


def _commonest(out: Array, index: Array, codes: Array) -> None:
    """Each step's commonest code. Of equals it takes the highest, which is the rarer or newer level."""
    size = int(codes.max()) + 1
    pairs, counts = np.unique(index * size + codes.astype(np.int64), return_counts=True)
    pairs = pairs[np.lexsort((counts, pairs // size))]
    winners = pairs[np.append(np.diff(pairs // size) > 0, True)]
    out[winners // size] = winners % size


def _rises(times: Array, totals: Array, step: int) -> tuple[Array, Array, Array]:
    """A running total's rise in a step's time, at each row, and how long it rose for."""
    known = ~np.isnan(totals)
    times, totals = times[known], totals[known]
    first = np.diff(times, prepend=times[:1] - 1) > 0
    times, totals = times[first], totals[first]
    rises, waits = np.diff(totals), np.diff(times)
    # After a reset the total is itself the rise. A small fall is a correction, of unknown meaning.
    reset = (rises < 0) & (totals[1:] <= 0.5 * totals[:-1])
    rises = np.where(reset, totals[1:], np.where(rises < 0, np.nan, rises))
    # One reading of zero between two sound ones was no reset.
    rebound = np.flatnonzero(reset[:-1] & (totals[2:] >= totals[:-2]))
    rises[rebound + 1] = totals[rebound + 2] - totals[rebound]
    return times[1:], rises * (step / waits), waits / step


def _covered(starts: Array, ends: Array, edges: Array) -> Array:
    """The time inside any of the intervals, up to each edge."""
    if not len(starts):
        return np.zeros(len(edges), np.int64)
    reach = np.maximum.accumulate(ends)
    starts = np.maximum(starts, np.concatenate([starts[:1], reach[:-1]]))
    latest = np.searchsorted(starts, edges, "right") - 1
    return np.where(latest < 0, 0, np.cumsum(reach - starts)[latest] - np.maximum(reach[latest] - edges, 0))
