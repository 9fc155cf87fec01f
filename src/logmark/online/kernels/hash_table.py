"""Finding, updating and storing the beliefs of one row's terms.

A term points at its record in the table, or at a spare one, so that asking never writes to the model.
"""

import math
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit import simd
from logmark._core.jit.decorators import kernel, subroutine
from logmark._core.jit.intrinsics import (
    address_of,
    floats_at,
    prefetch_line,
    row_of,
)
from logmark.online.features.hashing import GOLDEN
from logmark.online.kernels import records as at
from logmark.online.kernels.adf import absorb, forget

AHEAD = 10


@subroutine
def home(key: int, mask: int) -> int:
    return np.int64((np.uint64(key) * GOLDEN) >> np.uint64(32)) & mask  # type: ignore[return-value]


@subroutine
def probe(index: Array, key: int) -> int:
    """The row of the hash index that holds the key, or the free one where it belongs."""
    mask = len(index) - 1
    row = home(key, mask)
    while row_of(index, row)[0] != key and row_of(index, row)[1] >= 0:
        row = (row + 1) & mask
    return row


@subroutine
def enter(index: Array, key: int, slot: int) -> None:
    row = probe(index, key)
    index[row, 0], index[row, 1] = key, slot


@kernel
def enter_all(index: Array, keys: Array) -> None:
    for slot in range(len(keys)):
        enter(index, keys[slot], slot)


@subroutine
def _start_loading(index: Array, records: Array, far_key: int, near_key: int) -> None:
    mask, stride = len(index) - 1, 8 * records.shape[1]
    prefetch_line(address_of(index) + 16 * home(far_key, mask))
    record = address_of(records) + stride * row_of(index, home(near_key, mask))[1]
    prefetch_line(record)
    prefetch_line(record + stride - 8)
    if stride > 64:
        prefetch_line(record + 64)
        prefetch_line(record + 128)


@subroutine
def look_ahead(index: Array, records: Array, cells: Array, layout: Array, lane: int) -> None:
    """Start loading what later rows will need: their cells, then their index entries, then their records."""
    for cell in range(len(layout)):
        if row_of(layout, cell)[at.KIND] == at.TEXT:
            seed, levels = row_of(layout, cell)[at.SEED], row_of(cells, cell)
            _start_loading(index, records, seed ^ levels[lane + AHEAD], seed ^ levels[lane + AHEAD // 2])
            prefetch_line(address_of(cells) + 8 * (cell * cells.shape[1] + lane + 3 * AHEAD))


@subroutine
def look_ahead_sparse(index: Array, records: Array, layout: Array, first: int, last: int) -> None:
    for cell in range(first, last):
        _start_loading(
            index,
            records,
            row_of(layout, cell + 4 * AHEAD)[at.SEED],
            row_of(layout, cell + 2 * AHEAD)[at.SEED],
        )


@subroutine
def locate(index: Array, records: Array, terms: Array, count: int) -> int:
    """Point the terms at their records. Returns how many have none."""
    new = 0
    for number in range(count):
        term = row_of(terms, number)
        slot = row_of(index, probe(index, term[at.KEY]))[1]
        term[at.SLOT], term[at.RECORD] = slot, address_of(records) + 8 * records.shape[1] * slot
        new += slot < 0
    return new


@subroutine
def start_new(
    prior_index: Array, priors: Array, terms: Array, count: int, members: Array, share: float, spare: Array
) -> None:
    """Give each term without a record its level's prior, or its column's, or the default."""
    size = members.shape[1]
    for term in range(count):
        if row_of(terms, term)[at.SLOT] >= 0:
            continue
        row_of(terms, term)[at.RECORD] = address_of(spare) + 8 * spare.shape[1] * term
        record = floats_at(row_of(terms, term)[at.RECORD])
        record[at.PRIOR_MEAN], record[at.SHARE], record[at.USED] = 0.0, share, np.inf
        for field in (at.OWNER, at.KEY):
            given = prior_index[probe(prior_index, row_of(terms, term)[field]), 1]
            if given >= 0:
                if row_of(terms, term)[at.PART] == at.MAIN or row_of(terms, term)[at.PART] == at.CROSS:
                    record[at.PRIOR_MEAN] = priors[given, 0]
                if priors[given, 1] > 0.0:
                    record[at.SHARE] = priors[given, 1]
        for field in range(at.BELIEFS, spare.shape[1]):
            record[field] = record[at.PRIOR_MEAN]
        for member in range(size):
            record[at.BELIEFS + size + member] = record[at.SHARE] * members[at.TOTAL, member]


@subroutine
def faded(idle: float, rate: float) -> float:
    """The share forgotten in a time. That is infinite if the last use came before the clock began."""
    return -math.expm1(-idle * rate) if 0.0 < idle < math.inf else 0.0


@subroutine
def age(terms: Array, count: int, total: float, now: float, rate: float, spare: Array) -> None:
    """Point a single model's terms at copies that have forgotten what the time since their use asks for."""
    mean, variance = at.BELIEFS + at.MEAN, at.BELIEFS + at.VARIANCE
    for term in range(count):
        old, record = floats_at(row_of(terms, term)[at.RECORD]), row_of(spare, term)
        row_of(terms, term)[at.RECORD] = address_of(spare) + 8 * spare.shape[1] * term
        record[at.PRIOR_MEAN], record[at.SHARE] = old[at.PRIOR_MEAN], old[at.SHARE]
        record[mean], record[variance] = forget(
            old[mean],
            old[variance],
            old[at.PRIOR_MEAN],
            old[at.SHARE] * total,
            faded(now - old[at.USED], rate),
        )


# In what follows, `zero` is 0.0 for a single model and zero lanes for a mixture.


@subroutine
def score(terms: Array, values: Any, count: int, sums: Any, zero: Any) -> None:
    """The mean and variance of the sum of the terms."""
    mean = variance = zero
    for term in range(count):
        beliefs = floats_at(row_of(terms, term)[at.RECORD] + 8 * at.BELIEFS)
        mean = mean + values[term] * simd.load_nth(beliefs, at.MEAN, zero)
        variance = variance + values[term] * values[term] * simd.load_nth(beliefs, at.VARIANCE, zero)
    simd.store_nth(sums, at.MEAN, mean)
    simd.store_nth(sums, at.VARIANCE, variance)


@subroutine
def score_as_of(snapshot: float, terms: Array, values: Any, count: int, sums: Any, zero: Any) -> None:
    """The mean that the sum had at a snapshot. A record copies its means when first used after one."""
    mean = zero
    for term in range(count):
        address = row_of(terms, term)[at.RECORD]
        beliefs = floats_at(address + 8 * at.BELIEFS)
        old = simd.load_nth(beliefs, at.MEAN if floats_at(address)[at.USED] < snapshot else at.OLD_MEAN, zero)
        simd.store_nth(beliefs, at.OLD_MEAN, old)
        mean = mean + values[term] * old
    simd.store_nth(sums, at.OLD_MEAN, mean)


@subroutine
def update(terms: Array, values: Any, count: int, sums: Any, members: Any, now: float, zero: Any) -> None:
    pull, shrink = simd.load_nth(sums, at.PULL, zero), simd.load_nth(sums, at.SHRINK, zero)
    total, epsilon = simd.load_nth(members, at.TOTAL, zero), simd.load_nth(members, at.EPSILON, zero)
    for term in range(count):
        address = row_of(terms, term)[at.RECORD]
        record, beliefs = floats_at(address), floats_at(address + 8 * at.BELIEFS)
        mean, variance = simd.load_nth(beliefs, at.MEAN, zero), simd.load_nth(beliefs, at.VARIANCE, zero)
        mean, variance = absorb(mean, variance, values[term], pull, shrink)
        mean, variance = forget(mean, variance, record[at.PRIOR_MEAN], record[at.SHARE] * total, epsilon)
        simd.store_nth(beliefs, at.MEAN, mean)
        simd.store_nth(beliefs, at.VARIANCE, variance)
        record[at.USED] = now


@subroutine
def store(
    index: Array, records: Array, origins: Array, size: int, room: int, terms: Array, count: int, row: int
) -> int:
    """Move spare records into the table, and return its size. A new one notes where its name can be found."""
    for term in range(count):
        slot = row_of(terms, term)[at.SLOT]
        if slot < 0:
            if size >= room:
                continue
            slot, size = size, size + 1
            enter(index, row_of(terms, term)[at.KEY], slot)
            origins[slot, 0], origins[slot, 1] = row_of(terms, term)[at.KEY], row
            origins[slot, 2] = row_of(terms, term)[at.CELL] << 4 | row_of(terms, term)[at.PART]
        target = address_of(records) + 8 * records.shape[1] * slot
        if target != row_of(terms, term)[at.RECORD]:
            for field in range(records.shape[1]):
                floats_at(target)[field] = floats_at(row_of(terms, term)[at.RECORD])[field]
    return size
