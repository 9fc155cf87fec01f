import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import recall_score
from sklearn.neighbors import KNeighborsClassifier

import logmark
from logmark.prototypes import EACHClassifier, IRPAClassifier, PrototypeClassifier, RPAClassifier
from tests.prototypes.samples import POINTS, blobs, visits


@pytest.mark.parametrize("kind", POINTS)
def test_predictions_are_one_nearest_neighbour_in_the_learned_space(kind):
    model, new = kind().fit(*blobs(gap=2)), blobs(gap=2, seed=1)[0]
    peer = KNeighborsClassifier(1).fit(model.transform(model.prototypes_), model.prototype_labels_)
    distance, index = peer.kneighbors(model.transform(new))
    explained = model.explain(new)
    assert_array_equal(model.predict(new), peer.predict(model.transform(new)))
    assert_array_equal(explained["prediction"], model.predict(new))
    assert_array_equal(explained["prototype"], index[:, 0])
    assert_allclose(explained["distance"], distance[:, 0], atol=1e-6)
    assert_allclose(explained[:, 4:].to_numpy(), model.prototypes_[index[:, 0]])
    assert_array_equal(model.predict_proba(new).argmax(axis=1), model.predict(new))


@pytest.mark.parametrize("kind", [*POINTS, EACHClassifier])
def test_prototypes_come_back_in_the_users_terms(kind):
    X, y = visits()
    model = kind().fit(X.rename({"noise": "rows"}), y)
    table = model.prototype_table()
    assert table.columns == ["prototype", "label", "rows", "place", "minutes", "rows_", "weather"]
    assert dict(table.group_by("label").agg(pl.col("rows").sum()).rows()) == {
        c: np.sum(y == c) for c in set(y)
    }
    assert set(table.filter(label="outing")["place"]) == {"park"}
    assert 60 < table.filter(label="stay")["minutes"].median() < 120
    assert -1e-4 < table["minutes"].min() < table["minutes"].max() < 119.001
    assert model.prototypes_.shape == (len(table), 4)


@pytest.mark.parametrize("kind", [IRPAClassifier, PrototypeClassifier])
def test_a_rare_class_is_kept(kind):
    def sample(rare, seed):
        rng = np.random.default_rng(seed)
        y = np.r_[np.zeros(5000, int), np.ones(rare, int)]
        X = rng.normal(size=(len(y), 2))
        X[5000:] = X[5000:] / 3 + 4 * rng.choice([-1, 1], (rare, 1)) * np.array([1, 0])
        return X, y

    X, y = sample(200, seed=1)
    assert recall_score(y, kind().fit(*sample(16, seed=0)).predict(X), average=None).min() > 0.9


@pytest.mark.parametrize(
    "model",
    [
        *(PrototypeClassifier(budget) for budget in (0, 1.5, "5%", True, -3)),
        PrototypeClassifier(metric="cosine"),
        PrototypeClassifier(passes=-1),
        EACHClassifier(rate=1),
        EACHClassifier(seeds=0),
        RPAClassifier(n_jobs=0),
    ],
    ids=repr,
)
def test_a_bad_parameter_is_named_and_nothing_is_fitted(model):
    with pytest.raises(logmark.InputError, match="must be"):
        model.fit(*blobs())
    assert not hasattr(model, "classes_")


def test_jobs_past_the_limits_are_refused_with_a_way_out():
    X, y = np.zeros((2_000_000, 1)), np.zeros(2_000_000, int)
    with pytest.raises(logmark.LimitError, match="PrototypeClassifier"):
        EACHClassifier().fit(X, y)
    with pytest.raises(logmark.LimitError, match="budget to at most"):
        PrototypeClassifier(1.0).fit(X, y)
    with pytest.raises(logmark.LimitError, match="20,000 classes"):
        RPAClassifier().fit(X[:20_000], np.arange(20_000))
    with pytest.raises(logmark.LimitError, match="diagonal"):
        PrototypeClassifier(metric="full").fit(np.zeros((2, 3000)), [0, 1])
