"""What a numeric column has held so far: its moments and a sorted random sample, in one row of floats."""

import math

from logmark._core.arrays import Array
from logmark._core.jit import kernel
from logmark.online.fingerprints import mix

COUNT, MEAN, VARIANCE, SAMPLE = 0, 1, 2, 3
SAMPLE_SIZE = 256
SKETCH_SIZE = SAMPLE + SAMPLE_SIZE
MEMORY = 100_000  # past this many values, old ones fade
LARGEST = 1e100  # values are clipped here, so that their squares stay finite


@kernel
def z_score(sketches: Array, column: int, value: float) -> float:
    variance = sketches[column, VARIANCE]
    if variance <= 0.0:
        return 0.0
    return min(max((value - sketches[column, MEAN]) / math.sqrt(variance), -5.0), 5.0)  # type: ignore[no-any-return]


@kernel
def rank(sketches: Array, column: int, value: float) -> float:
    """The share of the sample below the value; ties count half."""
    size = min(int(sketches[column, COUNT]), SAMPLE_SIZE)
    if size == 0:
        return 0.5
    below, upto, span = SAMPLE, SAMPLE, size
    while span > 1:  # two binary searches without a branch
        half = span >> 1
        below += half * (sketches[column, below + half - 1] < value)
        upto += half * (sketches[column, upto + half - 1] <= value)
        span -= half
    below += sketches[column, below] < value
    upto += sketches[column, upto] <= value
    return (below + upto - 2 * SAMPLE) / (2 * size)


@kernel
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
