"""Accuracy on data of other kinds than the ten sets on which the defaults were chosen."""

import numpy as np
import polars as pl
from sklearn.datasets import load_breast_cancer, load_digits, make_classification
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

from benchmarks.harness import Result
from benchmarks.prototypes.accuracy import with_mean
from benchmarks.prototypes.data import tuned_knn
from benchmarks.workspace import DATA
from logmark.prototypes import IRPAClassifier, PrototypeClassifier, RuleClassifier

MOST_ROWS = 8000


def tables():
    """By name: a Polars frame and its labels."""
    rng = np.random.default_rng(0)
    arrays = {
        "digits": load_digits(return_X_y=True),
        "diagnostic cancer": load_breast_cancer(return_X_y=True),
    }
    arrays["noisy labels*"] = make_classification(
        4000, n_informative=6, n_classes=4, flip_y=0.2, random_state=0
    )
    arrays["1 row in 30*"] = make_classification(8000, 12, n_informative=5, weights=[0.97], random_state=0)
    X, y = make_classification(4000, 10, n_informative=6, n_classes=3, random_state=1)
    arrays["long tails*"] = np.exp(X), y
    X = rng.random((4000, 6))
    arrays["chessboard*"] = X, (4 * X[:, :2]).astype(int).sum(axis=1) % 2
    X = np.random.default_rng(1).normal(size=(8000, 4))
    arrays["overlapping*"] = X[:, :3], 1 * (X[:, 0] + 2 * X[:, 3] > 3)
    found = {name: (pl.DataFrame(X), y) for name, (X, y) in arrays.items()}
    for name in "credit", "bank", "weather", "elec2", "obd":
        frame = pl.read_parquet(DATA / "streams" / f"{name}.parquet")
        frame = frame[rng.permutation(len(frame))[:MOST_ROWS]]
        found[name] = frame.drop("y", "ts", strict=False), frame["y"].to_numpy()
    return found


def halves(frame, y):
    """Row numbers for stratified 3:1 splits: one of a large table, and five of a small one."""
    seeds = range(5 if len(y) < 2000 else 1)
    return [train_test_split(np.arange(len(y)), stratify=y, random_state=seed) for seed in seeds]


def _scores(model, X, y):
    brier = brier_score_loss(y, model.predict_proba(X), scale_by_half=False)
    return 100 * model.score(X, y), 100 * brier


def unseen():
    rows = []
    for name, (frame, y) in tables().items():
        dummies = frame.to_dummies(pl.selectors.string()).cast(pl.Float64).to_numpy()
        found = []
        for train, test in halves(frame, y):
            ours = [
                kind().fit(frame[train], y[train])
                for kind in (PrototypeClassifier, IRPAClassifier, RuleClassifier)
            ]
            tree = DecisionTreeClassifier(max_leaf_nodes=max(2, len(ours[2].rules_)), random_state=0)
            peers = tuned_knn(dummies[train], y[train]), tree.fit(dummies[train], y[train])
            budget, irpa, rules = (_scores(model, frame[test], y[test]) for model in ours)
            knn, leaves = (_scores(model, dummies[test], y[test]) for model in peers)
            found.append([budget[0], irpa[0], knn[0], rules[0], leaves[0], budget[1], knn[1]])
        rows.append([name, *np.mean(found, axis=0)])
    return Result(
        "Other kinds of data",
        "The defaults were chosen on the ten sets above. These came later: they served to find faults "
        "and to settle later defaults. Percent right on stratified 3:1 splits of at most "
        "8,000 rows, and the Brier score "
        "(times 100, lower is better). k-NN is tuned and the tree sized as above; both get a 0/1 column for "
        "each category. * marks simulated data.",
        ["data", "prototypes", "IRPA", "k-NN", "rules", "tree", "prototypes, Brier", "k-NN, Brier"],
        with_mean(rows),
    )
