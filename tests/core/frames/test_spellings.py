import numpy as np
import pytest

from logmark._core.frames.spellings import (
    UNSEEN,
    CategoryIndex,
    boolean_pair,
    boolean_spellings,
    category_key,
)

TRUE = [True, np.True_, 1, 1.0, np.int8(1), "1", "true", "True", "TRUE"]


@pytest.mark.parametrize("known", TRUE)
def test_each_spelling_of_true_finds_any_other(known):
    index = CategoryIndex(["other", known])
    assert [index.find(value) for value in [*TRUE, False, 2]] == [1] * len(TRUE) + [UNSEEN] * 2


def test_an_equal_value_wins_and_a_shared_key_finds_nothing():
    index = CategoryIndex(["TRUE", "1", "007", "home", 7])
    assert [index.find(value) for value in ("TRUE", "1", True, "7", "Home")] == [0, 1, UNSEEN, 4, UNSEEN]


def test_a_pair_follows_the_style_of_its_value():
    pairs = [boolean_pair(value) for value in (True, "FALSE", "True", 0.0, "1")]
    assert pairs == [("false", "true"), ("FALSE", "TRUE"), ("False", "True"), ("0", "1"), ("0", "1")]
    assert {boolean_pair(value) for value in (2, "yes", None, np.nan)} == {None}


def test_the_table_of_spellings_agrees_with_the_key():
    spellings = boolean_spellings(("0", "1"))
    assert len(spellings) == 2**4 + 2**5 + 4
    assert all(category_key(value) == key for value, key in spellings.items())
