"""Progressive (prequential) validation: every row is predicted before it is learned."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import entr

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.estimators import read_labels
from logmark._core.extras import import_extra
from logmark._core.frames.columns import as_column
from logmark._core.validation import check_int
from logmark.online.features import binary_labels as labels

if TYPE_CHECKING:
    import polars as pl

SMALLEST_PROBABILITY = 1e-15


def log_losses(likelihoods: Array) -> Array:
    return -np.log(np.maximum(likelihoods, SMALLEST_PROBABILITY))


class Validation:
    """How good a run of predicted probabilities was, from any model.

    `positive` is the label that they are for; by default the later in sorted order. A measure that
    needs both classes is NaN if one is absent.
    """

    def __init__(self, y: Any, proba: Any, positive: Any = None) -> None:
        self.proba = as_column(proba, "proba").numbers()
        if not len(self.proba) or not ((self.proba >= 0) & (self.proba <= 1)).all():
            raise InputError("proba must hold a probability from 0 to 1 for each row.")
        classes, codes = read_labels(y, len(self.proba))
        seen = labels.merged([] if positive is None else [positive], classes.tolist())
        positive = labels.pair(seen)[1] if positive is None else positive
        self.outcomes = np.array([label == positive for label in classes.tolist()])[codes]
        self.losses = log_losses(np.where(self.outcomes, self.proba, 1 - self.proba))

    @property
    def log_loss(self) -> float:
        return float(self.losses.mean())

    @property
    def auc(self) -> float:
        """The probability that a positive row is ranked above a negative one; ties count half."""
        positives, negatives = np.sort(self.proba[self.outcomes]), np.sort(self.proba[~self.outcomes])
        wins = (
            negatives.searchsorted(positives, "left").sum() + negatives.searchsorted(positives, "right").sum()
        )
        return _ratio(wins, 2 * len(positives) * len(negatives))

    @property
    def normalised_entropy(self) -> float:
        """Log-loss over that of always predicting the overall rate. Below 1 is better than that."""
        rate = float(self.outcomes.mean())
        return _ratio(self.log_loss, entr([rate, 1 - rate]).sum())

    @property
    def calibration(self) -> float:
        """Predicted positives over observed ones. 1 is right."""
        return _ratio(self.proba.sum(), self.outcomes.sum())

    def curve(self, points: int = 50) -> "pl.DataFrame":
        """The stream in equal stretches: the last `row`, `log_loss`, `predicted` and `observed` rate."""
        return self._means(np.arange(len(self.proba)), check_int("points", points, 1))

    def reliability(self, bins: int = 10) -> "pl.DataFrame":
        """The `predicted` and `observed` rate in bins of equal size, from the lowest predictions up."""
        order = np.argsort(self.proba, kind="stable")
        return self._means(order, check_int("bins", bins, 1)).select("predicted", "observed")

    def _means(self, order: Array, count: int) -> "pl.DataFrame":
        import polars as pl

        groups = np.array_split(order, min(count, len(order)))
        values = {"log_loss": self.losses, "predicted": self.proba, "observed": self.outcomes}
        means = {name: [column[rows].mean() for rows in groups] for name, column in values.items()}
        return pl.DataFrame({"row": [rows[-1] for rows in groups], **means})

    def plot(self, axes: Any = None, label: str | None = None) -> Any:
        """Draw log-loss along the stream and the reliability curve. Pass the axes back in to compare."""
        if axes is None:
            pyplot = import_extra("matplotlib.pyplot", "plot")
            axes = pyplot.subplots(1, 2, figsize=(10, 3.8), width_ratios=[2, 1], layout="constrained")[1]
        along, reliable = axes
        curve, bins = self.curve(), self.reliability()
        along.plot(curve["row"], curve["log_loss"], label=f"{label or 'log-loss'}: {self.log_loss:.3f}")
        along.set(xlabel="row", ylabel="log-loss")
        along.legend(frameon=False)
        reliable.axline((0, 0), slope=1, color="0.8", linewidth=1, zorder=0)
        reliable.plot(bins["predicted"], bins["observed"], marker="o", markersize=4)
        reliable.set(xlabel="predicted rate", ylabel="observed rate")
        return axes

    def summary(self) -> str:
        return (
            f"{len(self.proba):,} rows: log-loss {self.log_loss:.4f}, AUC {self.auc:.4f}, "
            f"normalised entropy {self.normalised_entropy:.3f}, calibration {self.calibration:.3f}"
        )

    def __repr__(self) -> str:
        return f"<Validation of {self.summary()}>"


def progressive_validation(model: Any, X: Any, y: Any, delay: int = 0) -> Validation:
    """Score a model on rows that it predicts first and learns, for good, `delay` rows later."""
    if not hasattr(model, "progressive_proba"):
        raise InputError(f"A {type(model).__name__} does not learn online; wrap it in RefitOnDrift.")
    proba = model.progressive_proba(X, y, delay)
    return Validation(y, proba, model.classes_[1] if len(model.classes_) == 2 else None)


def _ratio(top: float, bottom: float) -> float:
    return float(top / bottom) if bottom else math.nan
