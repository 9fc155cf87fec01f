"""Arrays as compact text. `data.js` unpacks them."""

from base64 import b64encode
from collections.abc import Sequence

import numpy as np

from logmark._core.arrays import Array


def as_text(values: Array, dtype: str) -> str:
    return b64encode(np.ascontiguousarray(values, dtype).data).decode()


def pack_charts(charts: Sequence[Sequence[Array]], dtype: str) -> dict[str, str | int]:
    """Charts of equally many lines, each value as an unsigned code between its chart's bounds. 0 is a gap."""
    if not charts:
        return {"sizes": "", "bounds": "", "codes": "", "bytes": 1}
    sizes = np.array([len(chart[0]) for chart in charts])
    starts = np.cumsum(sizes) - sizes
    lines = np.array([np.concatenate(line) for line in zip(*charts, strict=True)], dtype=float)
    lines[np.isinf(lines)] = np.nan
    low = np.fmin.reduceat(np.fmin.reduce(lines), starts)
    high = np.fmax.reduceat(np.fmax.reduce(lines), starts)
    lines -= np.repeat(low, sizes)
    lines *= np.repeat((np.iinfo(dtype).max - 1) / np.where(high > low, high - low, 1), sizes)
    return {
        "sizes": as_text(sizes, "<u4"),
        "bounds": as_text(np.column_stack([low, high]).ravel(), "<f8"),
        "codes": as_text(np.fmax(lines + 1.5, 0).ravel(), dtype),
        "bytes": np.dtype(dtype).itemsize,
    }
