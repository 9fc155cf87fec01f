"""A numeric column's running moments and a sorted reservoir sample of it, in one row of floats."""

import math
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit import simd
from logmark._core.jit.decorators import subroutine
from logmark._core.jit.intrinsics import row_of
from logmark.online.features.hashing import mix

COUNT, MEAN, VARIANCE, PIVOTS, SAMPLE = 0, 1, 2, 8, 24  # the pivots repeat every 16th value of the sample
SAMPLE_SIZE = 256
SKETCH_SIZE = SAMPLE + SAMPLE_SIZE
_SIXTEEN = (0,) * 16
MEMORY = 100_000  # past this many values, old ones fade
LARGEST = 1e100  # values are clipped here, so that their squares stay finite

# What depends on a sketch's count alone: that count, the next value's share in the moments, and the place in
# the sample that it takes, which may be past the end.
ReservoirDraw = tuple[float, float, int]
NO_DRAW = (-1.0, 0.0, 0)


@subroutine
def z_score(sketch: Any, value: float) -> float:
    if sketch[VARIANCE] <= 0.0:
        return 0.0
    z = (value - sketch[MEAN]) / math.sqrt(sketch[VARIANCE])
    return simd.minimum(simd.maximum(z, -5.0), 5.0)  # type: ignore[no-any-return]


@subroutine
def _count_below(sketches: Array, sketch: int, value: float) -> int:
    """A search in two steps of one vector each: the pivots, then the 16 values up to one of them."""
    start = 16 * min(simd.count_below(simd.load(sketches, sketch, PIVOTS, _SIXTEEN), value), 15)
    return start + simd.count_below(simd.load(sketches, sketch, SAMPLE + start, _SIXTEEN), value)


@subroutine
def _next_float(value: float) -> float:
    """`np.nextafter` toward infinity, without a call."""
    bits = np.float64(value + 0.0).view(np.int64)  # the sum has no negative zero
    return np.int64(bits + (1 if bits >= 0 else -1)).view(np.float64)


@subroutine
def rank(sketches: Array, sketch: int, value: float) -> float:
    """The share of a sketch's sample below the value; ties count half. Its unused end holds infinity."""
    upto = below = _count_below(sketches, sketch, value)
    if row_of(sketches, sketch)[SAMPLE + min(below, SAMPLE_SIZE - 1)] == value:
        upto = _count_below(sketches, sketch, _next_float(value))
    count = row_of(sketches, sketch)[COUNT]
    if count >= SAMPLE_SIZE:
        return (below + upto) * (0.5 / SAMPLE_SIZE)
    return (below + upto) / (2.0 * count) if count else 0.5


@subroutine
def _draw(before: float) -> ReservoirDraw:
    """Reservoir sampling, with the count as the only source of randomness."""
    count = int(before) + 1
    hole = count - 1 if count <= SAMPLE_SIZE else ((mix(count) & 0xFFFFFFFF) * min(count, MEMORY)) >> 32
    return before, 1.0 / min(count, MEMORY), hole


@subroutine
def observe(sketches: Array, number: int, value: float, draw: ReservoirDraw) -> ReservoirDraw:
    """Add a value, and return its draw. Columns mostly have equal counts, so the last `draw` often serves."""
    sketch = row_of(sketches, number)
    if sketch[COUNT] != draw[0]:
        draw = _draw(sketch[COUNT])
    (before, share, hole), gap = draw, value - sketch[MEAN]
    sketch[COUNT] = before + 1.0
    sketch[MEAN] += share * gap
    sketch[VARIANCE] = (1.0 - share) * (sketch[VARIANCE] + share * gap * gap)
    if hole < SAMPLE_SIZE:
        _replace(sketches, number, hole, value)
    return draw


@subroutine
def _replace(sketches: Array, number: int, hole: int, value: float) -> None:
    sketch = row_of(sketches, number)
    place = _count_below(sketches, number, value)
    place -= place > hole
    for at in range(SAMPLE + hole, SAMPLE + place, -1):
        sketch[at] = sketch[at - 1]
    for at in range(SAMPLE + hole, SAMPLE + place):
        sketch[at] = sketch[at + 1]
    sketch[SAMPLE + place] = value
    for pivot in range(16):
        sketch[PIVOTS + pivot] = sketch[SAMPLE + 16 * pivot + 15]
