"""Files whose times overlap: rows that they repeat or supersede, and devices that ran side by side."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from logmark._core.arrays import Array
from logmark.logs.assemble.file_names import undated
from logmark.logs.assemble.rows import Rows
from logmark.logs.assemble.source_tables import SourceTable


def filtered(table: SourceTable, kept: Array) -> SourceTable:
    labels = None if table.labels is None else table.labels.filter(kept)
    return replace(table, rows=table.rows.take(kept), labels=labels)


def not_repeated(table: SourceTable, file: Array) -> Array:
    """The rows that no earlier file has. Exports made on different days overlap."""
    rows = table.rows
    columns = [
        pl.Series(rows.times),
        *(c for c in rows.frame if not (c.dtype.is_nested() or table.one_per_time)),
    ]
    columns += [] if table.labels is None else [table.labels]
    content = pl.DataFrame([column.alias(str(at)) for at, column in enumerate(columns)]).hash_rows()
    hashes = pl.DataFrame({"file": file, "content": content})
    return hashes.select(pl.col("file") == pl.col("file").min().over("content")).to_series().to_numpy()


def not_superseded(table: SourceTable, priorities: Array) -> Array:
    """The rows whose middle lies outside the time from the first to the last row of each higher priority."""
    starts, lengths = table.rows.times, table.rows.lengths
    rows = pl.DataFrame({"start": starts, "end": starts if lengths is None else starts + lengths})
    rows = rows.with_columns(priority=priorities, entity=0 if table.labels is None else table.labels)
    covered = pl.lit(False)
    for level in np.unique(priorities)[1:].tolist():
        own = pl.col("priority") == level
        first, last = pl.col("start").filter(own).min(), pl.col("end").filter(own).max()
        inside = ((pl.col("start") + pl.col("end")) // 2).is_between(
            first.over("entity"), last.over("entity")
        )
        covered |= (pl.col("priority") < level) & inside.fill_null(False)
    return rows.select(~covered).to_series().to_numpy()


def devices(rows: Rows, file: Array, names: list[str], new: Array) -> dict[str, Array]:
    """Each device's rows, if the files are not of one. A device's files differ in name only by a date.

    `new` has the rows that are not repeated. Exports of one device agree at nearly all times that they share.
    """
    repeated = len(new) - new.sum()
    if repeated >= 0.2 * len(new):
        frame = pl.DataFrame({"file": file, "time": rows.times})
        if repeated >= 0.95 * frame.select(pl.col("file") > pl.col("file").min().over("time")).sum().item():
            return {}
    series = list(dict.fromkeys(map(undated, names)))
    places = {name: at for at, name in enumerate(series)}
    own = np.array([places[undated(name)] for name in names])[file]
    if 1 < len(series) < len(names) and all(series) and side_by_side(rows, own):
        return {name: own == at for at, name in enumerate(series)}
    return {name: file == at for at, name in enumerate(names)} if side_by_side(rows, file) else {}


def side_by_side(rows: Rows, part: Array) -> bool:
    """Whether parts cover the same time and no column tells them apart."""
    time = pl.col("time")
    edges = pl.DataFrame({"part": part, "time": rows.times}).group_by("part")
    spans = sorted(edges.agg(first=time.quantile(0.02), last=time.quantile(0.98)).drop("part").rows())
    overlap = sum(max(0, min(a[1], b[1]) - b[0]) for a, b in pairwise(spans))
    if overlap <= 0.5 * sum(last - first for first, last in spans[1:]):
        return False
    # As in a long log that was saved one channel to a file.
    pairs = (pl.DataFrame({"part": part, "label": each}) for each in rows.frame if each.dtype == pl.String)
    return not any(pair.n_unique() == pair["label"].n_unique() == len(spans) for pair in pairs)
