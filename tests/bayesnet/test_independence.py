import numpy as np
import pytest
from hypothesis import given

from logmark import InputError
from logmark.bayesnet import BayesianNetwork
from tests.bayesnet.samples import TRUTH, seeds
from tests.oracles import bayesnet as oracle


@given(seeds)
def test_d_separation_is_separation_in_the_moral_graph(seed):
    net, rng = oracle.random_network(seed, 9, density=0.25), np.random.default_rng(seed)
    for _ in range(20):
        first, second, observed, _ = np.split(rng.permutation(net.nodes), rng.integers([1, 1, 0], 4).cumsum())
        assert net.d_separated(first, second, observed) == oracle.d_separated(
            net.arcs, first, second, observed
        )


@given(seeds)
def test_a_blanket_is_the_least_set_that_separates(seed):
    net = oracle.random_network(seed, 8, density=0.25)
    others = set(net.nodes) - {"v0"}
    needed = [n for n in net.nodes[1:] if not oracle.d_separated(net.arcs, ["v0"], [n], others - {n})]
    assert net.markov_blanket("v0") == needed


def test_alarm_as_pyagrum_has_it(data):
    gum, path = pytest.importorskip("pyagrum"), data / "networks" / "alarm.bif"
    net, peer, rng = BayesianNetwork.read(path), gum.loadBN(str(path)), np.random.default_rng(0)
    for name in net.nodes:
        assert {*net.markov_blanket(name), name} == {
            peer.variable(node).name() for node in gum.MarkovBlanket(peer, name).nodes()
        }
    for size in rng.integers(2, 12, 300):
        first, second, *observed = rng.permutation(net.nodes)[:size].tolist()
        assert net.d_separated(first, second, observed) == peer.isIndependent(first, second, observed)


def test_no_tables_are_needed_and_bad_questions_are_named():
    net = BayesianNetwork(TRUTH)
    assert net.d_separated("a", "b")
    assert not net.d_separated("a", "b", given="e")
    assert not net.d_separated(["a", "a"], "b", iter(["e", "e"]))
    assert not net.d_separated("a", "b", ["e", "e"])
    net.markov_blanket("a").clear()  # the caller's own list
    assert net.markov_blanket("a")
    for question, message in (
        (("a", "z"), "Unknown node 'z'"),
        (("a", "b", "a"), "share 'a'"),
        (("a", "a"), "share 'a'"),
        (("a", "b", ["z"]), "Unknown node 'z'"),
        (([], "a"), "side"),
    ):
        with pytest.raises(InputError, match=message):
            net.d_separated(*question)


def test_a_long_chain_whose_nodes_are_numbers():
    net = BayesianNetwork([(node, node + 1) for node in range(600)])
    assert not net.d_separated(255, 512, [0, 600])
    assert net.d_separated("255", "512", ["511"])
    assert net.markov_blanket(256) == ["255", "257"]
