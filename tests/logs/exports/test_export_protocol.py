"""Each signature and each meaning, on exports made up for the purpose."""

import json
import pickle
import sqlite3
from contextlib import closing
from datetime import datetime

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import logmark
from logmark._core.errors import InputError
from logmark.logs import LogStream, ReadOptions, read_log
from logmark.logs.exports import declare, known_exports
from logmark.logs.exports.export_protocol import DeclaredTable, Export
from logmark.logs.exports.signatures import Head, SqliteTables, TableColumns
from logmark.logs.timeline import HOUR, MINUTE
from tests.logs import samples

NAN = np.nan
ROWS = pl.DataFrame(
    {
        "at": samples.at(np.array([0, 45, 60, 240]) * 60),
        "minutes": [30, 30, 15, 60],
        "n": [10, 20, 50, 230],
        "what": ["run", "walk", "run", "walk"],
    }
).with_columns(pl.col("at").cast(pl.String))


@pytest.fixture
def register(monkeypatch):
    exports = []
    monkeypatch.setattr(known_exports, "all_exports", lambda: exports)
    return lambda name, signature, read: exports.append(Export(name, signature, read))


def table(frame, *columns, **settings):
    return [
        DeclaredTable(
            "gym", frame, columns, start="at", duration=pl.col("minutes") * MINUTE, step=HOUR, **settings
        )
    ]


MEANINGS = {
    "amount": (declare.amount("x", "n"), {"x": [20, 60, 0, 0, 230]}),
    "amount with gaps": (declare.amount("x", "n", gaps=True), {"x": [20, 60, NAN, NAN, 230]}),
    "events": (declare.events("x"), {"x": [2, 1, 0, 0, 1]}),
    "some events": (declare.events("x", pl.col("n") > 10), {"x": [1, 1, 0, 0, 1]}),
    "labelled events": (declare.events("x", "what"), {"x run": [1, 1, 0, 0, 0], "x walk": [1, 0, 0, 0, 1]}),
    "duration": (declare.duration("x"), {"x": [0.75, 0.25, 0, 0, 1]}),
    "labelled duration": (
        declare.duration("x", "what"),
        {"x run": [0.5, 0.25, 0, 0, 0], "x walk": [0.25, 0.25, 0, 0, 1]},
    ),
    "reading": (declare.reading("x", "n"), {"x": [15, 50, NAN, NAN, 230]}),
    "state": (declare.state("x", "n"), {"x": [12.5, 50, 50, 50, 230]}),
    "short state": (declare.state("x", "n", lasts=HOUR), {"x": [12.5, 50, NAN, NAN, 230]}),
    "flag state": (declare.state("x", pl.col("what") == "run"), {"x": [0.75, 1, 1, 1, 0]}),
    "labelled state": (declare.state("x", "what"), {"x": [0, 0, 0, 0, 1]}),
}


@pytest.mark.parametrize("meaning", MEANINGS)
def test_meanings_whole_and_line_by_line(meaning, register, tmp_path):
    column, expected = MEANINGS[meaning]
    register("Gym", TableColumns("at", "minutes"), lambda frame: table(frame, column))
    log = read_log(ROWS)
    assert list(samples.kinds(log)) == list(expected)
    np.testing.assert_allclose(log.timelines[0].values, list(expected.values()))
    chunks, messages = samples.run(LogStream(log.schema), ROWS.write_csv().splitlines(), (1,), tmp_path / "s")
    assert messages == []
    samples.assert_chunks(chunks, log)


def test_counters_positions_and_guesses(register):
    def read(frame):
        columns = [
            declare.counter("water", "m", "l"),
            *declare.position("lat", "lon"),
            declare.measurement("pulse", "p"),
            declare.guessed("calls", "p"),
        ]
        yield DeclaredTable("phone", frame, columns, start="time")

    register("Phone", TableColumns("m"), read)
    log = read_log(samples.phone().with_columns(m=3 * pl.int_range(pl.len()), p=pl.int_range(pl.len()) % 5))
    assert [(c.name, c.kind, c.unit) for c in log.schema.channels if c.unit not in ("km", "km/h")] == [
        ("water", "count", "l"),
        ("place", "place", ""),
        ("pulse", "measurement", ""),
        ("calls", "count", ""),
    ]
    assert set(samples.values(log, "water")[1:]) == {3}


@pytest.fixture
def three_exports(register, tmp_path):
    def declared(name):
        return lambda frame: table(
            frame, declare.amount(name, "n"), declare.context("title", "what"), utc=name == "b"
        )

    register("A", Head(rb"^GYM1\n"), lambda file: declared("a")(pl.read_csv(file.stream.read(), skip_rows=1)))
    register("B", SqliteTables("sets"), lambda db: declared("b")(pl.read_database("SELECT * FROM sets", db)))
    register("C", Head(rb'"sets"'), lambda file: declared("a")(pl.DataFrame(file.document["log"]["sets"])))
    paths = [tmp_path / name for name in ("one", "two #1.db", "three")]
    paths[0].write_text("GYM1\n" + ROWS.with_columns(pl.col("at") + "+02:00").write_csv())
    with closing(sqlite3.connect(paths[1])) as database, database:
        database.execute("CREATE TABLE sets (at, minutes, n, what)")
        database.executemany("INSERT INTO sets VALUES (?, ?, ?, ?)", ROWS.rows())
    paths[2].write_text(json.dumps({"log": {"sets": ROWS.to_dicts()}}))
    return paths


def test_exports_of_each_signature_join_on_time(three_exports, tmp_path):
    plain = pl.DataFrame({"time": samples.clock(7, 3600), "warmth": [1.5, 3, 2, 5, 4, 1, 2]})
    log = read_log([*three_exports, plain])
    assert list(samples.kinds(log)) == ["warmth", "A a", "b", "C a"]
    local = [20, 60, 0, 0, 230, NAN, NAN]
    np.testing.assert_allclose(log.timelines[0].values[1:], [local, np.roll(local, 2), local])
    assert log.timelines[0].clock[0].astype("M8[us]") == datetime(2024, 3, 4)
    assert len(log.timelines[0].context) == 12
    samples.assert_same(read_log([plain, *three_exports[::-1]], schema=log.schema), log)


def test_exports_on_a_cluster(three_exports):
    local = read_log(three_exports, ReadOptions(by="file"))
    whole, timelines = samples.Inline().read(three_exports, by="file")
    assert (whole.schema, whole.notes) == (local.schema, local.notes)
    for expected in local.timelines:
        np.testing.assert_array_equal(timelines[expected.entity].values, expected.values)
        assert_frame_equal(timelines[expected.entity].context, expected.context)


def test_context_is_streamed_and_pickled_but_never_saved(register, tmp_path):
    columns = declare.amount("x", "n"), declare.context("title", "what")
    register("Gym", TableColumns("at", "minutes"), lambda frame: table(frame, *columns))
    log, lines = read_log(ROWS), ROWS.write_ndjson().splitlines()
    [timeline] = log.timelines
    assert timeline.context["text"].to_list() == ROWS["what"].to_list()
    chunks, _ = samples.run(LogStream(log.schema), lines, (1,))
    assert_frame_equal(pl.concat(chunk.context for chunk in chunks), timeline.context)
    assert_frame_equal(pickle.loads(pickle.dumps(timeline)).context, timeline.context)
    stream = LogStream(log.schema)
    stream.feed(lines[:3])
    logmark.save(timeline, tmp_path / "timeline")
    logmark.save(stream, tmp_path / "stream")
    assert logmark.load(tmp_path / "timeline").context.is_empty()
    assert logmark.load(tmp_path / "stream").close()[0][0].context.is_empty()


def test_a_file_that_lacks_a_declared_column_is_refused(register):
    register("Gym", TableColumns("at"), lambda frame: table(frame, declare.amount("x", "absent")))
    with pytest.raises(InputError, match=r"frame 1.*absent"):
        read_log(ROWS)
