"""`logmark prototypes predict`: each row's class, and the prototype or rule that decided it."""

from pathlib import Path
from typing import Any

from logmark.cli.categories import KnownCategories
from logmark.cli.column_selection import listed, matched, named, renamed, whole, with_kept
from logmark.cli.commands.prototypes.accuracy import accuracy
from logmark.cli.options import Jobs, Keep, TableOptions
from logmark.cli.output import deliver
from logmark.cli.result_files import check_outputs


def predict(
    table: Path,
    /,
    *,
    model: Path,
    target: str | None = None,
    keep: Keep = (),
    jobs: Jobs = -1,
    out: Path | None = None,
    reading: TableOptions | None = None,
) -> None:
    """Classify each row, and name the prototype or rule that decided it.

    Example: `logmark prototypes predict new.csv --model wine.logmark --out grapes.csv`

    Parameters
    ----------
    table
        A file with the columns that the model was fitted on, in any order.
    model
        A model file from `fit` or `rules`.
    target
        A column of true classes, to report the accuracy against.
    out
        Write the result to this .csv, .json or .jsonl file.
    """
    import polars as pl

    from logmark._core.persistence.archive import load_as
    from logmark.prototypes.estimators.base import TableClassifier

    check_outputs([table, model], out)
    classifier: Any = load_as(model, TableClassifier, "a model from `logmark prototypes`")
    classifier.set_params(n_jobs=jobs)
    frame = (reading or TableOptions()).table(table)
    kept = listed(keep, frame.columns, "--keep")
    target = target and named(target, frame.columns, "--target")
    if hasattr(classifier, "feature_names_in_"):
        coding = classifier.encoding_
        levels = KnownCategories(
            zip((coding.names[at] for at in coding.sources), coding.categories, strict=True)
        )
        rows = levels.respelled(renamed(frame, matched(coding.names, frame.columns)), warn_unknown=True)
    else:
        rows = frame[[name for name in frame.columns if name not in (*kept, target)]]
    explained = classifier.explain(rows)
    result = explained.select(explained.columns[:3]).with_row_index("row", 1)
    if hasattr(classifier, "predict_proba"):
        result.insert_column(2, pl.Series("probability", classifier.predict_proba(rows).max(axis=1)))
    summary = accuracy(whole(frame[target]), result["prediction"]) if target else ""
    deliver(with_kept(result, frame, kept), out, summary=summary)
