"""Whether fits find the optimum, recognise words, and suit hmmlearn's users."""

import json
import subprocess
import sys
import time
import warnings

import numpy as np
from sklearn.base import clone
from threadpoolctl import threadpool_limits

import logmark.hmm
from benchmarks.harness import Result
from benchmarks.hmm.problems import peer
from benchmarks.workspace import DATA, ROOT

SEEDS = 40


def from_truth(truth, X):
    """The log-likelihood that EM reaches from the true parameters, under the default prior on the start."""
    del truth.startprob_
    return truth.fit(X).score(X)


def separated(states, sticky, seed, steps=2000):
    """A chain whose means are six deviations apart, its data, and the optimum reached from the truth."""
    rng = np.random.default_rng([states, seed])
    truth = logmark.hmm.GaussianHMM(states, init_params="")
    truth.startprob_ = np.full(states, 1 / states)
    stay = 0.95 if sticky else 0
    truth.transmat_ = stay * np.eye(states) + (1 - stay) * rng.dirichlet(np.full(states, 2), states)
    truth.means_, truth.covars_ = 6.0 * rng.permutation(states)[:, None], np.ones((states, 1))
    X = truth.sample(steps, random_state=rng)[0]
    return X, from_truth(truth, X)


HARD = ["variances 16 times apart", "3 symbols a state", "mixtures of 2"]


def hard(kind, sticky, seed, states=8):
    """An unfitted model, 2,000 steps of a chain with many local optima, and the optimum near the truth."""
    rng, stay = np.random.default_rng([states, seed]), 0.95 * sticky
    if kind == HARD[0]:
        model = logmark.hmm.GaussianHMM(states)
        emissions = {"means_": np.zeros((states, 2)), "covars_": np.outer(16.0 ** np.arange(states), [1, 1])}
    elif kind == HARD[1]:
        model = logmark.hmm.CategoricalHMM(states)
        own = np.eye(states)[:, rng.permutation(3 * states) % states]
        emissions = {"emissionprob_": (0.95 * own + 0.05 / states) / 3}
    else:
        model, shape = logmark.hmm.GMMHMM(states, 2), (states, 2, 2)
        emissions = {"means_": rng.normal(0, 8, shape), "covars_": np.ones(shape)}
        emissions["weights_"] = np.full(shape[:2], 0.5)
    truth = clone(model).set_params(init_params="")
    truth.startprob_ = np.full(states, 1 / states)
    truth.transmat_ = stay * np.eye(states) + (1 - stay) * rng.dirichlet(np.ones(states), states)
    for name, value in emissions.items():
        setattr(truth, name, value)
    X = truth.sample(2000, random_state=rng)[0]
    return model.set_params(random_state=seed), X, from_truth(truth, X)


def harder_optima():
    def reached(kind, sticky):
        problems = (hard(kind, sticky, seed) for seed in range(20))
        return sum(model.fit(X).score(X) > best - 1 for model, X, best in problems)

    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        rows = [[kind, reached(kind, True), reached(kind, False)] for kind in HARD]
    method = (
        "Default fits, of 20, that come within 1 of the log-likelihood that EM reaches from the true "
        "parameters, on simulated chains of eight states and 2,000 steps."
    )
    return Result("Harder optima", method, ["emissions", "sticky", "not sticky"], rows)


def optimum():
    rows = []
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for sticky in True, False:
            for states in 2, 4, 8:
                reached = [0, 0]
                for seed in range(SEEDS):
                    X, best = separated(states, sticky, seed)
                    for i, library in enumerate((logmark.hmm, peer())):
                        model = library.GaussianHMM(states, random_state=seed, implementation="scaling")
                        try:
                            reached[i] += model.fit(X).score(X) > best - 0.1
                        except ValueError:  # hmmlearn may end with a row of transitions that sums to zero
                            assert i == 1
                rows.append([states, "yes" if sticky else "no", *reached])
    method = (
        f"Default fits, of {SEEDS}, that come within 0.1 of the log-likelihood that EM reaches from the true "
        "parameters. Each seed has its own simulated chain of 2,000 steps, with means six deviations apart."
    )
    return Result("Finding the optimum", method, ["states", "sticky", "logmark", "hmmlearn"], rows)


def digits():
    """The training and the test sequences, each with its labels. The test is every fifth."""
    with np.load(DATA / "hmm" / "fsdd_mfcc.npz") as file:
        sequences, y = np.split(file["X"], file["lengths"].cumsum()[:-1]), file["y"]
    return split(sequences, y)


def split(sequences, y):
    fifth = np.arange(len(y)) % 5 == 0
    return [
        ([s for s, kept in zip(sequences, part, strict=True) if kept], y[part]) for part in (~fifth, fifth)
    ]


def spoken_digits():
    (training, test), rows = digits(), []
    fitting, validation = split(*training)
    with threadpool_limits(1):
        for states, kind in (5, "diag"), (10, "diag"), (5, "full"), (10, "full"):
            word = logmark.hmm.GaussianHMM(states, kind, left_to_right=True, n_init=1, tol=1.0)
            model = logmark.hmm.HMMClassifier(word, random_state=0)
            checked = model.fit(*fitting).score(*validation)
            start = time.perf_counter()
            model.fit(*training)
            seconds = time.perf_counter() - start
            rows.append([f"{states} states, {kind}", 100 * checked, 100 * model.score(*test), seconds])
    max(rows, key=lambda row: row[1])[0] += " (**chosen**)"
    method = (
        "`HMMClassifier` with left-to-right Gaussian models, on 13 cepstral coefficients of the 3,000 "
        "recordings of the Free Spoken Digit Dataset. Every fifth is the test; the setting is chosen on "
        "a fifth of the others. The same speakers are in all parts."
    )
    return Result("Spoken digits", method, ["model", "validation %", "test %", "fit s"], rows)


def compatibility():
    command = [sys.executable, "-m", "benchmarks.hmm.peer_tests"]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    passed, failed = json.loads(printed.splitlines()[-1]).values()
    names = sorted({f"`{name.split('::')[-1].split('[')[0]}`" for name in failed})
    method = (
        "The tests in hmmlearn's wheel that use only the public API of its five classes, run against "
        "logmark's. [The migration page](../hmm-migration.md) explains those that fail."
    )
    row = [len(passed), len(passed) + len(failed), 100 * len(passed) / len(passed + failed), ", ".join(names)]
    return Result("hmmlearn's own tests", method, ["passed", "of", "%", "failing"], [row])
