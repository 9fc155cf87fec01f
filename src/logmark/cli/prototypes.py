"""`logmark prototypes`: classify the rows of a table by a few prototypes or rules."""

import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import App, Parameter

from logmark._core.errors import InputError, unknown
from logmark.cli.options import Repeated, TableOptions
from logmark.cli.output import deliver, load_model, note, say

if TYPE_CHECKING:
    import polars as pl

app = App(name="prototypes", help="Classify the rows of a table by a few prototypes or rules.")


@app.command
def fit(
    table: Path,
    /,
    *,
    target: str,
    model: Path,
    method: Literal["budget", "irpa", "rpa", "each"] = "budget",
    budget: str | None = None,
    select_features: Annotated[bool, Parameter(negative="")] = False,
    columns: Repeated = (),
    ignore: Repeated = (),
    folds: int | None = None,
    seed: int = 0,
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
    columns
        Use only this column. May be repeated.
    ignore
        Leave out this column, such as an identifier. May be repeated.
    folds
        Also measure the accuracy, by cross-validation with this many folds.
    seed
        Fixes the order in which rows are visited, and the folds.
    out
        Write the prototypes to this .csv or .json file.
    """
    from logmark import prototypes

    if budget is not None and method != "budget":
        raise InputError(f"--budget does not apply to --method {method}, which chooses its own size.")
    if select_features and method not in ("rpa", "irpa"):
        raise InputError(
            "--select-features needs --method rpa or irpa; the others weigh the columns themselves."
        )
    _check_outputs([table], out, model)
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
    _learn(classifier, *_examples(table, target, columns, ignore, reading), folds, seed, model)
    deliver(classifier.prototype_table(), out, most=10)


@app.command
def predict(
    table: Path,
    /,
    *,
    model: Path,
    target: str | None = None,
    keep: Repeated = (),
    jobs: int = -1,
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
    keep
        A column to copy into the result, such as an identifier. May be repeated.
    jobs
        Threads to use; -1 is every core.
    out
        Write the result to this .csv or .json file.
    """
    import polars as pl

    from logmark.prototypes.encoding import spelling
    from logmark.prototypes.estimators.base import TableClassifier
    from logmark.prototypes.tables import side_by_side

    _check_outputs([table, model], out)
    classifier = load_model(model, TableClassifier, "a model from `logmark prototypes`").set_params(
        n_jobs=jobs
    )
    frame = (reading or TableOptions()).table(table)
    _require(frame, [*keep, *([target] if target else [])])
    rows = frame if hasattr(classifier, "feature_names_in_") else frame.drop(*keep, target or [])
    explained = classifier.explain(rows)
    result = explained.select(explained.columns[:3]).with_row_index("row", 1)
    if hasattr(classifier, "predict_proba"):
        result.insert_column(2, pl.Series("probability", classifier.predict_proba(rows).max(axis=1)))
    if target:
        pairs = pl.DataFrame({"truth": frame[target], "guess": result["prediction"]}).drop_nulls()
        counted = pairs.group_by("truth", "guess").len().rows()
        right = sum(count for truth, guess, count in counted if spelling(truth) == spelling(guess))
        say(
            f"Accuracy {right / len(pairs):.1%} on {len(pairs):,} labelled rows."
            if counted
            else "No row has a label."
        )
    deliver(side_by_side(result, frame.select(frame[name] for name in dict.fromkeys(keep))), out)


@app.command
def rules(
    table: Path | None = None,
    /,
    *,
    target: str | None = None,
    model: Path | None = None,
    max_rules: int = 30,
    max_conditions: int = 4,
    columns: Repeated = (),
    ignore: Repeated = (),
    folds: int | None = None,
    seed: int = 0,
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
    columns
        Use only this column. May be repeated.
    ignore
        Leave out this column, such as an identifier. May be repeated.
    folds
        Also measure the accuracy, by cross-validation with this many folds.
    seed
        Fixes the folds.
    out
        Write the rules to this .csv or .json file.
    """
    from logmark.prototypes import RuleClassifier

    if table and target:
        _check_outputs([table], out, model)
        classifier = RuleClassifier(max_rules, max_conditions=max_conditions)
        _learn(classifier, *_examples(table, target, columns, ignore, reading), folds, seed, model)
    elif model and not table:
        _check_outputs([model], out)
        classifier = load_model(model, RuleClassifier, "a model from `logmark prototypes rules`")
        _say_summary(classifier)
    else:
        raise InputError("Give a table and --target to learn rules, or only --model to show saved ones.")
    if out:
        deliver(classifier.rule_table(), out)


def _budget(text: str) -> float:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else int(text) if text.isdigit() else float(text)
    except ValueError:
        raise InputError(
            f"--budget must be a share such as 5% or a count such as 200, not {text!r}."
        ) from None


def _check_outputs(inputs: list[Path], out: Path | None, model: Path | None = None) -> None:
    """Before the work, so that none is lost to a slip in a name."""
    if out and out.suffix.lower() not in (".csv", ".json", ".jsonl"):
        raise InputError(f"Cannot tell the format of {out}: end its name with .csv, .json or .jsonl.")
    taken = [path.resolve() for path in inputs]
    for path in filter(None, (out, model)):
        if path.resolve() in taken:
            raise InputError(f"{path} is named twice, and writing it would destroy what it holds.")
        taken.append(path.resolve())


def _require(frame: "pl.DataFrame", names: list[str]) -> None:
    for name in names:
        if name not in frame.columns:
            raise unknown("column", name, frame.columns)


def _examples(
    table: Path, target: str, columns: Repeated, ignore: Repeated, reading: TableOptions | None
) -> tuple["pl.DataFrame", "pl.Series"]:
    frame = (reading or TableOptions()).table(table)
    _require(frame, [target, *columns, *ignore])
    labelled = frame.filter(frame[target].is_not_null())
    if len(labelled) < len(frame):
        note(f"Skipped {len(frame) - len(labelled):,} rows that have no {target}.")
    labels = labelled[target]
    names = [
        name for name in dict.fromkeys(columns or frame.columns) if name != target and name not in ignore
    ]
    if not names:
        raise InputError(f"No column is left to predict {target!r} from.")
    return labelled[names], labels.cast(str) if labels.dtype.is_temporal() else labels


def _learn(
    classifier: Any, X: "pl.DataFrame", y: "pl.Series", folds: int | None, seed: int, model: Path | None
) -> None:
    from logmark._core.modelfile import save

    classifier.fit(X, y)
    scores = None if folds is None else _cross_validate(classifier, X, y, folds, seed)
    _say_summary(classifier)
    if scores is not None:
        say(f"Accuracy {scores.mean():.1%} (deviation {scores.std():.1%}) over {folds} folds.")
    if model:
        save(classifier, model)
        say(f"Wrote the model to {model}.")


def _cross_validate(classifier: Any, X: "pl.DataFrame", y: "pl.Series", folds: int, seed: int) -> Any:
    from sklearn.model_selection import StratifiedKFold, cross_val_score

    from logmark._core.checks import check_int
    from logmark._core.estimators import read_labels

    largest = y.rename("label").value_counts()["count"].to_numpy().max()
    splitter = StratifiedKFold(
        check_int("--folds", folds, 2, largest),
        shuffle=True,
        random_state=check_int("--seed", seed, 0, 2**32 - 1),
    )
    with warnings.catch_warnings(action="ignore"):  # the fit on all rows has given them
        return cross_val_score(classifier, X, read_labels(y, len(y))[1], cv=splitter, error_score="raise")


def _say_summary(classifier: Any) -> None:
    for line in classifier.summary().split("\n"):
        say(line)
