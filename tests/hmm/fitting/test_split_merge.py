import numpy as np

from logmark import hmm
from tests.hmm.models import quiet


@quiet
def test_a_state_that_covers_two_clusters_is_split():
    """Among columns of noise, k-means seldom finds all eight clusters."""
    rng = np.random.default_rng(0)
    states = rng.integers(8, size=2000)
    X = rng.normal(size=(2000, 6)) + np.outer(6 * states, np.eye(6)[0])
    for seed in range(5):
        assert np.mean(hmm.GaussianHMM(8, random_state=seed).fit(X).predict(X) == states) > 0.99
