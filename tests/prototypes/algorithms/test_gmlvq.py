import numpy as np
import pytest
from numpy.testing import assert_allclose

from logmark.prototypes.algorithms.gmlvq import _batches, train_gmlvq
from tests.oracles import prototypes as oracle


@pytest.mark.parametrize("metric", [np.eye(3), np.ones(3)], ids=["full", "diagonal"])
def test_a_refining_step_follows_the_gradient_of_the_loss(metric):
    class InOrder:
        permutation = staticmethod(lambda rows: rows)

    rows, points = (
        np.array([[0.4, 0.3, -0.2], [9, 9, 9], [-9, -9, -9]]),
        np.array([[0, 0.1, 0.2], [1, 0.2, -0.1]]),
    )
    moved, learned, labels = points.copy(), metric.copy(), np.arange(2)
    list(
        train_gmlvq(
            rows,
            np.array([0, 1, 1]),
            moved,
            labels,
            learned,
            repeats=np.ones(3),
            visits=1,
            learn_metric=True,
            rng=InOrder,
        )
    )

    def descent(values, loss):
        nudges = 1e-6 * np.eye(values.size).reshape(-1, *values.shape)
        return np.array([loss(values - nudge) - loss(values + nudge) for nudge in nudges])

    for step, wanted in [
        (moved - points, descent(points, lambda p: oracle.glvq_loss(rows[0], *p, np.eye(3)))),
        (
            learned - metric,
            descent(
                metric, lambda m: oracle.glvq_loss(rows[0], *points, m * np.eye(3) if m.ndim == 1 else m)
            ),
        ),
    ]:
        assert_allclose(step.ravel() / np.linalg.norm(step), wanted / np.linalg.norm(wanted), atol=2e-3)


def test_rows_are_visited_in_proportion_to_their_repeats():
    repeats = np.array([0.1, 2.5, 0.4, 1.0] * 10)
    visited = np.concatenate(list(_batches(repeats, 80_000, 32, np.random.default_rng(0))))
    assert_allclose(np.bincount(visited) / 2000, repeats, atol=0.04)
