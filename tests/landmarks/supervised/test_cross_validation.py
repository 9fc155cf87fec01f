import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.metrics import average_precision_score

from logmark.landmarks.supervised.cross_validation import (
    average_precision,
    day_folds,
    stratified_subsample,
    take_rows,
)

seeds = st.integers(0, 10**6)


@given(seeds)
def test_average_precision_is_that_of_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    labels, scores, weights = np.append(True, rng.random(50) < 0.3), rng.integers(8, size=51), rng.random(51)
    expected = average_precision_score(labels, scores, sample_weight=weights)
    assert average_precision(labels, scores, weights) == pytest.approx(expected)


def test_folds_keep_days_whole_and_share_the_landmarks():
    days = np.arange(1000) // 10
    labels = (days < 10) & (np.arange(1000) % 10 == 0)
    folds, marked = day_folds(days, labels)
    assert marked == 10
    assert (folds.reshape(100, 10) == folds[::10, None]).all()
    assert np.bincount(folds, labels).max() <= 3


def test_subsampled_rows_stand_for_all():
    labels = np.arange(1000) % 50 == 0
    rows, weights = stratified_subsample(labels, 100)
    assert (labels[rows].sum(), len(rows)) == (20, 120)
    assert weights.sum() == pytest.approx(1000)


def test_runs_of_rows_are_taken_like_any_others():
    codes, rows = np.arange(20_000).reshape(2, -1), np.r_[5:2000, 4000:7000]
    assert_array_equal(take_rows(codes, rows), codes[:, rows])
