"""Tables of made-up SQLite databases."""

import sqlite3
from contextlib import closing

import pytest

from logmark._core.errors import InputError
from logmark.cli.options import LogOptions
from logmark.logs import ReadOptions, read_log, read_table
from tests.logs.exports.checks import total

ROWS = [(1709510400 + 3600 * n, 20 + (n * 37 % 101) / 10) for n in range(200)]


@pytest.fixture
def path(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "a #1?.db")) as database, database:
        database.execute("CREATE TABLE rooms (time, temp, photo)")
        database.executemany("INSERT INTO rooms VALUES (?, ?, x'00ff')", [*ROWS, (1710230400, "n/a")])
        database.execute('CREATE TABLE "the ""yard""" AS SELECT time, temp AS wind FROM rooms LIMIT 100')
        database.execute("CREATE VIEW doubled AS SELECT time, 2 * temp AS temp FROM rooms LIMIT 200")
    return path


def test_the_largest_table_is_read_and_nothing_is_written(path):
    before, log = path.read_bytes(), read_log(path)
    assert total(log, "temp") == pytest.approx(sum(value for _, value in ROWS), rel=1e-5)
    assert any("'rooms'" in note and "--table" in note for note in log.notes)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_a_table_or_a_view_can_be_named(path):
    log = read_log(path, ReadOptions(**LogOptions(database_table="Doubled").keywords()))
    assert total(log, "temp") == pytest.approx(2 * sum(value for _, value in ROWS), rel=1e-5)
    assert read_table(path, sheet='the "yard"').shape == (100, 2)
    with pytest.raises(InputError, match="rooms"):
        read_log(path, ReadOptions(table="room; DROP TABLE rooms"))


def test_a_damaged_database_is_refused(path):
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match="damaged"):
        read_log(path)
