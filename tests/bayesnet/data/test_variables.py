import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from logmark import InputError, LogmarkWarning
from logmark.bayesnet import (
    BayesianNetwork,
)


def test_text_is_not_mistaken_for_other_text_of_the_same_value():
    long = "12345678901234567890"
    net = BayesianNetwork([], {"code": ["250.0", "007", long]}, {"code": [0.5, 0.3, 0.2]})
    assert [net.evidence_probability({"code": value}) for value in (250, 7, " 007")] == [0.5, 0.3, 0.3]
    for value in "250.00", "7", int(long) + 1:
        with pytest.raises(InputError, match="Unknown state"):
            net.evidence_probability({"code": value})


@pytest.mark.parametrize(
    "values", [[datetime.datetime(2024, 1, day) for day in (1, 2)], [datetime.timedelta(n) for n in (1, 2)]]
)
def test_times_are_the_same_states_in_every_library(values):
    series = pl.Series(values)
    for column in series, pd.Series(values), series.dt.cast_time_unit("ns").to_numpy():
        assert BayesianNetwork().fit({"t": column}).states == {"t": values}


def test_an_unseen_count_is_read_as_the_nearest():
    births = [0, 1, 2, 3, 7] * 20
    columns = {"births": births, "y": [n > 2 for n in births]}
    net = BayesianNetwork([("births", "y")]).fit(columns)
    with pytest.warns(LogmarkWarning, match="'births' was not fitted on 4, 6, 5000"):
        found = net.predict_proba({"births": [4, 6, 5000, None]}, "y")
    assert (found == net.predict_proba({"births": [3, 7, 7, None]}, "y")).all()
    with pytest.warns(LogmarkWarning, match="nearest count"):
        assert net.query("y", {"births": "15"}) == net.query("y", {"births": 7})
    for value in -1, 2.5, "many":
        with pytest.raises(InputError, match="Unknown state of 'births'"):
            net.predict_proba({"births": [value]}, "y")
    assert net.partial_fit({"births": [9], "y": [True]}).states["births"] == [0, 1, 2, 3, 7, 9]
    with pytest.warns(LogmarkWarning, match="nearest count"):
        assert net.query("y", {"births": 15}) == net.query("y", {"births": 9})


@pytest.mark.parametrize(
    ("values", "options"),
    [([200, 404, 500], {}), ([0, 1, 2], {"states": {"A": 3}}), ([0, 1, 2], {"bins": None})],
)
def test_codes_and_declared_states_are_not_counts(values, options):
    with pytest.raises(InputError, match="Unknown state"):
        BayesianNetwork(**options).fit({"A": values}).query(None, {"A": 503})


@pytest.mark.parametrize("dtype", ["int8", "int64", "uint64"])
@pytest.mark.parametrize("values", [[0], [1, 0], [0, 2], [1, 2], [0, 65], [0, -63], range(63), range(64)])
def test_small_integers_are_their_own_states(values, dtype):
    column = np.array([*values] * 2).astype(dtype)
    assert BayesianNetwork().fit({"n": column}).states == {"n": np.unique(column).tolist()}
