import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import logmark
from logmark import LogmarkWarning, hmm
from tests.hmm.models import UNIFORM, gaussian, two


def test_known_states_give_the_counted_model():
    X, states = two()
    model = hmm.GaussianHMM(2).fit(X, states=1 - states)
    assert_allclose(model.means_.ravel(), [X[states == 1].mean(), X[states == 0].mean()])
    assert_allclose(model.transmat_, [[98 / 99, 1 / 99], [0.02, 0.98]])


@pytest.mark.parametrize("steps", [200, 20_000])
def test_a_few_known_states_name_the_rest(steps):
    X, states = (np.concatenate([each] * (steps // 200)) for each in two())
    labels = np.full(steps, None)
    labels[[10, 60]] = "quiet", "busy"
    model = hmm.GaussianHMM(2, random_state=0).fit(
        pl.DataFrame({"x": X[:, 0], "mode": labels.tolist()}), states="mode"
    )
    assert model.state_labels() == ["busy", "quiet"]
    assert_array_equal(model.predict(X), 1 - states)
    allowed = np.ones((steps, 2), bool)
    allowed[10, 0] = False
    assert_array_equal(hmm.GaussianHMM(2, random_state=0).fit(X, states=allowed).predict(X), 1 - states)


def test_params_and_init_params():
    X = two()[0]
    model = gaussian([9, 1], params="tc").fit(X)
    assert (model.means_.ravel().tolist(), model.startprob_.tolist()) == ([9, 1], [0.5, 0.5])
    assert_allclose(model.covars_.ravel(), 2, atol=0.5)
    partly = hmm.GaussianHMM(2, init_params="stc")
    partly.means_ = [[9], [1]]
    assert_allclose(partly.fit(X).means_.ravel(), [10, 0], atol=0.2)


def test_progress_and_an_interrupted_fit(tmp_path, capsys):
    X, heard = two()[0], []
    model = hmm.GaussianHMM(2, random_state=0, verbose=True, progress=lambda *step: heard.append(step)).fit(X)
    assert heard == sorted(heard)
    assert heard[-1] == (500, 500)
    assert len(capsys.readouterr().err.splitlines()) == model.monitor_.iter
    logmark.save(model, tmp_path / "model")
    before = model.score(X)

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        model.set_params(progress=interrupt).fit(2 * X)
    assert model.score(X) == before


@pytest.mark.parametrize(("kind", "letters"), [(hmm.GaussianHMM, "stc"), (hmm.GMMHMM, "stcw")])
def test_kept_parameters_follow_their_columns_by_name(kind, letters):
    frame = pl.DataFrame(two(2)[0] + [0, 100], ["a", "b"])
    model = kind(2, random_state=0).fit(frame)
    before = model.score(frame)
    model.set_params(init_params=letters, params=letters).fit(frame.select("b", "a"))
    assert model.score(frame) == pytest.approx(before, abs=0.01)


def test_an_unused_state_is_named():
    with pytest.warns(LogmarkWarning, match="state 1"):
        model = gaussian([0, 1000], UNIFORM).fit([0, 0.1, -0.1, 0.2])
    assert all(np.isfinite(values).all() for values in (model.means_, model.covars_, model.transmat_))


@pytest.mark.parametrize("gap", [1.5, 5])
def test_a_new_sequence_may_begin_in_another_state(gap):
    X = np.random.default_rng(0).normal(gap * np.repeat([0, 1, 0, 1], 200))
    model = hmm.GaussianHMM(2, random_state=0).fit(X)
    assert_allclose(model.startprob_, [0.75, 0.25], atol=0.01)
    assert model.predict([gap] * 5).tolist() == [1] * 5
    assert hmm.GaussianHMM(2, startprob_prior=1, random_state=0).fit(X).startprob_[1] < 1e-3
