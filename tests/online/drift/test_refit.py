import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import logmark
from benchmarks.online.data import changing
from benchmarks.prototypes.calibration import rare_outcome
from logmark.online import DriftMonitor, OnlineProbit, RefitOnDrift, progressive_validation


def test_refitting_recovers_from_a_change_that_a_fixed_model_does_not():
    X, y = changing(9000)
    fixed = LogisticRegression().fit(X[:1000], y[:1000])
    model = RefitOnDrift(LogisticRegression()).fit(X[:1000], y[:1000])
    assert progressive_validation(model, X[1000:], y[1000:]).log_loss < 0.5 * log_loss(
        y, fixed.predict_proba(X)
    )
    assert [round(alarm.start, -2) for alarm in model.monitor_.alarms_] == [3000, 6000]
    assert model.n_fits_ < 20


def test_refitting_is_the_same_in_any_batches_and_never_sees_ahead():
    X, y = changing(2400)

    def make():
        return RefitOnDrift(LogisticRegression(), window=600).partial_fit(X[:30], y[:30])

    whole, pieces = make().partial_fit(X[30:], y[30:]), make()
    for rows in np.array_split(np.arange(30, 2400), 7):
        pieces.partial_fit(X[rows], y[rows])
    assert_array_equal(pieces.predict_proba(X), whole.predict_proba(X))
    altered = np.where(np.arange(2400) < 380, y, 1 - y)
    for delay in 0, 75:
        honest, other = (make().progressive_proba(X[30:], labels[30:], delay) for labels in (y, altered))
        assert len(honest) == 2370
        assert np.argmax(honest != other) + 30 == 400 + delay


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
def test_refitting_takes_text_frames_many_classes_and_no_probabilities(frame):
    codes = np.random.default_rng(0).integers(0, 3, 3000)
    X = frame({"colour": np.array(["red", "green", "blue"])[codes], "id": codes * 0})
    y = np.array(["a", "b", "c"])[(codes + (np.arange(3000) >= 1500)) % 3]
    pipeline = make_pipeline(make_column_transformer((OneHotEncoder(), ["colour"])), RidgeClassifier())
    model = RefitOnDrift(pipeline).partial_fit(X, y)
    assert not hasattr(model, "predict_proba")
    assert model.score(X[1500:], y[1500:]) == 1


@pytest.mark.parametrize("rate", [0.5, 0.02, 0.002, 0.0005])
def test_a_rate_too_low_for_the_window_is_learned_from_the_whole_stream(rate):
    X, y = rare_outcome("weak", rate, int(np.clip(30 / rate, 2000, None)), 0)
    monitor = DriftMonitor(step=100)
    model = RefitOnDrift(LogisticRegression(tol=1e-8), window=500, monitor=monitor).partial_fit(X, y)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(rate, rel=0.2)


def test_the_correction_for_a_rare_class_is_the_same_in_any_batches_and_is_saved(tmp_path):
    X, y = rare_outcome("strong", 0.01, 2030, 0)
    whole, pieces = (RefitOnDrift(OnlineProbit(), window=300) for _ in range(2))
    whole.partial_fit(X, y)
    for rows in np.array_split(np.arange(len(y)), 7):
        logmark.save(pieces.partial_fit(X[rows], y[rows], [False, True]), tmp_path / "model")
        pieces = logmark.load(tmp_path / "model")
    assert_array_equal(pieces.predict_proba(X), whole.predict_proba(X))
    assert not np.allclose(whole.predict_proba(X), whole.estimator_.predict_proba(X))
