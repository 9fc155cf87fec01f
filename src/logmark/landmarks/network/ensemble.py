"""The groups' subnetworks, joined by a noisy-OR into one Bayesian network for each day type."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import unknown
from logmark._core.frames.columns import Column
from logmark.bayesnet.bayesian_network import BayesianNetwork
from logmark.landmarks.network.attributes import LANDMARK, AttributeGroup
from logmark.landmarks.network.noisy_or import final_nodes
from logmark.landmarks.network.subnetwork import Subnetwork
from logmark.landmarks.supervised.cross_validation import POOLED, SPLITS, WEEKDAYS, take_rows
from logmark.logs.column_names import lookup

Observed: TypeAlias = dict[str, Array]  # codes by node
MOST_DRAWN = 60  # nodes


@dataclass(frozen=True)
class NetworkEnsemble:
    """The fitted networks. A day type without its own, or a row without a time, uses those of all days."""

    groups: list[AttributeGroup]
    split: str
    subnetworks: dict[str, list[Subnetwork]]  # by day type, then by group
    weights: Array  # of the final node: one for each group, then the leak

    @cached_property
    def _built(self) -> dict[str | tuple[str, int], BayesianNetwork]:
        return {}

    def day_type_of(self, day: str | int | None) -> str:
        """The day type whose network serves a weekday, given by name or by number from Monday's 0."""
        names = list(dict.fromkeys([*WEEKDAYS, *SPLITS[self.split], POOLED]))
        name = WEEKDAYS[day] if isinstance(day, int | np.integer) and 0 <= day < 7 else day
        found = lookup(POOLED if name is None else str(name), names)
        if found is None:
            raise unknown("day", day, names)
        day_type = SPLITS[self.split][WEEKDAYS.index(found)] if found in WEEKDAYS else found
        return day_type if day_type in self.subnetworks else POOLED

    def network(self, day: str | int | None = None) -> BayesianNetwork:
        """The one network that holds every group's, with the node "landmark" under theirs."""
        day_type = self.day_type_of(day)
        if day_type not in self._built:
            states = {node: own for group in self.groups for node, own in group.states.items()}
            arcs, tables = final_nodes([group.node for group in self.groups], self.weights, set(states))
            states |= dict.fromkeys(tables, ("no", "yes"))
            for group, subnetwork in zip(self.groups, self.subnetworks[day_type], strict=True):
                own_arcs, own_tables = subnetwork.parts(group)
                arcs, tables = arcs + own_arcs, tables | own_tables
            self._built[day_type] = BayesianNetwork(arcs, states, tables)
        return self._built[day_type]

    @property
    def in_use(self) -> list[str]:
        """The day types that serve some weekday."""
        return list(dict.fromkeys(map(self.day_type_of, WEEKDAYS)))

    def encode(self, columns: Mapping[str, Column], rows: int) -> list[Array]:
        return [group.encode(columns, rows) for group in self.groups]

    def by_day(self, codes: Sequence[Array], weekdays: Array) -> Iterator[tuple[str, Array, list[Observed]]]:
        """For each day type that occurs: its name, its rows, and each group's codes. -1 is no weekday."""
        day_types = list(self.subnetworks)
        day_type = np.array([day_types.index(self.day_type_of(day)) for day in (*WEEKDAYS, None)], np.int8)[
            weekdays
        ]
        for place in np.flatnonzero(np.bincount(day_type)).tolist():
            rows = np.flatnonzero(day_type == place)
            parts = codes if len(rows) == len(day_type) else [take_rows(own, rows) for own in codes]
            observed = [
                {attribute.node: own for attribute, own in zip(group.attributes, part[1:], strict=True)}
                for group, part in zip(self.groups, parts, strict=True)
            ]
            yield day_types[place], rows, observed

    def posteriors(self, codes: Sequence[Array], weekdays: Array, n_jobs: int | None = None) -> Array:
        """Each row's probability of a landmark, from the merged network of its day."""
        probabilities = np.empty(len(weekdays))
        for day_type, rows, groups in self.by_day(codes, weekdays):
            observed = {node: own for group in groups for node, own in group.items()}
            probabilities[rows] = self.network(day_type).predict_proba(
                observed, LANDMARK, codes=True, n_jobs=n_jobs
            )[:, 1]
        return probabilities

    def group_posteriors(self, codes: Sequence[Array], weekdays: Array) -> Array:
        """(groups, rows). While the final node is unobserved, each subnetwork can be queried alone."""
        probabilities = np.empty((len(self.groups), len(weekdays)))
        for day_type, rows, groups in self.by_day(codes, weekdays):
            for place, (group, observed) in enumerate(zip(self.groups, groups, strict=True)):
                network = self.group_network(day_type, place)
                probabilities[place, rows] = network.predict_proba(observed, group.node, codes=True)[:, 1]
        return probabilities

    def group_network(self, day_type: str, place: int) -> BayesianNetwork:
        if (day_type, place) not in self._built:
            self._built[day_type, place] = self.subnetworks[day_type][place].network(self.groups[place])
        return self._built[day_type, place]

    def size(self) -> tuple[float, float]:
        """The mean number of arcs, and of free probabilities in the tables, of the networks in use."""
        networks = [self.network(day_type) for day_type in self.in_use]
        arcs, cells = np.mean([(len(each.arcs), each.n_parameters) for each in networks], axis=0)
        return float(arcs), float(cells)

    def to_svg(self, day: str | int | None = None, captions: Mapping[str, str] | None = None) -> str:
        """A drawing, with `captions` for nodes. Of a large network it keeps those nearest to the landmark."""
        network, marked = self.network(day), [LANDMARK, *(group.node for group in self.groups)]
        if len(network.nodes) > MOST_DRAWN:
            children = [child for parent, child in network.arcs if parent in marked]
            kept = list(dict.fromkeys([*marked, *children]))[:MOST_DRAWN]
            arcs = [arc for arc in network.arcs if arc[0] in kept and arc[1] in kept]
            states = network.states
            network = BayesianNetwork(arcs, {node: states[node] for node in kept})
        if captions:
            names = {node: captions.get(node, node) for node in network.nodes}
            arcs = [(names[parent], names[child]) for parent, child in network.arcs]
            network = BayesianNetwork(arcs, {names[node]: own for node, own in network.states.items()})
            marked = [names[node] for node in marked if node in names]
        return network.to_svg([node for node in marked if node in network.parents])
