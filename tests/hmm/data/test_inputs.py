import datetime

import pandas as pd
import polars as pl
import pytest

from logmark import InputError, hmm
from tests.hmm.models import gaussian, table, two


def test_a_list_of_frames_is_aligned_by_name():
    frame = table()
    model = hmm.MixedHMM(2, random_state=0).fit(frame)
    parts = [frame[:80], frame[80:].select(frame.columns[::-1])]
    assert model.score(parts) == pytest.approx(model.score(frame, [80, 120]))


@pytest.mark.parametrize("kind", [hmm.GaussianHMM, hmm.MixedHMM])
@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_a_time_column_is_refused_unless_it_names_the_sequence(kind, library):
    days = [datetime.datetime(2020, 1, 1 + row // 100) for row in range(200)]
    frame = library({"day": days, "x": two()[0][:, 0]})
    with pytest.raises(InputError, match="'day' holds dates"):
        kind(2).fit(frame)
    assert len(kind(2, by="day", random_state=0).fit(frame).score_sequences(frame)) == 2


def test_sequences_in_any_nesting():
    model, X = gaussian([0, 10]), two()[0]
    assert model.score(X.reshape(4, 50, 1)) == model.score(X, [50] * 4)
    assert model.score([X[:50].tolist(), X[50:].tolist()]) == model.score(X, [50, 150])
    with pytest.raises(InputError, match=r"\(steps, 1\)"):
        model.score([X[:50, 0], X[50:, 0]])
    with pytest.raises(InputError, match="lengths must be"):
        model.score(X, [[1], [2, 3]])
