import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_ndtr, ndtr, ndtri

from logmark.online.kernels.normal import corrections, normal_cdf, normal_quantile


@pytest.mark.parametrize(
    ("t", "v", "w"),
    [(-40, 40.0249688472, 0.9993773316), (-10, 10.0980932340, 0.9905546222), (0, 0.7978845608, 0.6366197724)],
)
def test_corrections(t, v, w):
    assert corrections(t) == pytest.approx((v, w), abs=1e-10)


def test_the_series_agree_with_scipy_within_the_tables_and_beyond():
    t = np.append(np.linspace(-12, 12, 3001), [-8, 8, 1e-9 - 8, 8 - 1e-9])
    v = np.exp(-t * t / 2 - log_ndtr(t)) / np.sqrt(2 * np.pi)
    assert_allclose([normal_cdf(point) for point in t], ndtr(t), rtol=1e-11)
    assert_allclose([corrections(point) for point in t], np.column_stack([v, v * (v + t)]), rtol=1e-11)


def test_the_quantile_agrees_with_scipy():
    for p in 1e-15, 1e-4, 0.2, 0.5, 0.7, 1 - 1e-9:
        assert normal_quantile(p) == pytest.approx(ndtri(p), abs=4.5e-4)
