import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.online.accuracy import in_batches
from benchmarks.online.data import public
from logmark.online import AdaptiveProbit, OnlineProbit, Validation
from logmark.online.probit.adaptive import MEMBERS
from tests.oracles import online as oracle


def batch_losses(X, y, size):
    return [Validation(y, in_batches(kind, X, y, size)).log_loss for kind in (AdaptiveProbit, OnlineProbit)]


def test_late_shares_match_the_oracle():
    rng = np.random.default_rng(2)
    ads, y = rng.choice(list("abcde"), 700), np.arange(700) // 15 % 3 == 0
    members = [oracle.Probit(*member) for member in MEMBERS]
    _, shares = oracle.progressive(members, [{ad: 1} for ad in ads], y)
    model = AdaptiveProbit().fit({"ad": ads}, y)
    for size, expected in zip((10, 50, 1000), shares, strict=True):
        chance = expected @ [member.chance({"a": 1}) for member in members]
        assert_allclose(model.predict_proba({"ad": ["a"] * size})[:, 1], chance, atol=1e-10)
    assert_allclose(model.members()["late_share"], shares[-1], atol=1e-10)


def test_a_batch_does_not_follow_the_last_few_labels():
    rng = np.random.default_rng(0)
    y = np.repeat(rng.random(500) < 0.5, 20)
    mixture, single = batch_losses(rng.normal(size=(len(y), 1)), y, 500)
    assert mixture < 1.02 * single


@pytest.mark.parametrize("name", ["elec2", "weather", "bank", "obd"])
def test_the_mixture_is_safe_in_batches(data, name):
    mixture, single = batch_losses(*public(name), 1000)
    assert mixture < 1.03 * single
