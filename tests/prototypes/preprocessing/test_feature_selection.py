import numpy as np
from scipy import stats

from logmark.prototypes.preprocessing.feature_selection import chi_square_tail, informative, relevance


def test_selection_sees_a_pair_that_only_works_together_and_a_rare_flag():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1000, 100))
    assert np.flatnonzero(informative(rows, 1 * (rows[:, 3] * rows[:, 60] > 0))).tolist() == [3, 60]
    rows[:, 9] = rng.random(1000) < 0.02
    assert np.flatnonzero(informative(rows, rows[:, 9].astype(int))).tolist() == [9]


def test_the_chi_square_tail_agrees_with_scipy():
    degrees = np.repeat([1, 2, 3, 8, 31, 3000], 5)
    tails = np.tile([1, 0.5, 0.01, 1e-6, 1e-14], 6)
    np.testing.assert_allclose(chi_square_tail(stats.chi2.isf(tails, degrees), degrees), tails, 1e-8)


def test_noise_is_seldom_taken_for_information():
    rng = np.random.default_rng(0)
    alarms = [relevance(rng.normal(size=(200, 20)), rng.integers(3, size=200))[1].any() for _ in range(50)]
    assert sum(alarms) <= 4
