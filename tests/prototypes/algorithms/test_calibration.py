import numpy as np
import pytest
from sklearn.metrics import log_loss

from tests.prototypes.samples import POINTS, blobs


@pytest.mark.parametrize(("kind", "excess"), list(zip(POINTS, [0.25, 0.15, 0.1], strict=True)))
def test_probabilities_come_close_to_the_true_ones(kind, excess):
    model, (X, y) = kind().fit(*blobs(2000, gap=2)), blobs(4000, gap=2, seed=1)
    found = model.predict_proba(X)
    best = np.exp(2 * X[:, :3]) / np.exp(2 * X[:, :3]).sum(axis=1, keepdims=True)
    assert log_loss(y, found) < log_loss(y, best) + excess
    assert abs(found.max(axis=1).mean() - model.score(X, y)) < 0.05


@pytest.mark.parametrize("kind", POINTS)
def test_where_no_row_tells_the_class_the_majority_wins_at_its_own_odds(kind):
    rng = np.random.default_rng(0)
    X, y = rng.choice(list("abc"), (4000, 2)), rng.random(4000) < 0.13
    model = kind().fit(X, y)
    assert not model.predict(X).any()
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(0.13, abs=0.03)
