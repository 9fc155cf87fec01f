import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from logmark._core.frames.columns import Column
from logmark.landmarks.network.attributes import AttributeGroup, identifier
from tests.oracles import supervised as oracle

seeds = st.integers(0, 10**6)


@given(seeds, st.booleans())
def test_bins_match_the_oracle(seed, whole):
    rng = np.random.default_rng(seed)
    values = rng.integers(-9, rng.integers(-8, 9), 200)
    values = values if whole else np.where(rng.random(200) < 0.1, np.nan, values / 3)
    group = AttributeGroup.find("g", [Column("x", values)], set())
    codes = group.encode({"x": Column("x", values)}, 200)[1]
    assert codes.tolist() == oracle.bins(values, group.attributes[0].cuts)
    assert codes.max() < len(group.attributes[0].states)


@pytest.mark.parametrize(("usual", "rare"), [(0, 1), (1, 0)])
def test_a_rare_flag_gets_a_bin_of_its_own(usual, rare):
    column = Column("x", np.where(np.arange(100_000) == 77, rare, usual))
    codes = AttributeGroup.find("g", [column], set()).encode({"x": column}, 100_000)[1]
    assert np.flatnonzero(codes != codes[0]).tolist() == [77]


def test_names_become_distinct_identifiers():
    taken = {"landmark"}
    names = [identifier(text, taken) for text in ("a b", "a,b", "2nd", "table", "", "landmark")]
    assert names == ["a_b", "a_b_2", "_2nd", "_table", "_", "landmark_2"]
