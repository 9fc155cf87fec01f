"""Speed and memory."""

import hashlib
import statistics
import sys
import tempfile
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from threadpoolctl import threadpool_limits

import logmark.hmm
from benchmarks.harness import Result, run_process, timed
from benchmarks.hmm.problems import MAIN, OTHERS, peer
from logmark._core.parallel import map_ordered

ITERATIONS = 5
OPERATIONS = ["EM iteration", "score", "posteriors", "Viterbi"]


def warm(call, budget=0.1):
    call()
    return timed(call, budget)


def operations(problem, library, X, lengths, **arguments):
    parameters = problem.parameters()
    model = problem.model(library, parameters, **arguments)

    def fit(n_iter=ITERATIONS):
        fresh = problem.model(library, parameters, n_iter=n_iter, tol=-np.inf, **arguments)
        with warnings.catch_warnings(action="ignore"):
            history = list(fresh.fit(X, lengths).monitor_.history)
        # Later iterations differ where hmmlearn has no floor, or takes variances about the old means.
        return history[:1] if problem.kind == "GMMHMM" or problem.left_to_right else history[:2]

    return [fit, *(partial(call, X, lengths) for call in (model.score, model.predict_proba, model.predict))]


def peer_time(problem, index, calls, ours):
    """Seconds for hmmlearn, or infinity where it fails or its answer differs."""
    try:
        with warnings.catch_warnings(action="ignore"):
            seconds, answer = timed(calls[index], 0.1)
    except ValueError:
        return np.inf
    if index == 0 and problem.kind == "GMMHMM":  # it runs k-means even when given a start
        seconds -= timed(partial(calls[0], 0), 0.1)[0]
    return seconds if np.allclose(answer, ours, rtol=1e-6, atol=1e-6) else np.inf


def compared(problem):
    """A row of the table, and its ratios."""
    X, lengths = problem.data()
    theirs = [operations(problem, peer(), X, lengths, implementation=name) for name in ("scaling", "log")]
    row, ratios = [problem.name], []
    for index, call in enumerate(operations(problem, logmark.hmm, X, lengths)):
        ours, answer = warm(call)
        if index == 0 and problem.states >= 16:  # one iteration is enough to rule out the slower
            scaling, log = (timed(partial(calls[0], 1), 1e-9)[0] for calls in theirs)
            tried = theirs[:1] if 2 * scaling < log else theirs
        else:
            tried = theirs
        best = min(peer_time(problem, index, calls, answer) for calls in tried)
        assert best < np.inf, f"{problem.name}: {OPERATIONS[index]} differs from hmmlearn's"
        unit = 1000 / (ITERATIONS if index == 0 else 1)
        row.append(f"{ours * unit:.3g} / {best * unit:.3g} = **{best / ours:.1f}x**")
        ratios.append(best / ours)
    return row, ratios


def comparison(title, problems):
    with threadpool_limits(1):
        rows, ratios = zip(*map(compared, problems), strict=True)
    ratios = np.ravel(ratios).tolist()
    method = (
        "Milliseconds for logmark / for the faster of hmmlearn's two implementations, on simulated data, "
        "through the public API on one thread, with the answers checked equal. An EM iteration is a `fit` "
        f"of {ITERATIONS} from given parameters, divided by {ITERATIONS}. Geometric mean of the ratios: "
        f"**{statistics.geometric_mean(ratios):.1f}**; least: **{min(ratios):.1f}**."
    )
    return Result(title, method, ["shape", *OPERATIONS], rows)


def speed():
    return comparison("The four operations", MAIN)


def other_shapes():
    return comparison("Other shapes", OTHERS)


def threads():
    problems = [
        replace(MAIN[0], name="diagonal, 4 states, one sequence of 2,000,000", steps=2_000_000),
        replace(MAIN[1], name="full, 16 states, one sequence of 500,000", steps=500_000),
        replace(MAIN[2], name="categorical, 8 states, 40,000 x 50", sequences=40_000),
        replace(MAIN[3], name="diagonal, 64 states, one sequence of 200,000", steps=200_000),
    ]
    rows = []
    with threadpool_limits(1):
        for problem in problems:
            one, two = (operations(problem, logmark.hmm, *problem.data(), n_jobs=n) for n in (1, 2))
            rows.append([problem.name])
            for a, b in zip(one, two, strict=True):
                assert np.array_equal(a(), b())
                slow, fast = np.min([[timed(call, 0.08)[0] for call in (a, b)] for _ in range(4)], axis=0)
                rows[-1].append(slow / fast)
    chunks = [bytes(20_000_000)] * 2
    alone, together = (timed(lambda n=n: list(map_ordered(hashlib.sha256, chunks, n)))[0] for n in (1, 2))
    method = (
        "Time with `n_jobs=1` over time with `n_jobs=2`. The results have the same bits. "
        f"For scale, hashing two buffers gains {alone / together:.2f} from a second thread in this run."
    )
    return Result("Two threads", method, ["shape", *OPERATIONS], rows)


def interfaces():
    rows = []

    def add(name, ours, theirs):
        mine = warm(ours)[0]
        other = min(timed(partial(theirs, way), 0.1)[0] for way in ("scaling", "log")) if theirs else None
        rows.append([name, 1000 * mine, other and 1000 * other, other and other / mine])

    problem, hmmlearn = MAIN[0], peer()
    model, others = (
        problem.model(),
        {w: problem.model(hmmlearn, implementation=w) for w in ("scaling", "log")},
    )
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for steps in 100, 2_000_000:
            X = replace(problem, steps=steps).data()[0]
            columns = dict(zip("abc", X.T, strict=True))
            for name, data in {
                "array": X,
                "pandas": pd.DataFrame(columns),
                "Polars": pl.DataFrame(columns),
            }.items():
                add(
                    f"`predict`, {steps:,} steps, {name}",
                    partial(model.predict, data),
                    lambda w, d=data: others[w].predict(d),
                )
            add(f"`filter`, {steps:,} steps", partial(model.filter, X), None)
            add(f"one posterior path, {steps:,} steps", partial(model.sample_posterior, X), None)
        for steps in 100, 300_000:
            part = X[:steps]
            add(
                f"default `fit`, {steps:,} steps (8 starts to convergence; hmmlearn 1 start, 10 iterations)",
                partial(logmark.hmm.GaussianHMM(4, random_state=0).fit, part),
                lambda w, part=part: hmmlearn.GaussianHMM(4, random_state=0, implementation=w).fit(part),
            )
        for steps in 100, 5_000:
            add(
                f"`sample`, {steps:,} steps",
                partial(model.sample, steps),
                lambda w, n=steps: others[w].sample(n),
            )
        add(
            "one observation, streamed (hmmlearn: `predict_proba` of one row)",
            partial(model.stream().update, X[0]),
            lambda w: others[w].predict_proba(X[:1]),
        )
        lagged = model.stream(lag=20)
        for row in X[:20]:
            lagged.update(row)
        add(
            "one observation and its smoothing at lag 20",
            lambda: (lagged.update(X[0]), lagged.smoothed),
            None,
        )
        add("`forecast`, 24 steps after 100", partial(model.forecast, X[:100], 24), None)
        table = pl.DataFrame(
            {"a": X[:, 0], "n": abs(X[:, 1]).round(), "word": np.where(X[:, 2] > 0, "up", "down")}
        )
        mixed = logmark.hmm.MixedHMM(4, {"n": "poisson"}, random_state=0).fit(table[:5000])
        add(
            "`MixedHMM.predict`, 2,000,000 rows of a number, a count and a word",
            partial(mixed.predict, table),
            None,
        )
    method = "Four diagonal Gaussian states on three simulated columns; warm, on one thread."
    return Result("Interfaces", method, ["call", "logmark ms", "hmmlearn ms", "ratio"], rows)


SCRIPT = """
import numpy as np
from {library} import GaussianHMM
model = GaussianHMM(4, init_params="", n_iter=1, implementation="scaling")
for name, value in np.load("{folder}/model.npz").items():
    setattr(model, name, value)
model.n_features = 3
model.{call}(np.load("{folder}/{steps}.npy"))
"""
PEER_COMMAND = """
import pandas as pd
from hmmlearn.hmm import GaussianHMM
table = pd.read_csv("{path}")
GaussianHMM(4, implementation="scaling", random_state=0).fit(table)
"""


def processes():
    problem, rows = MAIN[0], []

    def add(name, ours, theirs, cold=False):
        mine, other = run_process(ours, cold=cold), run_process(theirs) if theirs else (None, None)
        rows.append(
            [
                name,
                mine[0],
                other[0],
                other[0] and other[0] / mine[0],
                round(mine[1]),
                other[1] and round(other[1]),
            ]
        )

    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        np.savez(f"{folder}/model.npz", **problem.parameters())
        X = replace(problem, steps=5_000_000).data()[0]
        for steps in 100, 5_000_000:
            np.save(f"{folder}/{steps}.npy", X[:steps])
        logmark.hmm.GaussianHMM(4).fit(X[:1000]).score_samples(X[:1000])  # fills the compile cache
        problem.model().predict(X[:1000])
        runs = [
            ("fit", 100, True),
            ("fit", 100, False),
            *((c, len(X), False) for c in ("score", "fit", "predict")),
        ]
        for call, steps, cold in runs:
            scripts = [
                [sys.executable, "-c", SCRIPT.format(library=library, folder=folder, call=call, steps=steps)]
                for library in ("logmark.hmm", "hmmlearn.hmm")
            ]
            add(f"`{call}`, {steps:,} steps" + (", first run ever" if cold else ""), *scripts, cold)
        path, model = Path(folder, "table.csv"), Path(folder, "model.logmark")
        command = [sys.executable, "-m", "logmark", "hmm"]
        for steps in 100, 1_000_000:
            pl.DataFrame(X[:steps]).write_csv(path, float_precision=4)
            fit = [*command, "fit", path, "--states", 4, "--model", model]
            add(
                f"`logmark hmm fit`, {steps:,} rows",
                fit,
                [sys.executable, "-c", PEER_COMMAND.format(path=path)],
            )
            decode = [*command, "decode", path, "--model", model, "--out", Path(folder, "states.csv")]
            add(f"`logmark hmm decode`, {steps:,} rows", decode, None)
    method = (
        "A new process each, with imports and reading the data. `fit` is one iteration. The command is a "
        "default fit on a CSV file, against a script of pandas and hmmlearn. "
        "The first run ever compiles the kernels."
    )
    headers = ["job", "logmark s", "hmmlearn s", "ratio", "logmark peak MB", "hmmlearn peak MB"]
    return Result("Whole processes", method, headers, rows)
