import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from logmark import hmm
from tests.hmm.models import LEFT_TO_RIGHT, gaussian, given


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


def test_the_only_surviving_path_had_underflowed():
    model, X = gaussian([0, 30], LEFT_TO_RIGHT, [1, 0]), [0, 30, 30, 0, 0, 0]
    assert model.score(X) == pytest.approx(-908.97937, abs=1e-5)
    assert model.predict(X).tolist() == [0] * 6
    assert_allclose(model.predict_proba(X)[:, 0], 1)
    stream = model.stream()
    assert [stream.update(x) for x in X][-1][0] == pytest.approx(1)
    assert stream.log_likelihood == pytest.approx(-908.97937, abs=1e-5)


def test_an_outlier_a_missing_step_and_the_first_filtered_row():
    model = gaussian([0, 2])
    assert model.score([0, 50]) == pytest.approx(-1156.0370, abs=1e-4)
    assert model.score([0, np.nan, 2]) == pytest.approx(-3.4342836, abs=1e-7)
    assert_allclose(model.filter([1, 2, 2])[0], [0.5, 0.5])
