"""Kernels that prune a network by the evidence and arrange what is left as a junction tree.

The tree has a clique per eliminated node: that node and its neighbours at the time. A plan serves either
one row, or a batch, in which only the nodes that every row observes are fixed.
"""

from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit import kernel
from logmark.bayesnet.layout import Layout

# A node's role, as bits. KEPT nodes stay in the root; WANTED ones are asked about.
FIXED, SEEN, KEPT, WANTED = 1, 2, 4, 8
# Set while pruning: its table matters to the evidence; its table is used; the node is in the tree.
NEEDED, ACTIVE, REACHED = 16, 32, 64
# Past this many entries, a better order is worth a second, slower search.
SECOND_THOUGHTS = 4096


class Plan(NamedTuple):
    """Arrays by node. An item is table t, numbered t, or the message of node v, numbered n + 1 + v."""

    roles: Array
    order: Array  # the eliminated nodes, then the root
    position: Array
    scope: Array  # a clique's nodes, fastest first: `degree` neighbours, then the node itself
    degree: Array
    span: Array  # the entries of the clique's message
    start: Array  # where its entries, then its message, lie in the work space
    first_item: Array
    marks: Array
    next_item: Array
    cost: Array


def empty_plan(nodes: int) -> Plan:
    roles, order, position, degree, span, start, first_item, marks = np.zeros((8, nodes + 1), np.int64)
    scope, next_item = np.empty((nodes + 1, nodes + 1), np.int16), np.empty(2 * nodes + 2, np.int64)
    return Plan(
        roles, order, position, scope, degree, span, start, first_item, marks, next_item, np.empty(nodes)
    )


@kernel
def _prune(layout: Layout, plan: Plan, whole: bool) -> int:
    """Choose the tables to use, list the nodes to eliminate, and return their number.

    Tables below all evidence sum to one. Unless the `whole` probability is asked for, tables that the
    evidence cuts off from the wanted nodes are dropped too, except those with a zero: they alone can make the
    evidence impossible.
    """
    roles, order, family, family_start = plan.roles, plan.order, layout.family, layout.family_start
    nodes, count = len(layout.order), 0
    for place in range(nodes - 1, -1, -1):
        node = layout.order[place]
        if roles[node] & (SEEN | WANTED | NEEDED):
            for member in range(family_start[node], family_start[node + 1]):
                roles[family[member]] |= NEEDED
        if roles[node] & (WANTED | FIXED) == WANTED:
            roles[node] |= REACHED
            order[count] = node
            count += 1
    head = 0
    while head < count:
        node = order[head]
        head += 1
        for place in range(layout.touching_start[node], layout.touching_start[node + 1]):
            table = layout.touching[place]
            if roles[table] & (NEEDED | ACTIVE) == NEEDED:
                count = _activate(roles, order, family, family_start[table], family_start[table + 1], count)
    for table in range(nodes):
        if (whole or layout.has_zero[table]) and roles[table] & (NEEDED | ACTIVE) == NEEDED:
            count = _activate(roles, order, family, family_start[table], family_start[table + 1], count)
    eliminated = 0
    for place in range(count):
        order[eliminated] = order[place]
        eliminated += not roles[order[place]] & KEPT
    return eliminated


@kernel
def _activate(roles: Array, order: Array, family: Array, first: int, last: int, count: int) -> int:
    roles[family[last - 1]] |= ACTIVE
    for place in range(first, last):
        if not roles[family[place]] & (FIXED | REACHED):
            roles[family[place]] |= REACHED
            order[count] = family[place]
            count += 1
    return count


@kernel
def _cost(sizes: Array, scope: Array, degree: Array, marks: Array, node: int, by_fill: bool) -> float:
    """The size of a node's message, or the weight of the links that eliminating it would add."""
    span, total = 1.0, 0
    for place in range(degree[node]):
        span *= sizes[scope[node, place]]
    if not by_fill:
        return min(span, 1e300)
    marks[-1] += 1
    for place in range(degree[node]):
        marks[scope[node, place]] = marks[-1]
        total += sizes[scope[node, place]]
    fill = 0
    for place in range(degree[node]):
        other = scope[node, place]
        apart = total - sizes[other]
        for link in range(degree[other]):
            if marks[scope[other, link]] == marks[-1]:
                apart -= sizes[scope[other, link]]
        fill += apart * sizes[other]
    return fill + 1.0 - 1.0 / span


@kernel
def _triangulate(layout: Layout, plan: Plan, count: int, by_fill: bool) -> float:
    """Eliminate the cheapest node again and again, and return the entries that the cliques need."""
    roles, order, scope, degree, marks, cost = (
        plan.roles,
        plan.order,
        plan.scope,
        plan.degree,
        plan.marks,
        plan.cost,
    )
    sizes = layout.sizes
    for step in range(count):
        node = order[step]
        marks[-1] += 1  # the last mark is a clock, so the others never need clearing
        marks[node], links = marks[-1], 0
        for place in range(layout.touching_start[node], layout.touching_start[node + 1]):
            table = layout.touching[place]
            if roles[table] & ACTIVE:
                for member in range(layout.family_start[table], layout.family_start[table + 1]):
                    other = layout.family[member]
                    if not roles[other] & FIXED and marks[other] != marks[-1]:
                        marks[other], scope[node, links] = marks[-1], other
                        links += 1
        degree[node] = links
    for step in range(count):
        cost[order[step]] = _cost(sizes, scope, degree, marks, order[step], by_fill)
    entries = 0.0
    for step in range(count):
        best, least = step, np.inf
        for place in range(step, count):
            if cost[order[place]] < least:
                best, least = place, cost[order[place]]
        node = order[best]
        order[best], order[step], plan.position[node] = order[step], node, step
        span = 1.0
        for place in range(degree[node]):
            other = scope[node, place]
            span *= sizes[other]
            if not roles[other] & KEPT:
                _link(scope, degree, marks, node, other)
        for place in range(degree[node]):
            other = scope[node, place]
            cost[other] = _cost(sizes, scope, degree, marks, np.int64(other), by_fill)
        entries += span * (sizes[node] + 1)
    return entries


@kernel
def _link(scope: Array, degree: Array, marks: Array, node: int, other: int) -> None:
    """Replace the link from `other` to an eliminated node by links to that node's neighbours."""
    marks[-1] += 1
    marks[other], links = marks[-1], 0
    for place in range(degree[other]):
        marks[scope[other, place]] = marks[-1]
        scope[other, links] = scope[other, place]
        links += scope[other, place] != node
    for place in range(degree[node]):
        if marks[scope[node, place]] != marks[-1]:
            scope[other, links] = scope[node, place]
            links += 1
    degree[other] = links


@kernel
def make_plan(layout: Layout, plan: Plan, kept: Array, whole: bool) -> tuple[float, float, int]:
    """Plan for `plan.roles`. Return the entries of work space, the multiplications and the items."""
    roles, order, position, scope, degree = plan.roles, plan.order, plan.position, plan.scope, plan.degree
    root, count = len(layout.order), _prune(layout, plan, whole)
    root_span = 1.0
    for place in range(len(kept)):
        scope[root, len(kept) - 1 - place] = kept[place]
        degree[kept[place]], position[kept[place]] = 0, count
        root_span *= layout.sizes[kept[place]]
    degree[root], order[count] = len(kept), root
    entries = by_size = 0.0
    for attempt in range(3):  # by size; by fill; by size again if that was better
        entries = _triangulate(layout, plan, count, attempt == 1)
        if entries <= (max(SECOND_THOUGHTS, 32 * count) if attempt == 0 else by_size):
            break
        by_size = entries
    if entries + root_span > 2.0**40:
        return entries + root_span, np.inf, 0
    used, work, items = 0, 0.0, 0
    for step in range(count + 1):
        node, span = order[step], 1
        for place in range(degree[node]):
            span *= layout.sizes[scope[node, place]]
        scope[node, degree[node]], plan.span[node], plan.start[node], plan.first_item[node] = (
            node,
            span,
            used,
            -1,
        )
        used += span * (layout.sizes[node] + 1)
    for place in range(root + count):  # an item goes to the first clique that holds one of its nodes
        step, item = count, place
        if place >= root:
            node = order[place - root]
            item = root + 1 + node
            for link in range(degree[node]):
                step = min(step, position[scope[node, link]])
        elif roles[place] & ACTIVE:
            for member in range(layout.family_start[place], layout.family_start[place + 1]):
                if not roles[layout.family[member]] & FIXED:
                    step = min(step, position[layout.family[member]])
        else:
            continue
        node = order[step]
        plan.next_item[item], plan.first_item[node] = plan.first_item[node], item
        work += plan.span[node] * layout.sizes[node]
        items += 1
    return float(used), work + used, items
