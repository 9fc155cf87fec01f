"""Exact inference on coded rows: choose the cheaper plan, keep within memory, and rescue underflow."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, LimitError
from logmark._core.parallel import check_halt, map_ordered
from logmark.bayesnet.inference.collect import LINEAR, LOG, MAX, Job, Space, sweep
from logmark.bayesnet.inference.distribute import sweep_back
from logmark.bayesnet.inference.junction_tree import FIXED, KEPT, SEEN, WANTED, Plan, empty_plan, make_plan
from logmark.bayesnet.inference.packed import Compiled

MEMORY_LIMIT = 2 << 30
ENTRY_BYTES = 12  # a probability and an index
CHUNK_ROWS = 16384
MAX_LANES = 128
TRIALS, TRIAL_NANOSECONDS = 12, 200_000
# Rows side by side are limited so that their work space stays near the cache.
CACHED_ENTRIES = 1 << 19
NOTHING, NO_CHANCES = np.empty(0), np.empty((0, 0))


class ImpossibleEvidenceError(InputError):
    """The network gives the evidence a probability of zero."""


class Answer(NamedTuple):
    joint: Array  # per row, the posterior of the kept nodes; NaN if the evidence is impossible
    # Per row, the log probability of the evidence if the whole was asked for; -inf if it is impossible.
    totals: Array
    counts: Array


@dataclass
class Question:
    """What to work out for each row of codes.

    kept: unobserved nodes whose joint posterior is wanted.
    wanted: nodes that must be in the tree, for their counts or their states.
    whole: keep every table that bears on the probability of the evidence.
    task: "sum"; "count" for expected counts; "best" or "draw" to fill the tree's nodes into the codes.
    """

    network: Compiled
    kept: Sequence[int] = ()
    wanted: Sequence[int] = ()
    whole: bool = False
    task: str = "sum"
    method: str = "auto"
    memory_limit: float = MEMORY_LIMIT

    def __post_init__(self) -> None:
        self._kept = np.array(self.kept, np.int64)
        self._asked = np.zeros(len(self.network), np.int64)
        if len(self.wanted):
            self._asked[self.wanted] = WANTED
        for node in self.kept:
            self._asked[node] = WANTED | KEPT
        self._span = math.prod(self.network.tables[node].shape[-1] for node in self.kept)
        self._most_entries = min(self.memory_limit / ENTRY_BYTES, 2**31)

    def work(self, codes: Array) -> float:
        """The multiplications that the first row needs; infinite if it does not fit in memory."""
        entries, work, _ = self._plan_row(empty_plan(len(self.network)), codes, 0)
        return work if entries <= self._most_entries else math.inf

    def answer(
        self, codes: Array, weights: Array = NOTHING, chances: Array = NO_CHANCES, n_jobs: int | None = None
    ) -> Answer:
        rows = codes.shape[1]
        self._check_memory(self._span)
        joint, totals = np.empty((rows, self._span)), np.empty(rows)
        mode = MAX if self.task == "best" else LINEAR
        whole = Answer(joint, totals, NOTHING)

        def chunk(start: int) -> Array:
            return self._chunk(codes, start, min(start + CHUNK_ROWS, rows), mode, whole, weights, chances)

        if rows <= CHUNK_ROWS:
            counts = chunk(0)
        else:
            parts = map_ordered(chunk, range(0, rows, CHUNK_ROWS), n_jobs)
            counts = sum(parts, next(parts))
        if math.isnan(totals.sum()):
            again = np.flatnonzero(np.isnan(totals))
            part, redone = codes.take(again, axis=1), Answer(joint[again], totals[again], NOTHING)
            weights = weights[again] if len(weights) else weights
            chances = chances.take(again, axis=1) if len(chances) else chances
            counts = counts + self._chunk(part, 0, len(again), LOG, redone, weights, chances)
            joint[again], totals[again], codes[:, again] = redone.joint, redone.totals, part
        return Answer(joint, totals, counts)

    def _chunk(
        self, codes: Array, row: int, stop: int, mode: int, out: Answer, weights: Array, chances: Array
    ) -> Array:
        network, plan = self.network, empty_plan(len(self.network))
        counts = np.zeros(len(network.values)) if self.task == "count" else NOTHING
        if row == stop:
            return counts
        lanes, entries, work = self._choose(plan, codes, row, stop)
        values = network.values if mode == LINEAR else network.logs
        job = Job(
            values, codes, self._asked, self._kept, self.whole, mode, lanes, work, out.joint, out.totals
        )
        while row < stop:
            check_halt()
            if entries:
                space = self._space(entries, max(lanes, 1))
            if self.task == "sum":
                row, entries = sweep(network.layout, plan, space, job, row, stop)
            else:
                row, entries = sweep_back(
                    network.layout, plan, space, job, row, stop, weights, counts, chances
                )
        return counts

    def _plan_row(self, plan: Plan, codes: Array, row: int) -> tuple[float, float, int]:
        plan.roles[:-1] = self._asked | (FIXED | SEEN) * (codes[:, row] >= 0)
        return make_plan(self.network.layout, plan, self._kept, self.whole, 1)

    def _choose(self, plan: Plan, codes: Array, start: int, stop: int) -> tuple[int, float, float]:
        """Rows side by side (0 for a plan per row), entries and work. A shared plan is left in `plan`."""
        if stop - start == 1:
            return 1, *self._plan_row(plan, codes, start)[:2]
        if self.method == "elimination":
            return 0, 1024.0, 0.0
        block = codes[:, start:stop]
        plan.roles[:-1] = self._asked | FIXED * (block.min(axis=1) >= 0) | SEEN * (block.max(axis=1) >= 0)
        entries, work, items = make_plan(self.network.layout, plan, self._kept, self.whole, stop - start)
        room = min(CACHED_ENTRIES, self._most_entries) // entries
        lanes = int(min(max(room, 1), MAX_LANES, stop - start))
        if self.method == "auto":
            # Nanoseconds per row, roughly.
            shared = work * (0.15 + 1.0 / lanes) + items * (1 + 25 / lanes)
            if entries > self._most_entries or self._cheaper_by_row(codes, start, stop, shared):
                return 0, 1024.0, 0.0
        return lanes, entries, work

    def _cheaper_by_row(self, codes: Array, start: int, stop: int, shared: float) -> bool:
        """Plan a few rows to see, unless there is too little to save."""
        floor = 100 + 5 * len(self.network)
        if (stop - start) * (shared - floor) < TRIAL_NANOSECONDS:
            return False
        plan = empty_plan(len(self.network))
        trials = [
            self._plan_row(plan, codes, row) for row in range(start, stop, -(-(stop - start) // TRIALS))
        ]
        return floor + sum(work + 40 * items for _, work, items in trials) / len(trials) < shared

    def _check_memory(self, entries: float) -> None:
        if entries > self._most_entries:
            raise LimitError(
                f"An exact answer needs {min(entries, 1e290) * ENTRY_BYTES / 2**30:.3g} GiB of memory, and "
                f"the network's memory_limit is {self.memory_limit / 2**30:.3g} GiB. Raise it, or estimate "
                'the answer by sampling: query(..., method="sampling").'
            )

    def _space(self, entries: float, lanes: int) -> Space:
        self._check_memory(entries)
        size = int(entries)
        strides = np.empty(len(self.network) + 1, np.int64)
        return Space(np.empty(size * lanes), np.empty(size, np.uint32), np.empty(lanes, np.uint32), strides)
