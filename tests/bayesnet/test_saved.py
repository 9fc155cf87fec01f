import datetime

import pandas as pd
from numpy.testing import assert_array_equal

import logmark
from logmark._core.persistence.migrations import migration_from
from logmark._core.persistence.registry import Record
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


def test_a_format_1_mapping_of_priors_keeps_its_default():
    fields = {"prior": {"B": 0}, "nodes": ["A", "B"], "open": True}
    assert migration_from(1)(Record("bayesnet.BayesianNetwork", fields)).fields["prior"] == {"A": 1, "B": 0}
