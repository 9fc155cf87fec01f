import numpy as np
from numpy.testing import assert_allclose

from logmark.landmarks.network.noisy_or import fit_noisy_or, noisy_or


def test_the_final_table_is_recovered_and_leans_to_equal_weights():
    rng, true = np.random.default_rng(0), np.array([0.9, 0.2, 0.02])
    probabilities = rng.beta(0.3, 2, (2, 20_000))
    labels, ones = rng.random(20_000) < noisy_or(probabilities, true), np.ones(20_000)
    assert_allclose(fit_noisy_or(probabilities, labels, ones, 3000), true, atol=0.04)
    assert np.ptp(fit_noisy_or(probabilities, labels, ones, 1)[:2]) < 0.1
