"""One group's network for one day type: its attributes, under a landmark node of its own."""

import zlib
from dataclasses import dataclass

import numpy as np

from logmark._core.arrays import Array
from logmark.bayesnet.bayesian_network import BayesianNetwork
from logmark.bayesnet.cpt import count_family
from logmark.bayesnet.structure.structure_learner import StructureLearner
from logmark.landmarks.network.attributes import TIMES_OF_DAY, AttributeGroup
from logmark.landmarks.supervised.cross_validation import FOLDS

SEARCH_ROWS = 2048  # of each class. Tables count every row; the search needs fewer
HELD_OUT_ROWS = 512  # of each class


@dataclass(frozen=True)
class Subnetwork:
    """By node, in the group's order: its parents' places, and its table."""

    parents: list[list[int]]
    tables: list[Array]

    def parts(self, group: AttributeGroup) -> tuple[list[tuple[str, str]], dict[str, Array]]:
        """The arcs and tables, by the names of the nodes."""
        nodes = list(group.states)
        arcs = [
            (nodes[parent], node) for node, own in zip(nodes, self.parents, strict=True) for parent in own
        ]
        return arcs, dict(zip(nodes, self.tables, strict=True))

    def network(self, group: AttributeGroup) -> BayesianNetwork:
        arcs, tables = self.parts(group)
        return BayesianNetwork(arcs, group.states, tables)


@dataclass(frozen=True)
class SubnetworkSearch:
    """Structure search under the K2 score. An `approximate` one, for cross-validation, is cheaper.

    It climbs hills, and fills missing cells with random observed ones.
    """

    method: str = "aco"
    ants: int = 5
    rounds: int = 5
    max_parents: int = 2
    seed: int = 0
    n_jobs: int | None = None
    approximate: bool = False

    def parents(self, group: AttributeGroup, day_type: str, codes: Array) -> list[list[int]]:
        """Each node's parents under K2. The landmark has none, or unseen cases would get even odds."""
        # A seed of its own, so that no group's network depends on which other groups there are.
        rng = np.random.default_rng([self.seed, zlib.crc32(f"{group.name}\n{day_type}".encode())])
        nodes, sizes = list(group.states), [len(own) for own in group.states.values()]
        classes = [np.flatnonzero(codes[0] == value) for value in (0, 1)]
        sample = codes.take(
            np.concatenate([rows[:: len(rows) // SEARCH_ROWS + 1] for rows in classes]), axis=1
        )
        if sample.min() < 0:
            sample = np.compress(sample[1:].max(axis=0) >= 0, sample, axis=1)
            for column in sample if self.approximate else ():
                gaps = column < 0
                column[gaps] = 0 if gaps.all() else rng.choice(column[~gaps], gaps.sum())
        # No sensor is an ancestor of the clock, so a missing group costs nothing to sum out.
        clock = [each.node for each in group.attributes if each.states == TIMES_OF_DAY]
        learner = StructureLearner(
            method="hill_climb" if self.approximate else self.method,
            score="k2",
            tiers=[nodes[:1], clock, [node for node in nodes[1:] if node not in clock]],
            max_parents=self.max_parents,
            ants=self.ants,
            rounds=self.rounds,
        )
        arcs = learner.learn(nodes, sample, sizes, rng) if sample.size else []
        return [sorted(nodes.index(parent) for parent, child in arcs if child == node) for node in nodes]


def fit_tables(
    group: AttributeGroup, parents: list[list[int]], codes: Array, scored: Array
) -> tuple[Subnetwork, Array]:
    """Estimate the conditional probability tables, and the out-of-fold log-odds of the `scored` rows.

    `codes` is (nodes + 1, rows), with the folds last.
    """
    sizes = np.array([*map(len, group.states.values()), FOLDS])
    tables, sample, odds = [], codes.take(scored, axis=1), np.zeros(len(scored))
    for node, own in enumerate(parents):
        counts = count_family(group.name, codes, sizes, [len(parents), *own, node])
        whole = counts.sum(axis=0, keepdims=True)
        stack = _smoothed(np.concatenate([whole - counts, whole]), own[:1] == [0])
        tables.append(stack[-1].copy())
        if node == 0 or own[:1] == [0]:
            given = sample[[-1, *own[1:], node] if node else [-1]]
            odds += np.where(given.min(axis=0) >= 0, np.log(stack[:, 1] / stack[:, 0])[tuple(given)], 0)
    return Subnetwork(parents, tables), odds


def _smoothed(counts: Array, under_landmark: bool) -> Array:
    """Tables from counts with a Dirichlet prior, one for each entry of the first axis.

    K2 adds a pseudo-count to every cell. Under the landmark node that would make any rare state evidence for
    the smaller class, so there the pseudo-counts follow both classes pooled, and an unseen state is neutral.
    """
    if under_landmark:
        both, totals = counts.sum(axis=1, keepdims=True) + 1, counts.sum(axis=-1, keepdims=True) + 1e-9
        usual = both / both.sum(axis=-1, keepdims=True)
        counts = counts + totals / totals.sum(axis=1, keepdims=True) + counts.shape[-1] * usual
    else:
        counts = counts + 1
    return np.asarray(counts / counts.sum(axis=-1, keepdims=True))
