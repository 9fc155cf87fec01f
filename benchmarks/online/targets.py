"""Regression and several classes: progressive loss and time, against river and Vowpal Wabbit."""

import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import Result
from benchmarks.online import public_sets
from benchmarks.online.accuracy import one_hot, replay
from benchmarks.online.data import CLICKS, clicks, measurements, vw_lines
from logmark.online import OnlineProbit, OnlineRegressor


def river(model, X, y, ask):
    """Numbers are scaled as they come, and text is one-hot."""
    from river.preprocessing import StandardScaler

    scaler, text = StandardScaler(), [name for name, kind in X.schema.items() if not kind.is_numeric()]
    rows = [
        (
            {k: v for k, v in row.items() if v is not None and k not in text},
            one_hot({k: row[k] for k in text}),
        )
        for row in X.to_dicts()
    ]

    def learn(row, label):
        scaler.learn_one(row[0])
        model.learn_one(scaler.transform_one(row[0]) | row[1], label)

    return replay(rows, y.tolist(), 0, lambda row: ask(model, scaler.transform_one(row[0]) | row[1]), learn)


def vowpal_wabbit(options, X, y):
    import vowpalwabbit

    model, lines = vowpalwabbit.Workspace(f"{options} --quiet"), vw_lines(X).to_list()
    return replay(lines, y.tolist(), 0, model.predict, lambda line, label: model.learn(f"{label} {line}"))


def _rounded(losses):
    return [f"{loss:.4g}" if loss < 1e4 else f"{loss:.0e}" for loss in losses]


def _use(name):
    return "developed on" if name in public_sets.DEVELOPED_ON else "kept aside"


def regression_peers(X, y):
    from river import linear_model

    models = linear_model.LinearRegression(), linear_model.BayesianLinearRegression()
    with np.errstate(all="ignore"):
        return [vowpal_wabbit("", X, y), *(river(m, X, y, lambda m, x: m.predict_one(x)) for m in models)]


def regression_loss():
    rows = []
    for name, load in public_sets.REGRESSION.items():
        X, y = (part[:10_000] for part in load())
        ours, ends = OnlineRegressor().progressive_interval(X, y, level=0.9)
        squares = (y - np.array([ours, *regression_peers(X, y)])) ** 2
        losses, late = (np.sqrt(squares[:, start:].mean(axis=1)) for start in (1, len(y) // 2))
        covered = np.mean((ends[:, 0] <= y) & (y <= ends[:, 1]))
        rows.append([name, _use(name), len(y), *_rounded(losses), late[0] / late[1:].min(), f"{covered:.1%}"])
    return Result(
        "Regression on public streams",
        "Progressive root mean squared error over up to 10,000 rows, from the second on; lower is better. "
        "Every model has its defaults, and river's get scaled numbers and one-hot text. Time series are in "
        "order, with the month, weekday and hour as text, and the rest are shuffled. "
        f"Data: {public_sets.REGRESSION_CREDITS}.",
        [
            "stream",
            "use",
            "rows",
            "OnlineRegressor",
            "Vowpal Wabbit",
            "river linear",
            "river Bayesian",
            "second half, over the best peer",
            "in the 90% interval",
        ],
        rows,
    )


def class_loss():
    from river import linear_model, multiclass

    rows = []
    for name, load in public_sets.CLASSES.items():
        X, y = (part[:3000] for part in load())
        classes, first, y = np.unique(y, return_index=True, return_inverse=True)
        count = len(classes)

        def ask(model, row, count=count):
            proba = model.predict_proba_one(row)
            return [proba.get(label, 0.0) for label in range(count)]

        models = (
            linear_model.SoftmaxRegression(),
            multiclass.OneVsRestClassifier(linear_model.LogisticRegression()),
        )
        runs = [
            OnlineProbit().progressive_proba(X, y),
            vowpal_wabbit(f"--oaa {count} --loss_function logistic --probabilities", X, y + 1),
            *(river(model, X, y, ask) for model in models),
        ]
        scored = np.setdiff1d(np.arange(len(y)), first)
        losses = [-np.log(proba[scored, y[scored]].clip(1e-15)).mean() for proba in runs]
        rows.append([name, _use(name), len(y), count, *_rounded(losses)])
    return Result(
        "Several classes on public streams",
        "Progressive log-loss over up to 3,000 shuffled rows, with every model's defaults; lower is better. "
        "river gets scaled numbers. It cannot foresee a class, so each one's first row is not scored. "
        f"Data: {public_sets.CLASS_CREDITS}.",
        [
            "stream",
            "use",
            "rows",
            "classes",
            "OnlineProbit",
            "Vowpal Wabbit",
            "river softmax",
            "river one-vs-rest",
        ],
        rows,
    )


def _vw_driver(path, options):
    import vowpalwabbit

    vowpalwabbit.Workspace(arg_list=["-d", str(path), "--quiet", *options.split()]).finish()


def _best_times(calls, rounds=2):
    """Wall and CPU seconds, as [call, clock]. Taking turns spreads any noise over all calls."""

    def clocked(call):
        start = np.array([time.perf_counter(), time.process_time()])
        call()
        return [time.perf_counter(), time.process_time()] - start

    return np.min([[clocked(call) for call in calls] for _ in range(rounds)], axis=0)


def target_speed(size=200_000, sample=2000):
    from river import linear_model

    rng, rows = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.vw")
        for kind, (X, signal) in ("text", clicks(size)), ("numeric", measurements(size)):
            lines, number = vw_lines(X), (signal + rng.normal(size=size)).round(4)
            dicts = X[:sample].to_dicts()
            encoded = [one_hot(row) for row in dicts]
            for count in None, 3, 10:
                y = 1 + (signal + rng.integers(0, count - 1, size)) if count else number
                (pl.Series(y).cast(str) + " " + lines).to_frame().write_csv(
                    path, include_header=False, quote_style="never"
                )
                options = f"--oaa {count} --loss_function logistic --probabilities" if count else ""
                ours, peer = (
                    (OnlineProbit, linear_model.SoftmaxRegression)
                    if count
                    else (OnlineRegressor, linear_model.LinearRegression)
                )
                whole, one = (
                    ("progressive_proba", "predict_proba_one")
                    if count
                    else ("progressive_predict", "predict_one")
                )

                def one_by_one(model, rows, y=y, one=one):
                    ask = getattr(model, one)
                    for row, label in zip(rows, y[:sample].tolist(), strict=True):
                        ask(row)
                        model.learn_one(row, label)

                frame, vw, single, theirs = _best_times(
                    [
                        lambda X=X, y=y, ours=ours, whole=whole: getattr(ours(), whole)(X, y),
                        lambda options=options: _vw_driver(path, options),
                        lambda ours=ours, dicts=dicts: one_by_one(ours(), dicts),
                        lambda peer=peer, encoded=encoded: one_by_one(peer(), encoded),
                    ]
                )
                ratios = [*(vw / frame), (theirs[1] / sample) / (frame[1] / size), theirs[1] / single[1]]
                rows.append(
                    [kind, f"{count} classes" if count else "a number", frame[0] / size * 1e6, *ratios]
                )
    return Result(
        "Speed of regression and several classes",
        f"Predicting and learning each of {size:,} simulated rows of 20 columns, from a Polars frame. Vowpal "
        "Wabbit's own driver reads its text format on a second thread. river's linear and softmax "
        f"regressions get {sample:,} dicts, made one-hot in advance and not scaled, and are compared by CPU "
        "time a row; the last column gives logmark dicts too. "
        f"The text is the start of a click log. {CLICKS}",
        [
            "columns",
            "target",
            "microseconds a row",
            "ratio to Vowpal Wabbit",
            "by CPU time",
            "ratio to river",
            "one dict at a time",
        ],
        rows,
    )
