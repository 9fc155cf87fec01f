"""All that a probit model has learned, and the loop that feeds blocks to the kernel."""

import math
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import ModelFileError
from logmark._core.jit.intrinsics import (
    descriptor,
)
from logmark.online.features.hashing import joined
from logmark.online.features.readers import Block, Dicts, Plan, Reader, Source
from logmark.online.features.schema import Schema
from logmark.online.kernels import records as at
from logmark.online.kernels.learn import NO_ROOM, TRACE_FIELDS, UNREADABLE, run, run_row
from logmark.online.kernels.model_averaging import DISCOUNTS, HORIZONS, horizon_for
from logmark.online.probit.eviction import Standing
from logmark.online.probit.prefetch import Sideline
from logmark.online.probit.settings import Settings
from logmark.online.probit.weight_table import FIELDS, Weights, beliefs_of

BLOCK_CELLS = 500_000
KEPT_AT_CAP = 0.75
BIAS_FIELDS = ("prior_means", "means", "variances")
NO_TRACE = np.empty((0, len(TRACE_FIELDS)))


class Engine:
    """Call `configure` before use: settings belong to the estimator, and are not saved here."""

    def __init__(self, members: int, raw: bool = False) -> None:
        self.weights, self.schema, self.raw = Weights(members), Schema(), raw
        self.timed = False  # whether the clock counts time or rows
        self.counters = np.zeros(5)
        self.counters[at.CLOCK] = -np.inf
        self.bias = np.zeros((members, 4))
        self.scores = np.zeros((len(DISCOUNTS), members + 1))
        self.late_scores = np.zeros((len(HORIZONS), members))

    def configure(self, settings: Settings) -> None:
        if not self.weights.records.shape[1] == FIELDS[len(self.bias)] == FIELDS[settings.members.shape[1]]:
            raise ModelFileError("The model is damaged: its parts differ in their number of members.")
        if self.timed != (settings.time is not None):  # readings of the old clock mean nothing on the new one
            self.timed = not self.timed
            self.counters[at.CLOCK] = self.weights.records[: len(self.weights), at.USED] = -np.inf
        self.settings, self.reader = settings, Reader(self.schema, settings, self.raw)
        self._gather()

    def _gather(self) -> None:
        """List the kernel's arrays again, after any of them was replaced."""
        weights, schema = self.weights, self.schema
        tables = (weights.index, weights.records, weights.origins, schema.columns, schema.sketches)
        arrays = (*tables, self.counters, self.bias, self.scores, self.late_scores, *self.settings.arrays)
        self.directory = np.array([descriptor(array) for array in arrays], np.int64)
        self.address, self.listed = descriptor(self.directory)[0], arrays  # held, so that they stay alive

    def _run(
        self,
        program: Array,
        block: Block,
        facts: Array,
        horizon: int = -1,
        resumed: bool = False,
        trace: Array = NO_TRACE,
    ) -> tuple[int, int]:
        return run(
            self.directory, program, resumed, horizon, block.cells, block.layout, block.starts, facts, trace
        )

    @property
    def rows_seen(self) -> int:
        return int(self.counters[at.ROWS])

    def retract(self, columns: int) -> None:
        """Forget the columns that a failed call brought."""
        self.schema.truncate(columns)
        self.configure(self.settings)

    def _spans(self, source: Source, least: int = 1) -> list[tuple[int, int]]:
        size = max(int(BLOCK_CELLS / max(source.width, 10)) | 1, least)  # odd, to spread over cache sets
        return [(start, min(start + size, source.rows)) for start in range(0, source.rows, size)]

    def _facts(self, source: Source, start: int, stop: int) -> Array:
        facts = np.empty((stop - start, at.FACTS))
        facts[:, at.TIME] = np.nan if source.times is None else source.times[start:stop]
        return facts

    def ask(self, source: Source, fields: slice) -> Array:
        """Some of the answers, as they are laid out in the facts, for each row."""
        answers, horizon = [], horizon_for(source.rows, self.settings.delay)
        for start, stop in self._spans(source):
            facts = self._facts(source, start, stop)
            self._run(np.arange(stop - start) * 4 + at.ASK, source.block(start, stop), facts, horizon)
            answers.append(facts[:, fields].copy())
        return np.concatenate(answers)

    def trace(self, source: Source) -> Iterator[tuple[int, Block, dict[str, Array]]]:
        """For each block: its first row, itself, and the TRACE_FIELDS of its terms."""
        for start, stop in self._spans(source):
            rows, block = stop - start, source.block(start, stop)
            extra = 1 + int(self.counters[at.USUALS]) + len(self.settings.crosses)
            trace = np.empty((3 * block.cells.size + rows * extra, len(TRACE_FIELDS)))
            _, lines = self._run(np.arange(rows) * 4, block, self._facts(source, start, stop), trace=trace)
            terms = dict(zip(TRACE_FIELDS, trace[:lines].T.copy(), strict=True))
            yield start, block, terms | {name: terms[name].astype(np.int64) for name in ("row", "origin")}

    def learn(self, source: Source, signs: Array, weights: Array, delay: int | None) -> Array:
        """Learn every row. With a delay, return each row's chance as of that many labels before its own."""
        self._gather()
        spans, lag = self._spans(source, delay or 1), delay or 0
        # One block is checked whole before any of it is learned, and is soon done, so Ctrl-C can wait for
        # it. That spares a large model the copy.
        brief = len(spans) == 1 and 4 * len(self.weights) > source.rows * source.width
        undo = None if brief else self._checkpoint()
        chances, horizon = (
            np.empty(0 if delay is None else source.rows),
            horizon_for(1, max(lag, self.settings.delay)),
        )

        def prepare(span: tuple[int, int]) -> tuple[Array, Block, Array]:
            start, stop, first = *span, max(span[0] - lag, 0)
            facts = self._facts(source, first, stop)
            facts[:, at.SIGN], facts[:, at.WEIGHT] = signs[first:stop], weights[first:stop]
            program = _program(start - first, stop - first, delay, stop == source.rows)
            if not weights[first:stop].all():
                program[facts[program >> 2, at.WEIGHT] == 0] &= ~at.LEARN
            return program, source.block(first, stop), facts

        try:
            with Sideline(self.weights, self.schema.names, self.settings.crosses, len(spans) > 1) as names:
                for (start, stop), (program, block, facts) in zip(
                    spans, names.ahead(prepare, spans), strict=True
                ):
                    self._run(program[:0], block, facts)  # compiling takes too long to hold Ctrl-C back
                    with _interrupts_held() if brief else nullcontext():
                        self._execute(program, block, facts, horizon, names)
                    if delay is not None:
                        chances[start:stop] = facts[start - stop :, at.CHANCE]
        except BaseException:
            if undo:
                undo()
            raise
        return chances

    def _checkpoint(self) -> Callable[[], None]:
        """A function that undoes all learning from now on."""
        restore_weights = self.weights.checkpoint()
        arrays = (
            self.counters,
            self.bias,
            self.scores,
            self.late_scores,
            self.schema.columns,
            self.schema.sketches,
        )
        copies = [array.copy() for array in arrays]

        def restore() -> None:
            restore_weights()
            for array, old in zip(arrays, copies, strict=True):
                array[:] = old
            self._gather()

        return restore

    def _execute(self, program: Array, block: Block, facts: Array, horizon: int, names: Sideline) -> None:
        resumed = False
        while len(program):
            size = int(self.counters[at.SIZE])
            done, needed = self._run(program, block, facts, horizon, resumed)
            names.name(block, self.weights.origins[size : int(self.counters[at.SIZE])])
            if done < len(program):
                names.wait()
                # A row that waited for a longer table has yet to meet the cap.
                resumed = self._make_room(needed)
            program = program[done:]

    def _make_room(self, needed: int) -> bool:
        """Grow the table or, at the cap, prune it and return True."""
        cap, room = self.settings.cap, self.weights.room
        if room >= cap:
            self.keep(self.standing().best(max(min(int(cap * KEPT_AT_CAP), cap - needed), cap // 2)))
            return True
        self.weights.grow(min((4 if room < 250_000 else 2) * (1 << (room - 1).bit_length()) - 1, cap))
        self._gather()
        return False

    def one(
        self, row: Mapping[Any, Any], plan: Plan | None = None, sign: float = 0.0, weight: float = 1.0
    ) -> float:
        """`run_row` on a dict."""
        plan = (
            plan or (type(row) is dict and self.reader.plans.get(tuple(row))) or self.reader.plan(row, False)
        )
        model, count, horizon = self.address, plan.count, self.settings.horizon
        numbers = plan.packed_numbers(row) if count else b""
        time = self.reader.time(row) if self.timed else math.nan
        texts = plan.texts(row)
        try:
            payload = numbers + "\0".join(texts).encode()
        except (TypeError, UnicodeEncodeError):
            pass
        else:
            answer = run_row(model, plan.address, plan.width, payload, count, 0, sign, weight, time, horizon)
            if answer != UNREADABLE:
                return answer
        payload = numbers + joined(texts)
        return run_row(model, plan.address, plan.width, payload, count, 0xFF, sign, weight, time, horizon)

    def learn_one(self, row: Mapping[Any, Any], sign: float, weight: float) -> None:
        known, rows = len(self.schema.names), self.counters.item(at.ROWS)
        plan = self.reader.plans.get(tuple(row)) if type(row) is dict else None
        try:
            if plan is None:
                plan = self.reader.plan(row, True)
                if len(self.schema.names) > known:
                    self._gather()
            size = self.one(row, plan, sign, weight) if weight and not self.settings.crosses else NO_ROOM
            if size == NO_ROOM:
                self.learn(Dicts([row], self.reader, True), np.array([sign]), np.array([weight]), None)
            elif size > len(self.weights.levels):
                self._name_born(row, plan, int(size))
        except BaseException:
            if plan and self.rows_seen > rows:  # interrupted once the row was learned
                del self.weights.columns[len(self.weights) :]
                self._name_born(row, plan, int(self.counters[at.SIZE]))
            else:
                self.retract(known)
            raise

    def _name_born(self, row: Mapping[Any, Any], plan: Plan, size: int) -> None:
        """`name_terms` for one row's new weights, without the cost of arrays."""
        columns, levels, origins = self.weights.columns, self.weights.levels, self.weights.origins
        for slot in range(len(levels), size):
            origin = origins.item(slot, 2)
            cell, part = origin >> 4, origin & 15
            level = None if part else plan.level(row, cell)
            columns.append((self.schema.names if part == at.ABSENT else plan.names)[cell])
            levels.append(at.PART_NAMES[part] if level is None else level)

    def standing(self) -> Standing:
        return Standing(self.weights.records[: len(self.weights)], self.counters[at.CLOCK], self.settings)

    def keep(self, chosen: Array) -> None:
        with _interrupts_held():
            self.weights.keep(chosen)
            self.counters[at.SIZE] = len(self.weights)
            self._gather()

    def negate(self) -> None:
        """Swap the two classes."""
        for group in at.MEAN, at.OLD_MEAN:
            beliefs_of(self.weights.records[: len(self.weights)], group)[:] *= -1
        self.bias[:, [at.BIAS_MEAN, at.BIAS_OLD_MEAN]] *= -1

    def __getstate__(self) -> dict[str, Any]:
        late = {
            "bias_snapshot_means": self.bias[:, at.BIAS_OLD_MEAN].copy(),
            "late_log_likelihoods": self.late_scores,
        }
        return {
            "weights": self.weights,
            "schema": self.schema,
            "raw": self.raw,
            "timed": self.timed,
            "rows": self.rows_seen,
            "cells": int(self.counters[at.CELLS]),
            "clock": float(self.counters[at.CLOCK]),
            **{f"bias_{name}": self.bias[:, field].copy() for field, name in enumerate(BIAS_FIELDS)},
            "log_likelihoods": self.scores,
            **(late if len(self.bias) > 1 else {}),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.weights, self.schema, self.raw = state["weights"], state["schema"], state["raw"]
        self.timed = state["timed"]
        usuals = np.count_nonzero(self.schema.columns[:, at.USUAL])
        self.counters = np.array(
            [len(self.weights), state["rows"], state["cells"], state["clock"], usuals], float
        )
        members = len(state["bias_means"])
        self.bias, self.late_scores = np.zeros((members, 4)), np.zeros((len(HORIZONS), members))
        for field, name in enumerate(BIAS_FIELDS):
            self.bias[:, field] = state[f"bias_{name}"]
        self.scores = np.array(state["log_likelihoods"], float, order="C").reshape(
            len(DISCOUNTS), members + 1
        )
        if members > 1:
            self.bias[:, at.BIAS_OLD_MEAN] = state["bias_snapshot_means"]
            self.late_scores[:] = state["late_log_likelihoods"]
        if members not in FIELDS or not 0 <= state["rows"] < 2**53 or (state["bias_variances"] < 0).any():
            raise ValueError("The members, rows or variances are impossible.")


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Answer Ctrl-C only at the end, so that the table, its size and its names stay in step."""
    handler, caught = signal.getsignal(signal.SIGINT), []
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, lambda *arguments: caught.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if caught:
            handler(*caught[0])


def _program(start: int, stop: int, delay: int | None, last: bool) -> Array:
    """The steps for rows `start` to `stop` of a block, whose earlier rows still wait for their labels."""
    rows = np.arange(start, stop)
    if not delay:
        return rows * 4 + (at.LEARN if delay is None else at.ASK | at.LEARN)
    steps = np.column_stack([rows * 4 + at.ASK, (rows - delay) * 4 + at.LEARN]).ravel()
    rest = np.arange(max(stop - delay, 0) if last else stop, stop) * 4 + at.LEARN
    return np.concatenate([steps[steps >= 0], rest])
