import pytest
from sklearn.base import clone

import logmark
from logmark import InputError, hmm
from tests.hmm.models import table


def test_text_symbols_and_refitting_on_others(tmp_path):
    model = hmm.CategoricalHMM(2, random_state=0).fit(table()["place"])
    assert model.symbols_.tolist() == ["bus", "home", "work"]
    assert set(model.sample(200)[0].ravel()) <= set(model.symbols_)
    logmark.save(model, tmp_path / "model")
    assert logmark.load(tmp_path / "model").score(["home", None]) == model.score(["home"])
    assert model.fit([0, 1, 2, 3, 4] * 9).n_features == 5
    assert model.symbols_ is None
    assert clone(model).n_features is None


@pytest.mark.parametrize(
    ("seen", "new"), [([0, 1, 3], 2), ([0, 1, 3], 7), ([0, 1], -1), (["a", "b"], "zebra")]
)
def test_an_unseen_symbol_is_named(seen, new):
    model = hmm.CategoricalHMM(2, random_state=0).fit(seen * 10)
    for call in lambda: model.score([seen[0], new]), lambda: model.stream().update(new):
        with pytest.raises(InputError, match=f"symbol '?{new}"):
            call()


@pytest.mark.parametrize("kind", [hmm.CategoricalHMM, lambda n, **k: hmm.MixedHMM(n, ["categorical"], **k)])
@pytest.mark.parametrize(
    ("seen", "new"), [([0, 1, 3], 2), ([0, 1, 3], 7), ([0, 1], -1), (["a", "b"], "zebra")]
)
def test_an_unseen_symbol_may_count_as_missing(kind, seen, new):
    model = kind(2, transmat_prior=2, random_state=0).fit(seen * 10)
    expected = model.score([seen[0], None, seen[1]])
    model.set_params(handle_unknown="missing")
    assert model.score([seen[0], new, seen[1]]) == expected
    assert model.score([seen[0]] + [new] * 60_000) == pytest.approx(model.score(seen[:1]))
    stream = model.stream()
    for symbol in seen[0], new, seen[1]:
        stream.update(symbol)
    assert stream.log_likelihood == pytest.approx(expected)
