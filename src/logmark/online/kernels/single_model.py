"""The passes of `update` and `centring` for a single model, whose vectors hold a group of four terms.

Full rows of raw numbers all have the same weights, so these can stay in vectors from row to row. `packed` is
the address of such a copy, [group, field, lane], or 0 to use the terms and their records.
"""

from typing import Any

from logmark._core.arrays import Array
from logmark._core.jit import simd
from logmark._core.jit.decorators import subroutine
from logmark._core.jit.intrinsics import floats_at, row_of
from logmark._core.jit.simd import load_row, store_row
from logmark.online.features.expansion import Cells, number_at
from logmark.online.features.quantile_sketch import LARGEST
from logmark.online.kernels import record_types as at
from logmark.online.kernels.adf import posterior
from logmark.online.kernels.forgetting import forget

# A packed group has a record's fields, and then the terms' values.
MU, SIGMA2, X, FIELDS = range(at.BELIEFS, at.BELIEFS + 4)
LANES = 4
_LANES = (0,) * LANES


@subroutine
def groups(count: int) -> int:
    return (count + LANES - 1) >> 2


@subroutine
def pad(terms: Any, count: int, spare: int) -> None:
    """Fill the last group with terms that add nothing, and whose record is at `spare`."""
    for field in range(X):
        floats_at(spare)[field] = 1.0
    for i in range(count, count + LANES - 1):
        row_of(terms, i).address, row_of(terms, i).x = spare, 0.0


@subroutine
def _group(packed: int, group: int) -> Any:
    return floats_at(packed + 8 * FIELDS * LANES * group)


@subroutine
def _values(terms: Any, packed: int, group: int) -> Any:
    if packed:
        return load_row(_group(packed, group), X, simd.fill(0.0, _LANES))
    i = LANES * group
    return simd.pack(
        (row_of(terms, i).x, row_of(terms, i + 1).x, row_of(terms, i + 2).x, row_of(terms, i + 3).x)
    )


@subroutine
def _records(terms: Any, packed: int, group: int) -> Any:
    """A pointer for each lane. If packed, all four point at the group."""
    if packed:
        own = _group(packed, group)
        return own, own, own, own
    i = LANES * group
    a, b, c, d = row_of(terms, i), row_of(terms, i + 1), row_of(terms, i + 2), row_of(terms, i + 3)
    return floats_at(a.address), floats_at(b.address), floats_at(c.address), floats_at(d.address)


@subroutine
def _load(records: Any, packed: int, field: int) -> Any:
    if packed:
        return load_row(records[0], field, simd.fill(0.0, _LANES))
    return simd.pack((records[0][field], records[1][field], records[2][field], records[3][field]))


@subroutine
def _store(records: Any, packed: int, field: int, vector: Any) -> None:
    if packed:
        store_row(records[0], field, vector)
    else:
        records[0][field], records[1][field] = simd.extract(vector, 0), simd.extract(vector, 1)
        records[2][field], records[3][field] = simd.extract(vector, 2), simd.extract(vector, 3)


@subroutine
def pack(terms: Any, count: int, packed: int) -> None:
    for i in range(LANES * groups(count)):
        own, term = _group(packed + 8 * (i & 3), i >> 2), row_of(terms, i)
        for field in range(X):
            own[field * LANES] = floats_at(term.address)[field]
        own[X * LANES] = term.x


@subroutine
def unpack(terms: Any, count: int, packed: int) -> None:
    for i in range(count):
        own, record = _group(packed + 8 * (i & 3), i >> 2), floats_at(row_of(terms, i).address)
        for field in range(X):
            record[field] = own[field * LANES]


@subroutine
def replace_values(cells: Cells, row: int, count: int, packed: int) -> bool:
    """Take x from another row of raw numbers. False if one is zero, missing or too large to use as it is."""
    zero, largest, usable = simd.fill(0.0, _LANES), simd.fill(LARGEST * LARGEST, _LANES), 0
    for group in range(groups(count)):
        i, last = LANES * group, count - 1
        a, b = number_at(cells, i, row), number_at(cells, min(i + 1, last), row)
        c, d = number_at(cells, min(i + 2, last), row), number_at(cells, min(i + 3, last), row)
        x, left = simd.pack((a, b, c, d)), simd.fill(float(count - i), _LANES)
        usable += simd.count_below(simd.where_greater(x * x, zero, x * x, largest), LARGEST * LARGEST)
        store_row(
            _group(packed, group), X, simd.where_greater(left, simd.pack((0.0, 1.0, 2.0, 3.0)), x, zero)
        )
    return usable == LANES * groups(count)


@subroutine
def sum_terms(terms: Any, count: int, packed: int, score: Array) -> None:
    mu = sigma2 = simd.fill(0.0, _LANES)
    for group in range(groups(count)):
        x, records = _values(terms, packed, group), _records(terms, packed, group)
        mu, sigma2 = mu + x * _load(records, packed, MU), sigma2 + x * x * _load(records, packed, SIGMA2)
    score[at.MU, 0], score[at.SIGMA2, 0] = simd.reduce_sum(mu), simd.reduce_sum(sigma2)


@subroutine
def sum_overlaps(terms: Any, count: int, packed: int, curvature: float, score: Array) -> None:
    overlap = simd.fill(0.0, _LANES)
    for group in range(groups(count)):
        x, records = _values(terms, packed, group), _records(terms, packed, group)
        weighted_x = _load(records, packed, at.WEIGHTED_X) + curvature * x
        overlap = overlap + weighted_x * x * _load(records, packed, SIGMA2)
        _store(records, packed, at.WEIGHTED_X, weighted_x)
    score[at.OVERLAP, 0] = simd.reduce_sum(overlap)


@subroutine
def update_weights(
    terms: Any, count: int, packed: int, score: Array, hyperparameters: Array, now: float
) -> None:
    gradient, curvature, epsilon = score[at.GRADIENT, 0], score[at.CURVATURE, 0], score[at.FORGOTTEN, 0]
    variance = hyperparameters[at.PRIOR_VARIANCE, 0]
    for group in range(groups(count)):
        x, records = _values(terms, packed, group), _records(terms, packed, group)
        mu, sigma2 = _load(records, packed, MU), _load(records, packed, SIGMA2)
        prior_mu, prior_share = _load(records, packed, at.PRIOR_MU), _load(records, packed, at.PRIOR_SHARE)

        mu, sigma2 = posterior(mu, sigma2, x, gradient, curvature)
        mu, sigma2 = forget(mu, sigma2, prior_mu, prior_share * variance, epsilon)

        _store(records, packed, MU, mu)
        _store(records, packed, SIGMA2, sigma2)
        _store(records, packed, at.LAST_USED, simd.fill(now, _LANES))
