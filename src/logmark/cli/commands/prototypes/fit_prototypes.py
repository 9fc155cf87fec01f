"""`logmark prototypes fit`: prototypes from a labelled table."""

import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from logmark._core.errors import InputError
from logmark.cli.commands.prototypes.examples import LearningOptions
from logmark.cli.options import Flag, Jobs, TableOptions
from logmark.cli.output import deliver, printable, say
from logmark.cli.result_files import check_outputs, say_stored, store

if TYPE_CHECKING:
    import polars as pl


SHOWN_PROTOTYPES = 10


def fit(
    table: Path,
    /,
    *,
    target: str,
    model: Path,
    method: Literal["budget", "irpa", "rpa", "each"] = "budget",
    budget: str | None = None,
    select_features: Flag = False,
    learning: LearningOptions | None = None,
    jobs: Jobs = -1,
    out: Path | None = None,
    reading: TableOptions | None = None,
) -> None:
    """Learn prototypes from a labelled table.

    Example: `logmark prototypes fit wine.csv --target grape --budget 5% --model wine.logmark`

    Parameters
    ----------
    table
        A file with a row for each example.
    target
        The column of classes. Rows without one are skipped.
    model
        The model file to write.
    method
        budget is the most accurate; irpa chooses its own small size; rpa and each are baselines.
    budget
        Prototypes to store: a share such as 5% or a count such as 200. Default: 5%, or more of few rows.
    select_features
        With rpa or irpa, use only the columns that carry information.
    out
        Write the prototypes to this .csv, .json or .jsonl file.
    """
    from logmark import prototypes

    if budget is not None and method != "budget":
        raise InputError(f"--budget does not apply to --method {method}, which chooses its own size.")
    if select_features and method not in ("rpa", "irpa"):
        raise InputError(
            "--select-features needs --method rpa or irpa; the others weigh the columns themselves."
        )
    check_outputs([table], out, other=model)
    learning = learning or LearningOptions()
    seed = learning.seed
    classifier: Any
    if method == "budget":
        classifier = prototypes.PrototypeClassifier(
            None if budget is None else _budget(budget), random_state=seed, progress=sys.stderr.isatty()
        )
    elif method == "each":
        classifier = prototypes.EACHClassifier(random_state=seed)
    else:
        kind = prototypes.RPAClassifier if method == "rpa" else prototypes.IRPAClassifier
        classifier = kind(select_features=select_features)
    classifier.set_params(n_jobs=jobs)
    summary = learning.learn(classifier, table, target, reading)
    found = classifier.prototype_table()
    store(classifier, model, found, out)
    say(summary)
    if not out:
        _show_prototypes(found, classifier.feature_importances_.tolist())
    say_stored(model, out)


def _budget(text: str) -> float:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else int(text) if text.isdigit() else float(text)
    except ValueError:
        raise InputError(
            f"--budget must be a share such as 5% or a count such as 200, not {text!r}."
        ) from None


def _show_prototypes(found: "pl.DataFrame", importances: list[float]) -> None:
    """The prototypes with the most rows, in the heaviest columns that fit the screen."""
    from rich.cells import cell_len

    found = found.sort("rows", descending=True, maintain_order=True)

    def width(name: str) -> int:
        return 2 + max(cell_len(printable(cell)) for cell in [name, *found[name].head(SHOWN_PROTOTYPES)])

    shown, features = found.columns[:3], found.columns[3:]
    room = shutil.get_terminal_size((120, 24)).columns if sys.stdout.isatty() else 120
    room -= sum(map(width, shown))
    for _, name in sorted(zip(importances, features, strict=True), key=lambda pair: -pair[0]):
        if (room := room - width(name)) < 0 and len(shown) > 3:
            break
        shown.append(name)
    deliver(found[[name for name in found.columns if name in shown]], None, most=SHOWN_PROTOTYPES)
    if hidden := found.width - len(shown):
        say(f"... {hidden:,} more columns, which weigh less; --out FILE.csv writes them all.")
