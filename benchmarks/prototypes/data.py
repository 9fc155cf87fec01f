"""The UCI data sets, their folds, and the k-NN that the prototypes are held against."""

import warnings
from functools import cache

import numpy as np
import polars as pl
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler

from benchmarks.workspace import DATA

SMALL = ["breast_cancer", "glass", "ionosphere", "iris", "new_thyroid", "wine"]
LARGE = ["letter", "satimage", "magic", "shuttle"]
LARGEST_K = 25


@cache
def load(name):
    frame = pl.read_csv(next((DATA / "uci").glob(f"{name}.csv*")), infer_schema_length=None)
    labels = np.unique(frame[:, -1].to_numpy(), return_inverse=True)[1]
    return frame[:, :-1].cast(pl.Float64).to_numpy(order="c", writable=True), labels


def splits(name, seed=0):
    """(X, y, test X, test y) for ten stratified folds of a small set, or one 3:1 split of a large one."""
    X, y = load(name)
    if name in LARGE:
        parts = [train_test_split(np.arange(len(y)), stratify=y, random_state=seed)]
    else:
        with warnings.catch_warnings(action="ignore"):  # glass has a class of nine rows
            parts = list(StratifiedKFold(10, shuffle=True, random_state=seed).split(X, y))
    return [(X[train], y[train], X[test], y[test]) for train, test in parts]


def leave_one_out(X, y, votes):
    """The best (accuracy, k, vote), from one search for each row's neighbours among the others."""
    distance, index = NearestNeighbors(n_neighbors=LARGEST_K).fit(X).kneighbors()
    scores = []
    for vote in votes:
        weight = np.ones(distance.shape) if vote == "uniform" else 1 / np.maximum(distance, 1e-12)
        tally = np.zeros((len(y), y.max() + 1))
        for k in range(LARGEST_K):
            tally[np.arange(len(y)), y[index[:, k]]] += weight[:, k]
            scores.append((np.mean(tally.argmax(axis=1) == y), k + 1, vote))
    return max(scores, key=lambda score: score[0])


def tuned_knn(
    X, y, votes=("uniform", "distance"), scalers=(MinMaxScaler, StandardScaler, FunctionTransformer)
):
    """scikit-learn's k-NN with the k, vote and scaling that do best by leave-one-out on the training rows."""
    steps = [make_pipeline(SimpleImputer(strategy="median"), scaler()) for scaler in scalers]
    tried = [(*leave_one_out(step.fit_transform(X), y, votes), step) for step in steps]
    _, k, vote, step = max(tried, key=lambda each: each[0])
    return make_pipeline(step, KNeighborsClassifier(k, weights=vote)).fit(X, y)


def simulated(rows, features=16, seed=0):
    """Five classes, each a mixture of eight overlapping Gaussian clouds."""
    centres = np.random.default_rng(1).normal(size=(40, features))
    rng = np.random.default_rng(seed)
    cloud = rng.integers(40, size=rows)
    return centres[cloud] + rng.normal(size=(rows, features)), cloud % 5


def two_useful(rows, seed=0):
    """Two classes that differ only in columns 17 and 204 of 300."""
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(rows, 300)), rng.integers(2, size=rows)
    X[:, [17, 204]] += 2.8 * y[:, None]
    return X, y
