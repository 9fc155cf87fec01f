import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from logmark.landmarks.supervised.step_features import mean_around
from tests.oracles import supervised as oracle

seeds = st.integers(0, 10**6)


@given(seeds, st.sampled_from([1, 3, 9, 301]))
def test_means_around_steps_match_the_oracle(seed, width):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random(120) < 0.4, np.nan, rng.normal(size=120)).astype(np.float32)
    steps = np.flatnonzero(rng.random(120) < rng.random())
    assert_allclose(mean_around(values, steps, width), oracle.mean_around(values, steps, width), atol=1e-6)
