import os

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from logmark.logs import read_log, read_table
from logmark.logs.formats.dataframes import UNCHECKED_ZONES
from tests.logs import samples

FRAME = samples.wide(60, 3600).select("time", "room_temp")
WALL = FRAME["time"].dt.epoch("us").to_numpy()


@pytest.mark.parametrize(
    "pattern", ["%G-W%V-%uT%T", "%Y-%jT%T", "%Y%m%dT%H%M%S.250Z", "%FT%HZ", "%FT%H+05:30"]
)
def test_iso_8601(pattern):
    log = read_log(FRAME.with_columns(pl.col("time").dt.to_string(pattern)))
    np.testing.assert_array_equal(log.timelines[0].clock, WALL)


@pytest.mark.parametrize("dtype", [pl.Int64, pl.String])
def test_an_impossible_date_in_digits_loses_only_its_row(dtype):
    dates = pl.Series([20230200 + day for day in (*range(1, 29), 31)]).cast(dtype)
    log = read_log(pl.DataFrame({"date": dates, "x": FRAME["room_temp"][:29]}))
    np.testing.assert_array_equal(samples.values(log, "x"), FRAME["room_temp"][:28])


@pytest.mark.parametrize(
    ("zone", "minutes"), [("+05:30", 330), ("-03:30", -210), ("dateutil//usr/share/zoneinfo/Asia/Tokyo", 540)]
)
def test_zones_that_arrow_allows(zone, minutes, tmp_path):
    pa, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    time = pa.array(WALL - minutes * 60_000_000, pa.timestamp("us", zone))
    table = pa.table({"time": time, "x": FRAME["room_temp"].to_numpy()})
    parquet.write_table(table, tmp_path / "log.parquet")
    for source in (table, tmp_path / "log.parquet"):
        np.testing.assert_array_equal(read_log(source).timelines[0].clock, WALL)
    assert UNCHECKED_ZONES not in os.environ


@pytest.mark.parametrize("zone", ["+05:30", "dateutil/Europe/Paris"])
def test_zones_that_pandas_allows(zone):
    pd = pytest.importorskip("pandas")
    time = pd.to_datetime(WALL, unit="us").tz_localize(zone)
    log = read_log(pd.DataFrame({"time": time, "x": FRAME["room_temp"].to_numpy()}))
    np.testing.assert_array_equal(log.timelines[0].clock, WALL)


def test_a_time_of_day_in_a_1904_workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "log.xlsx", {"date_1904": True}) as book:
        sheet = book.add_worksheet()
        day, clock = (book.add_format({"num_format": each}) for each in ("yyyy-mm-dd", "hh:mm"))
        sheet.write_row(0, 0, ["date", "time", "x"])
        for row, (time, value) in enumerate(FRAME.rows(), 1):
            sheet.write_datetime(row, 0, time.date(), day)
            sheet.write_datetime(row, 1, time.time(), clock)
            sheet.write(row, 2, value)
    np.testing.assert_array_equal(read_log(tmp_path / "log.xlsx").timelines[0].clock, WALL)


def test_durations_as_go_writes_them(tmp_path):
    cells = ["2ms", "3.5ms", "4ms", "5ms", "450\u00b5s", "80ns", "1m30.5s", "1h0m2s"]
    (tmp_path / "log.csv").write_text("\n".join(["took", *cells]), encoding="utf-8")
    expected = [2, 3.5, 4, 5, 0.45, 8e-5, 90_500, 3_602_000]
    np.testing.assert_allclose(read_table(tmp_path / "log.csv")["took"], expected)
