"""Basis expansion: a row's cells as terms, which are the keys of its active weights and their values.

The row is `cells[first:last, row]`: the bits of floats, or the fingerprints of levels. `layout` describes
each cell, `columns` each known column, and `sketches` is [sketch, field].
"""

import math
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import subroutine
from logmark._core.jit.intrinsics import row_of
from logmark.online.features.hashing import MISSING, mix
from logmark.online.features.quantile_sketch import LARGEST, observe, rank, z_score
from logmark.online.kernels import record_types as at

# A column gets a missing indicator once it has been in this many rows, and in half of all rows.
# Where missing is the rule the bias stands for it, and a row costs only what it holds.
ROWS_FOR_INDICATOR = 10


@subroutine
def _append(terms: Any, count: int, key: int, seed: int, cell: int, basis: int, x: float) -> int:
    term = row_of(terms, count)
    term.key, term.column_seed, term.cell, term.basis, term.x = key, seed, cell, basis, x
    return count + 1


@subroutine
def _number(bits: int) -> float:
    value = np.int64(bits).view(np.float64)
    return LARGEST if value > LARGEST else -LARGEST if value < -LARGEST else value


@subroutine
def _curve(sketches: Array, sketch: int, value: float) -> tuple[float, int, float]:
    """A number's z-score, the knot at or below its rank, and the share of the next knot."""
    position = rank(sketches, sketch, value) * (at.KNOTS - 1)
    return z_score(row_of(sketches, sketch), value), int(position) + 1, position - int(position)


@subroutine
def expand(
    cells: Array, layout: Any, first: int, last: int, row: int, columns: Any, sketches: Array, terms: Any
) -> tuple[int, int, int]:
    """Returns the number of terms, of cells present, and of those whose column has a missing indicator."""
    count, present, indicated = 0, 0, 0
    for cell in range(first, last):
        column, bits = row_of(layout, cell), row_of(cells, cell)[row]
        seed, kind = column.seed, column.kind
        if kind == at.TEXT:
            if bits == MISSING:
                continue
            count = _append(terms, count, seed ^ bits, seed, cell, at.MAIN, 1.0)
        elif math.isnan(_number(bits)) or (kind == at.RAW and _number(bits) == 0.0):
            continue
        elif kind == at.RAW:
            count = _append(terms, count, seed, seed, cell, at.MAIN, _number(bits))
        else:
            z, knot, share = _curve(sketches, column.sketch, _number(bits))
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
def recall(cells: Array, layout: Any, row: int, sketches: Array, addresses: Array, terms: Any) -> int:
    """Only the values and addresses of a row of numbers' terms, which need no keys, and their number.

    It is 0 if a cell makes no term, or an address is not yet remembered.
    """
    count = 0
    for cell in range(len(layout)):
        column, value, own = row_of(layout, cell), _number(row_of(cells, cell)[row]), row_of(addresses, cell)
        if column.kind == at.RAW:
            if not abs(value) > 0.0:
                return 0
            count = _point(terms, count, own[at.MAIN], value)
            continue
        z, knot, share = _curve(sketches, column.sketch, value)
        if math.isnan(value) or not own[knot]:
            return 0
        count = _point(terms, _point(terms, count, own[at.MAIN], z), own[knot], 1.0 - share)
        if share > 0.0:
            if not own[knot + 1]:
                return 0
            count = _point(terms, count, own[knot + 1], share)
    return count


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
    cells: Array, layout: Any, first: int, last: int, row: int, columns: Any, sketches: Array, counters: Any
) -> None:
    """Add the row that is being learned to its columns' statistics."""
    for cell in range(first, last):
        column, bits = row_of(layout, cell), row_of(cells, cell)[row]
        if column.kind == at.NUMERIC and not math.isnan(_number(bits)):
            observe(sketches, column.sketch, _number(bits))
        elif column.kind != at.TEXT or bits == MISSING:
            continue
        known = row_of(columns, column.place)
        if not known.indicator:
            known.rows_present += 1
            if known.rows_present >= max(ROWS_FOR_INDICATOR, 0.5 * (counters.rows + 1)):
                row_of(columns, counters.indicators).with_indicator = column.place
                known.indicator = counters.indicators = counters.indicators + 1
