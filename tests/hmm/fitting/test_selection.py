import numpy as np
import pytest

from logmark import hmm
from tests.hmm.models import gaussian


@pytest.mark.parametrize("criterion", ["bic", "held_out"])
def test_the_number_of_states_is_found(criterion):
    X = gaussian([0, 4, 8], 0.85 * np.eye(3) + 0.05, [1, 0, 0]).sample(800, random_state=0)[0]
    found = hmm.select_states(
        hmm.GaussianHMM(random_state=0, tol=0.01), X, candidates=range(1, 6), criterion=criterion
    )
    assert (found.n_components, list(found.scores)) == (3, [1, 2, 3, 4, 5])
    assert found.model.score(X) == hmm.GaussianHMM(3, random_state=0, tol=0.01).fit(X).score(X)
