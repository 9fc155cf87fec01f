"""Learning from labels: ranking on real logs, the paper's study, and speed."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score, brier_score_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import logmark
from benchmarks.harness import Result, timed
from benchmarks.workspace import DATA
from logmark.landmarks import LandmarkNetwork, evaluate
from logmark.logs.simulate import LANDMARKS, simulate_phone

TITLE = "Learning from labels"
SETS = ("building", "bike", "phone", "home")


def real_log(name: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A log and its events, both with a `user` column."""
    folder = DATA / "logs" / name
    frames = [
        pl.read_csv(next(folder.glob(glob)), try_parse_dates=True, infer_schema_length=None)
        for glob in ("*.csv.gz", "*.events.csv")
    ]
    log, events = (
        each if "user" in each.columns else each.with_columns(user=pl.lit("all")) for each in frames
    )
    return log.sort("user", "time"), events


def inside(log: pl.DataFrame, events: pl.DataFrame) -> np.ndarray:
    spans = [
        pl.col("time").is_between(event["start"], event["end"], "left")
        & (pl.col("user") == event["user"] if "user" in event else True)
        for event in events.to_dicts()
    ]
    return log.select(pl.any_horizontal(spans)).to_series().to_numpy()


def first_days(log: pl.DataFrame, percent: int) -> np.ndarray:
    day = pl.col("time").dt.date()
    early = (day.rank("dense") <= day.n_unique() * percent // 100).over("user")
    return log.select(early).to_series().to_numpy()


def learned_scores(log: pl.DataFrame, training: np.ndarray, events: pl.DataFrame | None) -> np.ndarray:
    """A score for each row, from a model of the training rows. Without events, it learns their routine."""
    model = logmark.find(log.filter(training), by="user", labels=events).model
    scores = logmark.find(log, model=model).scores
    rows = log.select("time", "user").join_asof(scores, on="time", by="user", check_sortedness=False)
    return rows["score"].fill_null(0).to_numpy()


def ranking() -> Result:
    from lightgbm import LGBMClassifier

    precision, brier = {}, {}
    for name in SETS:
        log, events = real_log(name)
        labels, time = inside(log, events), pl.col("time").dt
        table = log.with_columns(hour=time.hour() + time.minute() / 60, weekend=time.weekday() > 5).drop(
            "time", "user"
        )
        texts = [column.name for column in table if column.dtype == pl.String]
        numbers = (table.to_dummies(texts) if texts else table).cast(pl.Float64).to_numpy()
        for percent in 50, 60, 70:
            train = first_days(log, percent)
            trees = LGBMClassifier(n_estimators=150, learning_rate=0.05, num_leaves=15, verbose=-1, n_jobs=1)
            network = LandmarkNetwork().fit(log.drop("user").filter(train), labels[train])
            probabilities = {
                "`find --labels`": learned_scores(log, train, events),
                "`LandmarkNetwork`": network.predict_proba(log)[:, 1],
                "LightGBM": trees.fit(numbers[train], labels[train]).predict_proba(numbers)[:, 1],
                "chance": np.full(len(log), labels[train].mean()),
            }
            for model, own in probabilities.items():
                precision.setdefault(model, []).append(average_precision_score(labels[~train], own[~train]))
                brier.setdefault(model, []).append(brier_score_loss(labels[~train], own[~train]))
    rows = [
        [model, *np.reshape(own, (len(SETS), -1)).mean(axis=1).tolist(), np.mean(own), np.mean(brier[model])]
        for model, own in precision.items()
    ]
    return Result(
        "Finding more like the labels",
        "Average precision on the later days of four public logs, after learning from the first 50, 60 "
        "and 70% of the days. LightGBM and `LandmarkNetwork` see the columns and the clock. The Brier "
        "score is the mean squared error of the probabilities; lower is better.",
        ["model", *SETS, "mean", "Brier score"],
        rows,
    )


def handful() -> Result:
    rows: dict[object, list[float]] = {}
    for name in SETS:
        log, events = real_log(name)
        labels, train = inside(log, events), first_days(log, 60)
        last = log.filter(train).group_by("user").agg(last=pl.col("time").max())
        known = (
            events.join(last, on="user").filter(pl.col("end") <= pl.col("last")).drop("last").sort("start")
        )
        for count in 0, 1, 3, 6, "all":
            draws = (
                [None]
                if count == 0
                else [known]
                if count == "all"
                else [known.sample(count, seed=i) for i in (0, 1)]
            )
            found = [
                average_precision_score(labels[~train], learned_scores(log, train, own)[~train])
                for own in draws
            ]
            rows.setdefault(count, []).append(float(np.mean(found)))
    return Result(
        "From a handful of labels",
        "Average precision on the last 40% of the days, when only some events of the earlier days are "
        "labelled (two random draws) and the rest pass for ordinary.",
        ["labelled events", *SETS, "mean"],
        [[count, *own, np.mean(own)] for count, own in rows.items()],
    )


def speed() -> Result:
    def rows() -> Iterator[list[object]]:
        for repeats in 1, 6:
            log, events = simulate_phone(28, step_seconds=10, landmarks=list(LANDMARKS) * repeats)
            labels, network = inside(log, events), LandmarkNetwork(split="weekday")
            network.fit(log, labels).predict_proba(log)
            learn, apply = (
                timed(partial(network.fit, log, labels), 1)[0],
                timed(partial(network.predict_proba, log))[0],
            )
            tenth = log.gather_every(10)
            tables = {
                "the numbers": tenth.drop("time").to_dummies("phone_app"),
                "the same bins": network.discretise(tenth).to_dummies(),
            }
            for name, table in tables.items():
                scaling = [StandardScaler()] if name == "the numbers" else []
                svm = make_pipeline(*scaling, SVC(class_weight="balanced"))
                peer = timed(partial(svm.fit, table.to_numpy(), labels[::10]), 1)[0]
                yield [len(events), len(log), learn, name, peer, peer / learn, len(log) / apply / 1e6]

    return Result(
        "The landmark network against an SVM",
        "Four weeks of the simulated phone log, 25 attributes, one thread. "
        '`LandmarkNetwork(split="weekday")` bins the frame and learns every weekday\'s networks from all '
        "rows; a weekday without landmarks shares those of all days. scikit-learn's RBF `SVC` learns from "
        "every tenth row. Its time depends on how many rows lie near a landmark.",
        ["landmarks", "rows", "learn, s", "the SVM sees", "SVM, s", "ratio", "applied, million rows/s"],
        list(rows()),
    )


def growth() -> Result:
    rows = []
    for days, seconds in (28, 300), (28, 10), (280, 10):
        log, events = simulate_phone(days, step_seconds=seconds)
        find = partial(logmark.find, log, step=f"{seconds}s")
        if not rows:
            find(labels=events)
        learn, findings = timed(partial(find, labels=events))
        rows.append([len(log), timed(find)[0], learn, timed(partial(find, model=findings.model))[0]])
    return Result(
        "`find` with labels",
        "Seconds for the whole of `logmark.find` on the simulated phone log, from a frame.",
        ["rows", "without labels", "with labels", "with the model"],
        rows,
    )


def agreement() -> Result:
    import pyagrum as gum

    log, events = simulate_phone(28, landmarks=list(LANDMARKS) * 6)
    network, gaps = LandmarkNetwork(split="weekday").fit(log, inside(log, events)), []
    for columns in log, log.drop("^place_.*$"):
        for day in range(7):
            rows = columns.filter(pl.col("time").dt.weekday() == day + 1).gather_every(10)
            with tempfile.TemporaryDirectory() as folder:
                network.write(Path(folder, "day.bif"), day)
                engine = gum.LazyPropagation(gum.loadBN(str(Path(folder, "day.bif"))))
            for row, own in zip(
                network.discretise(rows).to_dicts(), network.predict_proba(rows), strict=True
            ):
                engine.setEvidence({node: state for node, state in row.items() if state is not None})
                gaps.append(abs(engine.posterior("landmark").tolist()[1] - own[1]))
    return Result(
        "The exported networks in pyAgrum",
        "The final node's posterior on the simulated phone log, with all columns and without the place's.",
        ["queries", "largest difference"],
        [[len(gaps), max(gaps)]],
    )


def study() -> Result:
    rows = []
    for name in SETS:
        log, events = real_log(name)
        for row in evaluate(log, events, by="user").part("overall").to_dicts():
            sizes = [row[key] and round(row[key]) for key in ("arcs", "parameters")]
            precision = f"{row['average_precision']:.2f} ({row['low']:.2f} to {row['high']:.2f})"
            rows.append(
                [name, row["model"], row["accuracy"], row["spread"], precision, row["learn_seconds"], *sizes]
            )
    return Result(
        "The paper's study on real logs",
        "`logmark evaluate` with its defaults: each week held out, and the networks and SVMs learned per "
        "weekday.",
        ["log", "model", "accuracy", "spread", "average precision", "learn, s", "arcs", "parameters"],
        rows,
    )


BENCHMARKS = [ranking, handful, speed, growth, agreement, study]
