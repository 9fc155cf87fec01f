"""The collect pass of the junction tree algorithm, from the leaves to the root, for several rows at once.

Every entry of the workspace is `width` numbers, one per row (a SIMD lane). Indices are unsigned so that
loops vectorise.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import uint64

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel, subroutine
from logmark.bayesnet.inference.junction_tree import INSTANTIATED, OBSERVED, JunctionTree, build_tree
from logmark.bayesnet.inference.packed import Topology

# Semirings: sum-product; sum-product in logarithms; max-sum.
LINEAR, LOG, MAX = range(3)
# No factor exceeds one, so a total above this lost nothing that matters to underflow.
UNDERFLOW_BELOW = 1e-200
# Multiplications after which a kernel returns, so that Ctrl-C is heard.
WORK_PER_CALL = 2e8


class Workspace(NamedTuple):
    entries: Array  # [entry * width + lane]: the cliques and their messages
    factor_index: Array  # [entry of a clique]: the matching entry of a factor
    offsets: Array  # [lane]: where the factor begins
    strides: Array  # [node]: its stride in the factor


@subroutine
def align_factor(
    topology: Topology,
    tree: JunctionTree,
    workspace: Workspace,
    codes: Array,
    node: int,
    factor: int,
    row: int,
    width: int,
) -> bool:
    """Fill the workspace's index and offsets for a factor. Returns whether they depend on the evidence."""
    _, index, offsets, strides = workspace
    sizes, scope, root, selects = topology.sizes, tree.scope, len(topology.sizes) - 1, False
    for place in range(tree.degree[node] + 1):
        strides[scope[node, place]] = 0
    if factor > root:
        sender, stride = factor - root - 1, width
        for place in range(tree.degree[sender]):
            strides[scope[sender, place]] = stride
            stride *= sizes[scope[sender, place]]
        first = (tree.start[sender] + tree.separator_size[sender] * sizes[sender]) * width
        for lane in range(width):
            offsets[lane] = first + lane
    else:
        first = topology.table_start[factor]
        for lane in range(width):
            offsets[lane] = first
        for place in range(topology.family_start[factor], topology.family_start[factor + 1]):
            member, stride = topology.family[place], topology.strides[place]
            strides[member] = stride
            if tree.roles[member] & INSTANTIATED:
                selects = True
                for lane in range(width):
                    offsets[lane] += stride * codes[member, uint64(row + lane)]
    index[0], filled = 0, 1
    for place in range(tree.degree[node] + 1):
        member = scope[node, place]
        stride, more = strides[member], filled * (sizes[member] - 1)
        for entry in range(more):
            index[uint64(filled + entry)] = index[entry] + stride
        filled += more
    return selects


@subroutine
def collect(
    topology: Topology,
    tree: JunctionTree,
    workspace: Workspace,
    values: Array,
    codes: Array,
    row: int,
    width: int,
    mode: int,
) -> None:
    """Multiply each clique's factors and sum its node out, from the leaves to the root."""
    entries, index, offsets, _ = workspace
    root, lanes = len(topology.sizes) - 1, uint64(width)
    one, zero = (1.0, 0.0) if mode == LINEAR else (0.0, -np.inf)
    for node in tree.order:
        states, separator_size = topology.sizes[node], tree.separator_size[node]
        clique, slab, size = (
            uint64(tree.start[node] * width),
            uint64(separator_size * width),
            uint64(separator_size * states),
        )
        for entry in range(size * lanes):
            entries[clique + entry] = one
        if tree.roles[node] & OBSERVED:
            for state in range(states):
                for entry in range(separator_size):
                    at = clique + uint64((state * separator_size + entry) * width)
                    for lane in range(lanes):
                        code = codes[node, uint64(row) + lane]
                        entries[at + lane] = one if (code < 0) | (code == state) else zero
        factor = tree.first_factor[node]
        while factor >= 0:
            selects = align_factor(topology, tree, workspace, codes, node, factor, row, width)
            first = uint64(offsets[0])
            if mode != LINEAR:
                for entry in range(size):
                    for lane in range(lanes):
                        at = uint64(offsets[lane] + index[entry])
                        entries[clique + entry * lanes + lane] += entries[at] if factor > root else values[at]
            elif width == 1:
                for entry in range(size):
                    at = first + index[entry]
                    entries[clique + entry] *= entries[at] if factor > root else values[at]
            else:
                for entry in range(size):
                    to, at = clique + entry * lanes, uint64(index[entry])
                    if factor > root:
                        for lane in range(lanes):
                            entries[to + lane] *= entries[first + at + lane]
                    elif selects:
                        for lane in range(lanes):
                            entries[to + lane] *= values[at + offsets[lane]]
                    else:
                        value = values[first + at]
                        for lane in range(lanes):
                            entries[to + lane] *= value
            factor = tree.next_factor[factor]
        _sum_out(entries, clique, slab, states, mode)
        if node == root:
            return


@subroutine
def _sum_out(entries: Array, clique: uint64, slab: uint64, states: int, mode: int) -> None:
    """Marginalise a clique's node: reduce its slab for each state into the message, which follows them."""
    message = clique + slab * uint64(states)
    for entry in range(slab):
        entries[message + entry] = entries[clique + entry]
    for state in range(1, states):
        at = clique + slab * uint64(state)
        if mode == LINEAR:
            for entry in range(slab):
                entries[message + entry] += entries[at + entry]
        else:
            for entry in range(slab):
                high = max(entries[message + entry], entries[at + entry])
                low = min(entries[message + entry], entries[at + entry])
                if mode == LOG and low > -np.inf:
                    high += math.log1p(math.exp(low - high))
                entries[message + entry] = high


@subroutine
def read_root(
    entries: Array, first: int, width: int, mode: int, row: int, joint: Array, log_evidence: Array
) -> None:
    """The kept nodes' posterior and the log total. NaN marks a row to be done again in logarithms."""
    for lane in range(width):
        shift = total = 0.0
        if mode != LINEAR:
            shift = -1e300
            for entry in range(joint.shape[1]):
                shift = max(shift, entries[(first + entry) * width + lane])
        for entry in range(joint.shape[1]):
            value = entries[(first + entry) * width + lane]
            joint[row + lane, entry] = value if mode == LINEAR else math.exp(value - shift)
            total += joint[row + lane, entry]
        for entry in range(joint.shape[1]):
            joint[row + lane, entry] /= total
        log_evidence[row + lane] = (
            shift + np.log(total) if mode != LINEAR or UNDERFLOW_BELOW < total < 1e100 else np.nan
        )


class Propagation(NamedTuple):
    """The inputs and outputs of a pass over rows."""

    values: Array  # [cell]: the tables, or their logarithms unless the mode is LINEAR
    codes: Array  # [node, row]: states, or -1
    query_roles: Array  # [node]: TARGET and KEPT bits
    kept: Array  # the nodes of the joint posterior
    keep_constants: bool
    mode: int
    lanes: int  # rows side by side; with 0, each row gets a tree of its own
    work: float  # multiplications per row, in the shared tree
    joint: Array  # out [row, joint state]
    log_evidence: Array  # out [row]


@kernel(allocates=False)
def collect_rows(
    topology: Topology, tree: JunctionTree, workspace: Workspace, job: Propagation, row: int, stop: int
) -> tuple[int, float]:
    """Answer rows from `row` on. Returns the next row, and the entries it needs if they do not fit."""
    spent = 0.0
    while row < stop and spent < WORK_PER_CALL:
        width, work = min(job.lanes, stop - row), job.work
        if not job.lanes:
            width = 1
            for node in range(len(job.query_roles)):
                tree.roles[node] = job.query_roles[node] | (INSTANTIATED | OBSERVED) * (
                    job.codes[node, uint64(row)] >= 0
                )
            needed, work, _ = build_tree(topology, tree, job.kept, job.keep_constants, np.int64(1))
            if needed > len(workspace.entries):
                return row, needed
        collect(topology, tree, workspace, job.values, job.codes, row, width, job.mode)
        read_root(workspace.entries, tree.start[-1], width, job.mode, row, job.joint, job.log_evidence)
        row += width
        spent += width * (work + 10 * len(job.query_roles))
    return row, 0.0
