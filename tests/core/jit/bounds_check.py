"""`make test` names this file in its run with NUMBA_BOUNDSCHECK=1. It fails unless indices are checked."""

import numpy as np
import pytest

from logmark._core.jit import simd
from logmark._core.jit.decorators import kernel, subroutine
from logmark._core.jit.intrinsics import address_of, array_at, row_of
from logmark.online.drift import change_point
from tests.core.jit.engines import ENGINES


@subroutine
def cell(table, row):
    return table[row, 0]


@kernel(allocates=False)
def read(table, way, at):
    if way == "subroutine":
        return cell(table, at)
    if way == "pointer":
        return row_of(table, at)[0]
    if way == "view":
        return array_at(address_of(table), np.float64, 2)[at]
    return simd.reduce_sum(simd.load(table, 0, at) if way == "vector" else simd.load_masked(table, at, 0))


@pytest.mark.parametrize("way", ["subroutine", "pointer", "view", "vector", "masked vector"])
def test_an_index_past_the_end_is_caught(way):
    table = np.ones((3, 9))[:2]  # the memory after it is safe to read
    assert read(table, way, 1)
    with pytest.raises(IndexError):
        read(table, way, 2)


def test_the_packages_kernels_do_not_come_from_an_unchecked_cache():
    totals = np.zeros((9, 1, change_point.FIELDS))[:8]
    with pytest.raises(IndexError):
        change_point.profile(totals, 4, np.zeros(2, np.int64), 10)  # one column too many


@pytest.mark.parametrize("engine", ENGINES)
def test_an_engine_stays_in_bounds(engine):
    assert all(np.isfinite(np.asarray(answer, float)).all() for answer in ENGINES[engine]())
