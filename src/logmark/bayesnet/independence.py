"""The conditional independences that a graph implies: d-separation and Markov blankets."""

from collections.abc import Callable
from functools import cache
from operator import itemgetter
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.jit.decorators import entry_point, kernel
from logmark.bayesnet.dag import END, Dag, read_names

# A node's marks, as bits: it is on one side or the other, or given; it has sent the ball up, or down.
FIRST, SECOND, GIVEN, SENT_UP, SENT_DOWN = 1, 2, 4, 8, 16
SEPARATED, CONNECTED = -1, -2


def d_separated(dag: Dag, first: Any, second: Any, given: Any) -> bool:
    """Each of the three is one name or several."""
    numbers = dag.packed_numbers  # making an array would take longer than the whole search
    try:
        if type(given) is not list and type(given) is not tuple:
            raise TypeError
        parts = itemgetter(first, END, second, END, *given)(numbers)
    except (KeyError, TypeError):
        ends, others, known = map(read_names, (first, second, given), ("first", "second", "given"))
        if not (ends and others):
            raise InputError("d-separation needs at least one node on each side.") from None
        parts = [
            numbers[name if name is END else dag.names[dag.node(name)]]
            for name in (*ends, END, *others, END, *known)
        ]
    if (found := _compiled_ball()(dag.neighbours, b"".join(parts))) >= 0:
        raise InputError(
            f"The two sides and the given nodes must not overlap, but share {dag.names[found]!r}."
        )
    return found == SEPARATED


@cache
def _compiled_ball() -> Callable[[Array, bytes], int]:
    return entry_point(_bayes_ball, np.empty(0, np.int64), b"")  # type: ignore[no-any-return]


@kernel
def _bayes_ball(neighbours: Array, packed: bytes) -> int:
    """Whether a ball from the first nodes reaches a second (Shachter, 1998), or a node that is named twice.

    `packed` lists the first, the second and the given nodes.
    A ball from a child passes through an unobserved node in every direction, and stops at a given one. A
    ball from a parent goes on down through an unobserved node, and bounces back up from a given one.
    The stack holds 2 * node for a ball to send up, and 1 more for one to send down; see `Dag.neighbours`.
    """
    nodes, size, mark = neighbours[0] // 2, 0, FIRST
    scratch = np.empty(3 * nodes, np.int32)
    marks, stack = scratch[:nodes], scratch[nodes:]
    for node in range(nodes):
        marks[node] = 0
    for place in range(0, len(packed), 2):
        node = int(packed[place]) + 256 * int(packed[place + 1])
        if node >= nodes:
            mark *= 2
        elif marks[node] and not marks[node] & mark:
            return node
        elif mark == FIRST:  # none comes twice
            marks[node] = FIRST | SENT_UP | SENT_DOWN
            stack[size], stack[size + 1], size = 2 * node, 2 * node + 1, size + 2
        else:
            marks[node] = mark
    while size:
        size -= 1
        sent = stack[size]
        for place in range(neighbours[sent], neighbours[sent + 1]):
            node = neighbours[place]
            mark, from_parent = marks[node], sent % 2 == 1
            if mark & SECOND:
                return CONNECTED
            if not mark & SENT_UP and from_parent == bool(mark & GIVEN):
                marks[node] |= SENT_UP
                stack[size], size = 2 * node, size + 1
            if not mark & (SENT_DOWN | GIVEN):
                marks[node] |= SENT_DOWN
                stack[size], size = 2 * node + 1, size + 1
    return SEPARATED


def markov_blanket(dag: Dag, node: int) -> list[int]:
    """The other members of the families that hold a node, in the order of the nodes."""
    families = dag.families
    blanket = set(families[node])
    for child in dag.children[node]:
        blanket.update(families[child])
    blanket.remove(node)
    return sorted(blanket)
