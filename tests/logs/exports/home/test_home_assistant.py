"""A made-up recorder database and history."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import numpy as np
import pytest

from logmark.logs import ReadOptions, read_log
from tests.logs.exports.checks import channel, total

START, HOURLY = 1709510400, ReadOptions(step="1h")
STATES = {
    "sensor.hall_temperature": [(900 * n, 20 + n % 4) for n in range(400)] + [(360_000, "unavailable")],
    "sensor.energy": [(900 * n, 100 + n + n // 7) for n in range(400)],
    "binary_sensor.door": [(7200 * n + s, on) for n in range(50) for s, on in ((0, "on"), (1800, "off"))],
    "sensor.phone_last_notification": [(3600 * n, f"private {n % 3}") for n in range(100)],
    "sensor.car_latitude": [(3600 * n, 48.85 + n % 3) for n in range(100)],
    "input_text.note": [(3600 * n, f"private {n % 3}") for n in range(100)],
}
TABLES = """
CREATE TABLE states_meta (metadata_id INTEGER PRIMARY KEY, entity_id);
CREATE TABLE states (state TEXT, last_updated_ts REAL, metadata_id, attributes_id);
CREATE TABLE state_attributes (attributes_id INTEGER PRIMARY KEY, shared_attrs);
CREATE TABLE statistics_meta (id INTEGER PRIMARY KEY, statistic_id, unit_of_measurement);
CREATE TABLE statistics (id INTEGER PRIMARY KEY, metadata_id, start_ts REAL, mean REAL, state REAL, sum REAL);
INSERT INTO statistics_meta VALUES (7, 'sensor.hall_temperature', '°C'), (8, 'sensor.energy', 'kWh');
"""


@pytest.fixture
def recorder(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "home.db")) as database, database:
        database.executescript(TABLES)
        for key, (entity, states) in enumerate(STATES.items()):
            database.execute("INSERT INTO states_meta VALUES (?, ?)", (key, entity))
            rows = [(state, START + second, key, key) for second, state in states]
            database.executemany("INSERT INTO states VALUES (?, ?, ?, ?)", rows)
        attributes = {"state_class": "total_increasing", "unit_of_measurement": "kWh"}
        database.execute("INSERT INTO state_attributes VALUES (1, ?)", (json.dumps(attributes),))
    return path


def check(log):
    assert {each.name for each in log.schema.channels} == set(list(STATES)[:3])
    assert total(log, "sensor.energy") == pytest.approx(399 + 399 // 7)
    np.testing.assert_allclose(channel(log, "sensor.hall_temperature")[:100], 21.5)
    np.testing.assert_allclose(channel(log, "binary_sensor.door")[:98], [0.5, 0] * 49)


def test_the_database(recorder):
    check(log := read_log(recorder, HOURLY))
    assert [each.unit for each in log.schema.channels if each.name == "sensor.energy"] == ["kWh"]


def test_the_history(tmp_path):
    lines = [
        f"{entity},{state},{datetime.fromtimestamp(START + second, UTC):%Y-%m-%dT%H:%M:%S}.000Z"
        for entity, states in STATES.items()
        for second, state in states
    ]
    (path := tmp_path / "history.csv").write_text("\n".join(["entity_id,state,last_changed", *lines]))
    check(read_log(path, HOURLY))


def test_statistics_stand_in_for_purged_states(recorder):
    with closing(sqlite3.connect(recorder)) as database, database:
        for hour in range(-48, 50):
            rows = [
                (7, START + 3600 * hour, 15, None, None),
                (8, START + 3600 * hour, None, 101 + hour, 48 + hour),
            ]
            database.executemany("INSERT INTO statistics VALUES (NULL, ?, ?, ?, ?, ?)", rows)
    log = read_log(recorder, HOURLY)
    np.testing.assert_allclose(channel(log, "sensor.hall_temperature")[:148], [15] * 48 + [21.5] * 100)
    assert total(log, "sensor.energy") == pytest.approx(47 + 399 + 399 // 7)


def test_a_suppliers_statistics_need_no_states(recorder):
    with closing(sqlite3.connect(recorder)) as database, database:
        database.execute("INSERT INTO statistics_meta VALUES (9, 'supplier:gas', 'm³')")
        rows = [(START + 3600 * hour, hour % 2, 2 * hour + hour % 2) for hour in range(51)]
        database.executemany("INSERT INTO statistics VALUES (NULL, 9, ?, NULL, ?, ?)", rows)
    log = read_log(recorder, HOURLY)
    assert total(log, "supplier:gas") == pytest.approx(100)
    assert log.schema.channels[-1].unit == "m³"


def test_a_named_table_is_read_as_it_is(recorder):
    options = ReadOptions(table="states", time="last_updated_ts", channel="metadata_id", value="state")
    assert "Home Assistant" not in read_log(recorder, options).notes[0]


def test_a_meter_keeps_its_total_through_nights_dropouts_and_a_reset(tmp_path):
    rng = np.random.default_rng(0)
    seconds = [day * 86_400 + s for day in range(4) for s in np.sort(rng.choice(28_800, 100, replace=False))]
    levels = [*range(1000, 1050), 0, *range(1051, 1100), 900, *range(1101, 1200), *range(1, 201)]
    lines = [
        f"sensor.solar,{level},{datetime.fromtimestamp(START + int(second), UTC):%Y-%m-%dT%H:%M:%S}Z"
        for second, level in zip(seconds, levels, strict=True)
    ]
    (path := tmp_path / "history.csv").write_text("\n".join(["entity_id,state,last_changed", *lines]))
    assert channel(read_log(path, HOURLY), "sensor.solar").sum() == pytest.approx(399)


def with_statistics(path, sums, states, **attributes):
    """For the meter, from two days before its states begin."""
    with closing(sqlite3.connect(path)) as database, database:
        rows = [(START + 3600 * (at - 48), *each) for at, each in enumerate(zip(states, sums, strict=True))]
        database.executemany("INSERT INTO statistics VALUES (NULL, 8, ?, NULL, ?, ?)", rows)
        attributes = {"state_class": "total_increasing", "unit_of_measurement": "kWh"} | attributes
        database.execute("UPDATE state_attributes SET shared_attrs = ?", (json.dumps(attributes),))
    return read_log(path, HOURLY)


def test_statistics_keep_their_own_unit_when_the_states_are_shown_in_another(recorder):
    sums = [0.004 * hour + 0.001 * (hour % 2) for hour in range(147)]
    log = with_statistics(recorder, sums, sums, unit_of_measurement="Wh")
    assert total(log, "sensor.energy") == pytest.approx(0.584)
    assert [each.unit for each in log.schema.channels if each.name == "sensor.energy"] == ["kWh"]


def test_a_meter_that_is_reset_each_hour_has_its_sum(recorder):
    used = [100 - hour % 3 for hour in range(46)] + [100]
    log = with_statistics(recorder, np.cumsum(used).tolist(), used)
    assert total(log, "sensor.energy") == pytest.approx(sum(used[1:]) + 399 + 399 // 7)


def test_a_net_meter_may_run_backwards(recorder):
    used = [0, *[2, -3, 1, -1] * 30]
    log = with_statistics(recorder, *[np.cumsum(used).tolist()] * 2, state_class="total")
    np.testing.assert_allclose(channel(log, "sensor.energy")[:120], used[1:])


def test_states_in_an_earlier_unit_are_not_mixed_in(recorder):
    with closing(sqlite3.connect(recorder)) as database, database:
        for key, unit in ((0, "°C"), (9, "°F")):
            attributes = json.dumps({"unit_of_measurement": unit})
            database.execute("INSERT INTO state_attributes VALUES (?, ?)", (key, attributes))
        query = (
            "UPDATE states SET state = 70, attributes_id = 9 WHERE metadata_id = 0 AND last_updated_ts < ?"
        )
        database.execute(query, (START + 36_000,))
    temperature = channel(read_log(recorder, HOURLY), "sensor.hall_temperature")
    np.testing.assert_allclose(temperature[:100], [np.nan] * 10 + [21.5] * 90)
