"""Time through every interface."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import scipy.sparse

from benchmarks.harness import Result, run_process, timed
from benchmarks.online.accuracy import one_hot
from benchmarks.online.data import CLICKS, clicks, measurements, write_vw
from logmark.logs import read_batches
from logmark.online import AdaptiveProbit, OnlineProbit, Validation

VW_OPTIONS = ["--loss_function", "logistic", "--quiet"]


def vw_driver(path):
    import vowpalwabbit

    model = vowpalwabbit.Workspace(arg_list=["-d", str(path), *VW_OPTIONS])
    loss = model.get_sum_loss() / model.get_weighted_examples()
    model.finish()
    return loss


def in_turns(calls, rounds):
    """The best time and the result of each call. Taking turns spreads any noise over all of them."""
    runs = [[timed(call, 1e-9) for call in calls] for _ in range(rounds)]
    return [min(own, key=lambda run: run[0]) for own in zip(*runs, strict=True)]


def from_csv(path, read):
    model = OnlineProbit()
    return np.concatenate([model.progressive_proba(batch.drop("y"), batch["y"]) for batch in read(path)])


def throughput():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        text, csv = Path(folder, "rows.vw"), Path(folder, "rows.csv")
        for kind, (X, y) in ("text", clicks()), ("numeric", measurements()):
            write_vw(X, y, text)
            X.with_columns(y=y).write_csv(csv)
            OnlineProbit().fit(X[:1000], y[:1000])
            pandas = X.to_pandas()
            calls = {
                "OnlineProbit, Polars": lambda X=X, y=y: OnlineProbit().progressive_proba(X, y),
                "OnlineProbit, pandas": lambda X=pandas, y=y: OnlineProbit().progressive_proba(X, y),
                "OnlineProbit, CSV by `polars.read_csv`": lambda: from_csv(
                    csv, lambda path: [pl.read_csv(path)]
                ),
                "OnlineProbit, CSV by `read_batches`": lambda: from_csv(csv, read_batches),
                "AdaptiveProbit, Polars": lambda X=X, y=y: AdaptiveProbit().progressive_proba(X, y),
            }
            if kind == "numeric":
                array = X.to_numpy(order="c")
                calls["OnlineProbit, NumPy"] = lambda X=array, y=y: OnlineProbit().progressive_proba(X, y)
                calls['OnlineProbit(numeric="raw"), Polars'] = lambda X=X, y=y: OnlineProbit(
                    numeric="raw"
                ).progressive_proba(X, y)
            (peer, loss), *ours = in_turns(
                [lambda: vw_driver(text), *calls.values()], 3 if kind == "text" else 2
            )
            rows.append([kind, "Vowpal Wabbit, text file", peer, None, f"{loss:.4f}"])
            for name, (seconds, chances) in zip(calls, ours, strict=True):
                rows.append([kind, name, seconds, peer / seconds, f"{Validation(y, chances).log_loss:.4f}"])
    return Result(
        "One million rows of 20 columns",
        "Wall time to predict and learn each row, warm, against Vowpal Wabbit's own driver, which reads "
        f"its text format on a second thread, as logmark reads its rows. {CLICKS} "
        "The numeric table is simulated too. By default "
        'logmark fits a curve to each numeric column; `numeric="raw"` fits a line, as Vowpal Wabbit does.',
        ["columns", "learner and input", "seconds", "ratio", "log-loss"],
        rows,
    )


def one_dict():
    from river.linear_model import AdPredictor

    X, y = clicks()
    dicts, labels = X[:20_000].to_dicts(), (y[:20_000] == 1).tolist()
    encoded = [one_hot(row) for row in dicts]

    def calls(kind, rows, encode=None):
        def learn(ask):
            model = kind()
            for row, label in zip(map(encode, rows) if encode else rows, labels, strict=True):
                if ask:
                    model.predict_proba_one(row)
                model.learn_one(row, label)
            return model

        def predict():
            for row in map(encode, rows) if encode else rows:
                model.predict_proba_one(row)

        model = learn(True)
        return [predict, lambda: learn(False), lambda: learn(True)]

    grid = [
        calls(OnlineProbit, dicts),
        calls(AdaptiveProbit, dicts),
        calls(AdPredictor, dicts, one_hot),
        calls(AdPredictor, encoded),
    ]
    seconds = [seconds for seconds, _ in in_turns([call for row in grid for call in row], 3)]
    ours, mixture, raw, ready = np.reshape(seconds, (4, 3)) * 1e6 / len(dicts)
    columns = [ours, mixture, raw, raw / ours, ready, ready / ours]
    return Result(
        "One dict at a time",
        "Microseconds for a dict of 20 text values, over the click log's first 20,000 rows. river's "
        "AdPredictor needs one-hot keys: they are made from the same dict by one comprehension, or in "
        "advance and not timed. Ratios are for OnlineProbit.",
        ["call", "OnlineProbit", "AdaptiveProbit", "river", "ratio", "river, keys made in advance", "ratio"],
        [[call, *map(float, row)] for call, *row in zip(["predict", "learn", "both"], *columns, strict=True)],
    )


def interfaces():
    from river.linear_model import AdPredictor
    from sklearn.linear_model import SGDClassifier

    def river(rows, labels):
        model = AdPredictor()
        for row, label in zip(rows, labels, strict=True):
            model.learn_one(one_hot(row), label)

    def sgd(X, y):
        return SGDClassifier("log_loss", shuffle=False).partial_fit(X, y, classes=[0, 1])

    rows = []
    for size in 100, 50_000:
        X, y = (part[:size] for part in clicks())
        dicts, array = X.to_dicts(), measurements(size)[0].to_numpy(order="c")
        cells = (
            np.ones(20 * size),
            (X.select(pl.all().hash() % 2**18).to_numpy(order="c")).ravel().astype(np.int32),
            np.arange(size + 1, dtype=np.int32) * 20,
        )
        sparse = scipy.sparse.csr_array(cells, shape=(size, 2**18))
        sparse.sum_duplicates()
        text_peer = ("river AdPredictor", timed(lambda dicts=dicts, y=y: river(dicts, y.tolist()))[0])
        cases = [
            ("Polars, text", X, text_peer),
            ("pandas, text", X.to_pandas(), text_peer),
            ("list of dicts", dicts, text_peer),
        ]
        for name, data in ("NumPy", array), ("sparse, hashed", sparse):
            cases.append((name, data, ("SGDClassifier", timed(lambda data=data, y=y: sgd(data, y), 0.2)[0])))
        cases.insert(4, ('NumPy, `numeric="raw"`', *cases[3][1:]))
        for name, data, (peer, theirs) in cases:
            learner = OnlineProbit(numeric="raw" if "raw" in name else "encode")
            seconds, model = timed(lambda data=data, y=y, learner=learner: learner.fit(data, y), 0.2)
            asking = timed(lambda data=data, model=model: model.predict_proba(data), 0.2)[0]
            rows.append([size, name, seconds * 1e3, asking * 1e3, peer, theirs * 1e3, theirs / seconds])
    return Result(
        "Small batches and other inputs",
        "Milliseconds for OnlineProbit to learn and to predict 20 columns, and for a peer to learn them. "
        "scikit-learn's SGDClassifier does less: it keeps one number per column, with no uncertainty, "
        "scaling or curve. The raw model has the same linear features.",
        ["rows", "input", "learn", "predict", "peer", "peer learns", "ratio"],
        rows,
    )


def processes():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        text, csv, model = (Path(folder, name) for name in ("rows.vw", "rows.csv", "model"))
        learn = [
            sys.executable,
            "-m",
            "logmark",
            "online",
            "learn",
            csv,
            "--target",
            "y",
            "--model",
            model,
            "--fresh",
        ]
        predict = [*learn[:4], "predict", csv, "--model", model, "--out", Path(folder, "out.csv")]
        for size in 100, 1_000_000:
            X, y = (part[:size] for part in clicks())
            write_vw(X, y, text)
            X.with_columns(y=y).write_csv(csv)
            peer = run_process(
                [
                    sys.executable,
                    "-m",
                    "vowpalwabbit",
                    "-d",
                    text,
                    "-f",
                    model.with_suffix(".vw"),
                    *VW_OPTIONS,
                ]
            )
            rows.append([size, "Vowpal Wabbit", *peer, None])
            if size == 100:
                cold = run_process(learn, cold=True)
                rows.append([size, "learn, first run ever", *cold, peer[0] / cold[0]])
                run_process(learn)
            ours = run_process(learn)
            rows += [
                [size, "learn", *ours, peer[0] / ours[0]],
                [size, "predict", *run_process(predict), None],
            ]
    return Result(
        "The command",
        "A whole `logmark online` process on the click log as CSV, with starting Python, importing "
        "Numba and Polars, and writing the model. The first run ever compiles the kernel. Vowpal Wabbit is "
        "started through Python too.",
        ["rows", "command", "seconds", "peak MB", "ratio"],
        rows,
    )
