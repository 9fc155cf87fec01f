"""Progressive (prequential) validation: every row is predicted before it is learned."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, listing
from logmark._core.estimators import read_labels
from logmark._core.extras import import_extra
from logmark._core.frames.columns import as_column, as_table
from logmark._core.validation import check_int
from logmark.online.features import class_labels as labels
from logmark.online.features.targets import read_targets

if TYPE_CHECKING:
    import polars as pl

SMALLEST_PROBABILITY = 1e-15


def log_losses(likelihoods: Array) -> Array:
    return -np.log(np.maximum(likelihoods, SMALLEST_PROBABILITY))


class Validation:
    """How good a run of predicted probabilities was, from any model.

    `positive` is the label that they are for; by default the later in sorted order. A measure that
    needs both classes is NaN if one is absent.

    `proba` may instead have a column for each of `classes`, by default the sorted labels. Calibration and
    the curves then compare the probability of each row's likeliest class with how often that was right.
    """

    def __init__(self, y: Any, proba: Any, positive: Any = None, *, classes: Any = None) -> None:
        if len(getattr(proba, "shape", ())) == 2 or (isinstance(proba, list) and np.ndim(proba[:1]) == 2):
            self.proba = np.column_stack([column.numbers() for column in as_table(proba).columns])
        else:
            self.proba = as_column(proba, "proba").numbers()
        if not len(self.proba) or not ((self.proba >= 0) & (self.proba <= 1)).all():
            raise InputError("proba must hold a probability from 0 to 1 for each row.")
        found, codes = read_labels(y, len(self.proba))
        if self.proba.ndim == 2:
            self._codes = _columns(found, found if classes is None else classes, self.proba.shape[1])[codes]
            self._chances, self.outcomes = self.proba.max(axis=1), self.proba.argmax(axis=1) == self._codes
            self.losses = log_losses(self.proba[np.arange(len(codes)), self._codes])
            return
        seen = labels.merged([] if positive is None else [positive], found.tolist())
        if len(seen) > 2:
            raise InputError(f"proba needs a column for each of the labels {listing(seen)}.")
        positive = labels.pair(seen)[1] if positive is None else positive
        self.outcomes = self._codes = np.array([label == positive for label in found.tolist()])[codes]
        self._chances, self.losses = (
            self.proba,
            log_losses(np.where(self.outcomes, self.proba, 1 - self.proba)),
        )

    @property
    def log_loss(self) -> float:
        return float(self.losses.mean())

    @property
    def auc(self) -> float:
        """The probability that a positive row is ranked above a negative one; ties count half.

        For several classes, the mean of each one's against the rest.
        """
        if self.proba.ndim == 1:
            return _auc(self.proba, self.outcomes)
        return float(
            np.mean([_auc(self.proba[:, code], self._codes == code) for code in np.unique(self._codes)])
        )

    @property
    def accuracy(self) -> float:
        """The share of rows whose likeliest class was the right one."""
        return float(np.mean(self.outcomes if self.proba.ndim == 2 else (self.proba > 0.5) == self.outcomes))

    @property
    def normalised_entropy(self) -> float:
        """Log-loss over that of always predicting the overall rate. Below 1 is better than that."""
        shares = np.bincount(self._codes) / len(self._codes)
        return _ratio(self.log_loss, -np.sum(shares[shares > 0] * np.log(shares[shares > 0])))

    @property
    def calibration(self) -> float:
        """Predicted positives over observed ones. 1 is right."""
        return _ratio(self._chances.sum(), self.outcomes.sum())

    def curve(self, points: int = 50) -> "pl.DataFrame":
        """The stream in equal stretches: the last `row`, `log_loss`, `predicted` and `observed` rate."""
        return self._means(np.arange(len(self.proba)), check_int("points", points, 1))

    def reliability(self, bins: int = 10) -> "pl.DataFrame":
        """The `predicted` and `observed` rate in bins of equal size, from the lowest predictions up."""
        order = np.argsort(self._chances, kind="stable")
        return self._means(order, check_int("bins", bins, 1)).select("predicted", "observed")

    def _means(self, order: Array, count: int) -> "pl.DataFrame":
        import polars as pl

        groups = np.array_split(order, min(count, len(order)))
        values = {"log_loss": self.losses, "predicted": self._chances, "observed": self.outcomes}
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


class RegressionValidation:
    """How good a run of predicted numbers was, and of their `intervals`, [row, (lower, upper)].

    A row whose interval is infinite came before the model knew anything, and is not scored.
    """

    def __init__(self, y: Any, predictions: Any, intervals: Any = None) -> None:
        self.predictions = as_column(predictions, "predictions").numbers()
        y = read_targets(y, len(self.predictions))
        ends = np.full((len(y), 2), np.nan) if intervals is None else np.asarray(intervals, float)
        if ends.shape != (len(y), 2):
            raise InputError(f"intervals must hold two ends for each of the {len(y):,} rows.")
        scored = ~np.isinf(ends).any(axis=1)
        self.losses = np.abs(y - self.predictions)
        self._y, self._errors, self._ends = y[scored], self.losses[scored], ends[scored]

    @property
    def rmse(self) -> float:
        return math.sqrt(_ratio(np.square(self._errors).sum(), len(self._y)))

    @property
    def mae(self) -> float:
        return _ratio(self._errors.sum(), len(self._y))

    @property
    def r2(self) -> float:
        """The share of the targets' variance that was predicted. Their overall mean would get 0."""
        return 1 - _ratio(self.rmse**2, self._y.var() if len(self._y) else 0)

    @property
    def coverage(self) -> float:
        """The share of targets within their intervals; NaN without any."""
        lower, upper = self._ends.T
        return _ratio(np.sum((lower <= self._y) & (self._y <= upper)), np.sum(lower <= upper))

    def summary(self) -> str:
        covered = "" if math.isnan(self.coverage) else f", {self.coverage:.1%} within their intervals"
        return f"{len(self._y):,} rows: RMSE {self.rmse:.4g}, MAE {self.mae:.4g}, R2 {self.r2:.3f}{covered}"

    def __repr__(self) -> str:
        return f"<RegressionValidation of {self.summary()}>"


def progressive_validation(model: Any, X: Any, y: Any, delay: int = 0) -> Any:
    """Score a model on rows that it predicts first and learns, for good, `delay` rows later.

    A classifier gets a `Validation`, and a regressor a `RegressionValidation` of its 90% intervals.
    """
    if hasattr(model, "progressive_interval"):
        return RegressionValidation(y, *model.progressive_interval(X, y, delay, level=0.9))
    if not hasattr(model, "progressive_proba"):
        raise InputError(f"A {type(model).__name__} does not learn online; wrap it in RefitOnDrift.")
    proba, classes = model.progressive_proba(X, y, delay), model.classes_
    return Validation(y, proba, classes[1] if len(classes) == 2 else None, classes=classes)


def _columns(found: Array, classes: Any, width: int) -> Array:
    places = {label: place for place, label in enumerate(classes)}
    if len(places) != width or not places.keys() >= set(found.tolist()):
        raise InputError(f"proba has {width} columns: pass their labels as classes, with all that y holds.")
    return np.array([places[label] for label in found.tolist()])


def _auc(proba: Array, outcomes: Array) -> float:
    positives, negatives = np.sort(proba[outcomes]), np.sort(proba[~outcomes])
    wins = negatives.searchsorted(positives, "left").sum() + negatives.searchsorted(positives, "right").sum()
    return _ratio(int(wins), 2 * len(positives) * len(negatives))


def _ratio(top: float, bottom: float) -> float:
    return float(top / bottom) if bottom else math.nan
