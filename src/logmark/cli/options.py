"""Options that several commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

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
