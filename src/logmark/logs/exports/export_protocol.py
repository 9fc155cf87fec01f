"""What an export is: a signature that recognises it by content, and a function that declares its tables."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Generic, TypeVar

import polars as pl

from logmark.logs.exports.declare import DeclaredColumn, Values
from logmark.logs.exports.signatures import Signature

Content = TypeVar("Content")


@dataclass(frozen=True)
class DeclaredTable:
    """Rows with one kind of time, and what their columns mean. Columns that it does not use are housekeeping.

    Give `start`, or any two of `start`, `end` and `duration`. Tables of one export and one name are stacked,
    from one file or many, and a row that two files repeat counts once.
    """

    name: str
    frame: pl.DataFrame
    columns: Sequence[DeclaredColumn]
    _: KW_ONLY
    start: Values | None = None  # text, a date, a datetime or an epoch number
    end: Values | None = None
    duration: Values | None = None  # microseconds
    time_format: str | None = None  # as for --time-format
    utc: bool = False  # whether times that name no offset are in UTC, rather than on the local clock
    offset: Values | None = None  # microseconds by which the clock of each row's times is ahead of UTC
    step: int = 0  # the one that suits it, in microseconds
    group: str = ""  # of its channels; by default, its name
    one_per_time: bool = False  # where files give one time different values, only the first file counts
    priority: int = 0  # rows are left out where a table of the same name and a higher priority has the time


@dataclass(frozen=True)
class Export(Generic[Content]):
    """`read` gets what the signature matched. `name` is shown to the user and kept in model files."""

    name: str
    signature: Signature[Content]
    read: Callable[[Content], Iterable[DeclaredTable]]
