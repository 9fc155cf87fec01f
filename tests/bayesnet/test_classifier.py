import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import CategoricalNB

from logmark.bayesnet import BayesNetClassifier


def exclusive_or(rows=600):
    rng = np.random.default_rng(0)
    a, b, noise = rng.integers(0, 2, (3, rows))
    return pl.DataFrame({"a": a, "class": noise, "b": b}), a ^ b


def test_naive_is_scikit_learns():
    rng = np.random.default_rng(0)
    y = np.arange(300) % 3
    X = rng.integers(0, 3, (300, 4)) + (y[:, None] == 1)
    ours = BayesNetClassifier("naive", prior=1.0).fit(X, y)
    assert_allclose(ours.predict_proba(X), CategoricalNB().fit(X, y).predict_proba(X))


@pytest.mark.parametrize("gaps", [False, True])
def test_the_tree_joins_columns_that_matter_together(gaps):
    X, y = exclusive_or()
    training = X.with_columns(pl.when(pl.int_range(600) % 5 > 0).then("a").alias("a")) if gaps else X
    model = BayesNetClassifier("tan").fit(training, y)
    assert model.target_ == "class_"
    assert ("a", "b") in model.network_.arcs
    assert len(model.network_.arcs) == 5
    assert model.score(X, y) == 1 > 0.6 > BayesNetClassifier("naive").fit(X, y).score(X, y)


def test_a_learned_structure_leaves_noise_out():
    X, _ = exclusive_or()
    model = BayesNetClassifier("learned", scoring="bic", random_state=0).fit(X, X["a"])
    assert model.network_.arcs == [("class_", "a")]


@pytest.mark.parametrize("structure", ["naive", "tan", "learned"])
def test_iris(structure):
    assert (
        cross_val_score(BayesNetClassifier(structure, random_state=0), *load_iris(return_X_y=True)).mean()
        > 0.92
    )


def test_a_new_category_is_unobserved():
    X = pl.DataFrame({"a": list("xxyy"), "b": list("pqqq"), "empty": [None] * 4})
    model = BayesNetClassifier().fit(X, [0, 0, 1, 1])
    new, missing = model.predict_proba(
        pl.DataFrame({"a": ["z", None], "b": ["p", "p"], "empty": [1.5, None]})
    )
    assert_allclose(new, missing)
    assert new[0] > 0.5


def test_a_count_beyond_those_seen_is_the_largest():
    counts = np.arange(300)[:, None] % 10
    model = BayesNetClassifier().fit(counts, counts[:, 0] > 7)
    assert_allclose(*model.predict_proba([[9], [15]]))
    assert model.predict([[15]])[0]
