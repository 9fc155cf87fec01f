"""Options that several commands share."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from logmark._core.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Iterator

    import polars as pl


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class TableOptions:
    encoding: str | None = None
    """The file's text encoding, such as cp1252 or utf-16. Default: UTF-8."""
    sheet: str | None = None
    """The sheet of an Excel file."""
    na: Annotated[tuple[str, ...], Parameter(negative="")] = ()
    """A value that means missing, such as -999. May be repeated."""

    def table(self, path: Path) -> "pl.DataFrame":
        from logmark.logs import read_table

        return read_table(path, encoding=self.encoding, sheet=self.sheet, na=self.na)

    def batches(self, path: Path) -> "Iterator[pl.DataFrame]":
        from logmark.logs import read_batches

        return read_batches(path, encoding=self.encoding, sheet=self.sheet, na=self.na)


Repeated = Annotated[tuple[str, ...], Parameter(negative="")]


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class LogOptions(TableOptions):
    by: str | None = None
    """The column that tells people or machines apart, or "file" for one to a file."""
    time: Repeated = ()
    """The time column. Repeat it for a date and an hour."""
    time_format: str | None = None
    """dayfirst, monthfirst, s, ms, us, ns, serial, or a pattern such as %d.%m.%Y %H:%M."""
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
    """A glob of columns to leave out. May be repeated."""
    start: str | None = None
    """Leave out rows before this time."""
    end: str | None = None
    """Leave out rows from this time on. A bare date includes its day."""

    def keywords(self) -> dict[str, Any]:
        """As the fields of `ReadOptions`."""
        given = asdict(self)
        groups: dict[str, list[str]] = {}
        for name, glob in _pairs(given.pop("group"), "--group", "NAME=GLOB"):
            groups.setdefault(name, []).append(glob)
        types = dict(_pairs(given.pop("type"), "--type", "COLUMN=KIND"))
        return given | {"time": self.time or None, "groups": groups or None, "types": types or None}


def _pairs(texts: tuple[str, ...], option: str, form: str) -> list[tuple[str, str]]:
    parts = [text.rpartition("=") for text in texts]
    for text, (left, _, right) in zip(texts, parts, strict=True):
        if not (left and right):
            raise InputError(f"{option} takes {form}, not {text!r}.")
    return [(left, right) for left, _, right in parts]
