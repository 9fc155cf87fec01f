"""The scores over time, thinned for the timeline and the calendar so that no peak is lost."""

from typing import Any

import numpy as np
import polars as pl

from logmark._core.arrays import Array
from logmark.logs.timeline import DAY, HOUR, MINUTE, SECOND
from logmark.report.packing import as_text

MOST_BINS = 600_000  # a year of minutes fits
BLOCK = 1 << 16
# Each divides a day, so that a bin belongs to one date.
WIDTHS = (
    *(n * unit for unit in (SECOND, MINUTE) for n in (1, 2, 5, 10, 15, 30)),
    *(n * HOUR for n in (1, 2, 3, 6, 12, 24)),
)


def score_tracks(scores: pl.DataFrame, by: str | None, step: int) -> dict[str, Any]:
    """Each entity's highest score in bins of one width, as bytes: 0 is a gap, 255 the highest of all."""
    runs = scores[by].rle().struct.unnest().rows() if by else [(len(scores), None)]
    parts, offset = [], 0
    for length, _ in runs:
        part = scores.slice(offset, length)
        parts.append((part["time"].to_physical().to_numpy(), part["score"].to_numpy()))
        offset += length
    spans = [(int(times.min()), int(times.max())) for times, _ in parts]
    width = _width(step, sum(last - first for first, last in spans))
    top = max(float(np.nan_to_num(np.fmax.reduce(values))) for _, values in parts) or 1.0
    tracks = []
    for (_, entity), (times, values), (first, last) in zip(runs, parts, spans, strict=True):
        start = first if width == step else first - first % width
        # Daylight saving can shift a long step on the wall clock: it goes to the nearest bin.
        origin = start - step // 2 if width == step else start
        peaks = _peaks(times, values, origin, width, (last - origin) // width + 1, top)
        tracks.append({"entity": entity, "start": start / 1000, "peaks": as_text(peaks, "u1")})
    return {
        "start": min(first for first, _ in spans) / 1000,
        "end": (max(last for _, last in spans) + step) / 1000,
        "width": width / 1000,
        "top": top,
        "tracks": tracks,
    }


def _width(step: int, span: int) -> int:
    needed = -(-span // MOST_BINS)
    if needed <= step:
        return step
    return next((width for width in WIDTHS if width >= needed), -(-needed // DAY) * DAY)


def _peaks(times: Array, values: Array, origin: int, width: int, bins: int, top: float) -> Array:
    peaks = np.zeros(bins, np.uint8)
    for at in range(0, len(times), BLOCK):  # blocks stay in the cache
        codes = np.fmax(values[at : at + BLOCK] / top * 254 + 1.5, 1).astype(np.uint8)
        np.maximum.at(peaks, (times[at : at + BLOCK] - origin) // width, codes)
    return peaks
