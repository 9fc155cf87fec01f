"""What a network is made of: nodes, arcs, states and tables."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, listing, warn
from logmark._core.frames.columns import Column, as_table
from logmark.bayesnet.cpt import cell_frame, read_table
from logmark.bayesnet.dag import Arc, Dag
from logmark.bayesnet.data.encoding import encode_all, given_codes
from logmark.bayesnet.data.variables import Variable
from logmark.bayesnet.inference.packed import PackedNetwork

if TYPE_CHECKING:
    import polars as pl


def by_node(given: Any, what: str) -> dict[str, Any]:
    """A mapping, or a row of a pandas frame, with the nodes' names as its keys."""
    if given is not None and not hasattr(given, "items"):
        raise InputError(f"{what} must map nodes to their values, but it is a {type(given).__name__}.")
    return {} if given is None else {str(name): value for name, value in given.items()}


def _fold_name(name: str) -> str:
    """A name without its case and punctuation, for pointing out near misses."""
    return "".join(filter(str.isalnum, name)).casefold()


def node_columns(frame: Any, nodes: Collection[str]) -> tuple[dict[str, Column], int]:
    """The frame's columns by name, and its length.

    Columns without names go by their numbers if the nodes do; otherwise they are the nodes, in order.
    """
    table = as_table(frame)
    columns = table.columns
    if not table.named and not set(nodes) <= set(table.names):
        if all(map(str.isdecimal, nodes)):
            numbers = getattr(frame, "columns", range(len(columns)))
            columns = [Column(str(n), each.values) for n, each in zip(numbers, columns, strict=True)]
        else:
            columns = table.aligned(list(nodes))
    found = {column.name: column for column in columns}
    if unmatched := {_fold_name(name): name for name in found if name not in nodes}:
        for node in nodes:
            if node not in found and (near := unmatched.get(_fold_name(node))):
                warn(f"The node {node!r} has no column. If {near!r} is meant, rename it.")
    return found, len(table)


def check_some_nodes(columns: dict[str, Column], nodes: Collection[str]) -> None:
    if columns.keys().isdisjoint(nodes):
        raise InputError(
            f"No column is a node: the data has {listing(columns)}; the network {listing(nodes)}."
        )


class NetworkDefinition:
    """The graph, variables and tables behind a `BayesianNetwork`. Learning writes, and inference reads.

    Nodes are numbered as in `dag`.
    """

    def __init__(
        self,
        arcs: list[Arc],
        nodes: Iterable[str],
        variables: dict[str, Variable],
        declared: list[str],
        takes_all_columns: bool,
    ) -> None:
        self.arcs, self.variables = arcs, variables
        self.declared = declared  # nodes whose states data may not change
        self.takes_all_columns = takes_all_columns  # whether `fit` adds the columns that no arc names
        self.tables: dict[str, Array] = {}
        self.counts: dict[str, Array] = {}  # the sufficient statistics of the learned tables
        self.written: list[str] = []  # nodes whose counts began as a table that was read or written
        self.set_nodes(nodes)

    def set_nodes(self, nodes: Iterable[str]) -> None:
        self.dag = dag = Dag(self.arcs, nodes)
        self.parents, self.index, self.order, self.families = dag.parents, dag.index, dag.order, dag.families
        self._packed: PackedNetwork | None = None

    def set_table(self, name: str, table: Any) -> None:
        name = str(name)
        self.tables = self.tables | {name: read_table(table, self.family(name))}
        if name in self.counts:
            self.counts = {node: counts for node, counts in self.counts.items() if node != name}
        self._packed = None

    def replace_tables(self, tables: dict[str, Array]) -> None:
        """Set all tables at once, from arrays whose shapes are known to be right."""
        self.tables, self._packed = tables, None

    def table(self, name: str) -> "pl.DataFrame":
        family = self.family(name := str(name))
        if name not in self.tables:
            raise InputError(f"There is no table for {name!r}: fit the network, or set it.")
        return cell_frame(family, self.tables[name])

    def node(self, name: str) -> int:
        return self.dag.node(name)

    def variable(self, name: str) -> Variable:
        if name not in self.variables or name not in self.index:
            self.node(name)
            raise InputError(f"The states of {name!r} are not known: declare them, or fit the network.")
        return self.variables[name]

    def family(self, name: str) -> list[Variable]:
        variable = self.variable(name)
        return [*map(self.variable, self.parents[name]), variable]

    def packed(self) -> PackedNetwork:
        """The network as flat arrays, built on first use. Every node needs its table."""
        if self._packed is None:
            if absent := [name for name in self.parents if name not in self.tables]:
                raise InputError(f"There is no table for {listing(absent)}: fit the network, or set them.")
            if not self.parents:
                raise InputError("The network has no nodes.")
            self._packed = PackedNetwork(
                self.families, self.order, [self.tables[name] for name in self.parents]
            )
        return self._packed

    def columns(self, frame: Any) -> tuple[dict[str, Column], int]:
        return node_columns(frame, self.index)

    def encode(
        self, columns: dict[str, Column], rows: int, coded: bool = False, without: str | None = None
    ) -> Array:
        """State codes [node, row]. A node without a column, or named by `without`, is unobserved."""
        check_some_nodes(columns, self.index)
        codes = np.empty((len(self.index), rows), np.int16)
        names = [name for name in self.index if name in columns and name != without]
        given, variables = [columns[name] for name in names], [self.variables[name] for name in names]
        found = map(given_codes, given, variables) if coded else encode_all(given, variables)
        codes[[node for name, node in self.index.items() if name not in columns or name == without]] = -1
        for name, own in zip(names, found, strict=True):
            codes[self.index[name]] = own
        return codes
