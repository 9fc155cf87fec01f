"""Kernels that prune a network by the evidence and build a junction tree on what is left.

The tree has a clique per eliminated node (a bucket tree): that node and its neighbours at the time. It
serves either one row, or a batch, in which only the nodes that every row observes are instantiated.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel, subroutine
from logmark.bayesnet.inference.packed import CHILD, PARENT, Topology

# A node's role, as bits: observed in every row; in some row; kept in the root clique; a target.
INSTANTIATED, OBSERVED, KEPT, TARGET = 1, 2, 4, 8
# It is evidence, a target or an ancestor of one; its table is used; pruning has met it.
ANCESTRAL, ACTIVE, REACHED = 16, 32, 64
# It is instantiated from outside, so its table and the arcs into it do not count.
INTERVENED = 128
# Entries per node past which a better order repays the search: by min-weight, then by min-fill.
MIN_WEIGHT_FROM, MIN_FILL_FROM = 30, 400
# No order saves a tree this large, and min-fill would take long to say so.
INTRACTABLE = 1e30
# The last of the marks is a counter. A node is marked if its own equals it, so marks never need clearing.
CLOCK = -1
# The elimination orders that are tried in turn.
BREADTH_FIRST, MIN_WEIGHT, MIN_FILL, BEST_SO_FAR = range(4)


class JunctionTree(NamedTuple):
    """Cliques go by their eliminated nodes. Factor t is table t; factor n + 1 + v is node v's message."""

    roles: Array  # [node]: bits such as OBSERVED
    order: Array  # [step]: the elimination order, then the root
    position: Array  # [node]: its step in that order
    scope: Array  # [node, place]: its clique, fastest first: `degree` neighbours, then the node itself
    degree: Array  # [node]: the number of nodes in its separator
    separator_size: Array  # [node]: the entries of its message
    start: Array  # [node]: where its clique's entries, then its message, lie in the workspace
    first_factor: Array  # [node]: the head of the linked list of its clique's factors, or -1
    marks: Array  # [node]: scratch for set membership; see CLOCK
    tables: Array  # the tables in use
    best_order: Array  # [step]: the cheapest order so far
    next_factor: Array  # [factor]: the next in the same clique, or -1
    cost: Array  # [node]: of eliminating it


def empty_tree(nodes: int) -> JunctionTree:
    roles, order, position, *rest = np.zeros((10, nodes + 1), np.int64)
    scope, next_factor = np.empty((nodes + 1, nodes + 1), np.int16), np.empty(2 * nodes + 2, np.int64)
    return JunctionTree._make([roles, order, position, scope, *rest, next_factor, np.empty(nodes + 1)])


@subroutine
def _prune(topology: Topology, tree: JunctionTree, keep_constants: bool) -> tuple[int, int]:
    """Drop barren and d-separated nodes. Returns the numbers of nodes to eliminate and of tables to use.

    The nodes are listed farthest from the targets first, an order that suits trees. Unless
    `keep_constants`, tables that the evidence separates from the targets are dropped, except those with a
    zero: they alone can make the evidence impossible.
    """
    roles, reached = tree.roles, tree.best_order
    count = used = head = 0
    for node in range(len(roles) - 1):
        if roles[node] & (TARGET | INSTANTIATED) == TARGET:
            roles[node] |= REACHED
            reached[count] = node
            count += 1
        roles[node] |= ANCESTRAL * (roles[node] & (OBSERVED | TARGET) != 0)
    for arc in range(len(topology.arcs)):
        child = roles[topology.arcs[arc, CHILD]]
        roles[topology.arcs[arc, PARENT]] |= 0 if child & INTERVENED else child & ANCESTRAL
    while head <= count:
        # The last turn takes the tables that were cut off, and does not spread from them.
        last = head == count
        if last:
            listed, first, stop = (
                topology.zeros_first,
                0,
                len(roles) - 1 if keep_constants else topology.with_zeros,
            )
        else:
            listed, first, stop = (
                topology.tables_of,
                topology.tables_of_start[reached[head]],
                topology.tables_of_start[reached[head] + 1],
            )
        for place in range(first, stop):
            table = listed[uint64(place)]
            if roles[table] & (ANCESTRAL | ACTIVE | INTERVENED) == ANCESTRAL:
                roles[table] |= ACTIVE
                tree.tables[used] = table
                used += 1
                for member in range(topology.family_start[table], topology.family_start[table + uint64(1)]):
                    node = topology.family[uint64(member)]
                    reached[uint64(count)] = node
                    count += roles[node] & (INSTANTIATED | REACHED) == 0
                    roles[node] |= REACHED
        head = count + 1 if last else head + 1
    eliminated = 0
    for place in range(count - 1, -1, -1):
        tree.order[eliminated] = reached[place]
        eliminated += not roles[reached[place]] & KEPT
    return eliminated, used


@subroutine
def _elimination_cost(
    sizes: Array, scope: Array, degree: Array, marks: Array, node: int | np.int64, by_fill: bool
) -> float:
    """The min-weight cost (the size of the node's message), or the weighted min-fill cost."""
    separator_size, total = 1.0, 0
    for place in range(degree[node]):
        separator_size *= sizes[scope[node, place]]
    if not by_fill:
        return min(separator_size, 1e300)
    marks[CLOCK] += 1
    for place in range(degree[node]):
        marks[scope[node, place]] = marks[CLOCK]
        total += sizes[scope[node, place]]
    fill = 0
    for place in range(degree[node]):
        other = scope[node, place]
        apart = total - sizes[other]
        for link in range(degree[other]):
            if marks[scope[other, link]] == marks[CLOCK]:
                apart -= sizes[scope[other, link]]
        fill += apart * sizes[other]
    return fill + 1.0 - 1.0 / separator_size


@subroutine
def _greedy_order(topology: Topology, tree: JunctionTree, count: int, by_fill: bool) -> None:
    """Greedy elimination order, by min-weight or by weighted min-fill."""
    roles, order, scope, degree, marks, cost = (
        tree.roles,
        tree.order,
        tree.scope,
        tree.degree,
        tree.marks,
        tree.cost,
    )
    sizes = topology.sizes
    for step in range(count):
        node = order[step]
        marks[CLOCK] += 1
        marks[node], links = marks[CLOCK], 0
        for place in range(topology.tables_of_start[node], topology.tables_of_start[node + 1]):
            table = topology.tables_of[place]
            if roles[table] & ACTIVE:
                for member in range(topology.family_start[table], topology.family_start[table + 1]):
                    other = topology.family[member]
                    if not roles[other] & INSTANTIATED and marks[other] != marks[CLOCK]:
                        marks[other], scope[node, links] = marks[CLOCK], other
                        links += 1
        degree[node] = links
    for step in range(count):
        cost[order[step]] = _elimination_cost(sizes, scope, degree, marks, order[step], by_fill)
    for step in range(count):
        best, least = step, np.inf
        for place in range(step, count):
            if cost[order[place]] < least:
                best, least = place, cost[order[place]]
        node = order[best]
        order[best], order[step] = order[step], node
        for place in range(degree[node]):
            if not roles[scope[node, place]] & KEPT:
                _add_fill_in(scope, degree, marks, node, scope[node, place])
        for place in range(degree[node]):
            other = np.int64(scope[node, place])
            cost[other] = _elimination_cost(sizes, scope, degree, marks, other, by_fill)


@subroutine
def _add_fill_in(scope: Array, degree: Array, marks: Array, node: int, other: int) -> None:
    """Replace the link from `other` to an eliminated node by links to that node's neighbours."""
    marks[CLOCK] += 1
    marks[other], links = marks[CLOCK], 0
    for place in range(degree[other]):
        marks[scope[other, place]] = marks[CLOCK]
        scope[other, links] = scope[other, place]
        links += scope[other, place] != node
    for place in range(degree[node]):
        if marks[scope[node, place]] != marks[CLOCK]:
            scope[other, links] = scope[node, place]
            links += 1
    degree[other] = links


@subroutine
def _build_cliques(
    topology: Topology, tree: JunctionTree, kept: Array, count: int, used: int
) -> tuple[float, float]:
    """Build the cliques for the order. Returns the entries of workspace, and the multiplications."""
    roles, order, position, scope, marks = tree.roles, tree.order, tree.position, tree.scope, tree.marks
    family, family_start, root = topology.family, topology.family_start, len(roles) - 1
    order[count] = root
    for step in range(count + 1):
        position[uint64(order[step])], tree.first_factor[uint64(order[step])] = step, -1
    for place in range(len(kept)):
        scope[root, len(kept) - 1 - place] = kept[place]
        position[kept[place]], tree.degree[kept[place]] = count, 0
    for place in range(used):  # a factor goes to the first clique that holds one of its nodes
        table, first = uint64(tree.tables[place]), count
        for member in range(family_start[table], family_start[table + uint64(1)]):
            other = family[uint64(member)]
            first = min(first, position[other] + count * (roles[other] & INSTANTIATED))
        receiver = uint64(order[uint64(first)])
        tree.next_factor[table], tree.first_factor[receiver] = tree.first_factor[receiver], table
    entries = work = 0.0
    for step in range(count + 1):
        node = uint64(order[step])
        links, factors, factor = uint64(len(kept) if step == count else 0), 1, tree.first_factor[node]
        marks[CLOCK] += 1
        clock = marks[node] = marks[CLOCK]
        while factor >= 0:
            if step < count:
                sender = uint64(factor - root - 1)
                start = 0 if factor > root else family_start[factor]
                for place in range(start, tree.degree[sender] if factor > root else family_start[factor + 1]):
                    other = uint64(scope[sender, uint64(place)]) if factor > root else family[uint64(place)]
                    scope[node, links] = other
                    links += uint64((marks[other] != clock) & (roles[other] & INSTANTIATED == 0))
                    marks[other] = clock
            factors, factor = factors + 1, tree.next_factor[uint64(factor)]
        separator_size, first = 1.0, count
        for link in range(links):
            separator_size *= topology.sizes[uint64(scope[node, link])]
            first = min(first, position[uint64(scope[node, link])])
        scope[node, links], tree.degree[node] = node, links
        tree.separator_size[node], tree.start[node] = min(separator_size, 1e15), min(entries, 1e15)
        entries += separator_size * (topology.sizes[node] + 1)
        work += separator_size * topology.sizes[node] * factors
        if step < count:
            receiver, factor = uint64(order[uint64(first)]), root + 1 + order[step]
            tree.next_factor[factor], tree.first_factor[receiver] = tree.first_factor[receiver], factor
    return entries, work


@kernel(allocates=False)
def build_tree(
    topology: Topology, tree: JunctionTree, kept: Array, keep_constants: bool, rows: int | np.int64
) -> tuple[float, float, int]:
    """Build the tree for `tree.roles`. Returns its entries, multiplications and factors.

    Slower ordering heuristics are tried only while the tree, used on so many `rows`, is large enough to
    repay them.
    """
    count, used = _prune(topology, tree, keep_constants)
    entries = work = least = np.inf
    for attempt in range(BEST_SO_FAR + 1):
        if attempt == BEST_SO_FAR:
            for step in range(count):
                tree.order[step] = tree.best_order[step]
        elif attempt == MIN_FILL and not (count + 4) * MIN_FILL_FROM < least * rows < INTRACTABLE * rows:
            continue
        elif attempt != BREADTH_FIRST:
            _greedy_order(topology, tree, count, attempt == MIN_FILL)
        entries, work = _build_cliques(topology, tree, kept, count, used)
        if entries <= least:
            least = entries
            if attempt >= MIN_FILL or entries * rows <= (count + 4) * (
                MIN_FILL_FROM if attempt == MIN_WEIGHT else MIN_WEIGHT_FROM
            ):
                break
            for step in range(count):
                tree.best_order[step] = tree.order[step]
    return entries, work, count + used
