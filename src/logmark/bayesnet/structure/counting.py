"""The counting core: one pass scores a family, and every family that differs from it by one parent."""

import math
from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel
from logmark._core.jit.intrinsics import popcount

LIKELIHOOD, K2, BDEU = range(3)
# Bitsets are read in blocks that stay in the cache.
BLOCK_WORDS = 512
# Past this many intersections for one candidate, walking its rows is cheaper.
MAX_INTERSECTIONS = 400


class Data(NamedTuple):
    """Complete rows, as codes and as a bitset per state."""

    codes: Array
    sizes: Array
    bits: Array
    first_bitset: Array  # -1 for a node with too many states to have bitsets


class Score(NamedTuple):
    kind: int
    weight: float  # the penalty per parameter, or BDeu's equivalent sample size
    small: Array  # n log n, or log n! for K2, for small n


@kernel(allocates=False)
def table_score(
    counts: Array, start: int | np.int64, configurations: int, states: int, score: Score
) -> float:
    """The score of the table of counts that begins at `start`, with the child's state varying fastest."""
    kind, weight, small = score
    row_prior = weight / configurations if kind == BDEU else float(states)
    cell_prior = row_prior / states
    row_base = cell_base = total = 0.0
    if kind == LIKELIHOOD:
        total = -weight * configurations * (states - 1)
    else:
        row_base, cell_base = math.lgamma(row_prior), math.lgamma(cell_prior)
    for row in range(configurations):
        seen = 0
        for state in range(states):
            count = counts[start + row * states + state]
            seen += count
            if count < len(small):
                total += small[count]
            elif kind == LIKELIHOOD:
                total += count * math.log(count)
            else:
                total += math.lgamma(count + cell_prior) - cell_base
        if kind == LIKELIHOOD:
            total -= small[seen] if seen < len(small) else seen * math.log(seen)
        elif seen:
            total += row_base - math.lgamma(seen + row_prior)
    return total


@kernel(allocates=False)
def count_by_bits(
    data: Data, family: Array, candidates: Array, cells: int, counts: Array, mask: Array
) -> None:
    """Fill `counts` with the family's table, then for each candidate a copy of it per state of that one."""
    _, sizes, bits, first_bitset = data
    for block in range(0, bits.shape[1], BLOCK_WORDS):
        first, words = np.uint64(block), np.uint64(min(BLOCK_WORDS, bits.shape[1] - block))
        for cell in range(cells):
            rest, inside = cell, 0
            for word in range(words):
                mask[word] = ~np.uint64(0)
            for member in family:
                bitset = first_bitset[member] + rest % sizes[member]
                rest //= sizes[member]
                inside = 0
                for word in range(words):
                    mask[word] &= bits[bitset, first + word]
                    inside += popcount(mask[word])
            if inside == 0:
                continue
            counts[cell] += inside
            place = cells + cell
            for candidate in candidates:
                left = inside
                for bitset in range(first_bitset[candidate], first_bitset[candidate] + sizes[candidate] - 1):
                    both = 0
                    for word in range(words):
                        both += popcount(mask[word] & bits[bitset, first + word])
                    counts[place] += both
                    left -= both
                    place += cells
                counts[place] += left
                place += cells


@kernel(allocates=False)
def locate_rows(codes: Array, sizes: Array, family: Array, cell_of: Array) -> None:
    """Each row's cell in a family's table, in which the first member varies fastest."""
    for row in range(len(cell_of)):
        cell_of[row] = 0
    stride = 1
    for member in family:
        for row in range(len(cell_of)):
            cell_of[row] += stride * codes[member, row]
        stride *= sizes[member]


@kernel(allocates=False)
def count_by_rows(codes: Array, cell_of: Array, candidate: int, cells: int, counts: Array) -> None:
    """A family's table, once per state of the candidate."""
    for row in range(len(cell_of)):
        counts[np.uint64(cell_of[row] + cells * codes[candidate, row])] += 1


@kernel(allocates=False)
def score_additions(
    counts: Array,
    start: int,
    sizes: Array,
    candidates: Array,
    cells: int,
    child: int,
    score: Score,
    out: Array,
) -> None:
    """The family's score with each candidate, from their tables laid end to end."""
    for candidate in candidates:
        configurations = cells // sizes[child] * sizes[candidate]
        out[candidate] = table_score(counts, start, configurations, sizes[child], score)
        start += cells * sizes[candidate]


@kernel(allocates=False)
def score_removals(
    counts: Array, sizes: Array, family: Array, score: Score, summed: Array, out: Array
) -> None:
    """The family's own score, in the child's place, and its score without each parent."""
    cells, states, stride = len(summed), sizes[family[0]], 1
    for member in family:
        merged = sizes[member] if member != family[0] else 1
        for cell in range(cells // merged):
            first = cell // stride * stride * merged + cell % stride
            summed[cell] = 0
            for state in range(merged):
                summed[cell] += counts[first + state * stride]
        out[member] = table_score(summed, np.int64(0), cells // merged // states, states, score)
        stride *= sizes[member]
