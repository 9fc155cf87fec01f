import signal

import pytest
from numpy.testing import assert_array_equal

from logmark.online import AdaptiveProbit, OnlineProbit
from logmark.online.linear import state


@pytest.mark.parametrize(("kernel", "rows", "learned"), [("_run_row", 1, 1), ("run", 3, 3), ("run", 600, 0)])
def test_ctrl_c_just_after_the_kernel_leaves_all_or_nothing(stream, monkeypatch, kernel, rows, learned):
    X, y = stream
    new = X[:rows].with_columns(ad=X["ad"][:rows] + "!", novel=1.5).to_dicts()
    model, expected = OnlineProbit().fit(X, y), OnlineProbit().fit(X, y)
    model.predict_proba_one(new[0])  # loads the kernel for single rows
    owner = state if kernel == "run" else model._state
    real = getattr(owner, kernel)

    def interrupted(*arguments):
        answer = real(*arguments)
        if model.n_rows_seen_ > len(y):
            signal.raise_signal(signal.SIGINT)
        return answer

    with monkeypatch.context() as patch:
        patch.setattr(owner, kernel, interrupted)
        with pytest.raises(KeyboardInterrupt):
            model.learn_one(new[0], y[0]) if rows == 1 else model.partial_fit(new, y[:rows])
    if learned:
        expected.partial_fit(new, y[:rows])
    assert model.partial_fit(X, y).weights().equals(expected.partial_fit(X, y).weights())


@pytest.mark.parametrize("delay", [1, 50, 599, 10**9])
def test_delayed_labels_are_a_queue(stream, delay, small_blocks):
    X, y = stream
    rows, single, mixture, expected, mixed = X.to_dicts(), OnlineProbit(), AdaptiveProbit(delay=delay), [], []
    for now, row in enumerate(rows):
        expected.append(single.predict_proba_one(row)[1])
        mixed.append(mixture.predict_proba_one(row)[1])
        if (then := now - delay) >= 0:
            single.learn_one(rows[then], y[then])
            mixture.learn_one(rows[then], y[then])
    model = OnlineProbit()
    assert_array_equal(model.progressive_proba(X, y, delay), expected)
    assert_array_equal(model.predict_proba(X), OnlineProbit().fit(X, y).predict_proba(X))
    late = AdaptiveProbit()
    assert_array_equal(late.progressive_proba(X, y, delay), mixed)
    assert late.members().equals(AdaptiveProbit().fit(X, y).members())
