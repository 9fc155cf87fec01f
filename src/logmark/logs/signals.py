"""Rows of any shape as named signals."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from logmark._core.arrays import Array
from logmark._core.errors import LimitError
from logmark.logs.cells import Typing, sample, texts
from logmark.logs.names import fold, fold_value, lookup, unnamed
from logmark.logs.rows import Rows, positions
from logmark.logs.schema import Source
from logmark.logs.tables import stack

MOST_CHANNELS = 5000
PAIR = r"^[(\[]?(-?\d\d?\.\d{3,})\s*[,; ]\s*(-?\d{1,3}\.\d{3,})[)\]]?$"
EVENTS = "events"
Names = tuple[str, ...]


@dataclass(frozen=True)
class Signal:
    """One quantity's rows for one entity. Columns of a wide log share one `times` array."""

    name: str
    times: Array
    values: pl.Series
    source: Source
    lengths: Array | None = None
    column: str = ""  # where its values stood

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
        both = replace(self, times=np.concatenate([self.times, other.times]), values=values, lengths=lengths)
        return both if (np.diff(both.times) >= 0).all() else both.take(np.argsort(both.times, kind="stable"))


Signals = dict[str, Signal]  # by folded name


def channel_labels(frame: pl.DataFrame, keys: Names) -> pl.Series:
    return pl.select(pl.concat_str([texts(frame[key]) for key in keys], separator=" ")).to_series()


def signals_of(rows: Rows, source: Source, typing: Typing, notes: list[str]) -> list[Signal]:
    frame, found = rows.frame, []
    lengths = rows.lengths if source.shape == "interval" else None
    if source.shape == "long":
        groups = _one_spelling(positions(channel_labels(frame, source.keys)))
        if len(groups) * len(source.values) > MOST_CHANNELS:
            raise LimitError(
                f"{source.keys[0]!r} names {len(groups):,} channels, and the limit is {MOST_CHANNELS:,}. "
                "Use --by if they are people or machines, or choose another --channel."
            )
        frame = frame.select([name for value in source.values if (name := lookup(value, frame.columns))])
        for key, which in groups.items():
            name = f"{source.keys[0]} {key}" if key.isdecimal() else key
            times = rows.times[which]
            for column in _with_pairs(frame[which]):
                full = name if len(source.values) == 1 else f"{name} {column.name}"
                found.append(Signal(full, times, column, source, column=column.name))
    else:
        if source.shape != "wide":
            every = pl.repeat(True, len(rows), eager=True)
            found.append(Signal(EVENTS, rows.times, every, source, lengths))
        found += [
            Signal(column.name, rows.times, column, source, lengths, column.name)
            for column in _with_pairs(frame)
            if source.shape == "wide" or fold(column.name) != EVENTS
        ]
    return [_finished(signal, typing, notes) for signal in found]


def _finished(signal: Signal, typing: Typing, notes: list[str]) -> Signal:
    if fold(signal.name) in signal.source.shared:
        signal = replace(signal, name=f"{signal.source.name} {signal.name}")
    if signal.values.dtype == pl.String and fold(signal.column) in typing.mixed:
        own = replace(typing, mixed=frozenset())
        return replace(signal, values=own.apply(signal.values.to_frame(signal.name), notes).to_series())
    return signal


def _one_spelling(groups: dict[str, Array]) -> dict[str, Array]:
    spellings: dict[str, list[str]] = {}
    for key in sorted(groups, key=lambda key: -len(groups[key])):
        spellings.setdefault(fold_value(key), []).append(key)
    merged = {keys[0]: np.sort(np.concatenate([groups[key] for key in keys])) for keys in spellings.values()}
    return dict(sorted(merged.items()))


def _with_pairs(frame: pl.DataFrame) -> list[pl.Series]:
    """The columns, with one of "48.8566, 2.3522" split in two."""
    columns = []
    for column in frame:
        if column.dtype == pl.String and sample(column, 50).str.contains(PAIR).any():
            stem = "" if unnamed(column.name) else column.name + " "
            for group, name in enumerate(("latitude", "longitude"), 1):
                columns.append(
                    column.str.extract(PAIR, group).cast(pl.Float64, strict=False).alias(stem + name)
                )
        else:
            columns.append(column)
    return columns
