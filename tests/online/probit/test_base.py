import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import logmark
from logmark import InputError
from logmark.online import (
    AdaptiveProbit,
    OnlineProbit,
)


def test_threads_may_share_a_model():
    model = AdaptiveProbit(max_weights=5000).fit({"id": ["a", "b"]}, [0, 1])

    def work(thread):
        for turn in range(20):
            X = {"id": [f"{thread} {turn} {n}" for n in range(300)], f"new {thread} {turn}": np.ones(300)}
            model.partial_fit(X, np.arange(300) % 2)
            model.learn_one({"id": f"{thread} {turn}"}, 1)
            assert np.isfinite(model.predict_proba(X)).all()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert model.n_rows_seen_ == 2 + 4 * 20 * 301
    assert pickle.loads(pickle.dumps(model)).n_weights_ == model.n_weights_ <= 5000


def test_categories_are_the_levels_of_text_columns():
    model = OnlineProbit().fit({"ad": ["b", "a", None] * 10, "price": np.arange(30)}, [0, 1] * 15)
    assert model.categories_ == {"ad": ["b", "a"]}


def test_a_shallow_copy_learns_on_its_own(stream):
    model = OnlineProbit().fit(*stream)
    copy.copy(model).partial_fit(*stream)
    assert model.n_rows_seen_ == len(stream[1])


def test_a_misspelt_column_and_a_lone_dict_are_pointed_out(stream):
    model = OnlineProbit().fit(*stream)
    with pytest.warns(logmark.LogmarkWarning, match="lacks the columns 'price'.*'Price'"):
        model.predict(stream[0].rename({"price": "Price"}))
    with pytest.raises(InputError, match="single row"):
        model.predict({"ad": "good", "price": 3})
