"""A damaged file is read as far as that is safe, or refused with a message."""

import gzip
import io
import sqlite3
from contextlib import closing, suppress

import numpy as np
import polars as pl
import pytest

from logmark import InputError
from logmark.logs import read_log
from tests.logs import samples
from tests.logs.assemble.test_inputs import zipped

FRAME = samples.wide(40).select("time", "room_temp")
CSV, ROWS = FRAME.write_csv(), FRAME.cast({"time": pl.String}).rows()


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def database():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript("PRAGMA page_size=512; CREATE TABLE log (time, room_temp)")
        connection.executemany("INSERT INTO log VALUES (?, ?)", ROWS)
        connection.commit()
        return connection.serialize()


def xml():
    records = "".join(f'<row time="{time}" room_temp="{value}"/>' for time, value in ROWS)
    return f'<?xml version="1.0"?><log>{records}</log>'.encode()


FILES = {
    "one.zip": lambda: zipped({"a.csv": CSV}),
    "two.zip": lambda: zipped({"a.csv": CSV, "b.csv": CSV}),
    "a.csv.gz": lambda: gzip.compress(CSV.encode(), mtime=0),
    "a.xlsx": lambda: written(FRAME.write_excel),
    "a.parquet": lambda: written(FRAME.write_parquet),
    "a.db": database,
    "a.json": lambda: FRAME.write_json().encode(),
    "a.xml": xml,
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_is_cut_short_is_refused_by_name(name, tmp_path):
    path, whole = tmp_path / name, FILES[name]()
    path.write_bytes(whole)
    np.testing.assert_array_equal(samples.values(read_log(path), "room_temp"), FRAME["room_temp"])
    for share in (0.3, 0.6, 0.9):
        path.write_bytes(whole[: int(share * len(whole))])
        with pytest.raises(InputError, match=name):
            read_log(path)


@pytest.mark.parametrize("name", ["one.zip", "two.zip", "a.csv.gz"])
def test_a_changed_byte_of_an_archive_never_changes_a_value(name, tmp_path):
    whole = FILES[name]()
    for at in range(0, len(whole), 13):
        (tmp_path / name).write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        with suppress(InputError):
            values = samples.values(read_log(tmp_path / name), "room_temp")
            np.testing.assert_array_equal(values, FRAME["room_temp"])
