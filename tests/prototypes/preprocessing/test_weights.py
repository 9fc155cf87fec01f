import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score

import logmark
from benchmarks.prototypes.calibration import rare_outcome
from logmark.prototypes import IRPAClassifier, RPAClassifier, RuleClassifier, learn_rules
from tests.prototypes.cases import CASES
from tests.prototypes.samples import blobs


@pytest.fixture(params=CASES, ids=lambda case: case.name)
def model(request):
    return clone(request.param.estimator)


@pytest.mark.parametrize("kind", [RPAClassifier, RuleClassifier])
@pytest.mark.parametrize("seed", range(3))
def test_whole_weights_are_repeated_rows(kind, seed):
    X, y = blobs(200, gap=2, seed=seed)
    counts = np.random.default_rng(seed).integers(0, 4, 200)
    weighted, repeated = kind().fit(X, y, counts), kind().fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-5)


def test_a_table_of_counts_gives_its_rates(model):
    X = {"smoker": [True, True, False, False], "site": ["a", "a", "a", "a"]}
    found = model.fit(X, ["ill", "well"] * 2, sample_weight=[800, 1200, 80, 7920]).predict_proba(X)
    assert_allclose(found[::2, 0], [0.4, 0.01], rtol=0.1)


def test_rows_of_zero_weight_change_nothing(model):
    (X, y), (junk, _) = blobs(gap=2), blobs(50, seed=1)
    expected = model.fit(X, y).predict_proba(X)
    model.fit(np.vstack([100 * junk, X]), np.r_[[3] * 50, y], np.arange(350) >= 50)
    assert_array_equal(model.predict_proba(X), np.pad(expected, ((0, 0), (0, 1))))


def test_the_scale_of_fractional_weights_changes_nothing(model):
    X, y = blobs(gap=2)
    weights = np.random.default_rng(0).uniform(0.1, 1, 300)
    expected = model.fit(X, y, weights).predict_proba(X)
    for scale in 2.0**-40, 2.0**20:
        assert_allclose(model.fit(X, y, scale * weights).predict_proba(X), expected, atol=1e-9)


@pytest.mark.parametrize("rows", [1000, 50_000])
def test_heavy_rows_outvote_many_light_ones(model, rows):
    rng = np.random.default_rng(0)
    X, heavy = rng.normal(size=(rows, 2)), np.arange(rows) < 300
    if "budget" in model.get_params():
        model.set_params(budget=20)
    model.fit(X, (X[:, 0] > 0) == heavy, np.where(heavy, 1, 10 / rows))
    assert model.score(X, X[:, 0] > 0) > 0.8


def test_balanced_classes_trade_accuracy_for_recall(model, tmp_path):
    (X, y), (new, truth) = rare_outcome("strong", 0.01, 6000, 0), rare_outcome("strong", 0.01, 20_000, 1)
    plain = balanced_accuracy_score(truth, model.fit(X, y).predict(new))
    logmark.save(model.set_params(class_weight="balanced").fit(X, y), tmp_path / "model")
    model = logmark.load(tmp_path / "model")
    assert model.class_weight == "balanced"
    assert balanced_accuracy_score(truth, model.predict(new)) > max(plain + 0.05, 0.8)


def test_class_weights_multiply_the_odds(model, tmp_path):
    X, y = [[0.0]] * 100, ["no"] * 90 + ["yes"] * 10
    logmark.save(model.set_params(class_weight={"yes": 27}).fit(X, y), tmp_path / "model")
    model = logmark.load(tmp_path / "model")
    assert model.class_weight == {"yes": 27}
    assert model.predict([[0]]).tolist() == ["yes"]
    assert model.predict_proba([[0]])[0, 1] == pytest.approx(0.75, abs=0.01)


def test_class_weights_are_no_evidence():
    rng = np.random.default_rng(0)
    rules = learn_rules(rng.random((3000, 3)), rng.random(3000) < 0.005, "abc", class_weight="balanced")
    assert len(rules) == 1


def test_counts_are_in_the_units_of_the_sample_weights():
    X, y = blobs()
    weights = np.random.default_rng(0).random(300)
    rules = RuleClassifier(class_weight={0: 5}).fit(X, y, weights)
    assert_allclose([rule.support for rule in rules.rules_], np.bincount(rules.apply(X), weights))
    stream = IRPAClassifier(class_weight={0: 5, 7: 2})
    stream.partial_fit(X[:150], y[:150], sample_weight=weights[:150]).partial_fit(X[150:250], y[150:250])
    stream.partial_fit(X[250:], y[250:], sample_weight=weights[250:]).partial_fit(X, y, sample_weight=0 * y)
    weights[150:250] = 1
    assert_allclose(np.bincount(stream.prototype_labels_, stream.prototype_counts_), np.bincount(y, weights))


@pytest.mark.parametrize(
    ("sample_weight", "class_weight", "message"),
    [
        ([1, 1], None, "sample_weight has 2"),
        ([1, -1, 1], None, "negative or missing at row 1"),
        ([1, np.inf, 1], None, "infinity"),
        ([1e308] * 3, None, "too large"),
        ([0, 0, 0], None, "weight of zero"),
        (None, {"yes": 0, "no": 0}, "weight of zero"),
        (None, {"yess": 2}, "Did you mean 'yes'"),
        (None, {"yes": -2}, "class_weight of 'yes' must be"),
        (None, "even", '"balanced" or a dict'),
    ],
)
def test_bad_weights_are_named_and_nothing_is_fitted(model, sample_weight, class_weight, message):
    with pytest.raises(logmark.InputError, match=message):
        model.set_params(class_weight=class_weight).fit([[0], [1], [2]], ["no", "no", "yes"], sample_weight)
    assert not hasattr(model, "classes_")
