"""Frames as files that are safe to open in a spreadsheet."""

from pathlib import Path
from typing import IO

import polars as pl

from logmark._core.errors import InputError
from logmark._core.files import PathLike, replacing

# Text that a spreadsheet would run as a formula, unless it is only a number.
FORMULA = r"^\s*[=+\-@]|^[\t\r]"
ISO_TIME = "%Y-%m-%dT%H:%M:%S%.f"


def _inert(text: pl.Expr) -> pl.Expr:
    text = text.cast(pl.String)
    risky = text.str.contains(FORMULA) & text.cast(pl.Float64, strict=False).is_null()
    return pl.when(risky).then("'" + text).otherwise(text)


def write_csv(frame: pl.DataFrame, file: Path | IO[bytes], *, header: bool = True) -> None:
    """CSV in which text that looks like a formula gets a leading apostrophe, and so stays text."""
    texts = [n for n, kind in frame.schema.items() if isinstance(kind, pl.String | pl.Categorical | pl.Enum)]
    for name in texts:
        frame = frame.with_columns(
            frame[name].rename("text").to_frame().select(_inert(pl.col("text")).alias(name))
        )
    names = pl.DataFrame({"text": frame.columns}).select(_inert(pl.col("text"))).to_series()
    frame = frame.rename(dict(zip(frame.columns, names, strict=True)))
    frame.write_csv(file, include_header=header, datetime_format=ISO_TIME)


def check_ending(path: PathLike) -> str:
    """The ending of a file that `write_frame` can write."""
    ending = Path(path).suffix.lower()
    if ending not in (".csv", ".json", ".jsonl"):
        raise InputError(f"Cannot tell the format of {path}: end its name with .csv, .json or .jsonl.")
    return ending


def write_frame(frame: pl.DataFrame, path: PathLike) -> None:
    """Write atomically, in the format that the file's ending names."""
    ending = check_ending(path)
    with replacing(path) as temporary:
        if ending == ".csv":
            write_csv(frame, temporary)
        elif ending == ".json":
            frame.write_json(temporary)
        else:
            frame.write_ndjson(temporary)
