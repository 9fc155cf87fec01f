"""Limits on what a small file may turn into. They come first, since Polars and calamine would abort."""

import gzip
import io
import zipfile
from typing import IO, Any

from logmark._core.errors import LimitError

MOST_COLUMNS = 20_000
MOST_EMPTY_CELLS = 30_000_000
MOST_DEPTH = 64
# An archive may expand this many times, or to this size.
MOST_EXPANSION, ANY_EXPANSION = 200, 1 << 28


def check_expansion(packed: int, size: int) -> None:
    if size > max(ANY_EXPANSION, MOST_EXPANSION * packed):
        raise LimitError(
            f"it expands over {MOST_EXPANSION} times, which is the limit. If that is expected, unzip it first"
        )


def check_member(member: zipfile.ZipInfo) -> None:
    check_expansion(member.compress_size, member.file_size)


def check_depth(depth: int) -> None:
    if depth > MOST_DEPTH:
        raise LimitError(f"its fields are nested over {MOST_DEPTH} deep, which is the limit")


def check_table(rows: int, columns: int, filled: int) -> None:
    """Records with fields of their own make a table that is nearly all empty."""
    empty = rows * columns - filled
    if columns > MOST_COLUMNS or empty > max(MOST_EMPTY_CELLS, 20 * filled):
        raise LimitError(
            f"its records have {columns:,} different fields; the limits are {MOST_COLUMNS:,} columns and "
            f"{MOST_EMPTY_CELLS:,} empty cells. Write a field's name as a value, as in a long log"
        )


class _Counted:
    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.count = file, 0

    def read(self, size: int = -1) -> bytes:
        data = self.file.read(size)
        self.count += len(data)
        return data


class BoundedGzip(io.RawIOBase):
    """A gzip stream that refuses to expand past the limit. Its size is not stated in advance."""

    def __init__(self, file: IO[bytes]) -> None:
        packed: Any = _Counted(file)
        self._packed, self._size = packed, 0
        self._file = gzip.GzipFile(fileobj=packed, mode="rb")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._file.readinto(buffer)
        self._size += count
        check_expansion(self._packed.count, self._size)
        return count
