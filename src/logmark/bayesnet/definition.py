"""What a network is made of: nodes, arcs, states and tables."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, LimitError, listing, unknown, warn
from logmark._core.frames.columns import Column, as_table
from logmark._core.validation import check_float
from logmark.bayesnet.cpt import read_table
from logmark.bayesnet.dag import Arc, parents_of, read_arcs, read_names, topological
from logmark.bayesnet.data.encoding import DEFAULT_BINS, Bins, encode_all, given_codes
from logmark.bayesnet.data.variables import Variable, declared
from logmark.bayesnet.inference.exact import MEMORY_LIMIT
from logmark.bayesnet.inference.packed import Compiled
from logmark.bayesnet.parameters.em import Prior

if TYPE_CHECKING:
    import polars as pl

MAX_NODES = 20_000


def by_node(given: Any, what: str) -> dict[str, Any]:
    """A mapping, or a row of a pandas frame, with the nodes' names as its keys."""
    if given is not None and not hasattr(given, "items"):
        raise InputError(f"{what} must map nodes to their values, but it is a {type(given).__name__}.")
    return {} if given is None else {str(name): value for name, value in given.items()}


def _loose(name: str) -> str:
    return "".join(filter(str.isalnum, name)).casefold()


class Model:
    """The parts of a `BayesianNetwork`, which documents the arguments."""

    def __init__(
        self,
        arcs: Iterable[Arc] = (),
        states: Mapping[str, Any] | None = None,
        tables: Mapping[str, Any] | None = None,
        *,
        nodes: Iterable[str] | None = None,
        prior: Prior = 1.0,
        equivalent_sample_size: float = 1.0,
        bins: Bins = DEFAULT_BINS,
        memory_limit: float = MEMORY_LIMIT,
    ) -> None:
        self.prior: Prior = by_node(prior, "prior") if isinstance(prior, Mapping) else prior
        self.bins: Bins = by_node(bins, "bins") if isinstance(bins, Mapping) else bins
        self.equivalent_sample_size = equivalent_sample_size
        self.memory_limit = check_float("memory_limit", memory_limit, 1)
        self._variables = {name: declared(name, own) for name, own in by_node(states, "states").items()}
        self._declared = list(self._variables)
        self._arcs = read_arcs(arcs)
        # Without a list of nodes, `fit` adds the columns that no arc names.
        self._open = nodes is None and (tables is None or not len(tables))
        self._tables: dict[str, Array] = {}
        self._counts: dict[str, Array] = {}
        self._arrange([*read_names(nodes, "nodes"), *self._variables])
        for name, table in by_node(tables, "tables").items():
            self.set_table(name, table)

    def _arrange(self, nodes: Iterable[str]) -> None:
        self._parents = parents_of(self._arcs, nodes)
        if len(self._parents) > MAX_NODES:
            raise LimitError(f"The network has {len(self._parents):,} nodes, and the limit is {MAX_NODES:,}.")
        self._index = index = {name: node for node, name in enumerate(self._parents)}
        self._order = [index[name] for name in topological(self._parents)]
        self._families = [[index[name] for name in (*own, child)] for child, own in self._parents.items()]
        self._compiled: Compiled | None = None

    def __getstate__(self) -> dict[str, Any]:
        settings = ("prior", "equivalent_sample_size", "bins", "memory_limit")
        parts = ("arcs", "variables", "declared", "open", "tables", "counts")
        state = {name: getattr(self, name) for name in settings}
        return state | {name: getattr(self, f"_{name}") for name in parts} | {"nodes": self.nodes}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name in "prior", "equivalent_sample_size", "bins", "memory_limit":
            setattr(self, name, state[name])
        self._arcs, self._declared, self._open = state["arcs"], state["declared"], state["open"]
        self._variables, self._counts, self._tables = state["variables"], state["counts"], {}
        self._arrange(state["nodes"])
        # Kernels trust the shapes, so a file's tables are checked like any others.
        self._tables = {
            name: read_table(table, self._family(name)) for name, table in state["tables"].items()
        }

    @property
    def nodes(self) -> list[str]:
        return list(self._parents)

    @property
    def arcs(self) -> list[Arc]:
        """The (parent, child) pairs."""
        return list(self._arcs)

    @property
    def parents(self) -> Mapping[str, tuple[str, ...]]:
        """Each node's parents, in the order of the arcs, which is the order of its table's axes."""
        return MappingProxyType(self._parents)

    @property
    def states(self) -> dict[str, list[Any]]:
        return {name: list(self._variables[name].states) for name in self._parents if name in self._variables}

    @property
    def cuts(self) -> dict[str, list[float]]:
        """For each binned node, the exact cuts between its states. A cut belongs to the bin above it."""
        return {name: list(each.cuts) for name, each in self._variables.items() if each.cuts is not None}

    @property
    def tables(self) -> dict[str, Array]:
        """Read-only tables, with an axis per parent and the node's own states last."""
        return {name: np.broadcast_to(table, table.shape) for name, table in self._tables.items()}

    @property
    def n_parameters(self) -> int:
        """The number of free probabilities."""
        return sum(table.size - table.size // table.shape[-1] for table in self._tables.values())

    def set_table(self, name: str, table: Any) -> None:
        """Write a node's table: an array as in `tables`, its rows in that order, or a mapping of rows.

        A mapping's keys are the parent's states, or tuples of the parents' states. A row is a list or a
        mapping from state to probability.
        """
        name = str(name)
        self._tables = self._tables | {name: read_table(table, self._family(name))}
        if name in self._counts:
            self._counts = {node: counts for node, counts in self._counts.items() if node != name}
        self._compiled = None

    def table(self, name: str) -> "pl.DataFrame":
        """A node's table to read: a row per cell, with a column per parent, the node, and "probability"."""
        family = self._family(name := str(name))
        if name not in self._tables:
            raise InputError(f"There is no table for {name!r}: fit the network, or set it.")
        return self._cells(family, self._tables[name])

    def _cells(self, variables: list[Variable], probabilities: Array) -> "pl.DataFrame":
        import polars as pl

        places = np.indices([len(each.states) for each in variables]).reshape(len(variables), -1)
        columns = {each.name: each.decode(at) for each, at in zip(variables, places, strict=True)}
        label = "probability"
        while label in columns:
            label += "_"
        return pl.DataFrame(columns | {label: pl.Series(probabilities.flatten())})

    def _node(self, name: str) -> int:
        if name not in self._index:
            raise unknown("node", name, self._index)
        return self._index[name]

    def _variable(self, name: str) -> Variable:
        self._node(name)
        if name not in self._variables:
            raise InputError(f"The states of {name!r} are not known: declare them, or fit the network.")
        return self._variables[name]

    def _family(self, name: str) -> list[Variable]:
        variable = self._variable(name)
        return [*map(self._variable, self._parents[name]), variable]

    def _ready(self) -> Compiled:
        if self._compiled is None:
            if absent := [name for name in self._parents if name not in self._tables]:
                raise InputError(f"There is no table for {listing(absent)}: fit the network, or set them.")
            if not self._parents:
                raise InputError("The network has no nodes.")
            self._compiled = Compiled(
                self._families, self._order, [self._tables[name] for name in self._parents]
            )
        return self._compiled

    def _columns(self, frame: Any) -> tuple[dict[str, Column], int]:
        """The frame's columns by name, and its length.

        Columns without names go by their numbers if the nodes do; otherwise they are the nodes, in order.
        """
        table = as_table(frame)
        columns = table.columns
        if not table.named and not self._index.keys() <= set(table.names):
            if all(map(str.isdecimal, self._index)):
                numbers = getattr(frame, "columns", range(len(columns)))
                columns = [Column(str(n), each.values) for n, each in zip(numbers, columns, strict=True)]
            else:
                columns = table.aligned(self.nodes)
        found = {column.name: column for column in columns}
        if strangers := {_loose(name): name for name in found if name not in self._index}:
            for node in self._index:
                if node not in found and (near := strangers.get(_loose(node))):
                    warn(f"The node {node!r} has no column. If {near!r} is meant, rename it.")
        return found, len(table)

    def _encode(
        self, columns: dict[str, Column], rows: int, coded: bool = False, without: str | None = None
    ) -> Array:
        """Codes for every node; one without a column is unobserved."""
        if self._index.keys().isdisjoint(columns):
            raise InputError(
                f"No column is a node: the data has {listing(columns)}; the network {listing(self._index)}."
            )
        codes = np.empty((len(self._index), rows), np.int16)
        names = [name for name in self._index if name in columns and name != without]
        given, variables = [columns[name] for name in names], [self._variables[name] for name in names]
        found = map(given_codes, given, variables) if coded else encode_all(given, variables)
        codes[[node for name, node in self._index.items() if name not in columns or name == without]] = -1
        for name, own in zip(names, found, strict=True):
            codes[self._index[name]] = own
        return codes
