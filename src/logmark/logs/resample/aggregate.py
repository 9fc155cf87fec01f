"""Signals onto the regular clock. A step depends only on its own rows and earlier ones."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from logmark._core.arrays import Array
from logmark._core.parallel import map_ordered
from logmark.logs.assemble.signals import Signal, Signals
from logmark.logs.column_names import fold, fold_value
from logmark.logs.parsing.cell_values import flags, floats, marks
from logmark.logs.parsing.column_types import texts
from logmark.logs.resample.context_rows import context_of
from logmark.logs.resample.grid import Grid
from logmark.logs.resample.intervals import covered, pieces, shared_out
from logmark.logs.resample.stay_points import NOWHERE, Trajectory
from logmark.logs.resample.totals import rises, rises_by_step
from logmark.logs.schema import ChannelSpec, Sampling, Schema
from logmark.logs.timeline import DAY, Channel, Timeline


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
    context = context_of(signals, schema, grid, first, stop)
    return Timeline(
        entity, schema.step, first, grid.wall(first, stop), observed, schema.channels, values, context
    )


@dataclass
class _Steps:
    """Fills one entity's channels, and keeps what several of them need."""

    entity: str | None
    signals: Signals
    schema: Schema
    grid: Grid
    first: int
    stop: int
    indexes: dict[int, tuple[Array, Array, bool]] = field(default_factory=dict)
    trajectories: dict[str, Trajectory | None] = field(default_factory=dict)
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
        signal = self.signals.get(fold(spec.signal))
        sampling = spec.entity_sampling.get(self.entity, spec.sampling)
        if signal is None or (spec.longitude and fold(spec.longitude) not in self.signals):
            out[:] = np.nan
        elif spec.aggregation in ("tally", "sum", "amount", "cover"):
            self._events(out, signal, spec, sampling.hold)
        elif spec.aggregation == "irregular total":
            times, change = rises(signal.times, floats(signal.values), spec.drop_outs)
            out[:] = rises_by_step(times, change, self.grid.starts(self.first, self.stop + 1), sampling.hold)
        elif spec.aggregation == "measurement" and not sampling.hold and self.index(signal.times)[1]:
            floats(signal.values, out)
        elif spec.aggregation == "state" or (
            spec.aggregation == "flag"
            and sampling.hold >= max(DAY, 2 * sampling.period)
            and signal.source.shape == "long"
        ):
            self._state(out, signal, channel, sampling.hold)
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
                self.trajectories[spec.signal] = Trajectory.of(self.signals, spec)
            trajectory = self.trajectories[spec.signal]
            assert trajectory is not None
            places = self.schema.places.get((self.entity, spec.signal), NOWHERE)
            if spec.aggregation == "movement":
                return trajectory.times, trajectory.speed(spec.denoised), None
            if spec.signal not in self.codes:
                self.codes[spec.signal] = trajectory.visit(places)[0]
            codes = self.codes[spec.signal]
            if spec.aggregation == "place":
                return trajectory.times, codes, None
            return trajectory.times, trajectory.distance(places, codes if spec.denoised else None), None
        if spec.aggregation == "total":
            times, change = rises(signal.times, floats(signal.values), spec.drop_outs)
            waits = np.diff(times)
            return times[1:], change * (self.grid.step / waits), waits / self.grid.step
        if spec.aggregation == "angle":
            return signal.times, (floats(signal.values) - spec.lowest_angle) % 360 + spec.lowest_angle, None
        if spec.aggregation in ("north", "east"):
            component = np.cos if spec.aggregation == "north" else np.sin
            return signal.times, component(np.radians(floats(signal.values))), None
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

    def _state(self, out: Array, signal: Signal, channel: Channel, hold: int) -> None:
        """The time-weighted mean, or the longest-standing level, of values that last until the next one."""
        levels, starts = channel.kind == "category", signal.times
        numbers = (
            level_codes(signal.values, channel.levels)
            if levels
            else (flags if channel.kind == "flag" else floats)(signal.values)
        )
        ends = np.minimum(np.append(starts[1:], starts[-1] + hold), starts + hold)
        rows, index, lengths = pieces(starts, ends, self.grid.starts(self.first, self.stop + 1))
        known = ~np.isnan(numbers[rows])
        numbers, index, lengths = numbers[rows[known]], index[known], lengths[known]
        out[:] = np.nan
        if levels and len(index):
            _commonest(out, index, numbers, lengths)
        elif len(index):
            # Differences from each step's first value, so that a constant state stays exactly constant.
            firsts = np.flatnonzero(np.diff(index, prepend=-1))
            out[index[firsts]] = numbers[firsts]
            excess = np.add.reduceat((numbers - out[index]) * lengths, firsts)
            out[index[firsts]] += excess / np.add.reduceat(lengths, firsts)

    def _events(self, out: Array, signal: Signal, spec: ChannelSpec, hold: int) -> None:
        if spec.aggregation == "amount" and not hold and signal.values.null_count():
            signal = signal.take(np.flatnonzero(signal.values.is_not_null()))  # a blank is a gap too
        if not len(signal.times):
            out[:] = np.nan
            return
        starts, index = signal.times, self.index(signal.times)[0]
        ends = starts if signal.lengths is None else starts + signal.lengths
        if spec.aggregation == "amount":
            edges = self.grid.starts(self.first, self.stop + 1) - self.grid.early
            out[:] = shared_out(starts, ends, _amounts(signal.values), edges)
            if signal.meaning and signal.values.dtype.is_float() and signal.values.is_nan().any():
                unread = signal.values.is_nan().fill_null(False).to_numpy()  # which is not zero
                out[shared_out(starts[unread], ends[unread], np.ones(unread.sum()), edges) > 0] = np.nan
        elif spec.aggregation == "cover":
            edges, chosen = self.grid.starts(self.first, self.stop + 1), self._chosen(signal, spec)
            out[:] = np.diff(covered(starts[chosen], ends[chosen], edges)) / np.maximum(np.diff(edges), 1)
        else:
            chosen = self._chosen(signal, spec) & (index >= 0) & (index < len(out))
            amounts = _amounts(signal.values)[chosen] if spec.aggregation == "sum" else None
            out[:] = np.bincount(index[chosen], amounts, len(out))
        # An export's row says nothing of the step that begins at its end.
        last = np.maximum(ends - 1, starts) if signal.source.table else ends
        self._blank_silences(out, starts, index, last, hold)

    def _chosen(self, signal: Signal, spec: ChannelSpec) -> Array:
        """The rows that a channel of events is about."""
        if spec.level is None:
            every = spec.aggregation == "sum" or not signal.column
            return np.ones(len(signal.times), bool) if every else flags(signal.values) > 0
        levels = tuple(other.level or "" for other in self.schema.specs if other.signal == spec.signal)
        if spec.signal not in self.codes:
            self.codes[spec.signal] = level_codes(signal.values, levels)
        chosen: Array = self.codes[spec.signal] == levels.index(spec.level)
        return chosen

    def _blank_silences(self, out: Array, starts: Array, index: Array, ends: Array, hold: int) -> None:
        """Steps before the first row, after the last, or in a silence longer than `hold` are gaps."""
        reach = np.maximum.accumulate(ends)
        silences = np.flatnonzero(starts[1:] - reach[:-1] > hold)
        begin = np.append(0, self.grid.index(reach[np.append(silences, -1)]) - self.first + 1)
        stop = np.concatenate([index[:1], index[silences + 1], [len(out)]])
        gaps = np.clip([begin, stop], 0, len(out))
        for first, after in gaps[:, gaps[0] < gaps[1]].T:
            out[first:after] = np.nan


def _amounts(values: pl.Series) -> Array:
    """What each event adds: its number, or one where it says "on" or is marked."""
    numbers = floats(values)
    return np.where(np.isnan(numbers), marks(values) if values.dtype == pl.String else 0, numbers)


def _commonest(out: Array, index: Array, codes: Array, weights: Array | None = None) -> None:
    """Each step's commonest code. Of equals it takes the highest, which is the rarer or newer level."""
    size = int(codes.max()) + 1
    keys = index * size + codes.astype(np.int64)
    counts: Array
    pairs, counts = np.unique(keys, return_counts=True)
    if weights is not None:
        counts = np.bincount(np.searchsorted(pairs, keys), weights)
    pairs = pairs[np.lexsort((counts, pairs // size))]
    winners = pairs[np.append(np.diff(pairs // size) > 0, True)]
    out[winners // size] = winners % size
