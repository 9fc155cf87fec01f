"""Whether a log is wide, long, or a list of events or intervals."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.text import vocabulary
from logmark.logs.assemble.rows import Rows, positions
from logmark.logs.assemble.signals import MOST_CHANNELS, Names, channel_labels
from logmark.logs.column_names import fold, lookup, require, says
from logmark.logs.formats.known_formats import LINE_FORMATS
from logmark.logs.inference.keywords import CODE_WORDS, ends_with
from logmark.logs.parsing.column_types import sample, to_numbers
from logmark.logs.profiles.frequency import common_unit, regularity
from logmark.logs.schema import SourceSpec

KEY_WORDS = vocabulary(
    "channel sensor metric variable parameter signal series tag entity name key measure field device topic"
)
VALUE_NAMES = vocabulary("value _value val reading state measurement result")
AMOUNT_WORDS = vocabulary(
    "amount qty quantity price cost sale revenue byte size duration paid debit credit withdrawal deposit "
    "betrag montant importe importo bedrag"
)


def find_shape(source: SourceSpec, rows: Rows, channel: str | None, value: str | None) -> SourceSpec:
    """The source with its shape, from one entity's rows and the user's --channel and --value."""
    columns = rows.frame.columns
    keys: Names = (require(channel, columns, "--channel"),) if channel else ()
    values = (require(value, columns, "--value"),) if value else ()
    if any(source.columns == each.event_columns for each in LINE_FORMATS.values()) and not values:
        return replace(source, shape="event", keys=keys)
    rows = rows.take(slice(20_000))
    varied = [column for column in rows.frame if column.head(20).n_unique() > 1 or column.n_unique() > 1]
    numbers = [c for c in varied if _has_numbers(c) and not _is_id(c) and c.name not in keys]
    keys = keys or _unit_key(varied, numbers)
    measured = values or (keys and any(fold(column.name) in VALUE_NAMES for column in numbers))
    if rows.lengths is not None and not measured and not (numbers and _steady(rows.times)):
        return replace(source, shape="interval", keys=keys)
    if (values or numbers) and (long := _long_columns(rows, varied, numbers, keys, values)):
        return replace(source, shape="long", keys=long[0], values=long[1])
    events = keys or (len(rows) >= 10 and not _steady(rows.times) and _are_events(varied, numbers))
    return replace(source, shape="event" if events else "wide", keys=keys)


def _long_columns(
    rows: Rows, varied: list[pl.Series], numbers: list[pl.Series], given: Names, values: Names
) -> tuple[Names, Names] | None:
    """The columns that name the channels and those that hold their values, if the log is long."""
    named = values or tuple(column.name for column in numbers if fold(column.name) in VALUE_NAMES)[:1]
    keys = given or _find_keys(rows, varied, named, asked=bool(values)) or _sorting_key(rows, varied, numbers)
    if values and not keys:
        raise InputError("--value needs the column that names each row's channel. Give it with --channel.")
    if not keys or (given and not named and len(numbers) > 1 and _keyed(rows, keys) < 0.5):
        return None
    labels = channel_labels(rows.frame, keys).alias("label")

    def own(column: pl.Series) -> bool:  # unlike a unit, which the channel's name already gives
        return (
            column.dtype != pl.String
            or pl.DataFrame([labels, column.alias("own")]).n_unique() > labels.n_unique()
        )

    rest = [column for column in rows.frame if column.name not in keys]
    useful = tuple(c.name for c in varied if c.name not in keys and own(c) and not _is_id(c))
    if not rest:
        return None
    return keys, named or (useful if len(useful) == 1 else tuple(column.name for column in rest))


def _unit_key(varied: list[pl.Series], numbers: list[pl.Series]) -> Names:
    """Beside a value and a unit that varies, the column that says what was measured."""
    unit = next((column for column in varied if fold(column.name) in ("unit", "units")), None)
    if unit is None or not any(fold(column.name) in VALUE_NAMES for column in numbers):
        return ()
    named = [c for c in varied if c.dtype == pl.String and fold(c.name) == "type"]
    return tuple(c.name for c in named if pl.DataFrame([c, unit]).n_unique() == c.n_unique())


def _sorting_key(rows: Rows, varied: list[pl.Series], numbers: list[pl.Series]) -> Names:
    """In an irregular log with one column of numbers, the column whose words put them on different scales."""
    if (
        len(numbers) != 1
        or numbers[0].dtype == pl.String
        or says(numbers[0].name, AMOUNT_WORDS)
        or _steady(rows.times)
    ):
        return ()
    for column in varied:
        if column.dtype == pl.String and column.n_unique() <= len(rows) / 20:
            table = pl.DataFrame({"key": column, "value": numbers[0].cast(pl.Float64)})
            within = (pl.col("value") - pl.col("value").mean().over("key")).var() / pl.col("value").var()
            if 0 < (table.select(within).item() or 0) < 0.1:
                return (column.name,)
    return ()


def _are_events(varied: list[pl.Series], numbers: list[pl.Series]) -> bool:
    """Whether rows at irregular times are things that happened, rather than readings."""
    numbers = [column for column in numbers if column.dtype.is_numeric()]
    readings = [column for column in numbers if not _is_code(column)]
    tagged = any(column.dtype == pl.String or says(column.name, AMOUNT_WORDS) for column in varied)
    if tagged or len(readings) < len(numbers):  # a balance lingers, but the amounts beside it do not
        amounts = [column for column in readings if says(column.name, AMOUNT_WORDS)]
        return not any(map(_lingers, amounts or readings))
    return not readings and all(column.dtype != pl.Boolean for column in varied)


def _is_code(column: pl.Series) -> bool:
    """Whether its numbers are labels, as a status is. Zero and one are a flag."""
    named = column.dtype.is_integer() and ends_with(column.name, CODE_WORDS)
    return named and column.n_unique() <= 20 and not column.is_between(0, 1).all()


def _has_numbers(column: pl.Series) -> bool:
    if column.dtype == pl.String and fold(column.name) in VALUE_NAMES:
        return to_numbers(sample(column), None).count() > 0.1 * len(sample(column))
    return column.dtype.is_numeric()


def _is_id(column: pl.Series) -> bool:
    counts = column.dtype.is_integer() and len(column) > 5 and (column.diff() == 1).sum() > 0.9 * len(column)
    return counts or says(column.name, vocabulary("id pid tid"))


def _steady(times: Array) -> bool:
    """Whether rows come on a clock, with about the same number of them each time."""
    moments, repeats = np.unique(times, return_counts=True)
    between = np.diff(moments)
    on_clock = regularity(between) >= 0.5 or common_unit(between)
    return bool(on_clock and np.mean(repeats == np.median(repeats)) >= 0.8)


def _lingers(column: pl.Series) -> bool:
    """Whether a value says something about the next, as readings do and events' amounts do not."""
    ranks = column.drop_nulls().rank().to_numpy().astype(float)
    ranks -= ranks.mean()
    return bool(ranks[1:] @ ranks[:-1] > 0.3 * (ranks @ ranks))


def _keyed(rows: Rows, keys: Names) -> float:
    """How regular the rows of each key are."""
    groups = positions(channel_labels(rows.frame, keys))
    if not 1 < len(groups) <= min(MOST_CHANNELS, len(rows) / 2):
        return 0.0
    waits = [np.diff(rows.times[which]) for which in groups.values()]
    if sum(np.sum(wait == 0) for wait in waits) > 0.1 * len(rows):
        return 0.0
    # One wait is always like itself, which says nothing.
    alike = sum(max(0, regularity(wait) * len(wait) - 1) for wait in waits)
    return float(alike / max(len(rows) / 3, sum(len(wait) - 1 for wait in waits)))


def _find_keys(rows: Rows, varied: list[pl.Series], values: Names, asked: bool) -> Names:
    repeated = np.sum(np.diff(rows.times) == 0) >= 0.25 * len(rows)
    candidates = [
        column.name
        for column in varied
        if column.name not in values
        and not (column.dtype.is_float() and (column != column.round()).any())
        and (repeated or asked or says(column.name, KEY_WORDS))
        and column.n_unique() <= len(column) / 2
    ]
    candidates.sort(key=lambda name: (not says(name, KEY_WORDS), rows.frame[name].dtype != pl.String))
    worded = [name for name in candidates if rows.frame[name].dtype == pl.String]
    # Two columns of words name a channel better than one that numbers the series.
    for size, among in ((1, worded), (2, worded), (1, candidates), (2, candidates)):
        merits = {keys: round(_keyed(rows, keys), 1) for keys in combinations(among[:6], size)}
        best = max(merits, key=lambda keys: merits[keys], default=())
        # Where no time repeats, a count that is mostly zero is half as regular as a key, by chance.
        if best and merits[best] >= (0.5 if repeated or asked or among is worded else 0.8):
            interleaved = rows.frame[best[-1]].rle_id().max() > len(rows) / 4  # type: ignore[operator]
            if repeated or values or interleaved:
                return best
    named = [name for name in candidates if asked or says(name, KEY_WORDS)]
    return tuple(named[:1]) if values and (asked or not _steady(rows.times) or repeated) else ()


def adapted_shape(known: SourceSpec, source: SourceSpec, columns: list[str]) -> SourceSpec | None:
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
