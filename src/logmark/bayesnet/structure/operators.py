"""Kernels that walk among graphs. They see only remembered gains, and return when they need a new family."""

from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel, subroutine

DONE = -1
# What a node's row of gains is worth.
CURRENT, UNWEIGHED, STALE = range(3)


class Graph(NamedTuple):
    """A graph under search. Square arrays are indexed [child, parent]."""

    arcs: Array
    parents: Array  # the first `degree` entries of each row
    degree: Array
    tokens: Array  # a random word per arc; a family's key is their exclusive or
    keys: Array
    status: Array
    gains: Array  # from toggling each arc; the diagonal holds the families' scores
    queue: Array
    queued: Array


class Memo(NamedTuple):
    """Rows of gains by family key, in a table with linear probing."""

    keys: Array
    places: Array  # -1 where empty
    rows: Array


@kernel(allocates=False)
def probe(keys: Array, places: Array, key: int) -> int:
    slot = key & (len(keys) - 1)
    while places[slot] >= 0 and keys[slot] != key:
        slot = (slot + 1) & (len(keys) - 1)
    return slot


@subroutine
def toggle(graph: Graph, child: int, parent: int) -> None:
    graph.arcs[child, parent] ^= 1
    graph.keys[child] ^= graph.tokens[child, parent]
    graph.status[child] = STALE
    degree = 0
    for node in range(len(graph.keys)):
        if graph.arcs[child, node]:
            graph.parents[child, degree] = node
            degree += 1
    graph.degree[child] = degree


@kernel(allocates=False)
def move_to(graph: Graph, arcs: Array) -> None:
    for child in range(len(arcs)):
        graph.status[child] = max(graph.status[child], UNWEIGHED)
        for parent in range(len(arcs)):
            if graph.arcs[child, parent] != arcs[child, parent]:
                toggle(graph, child, parent)


@kernel(allocates=False)
def refresh(graph: Graph, memo: Memo) -> int:
    """Bring the gains up to date, or return a node whose family has not been scored."""
    for child in range(len(graph.keys)):
        if graph.status[child] == STALE:
            place = memo.places[probe(memo.keys, memo.places, graph.keys[child])]
            if place < 0:
                return child
            for parent in range(len(graph.keys)):
                graph.gains[child, parent] = memo.rows[place, parent]
            graph.status[child] = UNWEIGHED
    return DONE


@subroutine
def has_detour(graph: Graph, source: int, target: int) -> bool:
    """Whether a path of two arcs or more leads from source to target."""
    queue, queued = graph.queue, graph.queued
    queue[0] = target
    head, tail, found = 0, 1, False
    while head < tail and not found:
        node = queue[head]
        for place in range(graph.degree[node]):
            parent = graph.parents[node, place]
            if parent == source:
                found |= head > 0
            elif not queued[parent]:
                queued[parent] = 1
                queue[tail] = parent
                tail += 1
        head += 1
    for place in range(tail):
        queued[queue[place]] = 0
    return found


@kernel(allocates=False)
def climb_step(graph: Graph, banned_until: Array, step: int, floor: float, tolerance: float) -> bool:
    """Make the best addition, removal or reversal that is not banned and gains more than `floor`."""
    arcs, gains = graph.arcs, graph.gains
    best_child = best_parent = -1
    reverse = False
    for child in range(len(arcs)):
        for parent in range(len(arcs)):
            gain = gains[child, parent]
            if gain > floor and parent != child and banned_until[child, parent] <= step:  # noqa: SIM102
                if arcs[child, parent] or not (arcs[parent, child] or has_detour(graph, child, parent)):
                    floor, best_child, best_parent, reverse = gain + tolerance, child, parent, False
        for place in range(graph.degree[child]):
            parent = graph.parents[child, place]
            gain = gains[child, parent] + gains[parent, child]
            if gain > floor and banned_until[child, parent] <= step and not has_detour(graph, parent, child):
                floor, best_child, best_parent, reverse = gain + tolerance, child, parent, True
    if best_child < 0:
        return False
    toggle(graph, best_child, best_parent)
    if reverse:
        toggle(graph, best_parent, best_child)
    graph.queue[0], graph.queue[1] = best_child, best_parent
    return True


class Ant(NamedTuple):
    pheromone: Array
    weights: Array  # pheromone times squared gain, for the arcs still open
    heaviest: Array  # per child
    totals: Array
    dice: Array  # the state of a linear congruential generator


@subroutine
def _roll(dice: Array) -> float:
    dice[0] = dice[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float(dice[0] >> np.uint64(11)) / 2.0**53


@subroutine
def _pick(weights: Array, greedy: bool, chance: float) -> int:
    """The heaviest entry, or one drawn in proportion to its weight; -1 if all are zero."""
    best, heaviest, total = -1, 0.0, 0.0
    for place in range(len(weights)):
        total += weights[place]
        if weights[place] > heaviest:
            best, heaviest = place, weights[place]
    if not greedy:
        total *= chance
        for place in range(len(weights)):
            total -= weights[place]
            if total < 0:
                return place
    return best


@subroutine
def _tally(ant: Ant, child: int) -> None:
    heaviest = total = 0.0
    for parent in range(len(ant.totals)):
        heaviest = max(heaviest, ant.weights[child, parent])
        total += ant.weights[child, parent]
    ant.heaviest[child], ant.totals[child] = heaviest, total


@kernel(allocates=False)
def build(graph: Graph, memo: Memo, ant: Ant, greed: float, decay: float, tolerance: float) -> int:
    """Add arcs of positive gain until none is legal. With a greed of 1 this is algorithm B."""
    nodes = len(graph.keys)
    while True:
        needed = refresh(graph, memo)
        if needed != DONE:
            return needed
        for child in range(nodes):
            if graph.status[child] == UNWEIGHED:
                graph.status[child] = CURRENT
                for parent in range(nodes):
                    gain = graph.gains[child, parent]
                    is_open = (gain > tolerance) & (graph.arcs[child, parent] == 0)
                    ant.weights[child, parent] = (
                        ant.pheromone[child, parent] * gain * gain if is_open else 0.0
                    )
                ant.weights[child, child] = 0.0
                _tally(ant, child)
        greedy = _roll(ant.dice) < greed
        while True:  # cycles are ruled out only when drawn, which leaves the odds of the rest as they are
            child = _pick(ant.heaviest if greedy else ant.totals, greedy, _roll(ant.dice))
            if child < 0:
                return DONE
            parent = _pick(ant.weights[child], greedy, _roll(ant.dice))
            if not (graph.arcs[parent, child] or has_detour(graph, child, parent)):
                break
            ant.weights[child, parent] = 0.0
            _tally(ant, child)
        toggle(graph, child, parent)
        ant.pheromone[child, parent] += decay * (1.0 - ant.pheromone[child, parent])
