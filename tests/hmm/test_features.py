import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import logmark
from logmark import InputError, LimitError, LogmarkWarning, hmm
from logmark.hmm.families import Bernoulli, Categorical, Gaussian, Poisson
from tests.hmm.models import LEFT_TO_RIGHT, gaussian, given, two
from tests.oracles import hmm as oracle


def table():
    X, states = two()
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "level": X[:, 0],
            "calls": rng.poisson(1 + 7 * states),
            "place": np.where(rng.random(200) < 0.1, "bus", np.array(["home", "work"])[states]),
            "awake": rng.random(200) < 0.1 + 0.8 * states,
        }
    )


@pytest.mark.parametrize("lag", [0, 1, 5])
def test_a_stream_matches_the_batch_and_survives_pickling(lag):
    model, X = gaussian([0, 1]), np.random.default_rng(0).normal(size=30)
    X[7] = np.nan
    stream = model.stream(lag)
    for t, x in enumerate(X):
        assert_allclose(stream.update(None if t == 7 else x), model.filter(X)[t])
        smoothed = model.predict_proba(X[: t + 1])
        assert_allclose(stream.recent(), smoothed[-lag - 1 :])
        assert stream.smoothed is None if t < lag else np.allclose(stream.smoothed, smoothed[t - lag])
        size = len(pickle.dumps(stream))
        stream = pickle.loads(pickle.dumps(stream))
    for x in X:
        stream.update(x)
    assert len(pickle.dumps(stream)) <= size + 200
    assert stream.log_likelihood == pytest.approx(model.score(np.tile(X, 2)))
    assert_allclose(stream.forecast(3).mean, model.forecast(np.tile(X, 2), 3).mean)


def test_a_refused_observation_leaves_the_stream_as_it_was():
    stream = given(hmm.CategoricalHMM(2), [1, 0], LEFT_TO_RIGHT, emissionprob_=np.eye(2)).stream(1)
    stream.update(0), stream.update(1)
    for bad in 0, 5, np.inf, "x", [1, 1], {"other": 1}:
        with pytest.raises(InputError):
            stream.update(bad)
    assert stream.update(1).tolist() == [0, 1]
    assert (stream.steps, stream.log_likelihood) == (3, pytest.approx(np.log(0.5)))


def test_forecasts():
    model, X = gaussian([0, 2]), [0.1, 1.8, 2.2]
    ahead = model.forecast(X, 60)
    assert_allclose(ahead.states, model.filter(X + [np.nan] * 60)[3:])
    assert_allclose(ahead.mean[:, 0], 2 * ahead.states[:, 1])
    assert_allclose(ahead.std[:, 0] ** 2, 1 + 4 * ahead.states.prod(axis=1))
    both = model.forecast(X + X[:1], 60, lengths=[3, 1])
    assert_allclose(both.states, [ahead.states, model.forecast(X[:1], 60).states])
    assert both.to_frame().columns == ["sequence", "step", "state", "p_0", "p_1", "x0_mean", "x0_std"]


def test_posterior_paths_follow_the_joint_distribution():
    transitions = np.array([[0.5, 0.5, 0], [0, 0.2, 0.8], [0.6, 0.1, 0.3]])
    model, X = gaussian([0, 1, 2], transitions, [0.3, 0.3, 0.4]), np.array([0.2, 1.5, 0.7])
    joint = np.exp(oracle.all_paths(model.startprob_, transitions, -((X[:, None] - [0, 1, 2]) ** 2) / 2)[1])
    paths = model.sample_posterior(np.tile(X, 50), 400, [3] * 50, random_state=0).reshape(-1, 3)
    shares = np.bincount(paths @ [9, 3, 1], minlength=27) / len(paths)
    assert_allclose(shares, joint / joint.sum(), atol=0.012)
    assert not shares[joint == 0].any()


def test_mixed_columns():
    frame = table()
    model = hmm.MixedHMM(2, {"calls": "poisson"}, random_state=0).fit(frame)
    assert [type(family) for family in model.emissions_.values()] == [
        Gaussian,
        Poisson,
        Categorical,
        Bernoulli,
    ]
    assert_array_equal(model.predict(frame), two()[1])
    assert_allclose(model.emissions_["calls"].rates.ravel(), [1, 8], rtol=0.25)
    gappy = frame.with_columns(pl.when(pl.int_range(200) % 3 > 0).then(pl.all()).name.keep())
    assert model.score(pd.DataFrame(gappy.to_dict(as_series=False))) == pytest.approx(model.score(gappy))
    stream = model.stream()
    assert_allclose(
        [stream.update(row) for row in gappy.iter_rows(named=True)], model.filter(gappy), atol=1e-12
    )
    assert model.sample(50)[0].schema == frame.schema
    assert model.forecast(frame).to_frame()["place_likeliest"].item() == "work"
    assert model.state_table()["place=home"][0] > 0.8
    assert "home" in model.summary()


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_a_column_names_interleaved_sequences(library):
    X = two()[0][:, 0]
    frame = library({"who": ["z", "a"] * 100, "x": np.c_[X[:100], X[100:]].ravel()})
    model = hmm.GaussianHMM(2, by="who", random_state=0).fit(frame)
    plain = hmm.GaussianHMM(2, random_state=0).fit([X[:100, None], X[100:, None]])
    assert_allclose(model.score_sequences(frame), plain.score_sequences(X, [100, 100]))
    assert_allclose(model.filter(frame)[1::2], plain.filter(X[100:]))
    assert_array_equal(model.sample_posterior(frame)[0, ::2], two()[1][:100])
    assert model.forecast(frame).keys == ["z", "a"]
    with pytest.raises(InputError, match="who"):
        model.score(library({"x": X}))


def test_a_list_of_frames_is_aligned_by_name():
    frame = table()
    model = hmm.MixedHMM(2, random_state=0).fit(frame)
    parts = [frame[:80], frame[80:].select(frame.columns[::-1])]
    assert model.score(parts) == pytest.approx(model.score(frame, [80, 120]))


def test_text_symbols_and_refitting_on_others(tmp_path):
    model = hmm.CategoricalHMM(2, random_state=0).fit(table()["place"])
    assert model.symbols_.tolist() == ["bus", "home", "work"]
    assert set(model.sample(200)[0].ravel()) <= set(model.symbols_)
    logmark.save(model, tmp_path / "model")
    assert logmark.load(tmp_path / "model").score(["home", None]) == model.score(["home"])
    assert model.fit([0, 1, 2, 3, 4] * 9).n_features == 5
    assert model.symbols_ is None
    assert clone(model).n_features is None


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


def test_zero_transitions_stay_zero_under_a_prior():
    X = np.tile(np.repeat([9.0, 0, 5], 10), 8) + np.random.default_rng(0).normal(0, 0.5, 240)
    model = hmm.GaussianHMM(3, left_to_right=True, transmat_prior=3, startprob_prior=3, random_state=0).fit(
        X, [30] * 8
    )
    assert_array_equal(model.transmat_ > 0, np.eye(3) + np.eye(3, k=1))
    assert model.startprob_.tolist() == [1, 0, 0]
    assert_allclose(model.means_.ravel(), [9, 0, 5], atol=0.2)


def test_params_and_init_params():
    X = two()[0]
    model = gaussian([9, 1], params="tc").fit(X)
    assert (model.means_.ravel().tolist(), model.startprob_.tolist()) == ([9, 1], [0.5, 0.5])
    assert_allclose(model.covars_.ravel(), 2, atol=0.5)
    partly = hmm.GaussianHMM(2, init_params="stc")
    partly.means_ = [[9], [1]]
    assert_allclose(partly.fit(X).means_.ravel(), [10, 0], atol=0.2)


def test_an_edit_in_place_is_seen():
    model = gaussian([0, 2])
    model.score([1.5])
    model.means_[1] = 3
    assert model.score([1.5]) == gaussian([0, 3]).score([1.5])


@pytest.mark.parametrize(
    ("transitions", "shares"),
    [
        ([[0, 1], [1, 0]], [0.5, 0.5]),
        (LEFT_TO_RIGHT, [0, 1]),
        (np.eye(2), [0.2, 0.8]),
        ([[1, 3e-20], [1e-20, 1]], [0.25, 0.75]),
    ],
)
def test_stationary_distributions(transitions, shares):
    assert_allclose(
        gaussian([0, 1], transitions, [0.2, 0.8]).get_stationary_distribution(), shares, atol=1e-12
    )


@pytest.mark.parametrize("criterion", ["bic", "held_out"])
def test_the_number_of_states_is_found(criterion):
    X = gaussian([0, 4, 8], 0.85 * np.eye(3) + 0.05, [1, 0, 0]).sample(800, random_state=0)[0]
    found = hmm.select_states(
        hmm.GaussianHMM(random_state=0, tol=0.01), X, candidates=range(1, 6), criterion=criterion
    )
    assert (found.n_components, list(found.scores)) == (3, [1, 2, 3, 4, 5])
    assert found.model.score(X) == hmm.GaussianHMM(3, random_state=0, tol=0.01).fit(X).score(X)


@pytest.mark.parametrize("lengths", [None, [50] * 800, [19_000, 1000, 20_000]])
def test_threads_give_the_same_bits_across_blocks(lengths, monkeypatch):
    monkeypatch.setattr("logmark.hmm.inference.blocked.MOST_BLOCK_STEPS", 4096)
    X = gaussian([0, 2]).sample(40_000, random_state=0)[0]
    one, two_threads = (
        hmm.GaussianHMM(2, n_init=2, tol=1, random_state=0, n_jobs=n).fit(X, lengths) for n in (1, 2)
    )
    assert list(one.monitor_.history) == list(two_threads.monitor_.history)
    assert_array_equal(one.predict_proba(X, lengths), two_threads.predict_proba(X, lengths))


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


def test_a_plot_shows_series_and_states():
    plt = pytest.importorskip("matplotlib.pyplot")
    frame = table().rename({"level": "$\\level$"})
    ax = hmm.MixedHMM(2, random_state=0).fit(frame).plot(frame, columns=["$\\level$"])
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["$\\level$", "state 0", "state 1"]
    assert len(np.unique(ax.images[0].get_array()[0], axis=0)) == 2
    plt.close(ax.figure)


def test_a_classifier_of_symbol_sequences():
    words = {"up": "aabbcc", "down": "ccbbaa", "odd": "ddbbdd"}
    rows = [
        (f"{word}{i}", word, letter) for i in range(4) for word in words for letter in words[word][i % 2 :]
    ]
    frame = pl.DataFrame(rows, ["take", "word", "letter"], orient="row")
    X, word = frame.drop("word"), hmm.CategoricalHMM(3, left_to_right=True, random_state=0)
    model = hmm.HMMClassifier(word, by="take").fit(X, frame["word"])
    assert model.predict(X).tolist() == list(words) * 4
    assert model.score(X, frame["word"]) == 1
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    with pytest.raises(InputError, match="impossible in every class"):
        model.predict({"take": [0, 0], "letter": ["a", "d"]})
    with pytest.raises(InputError, match="12 sequences, but y has 2"):
        model.fit(X, ["up", "down"])


X = two()[0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hmm.GaussianHMM(0).fit(X), "n_components"),
        (lambda: hmm.GaussianHMM(2, "round").fit(X), "covariance_type"),
        (lambda: hmm.GaussianHMM(2, n_init=0).fit(X), "n_init"),
        (lambda: hmm.GaussianHMM(2, transmat_prior=[1, 2, 3]).fit(X), "transmat_prior"),
        (lambda: hmm.GaussianHMM(2).fit(X[:0]), "no rows"),
        (lambda: hmm.GaussianHMM(2).fit(X, [100, 99]), "add up to 199"),
        (lambda: hmm.GaussianHMM(2).fit(X, [201, -1]), "lengths"),
        (lambda: hmm.GaussianHMM(2).fit(X, "who"), "`by`"),
        (lambda: hmm.GaussianHMM(2).fit(X * [1, np.nan]), "'x1' has no values"),
        (lambda: hmm.GaussianHMM(2).fit(X * 1e200), "too large"),
        (lambda: hmm.GaussianHMM(2).fit(table()), "'place' must hold numbers"),
        (lambda: hmm.GaussianHMM(2).fit(X, states=[2] * 200), "states holds 2"),
        (lambda: hmm.GaussianHMM(2).fit(X, states=[0]), "each of the 200 rows"),
        (lambda: hmm.PoissonHMM(2).fit([1, 2.5]), "row 1 is 2.5"),
        (lambda: hmm.PoissonHMM(2).fit([1, -2]), "row 1 is -2"),
        (lambda: hmm.MultinomialHMM(2, 3).fit([[1, 2], [2, 2]]), "Row 1 adds up to 4"),
        (lambda: hmm.CategoricalHMM(2).fit([[0, 1], [1, 0]]), "one column"),
        (lambda: hmm.CategoricalHMM(2).fit([0, 0.5]), "0.5"),
        (lambda: hmm.CategoricalHMM(2, n_features=2).fit([0, 2]), "symbol 2"),
        (lambda: hmm.MixedHMM(2, {"cals": "poisson"}).fit(table()), "Did you mean 'calls'"),
        (lambda: hmm.MixedHMM(2, {"calls": "poison"}).fit(table()), "Did you mean 'poisson'"),
        (lambda: hmm.MixedHMM(2, {"place": "bernoulli"}).fit(table()), "two values"),
        (lambda: gaussian([0, 1]).score(np.ones((3, 2))), "2 columns; the model has 1"),
        (lambda: gaussian([0, 1], [[1, 1], [0, 1]]).score(X), "transmat_ must sum to 1"),
        (lambda: gaussian([0, 1], start=[1]).score(X), "startprob_ must have shape"),
        (lambda: gaussian([0, np.nan]).score(X), "means_"),
        (lambda: gaussian([0, 1]).sample(5, currstate=2), "currstate"),
        (lambda: gaussian([0, 1]).score(np.r_[np.zeros(150_000), np.inf]), "row 150000"),
    ],
)
def test_bad_input_is_named(call, message):
    with warnings.catch_warnings(action="error"), pytest.raises(InputError, match=message):
        call()


def test_limits_an_unfitted_model_and_too_little_data():
    for call in (
        lambda: hmm.GaussianHMM(10**6).fit(X),
        lambda: hmm.CategoricalHMM(2).fit([0, 10**12]),
        lambda: gaussian([0, 1]).sample(10**12),
        lambda: gaussian([0, 1]).forecast(X, 10**9),
    ):
        with pytest.raises(LimitError):
            call()
    with pytest.raises(NotFittedError, match="means_"):
        hmm.GaussianHMM(2).predict(X)
    with pytest.warns(LogmarkWarning) as caught:
        hmm.GaussianHMM(3, "full", random_state=0).fit([[1.0, 2.0]])
    assert any("too few" in str(warning.message) for warning in caught)


def test_starts_race_on_part_of_long_data_and_lose_nothing_rare():
    X, states = gaussian([0, 6]).sample(150_000, random_state=0)
    words = np.array(["low", "high"], object)[states]
    words[np.arange(20) * 7001] = [f"rare {i}" for i in range(20)]
    frame = pl.DataFrame({"x": X[:, 0], "word": words.tolist()})
    model = hmm.MixedHMM(2, random_state=0).fit(frame)
    assert np.mean(model.predict(frame) == states) > 0.9999
    assert_allclose(model.transmat_, [[0.9, 0.1], [0.1, 0.9]], atol=0.005)
