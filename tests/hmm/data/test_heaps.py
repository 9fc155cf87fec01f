import numpy as np
import pytest
from numpy.testing import assert_allclose

from logmark import LogmarkWarning, hmm
from logmark.hmm.data.column_stats import ColumnStats
from logmark.hmm.data.heaps import find_heaps, tied_columns
from tests.hmm.models import gaussian, quiet

STATES = np.repeat(np.arange(100) % 2, 30)


def heaped(unit=1.0, share=0.3):
    """Simulated hours of sleep, of which a share is rounded."""
    rng = np.random.default_rng(7)
    hours = rng.normal(6 + 2.5 * STATES, 0.7)
    return np.where(rng.random(len(hours)) < share, (hours / unit).round() * unit, hours)[:, None]


def heaps(X):
    return [heap.value for heap in find_heaps(X, tied_columns(ColumnStats.of(X)))]


def test_only_scattered_repeats_amid_other_values_are_heaps():
    noise = np.random.default_rng(0).normal(size=(len(STATES), 1))
    assert {6, 7, 8, 9} <= set(heaps(heaped()))
    assert heaps(np.where(STATES[:, None], 0.3, noise)) == []  # a stuck sensor
    assert heaps(noise.clip(0)) == []
    assert heaps((3 * noise).round()) == []
    assert heaps(np.where(abs(noise) < 0.5, 0, noise + 10 * np.sign(noise))) == []


@quiet
@pytest.mark.parametrize("model", [hmm.GaussianHMM(), hmm.GaussianHMM(1, "full"), hmm.MixedHMM()], ids=repr)
@pytest.mark.parametrize("unit", [0.5, 1])
def test_no_state_is_bought_for_a_heap(model, unit):
    chosen = hmm.select_states(model.set_params(random_state=0), heaped(unit), candidates=range(1, 5))
    assert_allclose(chosen.model.state_table()["x0_mean"], [6, 8.5], atol=0.1)


def test_a_state_put_on_a_heap_keeps_a_width_and_is_reported():
    model = gaussian([6, 6.01, 8.5], np.full((3, 3), 1 / 3), [1 / 3] * 3)
    model.covars_ = [[1e-4], [1], [1]]
    with pytest.warns(LogmarkWarning, match="sits on one value"):
        assert model.fit(heaped()).covars_.min() > 0.05**2


def test_a_common_symbol_is_no_heap():
    symbols = np.where(np.arange(600) % 3, np.random.default_rng(0).integers(40, size=600), 20)
    assert heaps(symbols[:, None].astype(float)) == [20]
    assert hmm.MixedHMM(2, ["categorical"], random_state=0).fit(symbols).statistics_["heaps"] == []
