"""Rows of any shape as named signals."""

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from logmark._core.arrays import Array
from logmark._core.errors import LimitError
from logmark.logs.assemble.rows import Rows, positions
from logmark.logs.column_names import fold, fold_value, lookup, unnamed
from logmark.logs.exports.declare import Meaning
from logmark.logs.inference.time_column import is_clock
from logmark.logs.parsing.column_types import CLOCK_LIKE, SPAN, ColumnTypes, mostly, texts
from logmark.logs.parsing.datetimes import time_of_day
from logmark.logs.schema import SourceSpec
from logmark.logs.table_reader import stack
from logmark.logs.timeline import HOUR

MOST_CHANNELS = 5000
PAIRS = {
    ("latitude", "longitude"): r"^[(\[]?(-?\d\d?\.\d{3,})\s*[,; ]\s*(-?\d{1,3}\.\d{3,})[)\]]?$",
    ("upper", "lower"): r"^([5-9]\d|[12]\d\d) ?/ ?([3-9]\d|1\d\d)$",  # a blood pressure
}
BEDTIME = r"bed_?time|to_bed|^bed$|lights_o|onset|fell_asleep"
EVENTS = "events"
Names = tuple[str, ...]


@dataclass(frozen=True)
class Signal:
    """One quantity's rows for one entity. Columns of a wide log share one `times` array."""

    name: str
    times: Array
    values: pl.Series
    source: SourceSpec
    lengths: Array | None = None
    column: str = ""  # where its values stood
    meaning: Meaning | None = None  # if an export declares it

    def take(self, which: Array) -> "Signal":
        lengths = None if self.lengths is None else self.lengths[which]
        return replace(self, times=self.times[which], values=self.values.gather(which), lengths=lengths)

    def followed_by(self, other: "Signal") -> "Signal":
        if self.values.dtype == other.values.dtype:
            values = self.values.clone().append(other.values)
        else:
            values = stack([self.values.to_frame("value"), other.values.to_frame("value")]).to_series()
        lengths = (
            None
            if self.lengths is None or other.lengths is None
            else np.concatenate([self.lengths, other.lengths])
        )
        times = np.concatenate([self.times, other.times])
        both = replace(self, times=times, values=values, lengths=lengths, meaning=other.meaning)
        return both if (np.diff(both.times) >= 0).all() else both.take(np.argsort(both.times, kind="stable"))


Signals = dict[str, Signal]  # by folded name
Entities = dict[str | None, Signals]


def channel_labels(frame: pl.DataFrame, keys: Names) -> pl.Series:
    parts = [texts(frame[key]) for key in keys]
    return parts[0] if len(parts) == 1 else pl.select(pl.concat_str(parts, separator=" ")).to_series()


def signals_of(
    rows: Rows, source: SourceSpec, meanings: dict[str, Meaning], cell_types: ColumnTypes, notes: list[str]
) -> list[Signal]:
    """A signal for each column of a wide, event or interval log, and for each channel of a long one."""
    frame, found = rows.frame, []
    lengths = rows.lengths if source.shape == "interval" else None
    if source.table:
        found = [Signal(c.name, rows.times, c, source, rows.lengths, c.name, meanings[c.name]) for c in frame]
    elif source.shape == "long":
        groups = _one_spelling(positions(channel_labels(frame, source.keys)))
        if len(groups) * len(source.values) > MOST_CHANNELS:
            raise LimitError(
                f"{source.keys[0]!r} names {len(groups):,} channels, and the limit is {MOST_CHANNELS:,}. "
                "Use --by if they are people or machines, or choose another --channel."
            )
        frame = pl.DataFrame(
            [frame[name] for value in source.values if (name := lookup(value, frame.columns))]
        ).rechunk()
        for key, which in groups.items():
            name = f"{source.keys[0]} {key}" if key.isdecimal() else key
            times = rows.times[which]
            for column in _with_numbers(frame[which]):
                full = name if len(source.values) == 1 else f"{name} {column.name}"
                found.append(Signal(full, times, column, source, column=column.name))
    else:
        if source.shape != "wide":
            every = pl.repeat(True, len(rows), eager=True)
            found.append(Signal(EVENTS, rows.times, every, source, lengths))
        found += [
            Signal(column.name, rows.times, column, source, lengths, column.name)
            for column in _with_numbers(frame)
            if source.shape == "wide" or fold(column.name) != EVENTS
        ]
    return [_finished(signal, cell_types, notes) for signal in found]


def _finished(signal: Signal, cell_types: ColumnTypes, notes: list[str]) -> Signal:
    if fold(signal.name) in signal.source.shared:
        signal = replace(signal, name=f"{signal.source.name} {signal.name}")
    if signal.values.dtype == pl.String and not signal.meaning and fold(signal.column) in cell_types.mixed:
        own = replace(cell_types, mixed=frozenset())
        return replace(signal, values=own.apply(signal.values.to_frame(signal.name), notes).to_series())
    return signal


def _one_spelling(groups: dict[str, Array]) -> dict[str, Array]:
    spellings: dict[str, list[str]] = {}
    for key in sorted(groups, key=lambda key: -len(groups[key])):
        spellings.setdefault(fold_value(key), []).append(key)
    merged = {
        keys[0]: groups[keys[0]] if len(keys) == 1 else np.sort(np.concatenate([groups[key] for key in keys]))
        for keys in spellings.values()
    }
    return dict(sorted(merged.items()))


def _with_numbers(frame: pl.DataFrame) -> list[pl.Series]:
    """The columns, with "48.8566, 2.3522" and "120/80" split in two, and "7:30" as 7.5."""
    columns = []
    for column in frame:
        stem = "" if unnamed(column.name) else column.name + " "
        for names, pattern in PAIRS.items():
            if mostly(column, pattern, 0 if "latitude" in names else 0.5):
                parts = (column.str.extract(pattern, at).cast(pl.Float64, strict=False) for at in (1, 2))
                columns += [part.alias(stem + name) for part, name in zip(parts, names, strict=True)]
                break
        else:
            clock = mostly(column, f"{CLOCK_LIKE}|{SPAN}") if column.dtype == pl.String else is_clock(column)
            columns.append(_hours(column) if clock else column)
    return columns


def _hours(column: pl.Series) -> pl.Series:
    if mostly(column, SPAN):
        whole, minutes = (column.str.extract(rf"(?i)([0-9]+) ?{unit}").cast(pl.Float64) for unit in "hm")
        return (whole.fill_null(0) + minutes.fill_null(0) / 60).zip_with(
            whole.is_not_null() | minutes.is_not_null(), whole
        )
    hours = time_of_day(column).written / HOUR
    if re.search(BEDTIME, fold(column.name)):  # one in the morning is later than eleven at night
        hours += 24 * (hours < 12).cast(pl.Float64)
    return hours.alias(column.name)
