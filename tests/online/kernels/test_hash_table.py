import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.special import ndtr

from logmark.online import AdaptiveProbit, OnlineProbit, OnlineRegressor, Validation, progressive_validation
from logmark.online.linear import weight_table

CELLS = {name: st.none() | st.sampled_from("abcdefg") for name in "abc"}
CELLS |= {name: st.none() | st.floats(-3, 3) for name in "xyz"}


@given(
    st.lists(st.fixed_dictionaries({}, optional=CELLS), min_size=5, max_size=12),
    st.sampled_from([OnlineProbit, AdaptiveProbit]),
    st.sampled_from([10, 25, None]),
    st.sampled_from([None, [("a", "x"), ("a", "b", "c")]]),
)
def test_ragged_rows_survive_growth_and_the_cap(rows, kind, cap, crosses):
    rows, y = rows * 8, np.arange(8 * len(rows)) % 3 == 0
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(weight_table, "FIRST_ROOM", 3)
        single = kind(max_weights=cap, crosses=crosses)
        for row, label in zip(rows, y, strict=True):
            single.learn_one(row, label)
    whole = kind(max_weights=cap, crosses=crosses).fit(rows, y)
    assert_array_equal(single.predict_proba(rows), whole.predict_proba(rows))


def test_a_level_takes_its_own_prior_then_its_columns_then_the_default():
    priors = {"ad": (0.5, 4.0), ("ad", "good"): (2.0, None), ("ad", "bad"): (-1.0, 0.25)}
    terms = OnlineProbit(priors=priors).explain({"ad": ["good", "bad", "new"], "site": ["x"] * 3})
    assert terms.filter(column="ad").select("mean", "std").rows() == [(2, 2), (-1, 0.5), (0.5, 2)]
    assert_allclose(terms.filter(column="site")["std"], np.sqrt(0.5))


def test_a_tight_prior_makes_an_offset():
    rng = np.random.default_rng(0)
    X = {"offset": rng.normal(size=3000), "x": rng.normal(size=3000)}
    y = rng.random(3000) < ndtr(X["offset"] - 0.7 * X["x"])
    model = OnlineProbit(0, numeric="raw", priors={"offset": (1.0, 1e-12)}).fit(X, y)
    means = dict(model.weights().select("column", "mean").rows())
    assert means["offset"] == pytest.approx(1, abs=1e-6)
    assert means["x"] == pytest.approx(-0.7, abs=0.1)


def unscaled(rng, rows=6000):
    """Simulated columns of very different sizes, a third of them zero."""
    X = rng.lognormal(0, 0.7, (rows, 6)) * (rng.random((rows, 6)) < 0.7)
    X[0] = [1e-4, 1, 1, 20, 1e-3, 1]  # three first values say little of their columns
    return X, X[:, 0] - X[:, 1] + rng.normal(0, 0.7, rows), 10.0 ** np.array([4, -5, 6, 0, 3, 2])


@pytest.mark.parametrize("kind", [OnlineProbit, AdaptiveProbit])
def test_a_sparse_matrix_needs_no_scaling(kind):
    X, score, units = unscaled(np.random.default_rng(0))
    proba = kind().progressive_proba(csr_array(X * units), score > 0)
    assert_allclose(proba, kind().progressive_proba(csr_array(X), score > 0), atol=1e-9)
    assert (
        Validation(score > 0, proba).log_loss < 1.05 * progressive_validation(kind(), X, score > 0).log_loss
    )


def test_a_sparse_matrix_needs_no_scaling_for_numbers_or_classes():
    X, score, units = unscaled(np.random.default_rng(0))
    assert progressive_validation(OnlineRegressor(), csr_array(X * units), score).rmse < 0.75
    assert (
        progressive_validation(OnlineProbit(), csr_array(X * units), np.digitize(score, [-1, 1])).accuracy
        > 0.68
    )


def test_raw_numbers_and_given_priors_are_not_rescaled():
    X, score, units = unscaled(np.random.default_rng(0), 200)
    sparse, priors = csr_array(X * units), {f"x{i}": (0, 0.1) for i in range(6)}
    for own, dense in [
        ({"numeric": "raw"},) * 2,
        ({"priors": priors}, {"priors": priors, "numeric": "raw"}),
    ]:
        expected = OnlineProbit(**dense).progressive_proba(X * units, score > 0)
        assert_allclose(OnlineProbit(**own).progressive_proba(sparse, score > 0), expected)
