"""Networks, simulated rows, and the same in each peer's own form."""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.workspace import DATA
from logmark.bayesnet import BayesianNetwork


def path_of(name):
    return next((DATA / "networks").glob(f"{name}.bif*"))


@cache
def network(name):
    """A published network, with states renamed s0, s1, ... so that every peer can read them."""
    net = BayesianNetwork.read(path_of(name))
    states = {node: [f"s{code}" for code in range(len(own))] for node, own in net.states.items()}
    return BayesianNetwork(net.arcs, states, net.tables)


def simulated(name, rows, missing=0.0, seed=0):
    """Rows from a network, with the columns shuffled and a share of the cells blanked."""
    rng = np.random.default_rng(seed)
    frame = network(name).sample(rows, rng)
    frame = frame.select(rng.permutation(frame.columns).tolist())
    return blanked(frame, missing, rng) if missing else frame


def blanked(frame, share, rng):
    return frame.select(
        pl.when(pl.Series(rng.random(len(frame)) >= share)).then(c).alias(c.name) for c in frame
    )


def as_pandas(frame):
    def categorical(column):
        codes = column.to_physical().cast(pl.Int16).fill_null(-1).to_numpy()
        found = pd.Categorical.from_codes(codes, pd.Index(column.dtype.categories.to_list(), dtype=object))
        return found.remove_unused_categories()

    return pd.DataFrame({column.name: categorical(column) for column in frame})


def observations(frame):
    return [{name: state for name, state in row.items() if state is not None} for row in frame.to_dicts()]


def agrum():
    import pyagrum

    pyagrum.setNumberOfThreads(1)
    return pyagrum


def as_agrum(net):
    with tempfile.TemporaryDirectory() as folder:
        net.write(Path(folder) / "net.bifxml")
        return agrum().loadBN(str(Path(folder) / "net.bifxml"))


def agrum_posterior(engine, target, evidence):
    engine.setEvidence(evidence)
    engine.makeInference()
    return engine.posterior(target).toarray()


def agrum_engine(peer, target):
    engine = agrum().LazyPropagation(peer)
    engine.setTargets({target})
    return engine


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))
