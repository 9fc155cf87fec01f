"""Kernels that go back down a collected tree: for expected counts, the best states, or a draw."""

import math

import numpy as np
from numpy import uint64

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel, subroutine
from logmark.bayesnet.inference.collect import LINEAR, WORK_PER_CALL, Job, Space, _locate, sweep
from logmark.bayesnet.inference.junction_tree import Plan
from logmark.bayesnet.inference.packed import Layout


@subroutine
def _condition(layout: Layout, plan: Plan, entries: Array, width: int, mode: int) -> int:
    """Turn each clique into its node's distribution given the rest, and return the root's step.

    These lie between 0 and 1, so the way down needs no logarithms.
    """
    step = 0
    while True:
        node = plan.order[step]
        clique, slab = uint64(plan.start[node] * width), uint64(plan.span[node] * width)
        message = clique + slab * uint64(layout.sizes[node])
        for state in range(layout.sizes[node]):
            at = clique + slab * uint64(state)
            if mode == LINEAR:
                for entry in range(slab):
                    share = entries[at + entry] / entries[message + entry]
                    entries[at + entry] = share if share > 0 else 0.0
            else:
                for entry in range(slab):
                    share = math.exp(entries[at + entry] - entries[message + entry])
                    entries[at + entry] = share if share > 0 else 0.0
        for entry in range(slab):
            entries[message + entry] = 0.0
        if node == len(layout.sizes) - 1:
            return step
        step += 1


@subroutine
def add_counts(
    layout: Layout, plan: Plan, space: Space, job: Job, row: int, width: int, weights: Array, counts: Array
) -> None:
    """Add each row's posterior over the cells of every table, times its weight."""
    entries, index, offsets, _ = space
    root, lanes = len(layout.sizes) - 1, uint64(width)
    last = _condition(layout, plan, entries, width, job.mode)
    for lane in range(width):
        answered = math.isfinite(job.totals[row + lane])
        entries[(plan.start[root] + 1) * width + lane] = weights[row + lane] if answered else 0.0
    for step in range(last, -1, -1):
        node = plan.order[step]
        clique, slab = uint64(plan.start[node] * width), uint64(plan.span[node] * width)
        size = uint64(plan.span[node] * layout.sizes[node])
        for state in range(layout.sizes[node]):
            at, message = clique + slab * uint64(state), clique + size * lanes
            for entry in range(slab):
                entries[at + entry] *= entries[message + entry]
        item = plan.first_item[node]
        while item >= 0:
            _locate(layout, plan, space, job.codes, node, item, row, width)
            target = entries if item > root else counts
            first = uint64(offsets[0])
            if width == 1:
                for entry in range(size):
                    target[first + index[entry]] += entries[clique + entry]
            elif item > root:
                for entry in range(size):
                    to, at = first + index[entry], clique + entry * lanes
                    for lane in range(lanes):
                        entries[to + lane] += entries[at + lane]
            else:
                for lane in range(lanes):
                    for entry in range(size):
                        counts[uint64(offsets[lane]) + index[entry]] += entries[clique + entry * lanes + lane]
            item = plan.next_item[item]


@subroutine
def choose_states(
    layout: Layout, plan: Plan, entries: Array, job: Job, row: int, width: int, chances: Array
) -> None:
    """Write a state for each node of the tree into the codes: drawn by `chances`, or without any the best."""
    codes, sizes = job.codes, layout.sizes
    last = _condition(layout, plan, entries, width, job.mode)
    for lane in range(width):
        if not math.isfinite(job.totals[row + lane]):
            continue
        for step in range(last - 1, -1, -1):
            node, entry = plan.order[step], 0
            for place in range(plan.degree[node] - 1, -1, -1):
                entry = entry * sizes[plan.scope[node, place]] + codes[plan.scope[node, place], row + lane]
            chosen, best = 0, 0.0
            left = chances[node, row + lane] if len(chances) else np.inf
            for state in range(sizes[node]):
                share = entries[(plan.start[node] + state * plan.span[node] + entry) * width + lane]
                left -= share
                if share > best or left < 0:
                    chosen, best = state, share
                if left < 0:
                    break
            codes[node, row + lane] = chosen


@kernel(allocates=False)
def sweep_back(
    layout: Layout,
    plan: Plan,
    space: Space,
    job: Job,
    row: int,
    stop: int,
    weights: Array,
    counts: Array,
    chances: Array,
) -> tuple[int, float]:
    """As `sweep`, and go back down after each block of rows: to add to `counts` if any, else to choose."""
    spent = 0.0
    while row < stop and spent < WORK_PER_CALL:
        width = min(max(job.lanes, 1), stop - row)
        _, needed = sweep(layout, plan, space, job, row, row + width)
        if needed:
            return row, needed
        if len(counts):
            add_counts(layout, plan, space, job, row, width, weights, counts)
        else:
            choose_states(layout, plan, space.entries, job, row, width, chances)
        row += width
        spent += 10.0 * width * (plan.start[-1] + len(job.asked))
    return row, 0.0
