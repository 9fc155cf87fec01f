"""Home Assistant: the recorder's database since 2023.4, and the CSV of the History page.

https://www.home-assistant.io/docs/backend/database/ and https://data.home-assistant.io/docs/statistics/
"""

import re
import sqlite3
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from logmark.logs.exports import declare
from logmark.logs.exports.export_protocol import DeclaredTable, Export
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
STATES = """SELECT CAST(last_updated_ts AS REAL), CAST(state AS TEXT), {attributes} FROM states
WHERE metadata_id = ? AND last_updated_ts IS NOT NULL ORDER BY last_updated_ts"""
ATTRIBUTES = """SELECT attributes_id, CAST(json_extract(shared_attrs, '$.unit_of_measurement') AS TEXT),
CAST(json_extract(shared_attrs, '$.state_class') AS TEXT) FROM state_attributes
WHERE (instr(shared_attrs, 'unit_of_measurement') OR instr(shared_attrs, 'state_class'))
AND json_valid(shared_attrs)"""
STATISTICS = """SELECT CAST(start_ts AS REAL), CAST(mean AS REAL), CAST(state AS REAL), CAST(sum AS REAL)
FROM statistics JOIN statistics_meta ON statistics_meta.id = metadata_id
WHERE statistic_id = ? AND start_ts IS NOT NULL ORDER BY start_ts"""
UNITS = "SELECT CAST(statistic_id AS TEXT), CAST(unit_of_measurement AS TEXT) FROM statistics_meta"
STATE_COLUMNS = {"time": pl.Float64, "state": pl.String, "attributes": pl.Int64}
ATTRIBUTE_COLUMNS = {"attributes": pl.Int64, "unit": pl.String, "kind": pl.String}
STATISTIC_COLUMNS = dict.fromkeys(("time", "mean", "state", "sum"), pl.Float64)
RISING, SUM = "total_increasing", "sum"  # a meter that may be reset, and a total that may also fall


def _database(database: sqlite3.Connection) -> Iterator[DeclaredTable]:
    """States are in the unit that was shown at the time, while statistics stay in their first unit.

    So where the units differ, only the statistics are read. So too for a total that may fall, or that a
    supplier's integration imports, since only its `sum` tells a fall from a reset.
    """

    def rows(columns: Any, query: str, *arguments: Any) -> pl.DataFrame:
        return pl.DataFrame(database.execute(query, arguments).fetchall(), columns, orient="row")

    tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
    keys = dict(database.execute("SELECT CAST(entity_id AS TEXT), metadata_id FROM states_meta"))
    units = dict(database.execute(UNITS)) if "statistics" in tables else {}
    described = "state_attributes" in tables
    attributes = rows(ATTRIBUTE_COLUMNS, ATTRIBUTES) if described else pl.DataFrame(schema=ATTRIBUTE_COLUMNS)
    query = STATES.format(attributes="CAST(attributes_id AS INTEGER)" if described else "NULL")
    for entity in sorted(filter(None, keys | units)):
        states = rows(STATE_COLUMNS, query, keys.get(entity))
        states = states.join(attributes, "attributes", "left", maintain_order="left")
        known = states.filter(~pl.col("state").is_in(NO_STATE))
        unit, kind = (known[name].drop_nulls().last() for name in ("unit", "kind"))
        changed = known.filter(pl.col("unit") != pl.lit(unit, pl.String))["time"]
        states = states.filter(pl.col("time") > changed[-1]) if len(changed) else states
        frame = states.select("time", "state")
        if entity in units and len(hours := rows(STATISTIC_COLUMNS, STATISTICS, entity)):
            summed = hours["sum"].count() > hours["mean"].count()
            if unit not in (None, units[entity]) or (summed and kind != RISING):
                frame, kind = frame.clear(), SUM if summed else "measurement"
            frame, unit = _after_statistics(hours, frame, summed), units[entity]
        yield from _entity(entity, frame, "s", str(unit or units.get(entity) or ""), str(kind))


def _after_statistics(hours: pl.DataFrame, states: pl.DataFrame, summed: bool) -> pl.DataFrame:
    """States are purged after ten days, so hourly statistics stand in for the time before them.

    A mean stands for the hour that it starts. A sum is from its end, and runs on through the meter's resets.
    """
    hours = hours.with_columns(pl.col("time") + 3600 * summed)
    value = pl.col("sum" if summed else "mean")
    if len(states):
        hours = hours.filter(pl.col("time") < states["time"][0])
        if summed:  # so that it ends at the meter's own reading
            value += (pl.col("state") - value).drop_nulls().last()
    return pl.concat([hours.select("time", state=value.cast(pl.String)), states])


def _history(frame: pl.DataFrame) -> Iterator[DeclaredTable]:
    frame = frame.with_columns(texts(frame["entity_id"]), texts(frame["state"]), time="last_changed")
    for (entity,), rows in frame.group_by("entity_id", maintain_order=True):
        yield from _entity(entity or "", rows.drop("entity_id", "last_changed").sort("time"), None)


def _entity(
    entity: str, frame: pl.DataFrame, times: str | None, unit: str = "", kind: str = ""
) -> Iterator[DeclaredTable]:
    domain, _, name = entity.replace(":", ".").partition(".")
    if not entity or domain in HOUSEKEEPING or re.search(PRIVATE, name):
        return
    states = frame["state"].replace(NO_STATE, None)
    numbers = pl.select(declare.number(pl.lit(states))).to_series()
    group = name.partition("_")[0] or domain
    table = partial(DeclaredTable, entity, time_format=times, utc=True, group=group)
    title = name if domain.endswith("sensor") else f"{name} {domain}"
    if numbers.is_finite().sum() > states.count() / 2:
        frame = frame.with_columns(state=numbers)
        if kind in (RISING, SUM) or (kind != "measurement" and _is_meter(numbers)):
            rise = declare.titled(
                declare.amount(entity, "rise", unit), title if unit else f"units of {title}"
            )
            yield table(_rises(frame, kind == SUM), [rise], start="since", end="time")
        else:
            yield table(frame, [declare.titled(declare.state(entity, "state", unit), title)], start="time")
    elif states.n_unique() <= MOST_LABELS and not states.str.contains(TIME_OR_POSITION).any():
        state = declare.titled(declare.state(entity, "state"), title)
        yield table(frame.with_columns(state=states), [state], start="time")


def _rises(frame: pl.DataFrame, may_fall: bool) -> pl.DataFrame:
    """A meter is written only when it moves, so each rise is an amount for the time since the last."""
    totals = floats(frame["state"])
    rows = np.flatnonzero(~np.isnan(totals))
    rows, change = (rows, np.diff(totals[rows])) if may_fall else rises(rows, totals[rows], "returning")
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
