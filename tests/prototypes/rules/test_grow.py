import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from logmark.prototypes import learn_rules
from logmark.prototypes.rules.binning import BinnedColumns, BinTest
from logmark.prototypes.rules.grow import BinnedExamples, RuleGrower


@given(st.integers(0, 10_000))
def test_the_first_test_gains_most_information_of_those_that_keep_the_seed(seed):
    rng = np.random.default_rng(seed)
    bins = BinnedColumns(rng.choice([0, 1, 2, 5, np.nan], (200, 3)))
    examples = BinnedExamples(bins, 1 * (rng.random(200) < 0.4), rng.random(200), np.ones(200))
    grower = RuleGrower(examples, np.arange(0, 200, 2), 1, 1)
    gains = {}
    for test in [*np.ndindex(2, 3, 3), *((2, column, 0) for column in range(3))]:
        covered = bins.passing([BinTest(*test)], grower.members)
        right, wrong = grower.tally(covered)
        if 0 in covered and right:
            gains[test] = right * np.log(right / (right + wrong) / grower.prior)
    for test in grower.grow(bins.codes[0], 1)[0]:
        assert test[:2] == max(gains, key=gains.get)[:2]
        qualities = [
            grower.m_estimate(bins.passing([test._replace(bin=b)], grower.members)) for b in range(3)
        ]
        assert qualities[test.bin] == max(qualities)


@pytest.mark.parametrize(
    ("pair", "text"),
    [((1.9, 3.1), "2.5"), ((-3, 3.1), "0"), ((1e9, 1e9 + 1), "1000000000.5"), ((1, 1 + 2e-16), "1")],
)
def test_thresholds_are_round_but_exact(pair, text):
    assert learn_rules(np.array(pair)[:, None], [0, 1], ["x"])[0].premise == f"x <= {text}"
