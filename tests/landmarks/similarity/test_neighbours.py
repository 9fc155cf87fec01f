import numpy as np

from logmark.landmarks.similarity import neighbours as near


def test_neighbours_match_a_full_sort_and_mostly_do_in_blocks(monkeypatch):
    points = np.random.default_rng(0).normal(0, 0.5, (400, 3))
    squared = ((points[:, None] - points) ** 2).sum(axis=2)
    exact = [[j for j in np.argsort(row)[1:6] if row[j] <= 0.8] for row in squared]
    assert near.neighbours(points) == exact
    monkeypatch.setattr(near, "BLOCK", 200)
    assert np.mean([a[:1] == b[:1] for a, b in zip(near.neighbours(points), exact, strict=True)]) > 0.75
    assert all(len(found) == 5 for found in near.neighbours(np.zeros((401, 2))))
