import polars as pl
import pytest
from numpy.testing import assert_allclose

from benchmarks.hmm.quality import digits
from logmark import InputError, hmm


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


def test_spoken_digits(data):
    training, test = digits()
    word = hmm.GaussianHMM(5, "full", left_to_right=True, n_init=1, tol=1.0, random_state=0)
    assert hmm.HMMClassifier(word).fit(*training).score(*test) >= 0.93
