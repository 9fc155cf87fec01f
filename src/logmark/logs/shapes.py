"""Wide, long, event and interval logs, all reduced to named signals."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import polars as pl

from logmark._core.arrays import Array
from logmark._core.errors import InputError, LimitError
from logmark.logs.cells import Typing, sample, to_numbers
from logmark.logs.names import fold, fold_value, lookup, require, says, unnamed, vocabulary
from logmark.logs.pace import regularity
from logmark.logs.rows import Rows, entity_names, positions
from logmark.logs.schema import Source
from logmark.logs.tables import stack

MOST_CHANNELS = 5000
KEY_WORDS = vocabulary(
    "channel sensor metric variable parameter signal series tag entity name key measure field device"
)
VALUE_NAMES = vocabulary("value val reading state measurement result")
AMOUNT_WORDS = vocabulary("amount qty quantity price cost sale revenue byte size duration")
PAIR = r"^[(\[]?(-?\d\d?\.\d{3,})\s*[,; ]\s*(-?\d{1,3}\.\d{3,})[)\]]?$"
EVENTS = "events"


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


def find_shape(source: Source, rows: Rows, channel: str | None, value: str | None) -> Source:
    """The source with its shape, from one entity's rows and the user's --channel and --value."""
    columns = rows.frame.columns
    keys: tuple[str, ...] = (require(channel, columns, "--channel"),) if channel else ()
    values = (require(value, columns, "--value"),) if value else ()
    rows = rows.take(slice(20_000))
    frame = rows.frame
    varied = [column for column in frame if column.n_unique() > 1]
    numbers = [
        column for column in varied if _has_numbers(column) and not _is_id(column) and column.name not in keys
    ]
    named = tuple(column.name for column in numbers if fold(column.name) in VALUE_NAMES)[:1]
    if rows.lengths is not None and not values and not (numbers and _steady(rows.times)):
        return replace(source, shape="interval", keys=keys)
    if keys and not (values or numbers):
        return replace(source, shape="event", keys=keys)
    if values or numbers:
        keys = keys or _find_keys(rows, varied, values or named, bool(values))
        if values and not keys:
            raise InputError(
                "--value needs the column that names each row's channel. Give it with --channel."
            )
        others = tuple(name for name in columns if name not in keys)
        if keys and (values or named or not channel or len(numbers) == 1 or _keyed(rows, keys) >= 0.5):
            only = (
                (numbers[0].name,)
                if len(numbers) == 1 and all(c.name in (*keys, numbers[0].name) or _is_id(c) for c in varied)
                else ()
            )
            return replace(source, shape="long", keys=keys, values=values or named or only or others)
    if len(rows) < 10 or _steady(rows.times):
        return replace(source, shape="wide")
    tagged = any(column.dtype == pl.String or says(column.name, AMOUNT_WORDS) for column in varied)
    readings = [column for column in numbers if column.dtype.is_numeric()]
    if (
        keys
        or not (readings or frame.width > sum(c.dtype != pl.Boolean for c in frame))
        or (tagged and not any(map(_lingers, readings)))
    ):
        return replace(source, shape="event", keys=keys)
    return replace(source, shape="wide")


def _has_numbers(column: pl.Series) -> bool:
    if column.dtype == pl.String and fold(column.name) in VALUE_NAMES:
        return to_numbers(sample(column), None).count() > 0.1 * len(sample(column))
    return column.dtype.is_numeric()


def _is_id(column: pl.Series) -> bool:
    counts = column.dtype.is_integer() and len(column) > 5 and (column.diff() == 1).sum() > 0.9 * len(column)
    return counts or says(column.name, vocabulary("id"))


def _steady(times: Array) -> bool:
    """Whether rows come on a clock, with about the same number of them each time."""
    moments, repeats = np.unique(times, return_counts=True)
    between = np.diff(moments)
    on_clock = regularity(between) >= 0.5 or (
        len(between) > 0 and np.mean(between == np.gcd.reduce(between)) >= 0.35
    )
    return bool(on_clock and np.mean(repeats == np.median(repeats)) >= 0.8)


def _lingers(column: pl.Series) -> bool:
    """Whether a value says something about the next, as readings do and events' amounts do not."""
    ranks = column.drop_nulls().rank().to_numpy().astype(float)
    ranks -= ranks.mean()
    return bool(ranks[1:] @ ranks[:-1] > 0.3 * (ranks @ ranks))


def _labels(frame: pl.DataFrame, keys: tuple[str, ...]) -> pl.Series:
    return pl.select(pl.concat_str([entity_names(frame[key]) for key in keys], separator=" ")).to_series()


def _keyed(rows: Rows, keys: tuple[str, ...]) -> float:
    """How regular the rows of each key are."""
    groups = positions(_labels(rows.frame, keys))
    if not 1 < len(groups) <= min(MOST_CHANNELS, len(rows) / 2):
        return 0.0
    waits = [np.diff(rows.times[which]) for which in groups.values()]
    if sum(np.sum(wait == 0) for wait in waits) > 0.1 * len(rows):
        return 0.0
    return float(np.average([regularity(wait) for wait in waits], weights=[len(wait) for wait in waits]))


def _find_keys(rows: Rows, varied: list[pl.Series], values: tuple[str, ...], asked: bool) -> tuple[str, ...]:
    repeated = np.mean(np.diff(rows.times) == 0) >= 0.25
    candidates = [
        column.name
        for column in varied
        if column.name not in values
        and not column.dtype.is_float()
        and (repeated or asked or says(column.name, KEY_WORDS))
        and column.n_unique() <= len(column) / 2
    ]
    candidates.sort(key=lambda name: (not says(name, KEY_WORDS), rows.frame[name].dtype != pl.String))
    for size in (1, 2):
        merits = {keys: round(_keyed(rows, keys), 1) for keys in combinations(candidates[:6], size)}
        best = max(merits, key=lambda keys: merits[keys], default=())
        if best and merits[best] >= 0.5:
            interleaved = rows.frame[best[-1]].rle_id().max() > len(rows) / 4  # type: ignore[operator]
            if repeated or values or interleaved:
                return best
    named = [name for name in candidates if asked or says(name, KEY_WORDS)]
    return tuple(named[:1]) if values and (asked or not _steady(rows.times) or repeated) else ()


def adapted_shape(known: Source, source: Source, columns: list[str]) -> Source | None:
    """An earlier shape for a new file, if the file has the columns that it needs."""
    keys = tuple(found for name in known.keys if (found := lookup(name, columns)))
    values = tuple(found for name in known.values if (found := lookup(name, columns)))
    if len(keys) < len(known.keys) or (known.values and not values):
        return None
    if known.shape == "wide" and not {fold(name) for name in known.columns} & {
        fold(name) for name in columns
    }:
        return None
    if len(known.values) > 1:
        values = (*known.values, *(name for name in columns if name not in (*keys, *values)))
    return replace(source, name=known.name, shape=known.shape, keys=keys, values=values, shared=known.shared)


def signals_of(rows: Rows, source: Source, typing: Typing, notes: list[str]) -> list[Signal]:
    frame, found = rows.frame, []
    lengths = rows.lengths if source.shape == "interval" else None
    if source.shape == "long":
        groups = _one_spelling(positions(_labels(frame, source.keys)))
        if len(groups) * len(source.values) > MOST_CHANNELS:
            raise LimitError(
                f"{source.keys[0]!r} names {len(groups):,} channels, and the limit is {MOST_CHANNELS:,}. "
                "Use --by if they are people or machines, or choose another --channel."
            )
        frame = frame[[name for value in source.values if (name := lookup(value, frame.columns))]]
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
