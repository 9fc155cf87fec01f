import pickle

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from logmark.online import OnlineProbit
from logmark.online.features import hashing


def test_every_string_is_its_own_level():
    levels = [
        "good",
        "bad",
        "New York",
        "New",
        "12:30",
        "12",
        "",
        " ",
        "a\0",
        "a",
        "\0",
        "a|b",
        "nan",
        "\ud800",
    ]
    model = OnlineProbit()
    for _ in range(30):
        for number, level in enumerate(levels):
            model.learn_one({"ad": level, "site": "x"}, number % 2 == 0)
    assert [model.predict_one({"ad": level, "site": "x"}) for level in levels] == [True, False] * 7
    assert pickle.loads(pickle.dumps(model)).n_weights_ == len(levels) + 1


@given(st.lists(st.none() | st.text(max_size=40), min_size=1, max_size=30), st.integers(0, 9))
def test_polars_and_python_text_have_the_same_fingerprints(texts, skip):
    texts = texts * 3 + ["x" * length for length in range(20)]
    prints = np.empty(len(texts) - skip, np.int64)
    hashing.of_series(pl.Series(texts, dtype=pl.String)[skip:], prints)
    assert_array_equal(prints, hashing.of_texts(texts[skip:]))
    assert len(set(prints)) == len(set(texts[skip:]))


def test_fingerprints_never_change():
    prints = hashing.of_texts(["ad", "twelve bytes", "more than twelve bytes"]).tolist()
    assert [*prints, hashing.column_seed("ad"), hashing.column_seed("x3")] == [
        8490021405706801881,
        -5874147201875895775,
        3697120192492403169,
        -7148472091644558362,
        8709371129873690708,
    ]
