"""Structure search."""

import logging
import warnings
from functools import cache, partial

import numpy as np
import polars as pl

from benchmarks.bayesnet.common import agrum, as_pandas, geometric_mean, network, simulated
from benchmarks.harness import Result, timed
from logmark.bayesnet import learn_structure, structural_distance, structure_score

QUALITY = ("alarm", "insurance", "child", "hepar2")


def by_agrum(frame, tabu=False, weights=()):
    learner = agrum().BNLearner(frame)
    for row, weight in enumerate(weights):
        learner.setRecordWeight(row, weight)
    learner.useLocalSearchWithTabuList() if tabu else learner.useGreedyHillClimbing()
    learner.useScoreBIC()
    learner.useNoPrior()
    return [(learner.nameFromId(a), learner.nameFromId(b)) for a, b in learner.learnDAG().arcs()]


def by_pybnesian(frame):
    import pybnesian

    return pybnesian.hc(frame, bn_type=pybnesian.DiscreteBNType(), score="bic", operators=["arcs"]).arcs()


def by_pgmpy(frame):
    logging.getLogger("pgmpy").disabled = True
    with warnings.catch_warnings(action="ignore"):
        from pgmpy.estimators import HillClimbSearch

        return list(HillClimbSearch(frame).estimate(scoring_method="bic-d", show_progress=False).edges())


@cache
def _data(name, rows=20_000):
    frame = as_pandas(simulated(name, rows))
    learn_structure(frame.iloc[:200, :5], rounds=1)
    return frame


def _margin(name, arcs):
    """BIC above the generating network's, and the structural distance from it."""
    frame, truth = _data(name), network(name).arcs
    gain = structure_score(frame, arcs, "bic") - structure_score(frame, truth, "bic")
    return f"{gain:+,.0f} ({structural_distance(arcs, truth)})"


def structure_quality():
    rows = []
    for name in QUALITY:
        frame = _data(name)
        ours, arcs = timed(partial(learn_structure, frame, random_state=0))
        theirs, climbed = timed(partial(by_agrum, frame))
        found = arcs, climbed, by_agrum(frame, tabu=True), by_pybnesian(frame)
        rows.append([name, *(_margin(name, each) for each in found), ours, theirs])
    return Result(
        "Structures found",
        "20,000 simulated rows with shuffled columns. BIC above that of the generating network (higher is "
        "better), and in brackets the structural distance from it. logmark runs with its defaults.",
        [
            "network",
            "logmark",
            "pyAgrum, climbing",
            "pyAgrum, tabu",
            "PyBNesian",
            "logmark, s",
            "pyAgrum climbing, s",
        ],
        rows,
    )


def hill_climbing():
    rows = []
    for name, size in ("alarm", 20_000), ("hepar2", 20_000), ("andes", 10_000), ("insurance", 100):
        frame = _data(name, size)
        ours = timed(partial(learn_structure, frame, "hill_climb"))[0]
        enums = simulated(name, size)
        others = [
            timed(partial(learn_structure, form, "hill_climb"), 0.1)[0]
            for form in (enums, enums.cast(pl.String))
        ]
        peers = [timed(partial(peer, frame))[0] / ours for peer in (by_agrum, by_pybnesian)]
        rows.append([name, size, ours * 1e3, *(own * 1e3 for own in others), *peers])
    means = [geometric_mean([row[column] for row in rows[:3]]) for column in (5, 6)]
    return Result(
        "Hill climbing",
        "BIC, from a frame of categories, on one thread. Ratios are for the pandas frame, "
        "which all three get.",
        [
            "network",
            "rows",
            "pandas, ms",
            "Polars Enum, ms",
            "Polars text, ms",
            "ratio to pyAgrum",
            "ratio to PyBNesian",
        ],
        [*rows[:3], ["geometric mean", *[None] * 4, *means], *rows[3:]],
    )


def weighted_rows():
    rows = []
    for name, size in ("alarm", 50_000), ("hepar2", 20_000):
        frame, weights = _data(name, size), np.random.default_rng(0).gamma(2, 0.5, size)
        learn_structure(frame.iloc[:200], "hill_climb", sample_weight=weights[:200])
        ours, arcs = timed(partial(learn_structure, frame, "hill_climb", sample_weight=weights))
        theirs, climbed = timed(partial(by_agrum, frame, weights=weights.tolist()))
        score = partial(structure_score, frame, score="bic", sample_weight=weights)
        orders = [np.random.default_rng(seed).permutation(frame.columns) for seed in range(10)]
        others = [score(learn_structure(frame[o], "hill_climb", sample_weight=weights)) for o in orders]
        colony = score(learn_structure(frame, sample_weight=weights, random_state=0))
        own, low, high, default = (
            f"{each - score(climbed):+,.0f}" for each in (score(arcs), min(others), max(others), colony)
        )
        rows.append([name, size, own, f"{low} to {high}", default, ours * 1e3, theirs / ours])
    return Result(
        "Hill climbing on weighted rows",
        "Simulated rows in a pandas frame, each with a random fractional weight. Of the peers, only "
        "pyAgrum weighs rows in a search. The middle three columns are BIC above that of its hill climbing. "
        "Where both directions of an arc gain the same, the order of the columns decides, and so "
        "which local optimum a climb ends in. The times are for climbing.",
        [
            "network",
            "rows",
            "climbing",
            "in ten other orders",
            "ant colony",
            "logmark, ms",
            "ratio to pyAgrum",
        ],
        rows,
    )


def missing_cells():
    rows = []
    for missing in 0.0, 0.1, 0.3:
        frame = simulated("alarm", 20_000, missing)
        seconds, arcs = timed(partial(learn_structure, frame, random_state=0))
        filled = frame.with_columns(pl.all().fill_null(pl.all().drop_nulls().mode().sort().first()))
        rows.append(
            [
                f"{missing:.0%}",
                _margin("alarm", arcs),
                _margin("alarm", learn_structure(filled, random_state=0)),
                seconds,
            ]
        )
    return Result(
        "Structures from missing cells",
        "20,000 simulated rows of alarm with cells blanked at random. BIC on the complete "
        "rows, above that of "
        "the generating network, and in brackets the structural distance.",
        ["missing", "structural EM", "filled with the mode first", "seconds"],
        rows,
    )


def with_pgmpy():
    rows = []
    for name in QUALITY:
        ours, arcs = timed(partial(learn_structure, _data(name), random_state=0))
        theirs, climbed = timed(partial(by_pgmpy, _data(name)))
        rows.append([name, _margin(name, arcs), _margin(name, climbed), ours, theirs])
    return Result(
        "Structures found, beside pgmpy",
        "The same rows and measures, with pgmpy's hill climbing.",
        ["network", "logmark", "pgmpy", "logmark, s", "pgmpy, s"],
        rows,
    )
