"""Kernels that prune a network by the evidence and arrange what is left as a junction tree.

The tree has a clique per eliminated node: that node and its neighbours at the time. A plan serves either
one row, or a batch, in which only the nodes that every row observes are fixed.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel, subroutine
from logmark.bayesnet.inference.packed import Layout

# A node's role, as bits: observed in every row; in some row; it stays in the root; it is asked about.
FIXED, SEEN, KEPT, WANTED = 1, 2, 4, 8
# Its table matters, as it lies above evidence or a wanted node; its table is used; pruning has met it.
NEEDED, ACTIVE, REACHED = 16, 32, 64
# Entries per node past which a better order repays the search: by size, and then by fill.
WORTH_SIZE, WORTH_FILL = 30, 400
# No order saves a plan this large, and the search by fill would take long to say so.
HOPELESS = 1e30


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
    tables: Array  # those in use
    best_order: Array
    next_item: Array
    cost: Array


def empty_plan(nodes: int) -> Plan:
    roles, order, position, *rest = np.zeros((10, nodes + 1), np.int64)
    scope, next_item = np.empty((nodes + 1, nodes + 1), np.int16), np.empty(2 * nodes + 2, np.int64)
    return Plan._make([roles, order, position, scope, *rest, next_item, np.empty(nodes + 1)])


@subroutine
def _prune(layout: Layout, plan: Plan, whole: bool) -> tuple[int, int]:
    """List the nodes to eliminate, farthest from the wanted ones first, and the tables to use; count both.

    Tables below all evidence sum to one. Unless the `whole` probability is asked for, tables that the
    evidence cuts off from the wanted nodes are dropped too, except those with a zero: they alone can make the
    evidence impossible.
    """
    roles, reached = plan.roles, plan.best_order
    count = used = head = 0
    for node in range(len(roles) - 1):
        if roles[node] & (WANTED | FIXED) == WANTED:
            roles[node] |= REACHED
            reached[count] = node
            count += 1
        roles[node] |= NEEDED * (roles[node] & (SEEN | WANTED) != 0)
    for arc in range(len(layout.arcs)):
        roles[layout.arcs[arc, 0]] |= roles[layout.arcs[arc, 1]] & NEEDED
    while head <= count:
        # The last turn takes the tables that were cut off, and does not spread from them.
        last = head == count
        if last:
            listed, first, stop = layout.zeros_first, 0, len(roles) - 1 if whole else layout.with_zeros
        else:
            listed, first, stop = (
                layout.touching,
                layout.touching_start[reached[head]],
                layout.touching_start[reached[head] + 1],
            )
        for place in range(first, stop):
            table = listed[uint64(place)]
            if roles[table] & (NEEDED | ACTIVE) == NEEDED:
                roles[table] |= ACTIVE
                plan.tables[used] = table
                used += 1
                for member in range(layout.family_start[table], layout.family_start[table + uint64(1)]):
                    node = layout.family[uint64(member)]
                    reached[uint64(count)] = node
                    count += roles[node] & (FIXED | REACHED) == 0
                    roles[node] |= REACHED
        head = count + 1 if last else head + 1
    eliminated = 0
    for place in range(count - 1, -1, -1):
        plan.order[eliminated] = reached[place]
        eliminated += not roles[reached[place]] & KEPT
    return eliminated, used


@subroutine
def _cost(
    sizes: Array, scope: Array, degree: Array, marks: Array, node: int | np.int64, by_fill: bool
) -> float:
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


@subroutine
def _reorder(layout: Layout, plan: Plan, count: int, by_fill: bool) -> None:
    """Order the nodes by eliminating the cheapest again and again."""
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
    for step in range(count):
        best, least = step, np.inf
        for place in range(step, count):
            if cost[order[place]] < least:
                best, least = place, cost[order[place]]
        node = order[best]
        order[best], order[step] = order[step], node
        for place in range(degree[node]):
            if not roles[scope[node, place]] & KEPT:
                _link(scope, degree, marks, node, scope[node, place])
        for place in range(degree[node]):
            other = np.int64(scope[node, place])
            cost[other] = _cost(sizes, scope, degree, marks, other, by_fill)


@subroutine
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


@subroutine
def _arrange(layout: Layout, plan: Plan, kept: Array, count: int, used: int) -> tuple[float, float]:
    """Build the cliques for the order. Return the entries of work space, and the multiplications."""
    roles, order, position, scope, marks = plan.roles, plan.order, plan.position, plan.scope, plan.marks
    family, family_start, root = layout.family, layout.family_start, len(roles) - 1
    order[count] = root
    for step in range(count + 1):
        position[uint64(order[step])], plan.first_item[uint64(order[step])] = step, -1
    for place in range(len(kept)):
        scope[root, len(kept) - 1 - place] = kept[place]
        position[kept[place]], plan.degree[kept[place]] = count, 0
    for place in range(used):  # an item goes to the first clique that holds one of its nodes
        table, first = uint64(plan.tables[place]), count
        for member in range(family_start[table], family_start[table + uint64(1)]):
            other = family[uint64(member)]
            first = min(first, position[other] + count * (roles[other] & FIXED))
        receiver = uint64(order[uint64(first)])
        plan.next_item[table], plan.first_item[receiver] = plan.first_item[receiver], table
    entries = work = 0.0
    for step in range(count + 1):
        node = uint64(order[step])
        links, items, item = uint64(len(kept) if step == count else 0), 1, plan.first_item[node]
        marks[-1] += 1
        clock = marks[node] = marks[-1]
        while item >= 0:
            if step < count:
                sender = uint64(item - root - 1)
                start = 0 if item > root else family_start[item]
                for place in range(start, plan.degree[sender] if item > root else family_start[item + 1]):
                    other = uint64(scope[sender, uint64(place)]) if item > root else family[uint64(place)]
                    scope[node, links] = other
                    links += uint64((marks[other] != clock) & (roles[other] & FIXED == 0))
                    marks[other] = clock
            items, item = items + 1, plan.next_item[uint64(item)]
        span, first = 1.0, count
        for link in range(links):
            span *= layout.sizes[uint64(scope[node, link])]
            first = min(first, position[uint64(scope[node, link])])
        scope[node, links], plan.degree[node] = node, links
        plan.span[node], plan.start[node] = min(span, 1e15), min(entries, 1e15)
        entries += span * (layout.sizes[node] + 1)
        work += span * layout.sizes[node] * items
        if step < count:
            receiver, item = uint64(order[uint64(first)]), root + 1 + order[step]
            plan.next_item[item], plan.first_item[receiver] = plan.first_item[receiver], item
    return entries, work


@kernel(allocates=False)
def make_plan(
    layout: Layout, plan: Plan, kept: Array, whole: bool, rows: int | np.int64
) -> tuple[float, float, int]:
    """Plan for `plan.roles`, to be used on so many rows. Return the entries, multiplications and items."""
    count, used = _prune(layout, plan, whole)
    entries = work = least = np.inf
    for attempt in range(4):  # as listed, which suits trees; by size; by fill; back to the best
        if attempt == 3:
            for step in range(count):
                plan.order[step] = plan.best_order[step]
        elif attempt == 2 and not (count + 4) * WORTH_FILL < least * rows < HOPELESS * rows:
            continue
        elif attempt:
            _reorder(layout, plan, count, attempt == 2)
        entries, work = _arrange(layout, plan, kept, count, used)
        if entries <= least:
            least = entries
            if attempt >= 2 or entries * rows <= (count + 4) * (WORTH_FILL if attempt else WORTH_SIZE):
                break
            for step in range(count):
                plan.best_order[step] = plan.order[step]
    return entries, work, count + used
