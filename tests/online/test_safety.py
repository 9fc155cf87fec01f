"""The kernel works by address, so threads, Ctrl-C and damaged files must not put its tables out of step."""

import copy
import pickle
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import logmark
from logmark._core.errors import ModelFileError
from logmark.online import AdaptiveProbit, OnlineProbit
from logmark.online.probit import state as engine
from logmark.online.probit import weight_table as weights


def test_threads_may_share_a_model():
    model = AdaptiveProbit(max_weights=5000).fit({"id": ["a", "b"]}, [0, 1])

    def work(thread):
        for turn in range(20):
            X = {"id": [f"{thread} {turn} {n}" for n in range(300)], f"new {thread} {turn}": np.ones(300)}
            model.partial_fit(X, np.arange(300) % 2)
            model.learn_one({"id": f"{thread} {turn}"}, 1)
            assert np.isfinite(model.predict_proba(X)).all()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert model.n_rows_seen_ == 2 + 4 * 20 * 301
    assert pickle.loads(pickle.dumps(model)).n_weights_ == model.n_weights_ <= 5000


def test_a_shallow_copy_learns_on_its_own(stream):
    model = OnlineProbit().fit(*stream)
    copy.copy(model).partial_fit(*stream)
    assert model.n_rows_seen_ == len(stream[1])


@pytest.mark.parametrize(("kernel", "rows", "learned"), [("run_row", 1, 1), ("run", 3, 3), ("run", 600, 0)])
def test_ctrl_c_just_after_the_kernel_leaves_all_or_nothing(stream, monkeypatch, kernel, rows, learned):
    X, y = stream
    new = X[:rows].with_columns(ad=X["ad"][:rows] + "!", novel=1.5).to_dicts()
    model, expected, real = OnlineProbit().fit(X, y), OnlineProbit().fit(X, y), getattr(engine, kernel)

    def interrupted(*arguments):
        answer = real(*arguments)
        if model.n_rows_seen_ > len(y):
            signal.raise_signal(signal.SIGINT)
        return answer

    with monkeypatch.context() as patch:
        patch.setattr(engine, kernel, interrupted)
        with pytest.raises(KeyboardInterrupt):
            model.learn_one(new[0], y[0]) if rows == 1 else model.partial_fit(new, y[:rows])
    if learned:
        expected.partial_fit(new, y[:rows])
    assert model.partial_fit(X, y).weights().equals(expected.partial_fit(X, y).weights())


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
        patch.setattr(weights, "FIRST_ROOM", 3)
        single = kind(max_weights=cap, crosses=crosses)
        for row, label in zip(rows, y, strict=True):
            single.learn_one(row, label)
    whole = kind(max_weights=cap, crosses=crosses).fit(rows, y)
    assert_array_equal(single.predict_proba(rows), whole.predict_proba(rows))
