"""Apple Health's export.xml. A record's type says whether it adds up, is a reading, or is an event.

https://developer.apple.com/documentation/healthkit/data-types
"""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from logmark.logs.exports import declare
from logmark.logs.exports.declare import DeclaredColumn
from logmark.logs.exports.export_protocol import DeclaredTable, Export
from logmark.logs.exports.health.apple_records import WORKOUT, records_by_type
from logmark.logs.exports.health.overlapping_sources import counted_once
from logmark.logs.exports.signatures import Head
from logmark.logs.formats.open_file import OpenFile
from logmark.logs.timeline import DAY, HOUR

MOST_RANKS = 20  # of sources of one type; any more share the last
# The quantities that HealthKit calls cumulative.
AMOUNTS = (
    r"Distance|Dietary|NumberOf|(Step|Push|SwimmingStroke)Count|(Active|Basal)EnergyBurned|FlightsClimbed"
    r"|Apple(Exercise|Move|Stand)Time|TimeInDaylight|InhalerUsage|InsulinDelivery|NikeFuel"
)
# What a device records by itself whenever it is worn or carried. The rest depends on what someone does.
CONTINUOUS = (
    r"StepCount|DistanceWalkingRunning|(Active|Basal)EnergyBurned|(Resting)?HeartRate$|Sleep|BloodGlucose"
)
GROUPS = {
    "food": r"Dietary|Alcohol",
    "sleep": r"Sleep",
    "heart": r"Heart|BloodPressure|VO2|Atrial|Cardio",
    "breathing": r"Respiratory|Oxygen|Inhaler|Expiratory",
    "body": r"Body|Height|Waist|Glucose|Insulin",
    "sound": r"Audio|Sound",
    "gait": r"^(Walking|Running|Stair|SixMinute|AppleWalking)",
    "activity": AMOUNTS + r"|Workout|Stand|Effort|Cycling",
}
NAMES = {
    "StepCount": "steps",
    "DistanceWalkingRunning": "distance on foot",
    "ActiveEnergyBurned": "active energy",
    "BasalEnergyBurned": "resting energy",
    "BodyMass": "weight",
    "HeartRateVariabilitySDNN": "heart rate variability",
    "VO2Max": "VO2 max",
}
UNITS = {"count": "", "count/min": "per min", "Cal": "kcal", "degC": "°C", "degF": "°F", "dBASPL": "dB"}
SLEEP = {"asleep": "Asleep", "in bed": "InBed"}
STAGES = {"deep sleep": "AsleepDeep", "REM sleep": "AsleepREM"}
LABEL = pl.col("label").cast(pl.String)


def _tables(file: OpenFile) -> Iterator[DeclaredTable]:
    parts = records_by_type(file)
    units = Counter(identifier for identifier, _ in parts)
    for identifier, unit in sorted(parts):
        rows = pl.concat(parts.pop((identifier, unit)), rechunk=True)
        kind = re.sub(r"^HK\w+?TypeIdentifier", "", identifier)
        unit = UNITS.get(unit, re.sub("&lt;.*&gt;", "", unit))  # mmol/L comes with a molar mass
        name = _plain(kind) + (f" in {unit}" if units[identifier] > 1 and unit else "")
        if kind == "SleepAnalysis":
            yield from _sleep(name, rows, SLEEP)
            # Sleep that no device graded says nothing of the stages.
            yield from _sleep("sleep stages", rows.filter(LABEL.str.contains("Core|Deep|REM")), STAGES)
        elif not identifier.startswith("HKQuantity"):
            known = identifier.startswith("HKCategory") or identifier == WORKOUT  # the rest are settings
            if known:
                yield _table(name, kind, rows, _happenings(name, kind, rows))
        elif re.match(AMOUNTS, kind):
            rows = _without_overlaps(_over_their_days(rows))
            yield _table(name, kind, rows, [declare.amount(name, "value", unit)])
        else:
            value = pl.col("value") * (100 if unit == "%" else 1)  # 97% is written as 0.97
            yield _table(name, kind, rows, [declare.reading(name, value, unit)], spans=False)


def _table(
    name: str, kind: str, rows: pl.DataFrame, columns: list[DeclaredColumn], spans: bool = True
) -> DeclaredTable:
    used = {each for column in columns for each in column.values.meta.root_names()}
    return DeclaredTable(
        name,
        rows.select("start", "offset", *["length"] * spans, *sorted(used)),
        columns if re.match(CONTINUOUS, kind) else list(map(declare.occasional, columns)),
        start="start",
        duration="length" if spans else None,
        offset="offset",
        step=HOUR,
        group=next((group for group, pattern in GROUPS.items() if re.search(pattern, kind)), "health"),
    )


def _plain(kind: str) -> str:
    words = re.findall(r"[A-Z]+\d*(?![a-z])|[A-Z]?[a-z]+|\d+", kind.removeprefix("Apple"))
    return NAMES.get(kind) or " ".join(word if word.isupper() else word.lower() for word in words) or "record"


def _sleep(name: str, rows: pl.DataFrame, words: dict[str, str]) -> Iterator[DeclaredTable]:
    """Time that two sources both cover counts once in a duration."""
    which = {stage: LABEL.str.contains(word) for stage, word in words.items()}
    if columns := [declare.duration(*each) for each in which.items() if rows.select(each[1].any()).item()]:
        yield _table(name, "Sleep", rows, columns)


def _happenings(name: str, kind: str, rows: pl.DataFrame) -> list[DeclaredColumn]:
    if kind == WORKOUT:
        labels = rows["label"].unique().drop_nulls()
        titles = {label: _plain(label.removeprefix("HKWorkoutActivityType")) for label in labels}
        return [declare.duration(name), declare.context("activity", LABEL.replace(titles))]
    if kind == "MindfulSession":
        return [declare.duration(name)]
    return [declare.events(name, ~LABEL.fill_null("").str.contains("(Idle|NotPresent|None)$"))]


def _over_their_days(rows: pl.DataFrame) -> pl.DataFrame:
    """Some apps write a day's total at its last second. The export's one offset may shift that by hours."""
    start = pl.col("start")
    last_second = (pl.col("length") == 0) & (start.dt.minute() == 59) & (start.dt.second() == 59)
    if not rows.select(last_second.any()).item():
        return rows
    days_apart = start.filter(last_second).sort().diff().median() >= timedelta(hours=23)
    daily = last_second & ((last_second.mean() > 0.1) & days_apart).over("source")
    return rows.with_columns(
        start=pl.when(daily).then(start - timedelta(seconds=86_399)).otherwise(start),
        length=pl.when(daily).then(DAY).otherwise("length"),
    )


def _without_overlaps(rows: pl.DataFrame) -> pl.DataFrame:
    """A watch comes before a phone, and that before other sources; then the one with the shorter rows."""
    rows = rows.with_columns(instant=pl.col("start").dt.epoch("us") - pl.col("offset")).sort("instant")
    copy = ~pl.struct("source", "instant", "length", "value").is_first_distinct() & (pl.col("length") > 0)
    rows = rows.filter(~copy)
    sources = rows.group_by("source").agg(pl.col("device", "length").median())
    order = sources.sort("device", "length", "source")["source"]
    ranks = rows["source"].replace_strict(order, range(len(order))).clip(upper_bound=MOST_RANKS)
    starts, lengths, values = (rows[name].to_numpy() for name in ("instant", "length", "value"))
    return rows.with_columns(value=counted_once(starts, lengths, values, ranks.to_numpy()))


EXPORTS = (Export("Apple Health", Head(rb"\A[^<\w]*(<\?xml[^>]*>\s*)?<(!DOCTYPE )?HealthData\b"), _tables),)
