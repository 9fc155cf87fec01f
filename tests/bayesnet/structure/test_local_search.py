from functools import cache
from itertools import product

import pytest

from logmark.bayesnet import (
    learn_structure,
    structure_score,
)
from logmark.bayesnet.structure import delta_scores as scores
from logmark.bayesnet.structure import local_search as search
from logmark.bayesnet.structure.scores import score_names
from tests.bayesnet.samples import chain
from tests.oracles import bayesnet as oracle


@pytest.mark.parametrize(("seed", "score"), list(enumerate(score_names())))
def test_the_colony_finds_the_best_of_all_graphs(seed, score):
    frame = oracle.random_network(seed, 4, 0.3, 0.8).sample(400, 0)
    columns = frame.to_dict(as_series=False)
    family = cache(lambda child, parents: oracle.family_score(columns, child, parents, score))
    best = max(
        sum(family(name, tuple(a for a, b in arcs if b == name)) for name in columns)
        for arcs in oracle.all_graphs(columns)
    )
    assert oracle.graph_score(
        columns, learn_structure(frame, score=score, random_state=0), score
    ) == pytest.approx(best)


def test_algorithm_b_adds_the_best_arc_each_time():
    frame = chain(200).drop("f")
    assert set(learn_structure(frame, "b", "k2")) == set(
        oracle.algorithm_b(frame.to_dict(as_series=False), "k2")
    )


@pytest.mark.parametrize("method", ["hill_climb", "tabu", "aco"])
def test_no_single_move_improves_the_result(method):
    frame = oracle.random_network(2, 7, 0.3).sample(1000, 0)
    arcs = set(learn_structure(frame, method, random_state=0))
    toggled = [arcs ^ {arc} for arc in product(frame.columns, repeat=2)]
    reversed_ = [arcs - {arc} | {arc[::-1]} for arc in arcs]
    best = max(
        structure_score(frame, graph, "bic") for graph in toggled + reversed_ if oracle.is_acyclic(graph)
    )
    assert best <= structure_score(frame, arcs, "bic") + 1e-6


def test_threads_and_a_full_memo_change_nothing(monkeypatch):
    frame = oracle.random_network(1, 12, 0.3, 0.3).sample(1000, 0)
    expected = learn_structure(frame, random_state=3, rounds=3)
    monkeypatch.setattr(scores, "THREADED_FROM", 0)
    assert learn_structure(frame, random_state=3, rounds=3, n_jobs=2) == expected
    monkeypatch.setattr(search, "CACHE_BYTES", 1000)
    assert learn_structure(frame, random_state=3, rounds=3) == expected
