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
    size = min(int(row_of(sketches, sketch)[COUNT]), SAMPLE_SIZE)
    if size == 0:
        return 0.5
    upto = below = _count_below(sketches, sketch, value)
    if below < size and row_of(sketches, sketch)[SAMPLE + below] == value:
        upto = _count_below(sketches, sketch, _next_float(value))
    return (below + upto) * (0.5 / SAMPLE_SIZE) if size == SAMPLE_SIZE else (below + upto) / (2 * size)


@subroutine
def observe(sketches: Array, number: int, value: float) -> None:
    sketch = row_of(sketches, number)
    count = int(sketch[COUNT]) + 1
    sketch[COUNT] = count
    share, gap = 1.0 / count if count < MEMORY else 1.0 / MEMORY, value - sketch[MEAN]
    sketch[MEAN] += share * gap
    sketch[VARIANCE] = (1.0 - share) * (sketch[VARIANCE] + share * gap * gap)
    # Reservoir sampling, with the count as the only source of randomness.
    hole = count - 1 if count <= SAMPLE_SIZE else ((mix(count) & 0xFFFFFFFF) * min(count, MEMORY)) >> 32
    if hole >= SAMPLE_SIZE:
        return
    place = _count_below(sketches, number, value)
    place -= place > hole
    for at in range(SAMPLE + hole, SAMPLE + place, -1):
        sketch[at] = sketch[at - 1]
    for at in range(SAMPLE + hole, SAMPLE + place):
        sketch[at] = sketch[at + 1]
    sketch[SAMPLE + place] = value
    for pivot in range(16):
        sketch[PIVOTS + pivot] = sketch[SAMPLE + 16 * pivot + 15]
