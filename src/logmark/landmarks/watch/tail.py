"""Following a growing file or a pipe, with checkpoints."""

import codecs
import gzip
import hashlib
import os
import time
import zlib
from collections.abc import Generator, Iterator
from contextlib import nullcontext
from io import BufferedIOBase
from pathlib import Path
from typing import Any

from logmark._core.atomic import PathLike
from logmark._core.errors import InputError, LimitError
from logmark._core.persistence.archive import load_as, save
from logmark.landmarks.landmark_model import LandmarkModel
from logmark.landmarks.watch.watcher import EventDict, Watcher
from logmark.logs.read_options import ReadOptions

BATCH = 2**22  # bytes, and the longest line
HEAD = 1024  # bytes by which a file is known again
PAUSE = 0.2  # seconds between looks at a file that is not growing
Position = tuple[int, str]  # as `Watcher.position`
Batch = tuple[bytes, Position | None]
START: Position = (0, "")


def watch(
    source: PathLike | BufferedIOBase,
    model: LandmarkModel | PathLike,
    *,
    follow: bool = True,
    checkpoint: PathLike | None = None,
    **reading: Any,
) -> Iterator[EventDict]:
    """Yield the events of `Watcher` for a file or a binary pipe of CSV or JSON Lines.

    A file is followed as it grows, unless `follow` is false. With a `checkpoint` file the state is saved
    as it goes, always after the events so far were taken, and a later call resumes from it.
    """
    options, path = ReadOptions(**reading), Path(source) if isinstance(source, str | os.PathLike) else None
    encoding = _line_encoding(options.encoding)
    model = load_as(model, LandmarkModel, "the model of `logmark find`")
    watcher = Watcher(model, options, entity=path.name.partition(".")[0] if path else None)
    if checkpoint is not None and Path(checkpoint).exists():
        watcher = load_as(checkpoint, Watcher, "a checkpoint of `logmark watch`")
        if _digest(watcher.model) != _digest(model):
            raise InputError(
                f"{checkpoint} was made with another model. Remove it, or name another --checkpoint."
            )
    saved, rest = watcher.stream.count, 0.0
    for data, position in _batches(source, path, watcher.position, follow):
        if checkpoint is not None and position is None:  # a last line with no line end may be half written
            save(watcher, checkpoint)
        yield from watcher.feed(data.decode(encoding, "replace").split("\n")[:-1]) if data else ()
        watcher.position = position or watcher.position
        if (
            checkpoint is not None
            and position
            and saved < watcher.stream.count
            and (now := time.monotonic()) >= rest
        ):
            save(watcher, checkpoint)
            saved, rest = watcher.stream.count, now + 10 * (time.monotonic() - now)  # a tenth of the time
    yield from watcher.close()


def _line_encoding(name: str | None) -> str:
    try:
        if b"\n".decode(codecs.lookup(name or "utf-8-sig").name, "replace") == "\n":
            return name or "utf-8-sig"
    except LookupError:
        raise InputError(f"Unknown --encoding {name!r}.") from None
    raise InputError(f"A stream in {name} cannot be cut into lines; convert it to UTF-8.")


def _digest(model: LandmarkModel) -> list[Any]:
    habits = [
        (habit.name, habit.origin, habit.noise)
        for each in model.routines.values()
        for habit in each.baselines
    ]
    return [habits, model.direction, model.min_duration, model.summary()]


def _batches(source: Any, path: Path | None, position: Position, follow: bool) -> Iterator[Batch]:
    """Whole lines, with the position after them; at the end, what follows the last line end, with None."""
    if path is not None and path.is_file():
        try:
            while not (yield from _file_batches(path, position, follow)):
                position = START
        except (EOFError, zlib.error) as error:
            raise InputError(f"{path} is damaged or cut short: {error}") from None
        return
    with path.open("rb") if path else nullcontext(source) as pipe:
        rest = b""
        while data := pipe.read1(BATCH):
            lines, rest = _whole_lines(rest + data)
            yield lines, position
        yield rest + b"\n" if rest else b"", None


def _file_batches(path: Path, position: Position, follow: bool) -> Generator[Batch, None, bool]:
    """Returns true at the end, and false where the file was replaced or cut short and is to be read anew."""
    packed, (offset, head) = path.suffix == ".gz", position
    with gzip.open(path) if packed else path.open("rb", buffering=0) as file:
        file.seek(offset)
        rest, rotated = b"", False
        while not offset or _head(file, offset) == head:
            while data := file.read(BATCH):
                lines, rest = _whole_lines(rest + data)
                offset += len(lines)
                head = _head(file, offset) if offset - len(lines) < HEAD else head
                yield lines, (offset, head)
            if packed or not follow:
                yield rest + b"\n" if rest else b"", None
                return True
            if rotated:  # and what the old file gained meanwhile has now been read
                break
            yield b"", (offset, head)
            time.sleep(PAUSE)
            rotated = path.exists() and not os.path.samestat(path.stat(), os.fstat(file.fileno()))
    return False


def _whole_lines(data: bytes) -> tuple[bytes, bytes]:
    lines, newline, rest = data.rpartition(b"\n")
    if len(rest) > BATCH:
        raise LimitError(f"A line is longer than {BATCH:,} bytes; is this CSV or JSON Lines?")
    return lines + newline, rest


def _head(file: Any, offset: int) -> str:
    """A digest of the file's first bytes, or nothing if it is shorter than `offset`."""
    back = file.tell()
    file.seek(max(0, offset - 1))
    long_enough = bool(file.read(1))
    file.seek(0)
    digest = hashlib.sha256(file.read(min(offset, HEAD))).hexdigest()
    file.seek(back)
    return digest if long_enough else ""
