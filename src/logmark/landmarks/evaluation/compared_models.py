"""The models of the study. Each learns from a fold's training days, and then scores its test steps."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from logmark._core.arrays import Array
from logmark.landmarks.analysis import weigh
from logmark.landmarks.baseline.calendar import weekday_of
from logmark.landmarks.evaluation.splits import Fold
from logmark.landmarks.landmark_model import LandmarkModel
from logmark.landmarks.network.ensemble import NetworkEnsemble
from logmark.landmarks.network.estimator import LandmarkNetwork
from logmark.landmarks.supervised.cross_validation import POOLED, SPLITS, stratified_subsample
from logmark.landmarks.supervised.label_model import LabelModel
from logmark.logs.schema import Log
from logmark.logs.timeline import DAY, HOUR

TIME = "time"
SVM_ROWS = 4000  # of each class: its time grows with the square of the rows
MOST_LEVELS = 24


@dataclass(frozen=True)
class RawFeatures:
    """Steps as the paper's models see them: the time, and each channel as it was logged."""

    frame: pl.DataFrame
    groups: dict[str, list[str]]  # the time of day goes with the place, or else with the first group

    @classmethod
    def of(cls, log: Log, steps: Sequence[Array]) -> "RawFeatures":
        pairs, groups = list(zip(log.timelines, steps, strict=True)), dict[str, list[str]]()
        columns = [
            pl.Series(TIME, np.concatenate([each.clock[own] for each, own in pairs])).cast(pl.Datetime("us"))
        ]
        for row, channel in enumerate(log.schema.channels):
            values = pl.Series(np.concatenate([each.values[row, own] for each, own in pairs]))
            if channel.levels:
                values = pl.Series(channel.levels).gather(values.fill_nan(None).cast(pl.UInt32))
            columns.append(values.alias(f"x{row}"))
            groups.setdefault(channel.group, []).append(f"x{row}")
        groups["place" if "place" in groups else next(iter(groups))].append(TIME)
        return cls(pl.DataFrame(columns), groups)

    @property
    def clock(self) -> Array:
        return self.frame[TIME].to_physical().to_numpy()


@dataclass(frozen=True)
class FoldData:
    """One fold, with its training and test steps as raw features."""

    fold: Fold
    training: RawFeatures
    labels: Array
    test: RawFeatures
    split: str
    seed: int

    @classmethod
    def of(cls, fold: Fold, split: str, seed: int) -> "FoldData":
        timelines = fold.training.timelines
        training = RawFeatures.of(fold.training, [np.flatnonzero(each.observed) for each in timelines])
        labels = np.concatenate([fold.step_labels[each.entity][each.observed] for each in timelines])
        return cls(fold, training, labels, RawFeatures.of(fold.whole, fold.steps), split, seed)


class ComparedModel(ABC):
    """A model of the study. Its constructor fits it to a fold's training days."""

    networks: NetworkEnsemble | None = None
    threshold = 0.5  # the score above which a step is called a landmark

    @abstractmethod
    def scores(self, data: FoldData) -> Array:
        """A score for each test step."""


class MajorityClass(ComparedModel):
    """Gives every step the commoner class."""

    def __init__(self, data: FoldData) -> None:
        self.constant = float(data.labels.mean() > 0.5)

    def scores(self, data: FoldData) -> Array:
        return np.full(len(data.test.frame), self.constant)


class DefaultModel(ComparedModel):
    """What `find --labels` learns, routines included."""

    def __init__(self, data: FoldData) -> None:
        log = data.fold.training
        evidences = [found for each in log.timelines if (found := weigh(each, LandmarkModel(log.schema)))]
        self.label_model = LabelModel.fit(evidences, data.fold.step_labels)
        self.model = LandmarkModel(
            log.schema, routines={each.timeline.entity: each.routine for each in evidences}
        )
        self.networks, self.constant = self.label_model.networks, float(data.labels.mean())

    def scores(self, data: FoldData) -> Array:
        scores = []
        for timeline, steps in zip(data.fold.whole.timelines, data.fold.steps, strict=True):
            # An entity without a routine gets none from its test days.
            evidence = timeline.entity in self.model.routines and len(steps) and weigh(timeline, self.model)
            odds = self.label_model.log_odds(evidence, steps[0], steps[-1] + 1)[steps] if evidence else None
            scores.append(np.full(len(steps), self.constant) if odds is None else expit(odds))
        return np.concatenate(scores)


class GroupedNetwork(ComparedModel):
    """The paper's model: a Bayesian network per group of attributes, joined by a noisy-OR."""

    def __init__(self, data: FoldData) -> None:
        self.model = LandmarkNetwork(self.groups(data), split=data.split, random_state=data.seed)
        self.networks = self.model.fit(data.training.frame, data.labels).networks_

    def groups(self, data: FoldData) -> dict[str, list[str]]:
        return data.training.groups

    def scores(self, data: FoldData) -> Array:
        return self.model.predict_proba(data.test.frame)[:, 1]


class FlatNetwork(GroupedNetwork):
    """One Bayesian network over all attributes."""

    def groups(self, data: FoldData) -> dict[str, list[str]]:
        return {"all": data.training.frame.columns}


class Logistic(ComparedModel):
    """Logistic regression: one model for all days, with a feature for the weekend."""

    def __init__(self, data: FoldData) -> None:
        self.levels = _levels(data.training)
        self.model = _standardised(LogisticRegression(max_iter=1000)).fit(
            self._numbers(data.training), data.labels
        )

    def scores(self, data: FoldData) -> Array:
        return np.asarray(self.model.predict_proba(self._numbers(data.test))[:, 1])

    def _numbers(self, columns: RawFeatures) -> Array:
        numbers = _numbers(columns, columns.frame.columns, self.levels)
        return np.column_stack([numbers, weekday_of(columns.clock) > 4])


class GroupedSVM(ComparedModel):
    """An RBF machine per group and day type, with balanced classes. Their scores are averaged."""

    threshold = 0.0

    def __init__(self, data: FoldData) -> None:
        self.levels, self.machines = _levels(data.training), dict[str, tuple[list[Any], float]]()
        parts, day_types = self._parts(data, data.training), _day_types(data.training, data.split)
        for day_type in dict.fromkeys(SPLITS[data.split]):
            rows = np.flatnonzero(day_types == day_type)
            if not 0 < data.labels[rows].sum() < len(rows):
                day_type, rows = POOLED, np.arange(len(day_types))
            if day_type not in self.machines:
                self.machines[day_type] = _machines([part[rows] for part in parts], data.labels[rows])

    def groups(self, data: FoldData) -> list[list[str]]:
        return list(data.training.groups.values())

    def scores(self, data: FoldData) -> Array:
        parts, day_types = self._parts(data, data.test), _day_types(data.test, data.split)
        scores = np.empty(len(day_types))
        for day_type in np.unique(day_types).tolist():
            machines, threshold = self.machines.get(day_type) or self.machines[POOLED]
            scores[day_types == day_type] = (
                _mean_score(machines, [part[day_types == day_type] for part in parts]) - threshold
            )
        return scores

    def _parts(self, data: FoldData, columns: RawFeatures) -> list[Array]:
        return [_numbers(columns, names, self.levels) for names in self.groups(data)]


class SVM(GroupedSVM):
    """One RBF machine over all attributes, per day type."""

    def groups(self, data: FoldData) -> list[list[str]]:
        return [data.training.frame.columns]


MODELS: dict[str, Callable[[FoldData], ComparedModel]] = {
    "default": DefaultModel,
    "grouped network": GroupedNetwork,
    "flat network": FlatNetwork,
    "SVM": SVM,
    "grouped SVM": GroupedSVM,
    "logistic regression": Logistic,
    "chance": MajorityClass,
}


def _day_types(columns: RawFeatures, split: str) -> Array:
    return np.asarray(np.array(SPLITS[split])[weekday_of(columns.clock)])


def _levels(columns: RawFeatures) -> dict[str, list[str]]:
    """The commonest levels of each category."""
    texts = [column.drop_nulls() for column in columns.frame if column.dtype == pl.String]
    tallies = [each.value_counts().sort("count", each.name, descending=True).to_series() for each in texts]
    return {each.name: each.head(MOST_LEVELS).to_list() or [""] for each in tallies}


def _numbers(columns: RawFeatures, names: Sequence[str], levels: dict[str, list[str]]) -> Array:
    """Categories as a column per level, and the time of day as a point on a circle."""
    parts = []
    for name in names:
        if name == TIME:
            angle = columns.clock % DAY / HOUR * np.pi / 12
            parts += [np.sin(angle), np.cos(angle)]
        elif name in levels:
            parts += [columns.frame[name].eq_missing(level).to_numpy() for level in levels[name]]
        else:
            parts.append(columns.frame[name].to_numpy())
    return np.column_stack(parts).astype(float)


def _standardised(model: Any) -> Any:
    return make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler(), model)


def _machines(parts: list[Array], labels: Array) -> tuple[list[Any], float]:
    """A machine per part, and the cut of their mean score that is right most often on the training rows."""
    rows, weights = stratified_subsample(labels, SVM_ROWS)
    parts, labels = [part[rows] for part in parts], labels[rows]
    machines = [_standardised(SVC(class_weight="balanced")).fit(part, labels) for part in parts]
    scores = _mean_score(machines, parts)
    order = np.argsort(-scores, kind="stable")
    gains = np.append(0, np.cumsum(np.where(labels, weights, -weights)[order]))
    return machines, float(np.append(scores[order], scores.min() - 1)[gains.argmax()])


def _mean_score(machines: list[Any], parts: list[Array]) -> Array:
    pairs = zip(machines, parts, strict=True)
    return np.asarray(np.mean([machine.decision_function(part) for machine, part in pairs], axis=0))
