"""Apple Health's export.xml. A record's type says whether it adds up, is a reading, or is an event.

https://developer.apple.com/documentation/healthkit/data-types
"""

import re
from collections import Counter
from collections.abc import Iterator

import polars as pl

from logmark.logs.exports import declare
from logmark.logs.exports.declare import DeclaredColumn
from logmark.logs.exports.export_protocol import DeclaredTable, Export
from logmark.logs.exports.health.apple_records import WORKOUT, records_by_type
from logmark.logs.exports.health.overlapping_sources import counted_once
from logmark.logs.exports.signatures import Head
from logmark.logs.formats.open_file import OpenFile
from logmark.logs.timeline import HOUR

MOST_RANKS = 20  # of sources of one type; any more share the last
# The quantities that HealthKit calls cumulative.
AMOUNTS = (
    r"Distance|Dietary|NumberOf|(Step|Push|SwimmingStroke)Count|(Active|Basal)EnergyBurned|FlightsClimbed"
    r"|Apple(Exercise|Move|Stand)Time|TimeInDaylight|InhalerUsage|InsulinDelivery|NikeFuel"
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
SLEEP = {"asleep": "Asleep", "deep sleep": "AsleepDeep", "REM sleep": "AsleepREM", "in bed": "InBed"}
LABEL = pl.col("label").cast(pl.String)


def _tables(file: OpenFile) -> Iterator[DeclaredTable]:
    parts = records_by_type(file)
    units = Counter(identifier for identifier, _ in parts)
    for identifier, unit in sorted(parts):
        rows = pl.concat(parts.pop((identifier, unit)), rechunk=True)
        kind = re.sub(r"^HK\w+?TypeIdentifier", "", identifier)
        unit = UNITS.get(unit, re.sub("&lt;.*&gt;", "", unit))  # mmol/L comes with a molar mass
        name = _plain(kind) + (f" in {unit}" if units[identifier] > 1 and unit else "")
        if not identifier.startswith("HKQuantity"):
            known = identifier.startswith("HKCategory") or identifier == WORKOUT  # the rest are settings
            if known and (columns := _happenings(name, kind, rows)):
                yield _table(name, kind, rows, columns)
        elif re.match(AMOUNTS, kind):
            yield _table(name, kind, _without_overlaps(rows), [declare.amount(name, "value", unit)])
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
        columns,
        start="start",
        duration="length" if spans else None,
        offset="offset",
        step=HOUR,
        group=next((group for group, pattern in GROUPS.items() if re.search(pattern, kind)), "health"),
    )


def _plain(kind: str) -> str:
    words = re.findall(r"[A-Z]+\d*(?![a-z])|[A-Z]?[a-z]+|\d+", kind.removeprefix("Apple"))
    return NAMES.get(kind) or " ".join(word if word.isupper() else word.lower() for word in words) or "record"


def _happenings(name: str, kind: str, rows: pl.DataFrame) -> list[DeclaredColumn]:
    """Time that two sources both cover counts once in a duration."""
    labels = rows["label"].unique().drop_nulls().to_list()
    if kind == WORKOUT:
        titles = {label: _plain(label.removeprefix("HKWorkoutActivityType")) for label in labels}
        return [declare.duration(name), declare.context("activity", LABEL.replace(titles))]
    if kind == "SleepAnalysis":
        stages = {stage: word for stage, word in SLEEP.items() if any(word in label for label in labels)}
        return [declare.duration(stage, LABEL.str.contains(word)) for stage, word in stages.items()]
    if kind == "MindfulSession":
        return [declare.duration(name)]
    return [declare.events(name, ~LABEL.fill_null("").str.contains("(Idle|NotPresent|None)$"))]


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
