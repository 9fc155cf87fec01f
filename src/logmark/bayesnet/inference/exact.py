"""Exact inference on coded rows: choose the cheaper tree, bound memory, and redo underflow in logs."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, LimitError
from logmark._core.parallel import check_halt, map_ordered
from logmark.bayesnet.inference.collect import LINEAR, LOG, MAX, Propagation, Workspace, collect_rows
from logmark.bayesnet.inference.distribute import distribute_rows
from logmark.bayesnet.inference.junction_tree import (
    INSTANTIATED,
    INTERVENED,
    KEPT,
    OBSERVED,
    TARGET,
    JunctionTree,
    build_tree,
    empty_tree,
)
from logmark.bayesnet.inference.packed import PackedNetwork

MEMORY_LIMIT = 2 << 30
ENTRY_BYTES = 12  # a probability and an index
CHUNK_ROWS = 16384
MAX_LANES = 128
TRIALS, TRIAL_NANOSECONDS = 12, 200_000
# Rows side by side are limited so that their workspace stays near the cache.
CACHED_ENTRIES = 1 << 19
EMPTY, NO_UNIFORMS = np.empty(0), np.empty((0, 0))


class ImpossibleEvidenceError(InputError):
    """The network gives the evidence a probability of zero."""


class QueryResult(NamedTuple):
    joint: Array  # [row, joint state of the kept nodes]: the posterior; NaN if the evidence is impossible
    log_evidence: Array  # [row]: up to a constant unless `keep_constants`; -inf if it is impossible
    counts: Array  # [cell]: expected counts, laid out as `PackedNetwork.values`


@dataclass
class ExactQuery:
    """What to compute for each row of codes[node, row], where -1 is unobserved.

    kept: unobserved nodes whose joint posterior is wanted.
    targets: nodes that must be in the tree, for their counts or their states.
    keep_constants: keep the factors that only scale the answer, so that `log_evidence` is right.
    task: "sum" for the posterior; "count" for expected counts too; "mpe" (most probable explanation) or
        "sample" to write the states of the tree's nodes into the codes.
    intervened: nodes that were set, in every row, to the state in their codes (Pearl's do-operator).
    """

    network: PackedNetwork
    kept: Sequence[int] = ()
    targets: Sequence[int] = ()
    keep_constants: bool = False
    task: str = "sum"
    method: str = "auto"
    memory_limit: float = MEMORY_LIMIT
    intervened: Collection[int] = ()

    def __post_init__(self) -> None:
        self._kept = np.array(self.kept, np.int64)
        self._query_roles = np.zeros(len(self.network), np.int64)
        if len(self.targets):
            self._query_roles[self.targets] = TARGET
        for node in self.kept:
            self._query_roles[node] = TARGET | KEPT
        for node in self.intervened:
            self._query_roles[node] |= INTERVENED
        self._joint_size = math.prod(self.network.tables[node].shape[-1] for node in self.kept)
        self._most_entries = min(self.memory_limit / ENTRY_BYTES, 2**31)

    def work(self, codes: Array) -> float:
        """The multiplications that the first row needs; infinite if it does not fit in memory."""
        entries, work, _ = self._tree_for_row(empty_tree(len(self.network)), codes, 0)
        return work if entries <= self._most_entries else math.inf

    def answer(
        self, codes: Array, weights: Array = EMPTY, uniforms: Array = NO_UNIFORMS, n_jobs: int | None = None
    ) -> QueryResult:
        """`weights[row]` serve the task "count", and `uniforms[node, row]` the task "sample"."""
        rows = codes.shape[1]
        self._check_memory(self._joint_size)
        joint, log_evidence = np.empty((rows, self._joint_size)), np.empty(rows)
        mode = MAX if self.task == "mpe" else LINEAR
        result = QueryResult(joint, log_evidence, EMPTY)

        def chunk(start: int) -> Array:
            return self._chunk(codes, start, min(start + CHUNK_ROWS, rows), mode, result, weights, uniforms)

        if rows <= CHUNK_ROWS:
            counts = chunk(0)
        else:
            parts = map_ordered(chunk, range(0, rows, CHUNK_ROWS), n_jobs)
            counts = sum(parts, next(parts))
        if math.isnan(log_evidence.sum()):
            again = np.flatnonzero(np.isnan(log_evidence))
            part, redone = codes.take(again, axis=1), QueryResult(joint[again], log_evidence[again], EMPTY)
            weights = weights[again] if len(weights) else weights
            uniforms = uniforms.take(again, axis=1) if len(uniforms) else uniforms
            counts = counts + self._chunk(part, 0, len(again), LOG, redone, weights, uniforms)
            joint[again], log_evidence[again], codes[:, again] = redone.joint, redone.log_evidence, part
        return QueryResult(joint, log_evidence, counts)

    def _chunk(
        self, codes: Array, row: int, stop: int, mode: int, out: QueryResult, weights: Array, uniforms: Array
    ) -> Array:
        network, tree = self.network, empty_tree(len(self.network))
        counts = np.zeros(len(network.values)) if self.task == "count" else EMPTY
        if row == stop:
            return counts
        lanes, entries, work = self._choose_tree(tree, codes, row, stop)
        values = network.values if mode == LINEAR else network.logs
        job = Propagation(
            values,
            codes,
            self._query_roles,
            self._kept,
            self.keep_constants,
            mode,
            lanes,
            work,
            out.joint,
            out.log_evidence,
        )
        while row < stop:
            check_halt()
            if entries:
                workspace = self._workspace(entries, max(lanes, 1))
            if self.task == "sum":
                row, entries = collect_rows(network.topology, tree, workspace, job, row, stop)
            else:
                row, entries = distribute_rows(
                    network.topology, tree, workspace, job, row, stop, weights, counts, uniforms
                )
        return counts

    def _tree_for_row(self, tree: JunctionTree, codes: Array, row: int) -> tuple[float, float, int]:
        tree.roles[:-1] = self._query_roles | (INSTANTIATED | OBSERVED) * (codes[:, row] >= 0)
        return build_tree(self.network.topology, tree, self._kept, self.keep_constants, 1)

    def _choose_tree(
        self, tree: JunctionTree, codes: Array, start: int, stop: int
    ) -> tuple[int, float, float]:
        """Rows side by side (0 for a tree per row), entries and work. A shared tree is left in `tree`."""
        if stop - start == 1:
            return 1, *self._tree_for_row(tree, codes, start)[:2]
        if self.method == "elimination":
            return 0, 1024.0, 0.0
        block = codes[:, start:stop]
        tree.roles[:-1] = (
            self._query_roles | INSTANTIATED * (block.min(axis=1) >= 0) | OBSERVED * (block.max(axis=1) >= 0)
        )
        entries, work, factors = build_tree(
            self.network.topology, tree, self._kept, self.keep_constants, stop - start
        )
        room = min(CACHED_ENTRIES, self._most_entries) // entries
        lanes = int(min(max(room, 1), MAX_LANES, stop - start))
        if self.method == "auto":
            # Nanoseconds per row, roughly.
            shared = work * (0.15 + 1.0 / lanes) + factors * (1 + 25 / lanes)
            if entries > self._most_entries or self._cheaper_by_row(codes, start, stop, shared):
                return 0, 1024.0, 0.0
        return lanes, entries, work

    def _cheaper_by_row(self, codes: Array, start: int, stop: int, shared: float) -> bool:
        """Whether a tree per row beats the shared one, judged on a few rows if there is enough to save."""
        floor = 100 + 5 * len(self.network)
        if (stop - start) * (shared - floor) < TRIAL_NANOSECONDS:
            return False
        tree = empty_tree(len(self.network))
        trials = [
            self._tree_for_row(tree, codes, row) for row in range(start, stop, -(-(stop - start) // TRIALS))
        ]
        return floor + sum(work + 40 * factors for _, work, factors in trials) / len(trials) < shared

    def _check_memory(self, entries: float) -> None:
        if entries > self._most_entries:
            raise LimitError(
                f"An exact answer needs {min(entries, 1e290) * ENTRY_BYTES / 2**30:.3g} GiB of memory, and "
                f"the network's memory_limit is {self.memory_limit / 2**30:.3g} GiB. Raise it, or estimate "
                'the answer by sampling: query(..., method="sampling").'
            )

    def _workspace(self, entries: float, lanes: int) -> Workspace:
        self._check_memory(entries)
        size = int(entries)
        strides = np.empty(len(self.network) + 1, np.int64)
        return Workspace(
            np.empty(size * lanes), np.empty(size, np.uint32), np.empty(lanes, np.uint32), strides
        )
