"""Oura's daily trends, as CSV. A night belongs to the export's own date, which is the day that it ends on."""

import re
from collections.abc import Iterator

import polars as pl

from logmark.logs.column_names import fold
from logmark.logs.exports import declare
from logmark.logs.exports.declare import DeclaredColumn
from logmark.logs.exports.export_protocol import DeclaredTable, Export
from logmark.logs.exports.signatures import TableColumns
from logmark.logs.timeline import DAY

# By a pattern of the column's folded name: its plain name, unit and divisor. Times are in seconds.
READINGS = {
    "sleep_score": ("sleep score", "", 1),
    "activity_score": ("activity score", "", 1),
    "readiness_score": ("readiness score", "", 1),
    "total_sleep_(duration|time)": ("sleep", "h", 3600),
    "total_bedtime": ("time in bed", "h", 3600),
    "awake_time": ("awake in bed", "min", 60),
    "rem_sleep_(duration|time)": ("REM sleep", "h", 3600),
    "light_sleep_(duration|time)": ("light sleep", "h", 3600),
    "deep_sleep_(duration|time)": ("deep sleep", "h", 3600),
    "sleep_latency": ("time to fall asleep", "min", 60),
    "sleep_efficiency": ("sleep efficiency", "%", 1),
    "restless_sleep": ("restless sleep", "", 1),
    "average_resting_heart_rate": ("resting heart rate", "bpm", 1),
    "lowest_resting_heart_rate": ("lowest heart rate", "bpm", 1),
    "average_hrv": ("heart rate variability", "ms", 1),
    r"temperature_deviation_\(°c\)": ("temperature deviation", "°C", 1),
    "respiratory_rate": ("respiratory rate", "per min", 1),
}
AMOUNTS = {
    "steps": ("steps", "", 1),
    "activity_burn": ("active energy", "kcal", 1),
    "inactive_time": ("inactive time", "h", 3600),
    "low_activity_time": ("light activity", "min", 60),
    "medium_activity_time": ("moderate activity", "min", 60),
    "high_activity_time": ("hard activity", "min", 60),
}
CLOCKS = {"bedtime_start": "bedtime", "bedtime_end": "wake time"}
# Goals, the ring's own state, and what Oura works out from the other columns.
HOUSEKEEPING = (
    r"date|logmark_line|.+_score|sleep_timing.*|temperature_trend_deviation|total_burn|target_calories"
    r"|equivalent_walking_distance|daily_movement|rest_time|non-wear_time|average_met|long_periods_of_inactivity"
)


def _days(frame: pl.DataFrame) -> Iterator[DeclaredTable]:
    columns = [column for name in frame.columns if (column := _declared(name))]
    yield DeclaredTable("days", frame, columns, start="date", step=DAY, group="ring")


def _declared(column: str) -> DeclaredColumn | None:
    key, numbers = fold(column), pl.col(column).cast(pl.Float64, strict=False)
    for pattern, (name, unit, divisor) in (READINGS | AMOUNTS).items():
        if re.fullmatch(pattern, key):
            if pattern in AMOUNTS:
                return declare.amount(name, numbers / divisor, unit, gaps=True)
            return declare.reading(name, numbers / divisor, unit)
    if key in CLOCKS:
        return declare.reading(CLOCKS[key], _hours(column, evening=key == "bedtime_start"), "h")
    return None if re.fullmatch(HOUSEKEEPING, key) else declare.guessed(column, column)


def _hours(column: str, evening: bool) -> pl.Expr:
    """On the wearer's clock. One in the morning is 25 for a bedtime, which makes it later than 23."""
    clock = pl.col(column).cast(pl.String).str.extract_groups(r"[T ](\d\d?):(\d\d)").struct
    hours = (
        clock.field("1").cast(pl.Float64, strict=False) + clock.field("2").cast(pl.Float64, strict=False) / 60
    )
    return (hours + 12) % 24 + 12 if evening else hours


EXPORTS = (
    Export("Oura", TableColumns("date", "Bedtime Start", "Bedtime End", "Sleep Score"), _days),
    Export("Oura", TableColumns("date", "Total Sleep Duration", "Average Resting Heart Rate"), _days),
    Export("Oura", TableColumns("date", "Activity Burn", "Activity Score"), _days),
)
