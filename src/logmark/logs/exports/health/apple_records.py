"""The records and workouts in Apple Health's XML, as compact columns, read a block at a time.

Tags are cut at "<", which no attribute may hold. A conforming XML parser would refuse real exports:
iOS 16 wrote an invalid DTD and repeated attributes.
"""

from collections.abc import Iterator

import polars as pl

from logmark._core.errors import InputError, LimitError
from logmark._core.text import counted
from logmark.logs.formats.open_file import OpenFile
from logmark.logs.reading_progress import report
from logmark.logs.timeline import HOUR, MINUTE

LONGEST_TAG, MOST_TYPES = 8 << 20, 1000
WORKOUT = "Workout"
TAG = pl.col("tag")


def records_by_type(file: OpenFile) -> dict[tuple[str, str], list[pl.DataFrame]]:
    """The parts of each type and unit. `start` is on the clock that is `offset` ahead of UTC."""
    parts: dict[tuple[str, str], list[pl.DataFrame]] = {}
    unread = 0
    for tags in _top_level_tags(file):
        rows = _parsed(tags)
        unread += len(tags) - len(rows)
        for key, part in rows.partition_by("type", "unit", as_dict=True, include_key=False).items():
            parts.setdefault((key[0], key[1]), []).append(part)
        if len(parts) > MOST_TYPES:
            raise LimitError(f"it has more than {MOST_TYPES:,} types of record")
        report(file.share_read)
    if unread:
        file.notes.append(f"Left out {counted(unread, 'record')} with no readable type, time or value.")
    return parts


def _top_level_tags(file: OpenFile) -> Iterator[pl.DataFrame]:
    """A correlation, such as a blood pressure or a meal, only repeats records that also stand alone."""
    depth, closed = 0, False
    for text in _whole_tags(file):
        closed = closed or "</HealthData>" in text
        tags = pl.Series("tag", [text]).str.split("<").explode().to_frame()
        opens = TAG.str.contains(r"^Correlation\s") & ~TAG.str.contains(r"/>\s*$")
        change = opens.cast(pl.Int64) - TAG.str.starts_with("/Correlation>").cast(pl.Int64)
        tags = tags.with_columns(depth=change.cum_sum() + depth)
        depth = tags["depth"][-1]
        yield tags.filter(pl.col("depth") <= 0, TAG.str.contains(r"^(?:Record|Workout)\s"))
    if not closed:
        raise InputError("it is cut short. Export it from the Health app again")


def _whole_tags(file: OpenFile) -> Iterator[str]:
    rest = b""
    for block in file.blocks():
        text, mark, last = (rest + block).rpartition(b"<")
        if len(rest := mark + last) > LONGEST_TAG:
            raise LimitError(f"a tag is damaged, or longer than {LONGEST_TAG >> 20} MB")
        yield "<" + text.decode()
    yield "<" + rest.decode()


def _attribute(name: str) -> pl.Expr:
    return TAG.str.extract(f'{name}="([^"]*)"')


def _clock(name: str) -> pl.Expr:
    text = pl.col(name).str.head(19)
    return text.str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us", strict=False, cache=False)


def _offset(name: str) -> pl.Expr:
    digits = pl.col(name).str.slice(20).cast(pl.Int16, strict=False).cast(pl.Int64)  # -0330 is -330
    return digits.sign() * (digits.abs() // 100 * HOUR + digits.abs() % 100 * MINUTE)


def _parsed(tags: pl.DataFrame) -> pl.DataFrame:
    workout = TAG.str.starts_with(WORKOUT)
    fields = tags.select(
        type=pl.when(workout).then(pl.lit(WORKOUT)).otherwise(_attribute("type")),
        unit=_attribute("unit").fill_null(""),
        source=_attribute("sourceName").fill_null("").hash(),
        device=pl.when(TAG.str.contains("Watch"))
        .then(0)
        .when(TAG.str.contains("iPhone"))
        .then(1)
        .otherwise(2),
        start=_attribute("startDate"),
        end=_attribute("endDate"),
        text=_attribute("(?:value|workoutActivityType)"),
    )
    quantity = pl.col("type").str.starts_with("HKQuantity")
    length = (_clock("end") - _clock("start")).dt.total_microseconds() - _offset("end") + _offset("start")
    rows = fields.select(
        "type",
        "unit",
        "source",
        pl.col("device").cast(pl.Int8),
        start=_clock("start"),
        offset=_offset("start"),
        length=length.fill_null(0).clip(lower_bound=0),
        value=pl.col("text").cast(pl.Float64, strict=False),
        label=pl.when(~quantity).then("text").cast(pl.Categorical),
    )
    return rows.drop_nulls(["type", "start", "offset"]).filter(~quantity | pl.col("value").is_finite())
