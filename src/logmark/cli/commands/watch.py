"""`logmark watch`."""

import json
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from logmark.cli.options import LogOptions, Repeated
from logmark.cli.output import note, say

MOST_IN_A_ROW = 20  # messages about skipped lines; after that, only every thousandth


def watch(
    log: Annotated[Path | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    model: Path | None = None,
    sensitivity: float = 0.1,
    notify: Annotated[Repeated, Parameter(env_var="LOGMARK_NOTIFY")] = (),
    follow: bool = True,
    checkpoint: Path | None = None,
    by: str | None = None,
    step: str | None = None,
    tz: str | None = None,
    ignore: Repeated = (),
    time: Repeated = (),
    time_format: str | None = None,
    year: int | None = None,
    channel: str | None = None,
    value: str | None = None,
    na: Repeated = (),
    encoding: str | None = None,
) -> None:
    """Tell of landmarks as they open and close in a stream: a line each, which is JSON in a pipe.

    Example: `logmark watch today.csv --model airports-landmarks/model.logmark`

    Parameters
    ----------
    log
        A file in any format that `logmark find` reads. Default: standard input.
    model
        The model.logmark of an earlier `logmark find`. Default: learn from the stream's beginning.
    sensitivity
        About how many false alarms a week to allow. More finds fainter events, and sooner.
    notify
        An address of Apprise to send each event to, such as ntfys://host/topic. May be repeated.
    follow
        Wait for the file to grow, or stop at its end.
    checkpoint
        A file that keeps the state. Run the same command again to resume.
    by
        Without a model: the column that tells people or machines apart.
    step
        Without a model: the length of a step, such as 5m.
    tz
        The time zone whose clock the routine follows, if not the model's.
    ignore
        Columns to leave out: a name, a comma list or a glob. May be repeated.
    time
        The time column, if it is not the model's.
    time_format
        How times are written, if not as the model's were.
    year
        The year of the first line, if lines of syslog have none.
    channel
        Without a model: the column that names each row's channel or event.
    value
        Without a model: the column that holds a long log's values.
    na
        A value that means missing. May be repeated.
    encoding
        The text encoding. Default: UTF-8.
    """
    from logmark.landmarks.watch import watch as events_of
    from logmark.landmarks.watch.events import readable

    # The reading thread must hold no lock of standard input when the command ends.
    source = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer) if log is None or str(log) == "-" else log
    reading = LogOptions(
        by=by,
        step=step,
        tz=tz,
        ignore=ignore,
        time=time,
        time_format=time_format,
        year=year,
        channel=channel,
        value=value,
        na=na,
        encoding=encoding,
    ).keywords()
    if sys.stdout.isatty() and (follow or source is not log):  # a calm log would look like a hang
        note(f"Watching {log if source is log else 'standard input'}. Ctrl-C stops.")
    skipped = 0
    for event in events_of(
        source, model, follow=follow, checkpoint=checkpoint, sensitivity=sensitivity, notify=notify, **reading
    ):
        if event["event"] != "skipped":
            say(readable(event) if sys.stdout.isatty() else json.dumps(event))
            sys.stdout.flush()
        elif not event["message"].startswith("Skipped"):
            note(event["message"])
        elif (skipped := skipped + 1) <= MOST_IN_A_ROW or skipped % 1000 == 0:
            note(event["message"] + (f" ({skipped:,} skipped so far)" if skipped >= MOST_IN_A_ROW else ""))
