"""What `logmark online` writes and says for each kind of target: labels, or a number."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from logmark._core.errors import InputError, listing
from logmark.cli.column_selection import whole
from logmark.cli.output import note

if TYPE_CHECKING:
    import polars as pl

MOST_NUMBERED_CLASSES = 20
LEVEL = 0.9
SHOWN_WEIGHTS = 10


def is_quantity(target: "pl.Series") -> bool:
    if not target.dtype.is_numeric():
        return False
    return whole(target).dtype.is_float() or target.drop_nulls().n_unique() > MOST_NUMBERED_CLASSES


def declared(classes: Sequence[str], target: "pl.Series") -> list[Any] | None:
    """The labels of --classes, typed as the target's are."""
    import polars as pl

    labels = pl.Series(classes[0].split(",") if len(classes) == 1 else classes, dtype=pl.String)
    if target.dtype == pl.Boolean:
        return None
    if target.dtype.is_numeric():
        labels = whole(labels.cast(float, strict=False))
        if labels.has_nulls():
            raise InputError(f"{target.name!r} holds numbers, but --classes names {listing(classes)}.")
    return labels.to_list() or None


class LabelTask:
    def __init__(self, learner: Any, classes: list[Any] | None) -> None:
        self.learner, self.declared, self.wrote_two, self.total = learner, classes, False, 0.0

    @property
    def many(self) -> bool:
        return len(getattr(self.learner, "classes_", ())) > 2

    def _labels(self, codes: Any) -> "pl.Series":
        import polars as pl

        return pl.Series(self.learner.classes_.tolist(), strict=False).gather(codes)

    def learn(self, X: "pl.DataFrame", y: "pl.Series") -> "pl.DataFrame":
        """`probability` is that of the positive label or, among more than two, of the row's own."""
        import numpy as np
        import polars as pl

        from logmark.online import Validation

        before = getattr(self.learner, "classes_", np.empty(0)).tolist()
        proba = self.learner.progressive_proba(X, y, classes=self.declared)
        classes = self.learner.classes_.tolist()
        if before and self.many and (new := [label for label in classes if label not in before]):
            note(f"The model now also predicts {listing(new)}.")
        if self.many:
            losses, codes = Validation(y, proba, classes=classes).losses, proba.argmax(axis=1)
            proba = np.exp(-losses)
        else:
            losses, codes = Validation(y, proba, classes[1]).losses, (proba > 0.5) * 1
        return pl.DataFrame(
            {"label": y, "probability": proba, "prediction": self._labels(codes), "loss": losses}
        )

    def written(self, scored: "pl.DataFrame") -> "pl.DataFrame":
        if self.many and self.wrote_two:
            raise InputError("A third label came after --out had begun with two. Name them all in --classes.")
        self.wrote_two = not self.many
        return scored.drop("loss") if self.many else scored.drop("loss", "prediction")

    def summary(self, scored: "pl.DataFrame") -> str:
        from logmark.online import Validation

        if not self.many:
            return Validation(scored["label"], scored["probability"]).summary()
        right, commonest = (
            (scored["label"] == scored["prediction"]).sum(),
            scored["label"].unique_counts().max(),
        )
        return (
            f"{len(scored):,} rows: log-loss {scored['loss'].to_numpy().mean():.4f}, accuracy "
            f"{right / len(scored):.1%} against {commonest / len(scored):.1%} for the commonest label"  # type: ignore[operator]
        )

    def main_weights(self) -> Any:
        """Of many classes, the biases alone would fill the screen."""
        weights = self.learner.weights(top=SHOWN_WEIGHTS + self.many)
        return weights.drop_nulls("information") if self.many else weights

    def predict(self, X: "pl.DataFrame") -> "pl.DataFrame":
        import polars as pl

        proba = self.learner.predict_proba(X)
        main = proba.max(axis=1) if self.many else proba[:, 1]
        self.total += main.sum()
        table = {"probability": main, "prediction": self._labels(proba.argmax(axis=1))}
        if self.many:
            table |= {f"p_{label}": own for label, own in zip(self.learner.classes_, proba.T, strict=True)}
        return pl.DataFrame(table)

    def overall(self, rows: int) -> str:
        subject = "the predicted label" if self.many else repr(self.learner.classes_.tolist()[1])
        return f"the mean probability of {subject} is {self.total / rows:.4f}"


class NumberTask:
    def __init__(self, learner: Any, level: float) -> None:
        self.learner, self.level, self.total = learner, level, 0.0

    def learn(self, X: "pl.DataFrame", y: "pl.Series") -> "pl.DataFrame":
        import polars as pl

        from logmark.online.features.targets import read_targets

        targets = read_targets(y, len(X))
        table = _with_ends(*self.learner.progressive_interval(X, targets, level=self.level))
        table.insert_column(0, pl.Series("target", targets))
        return table.with_columns(loss=(pl.col("target") - pl.col("prediction")).abs())

    def written(self, scored: "pl.DataFrame") -> "pl.DataFrame":
        return scored.drop("loss")

    def summary(self, scored: "pl.DataFrame") -> str:
        from logmark.online import RegressionValidation

        ends = scored.select("lower", "upper").fill_null(float("inf")).to_numpy()
        text = RegressionValidation(scored["target"], scored["prediction"], ends).summary()
        return text.replace("their intervals", f"their {self.level:.0%} intervals")

    def main_weights(self) -> Any:
        return self.learner.weights(top=SHOWN_WEIGHTS)

    def predict(self, X: "pl.DataFrame") -> "pl.DataFrame":
        predictions = self.learner.predict(X)
        self.total += predictions.sum()
        return _with_ends(predictions, self.learner.predict_interval(X, self.level))

    def overall(self, rows: int) -> str:
        return f"the mean prediction is {self.total / rows:.6g}"


def _with_ends(predictions: Any, ends: Any) -> "pl.DataFrame":
    """An infinite end is left empty, as JSON has no word for it."""
    import polars as pl

    table = pl.DataFrame({"prediction": predictions, "lower": ends[:, 0], "upper": ends[:, 1]})
    return table.with_columns(pl.when(pl.col(end).is_finite()).then(end) for end in ("lower", "upper"))


def task_for(
    learner: Any, classes: list[Any] | None = None, level: float | None = None
) -> LabelTask | NumberTask:
    if hasattr(learner, "progressive_interval"):
        if classes:
            raise InputError(
                "The model predicts a number, so --classes does not apply. Add --fresh to replace it."
            )
        return NumberTask(learner, LEVEL if level is None else level)
    if level is not None:
        raise InputError("The model predicts labels, so --level does not apply.")
    return LabelTask(learner, classes)
