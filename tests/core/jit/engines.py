"""A small job for each engine. `python -m tests.core.jit.engines ENGINE FILE` saves its answers."""

import sys

import numpy as np
import polars as pl
import scipy.sparse

from logmark.bayesnet import BayesianNetwork
from logmark.hmm import GaussianHMM
from logmark.online import AdaptiveProbit, DriftMonitor, OnlineProbit
from tests.bayesnet.cases import CASES as BAYESNET_CASES
from tests.hmm.cases import CASES as HMM_CASES
from tests.prototypes.cases import CASES as PROTOTYPE_CASES


def fitted_answers(case, rows, **parameters):
    columns, y = case.sample(rows)
    X = pl.DataFrame(columns)
    return case.ask(case.fit(X, y, **parameters), X)


def hmm():
    for case in HMM_CASES:
        yield fitted_answers(case, 60, **{} if case.sequences else {"n_init": 1, "tol": 1.0})
    X = np.random.default_rng(0).normal(size=(40, 2))
    for states, left_to_right in (3, False), (10, False), (10, True):  # vectors of 4 lanes, and several of 8
        model = GaussianHMM(states, left_to_right=left_to_right, n_init=1, tol=1e3, random_state=0).fit(X)
        yield from (model.score(X), model.predict(X), model.predict_proba(X))


def bayesnet():
    yield from (fitted_answers(case, 60) for case in BAYESNET_CASES)
    rng = np.random.default_rng(0)
    chain = np.cumsum(rng.random((4, 200)) < [[0.5], [0.1], [0.2], [0.1]], axis=0) % 2
    cells = np.where(rng.random(chain.shape) < 0.05, None, np.array(["no", "yes"])[chain])
    net = BayesianNetwork.learn(pl.DataFrame(dict(zip("abcd", cells.tolist(), strict=True))), random_state=0)
    yield net.query("a", {"d": "yes"})["a"]["yes"]
    yield net.sample(20, random_state=0).to_numpy() == "yes"


def online():
    rng, rows = np.random.default_rng(0), 300
    levels = ["a", "New York", "eleven long", "a rather long level", None]
    X = pl.DataFrame({"ad": [levels[i] for i in rng.integers(0, 5, rows)], "t": np.arange(rows)})
    X, y = X.with_columns(price=rng.normal(size=rows).round(1)), rng.random(rows) < 0.3
    timed = OnlineProbit(half_life=50, time="t", crosses=[("ad", "price")], priors={"ad": (0.1, 0.5)})
    for model in timed, AdaptiveProbit(max_weights=20):
        yield model.progressive_proba(X, y, 3, sample_weight=rng.choice([0.5, 1, 3], rows))
        model.learn_one({"ad": "new", "t": rows, "price": 1.5}, True)
        yield model.predict_proba_one({"ad": "new"})[True]
    yield timed.explain(X[:3])["contribution"]
    yield OnlineProbit().progressive_proba(scipy.sparse.random(60, 20, 0.2, random_state=0), y[:60])
    (alarm,) = DriftMonitor(step=10).update(X.select("ad", pl.col("price") + 3 * (pl.col("t") >= 150)))
    yield alarm.start, alarm.row


def prototypes():
    yield from (fitted_answers(case, 60) for case in PROTOTYPE_CASES)


ENGINES = {job.__name__: job for job in (hmm, bayesnet, online, prototypes)}

if __name__ == "__main__":
    np.savez(sys.argv[2], *ENGINES[sys.argv[1]]())
