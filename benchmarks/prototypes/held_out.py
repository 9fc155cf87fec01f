"""Accuracy on public data that took no part in choosing any default."""

import numpy as np
import pandas as pd
import polars as pl
from sklearn.model_selection import StratifiedKFold

from benchmarks.harness import Result
from benchmarks.prototypes.accuracy import with_mean
from benchmarks.prototypes.calibration import KINDS
from benchmarks.prototypes.data import tuned_knn

MOST_ROWS = 3000


def tables():
    """By name: a pandas frame and its labels, from the copies that river and statsmodels ship."""
    from river import datasets as river
    from statsmodels import datasets

    def stream(source, label=lambda y: y):
        rows, labels = zip(*source, strict=True)
        return pd.DataFrame(rows), [label(y) for y in labels]

    def table(name, target, *unused):
        frame = getattr(datasets, name).load_pandas().data
        return frame.drop(columns=[target, *unused]), frame[target] > 0

    return {
        "phishing": stream(river.Phishing()),
        "solar flares": stream(river.SolarFlare(), lambda y: y["c-class-flares"] > 0),
        "yeast": stream(river.Yeast(), lambda y: y["Class1"]),
        "anes96": table("anes96", "vote"),
        "fair": table("fair", "affairs"),
        "modechoice": table("modechoice", "choice", "individual"),
        "randhie": table("randhie", "mdvis"),
    }


def accuracies(frame, y):
    """Of the majority class, tuned k-NN and each classifier, over five folds of a Polars frame."""
    dummies = frame.to_dummies(pl.selectors.string()).cast(pl.Float64).to_numpy()
    found = []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(y, y):
        majority = np.mean(y[test] == np.bincount(y[train]).argmax())
        knn = tuned_knn(dummies[train], y[train]).score(dummies[test], y[test])
        ours = [kind().fit(frame[train], y[train]).score(frame[test], y[test]) for kind in KINDS.values()]
        found.append([majority, knn, *ours])
    return 100 * np.mean(found, axis=0)


def held_out():
    rows = []
    for name, (frame, y) in tables().items():
        chosen = np.random.default_rng(0).permutation(len(frame))[:MOST_ROWS]
        rows.append(
            [name, *accuracies(pl.DataFrame(frame.to_dict("list"))[chosen], np.array(y, int)[chosen])]
        )
    return Result(
        "Data kept aside",
        "No default was chosen on these sets, which river and statsmodels ship. Percent right in stratified "
        "5-fold cross-validation on at most 3,000 rows. k-NN has its k, vote and scaling chosen by "
        "leave-one-out in each fold.",
        ["data", "majority", "k-NN", *KINDS],
        with_mean(rows),
    )
