"""A table's labelled rows and their weights, and fitting a classifier to them."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cyclopts import Parameter

from logmark._core.errors import InputError, unknown
from logmark.cli.column_selection import named, to_learn, whole
from logmark.cli.commands.prototypes.accuracy import Examples, cross_validate, spelling
from logmark.cli.options import Columns, Ignore, Names, Repeated, Seed, TableOptions
from logmark.cli.output import note

if TYPE_CHECKING:
    import polars as pl


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class LearningOptions:
    columns: Columns = ()
    ignore: Ignore = ()
    weight: str | None = None
    """A column of row weights. Whole numbers count repeated rows."""
    class_weight: Repeated = ()
    """How much each class matters: balanced, or such as fraud=20. May be repeated."""
    folds: int | None = None
    """Also measure the accuracy, by cross-validation with this many folds."""
    seed: Seed = 0

    def learn(self, classifier: Any, table: Path, target: str, reading: TableOptions | None) -> str:
        """Fit, and return what there is to say about it."""
        examples = _read_examples(table, target, self.weight, self.columns, self.ignore, reading)
        classifier.set_params(class_weight=_class_weight(self.class_weight, examples.y))
        summary: str = classifier.fit(*examples).summary()
        if self.folds is None:
            return summary
        return f"{summary}\n{cross_validate(classifier, examples, self.folds, self.seed)}"


def _read_examples(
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
