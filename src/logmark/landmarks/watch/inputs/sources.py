"""Whole lines from a growing file, through its rotations, or from a pipe."""

import gzip
import hashlib
import re
import threading
import time
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, Queue
from typing import IO, Any, NamedTuple

from logmark._core.errors import InputError, LimitError
from logmark.logs.formats.open_file import GZIP

BATCH = 2**22  # bytes, and the longest line
MARK = 1024  # bytes at the start of a file, and before the place reached, by which it is known again
PAUSE = 0.2  # seconds between looks at a source that has nothing new
MOST_NEIGHBOURS = 100  # the newest files of a folder, among which a rotated one is sought
ROTATED = r"[.-]\d[\d._-]*(\.gz)?"  # what rotation adds to a name
Position = tuple[int, str, str]  # bytes read, and digests of the two marks; an empty digest matches any
START: Position = (0, "", "")


class Batch(NamedTuple):
    """Without lines or a notice, it says that the source has nothing new."""

    lines: bytes = b""
    position: Position | None = None  # after the lines; None for a last line that may be half written
    notice: str = ""


def is_packed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(GZIP)) == GZIP


def file_batches(path: Path, position: Position, follow: bool) -> Iterator[Batch]:
    """The file is open only while a batch is read, so that it can be renamed on Windows too."""
    follow, source = follow and not is_packed(path), path
    while True:
        if not _continues(path, position):
            source = source if _continues(source, position) else _renamed(path, position) or path
            if source != path:
                position, rest = yield from _read(source, position)
            if _has_data(path):  # so its writer has left the old file
                if source == path:
                    yield Batch(b"", START, f"{path} was replaced, and what it last gained cannot be found.")
                else:
                    yield Batch(rest + b"\n" if rest else b"", START)
                    yield from _rotated_since(path, source)
                position, source = START, path
                continue
            rest = b""
        else:
            position, rest = yield from _read(path, position)
        if not follow:
            yield Batch(rest + b"\n" if rest else b"")
            return
        yield Batch(b"", position)
        time.sleep(PAUSE)


def pipe_batches(pipe: Any) -> Iterator[Batch]:
    """A thread reads, so that a silent pipe can be told from a busy one."""
    parts: Queue[bytes | Exception] = Queue(64)

    def read() -> None:
        try:
            while part := (getattr(pipe, "read1", None) or pipe.read)(BATCH // 64):
                parts.put(part)
            parts.put(b"")
        except Exception as error:
            parts.put(error)

    threading.Thread(target=read, daemon=True).start()
    rest, ended = b"", False
    while not ended:
        try:
            taken = [parts.get(timeout=PAUSE), *(parts.get() for _ in range(parts.qsize()))]
        except Empty:
            yield Batch(b"", START)
            continue
        lines, rest = _whole_lines(b"".join([rest, *(each for each in taken if isinstance(each, bytes))]))
        ended = not taken[-1]
        yield Batch(lines, START)
        if isinstance(taken[-1], Exception):
            raise taken[-1]
    yield Batch(rest + b"\n" if rest else b"")


def _read(path: Path, position: Position) -> Generator[Batch, None, tuple[Position, bytes]]:
    """The lines after a position. Returns the position reached, and what follows the last line end."""
    rest = b""
    with suppress(FileNotFoundError):
        while True:
            packed = is_packed(path)
            with _opened(path) as file:
                if (marks := _marks(file, position)) is None:
                    break
                (head, tail), rest, batch = marks, b"", None
                while batch is None and (data := file.read(BATCH)):
                    lines, rest = _whole_lines(rest + data)
                    if lines:
                        head, tail = (head + lines[:MARK])[:MARK], (tail + lines[-MARK:])[-MARK:]
                        position = position[0] + len(lines), _digest(head), _digest(tail)
                        batch = Batch(lines, position)
                    if packed and batch:  # it cannot be opened again at this place
                        yield batch
                        batch = None
            if batch is None:
                break
            yield batch
    return position, rest


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes] | gzip.GzipFile]:
    try:
        with gzip.open(path) if is_packed(path) else path.open("rb") as file:
            yield file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is damaged or cut short: {error}") from None


def _marks(file: IO[bytes] | gzip.GzipFile, position: Position) -> tuple[bytes, bytes] | None:
    """The two marks, if the file is the one that was read up to this position. It is left there."""
    offset, *digests = position
    if digests[0] not in ("", _digest(head := file.read(min(offset, MARK)))):
        return None
    file.seek(offset - len(head))
    tail = file.read(len(head))
    return (head, tail) if len(tail) == min(offset, MARK) and digests[1] in ("", _digest(tail)) else None


def _continues(path: Path, position: Position) -> bool:
    with suppress(FileNotFoundError), _opened(path) as file:
        return _marks(file, position) is not None
    return False


def _has_data(path: Path) -> bool:
    with suppress(FileNotFoundError):
        return path.stat().st_size > 0
    return False


def _neighbours(path: Path) -> list[tuple[int, Path]]:
    """The other files of its folder, with the time of their last change, oldest first."""
    found = []
    for other in path.parent.iterdir():
        with suppress(OSError):
            found += [(other.stat().st_mtime_ns, other)] if other != path and other.is_file() else []
    return sorted(found)


def _renamed(path: Path, position: Position) -> Path | None:
    """The file that now holds what was read, under whatever name, gzipped or not."""
    files = [other for _, other in reversed(_neighbours(path))]
    files.sort(key=lambda other: not other.name.startswith(path.stem))
    for other in files[:MOST_NEIGHBOURS] if position[0] else ():
        with suppress(OSError, InputError):
            if _continues(other, position):
                return other
    return None


def _rotated_since(path: Path, first: Path) -> Iterator[Batch]:
    """The files that were rotated away after one, in order."""
    pattern = re.compile(f"{re.escape(path.name)}{ROTATED}")
    files = [other for _, other in _neighbours(path) if other == first or pattern.fullmatch(other.name)]
    for other in files[files.index(first) + 1 :] if first in files else ():
        _, rest = yield from _read(other, START)
        yield Batch(rest + b"\n" if rest else b"", START)


def _whole_lines(data: bytes) -> tuple[bytes, bytes]:
    lines, end, rest = data.rpartition(b"\n" if b"\n" in data else b"\r")
    if len(rest) > BATCH:
        raise LimitError(f"A line is longer than {BATCH:,} bytes; is this a log of lines?")
    return lines + end, rest


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
