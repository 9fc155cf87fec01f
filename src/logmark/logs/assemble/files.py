"""Several files: stacked where their columns agree, and otherwise a device each."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from logmark._core.errors import InputError, listing
from logmark._core.text import counted, several
from logmark.logs.assemble.rows import Rows, timed
from logmark.logs.column_names import distinct, fold, lookup
from logmark.logs.inference.time_column import adapted, find_time, unfolded
from logmark.logs.parsing.column_types import ColumnTypes, sample, texts, without
from logmark.logs.read_options import ReadOptions
from logmark.logs.schema import BY_FILE, Schema, SourceSpec
from logmark.logs.table_reader import load, stack


@dataclass
class SourceTable:
    """The rows of one device's files, with each row's entity."""

    source: SourceSpec
    rows: Rows
    labels: pl.Series | None
    zone: str | None
    known: SourceSpec | None  # what the schema says about it


def file_names(sources: list[Any]) -> list[str]:
    """Each file's name without its extensions; its folder's too where that is what differs."""
    paths = [
        Path(source if isinstance(source, str | os.PathLike) else f"frame {at}")
        for at, source in enumerate(sources, 1)
    ]
    names = [Path(re.sub(r"(?i)\.gz$", "", path.name)).stem for path in paths]
    if len(set(names)) < len(names):
        folders = [path.absolute().parent.name for path in paths]
        names = folders if len(set(names)) == 1 else [f"{a} {b}" for a, b in zip(folders, names, strict=True)]
    return distinct(names)


def _common_start(names: list[str]) -> str:
    return os.path.commonprefix(names)  # noqa: RUF071


def _agreement(columns: Sequence[str], others: Sequence[str]) -> float:
    """The share of columns in common, apart from the time, which all have."""
    left, right = set(map(fold, columns)), set(map(fold, others))
    return 1.0 if left == right else (len(left & right) - 1) / max(1, len(left | right) - 1)


def known_source(schema: Schema | None, name: str, columns: list[str]) -> SourceSpec | None:
    def likeness(source: SourceSpec) -> tuple[float, int]:
        return _agreement(source.columns, columns), len(_common_start([source.name, name]))

    if schema is None or not schema.sources:
        return None
    best = max(schema.sources, key=likeness)
    return best if likeness(best)[0] > 0 or len(schema.sources) == 1 else None


def load_tables(
    sources: list[Any], options: ReadOptions, schema: Schema | None, cell_types: ColumnTypes, notes: list[str]
) -> list[SourceTable]:
    stacks: list[dict[str, pl.DataFrame]] = []
    for source, name in zip(sources, file_names(sources), strict=True):
        frame = load(
            source,
            replace(cell_types),
            options.encoding,
            options.sheet,
            notes,
            empty=len(sources) > 1,
            fleeting=True,
        )
        if frame.is_empty():
            notes.append(f"{name} has no rows.")
            continue
        frame = unfolded(frame)
        for files in stacks:
            columns = next(iter(files.values())).columns
            if _agreement(columns, frame.columns) >= 0.5:
                spelled = distinct(lookup(own, columns) or own for own in frame.columns)
                files[name] = frame.rename(dict(zip(frame.columns, spelled, strict=True)))
                break
        else:
            stacks.append({name: frame})
    if not stacks:
        raise InputError("The files have no rows of data." if sources else "No log was given.")
    return [table for files in stacks for table in _devices(files, options, schema, len(sources) > 1, notes)]


def _devices(
    files: dict[str, pl.DataFrame], options: ReadOptions, schema: Schema | None, many: bool, notes: list[str]
) -> list[SourceTable]:
    frame, names = stack(files.values()), list(files)
    known, given = known_source(schema, names[0], frame.columns), several(options.time)
    if many:  # --time may name each device's column
        given = tuple(name for name in given if lookup(name, frame.columns))
    try:
        if known and not given:
            spec = adapted(known.time, frame)
            spec = replace(spec, format=options.time_format or spec.format)
        else:
            spec = replace(
                find_time(frame, given, options.time_format), order=known.time.order if known else None
            )
        rows, spec, zone = timed(frame, spec)
        _check_unread(frame[spec.start[0]], rows, notes)
    except InputError as error:
        raise InputError(f"{names[0]}: {error}" if many else str(error)) from None
    assert rows.origin is not None
    file = (
        np.searchsorted(np.cumsum([len(part) for part in files.values()]), rows.origin, "right")
        if many or options.by
        else None
    )
    labels, by = None, options.by and lookup(options.by, rows.frame.columns)
    if by:
        labels = texts(rows.frame[by])
        rows = replace(rows, frame=without(rows.frame, [by]))
        if labels.null_count():
            notes.append(f"Left out {counted(labels.null_count(), 'row')} with no {by}.")
    elif options.by == BY_FILE and file is not None:
        labels = pl.Series(names).gather(file)
    common = _common_start(names).rstrip("0123456789-_. ") if len(names) > 1 else ""
    table = SourceTable(SourceSpec(common or names[0], tuple(frame.columns), spec), rows, labels, zone, known)
    return [table] if len(names) == 1 or file is None else _untangled(table, file, names, schema)


def _check_unread(column: pl.Series, rows: Rows, notes: list[str]) -> None:
    lost = len(column) - len(rows)
    if not lost:
        return
    unread = column.clone().scatter(rows.origin, None).drop_nulls() if len(rows) else column.drop_nulls()  # type: ignore[arg-type]
    example = (
        f", such as {listing([str(cell)[:40] for cell in sample(unread, 1)[:1]])}" if len(unread) else ""
    )
    if not len(rows) or len(unread) > max(3, 0.2 * len(column)):
        raise InputError(
            f"Cannot read {lost:,} of the {len(column):,} times in {column.name!r}{example}. "
            "Say how they are written with --time-format, or name another column with --time."
        )
    notes.append(f"Left out {counted(lost, 'row')} with no readable time{example}.")


def _untangled(
    table: SourceTable, file: np.ndarray, names: list[str], schema: Schema | None
) -> list[SourceTable]:
    """Rows that exports repeat count once. Files of the same time with other values are other devices."""
    rows, labels = table.rows, table.labels
    spans = [rows.times[file == at] for at in range(len(names))]
    spans = sorted(
        (np.quantile(times, [0.02, 0.98], method="nearest") for times in spans if len(times)),
        key=lambda span: span[0],
    )
    columns = [
        pl.Series(rows.times),
        *(c for c in rows.frame if not c.dtype.is_nested()),
        *([] if labels is None else [labels]),
    ]
    content = pl.DataFrame([column.alias(str(at)) for at, column in enumerate(columns)]).hash_rows()
    hashes = pl.DataFrame({"file": file, "content": content})
    new = hashes.select(pl.col("file") == pl.col("file").min().over("content")).to_series().to_numpy()
    overlap = sum(max(0, min(a[1], b[1]) - b[0]) for a, b in pairwise(spans))
    together = overlap > 0.5 * sum(span[1] - span[0] for span in spans[1:]) and new.mean() > 0.8
    if together and labels is None and not _labelled_by_file(rows, file):
        return [
            replace(
                table,
                source=replace(table.source, name=name),
                rows=rows.take(file == at),
                known=known_source(schema, name, list(table.source.columns)),
            )
            for at, name in enumerate(names)
            if (file == at).any()
        ]
    return [replace(table, rows=rows.take(new), labels=None if labels is None else labels.filter(new))]


def _labelled_by_file(rows: Rows, file: np.ndarray) -> bool:
    """Whether a column already tells the files apart, as in a long log saved one channel to a file."""
    files = len(np.unique(file))
    pairs = (
        pl.DataFrame({"file": file, "label": column}) for column in rows.frame if column.dtype == pl.String
    )
    return any(pair.n_unique() == pair["label"].n_unique() == files for pair in pairs)
