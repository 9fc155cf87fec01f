from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import logmark
from logmark._core.frames.columns import as_column, as_table
from logmark._core.frames.times import microseconds, to_microseconds

LIBRARIES = {
    "polars": pl.Series,
    "pandas": pd.Series,
    "nullable": lambda cells: pd.Series(cells).convert_dtypes(),
    "arrow": lambda cells: pl.Series(cells).to_pandas(use_pyarrow_extension_array=True),
}
NOON = datetime(2024, 3, 1, 12, 30)


@pytest.fixture(params=LIBRARIES)
def column_of(request):
    if request.param == "arrow":
        pytest.importorskip("pyarrow")
    return lambda cells: as_column(LIBRARIES[request.param](cells), "a")


@pytest.mark.parametrize(
    ("cell", "kind", "time_type"),
    [
        (3, "number", None),
        (2.5, "number", None),
        (Decimal("2.5"), "number", None),
        (True, "boolean", None),
        ("x", "category", None),
        (NOON, "time", "datetime"),
        (NOON.replace(tzinfo=UTC), "time", "utc"),
        (timedelta(hours=2), "duration", "duration"),
    ],
)
def test_every_library_gives_the_same_kind_and_first_cell(column_of, cell, kind, time_type):
    column = column_of([cell, cell])
    assert (column.kind, column.time_type) == (kind, time_type)
    assert column_of([None, cell]).first() == cell
    assert column_of([None, None]).first() is None


@pytest.mark.parametrize("cell", [NOON, NOON.replace(tzinfo=UTC), timedelta(hours=2)])
def test_a_column_of_times_gives_the_numbers_of_its_cells(column_of, cell):
    assert_array_equal(microseconds(column_of([cell, None]).times()), [to_microseconds(cell), np.nan])


def test_times_count_from_1970_or_from_midnight():
    day, east = 86_400e6, timezone(timedelta(hours=12))
    cells = date(1970, 1, 2), datetime(1970, 1, 2, tzinfo=east), time(6), timedelta(2)
    assert list(map(to_microseconds, cells)) == [day, day / 2, day / 4, 2 * day]


def test_local_times_keep_their_own_clock():
    series = pl.Series([NOON]).dt.replace_time_zone("Asia/Tokyo")
    for values in series, pd.Series([NOON]).dt.tz_localize("Asia/Tokyo"):
        assert as_column(values, "a").times(local=True).tolist() == [NOON]
        assert as_column(values, "a").times().tolist() == [NOON - timedelta(hours=9)]


def test_integers_come_as_they_are_unless_one_is_missing(column_of):
    assert column_of([2**60 + 1, 2]).integers().tolist() == [2**60 + 1, 2]
    assert column_of([1, None]).integers() is None
    assert column_of([1.5, 2.0]).integers() is None


def test_true_and_false_as_text_are_numbers(column_of):
    assert_array_equal(column_of(["TRUE", None, "false", "2"]).numbers(), [1, np.nan, 0, 2])


CELLS = {
    "^a$": ["x", None, "y", "x"],
    "b": [1.0, np.nan, 2.0, 1.0],
    "c": [True, None, False, True],
    "d": [None] * 4,
}


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame])
def test_columns_agree_across_libraries(make):
    columns = as_table(make(CELLS)).columns
    found = [(column.codes().sorted().levels, column.codes().sorted().codes.tolist()) for column in columns]
    assert found == [
        (["x", "y"], [0, -1, 1, 0]),
        ([1.0, 2.0], [0, -1, 1, 0]),
        ([False, True], [1, -1, 0, 1]),
        ([], [-1] * 4),
    ]
    assert_array_equal(columns[1].numbers(), CELLS["b"])
    with pytest.raises(logmark.InputError, match="row 0 is 'x'"):
        columns[0].numbers()


def test_masked_cells_are_missing():
    cells = np.ma.masked_array([[1, 2], [3, 4]], [[False, True], [False, False]])
    assert_array_equal(as_table(cells).columns[1].numbers(), [np.nan, 4])


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64])
def test_small_whole_numbers_are_coded_as_by_sorting(dtype):
    values = np.random.default_rng(0).choice([0, 3, 200], 2000).astype(dtype)
    coded, (levels, codes) = (
        as_table({"y": values}).columns[0].codes(),
        np.unique(values, return_inverse=True),
    )
    assert [(type(level), level) for level in coded.levels] == [
        (type(level), level) for level in levels.tolist()
    ]
    assert_array_equal(coded.codes, codes)
