import numpy as np
import pytest

from logmark._core.persistence.migrations.format1_online import UPGRADES
from logmark._core.persistence.registry import Record


@pytest.mark.parametrize(
    ("levels", "pair"),
    [
        (["true", "false", "(missing)"], ("false", "true")),
        (["TRUE", "é"], ("FALSE", "TRUE")),
        (["0", "17", "1"], ("0", "1")),
        (["17", "0", "1"], None),
        (["true", "TRUE"], None),
        (["true", "0"], None),
    ],
)
def test_format_1_gains_a_pair_only_where_no_two_levels_would_merge(levels, pair):
    names = ["(slope)", *levels]
    weights = {
        "column_names": ["x", "a"],
        "columns": np.array([0] + [1] * len(levels)),
        "levels": np.frombuffer("".join(names).encode(), np.uint8),
        "level_lengths": np.array(list(map(len, names))),
    }
    state = Record(
        "online.Engine", {"weights": Record("", weights), "schema": Record("", {}), "bias_prior_means": [0]}
    )
    booleans = UPGRADES["online.Engine"](state).fields["registry"].fields["booleans"]
    assert booleans == ({"a": pair} if pair else {})
