import numpy as np
from numpy.testing import assert_allclose

from logmark._core.jit import simd as v
from logmark._core.jit.decorators import kernel


def exp_and_log(values, out):
    for row in range(len(values)):
        v.store(out, row, 0, v.exp(v.load(values, row, 0)))
        v.store(out, row, 8, v.log(v.load(out, row, 0)))


def test_vector_exp_and_log_are_right_to_rounding():
    values = -np.geomspace(1e-9, 505, 8000).reshape(-1, 8)
    values[0, :4] = 0, -507, -np.inf, np.nan
    out = np.empty((len(values), 16))
    kernel(exp_and_log)(values, out)
    assert out[0, :4].tolist() == [1, 0, 0, 0]
    assert out[0, 8:10].tolist() == [0, -np.inf]
    assert_allclose(out[1:, :8], np.exp(values[1:]), rtol=1e-15)
    assert_allclose(out[1:, 8:], np.log(out[1:, :8]), rtol=1e-15)
