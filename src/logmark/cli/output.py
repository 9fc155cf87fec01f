"""What commands print and write. Users' text is never read as markup or as terminal codes."""

import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl

CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
SHOWN_ROWS = 20


def printable(value: object) -> str:
    text = "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
    return CONTROL.sub(" ", text)


def say(text: str = "") -> None:
    """A line of the result, on standard output."""
    sys.stdout.write(printable(text) + "\n")


def note(text: str) -> None:
    """A line about the run, on standard error."""
    sys.stderr.write(printable(text) + "\n")


def show_table(headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    rows = list(rows)
    table = Table(box=None, pad_edge=False)
    for i, header in enumerate(headers):
        numeric = all(isinstance(row[i], int | float | None) for row in rows)
        table.add_column(Text(printable(header)), justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 200)
    with console.capture() as captured:
        console.print(table)
    sys.stdout.write("".join(line.rstrip() + "\n" for line in captured.get().splitlines()))


def show_rows(head: "pl.DataFrame", rows: int) -> None:
    """The first rows of a result that has `rows` in all."""
    show_table(head.columns, head.rows())
    if rows > len(head):
        say(f"... {rows - len(head):,} more rows; --out FILE.csv writes them all.")


def deliver(frame: "pl.DataFrame", out: Path | None, most: int = SHOWN_ROWS, summary: str = "") -> None:
    """Write a result to `out` (.csv, .json or .jsonl), or without one show its first rows."""
    from logmark._core.export import write_frame

    if out is not None:
        write_frame(frame, out)
    if summary:
        say(summary)
    if out is None:
        show_rows(frame.head(most), len(frame))
    else:
        say(f"Wrote {len(frame):,} rows to {out}.")


def when(time: int, step: int) -> str:
    """Microseconds on a log's clock, as finely as its step needs."""
    from logmark.logs.parsing.datetimes import as_datetime

    clock = "" if step >= 86_400e6 else " %H:%M" if step >= 60e6 else " %H:%M:%S"
    return as_datetime(time).strftime(f"%a %Y-%m-%d{clock}")
