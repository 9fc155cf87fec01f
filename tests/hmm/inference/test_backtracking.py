import numpy as np
from numpy.testing import assert_allclose

from tests.hmm.models import gaussian
from tests.oracles import hmm as oracle


def test_posterior_paths_follow_the_joint_distribution():
    transitions = np.array([[0.5, 0.5, 0], [0, 0.2, 0.8], [0.6, 0.1, 0.3]])
    model, X = gaussian([0, 1, 2], transitions, [0.3, 0.3, 0.4]), np.array([0.2, 1.5, 0.7])
    joint = np.exp(oracle.all_paths(model.startprob_, transitions, -((X[:, None] - [0, 1, 2]) ** 2) / 2)[1])
    paths = model.sample_posterior(np.tile(X, 50), 400, [3] * 50, random_state=0).reshape(-1, 3)
    shares = np.bincount(paths @ [9, 3, 1], minlength=27) / len(paths)
    assert_allclose(shares, joint / joint.sum(), atol=0.012)
    assert not shares[joint == 0].any()
