import pytest

from logmark.bayesnet import BayesianNetwork


@pytest.fixture
def pair():
    """A -> B, and a node without arcs."""
    states = {"A": ["no", "yes"], "B": ["no", "yes"], "C": ["x", "y"]}
    return BayesianNetwork(
        [("A", "B")], states, {"A": [0.5, 0.5], "B": [[0.9, 0.1], [0.2, 0.8]], "C": [0.3, 0.7]}
    )


@pytest.fixture
def copying(pair):
    pair.set_table("B", [[1, 0], [0, 1]])
    return pair
