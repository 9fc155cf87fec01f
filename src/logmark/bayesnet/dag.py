"""Directed acyclic graphs: checks, order and equivalence classes."""

import graphlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, chain
from typing import Any, TypeAlias

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, LimitError, unknown

Arc: TypeAlias = tuple[str, str]
MAX_NODES = 20_000
END: Any = ...  # of a list of nodes; unlike a new object, it is the same after pickling


def read_arcs(arcs: Any, what: str = "arcs") -> list[Arc]:
    """Distinct (parent, child) pairs, in the order given. A network stands for its arcs."""
    arcs = () if arcs is None else getattr(arcs, "arcs", arcs)
    pairs: dict[Arc, None] = {}
    for arc in arcs:
        if not isinstance(arc, tuple | list) or len(arc) != 2:
            raise InputError(f"{what} must be (parent, child) pairs, but one is {arc!r}.")
        pairs[str(arc[0]), str(arc[1])] = None
    return list(pairs)


def read_names(names: Any, what: str) -> list[str]:
    """Distinct names, from one or from several. A number names the node that is called by its digits."""
    if isinstance(names, str):
        return [str(names)]
    if isinstance(names, list | tuple):  # the abstract classes below are slow to test
        return list(dict.fromkeys(map(str, names)))
    if isinstance(names, Mapping):
        raise InputError(f"{what} must be a name or a list of names, not the mapping {names!r}.")
    several = isinstance(names, Iterable)
    return list(dict.fromkeys(map(str, names if several else () if names is None else [names])))


def parents_of(arcs: Iterable[Arc], nodes: Iterable[str] = ()) -> dict[str, tuple[str, ...]]:
    """Each node's parents in the order of the arcs. `nodes` come first, then those that only arcs name."""
    parents: dict[str, list[str]] = {node: [] for node in nodes}
    for parent, child in arcs:
        parents.setdefault(parent, [])
        parents.setdefault(child, []).append(parent)
    return {node: tuple(found) for node, found in parents.items()}


class Dag:
    """A checked graph. Nodes are numbered by `index`, and `order` is topological.

    A family is the parents, then their child.
    """

    def __init__(self, arcs: list[Arc], nodes: Iterable[str]) -> None:
        self.arcs, self.parents = arcs, parents_of(arcs, nodes)
        if len(self.parents) > MAX_NODES:
            raise LimitError(f"The network has {len(self.parents):,} nodes, and the limit is {MAX_NODES:,}.")
        self.names = list(self.parents)
        self.index = index = {name: node for node, name in enumerate(self.parents)}
        self.blankets: dict[str, list[str]] = {}  # the Markov blankets that have been asked for
        self.order = [index[name] for name in topological_order(self.parents)]
        self.families = [[index[name] for name in (*own, child)] for child, own in self.parents.items()]

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.families]
        for child, family in enumerate(self.families):
            for parent in family[:-1]:
                children[parent].append(child)
        return children

    @cached_property
    def neighbours(self) -> Array:
        """Offsets into this same array: of a node's parents at 2 * node, and next of its children."""
        lists = [
            own
            for family, below in zip(self.families, self.children, strict=True)
            for own in (family[:-1], below)
        ]
        return np.array([*accumulate(map(len, lists), initial=len(lists) + 1), *chain(*lists)], np.int64)

    @cached_property
    def packed_numbers(self) -> dict[Any, bytes]:
        """By name, a node's number as two bytes, the low one first. END has a number past all nodes."""
        return {name: node.to_bytes(2, "little") for name, node in (*self.index.items(), (END, 0xFFFF))}

    def node(self, name: str) -> int:
        if name not in self.index:
            raise unknown("node", name, self.index)
        return self.index[name]


class CycleError(InputError):
    """The arcs form a cycle through `node`."""

    node = ""


def topological_order(parents: Mapping[str, Sequence[str]]) -> list[str]:
    """The nodes with parents before children. A cycle is an error that spells it out."""
    placed: set[str] = set()
    for node, own in parents.items():
        if not placed.issuperset(own):
            break
        placed.add(node)
    else:
        return list(parents)
    children: dict[str, list[str]] = {}
    for node, own in parents.items():
        children.setdefault(node, [])
        for parent in own:
            children.setdefault(parent, []).append(node)
    waiting = {node: len(parents[node]) for node in children}
    order = [node for node, count in waiting.items() if not count]
    for node in order:
        for child in children[node]:
            waiting[child] -= 1
            if not waiting[child]:
                order.append(child)
    if len(order) < len(parents):
        raise _cycle(parents)
    return order


def _cycle(parents: Mapping[str, Sequence[str]]) -> CycleError:
    nodes = []
    try:
        graphlib.TopologicalSorter(parents).prepare()
    except graphlib.CycleError as error:
        nodes = error.args[1]
    fault = CycleError(f"The arcs form a cycle: {' -> '.join(nodes)}.")
    fault.node = nodes[0]
    return fault


def compelled_arcs(arcs: Iterable[Arc]) -> set[Arc]:
    """The arcs that point the same way in every equivalent network (Chickering, 1995)."""
    parents = parents_of(arcs)
    position = {node: place for place, node in enumerate(topological_order(parents))}
    compelled: dict[str, set[str]] = {node: set() for node in parents}
    for child in position:
        if not parents[child]:
            continue
        own = set(parents[child])
        last = max(own, key=position.__getitem__)
        shielded = compelled[last] <= own and own - {last} <= set(parents[last])
        compelled[child] = compelled[last] if shielded else own
    return {(parent, child) for child, found in compelled.items() for parent in found}


def structural_distance(first: Any, second: Any) -> int:
    """Structural Hamming distance: the number of node pairs that two structures join differently.

    Each is a network or a list of arcs. Equivalence classes are compared, so a reversal that no data could
    detect counts for nothing.
    """
    return len({frozenset(arc) for arc in _cpdag_edges(first) ^ _cpdag_edges(second)})


def _cpdag_edges(structure: Any) -> set[Arc]:
    """The equivalence class (CPDAG) as arcs: one for a compelled edge, and both for a reversible one."""
    arcs = read_arcs(structure)
    return {*arcs, *(arc[::-1] for arc in set(arcs) - compelled_arcs(arcs))}
