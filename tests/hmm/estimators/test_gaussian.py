import numpy as np
import pytest
from numpy.testing import assert_array_equal

from logmark import InputError, hmm
from tests.hmm.models import COVARIANCES, given, two


@pytest.mark.parametrize("kind", ["spherical", "diag", "tied"])
def test_an_edit_of_covariances_is_never_lost(kind):
    model = hmm.GaussianHMM(2, kind, random_state=0).fit(two(2)[0])
    before = model.covars_
    with pytest.raises(ValueError, match="read-only"):
        model.covars_[0] *= 2
    model.covars_ = 2 * before
    assert_array_equal(model.covars_, 2 * before)


@pytest.mark.parametrize("kind", COVARIANCES)
@pytest.mark.parametrize("columns", [1, 2, 3])
def test_covariances_can_be_copied(kind, columns):
    X = two(columns)[0]
    a = hmm.GaussianHMM(2, kind, random_state=0).fit(X)
    b = given(hmm.GaussianHMM(2, kind), a.startprob_, a.transmat_, covars_=a.covars_, means_=a.means_)
    assert b.score(X) == a.score(X)
    for wrong in np.ones((3, 4, 5)), -a.covars_, []:
        with pytest.raises(InputError, match="covars_"):
            b.covars_ = wrong
    assert b.score(X) == a.score(X)
