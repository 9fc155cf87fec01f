"""What a numeric column has held so far: its moments and a sorted random sample, in one row of floats."""

import math
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark.online.compiled import address_of, floats_at, part
from logmark.online.fingerprints import mix

COUNT, MEAN, VARIANCE, SAMPLE = 0, 1, 2, 3
SAMPLE_SIZE = 256
SKETCH_SIZE = SAMPLE + SAMPLE_SIZE
MEMORY = 100_000  # past this many values, old ones fade
LARGEST = 1e100  # values are clipped here, so that their squares stay finite


@part
def z_score(sketches: Array, column: int, value: float) -> float:
    variance = sketches[column, VARIANCE]
    if variance <= 0.0:
        return 0.0
    return min(max((value - sketches[column, MEAN]) / math.sqrt(variance), -5.0), 5.0)


@part
def _count_below(sample: Any, value: float) -> int:
    """A search in two rounds of comparisons that do not wait for each other."""
    start = 0
    for pivot in range(15, SAMPLE_SIZE - 1, 16):
        start += 16 * (sample[pivot] < value)
    below = start
    for offset in range(16):
        below += sample[start + offset] < value
    return below


@part
def rank(sketches: Array, column: int, value: float) -> float:
    """The share of the sample below the value; ties count half. Its unused end holds infinity."""
    size = min(int(sketches[column, COUNT]), SAMPLE_SIZE)
    if size == 0:
        return 0.5
    sample = floats_at(address_of(sketches) + 8 * (column * SKETCH_SIZE + SAMPLE))
    upto = below = _count_below(sample, value)
    if below < size and sample[below] == value:
        upto = _count_below(sample, np.nextafter(value, np.inf))
    return (below + upto) / (2 * size)


@part
def observe(sketches: Array, column: int, value: float) -> None:
    count = int(sketches[column, COUNT]) + 1
    sketches[column, COUNT] = count
    share, gap = 1.0 / min(count, MEMORY), value - sketches[column, MEAN]
    sketches[column, MEAN] += share * gap
    sketches[column, VARIANCE] = (1.0 - share) * (sketches[column, VARIANCE] + share * gap * gap)
    # Reservoir sampling, with the count as the only source of chance.
    hole = count - 1 if count <= SAMPLE_SIZE else ((mix(count) & 0xFFFFFFFF) * min(count, MEMORY)) >> 32
    if hole >= SAMPLE_SIZE:
        return
    hole += SAMPLE
    while hole > SAMPLE and sketches[column, hole - 1] > value:
        sketches[column, hole] = sketches[column, hole - 1]
        hole -= 1
    while hole < SAMPLE + min(count, SAMPLE_SIZE) - 1 and sketches[column, hole + 1] < value:
        sketches[column, hole] = sketches[column, hole + 1]
        hole += 1
    sketches[column, hole] = value
