import numpy as np

from logmark.prototypes.preprocessing.feature_selection import informative, relevance


def test_selection_sees_a_pair_that_only_works_together_and_a_rare_flag():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1000, 100))
    assert np.flatnonzero(informative(rows, 1 * (rows[:, 3] * rows[:, 60] > 0))).tolist() == [3, 60]
    rows[:, 9] = rng.random(1000) < 0.02
    assert np.flatnonzero(informative(rows, rows[:, 9].astype(int))).tolist() == [9]


def test_noise_is_seldom_taken_for_information():
    rng = np.random.default_rng(0)
    alarms = [relevance(rng.normal(size=(200, 20)), rng.integers(3, size=200))[1].any() for _ in range(50)]
    assert sum(alarms) <= 4
