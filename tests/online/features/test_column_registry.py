import numpy as np
import pandas as pd
import pytest

import logmark
from logmark import InputError
from logmark.online import OnlineProbit
from logmark.online.features import column_registry
from tests.online.models import one_by_one


def test_new_columns_may_come_at_any_time(stream):
    model = OnlineProbit().fit(*stream)
    model.partial_fit({"coupon": ["yes", "no"] * 50, "empty": [None] * 100}, [1, 0] * 50)
    model.learn_one({"empty": "now text"}, 1)
    assert model.predict([{"coupon": "yes"}, {"coupon": "no"}]).tolist() == [1, 0]
    assert model.feature_names_in_.tolist() == [*stream[0].columns, "coupon", "empty"]
    with pytest.raises(InputError, match="none of the model's columns"):
        model.predict({"misspelt": [1]})


def test_a_key_that_was_long_empty_is_read_once_it_is_not():
    rows = [{"a": "x", "b": None}] * 20 + [{"a": "x", "b": n % 2} for n in range(40)]
    y = [0] * 20 + [0, 1] * 20
    assert (
        one_by_one(OnlineProbit(), rows, y)
        == OnlineProbit().progressive_proba(pd.DataFrame(rows), y).tolist()
    )


def test_rows_of_open_ended_keys_cost_only_what_they_hold(monkeypatch):
    rng, model = np.random.default_rng(0), OnlineProbit()
    model.fit([{f"word {n}": True for n in rng.choice(2000, 5)} for _ in range(300)], [0, 1] * 150)
    assert len(model.explain({"word 1": True})) == 2
    monkeypatch.setattr(column_registry, "MOST_COLUMNS", model.n_features_in_)
    with pytest.raises(logmark.LimitError, match="columns"):
        model.learn_one({"one more": True}, 1)
