"""`logmark prototypes`: classify the rows of a table by a few prototypes or rules."""

import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from cyclopts import App

from logmark._core.errors import InputError, unknown
from logmark.cli.categories import KnownCategories
from logmark.cli.column_selection import listed, matched, named, renamed, to_learn, whole, with_kept
from logmark.cli.commands.prototypes_accuracy import Examples, accuracy, cross_validate, spelling
from logmark.cli.options import Columns, Flag, Ignore, Jobs, Keep, Names, Repeated, Seed, TableOptions
from logmark.cli.output import deliver, note, printable, say
from logmark.cli.result_files import check_outputs, say_stored, store

if TYPE_CHECKING:
    import polars as pl

SHOWN_PROTOTYPES = 10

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
    weight: str | None = None,
    class_weight: Repeated = (),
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
        Prototypes to store: a share such as 5% or a count such as 200. Default: 5%, or more of few rows.
    select_features
        With rpa or irpa, use only the columns that carry information.
    weight
        A column of row weights. Whole numbers count repeated rows.
    class_weight
        How much each class matters: balanced, or such as fraud=20. May be repeated.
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
            None if budget is None else _budget(budget), random_state=seed, progress=sys.stderr.isatty()
        )
    elif method == "each":
        classifier = prototypes.EACHClassifier(random_state=seed)
    else:
        kind = prototypes.RPAClassifier if method == "rpa" else prototypes.IRPAClassifier
        classifier = kind(select_features=select_features)
    classifier.set_params(n_jobs=jobs)
    examples = _examples(table, target, weight, columns, ignore, reading)
    summary = _learn(classifier, examples, class_weight, folds, seed)
    found = classifier.prototype_table()
    store(classifier, model, found, out)
    say(summary)
    if not out:
        _show_prototypes(found, classifier.feature_importances_.tolist())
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
    summary = accuracy(whole(frame[target]), result["prediction"]) if target else ""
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
    weight: str | None = None,
    class_weight: Repeated = (),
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
    weight
        A column of row weights. Whole numbers count repeated rows.
    class_weight
        How much each class matters: balanced, or such as fraud=20. May be repeated.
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
        examples = _examples(table, target, weight, columns, ignore, reading)
        summary = _learn(classifier, examples, class_weight, folds, seed)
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


def _show_prototypes(found: "pl.DataFrame", importances: list[float]) -> None:
    """The first prototypes, in the heaviest columns that fit the screen."""
    from rich.cells import cell_len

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


def _examples(
    table: Path, target: str, weight: str | None, columns: Names, ignore: Names, reading: TableOptions | None
) -> Examples:
    frame = (reading or TableOptions()).table(table)
    target, weight = (
        named(target, frame.columns, "--target"),
        weight and named(weight, frame.columns, "--weight"),
    )
    if weight == target:
        raise InputError(f"{target!r} cannot be both --target and --weight.")
    names = to_learn(frame, columns, ignore, spare=[target, weight])
    has_label = frame[target].is_not_null()
    if not has_label.any():
        raise InputError(f"No row of {table} has a value for {target!r}.")
    if weight:
        if not frame[weight].dtype.is_numeric():
            raise InputError(f"--weight column {weight!r} must hold numbers.")
        values = frame[weight].cast(float)
        if (bad := has_label & ~(values.is_finite() & (values >= 0)).fill_null(False)).any():
            raise InputError(
                f"--weight column {weight!r} is missing, negative or infinite in row {bad.arg_true()[0] + 1}."
            )
    labelled = frame.filter(has_label)
    if len(labelled) < len(frame):
        note(f"Skipped {len(frame) - len(labelled):,} rows that have no {target}.")
    return Examples(labelled[names], whole(labelled[target]), labelled[weight] if weight else None)


def _class_weight(words: Repeated, y: "pl.Series") -> Any:
    """None, "balanced", or a weight for every class, from words such as a=2 or a=2,b=3."""
    if not words:
        return None
    if [word.lower() for word in words] == ["balanced"]:
        return "balanced"
    weights = dict.fromkeys(y.unique(maintain_order=True).to_list(), 1.0)
    for word in words:
        for pair in word.split(",") if word.count("=") > 1 else [word]:
            name, _, number = (part.strip() for part in pair.rpartition("="))
            try:
                weight = float(number if name else "")
            except ValueError:
                raise InputError(
                    f"--class-weight must be balanced, or such as fraud=20, not {pair!r}."
                ) from None
            found = [label for label in weights if str(label) == name]
            if not (found := found or [label for label in weights if spelling(label) == spelling(name)]):
                raise unknown("--class-weight class", name, weights)
            weights[found[0]] = weight
    return weights


def _learn(classifier: Any, examples: Examples, class_weight: Repeated, folds: int | None, seed: int) -> str:
    """Fit, and return what there is to say about it."""
    classifier.set_params(class_weight=_class_weight(class_weight, examples.y))
    summary: str = classifier.fit(*examples).summary()
    return summary if folds is None else f"{summary}\n{cross_validate(classifier, examples, folds, seed)}"
