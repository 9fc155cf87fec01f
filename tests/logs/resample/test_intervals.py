import numpy as np
import pytest

from logmark.logs.resample.intervals import pieces, shared_out

EDGES = np.array([20, 30, 40, 55, 60, 70, 80])


def overlap(start, end):
    return np.maximum(np.minimum(end, EDGES[1:]) - np.maximum(start, EDGES[:-1]), 0)


@pytest.mark.parametrize("seed", range(20))
def test_amounts_are_shared_by_overlap(seed):
    rng = np.random.default_rng(seed)
    starts, amounts = np.sort(rng.integers(0, 100, 6)), rng.random(6)
    ends = starts + rng.choice([0, 3, 10, 45], 6)
    stops = np.maximum(ends, starts + 1)
    expected = sum(a * overlap(s, e) / (e - s) for s, e, a in zip(starts, stops, amounts, strict=True))
    np.testing.assert_allclose(shared_out(starts, ends, amounts, EDGES), expected, rtol=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_pieces_are_the_overlaps(seed):
    starts, ends = np.sort(np.random.default_rng(seed).integers(0, 100, 10)).reshape(-1, 2).T
    rows, steps, lengths = pieces(starts, ends, EDGES)
    found = np.zeros((5, 6))
    np.add.at(found, (rows, steps), lengths)
    np.testing.assert_array_equal(found, [overlap(s, e) for s, e in zip(starts, ends, strict=True)])
