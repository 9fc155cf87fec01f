"""Models and helpers that several files of tests share."""

import pytest

from logmark.online import (
    AdaptiveProbit,
    OnlineProbit,
)


def beliefs(model):
    return {(column, level): (mean, std**2) for column, level, mean, std, *_ in model.weights().rows()}


MODELS = {
    "plain": OnlineProbit,
    "mixture": AdaptiveProbit,
    "capped": lambda: OnlineProbit(max_weights=40),
    "crossed": lambda: OnlineProbit(crosses=[("ad", "user"), ("ad", "price")], base_rate=0.3),
}


each_model = pytest.mark.parametrize("make", MODELS.values(), ids=list(MODELS))


def one_by_one(model, rows, labels):
    proba = []
    for row, label in zip(rows, labels, strict=True):
        proba.append(list(model.predict_proba_one(row).values())[1])
        model.learn_one(row, label)
    return proba
