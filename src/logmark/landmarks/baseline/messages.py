"""The messages that a program's log has had, as checksums of their templates."""

import zlib

import numpy as np
import polars as pl

from logmark._core.arrays import Array
from logmark.logs.timeline import Timeline

KNOWN = "messages"  # the name under which a routine's calibrations hold the checksums
SIGNALS = ("template", "message")
MOST_KNOWN = 2**16


def messages_of(timeline: Timeline) -> pl.DataFrame:
    """The rows of the context that are messages, with a `checksum`."""
    rows = timeline.context.filter(pl.col("signal").is_in(SIGNALS))
    texts = rows["text"].unique()
    sums = pl.Series([zlib.crc32(text.encode()) for text in texts], dtype=pl.Int64)
    return rows.with_columns(checksum=pl.col("text").replace_strict(texts, sums, return_dtype=pl.Int64))


def known_messages(timeline: Timeline, earlier: Array | None) -> dict[str, Array]:
    """What to add to a routine's calibrations: nothing, if the log has no messages."""
    if timeline.context.is_empty() or (rows := messages_of(timeline)).is_empty():
        return {}
    return {
        KNOWN: np.union1d(rows["checksum"], np.zeros(0, int) if earlier is None else earlier)[:MOST_KNOWN]
    }
