"""Rows of discrete and continuous nodes, and which columns are which."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, listing, warn
from logmark._core.frames.columns import Column, Table
from logmark._core.frames.dtypes import dtype_kind, to_floats
from logmark._core.jit.decorators import kernel
from logmark._core.jit.intrinsics import floats_at
from logmark._core.parallel import check_halt
from logmark.bayesnet.data.encoding import FEW_VALUES, discover_all
from logmark.bayesnet.data.variables import Variable, are_counts

# Cells in a block of rows, which then stays near the cache.
BLOCK_CELLS = 1 << 18
HEAD_ROWS = 256


@dataclass
class MixedRows:
    """Each kind of node is numbered from 0. A missing cell is -1 or NaN."""

    codes: Array  # [discrete node, row]
    column: Callable[[int], Array]  # a continuous node's floats, which need not be read unless they matter
    centres: Array  # [continuous node]
    names: Sequence[str]  # [continuous node]

    def __post_init__(self) -> None:
        self._located: dict[tuple[int, ...] | None, tuple[Array, list[Array]]] = {}

    def __len__(self) -> int:
        return int(self.codes.shape[1])

    def take(self, rows: slice | Array, nodes: Sequence[int] | None = None) -> tuple[Array, Array]:
        """Copies of some rows: codes[node, row], and centred values[node, row] of all or only of `nodes`."""
        if isinstance(rows, slice):
            codes, start, rows = self.codes[:, rows].copy(), rows.indices(len(self))[0], np.empty(0, np.int64)
        else:
            codes, start = self.codes.take(rows, axis=1), 0  # this checks the rows for the kernel too
        values = np.empty((len(self.centres), codes.shape[1]))
        if (node := _centre_columns(self._locate(nodes), self.centres, start, rows, values)) >= 0:
            Column(self.names[node], self.column(node)).numbers()  # names the row
        return codes, values

    def addresses(self) -> Array | None:
        """[continuous node]: the address of its column. None unless every column is contiguous."""
        _, addresses, strides = self._locate(None).T
        return addresses if (strides == 8).all() else None

    def _locate(self, nodes: Sequence[int] | None) -> Array:
        """For each: the node, its column's address, and its stride. The columns are kept alive here."""
        if (key := nodes if nodes is None else tuple(nodes)) not in self._located:
            columns = {node: self.column(node) for node in (range(len(self.centres)) if key is None else key)}
            places = [(node, own.ctypes.data, own.strides[0]) for node, own in columns.items()]
            self._located[key] = np.array(places, np.int64).reshape(-1, 3), list(columns.values())
        return self._located[key][0]

    def blocks(self, nodes: Sequence[int] | None = None) -> Iterator[slice]:
        size = min(max(BLOCK_CELLS // (len(self.centres if nodes is None else nodes) + 1), 1024), 1 << 15)
        for start in range(0, len(self), size):
            check_halt()
            yield slice(start, start + size)

    def incomplete(self) -> Array:
        """[row]: whether it has a missing cell."""
        found: Array = self.codes.min(axis=0, initial=0) < 0
        for numbers in map(self.column, range(len(self.centres))):
            if np.isnan(numbers.max()):
                found |= np.isnan(numbers)
        return found

    def copy(self, rows: Array) -> "MixedRows":
        numbers = [Column(name, self.column(node)).numbers()[rows] for node, name in enumerate(self.names)]
        return MixedRows(self.codes.take(rows, axis=1), numbers.__getitem__, self.centres, self.names)


@kernel(allocates=False)
def _centre_columns(places: Array, centres: Array, start: int, rows: Array, values: Array) -> int:
    """Fill values[node, row] from `rows`, or else from `start` on. Returns a node that is infinite, or -1."""
    for place in range(len(places)):
        node, address, stride = places[place, 0], places[place, 1], places[place, 2]
        centre, infinite = centres[node], False
        if stride == 8 and not len(rows):
            numbers = floats_at(address + 8 * start)
            for row in range(values.shape[1]):
                values[node, row] = value = numbers[row] - centre
                infinite |= abs(value) == np.inf
        else:
            for row in range(values.shape[1]):
                numbers = floats_at(address + stride * (rows[row] if len(rows) else start + row))
                values[node, row] = value = numbers[0] - centre
                infinite |= abs(value) == np.inf
        if infinite:
            return int(node)
    return -1


def floats(column: Column) -> Array:
    """As `Column.numbers`, but infinity is left for `MixedRows.take` to find, which saves a pass."""
    return to_floats(column.values) if dtype_kind(column.values.dtype) == "number" else column.numbers()


def training_rows(
    table: Table, continuous: list[str], discrete: list[str], in_arcs: list[str]
) -> tuple[list[str], list[Variable], MixedRows]:
    """The nodes' names with the discrete ones first, the variables of those, and the rows."""
    if not len(table) or not table.columns:
        raise InputError("The data has no rows." if table.columns else "The data has no columns.")
    named = {*continuous, *discrete, *in_arcs}
    Table(table.columns, named=True).aligned(sorted(named))  # names the absent columns
    if both := [name for name in continuous if name in discrete]:
        raise InputError(f"{both[0]!r} is named as continuous and as discrete.")
    empty = [column.name for column in table.columns if column.first() is None]
    if len(empty) == len(table.columns) or named.intersection(empty):
        raise InputError(f"The columns {listing(empty)} are empty, and a hybrid network has no hidden nodes.")
    if empty:
        warn(f"Left out the empty columns {listing(empty)}.")
    numbers, others = {}, []
    for column in (each for each in table.columns if each.name not in empty):
        numeric = column.is_numeric and not column.is_categorical and column.name not in discrete
        if column.name in continuous or numeric:
            own = floats(column)
            if column.name in continuous or _are_measurements(own):
                numbers[column.name] = own
                continue
        others.append(column)
    variables, codes = _states(others) if others else ([], np.empty((0, len(table)), np.int16))
    centres = np.array([_centre(name, own) for name, own in numbers.items()])
    names = [*(each.name for each in variables), *numbers]
    return names, variables, MixedRows(codes, list(numbers.values()).__getitem__, centres, list(numbers))


def _are_measurements(numbers: Array) -> bool:
    """Numbers are, unless they are whole and have few values."""
    if (np.floor(head := numbers[:HEAD_ROWS]) < head).any():
        return True
    distinct = np.unique(numbers[~np.isnan(numbers)])
    return len(distinct) > FEW_VALUES or bool((np.floor(distinct) < distinct).any())


def _states(columns: list[Column]) -> tuple[list[Variable], Array]:
    variables, codes = discover_all(Table(columns, named=True), None)
    pairs = zip(variables, columns, strict=True)
    return [
        replace(each, is_count=not own.is_categorical and are_counts(each.states)) for each, own in pairs
    ], codes


def _centre(name: str, numbers: Array) -> float:
    """A value amid the others. Sums are taken about it, so that a large offset costs no digits."""
    some = numbers[:: len(numbers) // HEAD_ROWS + 1]
    if not len(present := some[np.isfinite(some)]):
        present = Column(name, numbers).numbers()[~np.isnan(numbers)]
    if not len(present):
        raise InputError(f"{name!r} is named as continuous, but holds no number.")
    return float(np.sort(present)[len(present) // 2])
