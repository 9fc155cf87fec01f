"""Continuous glucose monitors: the CSV files of Abbott's LibreView and of Dexcom Clarity."""

from collections.abc import Iterator

import polars as pl

from logmark._core.errors import InputError
from logmark.logs.exports import declare
from logmark.logs.exports.declare import DeclaredColumn
from logmark.logs.exports.export_protocol import DeclaredTable, Export
from logmark.logs.exports.health.text_table import TextTable, decimal, header_with, named, seconds
from logmark.logs.timeline import MINUTE

LIBRE_AMOUNTS = (
    ("rapid insulin", r"Rapid-Acting Insulin", "units"),
    ("long-acting insulin", r"Long-Acting Insulin", "units"),
    ("carbohydrates", r"Carbohydrates \(grams", "g"),
)
# Clarity writes Low and High for what lies beyond the sensor's range.
DEXCOM_RANGE = {"mg/dL": (40, 400), "mmol/L": (2.2, 22.2)}


def _column(frame: pl.DataFrame, pattern: str, what: str) -> str:
    if not (found := named(frame, pattern)):
        raise InputError(f"it has no column of {what}")
    return found[0]


def _unit(column: str) -> str:
    return "mmol/L" if "mmol" in column.lower() else "mg/dL"


def _tables(
    frame: pl.DataFrame, time: str, columns: list[DeclaredColumn], step: int
) -> Iterator[DeclaredTable]:
    """One table, so that all its rows settle whether the day or the month comes first."""
    columns = [each for each in columns if frame.select(each.values.is_not_null().any()).item()]
    if columns:
        yield DeclaredTable("glucose", frame, columns, start=time, step=step)


def _libre(frame: pl.DataFrame) -> Iterator[DeclaredTable]:
    """Scans repeat the sensor's history at the moments when its wearer looked, so they are left out."""
    time = _column(frame, "(Device|Meter) Timestamp", "times")
    historic = _column(frame, "Historic Glucose", "glucose")
    columns = [declare.measurement("glucose", decimal(historic), _unit(historic))]
    for name, pattern, unit in LIBRE_AMOUNTS:
        columns += [declare.amount(name, decimal(each), unit) for each in named(frame, pattern)[:1]]
    for name, pattern in (("finger-prick glucose", "Strip Glucose"), ("ketones", "Ketone")):
        columns += [declare.reading(name, decimal(each), _unit(each)) for each in named(frame, pattern)[:1]]
    columns += [declare.context("note", each) for each in named(frame, "Notes$")]
    yield from _tables(frame, time, columns, 15 * MINUTE)


def _dexcom(frame: pl.DataFrame) -> Iterator[DeclaredTable]:
    """The rows with no time hold the wearer's name and the thresholds of alerts."""
    time, glucose = _column(frame, "Timestamp", "times"), _column(frame, "Glucose Value", "glucose")
    event, unit = pl.col(_column(frame, "Event Type", "events")).str.to_lowercase(), _unit(glucose)
    subtype = pl.coalesce(*named(frame, "Event Subtype"), pl.lit(""))
    word, (low, high) = pl.coalesce(glucose, subtype).str.to_lowercase(), DEXCOM_RANGE[unit]
    level = pl.when(word == "low").then(low).when(word == "high").then(high).otherwise(decimal(glucose))
    columns = [
        declare.measurement("glucose", pl.when(event == "egv").then(level), unit),
        declare.reading("finger-prick glucose", pl.when(event == "calibration").then(level), unit),
        declare.context("note", pl.when(event == "health").then(subtype)),
    ]
    for each in named(frame, "Insulin Value")[:1]:
        long = subtype.str.contains("(?i)long")
        columns.append(declare.amount("rapid insulin", pl.when(~long).then(decimal(each)), "units"))
        columns.append(declare.amount("long-acting insulin", pl.when(long).then(decimal(each)), "units"))
    columns += [
        declare.amount("carbohydrates", decimal(each), "g") for each in named(frame, "Carb Value")[:1]
    ]
    for each in named(frame, "Duration")[:1]:
        columns.append(
            declare.amount("exercise", pl.when(event == "exercise").then(seconds(each) / 60), "min")
        )
    yield from _tables(frame.drop_nulls(time), time, columns, 5 * MINUTE)


LIBRE = header_with("(?:Device|Meter) Timestamp", "Record Type", "Historic Glucose")
DEXCOM = header_with(r"Timestamp \(YYYY", "Event Type", "Glucose Value")
EXPORTS = (Export("Libre", TextTable(LIBRE), _libre), Export("Dexcom", TextTable(DEXCOM), _dexcom))
