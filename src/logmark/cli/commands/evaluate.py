"""`logmark evaluate`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from logmark._core.errors import InputError
from logmark.cli.options import LogOptions
from logmark.cli.output import deliver, say, show_table
from logmark.cli.result_files import check_outputs

if TYPE_CHECKING:
    import polars as pl


def evaluate(
    logs: Annotated[list[Path], Parameter(name="LOG")],
    /,
    *,
    labels: str,
    out: Path | None = None,
    chart: Path | None = None,
    split: Literal["weekday", "weekend", "none"] = "weekday",
    folds: int = 16,
    seed: int = 0,
    reading: LogOptions | None = None,
) -> None:
    """Compare the models that learn from labels, on days they have not seen.

    Example: `logmark evaluate phone.csv --labels events.csv`

    Parameters
    ----------
    logs
        Files, folders, zip archives or globs. Several are stacked, or joined on time.
    labels
        The known landmarks: a file of intervals or instants, or a column of the log.
    out
        Write every metric to this .csv or .json file.
    chart
        The .svg file to draw. Default: the log's name with -evaluation.svg.
    split
        Learn the networks and SVMs per weekday, for working days and the weekend, or for all days.
    folds
        With more weeks than this, neighbouring weeks are held out together.
    seed
        For the networks' search and the intervals.
    """
    from logmark._core.atomic import replacing
    from logmark.landmarks.evaluation import study as evaluation
    from logmark.logs.assemble.file_names import title_of

    chart = chart or Path(f"{title_of(logs)}-evaluation.svg")
    if chart.suffix.lower() != ".svg":
        raise InputError(f"--chart takes a file that ends with .svg, not {chart}.")
    check_outputs([*logs, Path(labels)], out, other=chart)
    options = (reading or LogOptions()).keywords()
    study = evaluation.evaluate(
        logs, labels, split=split, folds=folds, seed=seed, progress=sys.stderr.isatty(), **options
    )
    say("\n".join(study.notes) + f"\n\nEach {study.unit} held out")
    headers = [
        "model",
        "accuracy",
        "spread",
        "AP",
        "95% interval",
        "learn s",
        "apply s",
        "arcs",
        "parameters",
    ]
    show_table(headers, map(_line, study.part("overall").iter_rows(named=True)))
    for part, case in ("weekday", "day"), ("growing", "periods"):
        title = "by weekday" if part == "weekday" else f"by {study.unit}s of training, tested on the last"
        _show_cases(f"Accuracy / average precision {title}", study.part(part), case)
    say()
    with replacing(chart) as temporary:
        temporary.write_text(study.to_svg(), encoding="utf-8")
    say(f"Drew {chart}.")
    if out:
        deliver(study.table, out)


def _line(row: dict[str, Any]) -> list[str]:
    return [
        row["model"],
        *(f"{row[name]:.3f}" for name in ("accuracy", "spread", "average_precision")),
        f"{row['low']:.2f} to {row['high']:.2f}",
        *(f"{row[name]:.3f}" for name in ("learn_seconds", "apply_seconds")),
        *("" if row[name] is None else f"{row[name]:,.0f}" for name in ("arcs", "parameters")),
    ]


def _show_cases(title: str, table: "pl.DataFrame", case: str) -> None:
    if table.is_empty():
        return
    lines: dict[str, list[str]] = {}
    for model, accuracy, precision in table["model", "accuracy", "average_precision"].rows():
        lines.setdefault(model, [model]).append(
            f"{accuracy:.3f} / " + ("-" if precision is None else f"{precision:.2f}")
        )
    say(f"\n{title}")
    show_table(["model", *map(str, table[case].unique(maintain_order=True))], lines.values())
