"""Predicting, tracing and learning many rows, a block at a time."""

from collections.abc import Iterator
from contextlib import nullcontext
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.intrinsics import descriptor
from logmark._core.parallel import prefetch
from logmark.online.features.readers import Block, RowSource
from logmark.online.kernels import record_types as at
from logmark.online.kernels.model_averaging import horizon_for
from logmark.online.kernels.row_loop import NEW_CLASS
from logmark.online.linear.schedule import interrupts_held, learning_schedule
from logmark.online.linear.weight_namer import WeightNamer

if TYPE_CHECKING:
    from logmark.online.linear.state import LinearState

BLOCK_CELLS = 500_000


class Answers(NamedTuple):
    fields: Array  # of each row's EXAMPLE, as [field, row]
    table: Array | None  # the kernel's `answers`, [row, column]


def _blank(rows: int, fields: tuple[str, ...], columns: int) -> Answers:
    return Answers(np.empty((len(fields), rows)), np.zeros((rows, columns)) if columns else None)


def predict(state: "LinearState", source: RowSource, fields: tuple[str, ...], columns: int = 0) -> Answers:
    answers = _blank(source.rows, fields, len(state.bias) if state.classes else columns)
    horizon = horizon_for(source.rows, state.settings.delay)
    for start, stop in _spans(source):
        examples, schedule = _examples(state, source, start, stop), np.arange(stop - start) * 4 + at.PREDICT
        table = None if answers.table is None else answers.table[start:stop]
        state.run(schedule, source.block(start, stop), examples, table, horizon)
        for answer, name in zip(answers.fields, fields, strict=True):
            answer[start:stop] = examples[name]
    return answers


def trace(state: "LinearState", source: RowSource, member: int) -> Iterator[tuple[int, Block, Array]]:
    """For each block: its first row, itself, and a member's TRACED_TERMs."""
    for start, stop in _spans(source):
        rows, block, examples = stop - start, source.block(start, stop), _examples(state, source, start, stop)
        extra = 1 + state.counters["indicators"].item() + len(state.settings.crosses)
        terms = np.empty(3 * block.cells.size + rows * extra, at.TRACED_TERM)
        state.settings.options["traced"] = member
        _, lines = state.run(np.arange(rows) * 4, block, examples, trace=descriptor(terms)[0])
        yield start, block, terms[:lines].copy()


def learn(
    state: "LinearState",
    source: RowSource,
    y: Array,
    weights: Array,
    delay: int | None = None,
    fields: tuple[str, ...] = (),
    columns: int = 0,
) -> Answers:
    """Learn every row. With a delay, answer for each as of that many labels before its own."""
    state.describe_arrays()
    lag = min(delay or 0, source.rows)
    spans, horizon = _spans(source, lag), horizon_for(1, max(lag, state.settings.delay))
    # One block is checked whole before any of it is learned, and is soon done, so Ctrl-C can wait for
    # it. That spares a large model the copy.
    brief = len(spans) == 1 and 4 * len(state.weights) > source.rows * source.width
    brief = brief and columns <= max(len(state.bias), 2)  # no class is new
    undo = None if brief else state.checkpoint()
    answers = _blank(0 if delay is None else source.rows, fields, 0 if delay is None else columns)

    def prepare(span: tuple[int, int]) -> tuple[Array, Block, Array]:
        start, stop, first = *span, max(span[0] - lag, 0)
        examples = _examples(state, source, first, stop)
        examples["y"], examples["weight"] = y[first:stop], weights[first:stop]
        schedule = learning_schedule(start - first, stop - first, delay and lag, stop == source.rows)
        if not weights[first:stop].all():
            schedule[examples["weight"][schedule >> 2] == 0] &= ~at.LEARN
        return schedule, source.block(first, stop), examples

    try:
        threaded = len(spans) > 1 and source.words > 0
        with WeightNamer(state.weights, state.registry.names, state.settings.crosses, threaded) as namer:
            prepared = prefetch(map(prepare, spans), namer.pool)
            for (start, stop), (schedule, block, examples) in zip(spans, prepared, strict=False):
                table = None if answers.table is None else answers.table[stop - len(examples) : stop]
                if brief:  # compiling takes too long to hold Ctrl-C back
                    state.run(schedule[:0], block, examples)
                with interrupts_held() if brief else nullcontext():
                    _learn_block(state, schedule, block, examples, table, horizon, namer)
                for answer, name in zip(answers.fields, fields, strict=True):
                    answer[start:stop] = examples[name][start - stop :]
    except BaseException:
        if undo:
            undo()
        raise
    return answers


def _learn_block(
    state: "LinearState",
    schedule: Array,
    block: Block,
    examples: Array,
    table: Array | None,
    horizon: int,
    namer: WeightNamer,
) -> None:
    resumed = False
    while len(schedule):
        size = state.size
        done, needed = state.run(schedule, block, examples, table, horizon, resumed)
        namer.name(block, state.weights.origins[size : state.size])
        schedule = schedule[done:]
        if len(schedule):
            namer.wait()
            schedule[0] &= ~at.PREDICT  # the row has its answer
            if needed == NEW_CLASS:
                state.add_class()
            # A row that waited for a class or a longer table has yet to meet the cap.
            resumed = needed != NEW_CLASS and state.make_room(needed)


def _spans(source: RowSource, least: int = 1) -> list[tuple[int, int]]:
    # One block may need no copy of the model to undo it. Of several, each should stay in the cache.
    words = 1 if source.rows * source.width <= BLOCK_CELLS else max(source.words, 1)
    size = max(int(BLOCK_CELLS / max(source.width * words, 10)) | 1, least)  # odd, to spread over cache sets
    return [(start, min(start + size, source.rows)) for start in range(0, source.rows, size)]


def _examples(state: "LinearState", source: RowSource, start: int, stop: int) -> Array:
    examples = np.empty(stop - start, at.EXAMPLE)
    if state.timed:
        examples["time"] = np.nan if source.times is None else source.times[start:stop]
    return examples
