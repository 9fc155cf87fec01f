"""The distribute pass, from the root to the leaves: expected counts, the likeliest states, or a sample."""

import math

import numpy as np
from numpy import uint64

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel, subroutine
from logmark.bayesnet.inference.collect import (
    LINEAR,
    WORK_PER_CALL,
    Propagation,
    Workspace,
    align_factor,
    collect_rows,
)
from logmark.bayesnet.inference.junction_tree import JunctionTree
from logmark.bayesnet.inference.packed import Topology


@subroutine
def _condition(topology: Topology, tree: JunctionTree, entries: Array, width: int, mode: int) -> int:
    """Turn each clique into its node's distribution given the rest, and return the root's step.

    These lie between 0 and 1, so the way down needs no logarithms.
    """
    step = 0
    while True:
        node = tree.order[step]
        clique, slab = uint64(tree.start[node] * width), uint64(tree.separator_size[node] * width)
        message = clique + slab * uint64(topology.sizes[node])
        for state in range(topology.sizes[node]):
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
        if node == len(topology.sizes) - 1:
            return step
        step += 1


@subroutine
def add_counts(
    topology: Topology,
    tree: JunctionTree,
    workspace: Workspace,
    job: Propagation,
    row: int,
    width: int,
    weights: Array,
    counts: Array,
) -> None:
    """The E-step: add each row's posterior over all tables, times weights[row], to counts[cell]."""
    entries, index, offsets, _ = workspace
    root, lanes = len(topology.sizes) - 1, uint64(width)
    last = _condition(topology, tree, entries, width, job.mode)
    for lane in range(width):
        answered = math.isfinite(job.log_evidence[row + lane])
        entries[(tree.start[root] + 1) * width + lane] = weights[row + lane] if answered else 0.0
    for step in range(last, -1, -1):
        node = tree.order[step]
        clique, slab = uint64(tree.start[node] * width), uint64(tree.separator_size[node] * width)
        size = uint64(tree.separator_size[node] * topology.sizes[node])
        for state in range(topology.sizes[node]):
            at, message = clique + slab * uint64(state), clique + size * lanes
            for entry in range(slab):
                entries[at + entry] *= entries[message + entry]
        factor = tree.first_factor[node]
        while factor >= 0:
            align_factor(topology, tree, workspace, job.codes, node, factor, row, width)
            target = entries if factor > root else counts
            first = uint64(offsets[0])
            if width == 1:
                for entry in range(size):
                    target[first + index[entry]] += entries[clique + entry]
            elif factor > root:
                for entry in range(size):
                    to, at = first + index[entry], clique + entry * lanes
                    for lane in range(lanes):
                        entries[to + lane] += entries[at + lane]
            else:
                for lane in range(lanes):
                    for entry in range(size):
                        counts[uint64(offsets[lane]) + index[entry]] += entries[clique + entry * lanes + lane]
            factor = tree.next_factor[factor]


@subroutine
def choose_states(
    topology: Topology,
    tree: JunctionTree,
    entries: Array,
    job: Propagation,
    row: int,
    width: int,
    uniforms: Array,
) -> None:
    """Write each node's state into the codes: sampled by uniforms[node, row], or else the likeliest."""
    codes, sizes = job.codes, topology.sizes
    last = _condition(topology, tree, entries, width, job.mode)
    for lane in range(width):
        if not math.isfinite(job.log_evidence[row + lane]):
            continue
        for step in range(last - 1, -1, -1):
            node, entry = tree.order[step], 0
            for place in range(tree.degree[node] - 1, -1, -1):
                entry = entry * sizes[tree.scope[node, place]] + codes[tree.scope[node, place], row + lane]
            chosen, best = 0, 0.0
            left = uniforms[node, row + lane] if len(uniforms) else np.inf
            for state in range(sizes[node]):
                share = entries[(tree.start[node] + state * tree.separator_size[node] + entry) * width + lane]
                left -= share
                if share > best or left < 0:
                    chosen, best = state, share
                if left < 0:
                    break
            codes[node, row + lane] = chosen


@kernel(allocates=False)
def distribute_rows(
    topology: Topology,
    tree: JunctionTree,
    workspace: Workspace,
    job: Propagation,
    row: int,
    stop: int,
    weights: Array,
    counts: Array,
    uniforms: Array,
) -> tuple[int, float]:
    """`collect_rows`, then distribute each block: into `counts` if there are any, else into the codes."""
    spent = 0.0
    while row < stop and spent < WORK_PER_CALL:
        width = min(max(job.lanes, 1), stop - row)
        _, needed = collect_rows(topology, tree, workspace, job, row, row + width)
        if needed:
            return row, needed
        if len(counts):
            add_counts(topology, tree, workspace, job, row, width, weights, counts)
        else:
            choose_states(topology, tree, workspace.entries, job, row, width, uniforms)
        row += width
        spent += 10.0 * width * (tree.start[-1] + len(job.query_roles))
    return row, 0.0
