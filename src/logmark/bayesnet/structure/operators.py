"""Search operators: kernels that add, remove and reverse arcs.

They read only cached gains, and return to Python when a family has to be scored.
"""

from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel, subroutine

DONE = -1
# A node's gains and the ant's weights are up to date; only its gains are; neither is.
CURRENT, UNWEIGHTED, STALE = range(3)


class SearchGraph(NamedTuple):
    """A graph under search."""

    arcs: Array  # [child, parent]: 0 or 1
    parents: Array  # [child, place]: the first `degree` places are filled
    degree: Array  # [child]
    zobrist: Array  # [child, parent]: a random word per arc, for Zobrist hashing
    keys: Array  # [child]: its family's hash, the exclusive or of those words
    status: Array  # [child]: CURRENT, UNWEIGHTED or STALE
    gains: Array  # [child, parent]: from toggling the arc; the diagonal holds the families' scores
    queue: Array  # scratch for breadth-first search
    queued: Array  # [node]: likewise


class ScoreCache(NamedTuple):
    """Gains by family key, in a hash table with linear probing."""

    keys: Array  # [slot]
    places: Array  # [slot]: the key's place in `rows`, or -1 where empty
    rows: Array  # [place, parent]: a row of `SearchGraph.gains`


@kernel(allocates=False)
def probe(keys: Array, places: Array, key: int) -> int:
    """The slot that holds a key, or the empty one where it belongs."""
    slot = key & (len(keys) - 1)
    while places[slot] >= 0 and keys[slot] != key:
        slot = (slot + 1) & (len(keys) - 1)
    return slot


@subroutine
def toggle(graph: SearchGraph, child: int, parent: int) -> None:
    graph.arcs[child, parent] ^= 1
    graph.keys[child] ^= graph.zobrist[child, parent]
    graph.status[child] = STALE
    degree = 0
    for node in range(len(graph.keys)):
        if graph.arcs[child, node]:
            graph.parents[child, degree] = node
            degree += 1
    graph.degree[child] = degree


@kernel(allocates=False)
def move_to(graph: SearchGraph, arcs: Array) -> None:
    for child in range(len(arcs)):
        graph.status[child] = max(graph.status[child], UNWEIGHTED)
        for parent in range(len(arcs)):
            if graph.arcs[child, parent] != arcs[child, parent]:
                toggle(graph, child, parent)


@kernel(allocates=False)
def refresh(graph: SearchGraph, score_cache: ScoreCache) -> int:
    """Bring the gains up to date, or return a node whose family has not been scored."""
    for child in range(len(graph.keys)):
        if graph.status[child] == STALE:
            place = score_cache.places[probe(score_cache.keys, score_cache.places, graph.keys[child])]
            if place < 0:
                return child
            for parent in range(len(graph.keys)):
                graph.gains[child, parent] = score_cache.rows[place, parent]
            graph.status[child] = UNWEIGHTED
    return DONE


@subroutine
def has_indirect_path(graph: SearchGraph, source: int, target: int) -> bool:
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
def climb_step(
    graph: SearchGraph, banned_until: Array, step: int, floor: float, tolerance: float
) -> tuple[int, int]:
    """Make the best addition, removal or reversal that is not tabu and gains more than `floor`.

    Returns its child and parent, or DONE twice. banned_until[child, parent] is the step at which a ban
    ends.
    """
    arcs, gains = graph.arcs, graph.gains
    best_child = best_parent = -1
    reverse = False
    for child in range(len(arcs)):
        for parent in range(len(arcs)):
            gain = gains[child, parent]
            if gain > floor and parent != child and banned_until[child, parent] <= step:  # noqa: SIM102
                if arcs[child, parent] or not (
                    arcs[parent, child] or has_indirect_path(graph, child, parent)
                ):
                    floor, best_child, best_parent, reverse = gain + tolerance, child, parent, False
        for place in range(graph.degree[child]):
            parent = graph.parents[child, place]
            gain = gains[child, parent] + gains[parent, child]
            if (
                gain > floor
                and banned_until[child, parent] <= step
                and not has_indirect_path(graph, parent, child)
            ):
                floor, best_child, best_parent, reverse = gain + tolerance, child, parent, True
    if best_child < 0:
        return DONE, DONE
    toggle(graph, best_child, best_parent)
    if reverse:
        toggle(graph, best_parent, best_child)
    return best_child, best_parent


class Ant(NamedTuple):
    """An ant's view of the arcs that it may add."""

    pheromone: Array  # [child, parent]
    weights: Array  # [child, parent]: pheromone times squared gain, for the arcs still open
    largest: Array  # [child]: the maximum of its weights
    totals: Array  # [child]: their sum
    rng_state: Array  # [1]: the state of a linear congruential generator


@subroutine
def _uniform(rng_state: Array) -> float:
    rng_state[0] = rng_state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float(rng_state[0] >> np.uint64(11)) / 2.0**53


@subroutine
def _select(weights: Array, greedy: bool, uniform: float) -> int:
    """The largest weight's place, or one by roulette-wheel selection; -1 if all are zero."""
    best, largest, total = -1, 0.0, 0.0
    for place in range(len(weights)):
        total += weights[place]
        if weights[place] > largest:
            best, largest = place, weights[place]
    if not greedy:
        total *= uniform
        for place in range(len(weights)):
            total -= weights[place]
            if total < 0:
                return place
    return best


@subroutine
def _summarise_weights(ant: Ant, child: int) -> None:
    largest = total = 0.0
    for parent in range(len(ant.totals)):
        largest = max(largest, ant.weights[child, parent])
        total += ant.weights[child, parent]
    ant.largest[child], ant.totals[child] = largest, total


@kernel(allocates=False)
def construct(
    graph: SearchGraph, score_cache: ScoreCache, ant: Ant, exploitation: float, decay: float, tolerance: float
) -> int:
    """Add arcs of positive gain until none is legal. With an exploitation of 1 this is algorithm B.

    Returns DONE, or a node whose family must be scored before the next call.
    """
    nodes = len(graph.keys)
    while True:
        needed = refresh(graph, score_cache)
        if needed != DONE:
            return needed
        for child in range(nodes):
            if graph.status[child] == UNWEIGHTED:
                graph.status[child] = CURRENT
                for parent in range(nodes):
                    gain = graph.gains[child, parent]
                    is_open = (gain > tolerance) & (graph.arcs[child, parent] == 0)
                    ant.weights[child, parent] = (
                        ant.pheromone[child, parent] * gain * gain if is_open else 0.0
                    )
                ant.weights[child, child] = 0.0
                _summarise_weights(ant, child)
        greedy = _uniform(ant.rng_state) < exploitation
        while True:  # cycles are ruled out only when drawn, which leaves the odds of the rest as they are
            child = _select(ant.largest if greedy else ant.totals, greedy, _uniform(ant.rng_state))
            if child < 0:
                return DONE
            parent = _select(ant.weights[child], greedy, _uniform(ant.rng_state))
            if not (graph.arcs[parent, child] or has_indirect_path(graph, child, parent)):
                break
            ant.weights[child, parent] = 0.0
            _summarise_weights(ant, child)
        toggle(graph, child, parent)
        ant.pheromone[child, parent] += decay * (1.0 - ant.pheromone[child, parent])
