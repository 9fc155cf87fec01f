import pytest
from hypothesis import given
from hypothesis import strategies as st

from logmark.online import OnlineProbit
from tests.online.models import beliefs
from tests.oracles import online as oracle


@given(st.floats(0.5, 3), st.floats(0.05, 4), st.floats(0.1, 3), st.floats(-8, 8), st.booleans())
def test_update_is_the_exact_one_step_posterior(mean, variance, value, other, label):
    priors = {"a": (mean, variance), "b": (other, 0.5)}
    model = OnlineProbit(0, numeric="raw", priors=priors, beta=0.7)
    model.partial_fit({"a": [value], "b": [1.0]}, [label])
    expected = oracle.exact_posterior(mean, variance, value, other, 0.5 + 1 + 0.7**2, 1 if label else -1)
    assert beliefs(model)["a", "(slope)"] == pytest.approx(expected, abs=1e-7)


def test_a_huge_surprise_is_learned_in_full():
    model = OnlineProbit(0, priors={("a", "x"): (100.0, 1.0)}).partial_fit({"a": ["x"]}, [0])
    assert beliefs(model)["a", "x"] == pytest.approx((100 * 2 / 3, 2 / 3), rel=1e-3)


def test_a_weight_counts_like_repeated_rows():
    def after(weights):
        model = OnlineProbit(0, bias_variance=1e-20)
        return beliefs(model.fit({"a": ["x"] * len(weights)}, [1] * len(weights), weights))["a", "x"]

    assert after([5]) == pytest.approx(after([1] * 5))
    assert after([1, 0, 1]) == after([1, 1])
    means = [after([weight])[0] for weight in (1e-6, 0.5, 1, 1.5, 40, 1e4, 1e12)]
    assert means[0] < 1e-5
    assert means == sorted(means)
