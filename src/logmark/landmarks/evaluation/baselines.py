"""The models of the study. Each learns from a fold's training days, and then scores its test steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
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
from logmark.landmarks.network.ensemble import Networks
from logmark.landmarks.network.estimator import LandmarkNetwork
from logmark.landmarks.supervised.cross_validation import POOLED, SPLITS, thinned
from logmark.landmarks.supervised.label_model import LabelModel
from logmark.landmarks.supervised.stacking import expit
from logmark.logs.schema import Log
from logmark.logs.timeline import DAY, HOUR

TIME = "time"
SVM_ROWS = 4000  # of each class: its time grows with the square of the rows
MOST_LEVELS = 24


@dataclass(frozen=True)
class Columns:
    """Steps as the paper's models see them: the time, and each channel as it was logged."""

    frame: pl.DataFrame
    groups: dict[str, list[str]]  # the time of day goes with the place, or else with the first group

    @classmethod
    def of(cls, log: Log, steps: Sequence[Array]) -> "Columns":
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
class Trial:
    fold: Fold
    training: Columns
    labels: Array
    test: Columns
    split: str
    seed: int

    @classmethod
    def of(cls, fold: Fold, split: str, seed: int) -> "Trial":
        timelines = fold.training.timelines
        training = Columns.of(fold.training, [np.flatnonzero(each.observed) for each in timelines])
        labels = np.concatenate([fold.marks[each.entity][each.observed] for each in timelines])
        return cls(fold, training, labels, Columns.of(fold.whole, fold.steps), split, seed)


class Chance:
    """Gives every step one score, and the commoner class. Making a model is learning it."""

    networks: Networks | None = None
    bar = 0.5  # the score above which a step is called a landmark

    def __init__(self, trial: Trial) -> None:
        self.usual = float(trial.labels.mean() > 0.5)

    def scores(self, trial: Trial) -> Array:
        return np.full(len(trial.test.frame), self.usual)


class Default(Chance):
    """What `find --labels` learns, routines included."""

    def __init__(self, trial: Trial) -> None:
        log = trial.fold.training
        evidences = [found for each in log.timelines if (found := weigh(each, LandmarkModel(log.schema)))]
        self.learned = LabelModel.fit(evidences, trial.fold.marks)
        self.model = LandmarkModel(
            log.schema, routines={each.timeline.entity: each.routine for each in evidences}
        )
        self.networks, self.usual = self.learned.networks, float(trial.labels.mean())

    def scores(self, trial: Trial) -> Array:
        scores = []
        for timeline, steps in zip(trial.fold.whole.timelines, trial.fold.steps, strict=True):
            # An entity without a routine gets none from its test days.
            evidence = timeline.entity in self.model.routines and len(steps) and weigh(timeline, self.model)
            odds = self.learned.log_odds(evidence, steps[0], steps[-1] + 1)[steps] if evidence else None
            scores.append(np.full(len(steps), self.usual) if odds is None else expit(odds))
        return np.concatenate(scores)


class GroupedNetwork(Chance):
    def __init__(self, trial: Trial) -> None:
        self.model = LandmarkNetwork(self.groups(trial), split=trial.split, random_state=trial.seed)
        self.networks = self.model.fit(trial.training.frame, trial.labels).networks_

    def groups(self, trial: Trial) -> dict[str, list[str]]:
        return trial.training.groups

    def scores(self, trial: Trial) -> Array:
        return self.model.predict_proba(trial.test.frame)[:, 1]


class FlatNetwork(GroupedNetwork):
    def groups(self, trial: Trial) -> dict[str, list[str]]:
        return {"all": trial.training.frame.columns}


class Logistic(Chance):
    """One model for all days, which is told whether it is the weekend."""

    def __init__(self, trial: Trial) -> None:
        self.levels = _levels(trial.training)
        self.model = _standardised(LogisticRegression(max_iter=1000)).fit(
            self._numbers(trial.training), trial.labels
        )

    def scores(self, trial: Trial) -> Array:
        return np.asarray(self.model.predict_proba(self._numbers(trial.test))[:, 1])

    def _numbers(self, columns: Columns) -> Array:
        numbers = _numbers(columns, columns.frame.columns, self.levels)
        return np.column_stack([numbers, weekday_of(columns.clock) > 4])


class GroupedSVM(Chance):
    """An RBF machine per group and kind of day, with balanced classes. Their scores are averaged."""

    bar = 0.0

    def __init__(self, trial: Trial) -> None:
        self.levels, self.machines = _levels(trial.training), dict[str, tuple[list[Any], float]]()
        parts, kinds = self._parts(trial, trial.training), _kinds(trial.training, trial.split)
        for kind in dict.fromkeys(SPLITS[trial.split]):
            rows = np.flatnonzero(kinds == kind)
            if not 0 < trial.labels[rows].sum() < len(rows):
                kind, rows = POOLED, np.arange(len(kinds))
            if kind not in self.machines:
                self.machines[kind] = _machines([part[rows] for part in parts], trial.labels[rows])

    def groups(self, trial: Trial) -> list[list[str]]:
        return list(trial.training.groups.values())

    def scores(self, trial: Trial) -> Array:
        parts, kinds = self._parts(trial, trial.test), _kinds(trial.test, trial.split)
        scores = np.empty(len(kinds))
        for kind in np.unique(kinds).tolist():
            machines, bar = self.machines.get(kind) or self.machines[POOLED]
            scores[kinds == kind] = _mean_score(machines, [part[kinds == kind] for part in parts]) - bar
        return scores

    def _parts(self, trial: Trial, columns: Columns) -> list[Array]:
        return [_numbers(columns, names, self.levels) for names in self.groups(trial)]


class SVM(GroupedSVM):
    def groups(self, trial: Trial) -> list[list[str]]:
        return [trial.training.frame.columns]


MODELS: dict[str, type[Chance]] = {
    "default": Default,
    "grouped network": GroupedNetwork,
    "flat network": FlatNetwork,
    "SVM": SVM,
    "grouped SVM": GroupedSVM,
    "logistic regression": Logistic,
    "chance": Chance,
}


def _kinds(columns: Columns, split: str) -> Array:
    return np.asarray(np.array(SPLITS[split])[weekday_of(columns.clock)])


def _levels(columns: Columns) -> dict[str, list[str]]:
    """The commonest levels of each category."""
    texts = [column.drop_nulls() for column in columns.frame if column.dtype == pl.String]
    tallies = [each.value_counts().sort("count", each.name, descending=True).to_series() for each in texts]
    return {each.name: each.head(MOST_LEVELS).to_list() or [""] for each in tallies}


def _numbers(columns: Columns, names: Sequence[str], levels: dict[str, list[str]]) -> Array:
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
    rows, weights = thinned(labels, SVM_ROWS)
    parts, labels = [part[rows] for part in parts], labels[rows]
    machines = [_standardised(SVC(class_weight="balanced")).fit(part, labels) for part in parts]
    scores = _mean_score(machines, parts)
    order = np.argsort(-scores, kind="stable")
    gains = np.append(0, np.cumsum(np.where(labels, weights, -weights)[order]))
    return machines, float(np.append(scores[order], scores.min() - 1)[gains.argmax()])


def _mean_score(machines: list[Any], parts: list[Array]) -> Array:
    pairs = zip(machines, parts, strict=True)
    return np.asarray(np.mean([machine.decision_function(part) for machine, part in pairs], axis=0))
