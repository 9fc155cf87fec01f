"""Finding and storing the records of a row's weights, by open addressing with linear probing.

`index` holds buckets, and `records` is [slot, field]. A term points at its record, or at one in `scratch`,
[term, field], so that predicting never writes to the model.
"""

from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel, subroutine
from logmark._core.jit.intrinsics import address_of, array_at, floats_at, prefetch_line, row_of, word_at
from logmark.online.features.expansion import Cells, cell_address
from logmark.online.features.hashing import GOLDEN
from logmark.online.kernels import record_types as at

AHEAD = 10  # rows
SCALE_GAIN = 0.1
BUCKET_BYTES = at.BUCKET.itemsize


@subroutine
def _home(key: int, index: Array) -> int:
    """Fibonacci hashing."""
    return np.int64((np.uint64(key) * GOLDEN) >> np.uint64(32)) & (len(index) - 1)  # type: ignore[return-value]


@subroutine
def probe(index: Array, key: int) -> Any:
    """The bucket that holds the key, or the free one where it belongs."""
    position = _home(key, index)
    while row_of(index, position).key != key and row_of(index, position).slot >= 0:
        position = (position + 1) & (len(index) - 1)
    return row_of(index, position)


@kernel
def insert_all(address: int, buckets: int, keys: Array) -> None:
    index = array_at(address, at.BUCKET, buckets)
    for slot in range(len(keys)):
        bucket = probe(index, keys[slot])
        bucket.key, bucket.slot = keys[slot], slot


@subroutine
def record_address(records: Array, slot: int) -> int:
    return address_of(records) + 8 * records.shape[1] * slot  # type: ignore[no-any-return]


@subroutine
def locate(index: Array, records: Array, terms: Any, count: int) -> int:
    """Point the terms at their records. Returns how many have none."""
    new = 0
    for i in range(count):
        slot = probe(index, terms[i].key).slot
        terms[i].slot, terms[i].address = slot, record_address(records, slot)
        new += slot < 0
    return new


@subroutine
def start_from_priors(
    prior_index: Array,
    priors: Any,
    terms: Any,
    count: int,
    hyperparameters: Array,
    share: float,
    self_scaling: bool,
    scratch: Array,
) -> None:
    """Give each term without a record its level's prior, or its column's, or the default `share`.

    If `self_scaling`, the default is that of the term rather than its weight, whatever the unit of x.
    """
    members = hyperparameters.shape[1]
    for i in range(count):
        term, record = terms[i], row_of(scratch, i)
        if term.slot >= 0:
            continue
        term.address = record_address(scratch, i)
        record[at.PRIOR_MU], record[at.PRIOR_SHARE], record[at.LAST_USED] = 0.0, share, np.inf
        record[at.WEIGHTED_X] = 0.0
        if self_scaling:
            record[at.PRIOR_SHARE] /= _square(term.x)
        for key in (term.column_seed, term.key):
            given = probe(prior_index, key).slot
            if given >= 0:
                if term.basis == at.MAIN or term.basis == at.CROSS:
                    record[at.PRIOR_MU] = priors[given].mu
                if priors[given].share > 0.0:
                    record[at.PRIOR_SHARE] = priors[given].share
        for field in range(at.BELIEFS, scratch.shape[1]):
            record[field] = record[at.PRIOR_MU]
        for member in range(members):
            sigma2 = record[at.PRIOR_SHARE] * hyperparameters[at.PRIOR_VARIANCE, member]
            record[at.BELIEFS + at.SIGMA2 * members + member] = sigma2


@subroutine
def _square(x: float) -> float:
    return min(max(x * x, 1e-100), 1e100)


@subroutine
def rescale_priors(
    prior_index: Array, priors: Any, terms: Any, count: int, hyperparameters: Array, share: float
) -> None:
    """Keep each self-scaled prior near `share` over the running mean square of its weight's values.

    The mean moves the less, the more the weight has learned, and only for a value off by a factor of two.
    The belief trades its old prior for the new one, and keeps what the rows have added.
    """
    lanes, variance = hyperparameters.shape[1], hyperparameters[at.PRIOR_VARIANCE, 0]
    for i in range(count):
        term, record = terms[i], floats_at(terms[i].address)
        old = record[at.PRIOR_SHARE]
        size = old * _square(term.x)
        if 0.25 * share <= size <= 4.0 * share or _has_variance(prior_index, priors, term):
            continue
        unlearned = min(record[at.BELIEFS + at.SIGMA2 * lanes] / (old * variance), 1.0)
        record[at.PRIOR_SHARE] = new = old / (1.0 + SCALE_GAIN * unlearned * (size / share - 1.0))
        for lane in range(lanes):
            mean, total = at.BELIEFS + lane, hyperparameters[at.PRIOR_VARIANCE, lane]
            precision = max(1.0 / record[mean + lanes] - 1.0 / (old * total), 0.0) + 1.0 / (new * total)
            gap = (record[mean] - record[at.PRIOR_MU]) / (record[mean + lanes] * precision)
            record[mean], record[mean + lanes] = record[at.PRIOR_MU] + gap, 1.0 / precision


@subroutine
def _has_variance(prior_index: Array, priors: Any, term: Any) -> bool:
    """Whether the user gave the term's prior variance."""
    column, level = probe(prior_index, term.column_seed).slot, probe(prior_index, term.key).slot
    return (column >= 0 and priors[column].share > 0.0) or (level >= 0 and priors[level].share > 0.0)  # type: ignore[no-any-return]


@subroutine
def store(
    index: Array, records: Array, origins: Any, size: int, room: int, terms: Any, count: int, row: int
) -> int:
    """Move scratch records into the table, and return its size. A new one notes where to find its name."""
    for i in range(count):
        term, slot = terms[i], terms[i].slot
        if slot < 0:
            if size >= room:
                continue
            slot, size = size, size + 1
            bucket, origin = probe(index, term.key), row_of(origins, slot)
            bucket.key, bucket.slot = term.key, slot
            origin.key, origin.row, origin.cell, origin.basis = term.key, row, term.cell, term.basis
        if record_address(records, slot) != term.address:
            for field in range(records.shape[1]):
                row_of(records, slot)[field] = floats_at(term.address)[field]
    return size


@subroutine
def _prefetch(index: Array, records: Array, far_key: int, near_key: int) -> None:
    """Start loading one key's bucket, and the record of a key whose bucket was loaded earlier."""
    prefetch_line(address_of(index) + BUCKET_BYTES * _home(far_key, index))
    record, size = record_address(records, row_of(index, _home(near_key, index)).slot), 8 * records.shape[1]
    prefetch_line(record)
    prefetch_line(record + size - 8)
    if size > 64:
        prefetch_line(record + 64)
        if size > 128:
            prefetch_line(record + 128)


@subroutine
def prefetch_dense(index: Array, records: Array, cells: Cells, layout: Any, row: int) -> None:
    """Start loading what later rows will need: their cells, then their buckets, then their records."""
    for cell in range(len(layout)):
        if layout[cell].kind == at.TEXT:
            seed, here, stride = layout[cell].seed, cell_address(cells, cell, row), cells[2]
            far, near = word_at(here + AHEAD * stride), word_at(here + AHEAD // 2 * stride)
            _prefetch(index, records, seed ^ far, seed ^ near)
            prefetch_line(here + 3 * AHEAD * stride)


@subroutine
def prefetch_ragged(index: Array, records: Array, layout: Any, first: int, last: int) -> None:
    for cell in range(first, last):
        _prefetch(
            index, records, row_of(layout, cell + 4 * AHEAD).seed, row_of(layout, cell + 2 * AHEAD).seed
        )
