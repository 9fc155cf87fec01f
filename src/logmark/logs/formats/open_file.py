"""An open file, unzipped and decoded, with the views of it that formats and exports recognise and read."""

import codecs
import io
import json
import os
import re
import sqlite3
import zipfile
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import polars as pl

from logmark._core.errors import InputError
from logmark._core.parallel import prefetch
from logmark.logs.formats.containers import ARCHIVES, NO_LOGS, ZIP_DAMAGE, InputFile, archived_files, ending
from logmark.logs.formats.limits import check_nodes, too_deep
from logmark.logs.formats.tabular.csv_dialect import HEAD_LINES
from logmark.logs.formats.unpacking import BoundedGzip, Unpacker, open_member
from logmark.logs.parsing.column_types import ColumnTypes
from logmark.logs.read_options import ReadOptions

HEAD_BYTES = 1 << 16
FIRST_BLOCK, BLOCK = 1 << 20, 8 << 20
ZIP, GZIP, SQLITE = b"PK\x03\x04", b"\x1f\x8b", b"SQLite format 3\0"
EMPTY_ZIP = b"PK\x05\x06"
DAMAGE = (
    *ZIP_DAMAGE,
    EOFError,
    zlib.error,
    sqlite3.Error,
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
)


class EmptyFile(InputError):
    """No error in one of several files, such as a log that was just rotated."""


class OpenFile:
    """A file that is read once, from its start, so that it may be a pipe.

    `head` can always be looked at. After that, use either `stream`, or the views of it as text: `lines`,
    `blocks` and `document`. What the user should know goes into `notes`.
    """

    def __init__(
        self,
        source: InputFile,
        options: ReadOptions,
        cell_types: ColumnTypes,
        notes: list[str],
        stack: ExitStack,
        unpacker: Unpacker,
    ) -> None:
        self.path = os.path.expanduser(source.path)
        self.options, self.cell_types, self.notes, self._stack = options, cell_types, notes, stack
        self.format: Any = None  # once it is recognised
        self._enter(open(self.path, "rb", buffering=0))  # noqa: SIM115
        self._extent = self.stream, os.fstat(self.stream.fileno()).st_size
        self._member, weight = None, 1.0
        if self.head.startswith(EMPTY_ZIP):
            raise EmptyFile("it is an empty archive")
        if self.head.startswith(ZIP):
            archive = unpacker.archive(self.path)
            self._member = archive.getinfo(source.member) if source.member else _only_member(archive)
        if member := self._member:
            if ending(member.filename) in ARCHIVES:
                raise InputError("it holds another archive. Unzip it first")
            self._enter(open_member(archive, member))
            self._extent = self.stream, member.file_size
            weight = member.compress_size / max(1, member.file_size)
        if packed := self.head.startswith(GZIP):
            self._enter(BoundedGzip(self.stream, unpacker, weight))
        self.name = os.path.basename(member.filename if member else self.path)
        self._packed = bool(member or packed)

    def _enter(self, raw: Any) -> None:
        self.stream = self._stack.enter_context(io.BufferedReader(raw, HEAD_BYTES))
        self.head: bytes = self.stream.peek(HEAD_BYTES)  # the first bytes, unzipped but not decoded

    @property
    def share_read(self) -> float:
        """From 0 to 1. That of a pipe stays 0."""
        stream, size = self._extent
        return min(stream.tell() / size, 1) if size and stream.seekable() else 0

    @property
    def modified(self) -> datetime:
        """When the file was last changed, on the local clock."""
        with suppress(ValueError):
            if self._member:
                return datetime(*self._member.date_time)
        return datetime.fromtimestamp(os.path.getmtime(self.path))

    @cached_property
    def whole(self) -> str | bytes:
        """For a library that needs all of the file: its path or, if it is packed, its bytes."""
        return self.stream.read() if self._packed else os.path.abspath(self.path)

    @property
    def is_small(self) -> bool:
        """Whether the head is all of it, so that threads would only cost time."""
        return len(self.head) < HEAD_BYTES

    @cached_property
    def _blocks(self) -> Iterator[bytes]:
        """The next block is read and unzipped while this one is parsed."""
        pool = None if self.is_small else self._stack.enter_context(ThreadPoolExecutor(1))
        return prefetch(_blocks(self.stream, self.options.encoding), pool)

    @cached_property
    def first_block(self) -> bytes:
        return next(self._blocks, b"").removeprefix(codecs.BOM_UTF8)

    def blocks(self) -> Iterator[bytes]:
        """The text as UTF-8, in blocks of whole rows."""
        yield self.first_block
        yield from self._blocks

    @cached_property
    def lines(self) -> list[str]:
        """The first few hundred lines."""
        lines = [
            line.decode().rstrip("\r") for line in self.first_block.split(b"\n", HEAD_LINES)[:HEAD_LINES]
        ]
        if lines[0].count("\0") > 1:
            raise UnicodeError
        if not self.first_block.strip():
            raise EmptyFile("it is empty")
        return lines

    @cached_property
    def document(self) -> Any:
        """The whole file as JSON."""
        text = b"".join(self.blocks()).decode()
        check_nodes(text.count("{") + text.count("["))
        try:
            return json.loads(text)
        except RecursionError:
            raise too_deep() from None
        except ValueError as error:
            raise InputError(f"it is not valid JSON ({error})") from None

    @cached_property
    def database(self) -> sqlite3.Connection:
        """The file as a SQLite database, read-only."""
        size = os.path.getsize(self.whole) if isinstance(self.whole, str) else len(self.whole)
        if size % max(512, int.from_bytes(self.head[16:18])):  # SQLite would fill the last page with zeros
            raise InputError("it is cut short. Copy it again")
        address = f"{Path(self.whole).as_uri()}?mode=ro" if isinstance(self.whole, str) else ":memory:"
        database = self._stack.enter_context(closing(sqlite3.connect(address, uri=True)))
        if isinstance(self.whole, bytes):
            content = bytearray(self.whole)
            content[18:20] = b"\1\1"  # a database in memory cannot have a write-ahead log
            database.deserialize(content)
        return database


@contextmanager
def opened(
    source: InputFile,
    options: ReadOptions,
    cell_types: ColumnTypes,
    notes: list[str],
    unpacker: Unpacker | None = None,
) -> Iterator[OpenFile]:
    """Open a file. Whatever goes wrong while it is read becomes an `InputError` that names it."""
    try:
        with ExitStack() as stack:
            unpacker = unpacker or stack.enter_context(closing(Unpacker()))
            yield OpenFile(source, options, cell_types, notes, stack, unpacker)
    except UnicodeError:
        raise InputError(f"Cannot read {source}: {_why_no_text(source, options.encoding)}.") from None
    except InputError as error:
        raise naming(source, error) from None
    except DAMAGE as error:
        if getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY":
            raise InputError(
                f"Cannot read {source}: a program has locked it. Close that, or give a copy."
            ) from None
        cause = getattr(error, "strerror", None) or f"it is damaged ({first_line(error)})"
        raise InputError(f"Cannot read {source}: {cause}.") from None


def naming(source: object, error: InputError) -> InputError:
    """The same error as a sentence about this file."""
    cause = str(error)
    return type(error)(f"Cannot read {source}: {cause}{'' if cause.endswith(('.', '?')) else '.'}")


def first_line(error: BaseException) -> str:
    return str(error).partition("\n")[0] or "it ends too soon"


def _why_no_text(source: InputFile, encoding: str | None) -> str:
    kind = ending(source.member or source.path)
    if kind in ARCHIVES - {"zip"}:
        return "only zip and gzip archives are read. Unpack it first"
    if kind in NO_LOGS:
        return f"a .{kind} file is no log. Give a table, such as CSV, or an export"
    return (
        f"it is not {encoding or 'UTF-8'} text. Name its encoding with --encoding, such as cp1252 or utf-16"
    )


def _only_member(archive: zipfile.ZipFile) -> zipfile.ZipInfo | None:
    """The one file in a zip archive, or nothing if the archive is a workbook."""
    if len(files := archived_files(archive)) > 1:
        raise InputError(f"it holds {len(files):,} files, and one is needed here. Unzip it first")
    return files[0] if files else None


def _blocks(file: IO[bytes], encoding: str | None) -> Iterator[bytes]:
    """UTF-8 in blocks of whole rows."""
    try:
        text = io.TextIOWrapper(file, codecs.lookup(encoding).name) if encoding else None
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is unknown; try cp1252, latin-1 or utf-16") from None

    def read(size: int) -> bytes:
        return text.read(size).encode() if text else file.read(size)

    def line() -> bytes:
        return text.readline(BLOCK).encode() if text else file.readline(BLOCK)

    size = FIRST_BLOCK
    while block := read(size):
        parts, size = [block, line()], BLOCK
        if b'"' in block and (block.count(b'"') + parts[1].count(b'"')) % 2:  # a line break inside quotes
            while len(parts) < 1000 and (more := line()):
                parts.append(more)
                if more.count(b'"') % 2:
                    break
        block = b"".join(parts)
        if b"\r" in block and not re.search(b"\n", block[:-1]):
            block += file.read() if not text else b""
            block = block.replace(b"\r", b"\n")
        yield block
