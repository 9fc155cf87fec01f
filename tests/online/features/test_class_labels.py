import numpy as np
import pytest
from numpy.testing import assert_array_equal

from logmark import InputError
from logmark.online import (
    OnlineProbit,
)
from tests.online.models import one_by_one


@pytest.mark.parametrize(
    "names", [(-1, 1), (False, True), ("no", "yes"), ("ham", "spam"), (1, 2), (0.0, 1.0)]
)
@pytest.mark.parametrize("first", [0, 1])
def test_any_two_labels_give_the_same_probabilities(stream, names, first):
    X, y = stream[0][:50], np.array([first, first, *stream[1][2:50]])
    labels, single = [names[code] for code in y], OnlineProbit()
    one_by_one(single, X.to_dicts(), labels)
    for model in single, OnlineProbit().fit(X, labels):
        assert model.classes_.tolist() == list(names)
        assert_array_equal(model.predict_proba(X), OnlineProbit().fit(X, y).predict_proba(X))


def test_priors_refuse_to_guess_the_positive_class():
    model = OnlineProbit(base_rate=0.1).partial_fit({"a": ["x"]}, ["ham"])
    with pytest.raises(InputError, match="classes="):
        model.learn_one({"a": "x"}, "spam")
    named = OnlineProbit(base_rate=0.1).partial_fit({"a": ["x"]}, ["ham"], classes=["spam", "ham"])
    assert named.predict_proba_one({"a": "x"})["spam"] < 0.1
