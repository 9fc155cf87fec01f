"""What a source's first lines show: its columns, and whether it can be followed line by line."""

import codecs
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from logmark._core.errors import InputError
from logmark.logs.formats.containers import InputFile
from logmark.logs.formats.format_protocol import LineFormat
from logmark.logs.formats.known_formats import format_of
from logmark.logs.formats.lines.syslog import Syslog
from logmark.logs.formats.open_file import ZIP, opened
from logmark.logs.parsing.column_types import ColumnTypes
from logmark.logs.read import read_log
from logmark.logs.read_options import ReadOptions
from logmark.logs.schema import Schema
from logmark.logs.streaming.log_stream import LogStream
from logmark.logs.streaming.watermark import LATE, STRAY
from logmark.logs.timeline import DAY

UNREADABLE = 1024  # lines after which a stream is refused
TRIED = 2000  # lines of a file


def schema_of(lines: list[str], options: ReadOptions, last: bool) -> Schema | None:
    """As `find` would read these lines; None if they cover less than a day and more may come."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "stream")
        path.write_text("".join(line.rstrip("\r\n") + "\n" for line in lines), "utf-8", "replace")
        try:
            log = read_log(path, replace(options, encoding=None))
        except InputError as error:
            if last or len(lines) >= UNREADABLE:
                raise type(error)(str(error).replace(str(path), "the stream")) from None
            return None
    return log.schema if last or max(map(len, log.timelines)) * log.schema.step >= DAY else None


def stream_options(path: Path, schema: Schema | None, options: ReadOptions) -> ReadOptions | None:
    """How to follow a file; None if it must be read whole. One that cannot be recognised may yet grow."""
    if not path.is_file() or (options.encoding and not _has_byte_lines(options.encoding)):
        return None
    with (
        suppress(InputError),
        opened(InputFile(str(path)), options, ColumnTypes(), []) as file,
        path.open("rb") as raw,
    ):
        if raw.read(len(ZIP)) == ZIP or not isinstance(format := format_of(file), LineFormat):
            return None
        if isinstance(format, Syslog):
            options = replace(options, year=format.first_year(file))
        lines = file.first_block.decode().split("\n", TRIED)[:-1]
        if (schema := schema or schema_of(lines, options, last=True)) and not _is_stream(
            lines, schema, options
        ):
            return None
    return options


def _is_stream(lines: list[str], schema: Schema, options: ReadOptions) -> bool:
    """Whether they can be read one by one, and are mostly in order of time."""
    try:
        messages = LogStream(schema, options).feed(lines)[1]
    except InputError:
        return False
    return 2 * sum(LATE in each or STRAY in each for each in messages) <= len(lines)


def _has_byte_lines(encoding: str) -> bool:
    try:
        return b"\n".decode(codecs.lookup(encoding).name, "replace") == "\n"
    except LookupError:
        raise InputError(f"Unknown --encoding {encoding!r}.") from None


def line_encoding(name: str | None) -> str:
    if name and not _has_byte_lines(name):
        raise InputError(f"A pipe in {name} cannot be cut into lines; convert it to UTF-8.")
    return name or "utf-8-sig"
