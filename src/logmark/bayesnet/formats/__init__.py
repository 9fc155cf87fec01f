"""Network files of other programs, chosen by the file's ending."""

import gzip
import zlib
from pathlib import Path

from logmark._core.errors import InputError, LimitError
from logmark._core.files import PathLike, replacing
from logmark.bayesnet.formats import bif, hugin, xmlbif
from logmark.bayesnet.formats.parts import Family, LineError, Parts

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
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def _is_gzip(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".gz"


def read(path: PathLike) -> Parts:
    if ending_of(path) not in READERS:
        raise InputError(f"Cannot tell the format of {path}: its name must end with .bif, .xmlbif or .net.")
    try:
        with gzip.open(path) if _is_gzip(path) else open(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"Cannot unpack {path}: {error}.") from None
    if len(content) > MAX_BYTES:
        raise LimitError(f"{path} holds more than {MAX_BYTES >> 20} MiB, the limit for a network file.")
    try:
        return READERS[ending_of(path)](content)
    except LineError as error:
        raise error.kind(f"{path}, line {error.line}: {error}") from None


def check_writable(path: PathLike) -> None:
    if ending_of(path) not in WRITERS:
        raise InputError(
            f"Cannot write {path}: its name must end with .bif or .xmlbif, and then .gz if you wish."
        )


def write(path: PathLike, families: list[Family]) -> None:
    check_writable(path)
    for (*_, variable), _ in families:
        if len(set(map(str, variable.states))) < len(variable.states):
            raise InputError(f"Two states of {variable.name!r} are the same as text; use logmark.save.")
    content = WRITERS[ending_of(path)](families).encode()
    with replacing(path) as temporary:
        temporary.write_bytes(gzip.compress(content, mtime=0) if _is_gzip(path) else content)
