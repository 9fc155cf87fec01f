"""What people hand to a model, and what they set on it."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp

from logmark import InputError, hmm
from logmark._core.errors import LogmarkWarning
from logmark.hmm.inference import posteriors
from tests.hmm.models import gaussian, given, two


@pytest.mark.parametrize("states", [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 25])
def test_an_iteration_is_right_around_each_vector_width(states):
    rng, lengths = np.random.default_rng(states), [1, 0, 2, 70, 1, 0]
    start, moves = rng.dirichlet(np.ones(states)), rng.dirichlet(np.ones(states), states)
    table, X = rng.dirichlet(np.ones(3), states), rng.integers(3, size=sum(lengths))
    score, firsts, pairs, emitted = 0, 0, 0, np.zeros((3, states))
    for symbols in filter(len, np.split(X, np.cumsum(lengths))):
        ahead, behind = [start * table[:, symbols[0]]], [np.ones(states)]
        for early, late in zip(symbols[1:], symbols[:0:-1], strict=True):
            ahead.append(ahead[-1] @ moves * table[:, early])
            behind.insert(0, moves @ (table[:, late] * behind[0]))
        ahead, behind = np.array(ahead) / ahead[-1].sum(), np.array(behind)
        score += logsumexp(np.log(start * table[:, symbols[0]] * behind[0]))
        firsts += ahead[0] * behind[0]
        pairs += moves * (ahead[:-1].T @ (table.T[symbols] * behind)[1:])
        np.add.at(emitted, symbols, ahead * behind)
    model = given(hmm.CategoricalHMM(states, n_iter=1), start, moves, emissionprob_=table)
    X = np.append(X, [np.nan] * 20)  # a sequence of one missing step adds only the start
    model.set_params(params="te").fit(X, lengths + [1] * 20)
    assert model.monitor_.history[0] == pytest.approx(score)
    assert_allclose(model.transmat_, pairs / pairs.sum(axis=1, keepdims=True))
    assert_allclose(model.emissionprob_, (emitted / emitted.sum(axis=0)).T)
    model = given(model.set_params(params="s"), start, moves, emissionprob_=table)
    assert_allclose(model.fit(X, lengths + [1] * 20).startprob_, (firsts + 20 * start) / 24)


@pytest.mark.parametrize(("kind", "letters"), [(hmm.GaussianHMM, "stc"), (hmm.GMMHMM, "stcw")])
def test_kept_parameters_follow_their_columns_by_name(kind, letters):
    frame = pl.DataFrame(two(2)[0] + [0, 100], ["a", "b"])
    model = kind(2, random_state=0).fit(frame)
    before = model.score(frame)
    model.set_params(init_params=letters, params=letters).fit(frame.select("b", "a"))
    assert model.score(frame) == pytest.approx(before, abs=0.01)


@pytest.mark.parametrize("kind", [hmm.GaussianHMM, hmm.MixedHMM])
@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_a_time_column_is_refused_unless_it_names_the_sequence(kind, library):
    days = [datetime.datetime(2020, 1, 1 + row // 100) for row in range(200)]
    frame = library({"day": days, "x": two()[0][:, 0]})
    with pytest.raises(InputError, match="'day' holds dates"):
        kind(2).fit(frame)
    assert len(kind(2, by="day", random_state=0).fit(frame).score_sequences(frame)) == 2


@pytest.mark.parametrize("kind", ["spherical", "diag", "tied"])
def test_an_edit_of_covariances_is_never_lost(kind):
    model = hmm.GaussianHMM(2, kind, random_state=0).fit(two(2)[0])
    before = model.covars_
    with pytest.raises(ValueError, match="read-only"):
        model.covars_[0] *= 2
    model.covars_ = 2 * before
    assert_array_equal(model.covars_, 2 * before)


def test_sequences_in_any_nesting():
    model, X = gaussian([0, 10]), two()[0]
    assert model.score(X.reshape(4, 50, 1)) == model.score(X, [50] * 4)
    assert model.score([X[:50].tolist(), X[50:].tolist()]) == model.score(X, [50, 150])
    with pytest.raises(InputError, match=r"\(steps, 1\)"):
        model.score([X[:50, 0], X[50:, 0]])
    with pytest.raises(InputError, match="lengths must be"):
        model.score(X, [[1], [2, 3]])


def test_a_stream_takes_a_row_of_any_frame():
    frame = pd.DataFrame(two(2)[0] + [0, 100], columns=["a", "b"])
    named, plain = (hmm.GaussianHMM(2, random_state=0).fit(X) for X in (frame, frame.to_numpy()))
    swapped = frame[["b", "a"]][:1]
    rows = [(named, swapped), (named, pl.DataFrame(swapped.to_dict("list"))), (plain, frame.iloc[0])]
    for model, row in rows:
        stream = model.stream()
        stream.update(row)
        assert stream.log_likelihood == pytest.approx(named.score(frame[:1]))
    with pytest.raises(InputError, match="one row, not 200"):
        named.stream().update(frame)


def test_arguments_that_would_learn_nothing():
    symbols = two()[1]
    with pytest.raises(InputError, match="use CategoricalHMM"):
        hmm.MultinomialHMM(2).fit(symbols)
    with pytest.warns(LogmarkWarning, match="leaves out 'e'"):
        hmm.CategoricalHMM(2, params="stmc", random_state=0).fit(symbols)
    with pytest.raises(InputError, match="left_to_right"):
        hmm.CategoricalHMM(2, left_to_right="no").fit(symbols)


def test_inference_sees_a_chain_that_was_edited_in_place():
    start, moves, logs = np.array([1.0, 0]), np.eye(2), np.zeros((2, 2))
    assert_allclose(posteriors(start, moves, logs)[1][1], [1, 0])
    moves[0] = 0.25, 0.75
    assert_allclose(posteriors(start, moves, logs)[1][1], [0.25, 0.75])
