import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

from logmark import InputError
from logmark.prototypes import RuleClassifier, learn_rules, match_rules
from tests.oracles import prototypes as oracle
from tests.prototypes.samples import blobs, visits


def test_rules_recover_the_truth_in_the_users_words():
    X, y = visits()
    model = RuleClassifier().fit(X, y)
    assert len(model.rules_) == 3
    assert {c.name for rule in model.rules_ for c in rule.conditions} == {"place", "minutes"}
    assert "place is not park and minutes <= 60.5 THEN stop" in model.summary()
    assert model.score(*visits(seed=1)) == 1


@given(st.integers(0, 10_000), st.integers(1, 6), st.integers(1, 3))
def test_rules_do_what_they_say(seed, max_rules, max_conditions):
    X, y = visits(300, seed)
    y[X["weather"].is_null().to_numpy()] = "unknown"
    y[::7] = "stop"
    model = RuleClassifier(max_rules, max_conditions=max_conditions).fit(X, y)
    decided = np.array([oracle.first_rule(model.rules_, record) for record in X.to_dicts()])
    assert model.explain(X)["rule"].to_list() == decided.tolist()
    assert model.predict(X).tolist() == [model.rules_[i].label for i in decided]
    assert len(model.rules_) <= max_rules + 1
    for i, rule in enumerate(model.rules_):
        assert len(rule.conditions) <= max_conditions
        assert rule.support == np.sum(decided == i) > 0
        assert rule.precision == pytest.approx(np.mean(y[decided == i] == rule.label))


def test_missingness_can_be_the_rule():
    values = [[np.nan]] * 20 + [[float(i)] for i in range(10)]
    assert (
        learn_rules(values, ["off"] * 20 + ["on"] * 10, ["signal"], one_per_class=True)[0].premise
        == "signal is missing"
    )


def test_noise_gives_next_to_no_rules():
    rng = np.random.default_rng(0)
    assert len(learn_rules(rng.normal(size=(1000, 5)), rng.integers(2, size=1000), list("abcde"))) <= 3


def test_a_rare_class_gets_its_rule_even_when_rows_are_sampled():
    X, y = blobs(60_000, classes=2, gap=3)
    X[:12, 3], y[:12] = 50, 2
    rules = learn_rules(X, y, list("abcd"))
    assert sum(rule.support for rule in rules) == len(X)
    assert [(rule.support, rule.precision) for rule in rules if rule.label == 2] == [(12, 1)]


def test_one_rule_per_class_stands_alone():
    X, y = blobs(gap=7)
    rules = learn_rules(X, y, list("abcd"), one_per_class=True)
    assert sorted(rule.label for rule in rules) == [0, 1, 2]
    for rule in rules:
        assert (match_rules([rule], X) == 0).tolist() == (y == rule.label).tolist()
        assert (len(rule.conditions), rule.support, rule.precision) == (1, np.sum(y == rule.label), 1)
    assert learn_rules([[1], [2]], ["a", "a"], ["x"], one_per_class=True) == []


@pytest.mark.parametrize("load", [load_wine, load_breast_cancer])
def test_rules_keep_up_with_a_tree_of_as_many_leaves(load):
    gaps = []
    for seed in range(5):
        X, new, y, truth = train_test_split(*load(return_X_y=True), random_state=seed)
        model = RuleClassifier().fit(X, y)
        tree = DecisionTreeClassifier(max_leaf_nodes=len(model.rules_), random_state=0).fit(X, y)
        gaps.append(tree.score(new, truth) - model.score(new, truth))
    assert np.mean(gaps) < 0.02


@pytest.mark.parametrize(
    ("labels", "names", "message"),
    [([0], ["x"], "1 labels"), ([0, 1], [], "0 names"), ([0, None], ["x"], "missing")],
)
def test_bad_arguments_are_named(labels, names, message):
    with pytest.raises(InputError, match=message):
        learn_rules([[1], [2]], labels, names)
