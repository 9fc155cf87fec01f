"""Columns that are neither plain numbers nor plain text."""

from datetime import date, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import logmark
from logmark.prototypes import IRPAClassifier, PrototypeClassifier, RuleClassifier
from tests.oracles import prototypes as oracle

STEPS = np.random.default_rng(0).permutation(200)
LATE = STEPS >= 120
DAYS = np.datetime64("2024-01-01") + STEPS
COLUMNS = {
    "date": (pl.Series(DAYS), "2024-04-29"),
    "date objects": (pd.Series(DAYS).dt.date, "2024-04-29"),
    "nanoseconds": (pd.Series(DAYS.astype("M8[ns]")) + pd.Timedelta("7h"), "2024-04-30 00:00:00"),
    "pandas zone": (pd.Series(DAYS).dt.tz_localize("Asia/Seoul"), "2024-04-29 00:00:00+00:00"),
    "Polars zone": (
        pl.Series(DAYS).cast(pl.Datetime).dt.replace_time_zone("Asia/Seoul"),
        "2024-04-29 00:00:00+00:00",
    ),
    "duration": (pl.Series([timedelta(minutes=int(step)) for step in STEPS]), "1:59:00"),
    "time of day": (pl.Series([time(step // 10, step % 10) for step in STEPS]), "11:34:00"),
    "decimal": (pd.Series([Decimal(int(step)) for step in STEPS]), "119.5"),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_ordered_values_stay_ordered_and_come_back_in_their_own_type(name, tmp_path):
    values, cut = COLUMNS[name]
    logmark.save(RuleClassifier().fit({"at": values}, LATE), tmp_path / "model")
    model = logmark.load(tmp_path / "model")
    assert model.rules_[0].premise in (f"at <= {cut}", f"at > {cut}")
    by_hand = [model.rules_[oracle.first_rule(model.rules_, {"at": cell})].label for cell in values]
    assert by_hand == model.predict({"at": values}).tolist() == LATE.tolist()

    model = PrototypeClassifier(4).fit({"at": values[:100]}, LATE[:100])
    assert model.score({"at": values[100:]}, LATE[100:]) > 0.95
    table = model.prototype_table()
    assert min(values) <= table["at"].min() < table["at"].max() <= max(values)
    assert_array_equal(model.predict(table), table["label"])


@pytest.mark.parametrize(
    ("text", "cut"), [(DAYS.astype(str), "2024-04-29"), ((STEPS / 2).astype(str), "59.75")]
)
def test_dates_and_decimals_may_be_text(text, cut):
    assert RuleClassifier().fit({"at": text}, LATE).rules_[0].premise.endswith(f" {cut}")


def test_dates_may_be_missing_and_come_in_batches():
    X = pl.DataFrame({"at": [date(2024, 1, 1), None, date(2024, 1, 3)]})
    model = IRPAClassifier().fit(X, ["a"] * 3).partial_fit({"at": ["2025-01-01", None]}, ["b", "a"])
    assert model.predict({"at": [date(2024, 2, 1), date(2025, 2, 1)]}).tolist() == ["a", "b"]


def test_a_column_of_another_sort_is_named():
    for fitted, given, message in [
        (DAYS, STEPS, "dates"),
        (STEPS, DAYS, "numbers"),
        (DAYS, DAYS - DAYS, "dates"),
    ]:
        with pytest.raises(logmark.InputError, match=f"'at' must hold {message}"):
            RuleClassifier().fit({"at": fitted}, LATE).predict({"at": given})
    with pytest.raises(logmark.InputError, match="'at' holds several values"):
        RuleClassifier().fit(pl.DataFrame({"at": [[1], [2]]}), [0, 1])


def test_true_and_false_match_one_and_zero():
    model = RuleClassifier().fit({"late": LATE}, LATE)
    assert model.rules_[0].premise in ("late is True", "late is False")
    for given in 1.0 * LATE, np.where(LATE, "TRUE", "false"):
        assert_array_equal(model.predict({"late": given}), LATE)
