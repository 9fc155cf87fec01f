"""Bayesian networks beside pyAgrum, PyBNesian, pgmpy and scikit-learn."""

from benchmarks.bayesnet.causal import graph_questions, interventions
from benchmarks.bayesnet.hybrid import hybrid_interfaces, hybrid_operations, hybrid_structures
from benchmarks.bayesnet.inference import batch_posteriors, first_query, random_networks, single_queries
from benchmarks.bayesnet.learning import (
    hill_climbing,
    missing_cells,
    structure_quality,
    weighted_rows,
    with_pgmpy,
)
from benchmarks.bayesnet.operations import classifiers, operations, processes, scaling

TITLE = "Bayesian networks"
BENCHMARKS = [
    structure_quality,
    hill_climbing,
    weighted_rows,
    missing_cells,
    batch_posteriors,
    random_networks,
    first_query,
    single_queries,
    interventions,
    graph_questions,
    hybrid_structures,
    hybrid_operations,
    hybrid_interfaces,
    operations,
    classifiers,
    scaling,
    processes,
    with_pgmpy,
]
