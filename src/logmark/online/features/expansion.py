"""Basis expansion: a row's cells as terms, which are the keys of its active weights and their values.

The row is cells `first` to `last` of a `row`: floats, or the fingerprints of levels. `layout` describes
each cell, `columns` each known column, and `sketches` is [sketch, field].
"""

import math
from typing import Any

from logmark._core.arrays import Array
from logmark._core.jit import simd
from logmark._core.jit.decorators import subroutine
from logmark._core.jit.intrinsics import floats_at, row_of, word_at
from logmark.online.features.hashing import MISSING, mix
from logmark.online.features.quantile_sketch import LARGEST, NO_DRAW, observe, rank, z_score
from logmark.online.kernels import record_types as at

# A column gets a missing indicator once it has been in this many rows, and in half of all rows.
# Where missing is the rule the bias stands for it, and a row costs only what it holds.
ROWS_FOR_INDICATOR = 10

# The address of a table, and the bytes from cell to cell and from row to row. Any order is read in place.
Cells = tuple[int, int, int]


@subroutine
def cell_address(cells: Cells, cell: int, row: int) -> int:
    return cells[0] + cell * cells[1] + row * cells[2]


@subroutine
def number_at(cells: Cells, cell: int, row: int) -> float:
    return floats_at(cell_address(cells, cell, row))[0]  # type: ignore[no-any-return]


@subroutine
def _append(terms: Any, count: int, key: int, seed: int, cell: int, basis: int, x: float) -> int:
    term = row_of(terms, count)
    term.key, term.column_seed, term.cell, term.basis, term.x = key, seed, cell, basis, x
    return count + 1


@subroutine
def _number(cells: Cells, cell: int, row: int) -> float:
    """Clipped. NaN stays NaN."""
    return simd.maximum(-LARGEST, simd.minimum(LARGEST, number_at(cells, cell, row)))  # type: ignore[no-any-return]


@subroutine
def _knot(rank: float) -> tuple[int, float]:
    """The knot at or below a rank, and the share of the next knot."""
    position = rank * (at.KNOTS - 1)
    return int(position) + 1, position - int(position)


@subroutine
def expand(
    cells: Cells, layout: Any, first: int, last: int, row: int, columns: Any, sketches: Array, terms: Any
) -> tuple[int, int, int]:
    """Returns the number of terms, of cells present, and of those whose column has a missing indicator."""
    count, present, indicated = 0, 0, 0
    for cell in range(first, last):
        column, bits = row_of(layout, cell), word_at(cell_address(cells, cell, row))
        seed, kind, value = column.seed, column.kind, _number(cells, cell, row)
        if kind == at.TEXT:
            if bits == MISSING:
                continue
            count = _append(terms, count, seed ^ bits, seed, cell, at.MAIN, 1.0)
        elif math.isnan(value) or (kind == at.RAW and value == 0.0):
            continue
        elif kind == at.RAW:
            count = _append(terms, count, seed, seed, cell, at.MAIN, value)
        else:
            knot, share = _knot(rank(sketches, column.sketch, value))
            z = z_score(row_of(sketches, column.sketch), value)
            count = _append(terms, count, seed, seed, cell, at.MAIN, z)
            count = _append(terms, count, seed ^ knot, seed, cell, knot, 1.0 - share)
            if share > 0.0:
                count = _append(terms, count, seed ^ (knot + 1), seed, cell, knot + 1, share)
        present += 1
        if column.place >= 0:
            indicated += row_of(columns, column.place).indicator > 0
    return count, present, indicated


@subroutine
def remember(terms: Any, count: int, addresses: Array) -> None:
    """Note where the records of a row of numbers are, in [cell, basis]."""
    for i in range(count):
        row_of(addresses, terms[i].cell)[terms[i].basis] = terms[i].address


@subroutine
def recall(
    cells: Cells, layout: Any, row: int, sketches: Array, addresses: Array, ranks: Any, terms: Any
) -> int:
    """Only the values and addresses of a row of numbers' terms, which need no keys, and their number.

    It is 0 if a cell makes no term, or an address is not yet remembered.
    """
    if row_of(layout, 0).kind == at.NUMERIC:
        for cell in range(len(layout)):  # in a loop of their own, the searches overlap
            ranks[cell] = rank(sketches, row_of(layout, cell).sketch, _number(cells, cell, row))
    count, lacking = 0, False
    for cell in range(len(layout)):
        column, value, own = row_of(layout, cell), _number(cells, cell, row), row_of(addresses, cell)
        if column.kind == at.RAW:
            lacking |= not abs(value) > 0.0
            count = _point(terms, count, own[at.MAIN], value)
            continue
        z, (knot, share) = z_score(row_of(sketches, column.sketch), value), _knot(ranks[cell])
        last = knot + (share > 0.0)  # a branch on this would often be mispredicted
        lacking |= math.isnan(value) | (own[knot] == 0) | (own[last] == 0)
        count = _point(terms, _point(terms, count, own[at.MAIN], z), own[knot], 1.0 - share)
        _point(terms, count, own[last], share)
        count += last - knot
    return 0 if lacking else count


@subroutine
def _point(terms: Any, count: int, address: int, x: float) -> int:
    row_of(terms, count).address, row_of(terms, count).x = address, x
    return count + 1


@subroutine
def add_indicators(layout: Any, columns: Any, indicators: int, terms: Any, count: int) -> int:
    """Add the missing indicator of each column that has one and that the row lacks."""
    for i in range(indicators):  # `slot` is not in use yet, and serves as a checklist
        terms[i].slot = 0
    for i in range(count):
        place = row_of(layout, terms[i].cell).place
        if place >= 0 and columns[place].indicator:
            row_of(terms, columns[place].indicator - 1).slot = 1
    for i in range(indicators):
        if not terms[i].slot:
            place = columns[i].with_indicator
            seed = row_of(columns, place).seed
            count = _append(terms, count, seed ^ at.ABSENT, seed, place, at.ABSENT, 1.0)
    return count


@subroutine
def add_crosses(crosses: Array, terms: Any, count: int) -> int:
    """Add the product of each cross's main terms. A row of `crosses` is its seed, its columns', and zeros."""
    plain = count
    for cross in range(len(crosses)):
        seed = crosses[cross, 0]
        key, x, lacking = seed, 1.0, 0
        for factor in range(1, crosses.shape[1]):
            lacking += crosses[cross, factor] != 0
            for i in range(plain):
                if terms[i].column_seed == crosses[cross, factor] and terms[i].basis == at.MAIN:
                    key, x = mix(key) ^ terms[i].key, min(max(x * terms[i].x, -LARGEST), LARGEST)
                    lacking -= 1
        if not lacking:
            count = _append(terms, count, key, seed, cross, at.CROSS, x)
    return count


@subroutine
def update_columns(
    cells: Cells, layout: Any, first: int, last: int, row: int, columns: Any, sketches: Array, counters: Any
) -> None:
    """Add the row that is being learned to its columns' statistics."""
    draw = NO_DRAW
    for cell in range(first, last):
        column, value = row_of(layout, cell), _number(cells, cell, row)
        if column.kind == at.NUMERIC and not math.isnan(value):
            draw = observe(sketches, column.sketch, value, draw)
        elif column.kind != at.TEXT or word_at(cell_address(cells, cell, row)) == MISSING:
            continue
        known = row_of(columns, column.place)
        if not known.indicator:
            known.rows_present += 1
            if known.rows_present >= max(ROWS_FOR_INDICATOR, 0.5 * (counters.rows + 1)):
                row_of(columns, counters.indicators).with_indicator = column.place
                known.indicator = counters.indicators = counters.indicators + 1
