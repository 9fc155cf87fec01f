"""Continuous glucose monitors: the CSV files of Abbott's LibreView and of Dexcom Clarity."""

from collections.abc import Iterator

import polars as pl

from logmark._core.errors import InputError
from logmark.logs.exports import declare
from logmark.logs.exports.declare import DeclaredColumn
from logmark.logs.exports.export_protocol import DeclaredTable, Export
from logmark.logs.exports.health.text_table import TextTable, decimal, header_with, named, seconds, translated
from logmark.logs.timeline import MINUTE

LIBRE_TIME = r"(?:(?:Device|Meter) Timestamp|Time\b)"  # the last is from the desktop software
LIBRE_AMOUNTS = (
    ("rapid insulin", r"Rapid-Acting Insulin", "units"),
    ("long-acting insulin", r"Long-Acting Insulin", "units"),
    ("carbohydrates", r"Carbohydrates \(grams", "g"),
)
# Clarity writes a word for what lies beyond the sensor's range.
DEXCOM_RANGE = {"mg/dL": (40, 400), "mmol/L": (2.2, 22.2)}
LOW, HIGH = ("low", "niedrig", "bajo"), ("high", "hoch", "alto")
# Other languages have these columns in the same places.
LIBRE_COLUMNS = {2: "Device Timestamp", 4: "Historic Glucose", 7: "Rapid-Acting Insulin"}
LIBRE_COLUMNS |= {9: "Carbohydrates (grams)", 12: "Long-Acting Insulin", 13: "Notes"}
LIBRE_COLUMNS |= {14: "Strip Glucose", 15: "Ketone"}
DEXCOM_COLUMNS = {1: "Timestamp", 2: "Event Type", 3: "Event Subtype", 7: "Glucose Value"}
DEXCOM_COLUMNS |= {8: "Insulin Value", 9: "Carb Value", 10: "Duration"}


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
    time = _column(frame, LIBRE_TIME, "times")
    historic = _column(frame, "Historic Glucose", "glucose")
    columns = [declare.measurement("glucose", decimal(historic), _unit(historic))]
    for name, pattern, unit in LIBRE_AMOUNTS:
        columns += [declare.amount(name, decimal(each), unit) for each in named(frame, pattern)[:1]]
    for name, pattern in (("finger-prick glucose", "Strip Glucose"), ("ketones", "Ketone")):
        for each in named(frame, pattern)[:1]:
            columns.append(declare.occasional(declare.reading(name, decimal(each), _unit(each))))
    columns += [declare.context("note", each) for each in named(frame, "Notes")[:1]]
    yield from _tables(frame, time, columns, 15 * MINUTE)


def _dexcom(frame: pl.DataFrame) -> Iterator[DeclaredTable]:
    """An event's kind shows in the cell that it fills, so that the language does not matter."""
    time, glucose = _column(frame, "Timestamp", "times"), _column(frame, "Glucose Value", "glucose")
    frame = frame.drop_nulls(time)  # those rows hold the wearer's name and the thresholds of alerts
    event, unit = pl.col(_column(frame, "Event Type", "events")).str.to_lowercase(), _unit(glucose)
    sensor = event == event.filter(pl.col(glucose).is_not_null()).mode().min()  # "EGV" in English
    subtype = pl.coalesce(*named(frame, "Event Subtype"), pl.lit(""))
    word, (low, high) = pl.coalesce(glucose, subtype).str.to_lowercase(), DEXCOM_RANGE[unit]
    level = pl.when(word.is_in(LOW)).then(low).when(word.is_in(HIGH)).then(high).otherwise(decimal(glucose))
    values = named(frame, "(Glucose|Insulin|Carb) Value|Duration")
    columns = [
        declare.measurement("glucose", pl.when(sensor).then(level), unit),
        declare.occasional(
            declare.reading("finger-prick glucose", pl.when(~sensor).then(decimal(glucose)), unit)
        ),
        declare.context(
            "note", pl.when(~sensor & pl.coalesce(values).is_null()).then(subtype.replace("", None))
        ),
    ]
    for each in named(frame, "Insulin Value")[:1]:
        long = subtype.str.contains("(?i)l[aoå]ng|lent")
        columns.append(declare.amount("rapid insulin", pl.when(~long).then(decimal(each)), "units"))
        columns.append(declare.amount("long-acting insulin", pl.when(long).then(decimal(each)), "units"))
    for each in named(frame, "Carb Value")[:1]:
        columns.append(declare.amount("carbohydrates", decimal(each), "g"))
    for each in named(frame, "Duration")[:1]:
        columns.append(declare.amount("exercise", seconds(each) / 60, "min"))
    yield from _tables(frame, time, columns, 5 * MINUTE)


def _cells(*contents: str) -> str:
    """The pattern of a header whose cells, after the first, hold these."""
    cell = r"[^,;\t\n]"
    return rf"{cell}*+([,;\t])" + "".join(rf"(?={cell}*?{each}){cell}*+\1" for each in contents)


UNIT = "(?:mg/dL|mmol/L)"
LIBRE = header_with(LIBRE_TIME, "Record Type", "Historic Glucose")
LIBRE_ABROAD = _cells(*[""] * 3, UNIT, UNIT, *[""] * 8, UNIT, UNIT)
DEXCOM = header_with(r"Timestamp \(YYYY", "Event Type", "Glucose Value")
DEXCOM_ABROAD = _cells(r"Thh:mm:ss\)", *[""] * 5, UNIT, "", "", r"\(hh:mm:ss\)")
EXPORTS = (
    Export("Libre", TextTable(LIBRE), _libre),
    Export("Libre", TextTable(LIBRE_ABROAD), lambda frame: _libre(translated(frame, LIBRE_COLUMNS))),
    Export("Dexcom", TextTable(DEXCOM), _dexcom),
    Export("Dexcom", TextTable(DEXCOM_ABROAD), lambda frame: _dexcom(translated(frame, DEXCOM_COLUMNS))),
)
