"""Google Takeout's raw location history, Records.json. https://locationhistoryformat.com/reference/records/"""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import polars as pl

from logmark.logs.exports.export_protocol import DeclaredTable, Export
from logmark.logs.exports.json_items import json_items, number_at
from logmark.logs.exports.places.google_values import GOOGLE, degrees_e7, fixes_table, time_at
from logmark.logs.exports.signatures import Head
from logmark.logs.formats.open_file import OpenFile
from logmark.logs.resample.impossible_fixes import WORST_ACCURACY
from logmark.logs.timeline import DAY

COLUMNS = {"time": pl.Int64} | dict.fromkeys(("latitude", "longitude", "accuracy", "device"), pl.Float64)


def _records(file: OpenFile) -> Iterator[DeclaredTable]:
    rows = (_row(record) for key, record in json_items(file) if key == "locations")
    parts = [pl.DataFrame(schema=COLUMNS)]
    while batch := list(islice(rows, 100_000)):
        parts.append(pl.DataFrame(batch, COLUMNS, orient="row"))
    fixes = pl.concat(parts).filter(pl.col("accuracy").fill_null(0) <= WORST_ACCURACY)
    if fixes["device"].n_unique() > 1:
        file.notes.append("Of several devices, each day's positions are from the one that travels most.")
        # A tablet that stays at home would make its owner go back and forth.
        cells = pl.struct(pl.col("latitude", "longitude").round(2)).n_unique().over("device")
        fixes = fixes.with_columns(cells=cells, day=pl.col("time") // DAY)
        best = pl.col("device").sort_by("cells", "device").last().over("day")
        fixes = fixes.filter(pl.col("device").eq_missing(best)).select(*COLUMNS)
    yield fixes_table(fixes.cast({"time": pl.Datetime("us")}), priority=0)


def _row(record: Any) -> tuple[Any, ...]:
    time = time_at(record, "timestamp")
    position = degrees_e7(record) or (None, None)
    return time and time[0], *position, number_at(record, "accuracy"), number_at(record, "deviceTag")


EXPORTS = (Export(GOOGLE, Head(rb'(?s)\A\W*"locations"\s*:\s*\[.*?"latitudeE7"'), _records),)
