"""Published networks, and agreement with pyAgrum."""

import gzip
import math

import polars as pl
import pytest
from numpy.testing import assert_allclose

from benchmarks.bayesnet.common import as_pandas
from logmark.bayesnet import BayesianNetwork, learn_structure, structural_distance, structure_score
from tests.oracles import bayesnet as oracle

# Nodes and arcs.
FILES = {
    "alarm.bif": (37, 46),
    "alarm_agrum.xmlbif": (37, 46),
    "alarm_plain.net": (37, 46),
    "andes.bif.gz": (223, 338),
    "asia.bif": (8, 8),
    "child.bif": (20, 25),
    "dog_javabayes.xmlbif": (5, 4),
    "hepar2.bif": (70, 123),
    "hugin_test1.net": (4, 4),
    "insurance.bif": (27, 52),
    "link.bif.gz": (724, 1125),
    "munin1.bif.gz": (186, 273),
    "sachs.bif": (11, 17),
}


@pytest.fixture(scope="module")
def gum():
    return pytest.importorskip("pyagrum")


def peer_posterior(gum, peer, target, evidence):
    engine = gum.LazyPropagation(peer)
    engine.setTargets({target})
    engine.setEvidence(evidence)
    return engine.posterior(target).toarray()


@pytest.mark.parametrize("name", FILES)
def test_every_file_loads(data, name):
    net = BayesianNetwork.read(data / "networks" / name)
    assert (len(net.nodes), len(net.arcs)) == FILES[name]
    assert all(sum(posterior.values()) == pytest.approx(1) for posterior in net.query().values())


@pytest.mark.parametrize("name", [name for name in FILES if name != "child.bif"])  # pyAgrum cannot read child
def test_marginals_are_pyagrums(data, gum, tmp_path, name):
    path, copy = data / "networks" / name, tmp_path / name.removesuffix(".gz").replace("xmlbif", "bifxml")
    copy.write_bytes(gzip.decompress(path.read_bytes()) if name.endswith(".gz") else path.read_bytes())
    net, peer = BayesianNetwork.read(path), gum.loadBN(str(copy))
    if name == "hugin_test1.net":  # pyAgrum leaves its rows of counts unscaled
        for node in net.nodes:
            peer.cpt(node).normalizeAsCPT()
    case = net.sample(1, 0).row(0, named=True)
    for evidence in {}, {node: case[node] for node in net.nodes[1::3]}:
        found = net.query(None, evidence)
        for node in net.nodes[:: 1 + len(net.nodes) // 40]:
            assert_allclose(list(found[node].values()), peer_posterior(gum, peer, node, evidence), atol=1e-6)


@pytest.mark.parametrize("ending", ["bif", "bifxml"])
def test_pyagrum_reads_what_is_written(gum, tmp_path, ending):
    net = oracle.random_network(11)
    net = BayesianNetwork(net.arcs, dict.fromkeys(net.nodes, 3)).fit(
        net.sample(50, 0).select(pl.all().to_physical() % 3)
    )
    net.write(tmp_path / f"net.{ending}")
    peer = gum.loadBN(str(tmp_path / f"net.{ending}"))
    for node in net.nodes[1:]:
        assert_allclose(
            list(net.query(node, {"v0": 1})[node].values()),
            peer_posterior(gum, peer, node, {"v0": "1"}),
            atol=1e-6,
        )


@pytest.mark.parametrize("score", ["K2", "BIC", "AIC"])
def test_scores_are_pyagrums(gum, tmp_path, score):
    net = oracle.random_network(11, zeros=0.3)
    frame = net.sample(500, 0)
    frame.write_csv(tmp_path / "rows.csv")
    learner = gum.BNLearner(str(tmp_path / "rows.csv"))
    getattr(learner, f"useScore{score}")()
    learner.useNoPrior()
    nats = math.log(2) * sum(learner.score(node, list(parents)) for node, parents in net.parents.items())
    if score == "AIC":  # pyAgrum charges a bit per parameter, not a nat
        nats -= (1 - math.log(2)) * BayesianNetwork(net.arcs).fit(frame.cast(pl.String)).n_parameters
    assert structure_score(frame, net.arcs, score.lower()) == pytest.approx(nats, rel=1e-6)


def test_bdeu_is_pybnesians():
    """pyAgrum's BDeu is off by up to a nat per family when the prior counts are small."""
    pybnesian = pytest.importorskip("pybnesian")
    net = oracle.random_network(11, zeros=0.3)
    frame = as_pandas(net.sample(500, 0))
    expected = pybnesian.BDe(frame, 3).score(pybnesian.DiscreteBN(net.nodes, net.arcs))
    assert structure_score(frame, net.arcs, "bdeu", equivalent_sample_size=3) == pytest.approx(expected)


def test_a_visitor_to_asia_with_dyspnoea(data):
    found = BayesianNetwork.read(data / "networks" / "asia.bif").query(None, {"asia": "yes", "dysp": "yes"})
    assert_allclose(
        [found[node]["yes"] for node in ("tub", "lung", "bronc")], [0.088, 0.0995, 0.811], atol=1e-3
    )


def test_the_default_learner_beats_the_generating_alarm(data):
    net = BayesianNetwork.read(data / "networks" / "alarm.bif")
    frame = net.sample(20_000, 1).select(sorted(net.nodes))
    arcs = learn_structure(frame, random_state=0)
    assert structure_score(frame, arcs, "bic") >= structure_score(frame, net.arcs, "bic")
    assert structural_distance(arcs, net) <= 12
