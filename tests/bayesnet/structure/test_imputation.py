import numpy as np
import polars as pl
import pytest

from logmark.bayesnet import (
    learn_structure,
    structure_score,
)
from tests.bayesnet.samples import TRUTH, chain


def test_missing_cells_add_no_arcs():
    rng = np.random.default_rng(1)  # not the seed of the rows, or the gaps would follow the values
    gappy = chain().select(pl.when(pl.Series(rng.random(3000) > 0.25)).then(c).alias(c.name) for c in chain())
    gappy = gappy.with_columns(empty=None)
    assert set(learn_structure(gappy, random_state=0)) == set(TRUTH)
    assert structure_score(gappy, TRUTH, "bic") == pytest.approx(
        structure_score(chain(), TRUTH, "bic"), rel=0.02
    )
