"""Home Assistant: the recorder's database since 2023.4, and the CSV of the History page.

https://www.home-assistant.io/docs/backend/database/ and https://data.home-assistant.io/docs/statistics/
"""

import json
import re
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from logmark.logs.exports import declare
from logmark.logs.exports.export_protocol import DeclaredTable, Export
from logmark.logs.exports.json_items import text_at
from logmark.logs.exports.signatures import SqliteTables, TableColumns
from logmark.logs.parsing.cell_values import floats
from logmark.logs.parsing.column_types import texts
from logmark.logs.resample.totals import restarts_near_zero, rises

NAME = "Home Assistant"
# Kinds of entity whose state is a time, a version or typed text.
HOUSEKEEPING = {"automation", "button", "conversation", "date", "datetime", "event", "image", "input_button"}
HOUSEKEEPING |= {"input_datetime", "input_text", "notify", "persistent_notification", "scene", "script"}
HOUSEKEEPING |= {"stt", "tag", "text", "time", "tts", "update"}
# Sensors of a phone or a car whose state is an address, a coordinate or the text of a message.
PRIVATE = r"geocoded_location|last_(removed_)?notification|latitude|longitude"
NO_STATE = ("unavailable", "unknown", "")
MOST_LABELS = 30
TIME_OR_POSITION = r"\d:\d\d|\d{4}-\d\d|\d\.\d{3}"
STATES = """SELECT CAST(last_updated_ts AS REAL), CAST(state AS TEXT) FROM states
WHERE metadata_id = ? AND last_updated_ts IS NOT NULL ORDER BY last_updated_ts"""
ATTRIBUTES = """SELECT CAST(shared_attrs AS TEXT) FROM states JOIN state_attributes USING (attributes_id)
WHERE metadata_id = ? AND state NOT IN ('unavailable', 'unknown') ORDER BY last_updated_ts DESC LIMIT 1"""
# A mean stands for the hour that it starts. A meter's state, or its sum, is from the end of that hour.
STATISTICS = """SELECT CAST(start_ts + 3600 * (mean IS NULL) AS REAL) AS time,
CAST(coalesce(mean, {meter}) AS TEXT)
FROM statistics JOIN statistics_meta ON statistics_meta.id = metadata_id
WHERE statistic_id = ? AND time < ? ORDER BY start_ts"""
UNITS = "SELECT CAST(statistic_id AS TEXT), CAST(unit_of_measurement AS TEXT) FROM statistics_meta"


def _database(database: sqlite3.Connection) -> Iterator[DeclaredTable]:
    """States are purged after ten days, so hourly statistics stand in for the time before them.

    A supplier's integration writes only statistics, and of those only the sum is sure to be a running total.
    """
    tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
    keys = dict(database.execute("SELECT CAST(entity_id AS TEXT), metadata_id FROM states_meta"))
    units = dict(database.execute(UNITS)) if "statistics" in tables else {}
    for entity in sorted(filter(None, keys | units)):
        rows = database.execute(STATES, (keys.get(entity),)).fetchall()
        attributes = {"unit_of_measurement": units.get(entity)}
        if entity in units:
            query = STATISTICS.format(meter="state" if rows else "sum")
            rows[:0] = database.execute(query, (entity, rows[0][0] if rows else 1e18))
        if "state_attributes" in tables:
            with suppress(TypeError, ValueError, RecursionError):
                attributes = json.loads(database.execute(ATTRIBUTES, (keys.get(entity),)).fetchone()[0])
        frame = pl.DataFrame(rows, {"time": pl.Float64, "state": pl.String}, orient="row")
        yield from _entity(entity, frame, attributes, "s")


def _history(frame: pl.DataFrame) -> Iterator[DeclaredTable]:
    frame = frame.with_columns(texts(frame["entity_id"]), texts(frame["state"]), time="last_changed")
    for (entity,), rows in frame.group_by("entity_id", maintain_order=True):
        yield from _entity(entity or "", rows.drop("entity_id", "last_changed").sort("time"), None, None)


def _entity(entity: str, frame: pl.DataFrame, attributes: Any, times: str | None) -> Iterator[DeclaredTable]:
    domain, _, name = entity.replace(":", ".").partition(".")
    if not entity or domain in HOUSEKEEPING or re.search(PRIVATE, name):
        return
    states = frame["state"].replace(NO_STATE, None)
    numbers = pl.select(declare.number(pl.lit(states))).to_series()
    unit = text_at(attributes, "unit_of_measurement") or ""
    group, kind = name.partition("_")[0] or domain, text_at(attributes, "state_class")
    table = partial(DeclaredTable, entity, time_format=times, utc=True, group=group)
    title = name if domain.endswith("sensor") else f"{name} {domain}"
    if numbers.is_finite().sum() > states.count() / 2:
        frame = frame.with_columns(state=numbers)
        if kind == "total_increasing" or (kind != "measurement" and _is_meter(numbers)):
            rise = declare.titled(
                declare.amount(entity, "rise", unit), title if unit else f"units of {title}"
            )
            yield table(_rises(frame), [rise], start="since", end="time")
        else:
            yield table(frame, [declare.titled(declare.state(entity, "state", unit), title)], start="time")
    elif states.n_unique() <= MOST_LABELS and not states.str.contains(TIME_OR_POSITION).any():
        state = declare.titled(declare.state(entity, "state"), title)
        yield table(frame.with_columns(state=states), [state], start="time")


def _rises(frame: pl.DataFrame) -> pl.DataFrame:
    """A meter is written only when it moves, so each rise is an amount for the time since the last."""
    rows, change = rises(np.arange(len(frame)), floats(frame["state"]), "returning")
    times = frame["time"].gather(rows)
    return pl.DataFrame({"since": times[:-1], "time": times[1:], "rise": np.nan_to_num(change)})


def _is_meter(numbers: pl.Series) -> bool:
    """Whether it moves as a meter does: up, but for a rare fall to near zero."""
    numbers = numbers.drop_nulls().drop_nans()
    ups, falls = (numbers.diff() > 0).sum(), numbers.diff() < 0
    resets = numbers < numbers.shift() / 2
    rising = ups >= 20 and falls.sum() <= ups / 5 and (falls & ~resets).sum() <= ups / 100
    return bool(rising) and restarts_near_zero(floats(numbers))


EXPORTS = (
    Export(NAME, SqliteTables("states", "states_meta"), _database),
    Export(NAME, TableColumns("entity_id", "state", "last_changed"), _history),
)
