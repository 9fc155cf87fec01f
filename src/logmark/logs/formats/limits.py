"""Limits on what a small file may turn into. They come first, since Polars and calamine would abort."""

import os
import zipfile
from typing import IO

from logmark._core.errors import LimitError

MOST_COLUMNS = 20_000
MOST_EMPTY_CELLS = 30_000_000
MOST_DEPTH = 64
MOST_NODES = 10_000_000
# In the folders and archives of one log: files of any kind, and those that may be logs.
MOST_ENTRIES, MOST_LOGS = 300_000, 50_000
# An archive may expand this many times, or to this size.
MOST_EXPANSION, ANY_EXPANSION = 200, 1 << 28


def check_expansion(packed: float, size: int) -> None:
    if size > max(ANY_EXPANSION, MOST_EXPANSION * packed):
        raise LimitError(
            f"it expands over {MOST_EXPANSION} times, which is the limit. If that is expected, unzip it first"
        )


def check_member(member: zipfile.ZipInfo) -> None:
    check_expansion(member.compress_size, member.file_size)


def check_entries(count: int) -> None:
    if count > MOST_ENTRIES:
        raise LimitError(
            f"The log has over {MOST_ENTRIES:,} files to look through, which is the limit. "
            "Name the folders that hold the logs; unzip an archive first."
        )


def check_stated_entries(archive: IO[bytes]) -> None:
    """Before a zip archive is listed. One of over 65,535 members counts them in its ZIP64 end record."""
    archive.seek(max(0, archive.seek(0, os.SEEK_END) - (1 << 17)))
    tail = archive.read()
    if (locator := tail.rfind(b"PK\x06\x07")) >= 56 and tail.startswith(b"PK\x06\x06", locator - 56):
        check_entries(int.from_bytes(tail[locator - 24 : locator - 16], "little"))


def check_logs(count: int) -> None:
    if count > MOST_LOGS:
        raise LimitError(
            f"There are {count:,} files that may be logs, and the limit is {MOST_LOGS:,}. "
            "Name fewer with a glob, such as 'logs/2024-*', or join them first."
        )


def too_deep() -> LimitError:
    return LimitError(f"its fields are nested over {MOST_DEPTH} deep, which is the limit")


def check_nodes(count: int) -> None:
    """A document that is no export is held whole, at about a hundred bytes for each of these."""
    if count > MOST_NODES:
        raise LimitError(
            f"it has over {MOST_NODES:,} objects, lists or elements, which is the limit for one document. "
            "Save it as CSV or JSON Lines"
        )


def check_table(rows: int, columns: int, filled: int) -> None:
    """Records with fields of their own make a table that is nearly all empty."""
    empty = rows * columns - filled
    if columns > MOST_COLUMNS or empty > max(MOST_EMPTY_CELLS, 20 * filled):
        raise LimitError(
            f"its records have {columns:,} different fields; the limits are {MOST_COLUMNS:,} columns and "
            f"{MOST_EMPTY_CELLS:,} empty cells. Write a field's name as a value, as in a long log"
        )
