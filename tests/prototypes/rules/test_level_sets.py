import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import logmark
from logmark.prototypes import Condition, RuleClassifier, learn_rules, match_rules
from logmark.prototypes.rules.binning import BinnedColumns
from logmark.prototypes.rules.grow import BinnedExamples, RuleGrower
from logmark.prototypes.rules.level_sets import best_level_set
from tests.oracles import prototypes as oracle
from tests.prototypes.samples import seeds


@given(seeds)
def test_the_set_is_the_best_of_all_subsets(seed):
    rng = np.random.default_rng(seed)
    levels = np.arange(700) % 7  # of equal sizes; the last has no column, like a value too rare for one
    labels = 1 * (rng.random(700) < rng.random(7)[levels])
    bins, rows = BinnedColumns(np.eye(7)[levels, :6], [range(6)]), np.arange(700)
    counts = RuleGrower(BinnedExamples(bins, labels, np.ones(700), np.ones(700)), rows, 1, 0)._counts
    test, expected = best_level_set(counts, bins.factors, np.ones(2), 0), oracle.best_subset(levels, labels)
    if 1 < len(expected) < 6:
        assert labels[bins.passing([test], rows)].sum() == labels[np.isin(levels, expected)].sum()
        assert len(set(levels[bins.passing([test], rows)])) == len(expected)
    else:
        assert test is None


@pytest.mark.parametrize(("levels", "classes"), [(20, 2), (200, 2), (60, 5)])
def test_a_label_that_follows_one_column_takes_a_rule_for_each_class(levels, classes):
    rng = np.random.default_rng(0)
    codes = rng.integers(levels, size=5000)
    X, y = {"grade": [f"g{code}" for code in codes], "noise": rng.random(5000)}, codes % classes
    model = RuleClassifier().fit(X, y)
    assert model.score(X, y) == 1
    assert len(model.rules_) == classes
    assert all(len(rule.conditions) == 1 for rule in model.rules_[:-1])


def test_levels_written_as_numbers_are_learned_too():
    codes = np.random.default_rng(0).integers(20, size=(5000, 1))
    y = np.random.default_rng(1).integers(2, size=20)[codes[:, 0]]
    assert RuleClassifier().fit(codes, y).score(codes, y) == 1


def test_many_levels_of_noise_give_no_set():
    rng = np.random.default_rng(0)
    X = {"town": [f"t{code}" for code in rng.integers(200, size=4000)], "age": rng.random(4000)}
    model = RuleClassifier().fit(X, rng.random(4000) < np.where(X["age"] > 0.5, 0.8, 0.2))
    assert not any(condition.columns for rule in model.rules_ for condition in rule.conditions)


@given(seeds, st.integers(1, 3))
def test_sets_do_what_they_say_with_missing_and_unseen_values(seed, max_conditions):
    rng = np.random.default_rng(seed)

    def table(levels):
        return pl.DataFrame({name: [levels[i] for i in rng.integers(len(levels), size=400)] for name in "uv"})

    X, new = table([None, *"abcdefghi"]), table([None, *"abcdefghiz"])
    chosen = list("abcdefghi"[: rng.integers(2, 8)])
    y = (X["u"].is_in(chosen) & ~X["v"].is_in(["a", "b"])).fill_null(False).to_numpy()
    model = RuleClassifier(max_conditions=max_conditions).fit(X, y)
    assert any(condition.columns for rule in model.rules_ for condition in rule.conditions)
    assert max(len(rule.conditions) for rule in model.rules_) <= max_conditions
    assert model.apply(new).tolist() == [oracle.first_rule(model.rules_, row) for row in new.to_dicts()]


def test_sets_are_saved_and_read_plainly(tmp_path):
    X = {"day": ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"] * 30}
    model = RuleClassifier().fit(X, np.isin(X["day"], ["Sat", "Sun"]))
    logmark.save(model, tmp_path / "model")
    assert logmark.load(tmp_path / "model").rules_ == model.rules_
    assert model.rules_[0].text == "IF day in {Sat, Sun} THEN True"
    assert Condition(0, "x", "not in", ("a, b", 2.0), (0, 1)).text == "x not in {'a, b', 2}"


def test_columns_of_one_name_make_sets_only_if_they_exclude_each_other():
    rng = np.random.default_rng(0)
    levels, flags = np.eye(6)[rng.integers(6, size=300)], rng.integers(2, size=(300, 6))
    for values, has_set in (levels, True), (flags, False):
        y = values[:, :3].any(axis=1)
        rules = learn_rules(values, y, ["kind"] * 6, categories=list("abcdef"))
        assert any(c.columns for rule in rules for c in rule.conditions) == has_set
        assert_array_equal([rules[i].label for i in match_rules(rules, values)], y)
