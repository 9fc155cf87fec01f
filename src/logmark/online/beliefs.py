"""Fetching, updating and storing the beliefs of one row's terms.

`held` is a working copy of their records, transposed so that the update runs along rows of it.
"""

import math

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit import kernel
from logmark.online import layout as at
from logmark.online.fingerprints import GOLDEN
from logmark.online.gaussian import absorb, forget


@kernel
def home(key: int, mask: int) -> int:
    return np.int64((np.uint64(key) * GOLDEN) >> np.uint64(32)) & mask  # type: ignore[return-value]


@kernel
def probe(index: Array, key: int) -> int:
    """The row of the hash index that holds the key, or the free one where it belongs."""
    mask = len(index) - 1
    row = home(key, mask)
    while index[row, 0] != key and index[row, 1] >= 0:
        row = (row + 1) & mask
    return row


@kernel
def enter(index: Array, key: int, slot: int) -> None:
    row = probe(index, key)
    index[row, 0], index[row, 1] = key, slot


@kernel
def enter_all(index: Array, keys: Array) -> None:
    for slot in range(len(keys)):
        enter(index, keys[slot], slot)


@kernel
def fetch(index: Array, records: Array, terms: Array, count: int, held: Array) -> int:
    """Copy the terms' records. Returns how many terms have none."""
    for term in range(count):
        terms[at.SLOT, term] = index[probe(index, terms[at.KEY, term]), 1]
    new = 0
    for term in range(count):
        slot = terms[at.SLOT, term]
        if slot < 0:
            new += 1
        else:
            for field in range(records.shape[1]):
                held[field, term] = records[slot, field]
    return new


@kernel
def start_new(
    terms: Array, count: int, prior_index: Array, priors: Array, members: Array, share: float, held: Array
) -> None:
    """Give each term without a record its level's prior, or its column's, or the default."""
    for term in range(count):
        if terms[at.SLOT, term] >= 0:
            continue
        held[at.PRIOR_MEAN, term], held[at.SHARE, term], held[at.USED, term] = 0.0, share, np.inf
        for field in (at.OWNER, at.KEY):
            given = prior_index[probe(prior_index, terms[field, term]), 1]
            if given >= 0:
                if terms[at.PART, term] == at.MAIN or terms[at.PART, term] == at.CROSS:
                    held[at.PRIOR_MEAN, term] = priors[given, 0]
                if priors[given, 1] > 0.0:
                    held[at.SHARE, term] = priors[given, 1]
        for member in range(len(members)):
            held[at.BELIEFS + 2 * member, term] = held[at.PRIOR_MEAN, term]
            held[at.BELIEFS + 2 * member + 1, term] = held[at.SHARE, term] * members[member, at.TOTAL]


@kernel
def faded(idle: float, rate: float) -> float:
    return -math.expm1(-idle * rate) if idle > 0.0 else 0.0


@kernel
def age(held: Array, count: int, members: Array, now: float, rate: float) -> None:
    """Forget what the time since each weight's last use asks for."""
    for term in range(count):
        share = faded(now - held[at.USED, term], rate)
        for member in range(len(members)):
            field = at.BELIEFS + 2 * member
            prior_variance = held[at.SHARE, term] * members[member, at.TOTAL]
            held[field, term], held[field + 1, term] = forget(
                held[field, term], held[field + 1, term], held[at.PRIOR_MEAN, term], prior_variance, share
            )


@kernel(reassoc=True)
def score(held: Array, values: Array, count: int, member: int) -> tuple[float, float]:
    """The mean and variance of the sum of the terms."""
    field = np.uint64(at.BELIEFS + 2 * member)
    mean, variance = 0.0, 0.0
    for term in range(count):
        mean += values[term] * held[field, term]
        variance += values[term] * values[term] * held[field + np.uint64(1), term]
    return mean, variance


@kernel
def update(
    held: Array,
    values: Array,
    count: int,
    member: int,
    pull: float,
    shrink: float,
    total: float,
    epsilon: float,
) -> None:
    means, variances = np.uint64(at.BELIEFS + 2 * member), np.uint64(at.BELIEFS + 2 * member + 1)
    for term in range(count):
        mean, variance = absorb(held[means, term], held[variances, term], values[term], pull, shrink)
        held[means, term], held[variances, term] = forget(
            mean, variance, held[at.PRIOR_MEAN, term], held[at.SHARE, term] * total, epsilon
        )


@kernel
def store(
    index: Array,
    records: Array,
    origins: Array,
    counters: Array,
    terms: Array,
    count: int,
    held: Array,
    row: int,
    room: int,
) -> None:
    """Write the records back. A new weight notes its key and where its name can be found."""
    for term in range(count):
        slot = terms[at.SLOT, term]
        if slot < 0:
            slot = int(counters[at.SIZE])
            if slot >= room:
                continue
            counters[at.SIZE] += 1
            enter(index, terms[at.KEY, term], slot)
            origins[slot, 0], origins[slot, 1] = terms[at.KEY, term], row
            origins[slot, 2] = terms[at.CELL, term] << 4 | terms[at.PART, term]
        for field in range(records.shape[1]):
            records[slot, field] = held[field, term]
        records[slot, at.USED] = counters[at.CLOCK]
