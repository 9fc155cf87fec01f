"""A network as the flat arrays that inference reads."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array

PARENT, CHILD = range(2)


class Topology(NamedTuple):
    """Nodes are numbered from 0 to n - 1, and so are their tables. Node n is the root of every tree."""

    sizes: Array  # [node]: its number of states
    arcs: Array  # [arc, PARENT or CHILD], in reverse topological order of the children
    family_start: Array  # [table + 1]: offsets into `family` and `strides`
    family: Array  # per table: its parents, then its node
    strides: Array  # per table: each member's stride
    tables_of_start: Array  # [node + 1]: offsets into `tables_of`
    tables_of: Array  # per node: the tables that hold it
    table_start: Array  # [table + 1]: offsets into `PackedNetwork.values`
    zeros_first: Array  # the tables, beginning with those that hold a zero
    with_zeros: int  # how many hold a zero


class PackedNetwork:
    """A topology with its probabilities: `values[cell]` holds all tables end to end."""

    def __init__(self, families: list[list[int]], order: list[int], tables: Sequence[Array]) -> None:
        self.families, self.order, self.tables = families, order, tables
        self.values = np.concatenate([table.ravel() for table in tables])
        sizes = [table.shape[-1] for table in tables]
        tables_of: list[list[int]] = [[] for _ in families]
        strides = []
        for node, family in enumerate(families):
            stride = tables[node].size
            for member in family:
                tables_of[member].append(node)
                stride //= sizes[member]
                strides.append(stride)
        table_start = np.array([0, *accumulate(table.size for table in tables)])
        positive = np.minimum.reduceat(self.values, table_start[:-1]) > 0
        arcs = [
            end for child in reversed(order) for parent in families[child][:-1] for end in (parent, child)
        ]
        self.topology = Topology(
            sizes=np.array([*sizes, 1]),
            arcs=np.array(arcs, np.uint64).reshape(-1, 2),
            family_start=np.array([0, *accumulate(map(len, families))]),
            family=np.array([member for family in families for member in family], np.uint64),
            strides=np.array(strides),
            tables_of_start=np.array([0, *accumulate(map(len, tables_of))]),
            tables_of=np.array([table for found in tables_of for table in found], np.uint64),
            table_start=table_start,
            zeros_first=positive.argsort(kind="stable").astype(np.uint64),
            with_zeros=len(families) - int(np.count_nonzero(positive)),
        )

    def __len__(self) -> int:
        return len(self.families)

    @cached_property
    def logs(self) -> Array:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.values))

    @cached_property
    def state_start(self) -> list[int]:
        return [0, *accumulate(table.shape[-1] for table in self.tables)]

    @cached_property
    def state_of_cell(self) -> Array:
        """For each cell of each table, its node's state in one numbering of all states."""
        starts = self.topology.table_start
        node = np.repeat(np.arange(len(self)), np.diff(starts))
        state = (np.arange(starts[-1]) - starts[node]) % self.topology.sizes[node]
        return np.asarray(state + np.array(self.state_start)[node])

    def split(self, cells: Array) -> list[Array]:
        """A number per cell, as an array per table."""
        starts = self.topology.table_start.tolist()
        return [cells[at : at + t.size].reshape(t.shape) for at, t in zip(starts, self.tables, strict=False)]

    def with_likelihoods(self, likelihoods: dict[int, Array]) -> "PackedNetwork":
        """Virtual evidence: each node gets a child whose first state has the likelihood as probability."""
        added = range(len(self), len(self) + len(likelihoods))
        return PackedNetwork(
            [*self.families, *map(list, zip(likelihoods, added, strict=True))],
            [*self.order, *added],
            [*self.tables, *(np.column_stack([own, 1 - own]) for own in likelihoods.values())],
        )
