import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from logmark import InputError, hmm
from logmark.hmm.inference import blocked
from tests.hmm.models import quiet, simulated, started, two

MODELS = [
    hmm.GaussianHMM(3, "full"),
    hmm.GaussianHMM(3, left_to_right=True),
    hmm.GaussianHMM(2, covariates=[0], min_stay=2),
    hmm.GaussianHMM(2, covariates=[0]),
    hmm.GMMHMM(2, 2),
    hmm.CategoricalHMM(3),
    hmm.AutoregressiveHMM(2),
    hmm.MixedHMM(2, ["student_t"]),
]


@quiet
@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("block", [70, 1000])
def test_a_weight_counts_as_that_many_copies(model, block, monkeypatch):
    monkeypatch.setattr(blocked, "MOST_BLOCK_STEPS", block)
    X, weights = simulated(model), [3, 1, 0, 7, 2, 1]
    sequences = np.split(X, [20, 45, 100, 100, 280])
    one, other = (started(model, X).set_params(init_params="", n_iter=3) for _ in range(2))
    one.fit(sequences, sample_weight=weights)
    other.fit([each for each, weight in zip(sequences, weights, strict=True) for _ in range(weight)])
    assert_allclose(one.monitor_.history, other.monitor_.history, rtol=1e-5)
    assert_allclose(one.predict_proba(X), other.predict_proba(X), atol=1e-2 if model.covariates else 1e-9)


def test_weights_by_column_and_at_any_small_scale():
    X = two()[0][:, 0] + np.tile([0, 1], 100)
    frame = pl.DataFrame({"x": X, "who": [0, 1] * 100, "weight": [1, 3] * 100})
    model = hmm.GaussianHMM(2, by="who", random_state=0)
    expected = model.fit(frame, sample_weight="weight").means_
    assert model.feature_names_in_.tolist() == ["x"]
    assert expected[0] == pytest.approx(0.75, abs=0.2)
    assert_allclose(model.fit(frame.drop("weight"), sample_weight=[1e-9, 3e-9]).means_, expected)
    chosen = hmm.select_states(model, frame, candidates=[2], sample_weight="weight")
    assert chosen.scores[2] == pytest.approx(chosen.model.bic([X[::2, None]] + [X[1::2, None]] * 3))


def test_a_classifier_weighs_its_classes():
    model = hmm.HMMClassifier(hmm.GaussianHMM(1)).fit(two()[0], [0, 1, 0, 1], [50] * 4, [1, 1, 0, 2])
    assert_allclose(model.class_prior_, [0.25, 0.75])
    assert model.estimators_[0].means_.item() == pytest.approx(two()[0][:50].mean())


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1], "2 sequences"),
        ([1, -1], "negative"),
        ([1, None], "missing"),
        ([0, 0], "zero"),
        (range(200), "within"),
    ],
)
def test_bad_weights_are_named(weights, message):
    with pytest.raises(InputError, match=message):
        hmm.GaussianHMM(2).fit(two()[0], [100, 100], sample_weight=list(weights))
