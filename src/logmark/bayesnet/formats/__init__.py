"""Reading and writing BIF, XMLBIF and Hugin files, chosen by the file's ending."""

import gzip
import os
import zlib
from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from logmark._core.arrays import Array
from logmark._core.atomic import PathLike, replacing
from logmark._core.errors import InputError, LimitError
from logmark.bayesnet.data.variables import Variable
from logmark.bayesnet.formats import bif, hugin, xmlbif
from logmark.bayesnet.formats.builder import LineError, NetworkBuilder

READERS = {
    ".bif": bif.read,
    ".xmlbif": xmlbif.read,
    ".bifxml": xmlbif.read,
    ".xml": xmlbif.read,
    ".net": hugin.read,
}
WRITERS = {".bif": bif.write, ".xmlbif": xmlbif.write, ".bifxml": xmlbif.write, ".xml": xmlbif.write}
MAX_BYTES = 1 << 28


def ending_of(path: PathLike) -> str:
    return os.path.splitext(os.fspath(path).lower().removesuffix(".gz"))[1]


def _is_gzip(path: PathLike) -> bool:
    return os.fspath(path).lower().endswith(".gz")


def read(path: PathLike) -> NetworkBuilder:
    if (reader := READERS.get(ending_of(path))) is None:
        raise InputError(f"Cannot tell the format of {path}: its name must end with .bif, .xmlbif or .net.")
    try:
        with gzip.open(path) if _is_gzip(path) else open(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"Cannot unpack {path}: {error}.") from None
    if len(content) > MAX_BYTES:
        raise LimitError(f"{path} holds more than {MAX_BYTES >> 20} MiB, the limit for a network file.")
    try:
        return reader(content)
    except LineError as error:
        raise error.kind(f"{path}, line {error.line}: {error}") from None


def check_writable(path: PathLike) -> None:
    if ending_of(path) not in WRITERS:
        raise InputError(
            f"Cannot write {path}: its name must end with .bif or .xmlbif, and then .gz if you wish."
        )


def write(path: PathLike, families: list[list[Variable]], tables: Sequence[Array]) -> None:
    import polars as pl

    check_writable(path)
    for *_, variable in families:
        if not variable.is_text and len(set(map(str, variable.states))) < len(variable.states):
            raise InputError(f"Two states of {variable.name!r} are the same as text; use logmark.save.")
    # Like `repr`, Polars writes the shortest digits that give the same number back, but far faster.
    cells = pl.Series(np.concatenate(tables, axis=None)).cast(pl.String).to_list()
    bounds = pairwise([0, *accumulate(table.size for table in tables)])
    texts = [(family, cells[start:stop]) for family, (start, stop) in zip(families, bounds, strict=True)]
    content = WRITERS[ending_of(path)](texts).encode()
    with replacing(path) as temporary:
        temporary.write_bytes(gzip.compress(content, mtime=0) if _is_gzip(path) else content)
