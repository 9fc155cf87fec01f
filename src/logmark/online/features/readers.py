"""Frames, arrays, sparse matrices and dicts as blocks of cells for the kernel."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from operator import attrgetter, call
from typing import Any, NamedTuple, Protocol

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.errors import InputError, listing, warn
from logmark._core.frames.columns import Column
from logmark._core.frames.scalars import cell_kind
from logmark._core.frames.spellings import boolean_pair
from logmark._core.jit.decorators import kernel
from logmark.online.features.cells import (
    HashedColumn,
    checked_row,
    first_cell,
    is_numeric,
    numbers_of,
    respell,
    time_of,
)
from logmark.online.features.column_registry import ColumnRegistry
from logmark.online.features.dict_plan import DictPlan
from logmark.online.features.hashing import POSITIONAL, level_text, of_texts, positional_seed
from logmark.online.kernels import record_types as at
from logmark.online.linear.kernel_settings import LinearSettings

DENSE = np.empty(0, np.int64)
RAGGED_WORDS = 1 + at.CELL.itemsize // 8
MOST_PLANS = 256


class Block(NamedTuple):
    """Some rows. `cells` is [cell, row]. `describe` gives cells' columns and levels, None for a number."""

    cells: Array
    layout: Array
    starts: Array
    describe: Callable[[Array, Array], tuple[list[str], list[Any]]]


class RowSource(Protocol):
    rows: int
    width: float  # cells in a typical row
    words: int  # of 8 bytes, that a block builds for each cell
    times: Array | None

    def block(self, start: int, stop: int) -> Block: ...


def _in_order(kinds: list[tuple[int | None, str]]) -> list[tuple[int, str]]:
    """Cells are summed by kind and name, so that the order of columns changes no bit."""
    used = [(kind, _padded(name), name) for kind, name in kinds if kind is not None]
    return [(kind, name) for kind, _, name in sorted(used)]


def _padded(name: str) -> str:
    """A name that sorts x9 before x10, which keeps an array's columns in their order."""
    return f"x{name[1:]:0>18}" if POSITIONAL.fullmatch(name) else name


class RowReader:
    """Decides the kinds of columns for one model, and remembers how to read its dicts."""

    def __init__(self, registry: ColumnRegistry, settings: LinearSettings, raw: bool) -> None:
        self.registry, self.settings, self.raw = registry, settings, raw or settings.raw
        self.plans: dict[tuple[Any, ...], DictPlan] = {}  # by the keys of a row, if the model knows them all
        self.provisional_plans: dict[
            tuple[Any, ...], DictPlan
        ] = {}  # by those and what the unknown ones hold
        self.usual_plan: DictPlan | None = None  # that of `plans` which was last asked for

    def kind(self, name: str, cell: Any, learning: bool) -> int | None:
        """A column's kind, given its first cell. None for the time, and for a new column that is empty."""
        if name == self.settings.time:
            return None
        if (kind := self.registry.kind(name)) is not None:
            return kind
        if (numbers := is_numeric(cell)) is None:
            return None
        if not numbers or name in self.settings.categorical:
            kind = at.TEXT
        elif name in self.settings.with_level_priors:
            raise InputError(
                f"Column {name!r} holds numbers, but has a prior for a level: list it in categorical."
            )
        else:
            kind = at.RAW if self.raw else at.NUMERIC
        if learning:
            self.registry.add(name, kind, boolean_pair(cell) if kind == at.TEXT else None)
        return kind

    def plan(self, row: Mapping[Any, Any], learning: bool) -> DictPlan:
        keys = tuple(row if type(row) is dict else checked_row(row))
        if plan := self.plans.get(keys):
            self.usual_plan = plan
            return plan
        known = self.registry.known
        case = (keys, learning, len(known), *[is_numeric(row[key]) for key in keys if key not in known])
        if plan := self.provisional_plans.get(case):
            return plan
        names = {key if isinstance(key, str) else f"x{key}": key for key in keys}
        if len(names) < len(keys):
            raise InputError("Two keys of the row name the same column.")
        kinds = [(self.kind(name, row[key], learning), name) for name, key in names.items()]
        columns = _in_order(kinds)
        plan = DictPlan(columns, [names[name] for _, name in columns], self.registry)
        if not learning and columns and known.keys().isdisjoint(names) and self.registry.usual():
            warn(f"The row has none of the model's columns, {listing(self.registry.names)}.")
        settled = all(name in known or name == self.settings.time for name in names)
        cache, entry = (self.plans, keys) if settled else (self.provisional_plans, case)
        if len(cache) == MOST_PLANS:
            cache.clear()
        cache[entry] = plan
        return plan

    def takes_sparse(self) -> bool:
        """Whether every column is a raw number, so that a zero adds nothing and need not be read."""
        plain = self.raw and not self.settings.categorical and self.settings.time is None
        return plain and all(known[at.KIND] == at.RAW for known in self.registry.known.values())

    def time(self, row: Mapping[Any, Any], number: int = 0) -> float:
        name = self.settings.time
        if name is None:
            return math.nan
        time = time_of(cell := row.get(name), name, number)
        if cell_kind(cell) in ("category", "time", "duration"):
            self.check_time_unit()
        return time

    def times(self, column: Column) -> Array:
        times = numbers_of(column, times=True)
        if not column.is_numeric and not np.isnan(times).all():
            self.check_time_unit()
        return times

    def check_time_unit(self) -> None:
        if not self.settings.in_seconds:
            raise InputError(
                f"Column {self.settings.time!r} holds dates or times, so half_life needs a unit, as in '7d'."
            )


class DictRows:
    """Rows given as dicts."""

    words = RAGGED_WORDS

    def __init__(self, rows: Sequence[Mapping[Any, Any]], reader: RowReader, learning: bool) -> None:
        self.dicts, self.rows = rows, len(rows)
        known = reader.plans.get
        self.plans = [(type(row) is dict and known(tuple(row))) or reader.plan(row, learning) for row in rows]
        self.widths = np.array([len(plan.keys) for plan in self.plans])
        self.width = float(self.widths.sum() / len(rows))
        timed = reader.settings.time is not None
        self.times = np.array([reader.time(row, i) for i, row in enumerate(rows)]) if timed else None

    def block(self, start: int, stop: int) -> Block:
        plans, dicts = self.plans[start:stop], self.dicts[start:stop]
        starts = np.concatenate([[0], self.widths[start:stop].cumsum()])
        if len(distinct := set(plans)) == 1:
            layout = np.tile(plans[0].layout, (len(plans), 1))
        else:
            layout = np.concatenate([plan.layout for plan in plans])
        numbers = [plan.packed_numbers(dicts[i], start + i) for i, plan in enumerate(plans) if plan.count]
        cells, is_text = np.empty(len(layout), np.int64), layout[:, at.KIND] == at.TEXT
        texts = list(chain.from_iterable(map(call, map(attrgetter("given_texts"), plans), dicts)))
        hashes = of_texts(texts)
        # Fingerprints show soonest whether any cell spells false or true in another way.
        if any(respell(hashes, pair) for pair in set().union(*(plan.pairs for plan in distinct))):
            texts = list(chain.from_iterable(map(call, map(attrgetter("texts"), plans), dicts)))
            hashes = of_texts(texts)
        cells[is_text] = hashes
        cells[~is_text] = np.frombuffer(b"".join(numbers), np.int64)
        texts.append(None)  # the level of every number

        def describe(rows: Array, cells: Array) -> tuple[list[str], list[Any]]:
            pairs = zip(rows.tolist(), (cells - starts[rows]).tolist(), strict=True)
            levels = map(texts.__getitem__, (is_text.cumsum()[cells] * is_text[cells] - 1).tolist())
            return [plans[r].names[c] for r, c in pairs], [
                t if type(t) is str else level_text(t) for t in levels
            ]

        return Block(cells.reshape(-1, 1), layout, starts, describe)


class ColumnRows:
    """Rows given as the columns of a frame or an array."""

    def __init__(
        self, columns: list[Column], reader: RowReader, learning: bool, matrix: Array | None = None
    ) -> None:
        """If they are those of a `matrix` of numbers with no infinity, it may be read in place."""
        by_name = {column.name: column for column in columns}
        known, time = reader.registry.known, reader.settings.time
        firsts = {name: first_cell(by_name[name]) for name in by_name if name not in known and name != time}
        kinds = [(reader.kind(name, firsts.get(name), learning), name) for name in by_name]
        ordered = _in_order(kinds)
        self.rows, self.width = len(columns[0]), float(len(ordered))
        self.names, self.layout = (
            np.array([name for _, name in ordered], object),
            reader.registry.layout(ordered),
        )
        self.data = [
            HashedColumn(by_name[n], reader.registry.booleans.get(n))
            if kind == at.TEXT
            else by_name[n].values
            if matrix is not None
            else numbers_of(by_name[n])
            for kind, n in ordered
        ]
        self.times = reader.times(by_name[time]) if time in by_name else None
        as_given = self.names.tolist() == list(by_name) and ordered[-1][0] != at.TEXT
        floats = matrix is not None and matrix.dtype == np.float64 and matrix.flags.aligned
        self.matrix = matrix if as_given and floats else None
        self.words = int(self.matrix is None)

    def _cells(self, start: int, stop: int) -> Array:
        if self.matrix is not None:
            return self.matrix[start:stop].T
        cells = np.empty((len(self.data), stop - start), np.int64)
        numbers = cells.view(np.float64)
        for cell, data in enumerate(self.data):
            if isinstance(data, HashedColumn):
                data.fingerprints(start, stop, cells[cell])
            else:
                numbers[cell] = data[start:stop]
        return cells

    def block(self, start: int, stop: int) -> Block:
        def describe(rows: Array, cells: Array) -> tuple[list[str], list[Any]]:
            order = cells.astype(np.min_scalar_type(len(self.data))).argsort(kind="stable")
            by_cell, texts = start + rows[order], list[Any]()
            for data, count in zip(self.data, np.bincount(cells).tolist(), strict=False):
                own = by_cell[len(texts) : len(texts) + count]
                texts += data.texts(own) if count and isinstance(data, HashedColumn) else [None] * count
            levels = np.empty(len(rows), object)
            levels[order] = np.fromiter(texts, object, len(texts))
            return self.names[cells].tolist(), levels.tolist()

        return Block(self._cells(start, stop), self.layout, DENSE, describe)


@kernel(allocates=False)
def _raw_layout(positions: Array, layout: Array) -> None:
    for cell in range(len(positions)):
        layout[cell, at.SEED], layout[cell, at.KIND] = positional_seed(positions[cell]), at.RAW
        layout[cell, at.PLACE], layout[cell, at.SKETCH] = -1, 0


class SparseRows:
    """Rows of a sparse matrix. Stored values enter as they are: centring would fill in the zeros."""

    words = RAGGED_WORDS
    times: Array | None = None

    def __init__(self, matrix: Any) -> None:
        if matrix.dtype.kind == "c":
            raise InputError("Complex data not supported.")
        self.matrix = matrix.tocsr().astype(np.float64, copy=False)
        try:
            self.matrix.check_format()  # SciPy builds a matrix without looking at its indices
        except ValueError as error:
            raise InputError(f"The sparse matrix is malformed: {error}.") from None
        if not self.matrix.has_canonical_format:
            self.matrix = self.matrix.copy()
            self.matrix.sum_duplicates()
        if (infinite := np.isinf(self.matrix.data)).any():
            row = np.searchsorted(self.matrix.indptr, infinite.argmax(), "right") - 1
            raise InputError(
                f"Column 'x{self.matrix.indices[infinite.argmax()]}' holds infinity at row {row}."
            )
        self.rows = matrix.shape[0]
        self.width = self.matrix.nnz / self.rows

    def block(self, start: int, stop: int) -> Block:
        starts = self.matrix.indptr[start : stop + 1].astype(np.int64)
        indices = self.matrix.indices[starts[0] : starts[-1]]
        layout = np.empty((len(indices), 4), np.int64)
        _raw_layout(for_kernel(indices, np.int64), layout)

        def describe(rows: Array, cells: Array) -> tuple[list[str], list[Any]]:
            return ("x%d " * len(cells) % tuple(indices[cells].tolist())).split(), at.BASIS_NAMES[:1] * len(
                cells
            )

        cells = for_kernel(self.matrix.data[starts[0] : starts[-1]]).view(np.int64).reshape(-1, 1)
        return Block(cells, layout, starts - starts[0], describe)
