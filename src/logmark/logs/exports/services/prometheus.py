"""The answer to a Prometheus range query. https://prometheus.io/docs/prometheus/latest/querying/api/"""

import zlib
from collections import Counter
from collections.abc import Iterator
from typing import Any

import polars as pl

from logmark._core.errors import LimitError
from logmark._core.text import counted
from logmark.logs.assemble.signals import MOST_CHANNELS
from logmark.logs.column_names import fold
from logmark.logs.exports import declare
from logmark.logs.exports.export_protocol import DeclaredTable, Export
from logmark.logs.exports.json_items import field, list_at, number_at, text_at, value_at
from logmark.logs.exports.signatures import Head
from logmark.logs.formats.open_file import OpenFile


def _series(file: OpenFile) -> Iterator[DeclaredTable]:
    result = list_at(file.document) or list_at(file.document, "data", "result")
    if len(result) > MOST_CHANNELS:
        raise LimitError(
            f"it has {len(result):,} series, and the limit is {MOST_CHANNELS:,}. Query fewer, as with sum by"
        )
    if histograms := sum(bool(field(each, "histograms")) for each in result):
        file.notes.append(f"Left out {counted(histograms, 'native histogram')}. Query histogram_quantile.")
    names = [_selector(each) for each in result]
    spellings = Counter(map(fold, names))
    for name, each in zip(names, result, strict=True):
        if spellings[fold(name)] > 1:  # channels' names are compared without case, and labels with it
            name += f" {zlib.crc32(name.encode()):08x}"
        samples = [
            (number_at(pair[0]), None if pair[1] in ("+Inf", "-Inf") else value_at(pair[1]))
            for pair in list_at(each, "values")
            if isinstance(pair, list) and len(pair) == 2
        ]
        frame = pl.DataFrame(samples, {"time": pl.Float64, "value": pl.Float64}, orient="row")
        metric = text_at(each, "metric", "__name__") or "value"
        column = (declare.counter if metric.endswith("_total") else declare.guessed)(name, "value")
        yield DeclaredTable(name, frame, [column], start="time", time_format="s", group=metric)


def _selector(series: Any) -> str:
    """The metric's name with all its labels, so that a series has one name in every file."""
    labels = field(series, "metric")
    keys = sorted(labels.keys() - {"__name__"}) if isinstance(labels, dict) else []
    pairs = ", ".join(f'{text_at(key)}="{text_at(labels, key)}"' for key in keys)
    return (text_at(labels, "__name__") or "value") + (f"{{{pairs}}}" if pairs else "")


EXPORTS = (
    Export("Prometheus", Head(rb'\A\W*\{[^\[]*"resultType"\s*:\s*"matrix"'), _series),
    # The result alone, as promtool and the client libraries write it.
    Export(
        "Prometheus", Head(rb'(?s)\A[^\w{]*\[\s*\{\s*"metric"\s*:\s*\{.{0,9999}?\}\s*,\s*"values"'), _series
    ),
)
