import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from logmark.landmarks.supervised.decoding import decode_episodes

seeds = st.integers(0, 10**6)


def test_episodes_bridge_a_dip_and_end_at_a_calm():
    odds = np.full(200, -6.0)
    odds[20:40], odds[30], odds[25], odds[100:103], odds[150:160] = 3, -6, 4, 1, np.nan
    assert list(decode_episodes(odds, 10, 1))[:2] == [(20, 40, 25), (100, 103, 100)]
    assert all(stop - start >= 4 for start, stop, _ in decode_episodes(odds, 10, 4))


@given(seeds, st.integers(1, 30))
def test_episodes_never_overlap_and_hold_an_observed_peak(seed, length):
    rng = np.random.default_rng(seed)
    odds = np.append(np.where(rng.random(150) < 0.2, np.nan, rng.normal(size=150).cumsum()), 0)
    spans, held = list(decode_episodes(odds, length, 1)), np.zeros(len(odds))
    for start, stop, peak in spans:
        held[start:stop] += 1
        assert odds[peak] == np.nanmax(odds[start:stop])
    assert held.max() == 1
