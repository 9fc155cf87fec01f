"""Accuracy and storage, on public and simulated data."""

import time

import numpy as np
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.preprocessing import MinMaxScaler
from sklearn.tree import DecisionTreeClassifier

from benchmarks.harness import Result
from benchmarks.prototypes.data import LARGE, SMALL, load, splits, tuned_knn, two_useful
from logmark.prototypes import (
    EACHClassifier,
    IRPAClassifier,
    PrototypeClassifier,
    RPAClassifier,
    RuleClassifier,
)

PAPER_STORED = dict(zip(SMALL, [10, 23, 47, 11, 9, 31], strict=True))
PROTOCOL = "Small sets: stratified 10-fold, three times. Large sets: one stratified 3:1 split."


def trials(name, fit, repeats=3):
    """For each split: the model, its seconds of fitting, the test rows and labels, and the rows fitted."""
    for seed in range(1 if name in LARGE else repeats):
        for X, y, new, truth in splits(name, seed):
            start = time.perf_counter()
            model = fit(X, y)
            yield model, time.perf_counter() - start, new, truth, len(y)


def figures(name, fit, repeats=3):
    """Percent right, percent stored and seconds of fitting: a row of three for each split."""
    return np.array(
        [
            (
                100 * model.score(new, truth),
                100 * len(getattr(model, "prototypes_", range(rows))) / rows,
                seconds,
            )
            for model, seconds, new, truth, rows in trials(name, fit, repeats)
        ]
    )


def with_mean(rows):
    means = [float(np.mean(column)) for column in list(zip(*rows, strict=True))[1:]]
    return [[name, *(f"{value:.2f}" for value in values)] for name, *values in [*rows, ["mean", *means]]]


def paper():
    methods = {
        "k-NN": lambda X, y: tuned_knn(X, y, ["uniform"], [MinMaxScaler]),
        "weighted k-NN": lambda X, y: tuned_knn(X, y, ["distance"], [MinMaxScaler]),
        "EACH as published": lambda X, y: EACHClassifier(shrink=False).fit(X, y),
        "EACH": lambda X, y: EACHClassifier().fit(X, y),
        "RPA": lambda X, y: RPAClassifier().fit(X, y),
        "IRPA": lambda X, y: IRPAClassifier().fit(X, y),
    }
    rows = []
    for method, fit in methods.items():
        fit(*load("iris"))
        found = [figures(name, fit, repeats=5) for name in SMALL]
        right, stored, seconds = np.mean([each.mean(axis=0) for each in found], axis=0)
        cells = [
            f"{each[:, 0].mean():.1f} ± {each[:, 0].std():.1f} ({each[:, 1].mean():.1f})" for each in found
        ]
        rows.append([method, *cells, f"{right:.2f} ({stored:.1f})", 1000 * seconds])
    rows.append(["IRPA in the paper", *(f"({share})" for share in PAPER_STORED.values()), None, None])
    return Result(
        "The experiment of Han, Kim and Yoon",
        "Percent right ± its deviation over the folds (percent of rows stored), in stratified 10-fold "
        "cross-validation repeated five times. Both k-NNs are scikit-learn's on features scaled to 0..1, "
        "with k from 1 to 25 chosen by leave-one-out in each fold; that choice is their fitting time.",
        ["method", *SMALL, "mean", "fit, ms"],
        rows,
    )


def shuttle():
    X, y = load("shuttle")
    rows = []
    for model in RPAClassifier(), IRPAClassifier(), PrototypeClassifier(passes=10), RuleClassifier():
        found = cross_val_predict(model, X, y, cv=StratifiedKFold(5, shuffle=True, random_state=0))
        rows.append(
            [
                repr(model),
                f"{100 * np.mean(found == y):.2f}",
                f"{100 * balanced_accuracy_score(y, found):.1f}",
            ]
        )
    return Result(
        "Rare classes",
        "Shuttle has 58,000 rows in seven classes, the smallest of 10 rows. Stratified 5-fold; balanced "
        "accuracy is the mean of the classes' recalls.",
        ["model", "accuracy", "balanced accuracy"],
        rows,
    )


def batches():
    def in_ten(X, y):
        model = IRPAClassifier()
        for part in np.array_split(np.random.default_rng(0).permutation(len(y)), 10):
            model.partial_fit(X[part], y[part])
        return model

    def by_class(X, y):
        model = IRPAClassifier()
        for label in np.unique(y):
            model.partial_fit(X[y == label], y[y == label])
        return model

    fits = (lambda X, y: IRPAClassifier().fit(X, y)), in_ten, by_class
    rows = [
        [name, *(v for fit in fits for v in figures(name, fit).mean(axis=0)[:2])] for name in SMALL + LARGE
    ]
    return Result(
        "IRPA in batches",
        "Percent right and percent stored, after one `fit`, ten shuffled batches, or a batch per class. "
        f"{PROTOCOL}",
        ["data", "one fit", "stored", "ten batches", "stored", "class by class", "stored"],
        with_mean(rows),
    )


def selection():
    (X, y), new = two_useful(2000), two_useful(2000, seed=1)
    rows = [["k-NN, tuned", 100 * tuned_knn(X, y).score(*new), 100.0, 300]]
    for model in (
        RPAClassifier(),
        RPAClassifier(select_features=True),
        IRPAClassifier(select_features=True),
        PrototypeClassifier(),
    ):
        used = np.flatnonzero(model.fit(X, y).feature_importances_)
        shown = len(used) if len(used) > 5 else " and ".join(f"x{j}" for j in used)
        rows.append([repr(model), 100 * model.score(*new), 100 * len(model.prototypes_) / len(y), shown])
    return Result(
        "Two useful features among 300",
        "2,000 simulated rows in which only x17 and x204 differ by class. The best possible accuracy is "
        "97.6.",
        ["model", "accuracy", "percent stored", "features used"],
        rows,
    )


def budget():
    def measure(name, fit):
        found = []
        for model, _, new, truth, _ in trials(name, fit):
            chances = model.predict_proba(new)
            error = np.square(chances - np.eye(chances.shape[1])[truth]).sum(axis=1)
            found.append((100 * np.mean(chances.argmax(axis=1) == truth), 100 * error.mean()))
        return np.mean(found, axis=0)

    rows = []
    for name in SMALL + LARGE:
        ours, theirs = (
            measure(name, lambda X, y: PrototypeClassifier(0.05).fit(X, y)),
            measure(name, tuned_knn),
        )
        rows.append([name, ours[0], theirs[0], ours[0] - theirs[0], ours[1], theirs[1]])
    return Result(
        "A twentieth of the rows against tuned k-NN",
        "`PrototypeClassifier` with a budget of 5%, and scikit-learn's k-NN with k (1 to 25), vote "
        "and scaling chosen by leave-one-out on the training rows. The Brier score (times 100, lower is "
        f"better) judges the probabilities. {PROTOCOL}",
        ["data", "prototypes, % right", "k-NN, % right", "difference", "prototypes, Brier", "k-NN, Brier"],
        with_mean(rows),
    )


def rules():
    rows = []
    for name in SMALL + LARGE:
        found = []
        for X, y, new, truth in (
            split for seed in range(1 if name in LARGE else 3) for split in splits(name, seed)
        ):
            model = RuleClassifier().fit(X, y)
            tree = DecisionTreeClassifier(max_leaf_nodes=max(2, len(model.rules_)), random_state=0).fit(X, y)
            length = np.mean([len(rule.conditions) for rule in model.rules_[:-1]])
            found.append(
                (len(model.rules_), length, 100 * model.score(new, truth), 100 * tree.score(new, truth))
            )
        rows.append([name, *np.mean(found, axis=0)])
    return Result(
        "Rules against a decision tree",
        f"The tree is scikit-learn's, with a leaf for each rule, counting the default. {PROTOCOL}",
        ["data", "rules", "conditions in a rule", "rules, % right", "tree, % right"],
        with_mean(rows),
    )
