from collections import defaultdict

import pytest

from logmark import InputError, LimitError
from logmark.bayesnet import (
    BayesianNetwork,
    structural_distance,
)
from logmark.bayesnet.dag import compelled_arcs
from tests.bayesnet.samples import AB
from tests.oracles import bayesnet as oracle


def test_bad_structures_are_named():
    with pytest.raises(InputError, match="cycle: A -> B -> C -> A"):
        BayesianNetwork([("A", "B"), ("B", "C"), ("C", "A")])
    with pytest.raises(InputError, match="repeat"):
        BayesianNetwork(AB, {"A": ["x", "x"]})
    with pytest.raises(LimitError, match="table of 'y'"):
        BayesianNetwork([(f"x{i}", "y") for i in range(70)]).fit(
            {n: [0, 1] for n in ["y", *(f"x{i}" for i in range(70))]}
        )


def test_compelled_arcs_are_those_that_a_whole_class_shares():
    classes = defaultdict(list)
    for arcs in oracle.all_graphs("abcd"):
        classes[oracle.equivalence_class(arcs)].append(arcs)
    assert len(classes) == 185
    for graphs in classes.values():
        shared = set.intersection(*map(set, graphs))
        assert all(compelled_arcs(arcs) == shared for arcs in graphs)


def test_structural_distance():
    line = [("a", "b"), ("b", "c")]
    assert structural_distance(line, BayesianNetwork([("b", "a"), ("b", "c")])) == 0
    assert structural_distance(line, [("a", "b"), ("c", "b")]) == 2
    assert structural_distance(line, line[:1]) == 1
