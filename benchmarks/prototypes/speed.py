"""Time and memory, on one thread."""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from benchmarks.harness import Result, run_process, timed
from benchmarks.prototypes.data import LARGE, simulated, splits, tuned_knn
from logmark import LimitError
from logmark.prototypes import (
    EACHClassifier,
    IRPAClassifier,
    PrototypeClassifier,
    RPAClassifier,
    RuleClassifier,
)

KINDS = [RPAClassifier, IRPAClassifier, EACHClassifier, PrototypeClassifier, RuleClassifier]


def seconds(call, *arguments):
    with threadpool_limits(1):
        return timed(lambda: call(*arguments), 0.06)[0]


def faiss_seconds(index, rows):
    """The quickest of k = 1 and 5, with and without BLAS, which on some processors is the slower way."""
    import faiss

    usual, times = faiss.cvar.distance_compute_blas_threshold, []
    for faiss.cvar.distance_compute_blas_threshold in 2**31 - 1, usual:
        times += [seconds(index.search, rows, k) for k in (1, 5)]
    return min(times)


def predict():
    import faiss

    rows = []
    for name in LARGE:
        X, y, new, truth = splits(name)[0]
        model, scaler = PrototypeClassifier().fit(X, y), StandardScaler().fit(X)
        X, scaled = scaler.transform(X), scaler.transform(new)
        peers = [KNeighborsClassifier(algorithm=way).fit(X, y) for way in ("kd_tree", "brute")]
        index, narrow = faiss.IndexFlatL2(X.shape[1]), scaled.astype(np.float32)
        index.add(X.astype(np.float32))
        right = f"{100 * model.score(new, truth):.1f} / {100 * peers[1].score(scaled, truth):.1f}"
        for count in len(new), 1:
            ours = seconds(model.predict, new[:count])
            scikit = min(seconds(peer.predict, scaled[:count]) for peer in peers)
            flat = faiss_seconds(index, narrow[:count])
            rows.append([name, count, 1e6 * ours / count, scikit / ours, flat / ours, right])
    return Result(
        "Prediction against k-NN and faiss",
        "`PrototypeClassifier().predict` on raw rows, one thread. The peers get rows already scaled. "
        "scikit-learn (k = 5) is timed with the quicker of its tree and brute force; faiss's flat index "
        "only searches, with the quicker of k = 1 and 5, with BLAS or without.",
        [
            "data",
            "rows in a call",
            "µs a row",
            "ratio to scikit-learn",
            "ratio to faiss",
            "% right: ours / k-NN",
        ],
        rows,
    )


def interfaces():
    names = [f"c{j}" for j in range(16)]
    forms = {
        "array": np.asarray,
        "pandas": lambda X: pd.DataFrame(X, columns=names),
        "Polars": lambda X: pl.DataFrame(X, schema=names),
    }
    (X, y), new = simulated(10_000), simulated(1_000_000, seed=1)[0]
    rows = []
    for form, convert in forms.items():
        knn, ours = (
            KNeighborsClassifier(algorithm="brute").fit(convert(X), y),
            PrototypeClassifier().fit(convert(X), y),
        )
        tree, rules = (
            DecisionTreeClassifier(max_leaf_nodes=31).fit(convert(X), y),
            RuleClassifier().fit(convert(X), y),
        )
        pairs = {
            "PrototypeClassifier.predict": (ours.predict, knn.predict, 10_000),
            "PrototypeClassifier.predict_proba": (ours.predict_proba, knn.predict_proba, 10_000),
            "RuleClassifier.predict": (rules.predict, tree.predict, len(new)),
        }
        if form == "array":
            pairs |= {
                f"{kind.__name__}.predict": (kind().fit(X, y).predict, knn.predict, 10_000)
                for kind in KINDS[:3]
            }
        for call, (mine, theirs, most) in pairs.items():
            rows.append([call, form])
            mine(convert(new[:1]))
            for count in 1, 100, len(new):
                timed_rows = min(count, most) if call.startswith(("RPA", "EACH")) else count
                each = seconds(mine, convert(new[:timed_rows])) / timed_rows
                rows[-1] += [
                    1e6 * each,
                    seconds(theirs, convert(new[: min(count, most)])) / min(count, most) / each,
                ]
    return Result(
        "Prediction through each interface",
        "Models of 10,000 simulated rows of 16 features, on one thread. The peer of the rules is "
        "scikit-learn's tree of 31 leaves. That of the others is its k-NN. For k-NN, RPA and EACH, the "
        "time a row for a million is taken on 10,000.",
        [
            "call",
            "input",
            "1 row, µs",
            "ratio",
            "100 rows, µs a row",
            "ratio",
            "a million, µs a row",
            "ratio",
        ],
        sorted(rows, key=lambda row: row[0]),
    )


def fitting():
    kinds = {kind.__name__: kind for kind in KINDS} | {
        "EACH as published": partial(EACHClassifier, shrink=False)
    }
    rows = [[name] for name in kinds]
    for count in 100, 20_000:
        X, y = simulated(count)
        knn, tree = seconds(tuned_knn, X, y), seconds(DecisionTreeClassifier(max_leaf_nodes=31).fit, X, y)
        for row, kind in zip(rows, kinds.values(), strict=True):
            kind().fit(X[:100], y[:100])
            ours = seconds(kind().fit, X, y)
            row += [1000 * ours, (tree if kind is RuleClassifier else knn) / ours]
    return Result(
        "Fitting",
        "Simulated rows of 16 features, one thread. The peer of the rules is scikit-learn's tree of at "
        "most 31 leaves. That of the others is choosing k-NN's k, vote and scaling by leave-one-out; an "
        "untuned k-NN only stores its rows, and is quicker than any of them.",
        ["model", "100 rows, ms", "ratio", "20,000 rows, ms", "ratio"],
        rows,
    )


PEER_SCRIPT = """
import sys, pandas, sklearn.neighbors
train, new = (pandas.read_csv(path) for path in sys.argv[1:3])
model = sklearn.neighbors.KNeighborsClassifier().fit(train.drop(columns="y"), train["y"])
pandas.Series(model.predict(new.drop(columns="y"))).to_csv(sys.argv[3])
"""


def processes():
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small, medium, large, model, out = (
            folder / f for f in ("s.csv", "m.csv", "l.csv", "model", "out.csv")
        )
        for path, count in (small, 100), (medium, 20_000), (large, 1_000_000):
            X, y = simulated(count, seed=count)
            pl.DataFrame(X).with_columns(y=y).write_csv(path, float_precision=4)
        command = [sys.executable, "-m", "logmark", "prototypes"]
        fit, apply = (
            [*command, "fit", "--target", "y", "--model", model],
            [*command, "predict", "--model", model, "--out", out],
        )
        run_process([*fit, small])
        for title, words, cold in [
            ("fit, 100 rows, cold", [*fit, small], True),
            ("fit, 100 rows", [*fit, small], False),
            ("predict, 100 rows", [*apply, small], False),
            ("k-NN script, 100 rows", [sys.executable, "-c", PEER_SCRIPT, small, small, out], False),
            ("fit, 20,000 rows", [*fit, medium], False),
            ("predict, a million rows", [*apply, large], False),
            ("rules, 100 rows, cold", [*command, "rules", small, "--target", "y"], True),
        ]:
            rows.append([title, *run_process(words, cold=cold)])
    return Result(
        "The command",
        "`logmark prototypes` from start to exit, on simulated CSV files of 16 features. Cold runs "
        "compile their kernels, as the first after installing does. The script reads, fits and predicts "
        "with pandas and scikit-learn.",
        ["run", "seconds", "peak MB"],
        rows,
    )


FIT_SCRIPT = """
from benchmarks.prototypes.data import simulated
from logmark.prototypes import *
{model}.fit(*simulated(1_000_000))
"""


def million():
    def fit(kind):
        return [f"{kind}()", *run_process([sys.executable, "-c", FIT_SCRIPT.format(model=f"{kind}()")])]

    with ThreadPoolExecutor(2) as pool:
        rows = list(
            pool.map(fit, ["PrototypeClassifier", "RPAClassifier", "IRPAClassifier", "RuleClassifier"])
        )
    try:
        EACHClassifier().fit(*simulated(1_000_000))
    except LimitError:
        rows.append(["EACHClassifier()", "refuses", None])
    return Result(
        "Fitting a million rows",
        "A fresh process for each, two at a time, with imports and the simulated data (16 features, 128 MB) "
        "included.",
        ["model", "seconds", "peak MB"],
        rows,
    )


def condensed():
    from imblearn.under_sampling import CondensedNearestNeighbour

    X, y, new, truth = splits("letter")[0]
    rows = []
    with threadpool_limits(1):
        start = time.perf_counter()
        kept = CondensedNearestNeighbour(random_state=0).fit_resample(X, y)
        theirs = time.perf_counter() - start
    rows.append(
        [
            "CondensedNearestNeighbour",
            theirs,
            1.0,
            100 * len(kept[1]) / len(y),
            100 * KNeighborsClassifier(1).fit(*kept).score(new, truth),
        ]
    )
    for kind in PrototypeClassifier, IRPAClassifier, RPAClassifier:
        model = kind().fit(X, y)
        ours = min(seconds(model.fit, X, y) for _ in range(2))
        rows.append(
            [
                kind.__name__,
                ours,
                theirs / ours,
                100 * len(model.prototypes_) / len(y),
                100 * model.score(new, truth),
            ]
        )
    return Result(
        "Fitting letter against condensed nearest neighbour",
        "15,000 rows on one thread. imbalanced-learn's CondensedNearestNeighbour is scored by 1-NN on the "
        "rows it keeps.",
        ["model", "seconds", "ratio", "percent stored", "% right"],
        rows,
    )


def weighted_levels():
    from river.tree import HoeffdingTreeClassifier

    def table(rows, seed):
        rng = np.random.default_rng(seed)
        town, numbers = rng.integers(50, size=rows), rng.normal(size=(rows, 5))
        y = rng.random(rows) < np.where((town % 3 == 0) & (numbers[:, 0] > -1), 0.9, 0.05)
        frame = pl.DataFrame(numbers).with_columns(town=np.char.add("t", town.astype(str)))
        return frame, y, rng.uniform(0.5, 2, rows)

    (frame, y, weights), (new, truth, _) = table(200_000, 0), table(5000, 1)
    dummies, new_dummies = (each.to_dummies("town").to_numpy() for each in (frame, new))
    records = list(zip(frame.to_dicts(), y.tolist(), weights.tolist(), strict=True))
    rules, tree = RuleClassifier().fit(frame, y, weights), DecisionTreeClassifier(max_leaf_nodes=31)
    stream = HoeffdingTreeClassifier(nominal_attributes=["town"], leaf_prediction="mc")

    def learn():
        for row, label, weight in records:
            stream.learn_one(row, label, w=weight)

    ours = seconds(rules.fit, frame, y, weights)
    times = ours, seconds(tree.fit, dummies, y, weights), seconds(learn)
    found = rules.predict(new), tree.predict(new_dummies), [stream.predict_one(r) for r in new.to_dicts()]
    names = "RuleClassifier", "scikit-learn's tree, 31 leaves", "river's Hoeffding tree"
    return Result(
        "Rules with weights and sets of levels",
        "One fit to 200,000 simulated, weighted rows of five numbers and a column of 50 levels, on one "
        "thread. The peers get their input ready-made, as 0/1 columns or dicts.",
        ["model", "seconds", "times as long as the rules", "% right on new rows"],
        [[n, t, t / ours, 100 * np.mean(p == truth)] for n, t, p in zip(names, times, found, strict=True)],
    )
