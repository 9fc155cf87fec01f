"""Tukey's g against the distributions that define it."""

import numpy as np
import pytest

from logmark.landmarks.scoring.tails import fit_tails


@pytest.mark.parametrize("g", [0.01, 0.3, 1.0])
def test_it_recovers_g_and_its_unit(g):
    z = np.random.default_rng(0).normal(size=(1, 200_000))
    (low, high), (_, bend) = fit_tails(2 * np.expm1(g * z) / g, z.size)[..., 0]
    # The quantiles lie at (exp(g z) - 1) / g, of which z exp(g z / 2) is the first order.
    assert high == pytest.approx(g, rel=0.25, abs=0.03)
    assert low < 0.05
    assert bend == pytest.approx(max(g / 2, 0.02), rel=0.35, abs=0.02)


def test_frequent_landmarks_do_not_pass_for_a_heavy_tail():
    z = np.random.default_rng(0).normal(size=(1, 4000))
    z[:, ::35] -= 20
    assert fit_tails(z, z.size)[0, 0, 0] < 0.5
