import numpy as np
import pytest
from numpy.testing import assert_allclose

from logmark.landmarks.evaluation.metrics import compute_metrics
from logmark.landmarks.supervised.cross_validation import (
    average_precision,
)


def test_the_interval_resamples_whole_days():
    rng = np.random.default_rng(0)
    days, labels = np.arange(600) // 20, rng.random(600) < 0.1
    scores = labels * rng.random(30)[days] * 3 + rng.normal(size=600)
    draws = rng.multinomial(30, np.full(30, 1 / 30), 400)
    slow = [average_precision(labels, scores, draw[days].astype(float)) for draw in draws]
    found = compute_metrics(labels, scores, scores > 1, days, 0)
    assert_allclose([found["low"], found["high"]], np.percentile(slow, [2.5, 97.5]), atol=0.03)
    assert found["spread"] == pytest.approx(((scores > 1) == labels).reshape(30, 20).mean(axis=1).std())
