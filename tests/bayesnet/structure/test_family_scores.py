import math

import polars as pl
import pytest

from logmark import InputError
from logmark.bayesnet import (
    learn_structure,
    structure_score,
)
from logmark.bayesnet.structure.family_scores import LIKELIHOOD, SCORES
from tests.bayesnet.samples import chain


def test_k2_ignores_configurations_that_never_occur():
    frame = pl.DataFrame(
        [list(row) for row in ("000", "000", "001", "112", "112", "111")], ["A", "B", "Y"], orient="row"
    )
    others = structure_score(frame.drop("Y"), [])
    for arcs in [("A", "Y")], [("A", "Y"), ("B", "Y")]:
        assert structure_score(frame, arcs, score="k2") - others == pytest.approx(math.log(1 / 900))


def test_bad_arcs_cannot_be_scored():
    with pytest.raises(InputError, match="lacks the columns 'z'"):
        structure_score(chain(), [("a", "z")])
    with pytest.raises(InputError, match="no rows"):
        structure_score(chain().clear(), [])


def test_a_new_penalty_takes_one_line(monkeypatch):
    monkeypatch.setitem(SCORES, "heavy", lambda rows, sample_size: (LIKELIHOOD, 1e6))
    assert learn_structure(chain(), "hill_climb", "bic")
    assert not learn_structure(chain(), "hill_climb", "heavy")
