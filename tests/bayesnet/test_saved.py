import datetime

import pandas as pd
from numpy.testing import assert_array_equal

import logmark
from logmark.bayesnet import BayesianNetwork


def test_unusual_states_survive_a_model_file(tmp_path):
    frame = pd.DataFrame(
        {
            "cut": pd.cut([1, 7, 8], [0, 5, 10]),
            "day": [datetime.date(2024, 1, d) for d in (1, 2, 2)],
            "x": [0.5, 1.5, 2.5],
        }
    )
    net = BayesianNetwork([("cut", "day")]).fit(frame)
    logmark.save(net, tmp_path / "net")
    loaded = logmark.load(tmp_path / "net")
    assert loaded.states["cut"] == ["(0, 5]", "(5, 10]"]
    assert_array_equal(loaded.log_likelihood(frame), net.log_likelihood(frame))
    assert loaded.summary() == net.summary()
