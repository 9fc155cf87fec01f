import numpy as np
import pytest
from numpy.testing import assert_allclose

from logmark import InputError
from logmark.prototypes import EACHClassifier


def test_boxes_hold_their_rows():
    low, high = EACHClassifier(seeds=1).fit([[1, 10], [3, 30], [2, 50]], ["a"] * 3).boxes_
    assert_allclose([low[0], high[0]], [[1, 10], [3, 50]])


@pytest.mark.parametrize("signal", [0, 0.3, 1.5])
@pytest.mark.parametrize("rate", [0.35, 0.1])
def test_noisy_data_is_predicted_at_least_as_well_as_by_the_majority(signal, rate):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        y = rng.random(5600) < rate
        X = rng.normal(size=(5600, 8)) + signal * np.outer(y, np.arange(8) < 2)
        gain = EACHClassifier().fit(X[:600], y[:600]).score(X[600:], y[600:]) - np.mean(~y[600:])
        assert gain > (0.02 if signal > 1 and rate > 0.3 else -0.005)


def test_the_published_method_keeps_whole_boxes_and_has_no_probabilities_or_weights():
    rng = np.random.default_rng(0)
    X, y = rng.random((200, 3)), rng.integers(2, size=200)
    model = EACHClassifier(shrink=False).fit(X, y)
    low, high = model.boxes_
    assert ((low - 1e-6 <= X[:, None]) & (X[:, None] <= high + 1e-6)).all(axis=2).any(axis=1).all()
    assert not hasattr(model, "predict_proba")
    with pytest.raises(InputError, match="takes no weights"):
        model.fit(X, y, sample_weight=1 + y)
