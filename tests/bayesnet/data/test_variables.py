import datetime

import pandas as pd
import polars as pl
import pytest

from logmark import InputError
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
