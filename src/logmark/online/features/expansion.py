"""A row's cells as terms: the keys of the weights that it activates, and their values."""

import math
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import subroutine
from logmark._core.jit.intrinsics import (
    address_of,
    floats_at,
    row_of,
)
from logmark.online.features.hashing import MISSING, mix
from logmark.online.features.quantile_sketch import LARGEST, SKETCH_SIZE, observe, rank, z_score
from logmark.online.kernels import records as at

# A column gets a weight for missing once it has been in this many rows, and in half of all rows.
# Where missing is the rule the bias stands for it, and a row costs only what it holds.
ROWS_TO_BE_USUAL = 10


@subroutine
def _put(
    terms: Array, values: Any, count: int, key: int, seed: int, cell: int, role: int, value: float
) -> int:
    term = row_of(terms, count)
    term[at.KEY], term[at.OWNER], term[at.CELL], term[at.PART], values[count] = key, seed, cell, role, value
    return count + 1


@subroutine
def _number(bits: int) -> float:
    value = np.int64(bits).view(np.float64)
    return LARGEST if value > LARGEST else -LARGEST if value < -LARGEST else value


@subroutine
def expand(
    cells: Array,
    layout: Array,
    first: int,
    last: int,
    lane: int,
    columns: Array,
    sketches: Array,
    terms: Array,
    values: Any,
) -> tuple[int, int, int]:
    """The terms of cells[first:last, lane]. Returns their count, the cells present, and the usual ones."""
    count, present, usual = 0, 0, 0
    for cell in range(first, last):
        column, bits = row_of(layout, cell), row_of(cells, cell)[lane]
        seed, kind = column[at.SEED], column[at.KIND]
        if kind == at.TEXT:
            if bits == MISSING:
                continue
            count = _put(terms, values, count, seed ^ bits, seed, cell, at.MAIN, 1.0)
        elif math.isnan(_number(bits)) or (kind == at.RAW and _number(bits) == 0.0):
            continue
        elif kind == at.RAW:
            count = _put(terms, values, count, seed, seed, cell, at.MAIN, _number(bits))
        else:
            sketch, value = address_of(sketches) + 8 * SKETCH_SIZE * column[at.SKETCH], _number(bits)
            position = rank(sketch, value) * (at.KNOTS - 1)
            knot = int(position) + 1
            count = _put(terms, values, count, seed, seed, cell, at.MAIN, z_score(floats_at(sketch), value))
            count = _put(terms, values, count, seed ^ knot, seed, cell, knot, knot - position)
            if position > knot - 1:
                count = _put(
                    terms, values, count, seed ^ (knot + 1), seed, cell, knot + 1, position - knot + 1
                )
        present += 1
        if column[at.PLACE] >= 0:
            usual += row_of(columns, column[at.PLACE])[at.USUAL] > 0
    return count, present, usual


@subroutine
def add_missing(layout: Array, columns: Array, usuals: int, terms: Array, values: Any, count: int) -> int:
    """Add a term for each usual column that the row lacks."""
    for turn in range(usuals):  # the free SLOT field serves as a checklist
        row_of(terms, turn)[at.SLOT] = 0
    for term in range(count):
        place = layout[row_of(terms, term)[at.CELL], at.PLACE]
        if place >= 0 and columns[place, at.USUAL]:
            row_of(terms, columns[place, at.USUAL] - 1)[at.SLOT] = 1
    for turn in range(usuals):
        if not row_of(terms, turn)[at.SLOT]:
            place = columns[turn, at.ROLL]
            seed = columns[place, at.SEED]
            count = _put(terms, values, count, seed ^ at.ABSENT, seed, place, at.ABSENT, 1.0)
    return count


@subroutine
def add_crosses(crosses: Array, terms: Array, values: Any, count: int) -> int:
    """Add the product of the main terms of each cross: its seed, then its columns' seeds, then zeros."""
    plain = count
    for cross in range(len(crosses)):
        key, value, lacking = crosses[cross, 0], 1.0, 0
        for factor in range(1, crosses.shape[1]):
            lacking += crosses[cross, factor] != 0
            for term in range(plain):
                if (
                    row_of(terms, term)[at.OWNER] == crosses[cross, factor]
                    and row_of(terms, term)[at.PART] == at.MAIN
                ):
                    key = mix(key) ^ row_of(terms, term)[at.KEY]
                    value = min(max(value * values[term], -LARGEST), LARGEST)
                    lacking -= 1
        if not lacking:
            count = _put(terms, values, count, key, crosses[cross, 0], cross, at.CROSS, value)
    return count


@subroutine
def note_cells(
    cells: Array,
    layout: Array,
    first: int,
    last: int,
    lane: int,
    columns: Array,
    sketches: Array,
    counters: Any,
) -> None:
    """Let the columns' statistics see a row that has been learned."""
    for cell in range(first, last):
        column, bits = row_of(layout, cell), row_of(cells, cell)[lane]
        if column[at.KIND] == at.NUMERIC and not math.isnan(_number(bits)):
            observe(row_of(sketches, column[at.SKETCH]), _number(bits))
        elif column[at.KIND] != at.TEXT or bits == MISSING:
            continue
        known = row_of(columns, column[at.PLACE])
        if not known[at.USUAL]:
            known[at.PRESENT] += 1
            if known[at.PRESENT] >= max(ROWS_TO_BE_USUAL, 0.5 * counters[at.ROWS]):
                columns[int(counters[at.USUALS]), at.ROLL] = column[at.PLACE]
                counters[at.USUALS] += 1
                known[at.USUAL] = int(counters[at.USUALS])
