"""Bayesian networks beside pyAgrum, PyBNesian, pgmpy and scikit-learn."""

from benchmarks.bayesnet.inference import batch_posteriors, first_query, single_queries
from benchmarks.bayesnet.learning import hill_climbing, missing_cells, structure_quality, with_pgmpy
from benchmarks.bayesnet.operations import classifiers, operations, processes, scaling

TITLE = "Bayesian networks"
BENCHMARKS = [
    structure_quality,
    hill_climbing,
    missing_cells,
    batch_posteriors,
    first_query,
    single_queries,
    operations,
    classifiers,
    scaling,
    processes,
    with_pgmpy,
]
