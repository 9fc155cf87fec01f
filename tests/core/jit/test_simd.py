import numpy as np
import pytest
from numpy.testing import assert_allclose

from logmark._core.jit import simd
from logmark._core.jit.decorators import kernel
from logmark._core.jit.intrinsics import address_of, floats_at


def every_operation(values, out, n):
    a, b = simd.load(values, 0, 0, n), simd.load(values, 1, 0, n)
    same = a
    same += b  # must leave `a` alone
    simd.store(out, 0, 0, (same - 2.0) * a / (3.0 + b * b))
    simd.store(out, 1, 0, simd.maximum(a, b) + simd.minimum(a, b) * simd.maximum(a, 0.5))
    simd.store(out, 2, 0, simd.where_greater(a, b, simd.broadcast(values, 1, 1, n), simd.fill(7.0, n)))
    simd.store(out, 3, 0, simd.exp(a) + simd.log(b * b))
    simd.store_masked(out, 4, out.shape[1] - 1, a)
    simd.store(out, 5, 0, simd.load_masked(values, 0, values.shape[1] - 1, n))
    simd.store_row(floats_at(address_of(out[6])), 1, simd.load_row(floats_at(address_of(values)), 1, a))
    simd.store_row(out[7].reshape(-1, 1), 2, simd.maximum(simd.load_row(values.reshape(-1, 1), 3, 0.0), -9.0))
    out[8, 0], out[8, 1], out[8, 2] = simd.reduce_sum(a), simd.reduce_max(a), simd.extract(a, 1)
    out[8, 3], out[8, 4] = simd.first_equal(a, simd.maximum(a, b)), simd.first_equal(a, b)
    out[8, 5], out[8, 6] = simd.count_below(a, 0.2), simd.extract_byte(simd.fill(200.0, n), 1)
    out[8, 7] = simd.flattened(values)[0, 17]


@pytest.mark.parametrize("lanes", [2, 8])
def test_compiled_operations_agree_with_their_plain_forms(lanes):
    values, (plain, compiled) = np.random.default_rng(0).normal(size=(2, 16)), np.zeros((2, 9, 16))
    every_operation(values, plain, (0,) * lanes)
    kernel(every_operation)(values, compiled, (0,) * lanes)
    assert plain.any(axis=1).all()
    assert_allclose(compiled, plain, rtol=1e-13)
