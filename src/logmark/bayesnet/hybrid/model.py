"""The parameters of a conditional linear Gaussian network, and the flat arrays that its kernels read."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark.bayesnet.dag import Dag
from logmark.bayesnet.independence import markov_blanket
from logmark.bayesnet.inference.packed import PackedNetwork

# The places in one regression's run of `Gaussians.parameters`. Its slopes come last.
LOG_CONSTANT, INVERSE_DEVIATION, INTERCEPT, SLOPES = range(4)
LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


class Gaussians(NamedTuple):
    """The continuous nodes, numbered from 0. Each has a regression per cell of its discrete parents."""

    discrete_start: Array  # [node + 1]: offsets into `discrete` and `strides`
    discrete: Array  # per node: its discrete parents
    strides: Array  # per node: each one's stride in `parameters`
    continuous_start: Array  # [node + 1]: offsets into `continuous`
    continuous: Array  # per node: its continuous parents
    start: Array  # [node]: where its regressions begin in `parameters`
    parameters: Array


def split_parents(parents: Collection[int], discrete_nodes: int) -> tuple[list[int], list[int]]:
    """The discrete and the continuous ones, each numbered from 0. In a graph, the discrete come first."""
    return (
        [node for node in parents if node < discrete_nodes],
        [node - discrete_nodes for node in parents if node >= discrete_nodes],
    )


def end_to_end(lists: list[list[int]]) -> tuple[Array, Array]:
    """Where each list starts and the last one ends, and all their items."""
    return np.cumsum([0, *map(len, lists)]), np.fromiter(chain(*lists), np.int64)


@dataclass(eq=False)
class CLGModel:
    """A table for each discrete node, and regressions on centred values for each continuous one.

    regressions[node] has an axis per discrete parent, and then the standard deviation, the intercept and a
    slope per continuous parent.
    """

    dag: Dag
    tables: list[Array]
    regressions: list[Array]

    def __post_init__(self) -> None:
        first = len(self.tables)
        self.sizes = np.array([table.shape[-1] for table in self.tables], np.int64)
        self.parents = [split_parents(family[:-1], first) for family in self.dag.families[first:]]
        self.order = np.array(split_parents(self.dag.order, first)[1], np.int64)
        # Kernels trust the shapes, and these may come from a file.
        shapes = [(*self.sizes[family],) for family in self.dag.families[:first]]
        shapes += [(*self.sizes[discrete], 2 + len(continuous)) for discrete, continuous in self.parents]
        if shapes != [each.shape for each in (*self.tables, *self.regressions)]:
            raise InputError("The network's parameters do not fit its arcs.")

    @cached_property
    def packed(self) -> PackedNetwork:
        """The discrete nodes, which are a network of their own."""
        first = len(self.tables)
        return PackedNetwork(self.dag.families[:first], split_parents(self.dag.order, first)[0], self.tables)

    @cached_property
    def gaussians(self) -> Gaussians:
        runs = []
        for regression in self.regressions:
            inverse = 1 / regression[..., :1]
            constant = np.log(np.where(inverse > 0, inverse, 1)) - LOG_ROOT_TWO_PI
            runs.append(np.concatenate([constant, inverse, regression[..., 1:]], axis=-1))

        return Gaussians(
            *end_to_end([own for own, _ in self.parents]),
            end_to_end([[math.prod(run.shape[axis:]) for axis in range(1, run.ndim)] for run in runs])[1],
            *end_to_end([own for _, own in self.parents]),
            np.cumsum([0, *(run.size for run in runs)]),
            np.concatenate([np.empty(0), *runs], axis=None),
        )

    def blanket(self, node: int) -> tuple[list[int], list[int]]:
        """The discrete and the continuous nodes in the Markov blanket of a node of the graph."""
        return split_parents(markov_blanket(self.dag, node), len(self.tables))

    def regressions_with(self, node: int) -> Array:
        """The continuous nodes in whose families a node of the graph is."""
        return np.array(split_parents([node, *self.dag.children[node]], len(self.tables))[1], np.int64)

    def with_interventions(self, names: Collection[str]) -> "CLGModel":
        """The mutilated network: these nodes lose their parents, and any value of theirs is as likely."""
        if not names:
            return self
        first, parts = len(self.tables), [*self.tables, *self.regressions]
        for node in map(self.dag.node, names):
            parts[node] = np.ones(self.sizes[node]) if node < first else np.array([np.inf, 0.0])
        dag = Dag([arc for arc in self.dag.arcs if arc[1] not in names], self.dag.names)
        return CLGModel(dag, parts[:first], parts[first:])
