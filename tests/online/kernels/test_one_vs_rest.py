import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import logmark
from benchmarks.online.public_sets import CLASSES
from logmark import InputError
from logmark._core.errors import LimitError
from logmark.online import AdaptiveProbit, OnlineProbit, progressive_validation
from logmark.online.linear import state
from tests.oracles import online as oracle


@pytest.fixture(scope="module")
def classes(stream):
    """The stream with six labels, of which four come late."""
    X, y = stream
    late = np.arange(600) // 100 * X["mobile"].to_numpy()
    return X, np.array(list("dbeacf"))[np.where(late > 1, late, y)]


def test_streams_match_the_oracle():
    rng = np.random.default_rng(1)
    ads, sizes = rng.integers(0, 6, 250), rng.normal(size=250).round(1)
    y = np.where(rng.random(250) < 0.7, ads, 5 * (sizes > 0))
    rows = [{ad: 1} | oracle.numeric_features("size", sizes[i], sizes[:i]) for i, ad in enumerate(ads)]
    proba = OnlineProbit(0.02).progressive_proba({"ad": ads.astype(str), "size": sizes}, y)
    assert_allclose(proba, oracle.one_vs_rest(0.5, 0.02, rows, y.tolist()), atol=1e-10)


@pytest.mark.parametrize("settings", [{}, {"max_weights": 40}, {"half_life": 99, "time": "t"}], ids=str)
def test_any_batching_and_declaring_gives_the_same_bits(classes, settings, tmp_path, small_blocks):
    X, y = classes[0].with_row_index("t"), classes[1]
    whole, single, resumed = (OnlineProbit(**settings) for _ in range(3))
    expected, parts = whole.progressive_proba(X, y), []
    for row, label in zip(X.to_dicts(), y, strict=True):
        single.learn_one(row, label)
    for rows in np.split(np.arange(600), [9, 150, 350, 351]):
        parts.append(resumed.progressive_proba(X[rows], y[rows], classes=list("abcdef")))
        logmark.save(resumed, tmp_path / "model")
        resumed = logmark.load(tmp_path / "model")
    assert_array_equal(np.concatenate(parts), expected)
    for other in single, resumed:
        assert other.weights().equals(whole.weights())
        assert (
            list(other.predict_proba_one(X.row(0, named=True)).values()) == whole.predict_proba(X)[0].tolist()
        )


def test_delayed_labels_are_a_queue(classes, small_blocks):
    (X, y), single, expected = classes, OnlineProbit(), []
    single.partial_fit(X[:10], y[:10], classes=list("abcdef"))
    model, rows = pickle.loads(pickle.dumps(single)), X.to_dicts()
    for now in range(10, 600):
        expected.append(list(single.predict_proba_one(rows[now]).values()))
        if now >= 80:
            single.learn_one(rows[now - 70], y[now - 70])
    assert_array_equal(model.progressive_proba(X[10:], y[10:], 70), expected)


def test_a_declared_class_has_a_small_share_until_it_comes():
    model = OnlineProbit().partial_fit({"ad": ["x"] * 97}, ["b"] * 97, classes=["a", "b", "c"])
    assert model.predict_proba_one({"ad": "x"}) == pytest.approx({"a": 0.01, "b": 0.98, "c": 0.01})
    assert_allclose(model.sample_proba({"ad": ["x"]}), [[0.01, 0.98, 0.01]])


def test_an_interrupted_batch_takes_its_classes_back(classes, monkeypatch):
    X, y = classes
    model = OnlineProbit().fit(X[:100], y[:100])
    before, real = pickle.dumps(model), state.run

    def interrupted(*arguments):
        if model.n_rows_seen_ > 450:
            raise KeyboardInterrupt
        return real(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(state, "run", interrupted)
        with pytest.raises(KeyboardInterrupt):
            model.partial_fit(X[100:], y[100:])
    assert pickle.dumps(model) == before
    assert_array_equal(model.progressive_proba(X, y), pickle.loads(before).progressive_proba(X, y))


def test_tables_and_draws_have_a_part_for_each_class(classes):
    X, y = classes
    model = OnlineProbit().fit(X, y)
    assert len(model.weights()) == 6 * (1 + model.n_weights_)
    keys = ["class", "column", "level", "mean", "std"]
    assert model.explain(X[:20]).join(model.weights(), on=keys, how="anti").is_empty()
    sums = model.contributions(X[:20]).drop("class").sum_horizontal().to_numpy().reshape(6, 20)
    assert np.mean(model.classes_[sums.argmax(axis=0)] == model.predict(X[:20])) > 0.9
    assert_allclose(model.sample_proba(X[:5], 500, 0).mean(axis=0), model.predict_proba(X[:5]), atol=0.04)
    assert model.prune(keep=5)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_what_needs_two_classes_says_so(classes):
    for model, message in (
        (AdaptiveProbit(), "OnlineProbit takes"),
        (OnlineProbit(base_rate=0.1), "base_rate"),
    ):
        with pytest.raises(InputError, match=message):
            model.fit(*classes)
    with pytest.raises(InputError, match="sample_proba"):
        OnlineProbit().fit(*classes).predict_interval(classes[0])
    with pytest.raises(LimitError, match="regression"):
        OnlineProbit().fit(np.ones((2000, 1)), np.arange(2000))


@pytest.mark.parametrize(("name", "best_peer"), [("satimage", 0.5249), ("letter", 2.091), ("wine", 0.5059)])
def test_the_peers_recorded_losses_are_beaten(data, name, best_peer):
    X, y = CLASSES[name]()
    assert progressive_validation(OnlineProbit(), X[:3000], y[:3000]).log_loss < best_peer
