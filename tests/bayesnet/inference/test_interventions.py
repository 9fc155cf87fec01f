import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

from logmark import InputError
from logmark.bayesnet import BayesianNetwork
from tests.bayesnet.samples import EXACT, seeds, values, zeros
from tests.oracles import bayesnet as oracle


@given(seeds, zeros)
def test_do_is_the_truncated_factorisation(seed, share):
    net, rng = oracle.random_network(seed, zeros=share), np.random.default_rng(seed)
    for names in "v0 v1", "v2":
        do = {name: str(rng.choice(net.states[name])) for name in names.split()}
        cut = oracle.mutilated(net, do)
        evidence = {"v3": cut.sample(1, rng)["v3"][0], "v4": rng.random(len(net.states["v4"])).tolist()}
        for method in EXACT:
            for name, found in zip(
                net.nodes, values(net.query(None, evidence, do=do, method=method)), strict=True
            ):
                assert_allclose(found, oracle.posterior(cut, [name], evidence), atol=1e-12)
        joint = net.joint(["v5", "v6"], evidence, do=do)["probability"]
        assert_allclose(joint, oracle.posterior(cut, ["v5", "v6"], evidence).ravel(), atol=1e-12)


def test_an_effect_says_nothing_of_its_cause(copying):
    do = {"B": "yes"}
    assert copying.query("A", do)["A"]["yes"] == 1
    assert copying.query("A", do=do)["A"]["yes"] == 0.5
    assert copying.query("A", do=do, method="sampling", random_state=0)["A"]["yes"] == pytest.approx(
        0.5, abs=0.01
    )
    assert copying.most_probable({"A": "no"}, do=do) == {"C": "y"}
    assert copying.explain("C", {"A": "no"}, do=do)["node"].to_list() == ["A"]
    for evidence in None, {"C": "x"}:
        rows = copying.sample(2000, 0, evidence=evidence, do=do)
        assert set(rows["B"]) == {"yes"}
        assert (rows["A"] == "yes").mean() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    ("do", "message"),
    [
        ({"A": "no"}, "both observed and set"),
        ({"B": None}, "one value"),
        ({"B": {"no": 1}}, "one value"),
        ({"B": "maybe"}, "Unknown state"),
        ({"Z": "no"}, "Unknown node"),
        (["B"], "must map nodes"),
    ],
)
def test_bad_interventions(pair, do, message):
    with pytest.raises(InputError, match=message):
        pair.query("C", {"A": "no"}, do=do)


def test_alarm_as_pyagrums_do_calculus_has_it(data):
    gum, path = pytest.importorskip("pyagrum"), data / "networks" / "alarm.bif"
    net, model = BayesianNetwork.read(path), gum.CausalModel(peer := gum.loadBN(str(path)))
    assert peer.size() == 37
    for target, do, evidence in [
        ("BP", {"CO": "LOW"}, {}),
        ("SAO2", {"VENTLUNG": "HIGH"}, {}),
        ("HYPOVOLEMIA", {"STROKEVOLUME": "LOW"}, {}),
        ("BP", {"HR": "HIGH", "STROKEVOLUME": "NORMAL"}, {}),
        ("BP", {"CATECHOL": "HIGH"}, {"LVFAILURE": "TRUE"}),
    ]:
        impact = gum.causalImpact(
            model, on=target, doing=set(do), knowing=set(evidence), values=do | evidence
        )[1]
        assert_allclose(values(net.query(target, evidence, do=do))[0], impact.toarray(), atol=1e-6)
