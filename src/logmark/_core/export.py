"""Frames as files that are safe to open in a spreadsheet."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import polars as pl

from logmark._core.atomic import PathLike, replacing
from logmark._core.errors import InputError

# Text that a spreadsheet would run as a formula, unless it is only a number.
FORMULA = r"^\s*[=+\-@]|^[\t\r]"
ISO_TIME = "%Y-%m-%dT%H:%M:%S%.f"


def _inert(text: pl.Expr) -> pl.Expr:
    text = text.cast(pl.String)
    risky = text.str.contains(FORMULA) & text.cast(pl.Float64, strict=False).is_null()
    return pl.when(risky).then("'" + text).otherwise(text)


def _writable(frame: pl.DataFrame) -> pl.DataFrame:
    """Durations in ISO 8601 and bytes in hexadecimal, since Polars writes neither to every format."""
    return frame.with_columns(
        column.dt.to_string() if column.dtype == pl.Duration else column.bin.encode("hex")
        for column in frame
        if column.dtype in (pl.Duration, pl.Binary)
    )


def _as_json(column: pl.Series) -> pl.Series:
    """Lists and records, which CSV cannot hold, as JSON text."""
    wrapped = column.alias("v").to_frame().to_struct().struct.json_encode()
    return wrapped.str.strip_prefix('{"v":').str.strip_suffix("}").replace("null", None).alias(column.name)


def write_csv(frame: pl.DataFrame, file: Path | IO[bytes], *, header: bool = True) -> None:
    """CSV in which text that looks like a formula gets a leading apostrophe, and so stays text."""
    frame = frame.with_columns(_as_json(column) for column in frame if column.dtype.is_nested())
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


@contextmanager
def writing(path: PathLike | None) -> Iterator[Callable[[pl.DataFrame], None]]:
    """Yield a function that adds rows to a file, which appears only if the block succeeds.

    The file's ending names its format. Without a path, the rows go nowhere.
    """
    if path is None:
        yield lambda frame: None
        return
    ending = check_ending(path)
    with replacing(path) as temporary, temporary.open("wb", buffering=0) as file:

        def write(frame: pl.DataFrame) -> None:
            frame = _writable(frame)
            if ending == ".csv":
                write_csv(frame, file, header=file.tell() == 0)
            elif ending == ".jsonl":
                frame.write_ndjson(file)
            else:
                for part in frame.iter_slices(100_000):
                    file.write((b"," if file.tell() else b"[") + part.write_json()[1:-1].encode())

        yield write
        if ending == ".json":
            file.write(b"]" if file.tell() else b"[]")


def write_frame(frame: pl.DataFrame, path: PathLike) -> None:
    """Write atomically, in the format that the file's ending names."""
    with writing(path) as write:
        write(frame)
