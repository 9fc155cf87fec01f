"""Parts of a table that lack its header, as `split` and some loggers leave all but the first."""

from contextlib import suppress

import numpy as np
import polars as pl

from logmark._core.errors import InputError
from logmark.logs.assemble.overlaps import side_by_side
from logmark.logs.assemble.rows import timed
from logmark.logs.assemble.source_tables import time_columns
from logmark.logs.column_names import unnamed
from logmark.logs.read_options import ReadOptions
from logmark.logs.table_reader import stack

Files = dict[str, pl.DataFrame]  # that are stacked, by name


def with_headerless_parts(stacks: list[Files], options: ReadOptions) -> list[Files]:
    """Each file without a header joins the one stack that it continues, and takes its columns' names."""
    bare = [files for files in stacks if all(map(unnamed, _first(files).columns))]
    headed = [files for files in stacks if not all(map(unnamed, _first(files).columns))]
    for files in bare:
        for width in {frame.width for frame in files.values()}:
            parts = {name: frame for name, frame in files.items() if frame.width == width}
            fitting = [whole for whole in headed if _continues(whole, parts, options)]
            if len(fitting) == 1:
                columns = _first(fitting[0]).columns
                fitting[0] |= {name: _renamed(files.pop(name), columns) for name in parts}
    return [files for files in stacks if files]


def _continues(whole: Files, parts: Files, options: ReadOptions) -> bool:
    """Whether the parts have the same types of column and, unlike a second device, other times."""
    first = _first(whole)
    if first.width != _first(parts).width:
        return False
    rest = stack(_renamed(frame, first.columns) for frame in parts.values())
    pairs = ((own, other) for own, other in zip(first, rest, strict=True) if own.count() and other.count())
    if any(own.dtype.is_numeric() != other.dtype.is_numeric() for own, other in pairs):
        return False
    frame = stack([*whole.values(), rest])
    with suppress(InputError):
        rows = timed(frame, time_columns(frame, None, options))[0]
        assert rows.origin is not None
        later = rows.origin >= len(frame) - len(rest)
        return bool(later.any()) and (bool(options.by) or not side_by_side(rows, later.astype(np.int8)))
    return False


def _first(files: Files) -> pl.DataFrame:
    return next(iter(files.values()))


def _renamed(frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    return pl.DataFrame([column.alias(name) for column, name in zip(frame, names, strict=True)])
