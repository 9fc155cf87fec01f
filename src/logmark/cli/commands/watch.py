"""`logmark watch`."""

import json
import sys
from io import BufferedIOBase
from pathlib import Path
from typing import Annotated, cast

from cyclopts import Parameter

from logmark.cli.options import Repeated
from logmark.cli.output import note

MOST_IN_A_ROW = 20  # messages about skipped lines; after that, only every thousandth


def watch(
    log: Annotated[Path | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    model: Path,
    follow: bool = True,
    checkpoint: Path | None = None,
    time: Repeated = (),
    time_format: str | None = None,
    na: Repeated = (),
    encoding: str | None = None,
) -> None:
    """Print landmarks as JSON Lines, as they open and close in a stream.

    Example: `logmark watch today.csv --model airports-landmarks/model.logmark`

    Parameters
    ----------
    log
        A file of CSV or JSON Lines. Default: standard input.
    model
        The model.logmark of an earlier `logmark find`.
    follow
        Wait for the file to grow, or stop at its end.
    checkpoint
        A file that keeps the state. Run the same command again to resume.
    time
        The time column, if it is not the model's.
    time_format
        How times are written, if not as the model's were.
    na
        A value that means missing. May be repeated.
    encoding
        The text encoding. Default: UTF-8.
    """
    from logmark.landmarks.watch import watch as events_of

    source = cast(BufferedIOBase, sys.stdin.buffer) if log is None or str(log) == "-" else log
    reading = {"time": time or None, "time_format": time_format, "na": na, "encoding": encoding}
    skipped = 0
    for event in events_of(source, model, follow=follow, checkpoint=checkpoint, **reading):
        if event["event"] == "skipped":
            skipped += 1
            if skipped <= MOST_IN_A_ROW or skipped % 1000 == 0:
                note(
                    event["message"] + (f" ({skipped:,} skipped so far)" if skipped >= MOST_IN_A_ROW else "")
                )
        else:
            sys.stdout.write(json.dumps(event) + "\n")
            sys.stdout.flush()
