"""The conditional independences that a graph implies: d-separation and Markov blankets."""

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.jit.decorators import kernel
from logmark.bayesnet.dag import Dag

# A node's marks, as bits: it is on one side or the other, or given; it has sent the ball up, or down.
FIRST, SECOND, GIVEN, SENT_UP, SENT_DOWN = 1, 2, 4, 8, 16


def d_separated(dag: Dag, first: list[str], second: list[str], given: list[str]) -> bool:
    marks = bytearray(len(dag.names))
    for names, mark in (first, FIRST), (second, SECOND), (given, GIVEN):
        for name in names:
            if marks[node := dag.node(name)]:
                raise InputError(f"The two sides and the given nodes must not overlap, but share {name!r}.")
            marks[node] = mark
    return not _bayes_ball(dag.neighbours, marks, np.empty(2 * len(marks), np.int64))


@kernel(allocates=False)
def _bayes_ball(neighbours: Array, marks: bytearray, stack: Array) -> bool:
    """Whether a ball from the FIRST nodes reaches a SECOND (Shachter, 1998). See `Dag.neighbours`.

    A ball from a child passes through an unobserved node in every direction, and stops at a given one. A
    ball from a parent goes on down through an unobserved node, and bounces back up from a given one.
    The stack holds 2 * node for a ball to send up, and 1 more for one to send down.
    """
    size = 0
    for node in range(len(marks)):
        if marks[node] == FIRST:
            marks[node] |= SENT_UP | SENT_DOWN
            stack[size], stack[size + 1], size = 2 * node, 2 * node + 1, size + 2
    while size:
        size -= 1
        sent = stack[size]
        for place in range(neighbours[sent], neighbours[sent + 1]):
            node = neighbours[place]
            mark, from_parent = marks[node], sent % 2 == 1
            if mark & SECOND:
                return True
            if not mark & SENT_UP and from_parent == bool(mark & GIVEN):
                marks[node] |= SENT_UP
                stack[size], size = 2 * node, size + 1
            if not mark & (SENT_DOWN | GIVEN):
                marks[node] |= SENT_DOWN
                stack[size], size = 2 * node + 1, size + 1
    return False


def markov_blanket(dag: Dag, node: int) -> list[int]:
    """The other members of the families that hold a node, in the order of the nodes."""
    blanket = set(dag.families[node])
    for child in dag.children[node]:
        blanket.update(dag.families[child])
    blanket.remove(node)
    return sorted(blanket)
