import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from logmark import InputError, hmm
from tests.hmm.models import LEFT_TO_RIGHT, gaussian, given, two


@pytest.mark.parametrize("lag", [0, 1, 5])
def test_a_stream_matches_the_batch_and_survives_pickling(lag):
    model, X = gaussian([0, 1]), np.random.default_rng(0).normal(size=30)
    X[7] = np.nan
    stream = model.stream(lag)
    for t, x in enumerate(X):
        assert_allclose(stream.update(None if t == 7 else x), model.filter(X)[t])
        smoothed = model.predict_proba(X[: t + 1])
        assert_allclose(stream.recent(), smoothed[-lag - 1 :])
        assert stream.smoothed is None if t < lag else np.allclose(stream.smoothed, smoothed[t - lag])
        size = len(pickle.dumps(stream))
        stream = pickle.loads(pickle.dumps(stream))
    for x in X:
        stream.update(x)
    assert len(pickle.dumps(stream)) <= size + 200
    assert stream.log_likelihood == pytest.approx(model.score(np.tile(X, 2)))
    assert_allclose(stream.forecast(3).mean, model.forecast(np.tile(X, 2), 3).mean)


def test_a_refused_observation_leaves_the_stream_as_it_was():
    stream = given(hmm.CategoricalHMM(2), [1, 0], LEFT_TO_RIGHT, emissionprob_=np.eye(2)).stream(1)
    stream.update(0), stream.update(1)
    for bad in 0, 5, np.inf, "x", [1, 1], {"other": 1}:
        with pytest.raises(InputError):
            stream.update(bad)
    assert stream.update(1).tolist() == [0, 1]
    assert (stream.steps, stream.log_likelihood) == (3, pytest.approx(np.log(0.5)))


def test_a_stream_takes_a_row_of_any_frame():
    frame = pd.DataFrame(two(2)[0] + [0, 100], columns=["a", "b"])
    named, plain = (hmm.GaussianHMM(2, random_state=0).fit(X) for X in (frame, frame.to_numpy()))
    swapped = frame[["b", "a"]][:1]
    rows = [(named, swapped), (named, pl.DataFrame(swapped.to_dict("list"))), (plain, frame.iloc[0])]
    for model, row in rows:
        stream = model.stream()
        stream.update(row)
        assert stream.log_likelihood == pytest.approx(named.score(frame[:1]))
    with pytest.raises(InputError, match="one row, not 200"):
        named.stream().update(frame)
