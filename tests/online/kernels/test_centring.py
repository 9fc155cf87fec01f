import numpy as np
import pytest
from numpy.testing import assert_array_equal

import logmark
from logmark.online import AdaptiveProbit, OnlineProbit
from tests.online.models import one_by_one


def rare(seed, shift=0.0, rows=20_000, positives=20):
    """Six simulated columns, of which the positives shift two."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(rows) < positives
    return rng.normal(size=(rows, 6)) + shift * np.outer(y, [1, 1, 0, 0, 0, 0]), y


@pytest.mark.parametrize("shift", [0, 1])
@pytest.mark.parametrize("kind", [OnlineProbit, AdaptiveProbit])
def test_the_order_of_the_rare_labels_matters_less_than_their_sampling_error(kind, shift):
    new = rare(99, shift)[0]
    ratios = [kind().fit(*rare(seed, shift)).predict_proba(new)[:, 1].mean() * 1000 for seed in range(10)]
    assert np.sqrt(np.mean(np.log(ratios) ** 2)) < 1 / np.sqrt(20)


def test_a_rare_label_whose_rate_trebles_is_followed():
    model = OnlineProbit().fit(*rare(0, positives=200)).partial_fit(*rare(1, rows=5000, positives=150))
    assert model.predict_proba(rare(2)[0])[:, 1].mean() == pytest.approx(0.03, rel=0.25)


@pytest.mark.parametrize("kind", [OnlineProbit, AdaptiveProbit])
def test_it_gives_the_same_bits_row_by_row_and_across_a_file(kind, tmp_path):
    X, y = rare(0, rows=1000)
    logmark.save(first := kind().fit(X[:600], y[:600]), tmp_path / "model")
    rows = [dict(enumerate(row)) for row in X[600:].tolist()]
    expected = kind().progressive_proba(X, y)[600:]
    assert_array_equal(one_by_one(logmark.load(tmp_path / "model"), rows, y[600:]), expected)
    assert first._state.bias["excess"].all()
