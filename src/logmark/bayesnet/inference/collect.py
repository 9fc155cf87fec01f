"""Kernels that pass messages over a planned tree, for several rows side by side.

Every entry of the work space is `width` numbers, one per row. Indices are unsigned so that loops vectorise.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import uint64

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel, subroutine
from logmark.bayesnet.inference.junction_tree import FIXED, SEEN, Plan, make_plan
from logmark.bayesnet.inference.packed import Layout

# Sums of products; the same in logarithms; maxima in logarithms.
LINEAR, LOG, MAX = range(3)
# No factor exceeds one, so a total above this lost nothing that matters to underflow.
SAFE_TOTAL = 1e-200
# Multiplications after which a kernel returns, so that Ctrl-C is heard.
WORK_PER_CALL = 2e8


class Space(NamedTuple):
    entries: Array
    matches: Array  # for each entry of a clique, the matching entry of an item
    offsets: Array  # where the item begins, for each row
    strides: Array  # by node; zero between uses


@subroutine
def _locate(
    layout: Layout, plan: Plan, space: Space, codes: Array, node: int, item: int, row: int, width: int
) -> bool:
    """Line an item up with a clique. Return whether the rows' evidence selects among its entries."""
    _, index, offsets, strides = space
    sizes, scope, root, selects = layout.sizes, plan.scope, len(layout.sizes) - 1, False
    for place in range(plan.degree[node] + 1):
        strides[scope[node, place]] = 0
    if item > root:
        sender, stride = item - root - 1, width
        for place in range(plan.degree[sender]):
            strides[scope[sender, place]] = stride
            stride *= sizes[scope[sender, place]]
        first = (plan.start[sender] + plan.span[sender] * sizes[sender]) * width
        for lane in range(width):
            offsets[lane] = first + lane
    else:
        first = layout.table_start[item]
        for lane in range(width):
            offsets[lane] = first
        for place in range(layout.family_start[item], layout.family_start[item + 1]):
            member, stride = layout.family[place], layout.strides[place]
            strides[member] = stride
            if plan.roles[member] & FIXED:
                selects = True
                for lane in range(width):
                    offsets[lane] += stride * codes[member, uint64(row + lane)]
    index[0], filled = 0, 1
    for place in range(plan.degree[node] + 1):
        member = scope[node, place]
        stride, more = strides[member], filled * (sizes[member] - 1)
        for entry in range(more):
            index[uint64(filled + entry)] = index[entry] + stride
        filled += more
    return selects


@subroutine
def collect(
    layout: Layout, plan: Plan, space: Space, values: Array, codes: Array, row: int, width: int, mode: int
) -> None:
    """Multiply each clique's items and sum its node out, from the leaves to the root."""
    entries, index, offsets, _ = space
    root, lanes = len(layout.sizes) - 1, uint64(width)
    one, zero = (1.0, 0.0) if mode == LINEAR else (0.0, -np.inf)
    for node in plan.order:
        states, span = layout.sizes[node], plan.span[node]
        clique, slab, size = uint64(plan.start[node] * width), uint64(span * width), uint64(span * states)
        for entry in range(size * lanes):
            entries[clique + entry] = one
        if plan.roles[node] & SEEN:
            for state in range(states):
                for entry in range(span):
                    at = clique + uint64((state * span + entry) * width)
                    for lane in range(lanes):
                        code = codes[node, uint64(row) + lane]
                        entries[at + lane] = one if (code < 0) | (code == state) else zero
        item = plan.first_item[node]
        while item >= 0:
            selects = _locate(layout, plan, space, codes, node, item, row, width)
            first = uint64(offsets[0])
            if mode != LINEAR:
                for entry in range(size):
                    for lane in range(lanes):
                        at = uint64(offsets[lane] + index[entry])
                        entries[clique + entry * lanes + lane] += entries[at] if item > root else values[at]
            elif width == 1:
                for entry in range(size):
                    at = first + index[entry]
                    entries[clique + entry] *= entries[at] if item > root else values[at]
            else:
                for entry in range(size):
                    to, at = clique + entry * lanes, uint64(index[entry])
                    if item > root:
                        for lane in range(lanes):
                            entries[to + lane] *= entries[first + at + lane]
                    elif selects:
                        for lane in range(lanes):
                            entries[to + lane] *= values[at + offsets[lane]]
                    else:
                        value = values[first + at]
                        for lane in range(lanes):
                            entries[to + lane] *= value
            item = plan.next_item[item]
        _sum_out(entries, clique, slab, states, mode)
        if node == root:
            return


@subroutine
def _sum_out(entries: Array, clique: uint64, slab: uint64, states: int, mode: int) -> None:
    """Reduce a slab per state into the slab that follows them."""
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
    entries: Array, first: int, width: int, mode: int, row: int, joint: Array, totals: Array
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
        totals[row + lane] = (
            shift + math.log(total) if mode != LINEAR or SAFE_TOTAL < total < 1e100 else np.nan
        )


class Job(NamedTuple):
    """What is asked, and of which rows. With no `lanes`, each row gets a plan of its own."""

    values: Array
    codes: Array
    asked: Array
    kept: Array
    whole: bool
    mode: int
    lanes: int
    work: float  # per row, under the shared plan
    joint: Array
    totals: Array


@kernel(allocates=False)
def sweep(layout: Layout, plan: Plan, space: Space, job: Job, row: int, stop: int) -> tuple[int, float]:
    """Answer rows from `row` on. Return the next row, and the space that it needs if that is too much."""
    spent = 0.0
    while row < stop and spent < WORK_PER_CALL:
        width, work = min(job.lanes, stop - row), job.work
        if not job.lanes:
            width = 1
            for node in range(len(job.asked)):
                plan.roles[node] = job.asked[node] | (FIXED | SEEN) * (job.codes[node, uint64(row)] >= 0)
            needed, work, _ = make_plan(layout, plan, job.kept, job.whole, np.int64(1))
            if needed > len(space.entries):
                return row, needed
        collect(layout, plan, space, job.values, job.codes, row, width, job.mode)
        read_root(space.entries, plan.start[-1], width, job.mode, row, job.joint, job.totals)
        row += width
        spent += width * (work + 10 * len(job.asked))
    return row, 0.0
