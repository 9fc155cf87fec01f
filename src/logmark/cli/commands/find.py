"""`logmark find`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from logmark._core.text import titled
from logmark.cli.options import Flag, LogOptions
from logmark.cli.output import say, show_table, when

if TYPE_CHECKING:
    from logmark.landmarks import Findings

MOST_SHOWN = 15


def find(
    logs: Annotated[list[Path], Parameter(name="LOG")],
    /,
    *,
    out: Path | None = None,
    top: int | None = None,
    direction: Literal["both", "high", "low"] | None = None,
    min_duration: str | None = None,
    model: Path | None = None,
    labels: str | None = None,
    feedback: Path | None = None,
    country: str | None = None,
    redact: Flag = False,
    scheduler: str | None = None,
    reading: LogOptions | None = None,
) -> None:
    """List what happened in a log, and write a report.

    Example: `logmark find examples/airports.csv.gz`

    Parameters
    ----------
    logs
        Files, folders, zip archives or globs. Several are stacked, or joined on time.
    out
        The folder to write. Default: the log's name with -landmarks.
    top
        List this many, even weak ones. Default: those that truly stand out.
    direction
        Look only for high or for low values.
    min_duration
        Leave out shorter episodes, such as 30m.
    model
        Apply an earlier run's model.logmark instead of learning.
    labels
        Learn from known landmarks: a file of intervals or instants, or a column of the log.
    feedback
        Rerank by the verdicts.csv that the report downloads.
    country
        Whose public holidays to name, such as US, DE or GB-SCT. Default: the time zone's.
    redact
        Leave out all context: titles, notes, messages, towns and holidays.
    scheduler
        The address of a Dask scheduler, whose workers read and weigh the files.
    """
    from logmark.logs.assemble.file_names import title_of
    from logmark.logs.formats.containers import RESULTS_ENDING
    from logmark.workflow import find as _find
    from logmark.workflow.rerun_command import shell_words

    folder = out or Path(title_of(logs) + RESULTS_ENDING)
    findings = _find.find(
        logs,
        labels=labels,
        model=model,
        top=top,
        direction=direction,
        min_duration=min_duration,
        feedback=feedback,
        country=country,
        redact=redact,
        out=folder,
        scheduler=scheduler,
        n_jobs=-1,
        progress=sys.stderr.isatty(),
        **(reading or LogOptions()).keywords(),
    )
    say("\n".join(findings.notes) + "\n")
    _show(findings, top or MOST_SHOWN)
    say(f"\nOpen {folder / 'report.html'} to browse; the tables and the model are beside it.")
    say(f"To keep, dismiss and name landmarks, run: {shell_words(['logmark', 'view', str(folder)])}")


def _show(findings: "Findings", most: int) -> None:
    from logmark.logs import format_duration

    if not findings.count:
        say("No landmarks: nothing in this log stands out from its routine. --top 10 lists the strongest.")
        return
    step, by = findings.model.schema.step, findings.model.schema.by
    shown = [m for m in findings.moments[: findings.count] if m.repeat_of is None][:most]
    told = any(m.context for m in shown)
    rows = [
        [
            m.rank,
            *([m.entity] if by else []),
            when(m.start, step),
            format_duration(m.end - m.start),
            f"{m.score:.2f}",
            titled(m.reasons, m.name, m.name_is_own)
            + (f" ({also})" if (also := findings.repeats_of(m)) else ""),
            *([m.context] if told else []),
        ]
        for m in shown
    ]
    headers = ["#", *([by] if by else []), "start", "lasts", "score", "why"]
    show_table([*headers, "context"] if told else headers, rows)
    if findings.count > len(shown):
        say(f"... and {findings.count - len(shown):,} more in landmarks.csv.")
