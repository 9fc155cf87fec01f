import math

import polars as pl
import pytest
from numba.core.caching import NullCache

from logmark import InputError
from logmark.bayesnet import (
    learn_structure,
    structure_score,
)
from logmark.bayesnet.structure import family_scores, scores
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


CELLS = """
from typing import NamedTuple

class Cells(NamedTuple):
    wanted: float

    def of_table(self, counts, start, configurations, states):
        return -abs(configurations * states - self.wanted)

def make(rows, sample_size):
    return Cells(4.0)
"""


def test_a_new_score_is_one_file(monkeypatch, tmp_path):
    (tmp_path / "cells.py").write_text(CELLS)
    monkeypatch.setattr(scores, "__path__", [*scores.__path__, str(tmp_path)])
    monkeypatch.setattr(scores, "score_names", scores.score_names.__wrapped__)
    for kernel in family_scores.score_additions, family_scores.score_removals:
        if hasattr(kernel, "_cache"):  # a class that goes with the test must not stay in the disk cache
            monkeypatch.setattr(kernel, "_cache", NullCache())
    children = [child for _, child in learn_structure(chain(), "hill_climb", "cells")]
    assert len(children) == len(set(children)) == 5
