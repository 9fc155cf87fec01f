import numpy as np
from numpy.testing import assert_allclose

from logmark._core.frames.columns import Column
from logmark.landmarks.network.attributes import AttributeGroup
from logmark.landmarks.network.subnetwork import fit_tables


def test_held_out_odds_are_those_of_tables_counted_without_the_fold():
    rng = np.random.default_rng(0)
    labels, folds = rng.random(400) < 0.3, np.arange(400) // 80
    columns = {name: Column(name, rng.integers(2, size=400) + labels) for name in "ab"}
    group, parents = AttributeGroup.find("g", list(columns.values()), set()), [[], [0], [0, 1]]
    codes, scored = np.vstack([group.encode(columns, 400, labels), folds.astype(np.int16)]), np.arange(80)
    odds = fit_tables(group, parents, codes, scored)[1]
    network = fit_tables(group, parents, codes[:, 80:].copy(), scored)[0].network(group)
    probabilities = network.predict_proba({"a": codes[1, :80], "b": codes[2, :80]}, group.node, codes=True)
    assert_allclose(odds, np.log(probabilities[:, 1] / probabilities[:, 0]))
