"""Add a model file, and what it answers, for each subject that has none. Existing files are never replaced.

python -m tests.models.make
"""

import json
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import logmark
from logmark.bayesnet import BayesianNetwork, BayesNetClassifier, HybridNetwork
from logmark.hmm import MixedHMM
from logmark.online import DriftMonitor, OnlineProbit, RefitOnDrift
from tests.test_estimators import CASES

FOLDER = Path(__file__).parent
FAMILIES = {"a": "poisson", "b": "categorical", "c": "bernoulli"}
MORE_FAMILIES = ["gamma", "lognormal", "student_t", "von_mises", "negative_binomial"]
START = datetime(2024, 1, 1)


def inputs(name):
    """Simulated data, kept beside the models so that it never changes."""
    path = FOLDER / f"{name}.parquet"
    if not path.exists():
        columns, y = next((case for case in CASES if case.data == name), CASES[0]).sample()
        (_log() if name == "log" else pl.DataFrame(columns | {"y": y})).write_parquet(path)
    frame = pl.read_parquet(path)
    return frame if name == "log" else (frame.drop("y"), frame["y"].to_numpy())


def _log():
    rng, hour = np.random.default_rng(0), np.arange(24 * 21)
    party = (hour % 96 >= 90) & (hour % 96 < 93)
    away = (hour % 24 > 8) & (hour % 24 < 17)
    return pl.DataFrame(
        {
            "time": [START + timedelta(hours=int(h)) for h in hour],
            "room_noise": (40 + 5 * away + 30 * party + rng.normal(size=len(hour))).round(1),
            "room_visitors": rng.poisson(1 + 9 * party),
            "phone_app": rng.choice(["chat", "mail", "map"], len(hour)),
            "latitude": 10 + 0.05 * away + rng.normal(0, 1e-4, len(hour)),
            "longitude": 20 + rng.normal(0, 1e-4, len(hour)),
        }
    )


def landmark_model(**teaching):
    starts = [START + timedelta(hours=90 + 96 * day) for day in range(5)]
    events = pl.DataFrame({"start": starts, "end": [start + timedelta(hours=3) for start in starts]})
    verdicts = events.head(2).with_columns(verdict=pl.lit("keep"), name=pl.lit("party"))
    given = {name: verdicts if name == "feedback" else events for name in teaching}
    return logmark.find(inputs("log"), **given).model


def watcher():
    started = logmark.landmarks.Watcher(landmark_model())
    started.feed(inputs("log").write_csv().splitlines()[:285])
    return started


def monitor():
    started = DriftMonitor(step=10)
    started.update(pl.concat([inputs("continuous")[0] - 30, inputs("continuous")[0]]))
    return started


def mixed():
    return inputs("counts")[0].with_columns(c=pl.col("c") > 5)


def labelled():
    X, y = inputs("classes")
    return X.with_columns(y=y)


def extended():
    columns = inputs("continuous")[0].with_columns(pl.col("a", "b").exp(), angle=pl.col("c").clip(-3, 3))
    counts = inputs("counts")[0]
    return columns.with_columns(count=counts["a"], driver=counts["b"], shift=(counts["c"] > 5).cast(str))


def refitting():
    X, y = inputs("classes")
    return RefitOnDrift(OnlineProbit()).fit(X.to_numpy(), y)


# Name -> how to make it, and what to ask it. The finder's scores may improve, so it is asked nothing.
SUBJECTS = {
    case.name: (
        lambda case=case: case.fit(*inputs(case.data)),
        lambda model, case=case: case.ask(model, inputs(case.data)[0].head(40)),
    )
    for case in CASES
} | {
    "BayesianNetwork": (
        lambda: BayesianNetwork([("a", "b")]).fit(inputs("classes")[0]),
        lambda model: model.predict_proba(inputs("classes")[0].head(20), target="a"),
    ),
    "HybridNetwork": (
        lambda: HybridNetwork([("y", "a"), ("a", "b")]).fit(labelled()),
        lambda model: model.log_likelihood(labelled().head(40)),
    ),
    "BayesNetClassifier-calibrated": (
        lambda: BayesNetClassifier().fit(*inputs("classes")),
        lambda model: model.predict_proba(inputs("classes")[0].head(40)),
    ),
    "MixedHMM-families": (
        lambda: MixedHMM(2, families=FAMILIES, random_state=0).fit(mixed()),
        lambda model: model.predict_proba(mixed().head(40)),
    ),
    "MixedHMM-extended": (
        lambda: MixedHMM(2, MORE_FAMILIES, covariates=["driver", "shift"], min_stay=2, random_state=0).fit(
            extended()
        ),
        lambda model: model.partial_fit(extended()[40:]).state_table().to_numpy(),
    ),
    "DriftMonitor": (
        monitor,
        lambda model: [alarm.row for alarm in model.update(inputs("continuous")[0] + 30)],
    ),
    "OnlineProbit-classes": (
        lambda: OnlineProbit().fit(inputs("classes")[0], inputs("classes")[1] * (1 + np.arange(240) % 2)),
        lambda model: model.predict_proba(inputs("classes")[0].head(20)),
    ),
    "RefitOnDrift": (refitting, lambda model: model.predict_proba(inputs("classes")[0].head(40).to_numpy())),
    "LandmarkModel": (landmark_model, None),
    "LandmarkModel-labels": (partial(landmark_model, labels=True), None),
    "LandmarkModel-feedback": (partial(landmark_model, feedback=True), None),
    "LandmarkModel-calibrated": (landmark_model, None),
    "Watcher": (watcher, None),
    "Watcher-learning": (watcher, None),
}


def main():
    for name, (make, ask) in SUBJECTS.items():
        if not (path := FOLDER / f"{name}.logmark").exists():
            logmark.save(model := make(), path)
            if ask:
                path.with_suffix(".json").write_text(json.dumps(np.ravel(ask(model)).tolist()) + "\n")


if __name__ == "__main__":
    main()
