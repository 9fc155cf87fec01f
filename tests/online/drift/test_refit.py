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

from benchmarks.online.data import changing
from logmark.online import (
    RefitOnDrift,
    progressive_validation,
)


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
