import numpy as np
import pytest
from numpy.testing import assert_allclose

from logmark.prototypes import RuleClassifier
from logmark.prototypes.rules.binning import BinnedColumns
from logmark.prototypes.rules.grow import BinnedExamples, RuleGrower


def patients(rows=20_000):
    rng = np.random.default_rng(0)
    X = {
        "smoker": rng.random(rows) < 0.2,
        "age": rng.uniform(20, 90, rows).round(),
        "noise": rng.random(rows),
    }
    return X, rng.random(rows)


@pytest.mark.parametrize(("low", "high"), [(0.01, 0.4), (0.0005, 0.02), (0.1, 0.2), (0.3, 0.01)])
def test_a_risk_factor_gets_a_rule_though_no_majority_flips(low, high):
    X, luck = patients()
    y = luck < np.where(X["smoker"], high, low)
    model = RuleClassifier().fit(X, y)
    assert [c.name for rule in model.rules_ for c in rule.conditions] == ["smoker"]
    assert not model.predict(X).any()
    rates = np.where(X["smoker"], y[X["smoker"]].mean(), y[~X["smoker"]].mean())
    assert_allclose(model.predict_proba(X)[:, 1], rates, rtol=0.05)
    assert f"True: {100 * rates.max():.3g}%, against {100 * y.mean():.3g}% overall" in model.summary()


def test_a_risk_factor_is_found_beside_a_rule_that_flips_the_majority():
    X, luck = patients()
    risk = np.where(X["age"] > 55, 0.9, np.where(X["smoker"], 0.4, 0.01))
    assert np.abs(RuleClassifier().fit(X, luck < risk).predict_proba(X)[:, 1] - risk).mean() < 0.015


def test_a_risk_factor_of_a_rare_class_is_found_among_common_ones():
    X, luck = patients()
    y = np.where(luck < np.where(X["smoker"], 0.04, 0.001), "rare", np.where(luck < 0.4, "a", "b"))
    found = RuleClassifier().fit(X, y).predict_proba(X)[:, 2]
    assert found[X["smoker"]].mean() > 15 * found[~X["smoker"]].mean()


def test_noise_seldom_gives_a_subgroup():
    rng = np.random.default_rng(0)
    models = [RuleClassifier().fit(rng.random((1000, 5)), rng.random(1000) < 0.1) for _ in range(40)]
    assert sum(len(model.rules_) > 1 for model in models) <= 3


def test_the_split_statistic_is_half_of_scipys_g():
    from scipy.stats import chi2_contingency

    rng = np.random.default_rng(0)
    labels, counts = rng.integers(2, size=50), rng.integers(1, 5, 50).astype(float)
    examples = BinnedExamples(BinnedColumns(rng.random((50, 1))), labels, counts * (1 + labels), counts)
    table = [np.bincount(labels[part], counts[part]) for part in (slice(20), slice(20, None))]
    expected = chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic / 2
    assert RuleGrower(examples, np.arange(50), 1, 0).split_statistic(np.arange(20)) == pytest.approx(expected)
