"""`logmark prototypes`: classify the rows of a table by a few prototypes or rules."""

import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from cyclopts import App

from logmark._core.errors import InputError
from logmark.cli.categories import KnownCategories
from logmark.cli.column_selection import listed, matched, named, renamed, to_learn, whole, with_kept
from logmark.cli.options import Columns, Flag, Ignore, Jobs, Keep, Names, Seed, TableOptions
from logmark.cli.output import deliver, note, say
from logmark.cli.result_files import check_outputs, say_stored, store

if TYPE_CHECKING:
    import polars as pl

app = App(
    name="prototypes",
    help="Classify the rows of a table by a few prototypes or rules.\n\n"
    "Example: `logmark prototypes rules wine.csv --target grape`",
)


@app.command
def fit(
    table: Path,
    /,
    *,
    target: str,
    model: Path,
    method: Literal["budget", "irpa", "rpa", "each"] = "budget",
    budget: str | None = None,
    select_features: Flag = False,
    columns: Columns = (),
    ignore: Ignore = (),
    folds: int | None = None,
    seed: Seed = 0,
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
        Prototypes to store: a share such as 5% (the default) or a count such as 200.
    select_features
        With rpa or irpa, use only the columns that carry information.
    folds
        Also measure the accuracy, by cross-validation with this many folds.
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
    classifier: Any
    if method == "budget":
        classifier = prototypes.PrototypeClassifier(
            _budget(budget or "5%"), random_state=seed, progress=sys.stderr.isatty()
        )
    elif method == "each":
        classifier = prototypes.EACHClassifier(random_state=seed)
    else:
        kind = prototypes.RPAClassifier if method == "rpa" else prototypes.IRPAClassifier
        classifier = kind(select_features=select_features)
    classifier.set_params(n_jobs=jobs)
    summary = _learn(classifier, *_examples(table, target, columns, ignore, reading), folds, seed)
    found = classifier.prototype_table()
    store(classifier, model, found, out)
    say(summary)
    if not out:
        deliver(found, None, most=10)
    say_stored(model, out)


@app.command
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
    summary = _accuracy(whole(frame[target]), result["prediction"]) if target else ""
    deliver(with_kept(result, frame, kept), out, summary=summary)


@app.command
def rules(
    table: Path | None = None,
    /,
    *,
    target: str | None = None,
    model: Path | None = None,
    max_rules: int = 30,
    max_conditions: int = 4,
    columns: Columns = (),
    ignore: Ignore = (),
    folds: int | None = None,
    seed: Seed = 0,
    jobs: Jobs = -1,
    out: Path | None = None,
    reading: TableOptions | None = None,
) -> None:
    """Learn short IF-THEN rules from a labelled table, or show those of a model file.

    Example: `logmark prototypes rules wine.csv --target grape --max-rules 5`

    Parameters
    ----------
    table
        A file with a row for each example.
    target
        The column of classes. Rows without one are skipped.
    model
        With a table, the model file to write; without one, the model file to show.
    max_rules
        The most rules before the default.
    max_conditions
        The most conditions in a rule.
    folds
        Also measure the accuracy, by cross-validation with this many folds.
    out
        Write the rules to this .csv, .json or .jsonl file.
    """
    from logmark._core.persistence.archive import load_as
    from logmark.prototypes import RuleClassifier

    if table and target:
        check_outputs([table], out, other=model)
        classifier = RuleClassifier(max_rules, max_conditions=max_conditions, n_jobs=jobs)
        summary = _learn(classifier, *_examples(table, target, columns, ignore, reading), folds, seed)
        store(classifier, model, classifier.rule_table(), out)
        say(summary)
        say_stored(model, out)
    elif model and not table:
        check_outputs([model], out)
        classifier = load_as(model, RuleClassifier, "a model from `logmark prototypes rules`")
        say(classifier.summary())
        if out:
            deliver(classifier.rule_table(), out)
    else:
        raise InputError("Give a table and --target to learn rules, or only --model to show saved ones.")


def _budget(text: str) -> float:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else int(text) if text.isdigit() else float(text)
    except ValueError:
        raise InputError(
            f"--budget must be a share such as 5% or a count such as 200, not {text!r}."
        ) from None


def _examples(
    table: Path, target: str, columns: Names, ignore: Names, reading: TableOptions | None
) -> tuple["pl.DataFrame", "pl.Series"]:
    frame = (reading or TableOptions()).table(table)
    target = named(target, frame.columns, "--target")
    names = to_learn(frame, columns, ignore, spare=[target])
    labelled = frame.filter(frame[target].is_not_null())
    if labelled.is_empty():
        raise InputError(f"No row of {table} has a value for {target!r}.")
    if len(labelled) < len(frame):
        note(f"Skipped {len(frame) - len(labelled):,} rows that have no {target}.")
    return labelled[names], whole(labelled[target])


def _learn(classifier: Any, X: "pl.DataFrame", y: "pl.Series", folds: int | None, seed: int) -> str:
    """Fit, and return what there is to say about it."""
    summary: str = classifier.fit(X, y).summary()
    if folds is None:
        return summary
    scores = _cross_validate(classifier, X, y, folds, seed)
    return f"{summary}\nAccuracy {scores.mean():.1%} (deviation {scores.std():.1%}) over {folds} folds."


def _accuracy(truth: "pl.Series", guess: "pl.Series") -> str:
    import polars as pl

    from logmark._core.frames.spellings import category_key
    from logmark.logs.column_names import fold_value

    pairs = pl.DataFrame({"truth": truth, "guess": guess}).drop_nulls()
    if pairs.is_empty():
        return "No row has a label."
    counted = pairs.group_by("truth", "guess").len().rows()
    right = sum(
        rows for *both, rows in counted if len({fold_value(category_key(each)) for each in both}) == 1
    )
    return f"Accuracy {right / len(pairs):.1%} on {len(pairs):,} labelled rows."


def _cross_validate(classifier: Any, X: "pl.DataFrame", y: "pl.Series", folds: int, seed: int) -> Any:
    from sklearn.model_selection import StratifiedKFold, cross_val_score

    from logmark._core.estimators import read_labels
    from logmark._core.validation import check_int

    largest = y.rename("label").value_counts()["count"].to_numpy().max()
    splitter = StratifiedKFold(check_int("--folds", folds, 2, largest), shuffle=True, random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # the fit on all rows has given them
        return cross_val_score(classifier, X, read_labels(y, len(y))[1], cv=splitter, error_score="raise")
