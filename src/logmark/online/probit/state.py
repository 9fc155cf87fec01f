"""All that a probit model has learned, and the calls of the kernel on it."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import ModelFileError
from logmark._core.jit.intrinsics import descriptor
from logmark._core.parallel import prefetch
from logmark.online.features.column_registry import ColumnRegistry
from logmark.online.features.hashing import joined
from logmark.online.features.readers import Block, DictPlan, DictRows, RowReader, RowSource
from logmark.online.kernels import records as at
from logmark.online.kernels.model_averaging import DISCOUNTS, HORIZONS, horizon_for
from logmark.online.kernels.row_loop import NO_ROOM, UNREADABLE, run, run_row
from logmark.online.probit.eviction import WeightBeliefs
from logmark.online.probit.schedule import interrupts_held, learning_schedule
from logmark.online.probit.settings import ProbitSettings
from logmark.online.probit.weight_namer import WeightNamer
from logmark.online.probit.weight_table import RECORD_WIDTH, WeightTable, beliefs_of

BLOCK_CELLS = 500_000
KEPT_AT_CAP = 0.75
SAVED_BIAS = {"bias_prior_means": "prior_mu", "bias_means": "mu", "bias_variances": "sigma2"}


class ProbitState:
    """Call `configure` before use: settings belong to the estimator, and are not saved here."""

    def __init__(self, members: int, raw: bool = False) -> None:
        self.weights, self.registry, self.raw = WeightTable(members), ColumnRegistry(), raw
        self.timed = False  # whether the clock counts time or rows
        self._allocate(members)

    def _allocate(self, members: int) -> None:
        self.counters = np.zeros(1, at.COUNTERS)
        self.counters["clock"] = -np.inf
        self._rows, self._size = self.counters["rows"], self.counters["weights"]  # views, quick to read
        self.bias = np.zeros(members, at.BIAS_BELIEF)
        self.log_likelihoods = np.zeros((len(DISCOUNTS), members + 1))
        self.late_log_likelihoods = np.zeros((len(HORIZONS), members))

    def configure(self, settings: ProbitSettings) -> None:
        if not self.weights.members == len(self.bias) == settings.members:
            raise ModelFileError("The model is damaged: its parts differ in their number of members.")
        if self.timed != (settings.time is not None):  # readings of the old clock mean nothing on the new one
            self.timed = not self.timed
            self.counters["clock"] = self.weights.records[: len(self.weights), at.LAST_USED] = -np.inf
        self.settings, self.reader = settings, RowReader(self.registry, settings, self.raw)
        self._describe_arrays()

    def _learned_arrays(self) -> tuple[Array, ...]:
        """What learning changes, beside the weights."""
        columns = self.registry.columns, self.registry.sketches
        return *columns, self.counters, self.bias, self.log_likelihoods, self.late_log_likelihoods

    def _describe_arrays(self) -> None:
        """Fill the kernel's MODEL, in the order of its ARRAYS. Call it after any of them was replaced."""
        table = self.weights.index, self.weights.records, self.weights.origins
        self._arrays = (*table, *self._learned_arrays(), *self.settings.arrays)  # held, to keep them alive
        self._model = np.array([descriptor(array) for array in self._arrays], np.int64)
        self._address = descriptor(self._model)[0]

    def _run(
        self,
        schedule: Array,
        block: Block,
        examples: Array,
        horizon: int = -1,
        resumed: bool = False,
        trace: int = 0,
    ) -> tuple[int, int]:
        cells = block.cells, block.layout, block.starts
        return run(self._address, schedule, resumed, horizon, *cells, descriptor(examples)[0], trace)

    @property
    def rows_seen(self) -> int:
        return self._rows.item()  # type: ignore[no-any-return]

    def retract(self, columns: int) -> None:
        """Forget the columns that a failed call brought."""
        self.registry.truncate(columns)
        self.configure(self.settings)

    def predict(self, source: RowSource, fields: tuple[str, ...]) -> Array:
        """Some fields of each row's EXAMPLE, as [field, row]."""
        answers, horizon = np.empty((len(fields), source.rows)), horizon_for(source.rows, self.settings.delay)
        for start, stop in _spans(source):
            examples = _examples(source, start, stop)
            self._run(np.arange(stop - start) * 4 + at.PREDICT, source.block(start, stop), examples, horizon)
            for answer, name in zip(answers, fields, strict=True):
                answer[start:stop] = examples[name]
        return answers

    def trace(self, source: RowSource) -> Iterator[tuple[int, Block, Array]]:
        """For each block: its first row, itself, and its TRACED_TERMs."""
        for start, stop in _spans(source):
            rows, block, examples = stop - start, source.block(start, stop), _examples(source, start, stop)
            extra = 1 + self.counters["indicators"].item() + len(self.settings.crosses)
            trace = np.empty(3 * block.cells.size + rows * extra, at.TRACED_TERM)
            _, lines = self._run(np.arange(rows) * 4, block, examples, trace=descriptor(trace)[0])
            yield start, block, trace[:lines].copy()

    def learn(self, source: RowSource, y: Array, weights: Array, delay: int | None) -> Array:
        """Learn every row. With a delay, return each row's P(+1) as of that many labels before its own."""
        self._describe_arrays()
        spans, lag = _spans(source, delay or 1), delay or 0
        # One block is checked whole before any of it is learned, and is soon done, so Ctrl-C can wait for
        # it. That spares a large model the copy.
        brief = len(spans) == 1 and 4 * len(self.weights) > source.rows * source.width
        undo = None if brief else self._checkpoint()
        probabilities = np.empty(0 if delay is None else source.rows)
        horizon = horizon_for(1, max(lag, self.settings.delay))

        def prepare(span: tuple[int, int]) -> tuple[Array, Block, Array]:
            start, stop, first = *span, max(span[0] - lag, 0)
            examples = _examples(source, first, stop)
            examples["y"], examples["weight"] = y[first:stop], weights[first:stop]
            schedule = learning_schedule(start - first, stop - first, delay, stop == source.rows)
            if not weights[first:stop].all():
                schedule[examples["weight"][schedule >> 2] == 0] &= ~at.LEARN
            return schedule, source.block(first, stop), examples

        try:
            with WeightNamer(
                self.weights, self.registry.names, self.settings.crosses, len(spans) > 1
            ) as namer:
                prepared = prefetch(map(prepare, spans), namer.pool)
                for (start, stop), (schedule, block, examples) in zip(spans, prepared, strict=False):
                    self._run(schedule[:0], block, examples)  # compiling takes too long to hold Ctrl-C back
                    with interrupts_held() if brief else nullcontext():
                        self._learn_block(schedule, block, examples, horizon, namer)
                    if delay is not None:
                        probabilities[start:stop] = examples["probability"][start - stop :]
        except BaseException:
            if undo:
                undo()
            raise
        return probabilities

    def _checkpoint(self) -> Callable[[], None]:
        """A function that undoes all learning from now on."""
        restore_weights = self.weights.checkpoint()
        copies = [(array, array.copy()) for array in self._learned_arrays()]

        def restore() -> None:
            restore_weights()
            for array, old in copies:
                array[:] = old
            self._describe_arrays()

        return restore

    def _learn_block(
        self, schedule: Array, block: Block, examples: Array, horizon: int, namer: WeightNamer
    ) -> None:
        resumed = False
        while len(schedule):
            size = self._size.item()
            done, needed = self._run(schedule, block, examples, horizon, resumed)
            namer.name(block, self.weights.origins[size : self._size.item()])
            if done < len(schedule):
                namer.wait()
                # A row that waited for a longer table has yet to meet the cap.
                resumed = self._make_room(needed)
            schedule = schedule[done:]

    def _make_room(self, needed: int) -> bool:
        """Grow the table or, at the cap, prune it and return True."""
        cap, room = self.settings.cap, self.weights.room
        if room >= cap:
            self.keep(self.beliefs().best(max(min(int(cap * KEPT_AT_CAP), cap - needed), cap // 2)))
            return True
        self.weights.grow(min((4 if room < 250_000 else 2) * (1 << (room - 1).bit_length()) - 1, cap))
        self._describe_arrays()
        return False

    def run_one(
        self, row: Mapping[Any, Any], plan: DictPlan | None = None, y: float = 0.0, weight: float = 1.0
    ) -> float:
        """`run_row` on a dict."""
        plan = (
            plan or (type(row) is dict and self.reader.plans.get(tuple(row))) or self.reader.plan(row, False)
        )
        model, count, horizon = self._address, plan.count, self.settings.horizon
        numbers = plan.packed_numbers(row) if count else b""
        time = self.reader.time(row) if self.timed else math.nan
        texts = plan.texts(row)
        try:
            payload = numbers + "\0".join(texts).encode()
        except (TypeError, UnicodeEncodeError):
            pass
        else:
            answer = run_row(model, plan.address, plan.width, payload, count, 0, y, weight, time, horizon)
            if answer != UNREADABLE:
                return answer
        payload = numbers + joined(texts)
        return run_row(model, plan.address, plan.width, payload, count, 0xFF, y, weight, time, horizon)

    def learn_one(self, row: Mapping[Any, Any], y: float, weight: float) -> None:
        known, rows = len(self.registry.names), self._rows.item()
        plan = self.reader.plans.get(tuple(row)) if type(row) is dict else None
        try:
            if plan is None:
                plan = self.reader.plan(row, True)
                if len(self.registry.names) > known:
                    self._describe_arrays()
            size = self.run_one(row, plan, y, weight) if weight and not self.settings.crosses else NO_ROOM
            if size == NO_ROOM:
                self.learn(DictRows([row], self.reader, True), np.array([y]), np.array([weight]), None)
            elif size > len(self.weights.levels):
                self._name_new_weights(row, plan, int(size))
        except BaseException:
            if plan and self.rows_seen > rows:  # interrupted once the row was learned
                del self.weights.columns[len(self.weights) :]
                self._name_new_weights(row, plan, self._size.item())
            else:
                self.retract(known)
            raise

    def _name_new_weights(self, row: Mapping[Any, Any], plan: DictPlan, size: int) -> None:
        """`name_terms` for one row, without the cost of arrays."""
        columns, levels, origins = self.weights.columns, self.weights.levels, self.weights.origins
        for slot in range(len(levels), size):
            _key, cell, _row, basis = origins.item(slot)
            level = plan.level(row, cell) if basis == at.MAIN else None
            columns.append((self.registry.names if basis == at.ABSENT else plan.names)[cell])
            levels.append(at.BASIS_NAMES[basis] if level is None else level)

    def beliefs(self) -> WeightBeliefs:
        return WeightBeliefs(
            self.weights.records[: len(self.weights)], self.counters["clock"].item(), self.settings
        )

    def keep(self, chosen: Array) -> None:
        with interrupts_held():
            self.weights.keep(chosen)
            self.counters["weights"] = len(self.weights)
            self._describe_arrays()

    def swap_classes(self) -> None:
        for moment in at.MU, at.SNAPSHOT_MU:
            beliefs_of(self.weights.records[: len(self.weights)], moment)[:] *= -1
        for field in "mu", "snapshot_mu":
            self.bias[field] *= -1

    def __getstate__(self) -> dict[str, Any]:
        late = {
            "bias_snapshot_means": self.bias["snapshot_mu"].copy(),
            "late_log_likelihoods": self.late_log_likelihoods,
        }
        return {
            **{
                name: getattr(self, name)
                for name in ("weights", "registry", "raw", "timed", "log_likelihoods")
            },
            **{name: self.counters[name].item() for name in ("rows", "cells", "clock")},
            **{name: self.bias[field].copy() for name, field in SAVED_BIAS.items()},
            **(late if len(self.bias) > 1 else {}),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        members = len(state["bias_means"])
        if (
            members not in RECORD_WIDTH
            or not 0 <= state["rows"] < 2**53
            or (state["bias_variances"] < 0).any()
        ):
            raise ValueError("The members, rows or variances are impossible.")
        self.weights, self.registry = state["weights"], state["registry"]
        self.raw, self.timed = state["raw"], state["timed"]
        self._allocate(members)
        self.counters["weights"] = len(self.weights)
        self.counters["indicators"] = np.count_nonzero(self.registry.columns["indicator"])
        for name in "rows", "cells", "clock":
            self.counters[name] = state[name]
        for name, field in SAVED_BIAS.items():
            self.bias[field] = state[name]
        self.log_likelihoods[:] = state["log_likelihoods"].reshape(self.log_likelihoods.shape)
        if members > 1:
            self.bias["snapshot_mu"] = state["bias_snapshot_means"]
            self.late_log_likelihoods[:] = state["late_log_likelihoods"]


def _spans(source: RowSource, least: int = 1) -> list[tuple[int, int]]:
    size = max(int(BLOCK_CELLS / max(source.width, 10)) | 1, least)  # odd, to spread over cache sets
    return [(start, min(start + size, source.rows)) for start in range(0, source.rows, size)]


def _examples(source: RowSource, start: int, stop: int) -> Array:
    examples = np.empty(stop - start, at.EXAMPLE)
    examples["time"] = np.nan if source.times is None else source.times[start:stop]
    return examples
