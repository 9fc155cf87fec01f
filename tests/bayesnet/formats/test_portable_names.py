import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from logmark.bayesnet import BayesianNetwork
from logmark.bayesnet.formats.portable_names import IDENTIFIER, portable

pytestmark = pytest.mark.filterwarnings("ignore:BIF has no room")
# The forms in which bnlearn 5.1 writes the levels of `discretize` and `cut`, and older versions wrote them.
BNLEARN = ["[-2.2_-0.1]", "_-0.1_0.5]", "_0_ Inf]", "very low", "a|b; c", "(0.5,1.9]"]


def awkward():
    rng = np.random.default_rng(0)
    columns = {
        "x": rng.normal(size=90) * 1e22,
        "wind speed": rng.normal(size=90),
        "table": ["default", "a b", "a_b"] * 30,
        "1": ["서울", "부산", "café"] * 30,
        "lone": ["same"] * 90,
        "é;": ["//", '"', ""] * 30,
        "n": [-1, 0, 1] * 30,
    }
    arcs = [("x", "n"), ("lone", "n"), ("table", "n"), ("1", "lone"), ("wind speed", "é;")]
    return BayesianNetwork(arcs).fit(columns)


def test_names_and_tables_come_back(tmp_path):
    net = awkward()
    net.write(tmp_path / "net.bif")
    back = BayesianNetwork.read(tmp_path / "net.bif")
    assert back.states == {name: list(map(str, own)) for name, own in net.states.items()}
    assert dict(back.parents) == dict(net.parents)
    for name, table in net.tables.items():
        assert_array_equal(back.tables[name], table)


def test_pyagrum_opens_any_names(tmp_path):
    gum, net = pytest.importorskip("pyagrum"), awkward()
    net.write(tmp_path / "net.bif")
    engine = gum.LazyPropagation(peer := gum.loadBN(str(tmp_path / "net.bif")))
    assert peer.variable("wind_speed").labels()[0].startswith("lt_-")
    for node, posterior in enumerate(net.query().values()):
        assert_allclose(
            engine.posterior(node).toarray()[: len(posterior)], list(posterior.values()), atol=1e-6
        )


def test_a_file_that_was_edited_keeps_its_own_names(tmp_path):
    path = tmp_path / "net.bif"
    BayesianNetwork([], {"A": ["<1", ">1"]}, {"A": [0.5, 0.5]}).write(path)
    path.write_text(path.read_text().replace("[ 2 ] {", "[ 3 ] { new,").replace("table", "table 0,"))
    assert BayesianNetwork.read(path).states == {"A": ["new", "lt_1", "gt_1"]}


@given(st.lists(st.text("a1e_ <=é-", max_size=3), unique=True))
def test_portable_names_are_distinct_identifiers(names):
    spelled = portable(names)
    assert len(set(spelled)) == len(names)
    assert all(map(IDENTIFIER.fullmatch, spelled))
    assert portable(spelled) == spelled


@pytest.mark.parametrize("states", [BNLEARN[:2], BNLEARN[:5], BNLEARN])
def test_bnlearns_bare_states(tmp_path, states):
    rows = "".join(f"  ({state}, {state}) 0.25, 0.75;\n" for state in states)
    declared = f"{{\n  type discrete [ {len(states)} ] {{ {', '.join(states)} }};\n}}\n"
    roots = "".join(
        f"variable {name} {declared}probability ( {name} ) {{\n  table 1{', 0' * (len(states) - 1)};\n}}\n"
        for name in "AB"
    )
    (tmp_path / "net.bif").write_text(
        f"network unknown {{\n}}\n{roots}variable C {{\n  type discrete [ 2 ] {{ a, b }};\n}}\n"
        f"probability ( C | A, B ) {{\n  default 0.5, 0.5;\n{rows}}}\n"
    )
    net = BayesianNetwork.read(tmp_path / "net.bif")
    assert net.states["A"] == net.states["B"] == states
    assert_array_equal(net.tables["C"][..., 0], 0.5 - np.eye(len(states)) / 4)
