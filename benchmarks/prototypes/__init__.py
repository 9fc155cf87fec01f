"""Prototype classifiers against k-NN, faiss, condensed nearest neighbour and decision trees."""

from benchmarks.prototypes.accuracy import batches, budget, paper, rules, selection, shuttle
from benchmarks.prototypes.calibration import base_rates, class_weights
from benchmarks.prototypes.held_out import held_out
from benchmarks.prototypes.speed import (
    condensed,
    fitting,
    interfaces,
    million,
    predict,
    processes,
    weighted_levels,
)
from benchmarks.prototypes.unseen import unseen

TITLE = "Prototype classifiers"
BENCHMARKS = [
    paper,
    shuttle,
    batches,
    selection,
    budget,
    rules,
    unseen,
    held_out,
    base_rates,
    class_weights,
    predict,
    interfaces,
    fitting,
    weighted_levels,
    processes,
    million,
    condensed,
]
