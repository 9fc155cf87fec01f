"""Contingency tables for structure search, by intersecting bitsets or by a pass over the rows.

A `family` lists node numbers, the child first. In its flat table of `cells` counts, the first member
varies fastest.
"""

from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel
from logmark._core.jit.intrinsics import popcount
from logmark.bayesnet.cpt import count_family

MAX_BITSET_STATES = 32
# Rows that are looked at first to see whether every state occurs.
HEAD_ROWS = 8192
# Bitsets are read in blocks that stay in the cache.
BLOCK_WORDS = 512
# A cell with less than a row in this many words is counted in only the words that hold it.
RARE_CELL = 6
# Past this many intersections for one candidate, walking its rows is cheaper.
MAX_INTERSECTIONS = 400


class BitsetData(NamedTuple):
    """Complete rows, as codes and as a bitset per state."""

    codes: Array  # [node, row]
    sizes: Array  # [node]: its number of states
    bits: Array  # [bitset, word]: a bit per row
    first_bitset: Array  # [node]: the bitset of its first state; -1 if it has too many states


@kernel(allocates=False)
def count_by_bits(
    data: BitsetData,
    family: Array,
    candidates: Array,
    cells: int,
    counts: Array,
    mask: Array,
    occupied: Array,
) -> None:
    """Fill `counts` with the family's table, then each candidate's table[state of the candidate, cell].

    `mask[word]` and `occupied[word]` are scratch.
    """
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
            place, listed = cells + cell, np.uint64(0)
            for word in range(words if inside * RARE_CELL < words else np.uint64(0)):
                occupied[listed] = word
                listed += np.uint64(mask[word] != 0)
            for candidate in candidates:
                left = inside
                for bitset in range(first_bitset[candidate], first_bitset[candidate] + sizes[candidate] - 1):
                    both = 0
                    if listed:
                        for at in range(listed):
                            both += popcount(mask[occupied[at]] & bits[bitset, first + occupied[at]])
                    else:
                        for word in range(words):
                            both += popcount(mask[word] & bits[bitset, first + word])
                    counts[place] += both
                    left -= both
                    place += cells
                counts[place] += left
                place += cells


@kernel(allocates=False)
def locate_rows(codes: Array, sizes: Array, family: Array, cell_of: Array) -> None:
    """Fill cell_of[row] with each row's cell in the family's table, from codes[node, row]."""
    for row in range(len(cell_of)):
        cell_of[row] = 0
    stride = 1
    for member in family:
        for row in range(len(cell_of)):
            cell_of[row] += stride * codes[member, row]
        stride *= sizes[member]


@kernel(allocates=False)
def count_by_rows(codes: Array, cell_of: Array, candidate: int, cells: int, counts: Array) -> None:
    """Add to counts[state of the candidate, cell], flat, given codes[node, row] and cell_of[row]."""
    for row in range(len(cell_of)):
        counts[np.uint64(cell_of[row] + cells * codes[candidate, row])] += 1


def pack_bitsets(codes: Array, sizes: Array) -> BitsetData:
    widths = np.where(sizes <= MAX_BITSET_STATES, sizes, 0)
    first = np.where(widths > 0, np.cumsum(widths) - widths, -1)
    rows = codes.shape[1]
    bits = np.zeros((widths.sum(), -(-rows // 64) * 8), np.uint8)
    states = np.arange(MAX_BITSET_STATES, dtype=np.int16)[:, None]
    for column, start, width in zip(codes, first.tolist(), widths.tolist(), strict=True):
        bits[start : start + width, : -(-rows // 8)] = np.packbits(column == states[:width], axis=1)
    return BitsetData(codes, sizes, bits.view(np.uint64), first)


def drop_unseen_states(codes: Array, sizes: list[int]) -> Array:
    """Renumber in place so that every state occurs, and return the new sizes."""
    kept = []
    for column, size in zip(codes, sizes, strict=True):
        seen = np.bincount(column[:HEAD_ROWS] + 1, minlength=size + 1)[1:] > 0
        if not seen.all():
            seen = count_family("", column[None], np.array([size]), [0]) > 0
        if not seen.all():
            column[:] = np.append(np.cumsum(seen) - 1, -1).take(column)
        kept.append(max(1, np.count_nonzero(seen)))
    return np.array(kept, np.int64)
