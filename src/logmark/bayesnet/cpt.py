"""Conditional probability tables (CPTs): an axis per parent, and the node's own states last."""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, LimitError
from logmark._core.jit.decorators import kernel
from logmark.bayesnet.data.variables import Variable

if TYPE_CHECKING:
    import polars as pl

MAX_CELLS = 1 << 26
MAX_PARENTS = 30
# Published tables are rounded: .33, .33, .33 passes.
SUM_TOLERANCE = 0.011
BLOCK_ROWS = 2048


class RowError(InputError):
    """A row of a table is not a distribution."""

    node, row = "", 0


def check_cells(name: str, cells: int) -> None:
    if cells > MAX_CELLS:
        raise LimitError(
            f"The table of {name!r} would have {cells:,} cells, and the limit is {MAX_CELLS:,}. "
            "Give it fewer parents or states."
        )


def table_shape(family: Sequence[Variable]) -> tuple[int, ...]:
    shape = tuple([len(variable.states) for variable in family])
    check_cells(family[-1].name, math.prod(shape))
    if len(shape) > MAX_PARENTS + 1:
        raise LimitError(f"{family[-1].name!r} has {len(shape) - 1} parents, and the limit is {MAX_PARENTS}.")
    return shape


@kernel(allocates=False)
def _count_rows(
    codes: Array, sizes: Array, family: Array, weights: Array, cell_of: Array, counts: Array
) -> None:
    """Add each row's weight (1 if there are no weights) to its cell of a family's table.

    Rows with a missing member go to a spare first cell. Rows alternate among copies of the table, so that
    a run of equal rows does not wait on one counter.

    codes[node, row], sizes[node], family[member], weights[row], counts[1 + cell, copy]; cell_of is
    scratch.
    """
    turns = np.uint64(counts.shape[1] - 1)
    for block in range(0, codes.shape[1], len(cell_of)):
        first, rows = np.uint64(block), np.uint64(min(len(cell_of), codes.shape[1] - block))
        for row in range(rows):
            cell_of[row] = 0
        for member in family:
            size = sizes[member]
            for row in range(rows):
                code, cell = np.int32(codes[member, first + row]), cell_of[row]
                cell_of[row] = (cell * size + code) | np.int32(code | cell) >> np.int32(31)
        for row in range(rows):
            counts[np.uint64(cell_of[row] + 1), row & turns] += weights[first + row] if len(weights) else 1.0


def count_family(
    name: str, codes: Array, sizes: Array, family: list[int], weights: Array | None = None
) -> Array:
    """Counts over the rows in which the whole family is observed."""
    shape = sizes[family].tolist()
    cells = math.prod(shape)
    check_cells(name, cells)
    copies = 4 if codes.shape[1] > 1000 * cells else 1
    counts = np.zeros((cells + 1, copies))
    weights = np.empty(0) if weights is None else weights
    _count_rows(codes, sizes, np.array(family), weights, np.empty(BLOCK_ROWS, np.int32), counts)
    return np.reshape(counts[1:].sum(axis=1) if copies > 1 else counts[1:], shape)


def row_name(family: Sequence[Variable], row: int) -> str:
    """Words for a row of a table, such as "the table of 'B' for A='yes'"."""
    codes = np.unravel_index(row, [len(parent.states) for parent in family[:-1]])
    given = ", ".join(f"{p.name}={p.states[code]!r}" for p, code in zip(family, codes, strict=False))
    return f"the table of {family[-1].name!r}" + (f" for {given}" if given else "")


def read_table(written: Any, family: Sequence[Variable]) -> Array:
    """A checked table from an array, a list of rows, or a mapping from the parents' states to rows."""
    shape, name = table_shape(family), family[-1].name
    try:
        table = _numbers(_labelled(written, family[0]), family)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"The table of {name!r} must be numbers in rows of {shape[-1]}: {error}") from None
    flat = math.prod(shape[:-1]), shape[-1]
    try:
        if table.shape not in (shape, flat):
            axes = ", ".join(variable.name for variable in family)
            raise InputError(f"The table of {name!r} has shape {table.shape}, but ({axes}) needs {shape}.")
        return checked_tables(table.ravel(), [family])[0]
    except InputError as error:
        if table.shape == flat[::-1] and np.allclose(table.sum(axis=0), 1, atol=SUM_TOLERANCE):
            raise InputError(f"{error} Its columns sum to 1: transpose it.") from None
        raise


def _labelled(written: Any, variable: Variable) -> Any:
    """A series or frame as mappings, so that its labels count. 0, 1, 2, ... are positions unless states."""
    if hasattr(written, "to_dicts"):  # Polars
        return written.to_dicts()
    if not hasattr(written, "iloc"):
        return written
    labels = written.index.tolist()
    parts = written.tolist() if written.ndim == 1 else [row for _, row in written.iterrows()]
    positions = labels == list(range(len(labels))) and set(labels) != set(variable.states)
    return parts if positions else dict(zip(labels, parts, strict=True))


def _numbers(written: Any, family: Sequence[Variable]) -> Array:
    if isinstance(written, Mapping):
        return _from_mapping(written, family)
    if isinstance(written, list | tuple) and any(hasattr(row, "items") for row in written):
        return np.array([state_vector(row, family[-1]) for row in written])
    return np.array(written, float)


def checked_tables(cells: Array, families: Sequence[Sequence[Variable]], counts: bool = False) -> list[Array]:
    """Tables from their cells laid end to end. Rows that were rounded, or are `counts`, are scaled to one."""
    shapes = [[len(variable.states) for variable in family] for family in families]
    heights = [math.prod(shape[:-1]) for shape in shapes]
    widths = np.repeat([shape[-1] for shape in shapes], heights)
    starts = widths.cumsum() - widths
    with np.errstate(over="ignore", invalid="ignore"):
        totals, lowest = np.add.reduceat(cells, starts), np.minimum.reduceat(cells, starts)
    error = abs(totals - 1)
    valid = ((totals > 0) & (totals < np.inf) if counts else error <= SUM_TOLERANCE) & (lowest >= 0)
    if not valid.all():
        bad = int(valid.argmin())
        table = int(np.searchsorted(np.cumsum(heights), bad, side="right"))
        row, shown = bad - sum(heights[:table]), cells[starts[bad] :][: min(widths[bad], 12)].tolist()
        cause = "include a negative one" if lowest[bad] < 0 else f"sum to {totals[bad]:.6g}, not 1"
        failure = RowError(f"In {row_name(families[table], row)}, the probabilities {shown} {cause}.")
        failure.node, failure.row = families[table][-1].name, row
        raise failure
    cells = cells / np.repeat(np.where(error > 1e-13, totals, 1), widths)
    bounds = pairwise([0, *accumulate(map(math.prod, shapes))])
    return [cells[start:stop].reshape(shape) for (start, stop), shape in zip(bounds, shapes, strict=True)]


def state_vector(written: Any, variable: Variable) -> Array:
    """A number per state, from a list or from a mapping in which absent states get zero."""
    written = _labelled(written, variable)
    if not isinstance(written, Mapping):
        row = np.array(written, float)
        if row.shape != (len(variable.states),):
            raise InputError(f"{variable.name!r} needs {len(variable.states)} numbers, not {written!r}.")
        return row
    row = np.zeros(len(variable.states))
    for state, value in written.items():
        row[variable.code(state)] = value
    return row


def _from_mapping(written: Mapping[Any, Any], family: Sequence[Variable]) -> Array:
    *parents, variable = family
    if not parents:
        return state_vector(written, variable)
    table = np.zeros(table_shape(family))
    given = np.zeros(table.shape[:-1], bool)
    for key, row in written.items():
        states = key if isinstance(key, tuple) else (key,)
        if len(states) != len(parents):
            names = ", ".join(parent.name for parent in parents)
            raise InputError(
                f"A row of the table of {variable.name!r} needs a state for ({names}), not {key!r}."
            )
        place = tuple(parent.code(state) for parent, state in zip(parents, states, strict=True))
        table[place], given[place] = state_vector(row, variable), True
    if not given.all():
        raise InputError(f"There is no row in {row_name(family, int(given.argmin()))}.")
    return table


def cell_frame(variables: list[Variable], probabilities: Array) -> "pl.DataFrame":
    """A table in long form: a row per combination of states, with its probability."""
    import polars as pl

    places = np.indices([len(each.states) for each in variables]).reshape(len(variables), -1)
    columns = {each.name: each.decode(at) for each, at in zip(variables, places, strict=True)}
    label = "probability"
    while label in columns:
        label += "_"
    return pl.DataFrame(columns | {label: pl.Series(probabilities.flatten())})
