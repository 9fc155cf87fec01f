"""Tables, sampling, files, classifiers, growth with size, and whole processes."""

import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.bayesnet.common import agrum, as_agrum, as_pandas, network, path_of, simulated
from benchmarks.harness import Result, run_process, timed
from logmark.bayesnet import BayesianNetwork, BayesNetClassifier, learn_structure, structure_score


def _row(what, size, ours, peer, theirs):
    ours()
    seconds = timed(ours, 0.15)[0]
    return [what, size, seconds * 1e3, peer, timed(theirs, 0.15)[0] / seconds]


def _on_rows(size):
    import pybnesian

    net, gum = network("insurance"), agrum()
    frame, peer = as_pandas(simulated("insurance", size)), as_agrum(net)
    fitted = BayesianNetwork(net.arcs).fit(frame)

    def fit():
        other = pybnesian.DiscreteBN(net.nodes, net.arcs)
        other.fit(frame)
        return other

    other, label = fit(), f"{size:,} rows"
    yield _row("fit", label, lambda: BayesianNetwork(net.arcs).fit(frame), "PyBNesian", fit)
    yield _row(
        "score",
        label,
        lambda: structure_score(frame, net.arcs, "bic"),
        "PyBNesian",
        lambda: pybnesian.BIC(frame).score(other),
    )
    yield _row(
        "log-likelihood", label, lambda: fitted.log_likelihood(frame), "PyBNesian", lambda: other.logl(frame)
    )
    yield _row("sample", label, lambda: net.sample(size, 0), "PyBNesian", lambda: other.sample(size, 0))
    size = min(size, 2000)
    gappy = as_pandas(simulated("insurance", size, 0.1))
    marked = gappy.astype(object).fillna("?")

    def expectation_maximisation():
        learner = gum.BNLearner(marked, peer, ["?"])
        learner.useSmoothingPrior(1)
        learner.useEM(1e-12)
        learner.EMsetMaxIter(3)
        learner.learnParameters(peer.dag())

    with warnings.catch_warnings(action="ignore"):
        ours = partial(BayesianNetwork(net.arcs, net.states).fit, gappy, max_iter=3, tol=0)
        yield _row("3 rounds of EM, 10% missing", f"{size:,} rows", ours, "pyAgrum", expectation_maximisation)


def _on_files(name, net, folder):
    gum, peer = agrum(), as_agrum(net)
    for ending in "bif", "bifxml", "net":
        path = str(Path(folder) / f"{name}.{ending}")
        if ending == "net":
            gum.saveBN(peer, path)
        else:
            yield _row(
                f"write .{ending}",
                name,
                partial(net.write, path),
                "pyAgrum",
                partial(gum.saveBN, peer, f"{folder}/peer.{ending}"),
            )
        yield _row(
            f"read .{ending}", name, partial(BayesianNetwork.read, path), "pyAgrum", partial(gum.loadBN, path)
        )


def operations():
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            *_on_rows(100),
            *_on_rows(1_000_000),
            *_on_files("alarm", network("alarm"), folder),
            *_on_files("munin1", network("munin1"), folder),
            *_on_files("a tree, 50 states", _random_network(50), folder),
        ]
    return Result(
        "Other operations",
        "Rows are simulated from insurance and held in a pandas frame. Each is beside the "
        "fastest peer that has "
        "the operation. logmark's writing includes syncing the file to disk.",
        ["operation", "input", "logmark, ms", "peer", "ratio"],
        rows,
    )


def _classifiers(size):
    from pyagrum.skbn import createBNClassifier
    from sklearn.naive_bayes import CategoricalNB

    both = simulated("insurance", size + 5000).select(pl.all().to_physical().cast(int)).to_pandas()
    labels = both.pop("Accident").to_numpy()
    X, y, test, truth = both[:size], labels[:size], both[size:], labels[size:]
    by_agrum = partial(createBNClassifier, prior="Smoothing", priorWeight=0.5)
    peers = {
        "naive": ("CategoricalNB", CategoricalNB(min_categories=5)),
        "tan": ("pyAgrum", by_agrum(learningMethod="TAN")),
        "learned": ("pyAgrum", by_agrum(learningMethod="GHC", scoringType="BIC")),
    }
    for name, (peer, theirs) in peers.items():
        ours = BayesNetClassifier(name, method="hill_climb", scoring="bic").fit(X[:100], y[:100])
        ours.predict_proba(X[:100])
        fit = timed(partial(ours.fit, X, y), 0.1)[0]
        ask = timed(partial(ours.predict_proba, X), 0.1)[0]
        ratios = [None] * 3
        if name == "naive" or size <= 5000:
            ratios = [peer, timed(partial(theirs.fit, X, y), 0.1)[0] / fit]
            ratios.append(timed(partial(theirs.predict_proba, X), 0.1)[0] / ask)
        yield [name, size, ours.score(test, truth), fit * 1e3, ask * 1e3, *ratios]


def classifiers():
    return Result(
        "Classifiers",
        "Accident from the other columns of simulated insurance rows, as integers in a "
        "pandas frame. Accuracy "
        "is on 5,000 other rows. Learned structures are by hill climbing under BIC.",
        [
            "structure",
            "rows",
            "accuracy",
            "fit, ms",
            "predict, ms",
            "peer",
            "fit ratio",
            "predict ratio",
        ],
        [row for size in (100, 5000, 1_000_000) for row in _classifiers(size)],
    )


def _random_network(states, nodes=30):
    """A random tree whose nodes have the given number of states."""
    rng = np.random.default_rng(1)
    names = [f"n{node}" for node in range(nodes)]
    arcs = [(names[rng.integers(node)], names[node]) for node in range(1, nodes)]
    tables = {name: rng.dirichlet(np.full(states, 0.2), states if name != "n0" else None) for name in names}
    return BayesianNetwork(arcs, {name: [f"s{code}" for code in range(states)] for name in names}, tables)


def scaling():
    rows = []
    nets = {
        "alarm": network("alarm"),
        "a tree, 5 states": _random_network(5),
        "a tree, 50 states": _random_network(50),
    }
    for name, net in nets.items():
        for size in 100_000, 1_000_000:
            frame, rng = net.sample(size, 0), np.random.default_rng(1)
            gappy = frame.select(
                pl.when(pl.Series(rng.random(size) > 0.3)).then(c).alias(c.name) for c in frame
            )
            calls = (
                partial(learn_structure, frame, random_state=0),
                partial(learn_structure, frame, "hill_climb"),
                partial(BayesianNetwork(net.arcs).fit, frame),
                partial(net.predict_proba, frame, net.nodes[3]),
                partial(net.predict_proba, gappy, net.nodes[3]),
            )
            rows.append([name, size, *(timed(call, 0.1)[0] / size * 1e6 for call in calls)])
    return Result(
        "Growth with rows and states",
        "Microseconds per simulated row, from a Polars frame. The trees have 30 nodes.",
        ["network", "rows", "ant colony", "hill climbing", "fit", "posterior", "posterior, 30% missing"],
        rows,
    )


OURS = """
import sys, polars as pl
from logmark.bayesnet import BayesianNetwork
net = BayesianNetwork.learn(pl.read_csv(sys.argv[1]), random_state=0)
net.query(["HYPOVOLEMIA"], {"BP": "s0"})
"""
THEIRS = """
import sys, pyagrum as gum
gum.setNumberOfThreads(1)
learner = gum.BNLearner(sys.argv[1])
learner.useGreedyHillClimbing(); learner.useScoreBIC(); learner.useSmoothingPrior(1)
engine = gum.LazyPropagation(learner.learnBN())
engine.setEvidence({"BP": "s0"})
engine.posterior("HYPOVOLEMIA")
"""


def processes():
    with tempfile.TemporaryDirectory() as folder:
        files = {size: Path(folder) / f"{size}.csv" for size in (100, 20_000, 1_000_000)}
        for size, path in files.items():
            simulated("alarm", size).write_csv(path)
        script, command = [sys.executable, "-c"], [sys.executable, "-m", "logmark", "network"]
        model, out = Path(folder) / "net.logmark", Path(folder) / "out.csv"
        run_process([*script, OURS, files[20_000]])
        runs = {
            "script: learn and query, 20,000 rows, empty compile cache": (
                [*script, OURS, files[20_000]],
                True,
            ),
            "the same, warm": ([*script, OURS, files[20_000]], False),
            "the same in pyAgrum, by hill climbing": ([*script, THEIRS, files[20_000]], False),
            "`network learn`, 100 rows": ([*command, "learn", files[100], "--model", model], False),
            "`network learn`, 1,000,000 rows": (
                [*command, "learn", files[1_000_000], "--model", model],
                False,
            ),
            "`network query`, one question": (
                [*command, "query", path_of("alarm"), "BP", "--given", "HR=LOW"],
                False,
            ),
            "`network query`, 1,000,000 rows": (
                [*command, "query", model, "BP", "--data", files[1_000_000], "--out", out],
                False,
            ),
            "`network draw`": ([*command, "draw", model, "--out", Path(folder) / "net.svg"], False),
        }
        rows = [[what, *run_process(words, cold=cold)] for what, (words, cold) in runs.items()]
    return Result(
        "Whole processes",
        "From the start of Python to its end, on simulated alarm rows in a CSV file.",
        ["run", "seconds", "peak MB"],
        rows,
    )
