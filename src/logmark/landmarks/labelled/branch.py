"""One group's network for one kind of day: its attributes, under a landmark node of its own."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark.bayesnet.network import BayesianNetwork
from logmark.bayesnet.structure import Learner
from logmark.bayesnet.tables import count_family
from logmark.landmarks.labelled.attributes import Group
from logmark.landmarks.labelled.days import FOLDS

SEARCH_ROWS = 8192  # tables count every row; the search needs fewer
HELD_OUT_ROWS = 512  # of each class


@dataclass(frozen=True)
class Branch:
    """By node, in the group's order: its parents' places, and its table."""

    parents: list[list[int]]
    tables: list[Array]

    def parts(self, group: Group) -> tuple[list[tuple[str, str]], dict[str, Array]]:
        """The arcs and tables, by the names of the nodes."""
        nodes = list(group.states)
        arcs = [
            (nodes[parent], node) for node, own in zip(nodes, self.parents, strict=True) for parent in own
        ]
        return arcs, dict(zip(nodes, self.tables, strict=True))

    def network(self, group: Group) -> BayesianNetwork:
        arcs, tables = self.parts(group)
        return BayesianNetwork(arcs, group.states, tables)


def search(group: Group, codes: Array, settings: dict[str, Any], rng: np.random.Generator) -> list[list[int]]:
    """Each node's parents under the K2 score. The landmark has none, so rare evidence cannot look certain."""
    states = group.states
    nodes, sizes = list(states), [len(own) for own in states.values()]
    stride = codes.shape[1] // SEARCH_ROWS + 1
    # Rare landmarks are all kept, or the sample could miss them.
    marked = np.flatnonzero(codes[0])
    rows = np.concatenate(
        [marked[:: len(marked) // SEARCH_ROWS + 1], np.flatnonzero(codes[0] == 0)[::stride]]
    )
    sample = codes.take(rows, axis=1)
    if sample.min(initial=0) < 0:
        sample = np.compress(sample[1:].max(axis=0) >= 0, sample, axis=1)
    parents: list[list[int]] = [[] for _ in nodes]
    if sample.shape[1]:
        learner = Learner(score="k2", tiers=[nodes[:1], nodes[1:]], **settings)
        for parent, child in learner.learn(nodes, sample, sizes, rng):
            parents[nodes.index(child)].append(nodes.index(parent))
    return [sorted(own) for own in parents]


def count(group: Group, parents: list[list[int]], codes: Array, asked: Array) -> tuple[Branch, Array]:
    """The branch, and the log-odds of the `asked` rows under tables that never saw their fold.

    The last row of `codes` holds the folds.
    """
    sizes = np.array([*map(len, group.states.values()), FOLDS])
    tables, sample, odds = [], codes.take(asked, axis=1), np.zeros(len(asked))
    for node, own in enumerate(parents):
        counts = count_family(group.name, codes, sizes, [len(parents), *own, node])
        whole = counts.sum(axis=0, keepdims=True)
        stack = _smoothed(np.concatenate([whole - counts, whole]), own[:1] == [0])
        tables.append(stack[-1].copy())
        if node == 0 or own[:1] == [0]:
            given = sample[[-1, *own[1:], node] if node else [-1]]
            odds += np.where(given.min(axis=0) >= 0, np.log(stack[:, 1] / stack[:, 0])[tuple(given)], 0)
    return Branch(parents, tables), odds


def _smoothed(counts: Array, under_landmark: bool) -> Array:
    """Tables from counts, along the first axis.

    K2's imaginary rows are spread evenly. Under the landmark they follow both classes together instead:
    otherwise any state that is rare in the log would speak for the class that has few rows.
    """
    states = counts.shape[-1]
    both = counts.sum(axis=1, keepdims=True) + 1 if under_landmark else np.ones(states)
    counts = counts + states * both / both.sum(axis=-1, keepdims=True)
    return np.asarray(counts / counts.sum(axis=-1, keepdims=True))
