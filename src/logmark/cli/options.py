"""Options that several commands share."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter, validators

from logmark._core.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Iterator

    import polars as pl


def _some_threads(_: object, jobs: int) -> None:
    if jobs == 0:
        raise ValueError("Give a number of threads, or -1 for every core.")


Flag = Annotated[bool, Parameter(negative="", show_default=False)]
Repeated = Annotated[tuple[str, ...], Parameter(negative="", show_default=False)]
Names = Annotated[tuple[str, ...], Parameter(negative="", show_default=False, consume_multiple=True)]
Columns = Annotated[
    Names,
    Parameter(
        help="Use only these columns: names, comma lists or globs. "
        "Default: all but ids, row numbers, times and free text."
    ),
]
Ignore = Annotated[Names, Parameter(help="Leave out these columns: names, comma lists or globs.")]
Keep = Annotated[Names, Parameter(help="Copy these columns, such as an id, into the result.")]
Jobs = Annotated[int, Parameter(help="Threads to use; -1 is every core.", validator=_some_threads)]
Seed = Annotated[
    int, Parameter(help="Fixes the random choices.", validator=validators.Number(gte=0, lt=2**32))
]


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class TableOptions:
    encoding: str | None = None
    """The file's text encoding, such as cp1252 or utf-16. Default: UTF-8."""
    sheet: str | None = None
    """The sheet of an Excel file, or the table of a SQLite database."""
    na: Repeated = ()
    """A value that means missing, such as -999. May be repeated."""

    def table(self, path: Path) -> "pl.DataFrame":
        from logmark.logs import read_table

        return read_table(path, encoding=self.encoding, sheet=self.sheet, na=self.na)

    def batches(self, path: Path) -> "Iterator[pl.DataFrame]":
        from logmark.logs import read_batches

        return read_batches(path, encoding=self.encoding, sheet=self.sheet, na=self.na)


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class LogOptions(TableOptions):
    by: str | None = None
    """The column that tells people or machines apart, or "file" or "folder" for one to each."""
    time: Repeated = ()
    """The time column. Repeat it for a date and an hour."""
    time_format: str | None = None
    """dayfirst, monthfirst, s, ms, us, ns, serial, or a pattern such as %d.%m.%Y %H:%M."""
    year: int | None = None
    """The year in which each syslog file starts, if its lines have none."""
    tz: str | None = None
    """The time zone whose clock the routine follows, such as Europe/Paris."""
    step: str | None = None
    """The length of a step, such as 30s, 5m, 2h or 1d."""
    channel: str | None = None
    """The column that names each row's channel or event."""
    value: str | None = None
    """The column that holds a long log's values."""
    group: Repeated = ()
    """NAME=GLOB puts channels in a group. May be repeated."""
    type: Repeated = ()
    """COLUMN=KIND: measurement, count, total, flag, category, latitude or longitude. May be repeated."""
    ignore: Repeated = ()
    """Columns to leave out: a name, a comma list or a glob. May be repeated."""
    database_table: Annotated[str | None, Parameter(name="--table")] = None
    """The table or view of a SQLite database."""
    start: str | None = None
    """Leave out rows before this time."""
    end: str | None = None
    """Leave out rows from this time on. A bare date includes its day."""

    def keywords(self) -> dict[str, Any]:
        """As the fields of `ReadOptions`."""
        given = asdict(self)
        given["table"] = given.pop("database_table")
        groups: dict[str, list[str]] = {}
        for name, glob in (pair(text, "--group", "NAME=GLOB") for text in given.pop("group")):
            groups.setdefault(name, []).append(glob)
        types = dict(pair(text, "--type", "COLUMN=KIND") for text in given.pop("type"))
        given["ignore"] = tuple(glob for text in self.ignore for glob in _globs(text))
        return given | {"time": self.time or None, "groups": groups or None, "types": types or None}


def _globs(text: str) -> list[str]:
    """A comma list. A comma within brackets or before a space is part of a name, as in "Wind, mph"."""
    return [glob for glob in re.split(r",(?! |[^(\[]*[)\]])", text) if glob]


def pair(text: str, option: str, form: str, known: Sequence[str] = ()) -> tuple[str, str]:
    """The two sides of NAME=VALUE, or of A:B. Where the mark comes twice, a known name settles it."""
    from logmark.logs.column_names import lookup

    mark = "=" if "=" in form else ":"
    halves = [(text[:at].strip(), text[at + 1 :].strip()) for at, letter in enumerate(text) if letter == mark]
    if not (halves := [sides for sides in halves if all(sides)]):
        raise InputError(f"{option} takes {form}, not {text!r}.")
    return next((sides for sides in halves if lookup(sides[0], known)), halves[-1])
