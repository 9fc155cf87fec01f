"""What a numeric column has held so far: its moments and a sorted random sample, in one row of floats."""

import math
from typing import Any

import numpy as np

from logmark._core.jit import simd
from logmark._core.jit.decorators import subroutine
from logmark._core.jit.intrinsics import (
    array_at,
    floats_at,
)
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
    return min(max((value - sketch[MEAN]) / math.sqrt(sketch[VARIANCE]), -5.0), 5.0)


@subroutine
def _below(address: int, value: float) -> int:
    sketch = array_at(address, np.float64, 1, SKETCH_SIZE)
    start = 16 * min(simd.count_below(simd.load(sketch, 0, PIVOTS, _SIXTEEN), value), 15)
    return start + simd.count_below(simd.load(sketch, 0, SAMPLE + start, _SIXTEEN), value)


@subroutine
def rank(address: int, value: float) -> float:
    """The share of a sketch's sample below the value; ties count half. Its unused end holds infinity."""
    sketch = floats_at(address)
    size = min(int(sketch[COUNT]), SAMPLE_SIZE)
    if size == 0:
        return 0.5
    upto = below = _below(address, value)
    if below < size and sketch[SAMPLE + below] == value:
        upto = _below(address, np.nextafter(value, np.inf))
    return (below + upto) / (2 * size)


@subroutine
def observe(sketch: Any, value: float) -> None:
    count = int(sketch[COUNT]) + 1
    sketch[COUNT] = count
    share, gap = 1.0 / min(count, MEMORY), value - sketch[MEAN]
    sketch[MEAN] += share * gap
    sketch[VARIANCE] = (1.0 - share) * (sketch[VARIANCE] + share * gap * gap)
    # Reservoir sampling, with the count as the only source of chance.
    hole = count - 1 if count <= SAMPLE_SIZE else ((mix(count) & 0xFFFFFFFF) * min(count, MEMORY)) >> 32
    if hole >= SAMPLE_SIZE:
        return
    hole += SAMPLE
    while hole > SAMPLE and sketch[hole - 1] > value:
        sketch[hole] = sketch[hole - 1]
        hole -= 1
    while hole < SAMPLE + min(count, SAMPLE_SIZE) - 1 and sketch[hole + 1] < value:
        sketch[hole] = sketch[hole + 1]
        hole += 1
    sketch[hole] = value
    for pivot in range(16):
        sketch[PIVOTS + pivot] = sketch[SAMPLE + 16 * pivot + 15]
