"""The groups' networks, joined into one Bayesian network for each kind of day."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import unknown
from logmark._core.frames.columns import Column
from logmark.bayesnet.bayesian_network import BayesianNetwork
from logmark.landmarks.network.discretise import LANDMARK, Group
from logmark.landmarks.network.noisy_or import final_nodes
from logmark.landmarks.network.subnetwork import Branch
from logmark.landmarks.supervised.cross_validation import POOLED, SPLITS, WEEKDAYS, take_rows
from logmark.logs.column_names import lookup

Observed: TypeAlias = dict[str, Array]  # codes by node
MOST_DRAWN = 60  # nodes


@dataclass(frozen=True)
class Networks:
    """A kind of day without networks of its own, or a row without a time, uses those of all days."""

    groups: list[Group]
    split: str
    branches: dict[str, list[Branch]]  # by kind of day, then by group
    weights: Array  # of the final node: one for each group, then the leak

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_built"}

    @cached_property
    def _built(self) -> dict[str | tuple[str, int], BayesianNetwork]:
        return {}

    def kind_of(self, day: str | int | None) -> str:
        """The kind of day that serves a weekday, given by name or by number from Monday's 0."""
        names = list(dict.fromkeys([*WEEKDAYS, *SPLITS[self.split], POOLED]))
        name = WEEKDAYS[day] if isinstance(day, int | np.integer) and 0 <= day < 7 else day
        found = lookup(POOLED if name is None else str(name), names)
        if found is None:
            raise unknown("day", day, names)
        kind = SPLITS[self.split][WEEKDAYS.index(found)] if found in WEEKDAYS else found
        return kind if kind in self.branches else POOLED

    def network(self, day: str | int | None = None) -> BayesianNetwork:
        """The one network that holds every group's, with the node "landmark" under theirs."""
        kind = self.kind_of(day)
        if kind not in self._built:
            states = {node: own for group in self.groups for node, own in group.states.items()}
            arcs, tables = final_nodes([group.node for group in self.groups], self.weights, set(states))
            states |= dict.fromkeys(tables, ("no", "yes"))
            for group, branch in zip(self.groups, self.branches[kind], strict=True):
                own_arcs, own_tables = branch.parts(group)
                arcs, tables = arcs + own_arcs, tables | own_tables
            self._built[kind] = BayesianNetwork(arcs, states, tables)
        return self._built[kind]

    @property
    def in_use(self) -> list[str]:
        """The kinds of day that serve some weekday."""
        return list(dict.fromkeys(map(self.kind_of, WEEKDAYS)))

    def encode(self, columns: Mapping[str, Column], rows: int) -> list[Array]:
        return [group.encode(columns, rows) for group in self.groups]

    def by_day(self, codes: Sequence[Array], weekdays: Array) -> Iterator[tuple[str, Array, list[Observed]]]:
        """For each kind of day that occurs: its name, its rows, and each group's codes. -1 is no weekday."""
        kinds = list(self.branches)
        kind = np.array([kinds.index(self.kind_of(day)) for day in (*WEEKDAYS, None)], np.int8)[weekdays]
        for place in np.flatnonzero(np.bincount(kind)).tolist():
            rows = np.flatnonzero(kind == place)
            parts = codes if len(rows) == len(kind) else [take_rows(own, rows) for own in codes]
            observed = [
                {attribute.node: own for attribute, own in zip(group.attributes, part[1:], strict=True)}
                for group, part in zip(self.groups, parts, strict=True)
            ]
            yield kinds[place], rows, observed

    def posteriors(self, codes: Sequence[Array], weekdays: Array, n_jobs: int | None = None) -> Array:
        """Each row's probability of a landmark, from the merged network of its day."""
        chances = np.empty(len(weekdays))
        for kind, rows, groups in self.by_day(codes, weekdays):
            observed = {node: own for group in groups for node, own in group.items()}
            chances[rows] = self.network(kind).predict_proba(observed, LANDMARK, codes=True, n_jobs=n_jobs)[
                :, 1
            ]
        return chances

    def group_posteriors(self, codes: Sequence[Array], weekdays: Array) -> Array:
        """By group and row. While the final node is unobserved, each group can be asked by itself."""
        chances = np.empty((len(self.groups), len(weekdays)))
        for kind, rows, groups in self.by_day(codes, weekdays):
            for place, (group, observed) in enumerate(zip(self.groups, groups, strict=True)):
                network = self.group_network(kind, place)
                chances[place, rows] = network.predict_proba(observed, group.node, codes=True)[:, 1]
        return chances

    def group_network(self, kind: str, place: int) -> BayesianNetwork:
        if (kind, place) not in self._built:
            self._built[kind, place] = self.branches[kind][place].network(self.groups[place])
        return self._built[kind, place]

    def size(self) -> tuple[float, float]:
        """The mean number of arcs, and of free probabilities in the tables, of the networks in use."""
        networks = [self.network(kind) for kind in self.in_use]
        arcs, cells = np.mean([(len(each.arcs), each.n_parameters) for each in networks], axis=0)
        return float(arcs), float(cells)

    def to_svg(self, day: str | int | None = None) -> str:
        """A drawing. Of a large network it keeps the attributes nearest to the landmark nodes."""
        network, marked = self.network(day), [LANDMARK, *(group.node for group in self.groups)]
        if len(network.nodes) > MOST_DRAWN:
            telling = [child for parent, child in network.arcs if parent in marked]
            kept = list(dict.fromkeys([*marked, *telling]))[:MOST_DRAWN]
            arcs = [arc for arc in network.arcs if arc[0] in kept and arc[1] in kept]
            states = network.states
            network = BayesianNetwork(arcs, {node: states[node] for node in kept})
        return network.to_svg([node for node in marked if node in network.parents])
