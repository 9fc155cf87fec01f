"""Oura's daily trends, and the tables of its account export, whose columns are named as in its API.

A night belongs to the export's own date, which is the day that it ends on.
"""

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
    "total_bedtime|time_in_bed": ("time in bed", "h", 3600),
    "awake_time": ("awake in bed", "min", 60),
    "rem_sleep_(duration|time)": ("REM sleep", "h", 3600),
    "light_sleep_(duration|time)": ("light sleep", "h", 3600),
    "deep_sleep_(duration|time)": ("deep sleep", "h", 3600),
    "(sleep_)?latency": ("time to fall asleep", "min", 60),
    "(sleep_)?efficiency": ("sleep efficiency", "%", 1),
    "restless_sleep": ("restless sleep", "", 1),
    "average_(resting_)?heart_rate": ("resting heart rate", "bpm", 1),
    "lowest_(resting_)?heart_rate": ("lowest heart rate", "bpm", 1),
    "average_hrv": ("heart rate variability", "ms", 1),
    r"temperature_deviation(_\(°c\))?": ("temperature deviation", "°C", 1),
    "respiratory_rate|average_breath": ("respiratory rate", "per min", 1),
}
AMOUNTS = {
    "steps": ("steps", "", 1),
    "activity_burn|active_calories": ("active energy", "kcal", 1),
    "inactive_time|sedentary_time": ("inactive time", "h", 3600),
    "low_activity_time": ("light activity", "min", 60),
    "medium_activity_time": ("moderate activity", "min", 60),
    "high_activity_time": ("hard activity", "min", 60),
}
ACTIVITY = r"(inactive|rest|non-wear|(low|medium|high)_activity)_time"
CLOCKS = {"bedtime_start": "bedtime", "bedtime_end": "wake time"}
# Goals, the ring's own state, and what Oura works out from the other columns.
HOUSEKEEPING = (
    r"date|logmark_line|.+_score|sleep_timing.*|temperature_trend_deviation|total_burn|target_calories"
    r"|equivalent_walking_distance|daily_movement|rest_time|non-wear_time|average_met|long_periods_of_inactivity"
)


def _days(frame: pl.DataFrame) -> Iterator[DeclaredTable]:
    """Columns that the user added are kept."""
    frame = _activity_in_seconds(frame)
    columns = [
        _declared(name) or declare.guessed(name, name)
        for name in frame.columns
        if _declared(name) or not re.fullmatch(HOUSEKEEPING, fold(name))
    ]
    yield DeclaredTable("days", frame, columns, start="date", step=DAY, group="ring")


def _activity_in_seconds(frame: pl.DataFrame) -> pl.DataFrame:
    """Older trends have minutes under the same names. In seconds, these times are whole minutes too."""
    times = [declare.number(name).alias(name) for name in frame.columns if re.fullmatch(ACTIVITY, fold(name))]
    values = pl.concat(frame.select(times)).fill_nan(None) if times else pl.Series(dtype=pl.Float64)
    in_minutes = (values <= 25 * 60).all() and (values % 60 != 0).any()
    return frame.with_columns(each * 60 for each in times) if in_minutes else frame


def _account_table(name: str, frame: pl.DataFrame) -> Iterator[DeclaredTable]:
    columns = [column for each in frame.columns if (column := _declared(each))]
    yield DeclaredTable(name, frame, columns, start="day", step=DAY, group="ring")


def _nights(frame: pl.DataFrame) -> Iterator[DeclaredTable]:
    """Naps, and sleeps that the wearer deleted, have rows too. Each day's longest `long_sleep` counts."""
    if "type" in frame.columns:
        frame = frame.filter(pl.col("type").cast(pl.String).fill_null("long_sleep") == "long_sleep")
    longest = declare.number("total_sleep_duration").fill_null(-1).rank("ordinal", descending=True) == 1
    return _account_table("nights", frame.filter(longest.over("day")))


def _scores(frame: pl.DataFrame) -> Iterator[DeclaredTable]:
    kinds = {"steps": "activity", "temperature_deviation": "readiness"}
    kind = next((kind for column, kind in kinds.items() if column in frame.columns), "sleep")
    return _account_table(kind, frame.rename({"score": f"{kind} score"}))


def _declared(column: str) -> DeclaredColumn | None:
    key, numbers = fold(column), declare.number(column)
    for pattern, (name, unit, divisor) in (READINGS | AMOUNTS).items():
        if re.fullmatch(pattern, key):
            if pattern in AMOUNTS:
                return declare.amount(name, numbers / divisor, unit, gaps=True)
            return declare.reading(name, numbers / divisor, unit)
    if key in CLOCKS:
        return declare.reading(CLOCKS[key], _hours(column, evening=key == "bedtime_start"), "h")
    return None


def _hours(column: str, evening: bool) -> pl.Expr:
    """On the wearer's clock. One in the morning is 25 for a bedtime, which makes it later than 23."""
    clock = pl.col(column).cast(pl.String).str.extract_groups(r"[T ](\d\d?):(\d\d)").struct
    hours = (
        clock.field("1").cast(pl.Float64, strict=False) + clock.field("2").cast(pl.Float64, strict=False) / 60
    )
    return declare.number(column, (hours + 12) % 24 + 12 if evening else hours)


EXPORTS = (
    Export("Oura", TableColumns("date", "Bedtime Start", "Bedtime End", "Sleep Score"), _days),
    Export("Oura", TableColumns("date", "Total Sleep Duration", "Average Resting Heart Rate"), _days),
    Export("Oura", TableColumns("date", "Activity Burn", "Activity Score"), _days),
    Export("Oura", TableColumns("day", "bedtime_start", "total_sleep_duration", "average_hrv"), _nights),
    Export("Oura", TableColumns("day", "score", "contributors", "timestamp"), _scores),
)
