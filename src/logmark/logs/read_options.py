"""What a user can tell the reader."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Corrections to what `read_log` works out by itself. Each is also an option of the command."""

    time: str | Sequence[str] | None = None
    """The time column, or several: a date and an hour, or a start and an end."""
    time_format: str | None = None
    """A strptime pattern, or one of dayfirst, monthfirst, yearfirst, s, ms, us, ns and serial."""
    year: int | None = None
    """The year in which each syslog file starts, if its lines have none. Default: by the file's date."""
    tz: str | None = None
    """The time zone whose clock the routine follows, such as Europe/Paris."""
    step: str | None = None
    """The length of a step, such as 5m."""
    channel: str | None = None
    """The column that names each row's channel or event."""
    value: str | None = None
    """The column that holds a long log's values."""
    by: str | None = None
    """The column that tells people or machines apart, or "file" for one to a file."""
    groups: Mapping[str, str | Sequence[str]] | None = None
    """Group name to the glob, or globs, of its channels."""
    types: Mapping[str, str] | None = None
    """Column or glob to measurement, count, total, flag, category, latitude or longitude."""
    ignore: str | Sequence[str] = ()
    """Globs of columns or channels to leave out."""
    na: str | Sequence[str] = ()
    """Values that mean missing, such as -999."""
    encoding: str | None = None
    """The text encoding. Default: UTF-8."""
    sheet: str | None = None
    """The sheet of a workbook. Default: the largest."""
    table: str | None = None
    """The table or view of a SQLite database. Default: the table with the most rows."""
    start: str | date | None = None
    """Leave out rows before this time."""
    end: str | date | None = None
    """Leave out rows from this time on. A bare date includes its day."""
