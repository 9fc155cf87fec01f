import polars as pl
import pytest

from logmark.bayesnet import (
    learn_structure,
)
from logmark.bayesnet.structure.scores import score_names
from logmark.bayesnet.structure.structure_learner import METHODS
from tests.bayesnet.samples import chain


@pytest.mark.parametrize("method", METHODS)
def test_constraints_hold(method):
    frame = chain()
    arcs = learn_structure(
        frame, method, required=[("f", "a")], forbidden=[("c", "d"), ("d", "c")], max_parents=1
    )
    assert ("f", "a") in arcs
    assert not {("c", "d"), ("d", "c")} & set(arcs)
    assert len({child for _, child in arcs}) == len(arcs) > 2
    tiered = learn_structure(frame, method, tiers=[["e"], ["d"], ["a", "b", "c"]])
    assert {("e", "d"), ("d", "c")} <= set(tiered)
    assert learn_structure(frame, method, max_parents=0) == []


@pytest.mark.parametrize("score", score_names())
def test_a_constant_column_gets_no_arcs(score):
    frame = chain().with_columns(same=pl.lit("x", pl.Enum(["x", "unused"])), one=1.5)
    assert not {"same", "one"} & {
        node for arc in learn_structure(frame, score=score, rounds=5) for node in arc
    }
