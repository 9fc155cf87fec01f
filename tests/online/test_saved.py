import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import logmark
from logmark._core.errors import ModelFileError
from logmark.online import (
    AdaptiveProbit,
    DriftMonitor,
    OnlineProbit,
    OnlineRegressor,
    RefitOnDrift,
)


@pytest.mark.parametrize("kind", [OnlineProbit, AdaptiveProbit])
def test_a_file_with_any_array_spoiled_is_refused_or_harmless(stream, kind, tmp_path):
    X, y = stream[0][:60], stream[1][:60]
    logmark.save(kind().fit(X, y), tmp_path / "good")
    arrays, refused = dict(np.load(tmp_path / "good")), 0
    spoilers = [
        lambda a: a[:-1],
        lambda a: a[..., :1],
        lambda a: np.full_like(a, 99),
        lambda a: -99 - a.astype(int),
        np.asfortranarray,
    ]
    for name in arrays.keys() - {"logmark"}:
        for spoil in spoilers:
            with np.errstate(invalid="ignore"):
                np.savez(tmp_path / "bad.npz", **arrays | {name: spoil(arrays[name])})
            try:
                model = logmark.load(tmp_path / "bad.npz").partial_fit(X, y)
            except ModelFileError:
                refused += 1
            else:
                assert ((model.predict_proba(X) >= 0) & (model.predict_proba(X) <= 1)).all()
    assert refused


def test_one_kind_of_model_refuses_the_state_of_the_other(stream):
    model = AdaptiveProbit()
    model.__setstate__({k: v for k, v in OnlineProbit().fit(*stream).__getstate__().items() if k[0] == "_"})
    with pytest.raises(ModelFileError, match="damaged"):
        model.predict(stream[0])


@pytest.mark.parametrize(
    "model",
    [
        OnlineProbit(base_rate=0.1, priors={("x1", 1): (0.5, None)}, categorical=[1], crosses=[(1, 2)]),
        OnlineProbit(numeric="raw", half_life=50, time="x0", max_weights=10),
        AdaptiveProbit(delay=100, max_weights=20),
        RefitOnDrift(OnlineProbit(), window=300, min_rows=20, monitor=DriftMonitor(step=20)),
    ],
    ids=["priors", "clock", "mixture", "refit"],
)
@pytest.mark.parametrize("learned", [0, 30, 400])
def test_a_saved_model_goes_on_learning_the_same(model, learned, tmp_path):
    rng, model = np.random.default_rng(0), copy.deepcopy(model)
    X = np.column_stack([np.arange(600), rng.integers(0, 4, 600), rng.normal(size=600)])
    y = rng.random(600) < 0.3 + 0.1 * X[:, 1]
    if learned:
        model.partial_fit(X[:learned], y[:learned])
    logmark.save(model, tmp_path / "model")
    rest = X[learned:], y[learned:]
    assert_array_equal(
        logmark.load(tmp_path / "model").progressive_proba(*rest), model.progressive_proba(*rest)
    )


@pytest.mark.parametrize("kind", [OnlineProbit, OnlineRegressor])
def test_a_spoiled_file_of_classes_or_numbers_is_refused_or_harmless(stream, kind, tmp_path):
    X, y = stream[0][:60], np.arange(60) % 6
    logmark.save(kind().fit(X, y), tmp_path / "good")
    arrays, refused = dict(np.load(tmp_path / "good")), 0
    for name in arrays.keys() - {"logmark"}:
        for spoiled in arrays[name][:-1], arrays[name][..., :1], np.full_like(arrays[name], 99):
            np.savez(tmp_path / "bad.npz", **arrays | {name: spoiled})
            try:
                assert np.isfinite(logmark.load(tmp_path / "bad.npz").partial_fit(X, y).predict(X)).all()
            except ModelFileError:
                refused += 1
    assert refused


@pytest.mark.parametrize("library", ["polars", "pandas", "arrow"])
@pytest.mark.parametrize("learned", [10, 130])
def test_refitting_is_saved_with_frames_and_before_its_first_fit(stream, library, learned, tmp_path):
    rows, y = pl.int_range(600, eager=True), stream[1]
    X = stream[0].with_columns(
        count=pl.when(rows % 7 > 0).then(rows % 5).cast(pl.Int32),
        shop=(rows % 3).cast(str).cast(pl.Categorical),
        day=(rows % 9).cast(pl.Date),
        when=(rows % 4 * 10**9).cast(pl.Datetime).dt.replace_time_zone("Asia/Seoul"),
        wait=(rows % 6 * 10**6).cast(pl.Duration),
        late=pl.when(rows > 50).then(pl.lit("yes")),
    )
    if library == "arrow":
        pytest.importorskip("pyarrow")
    convert = {
        "polars": pl.DataFrame.clone,
        "pandas": lambda frame: pd.DataFrame({each.name: each.to_numpy() for each in frame}),
        "arrow": pl.DataFrame.to_arrow,
    }[library]
    model = RefitOnDrift(OnlineProbit(), min_rows=40).partial_fit(convert(X[:learned]), y[:learned])
    logmark.save(model, tmp_path / "model")
    copies = logmark.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))
    expected = model.predict(convert(X)), model.progressive_proba(convert(X[learned:]), y[learned:])
    for other in copies:
        assert_array_equal(other.predict(convert(X)), expected[0])
        assert_array_equal(other.progressive_proba(convert(X[learned:]), y[learned:]), expected[1])
