import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from logmark import InputError, hmm
from tests.hmm.models import two


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_a_column_names_interleaved_sequences(library):
    X = two()[0][:, 0]
    frame = library({"who": ["z", "a"] * 100, "x": np.c_[X[:100], X[100:]].ravel()})
    model = hmm.GaussianHMM(2, by="who", random_state=0).fit(frame)
    plain = hmm.GaussianHMM(2, random_state=0).fit([X[:100, None], X[100:, None]])
    assert_allclose(model.score_sequences(frame), plain.score_sequences(X, [100, 100]))
    assert_allclose(model.filter(frame)[1::2], plain.filter(X[100:]))
    assert_array_equal(model.sample_posterior(frame)[0, ::2], two()[1][:100])
    assert model.forecast(frame).keys == ["z", "a"]
    with pytest.raises(InputError, match="who"):
        model.score(library({"x": X}))


def test_sequences_of_one_step_and_of_none():
    X = np.tile(two()[0], (3, 1))
    model = hmm.GaussianHMM(2, random_state=0).fit(X, [1] * 600)
    assert_allclose(model.means_.ravel(), [0, 10], atol=0.2)
    assert_allclose(model.transmat_.sum(axis=1), 1)
    model.fit(X, [300, 0, 300])
    assert_allclose(model.score_sequences(X, [300, 0, 300]), [model.score(X[:300]), 0, model.score(X[300:])])
    assert model.predict(X, [300, 0, 300]).shape == (600,)
