import math
import threading
from collections import defaultdict
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from logmark import InputError, LimitError
from logmark._core.parallel import map_ordered
from logmark.bayesnet import (
    BayesianNetwork,
    arc_strength,
    learn_structure,
    structural_distance,
    structure_score,
)
from logmark.bayesnet.dag import compelled_arcs
from logmark.bayesnet.structure import structure_learner as structure
from logmark.bayesnet.structure import delta_scores as scores
from logmark.bayesnet.structure import local_search as search
from logmark.bayesnet.structure.structure_learner import METHODS
from logmark.bayesnet.structure.delta_scores import SCORES, Scorer, make_score
from tests.oracles import bayesnet as oracle

TRUTH = [("a", "c"), ("b", "c"), ("c", "d"), ("d", "e")]


@cache
def chain(rows=3000):
    noisy = [[0.9, 0.1], [0.15, 0.85]]
    either = [[0.95, 0.05], [0.3, 0.7], [0.3, 0.7], [0.05, 0.95]]
    tables = {"a": [0.6, 0.4], "b": [0.7, 0.3], "c": either, "d": noisy, "e": noisy, "f": [0.5, 0.5]}
    return BayesianNetwork(TRUTH, dict.fromkeys("fedcba", ("no", "yes")), tables).sample(rows, 0)


def test_k2_ignores_configurations_that_never_occur():
    frame = pl.DataFrame(
        [list(row) for row in ("000", "000", "001", "112", "112", "111")], ["A", "B", "Y"], orient="row"
    )
    others = structure_score(frame.drop("Y"), [])
    for arcs in [("A", "Y")], [("A", "Y"), ("B", "Y")]:
        assert structure_score(frame, arcs, score="k2") - others == pytest.approx(math.log(1 / 900))


@given(st.integers(0, 10**6), st.sampled_from(SCORES), st.integers(0, 3))
def test_one_pass_scores_every_neighbouring_family(seed, score, parents):
    rng = np.random.default_rng(seed)
    sizes = rng.permutation([2, 2, 3, 5, 9, 40])
    rows = int(rng.integers(60, 300))
    codes = np.array([rng.permutation(np.arange(rows) % size) for size in sizes], np.int16)
    columns, own = dict(enumerate(codes.tolist())), list(range(1, parents + 1))
    gains = Scorer(codes, sizes, make_score(score, rows, 4.0)).gains(0, own, np.arange(parents + 1, 6))
    base = oracle.family_score(columns, 0, own, score, 4.0)
    assert gains[0] == pytest.approx(base)
    for other in range(1, 6):
        gain = oracle.family_score(columns, 0, set(own) ^ {other}, score, 4.0) - base
        assert gains[other] == pytest.approx(gain, abs=1e-7) or (gains[other] == -np.inf and gain < 0)


@pytest.mark.parametrize("score", SCORES)
def test_large_counts_and_several_blocks_of_rows(score):
    frame = chain(40_000).select("a", "b", "c")
    columns, codes = frame.to_dict(as_series=False), frame.select(pl.all().to_physical()).to_numpy().T
    gains = Scorer(np.ascontiguousarray(codes, np.int16), np.full(3, 2), make_score(score, 40_000, 1)).gains(
        2, [0], np.array([1])
    )
    assert gains[2] + gains[1] == pytest.approx(oracle.family_score(columns, "c", "ab", score), abs=1e-6)
    assert structure_score(frame, TRUTH[:2], score) == pytest.approx(
        oracle.graph_score(columns, TRUTH[:2], score), abs=1e-6
    )


@pytest.mark.parametrize(("seed", "score"), list(enumerate(SCORES)))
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


def test_the_generating_structure_is_found_from_any_frame():
    frame = chain()
    codes = frame.select(pl.all().to_physical())
    forms = (
        frame,
        frame.cast(pl.String),
        pd.DataFrame(frame.to_dict(as_series=False)),
        codes,
        codes.cast(pl.UInt64),
        codes.cast(pl.Int128) + 7,
    )
    for form in forms:
        assert set(learn_structure(form, random_state=0)) == set(TRUTH)
    assert len(learn_structure(codes.to_numpy())) == 4


def test_missing_cells_add_no_arcs():
    rng = np.random.default_rng(1)  # not the seed of the rows, or the gaps would follow the values
    gappy = chain().select(pl.when(pl.Series(rng.random(3000) > 0.25)).then(c).alias(c.name) for c in chain())
    gappy = gappy.with_columns(empty=None)
    assert set(learn_structure(gappy, random_state=0)) == set(TRUTH)
    assert structure_score(gappy, TRUTH, "bic") == pytest.approx(
        structure_score(chain(), TRUTH, "bic"), rel=0.02
    )


@pytest.mark.parametrize("method", METHODS)
def test_constraints_hold(method):
    frame = chain()
    arcs = learn_structure(
        frame, method, required=[("f", "a")], forbidden=[("c", "d"), ("d", "c")], max_parents=1
    )
    assert ("f", "a") in arcs
    assert not {("c", "d"), ("d", "c")} & set(arcs)
    assert len({child for _, child in arcs}) == len(arcs) > 2
    tiered = learn_structure(frame, method, tiers=[["e"], ["d"], ["a", "b", "c"]])
    assert {("e", "d"), ("d", "c")} <= set(tiered)
    assert learn_structure(frame, method, max_parents=0) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"required": [("a", "b"), ("b", "a")]}, "cycle: . -> . -> ."),
        ({"required": [("a", "b")], "forbidden": [("a", "b")]}, "required, but forbidden"),
        ({"required": [("a", "b")], "tiers": ["b", "a"]}, "tiers"),
        ({"required": [("a", "b")], "max_parents": 0}, "max_parents"),
        ({"forbidden": [("a", "z")]}, "Unknown column 'z'"),
        ({"forbidden": ("a", "b")}, "pairs"),
        ({"tiers": [["a"], ["a"]]}, "two tiers"),
        ({"method": "best"}, "method"),
        ({"score": "mdl"}, "score"),
        ({"time_limit": 0}, "time_limit"),
        ({"bins": 1}, "bins"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        learn_structure(chain(), **options)


def test_bad_arcs_cannot_be_scored():
    with pytest.raises(InputError, match="lacks the columns 'z'"):
        structure_score(chain(), [("a", "z")])
    with pytest.raises(InputError, match="no rows"):
        structure_score(chain().clear(), [])


@pytest.mark.parametrize("score", SCORES)
def test_a_constant_column_gets_no_arcs(score):
    frame = chain().with_columns(same=pl.lit("x", pl.Enum(["x", "unused"])), one=1.5)
    assert not {"same", "one"} & {
        node for arc in learn_structure(frame, score=score, rounds=5) for node in arc
    }


@pytest.mark.parametrize("kind", [pl.String, pl.Int64])
def test_identifiers_are_refused(kind):
    with pytest.raises(LimitError, match="'id' has 50,000 distinct values"):
        learn_structure(
            pl.DataFrame({"id": pl.int_range(50_000, eager=True).cast(kind), "x": ["a", "b"] * 25_000})
        )


def test_columns_of_fifty_states():
    rng = np.random.default_rng(0)
    a, noise = rng.integers(0, 50, (2, 20_000))
    frame = {"a": a, "b": (a + noise % 3) % 50, "c": rng.integers(0, 50, 20_000), "d": a % 2}
    assert structural_distance(learn_structure(frame, rounds=5), [("a", "b"), ("a", "d")]) == 0


def test_threads_and_a_full_memo_change_nothing(monkeypatch):
    frame = oracle.random_network(1, 12, 0.3, 0.3).sample(1000, 0)
    expected = learn_structure(frame, random_state=3, rounds=3)
    monkeypatch.setattr(scores, "THREADED_FROM", 0)
    assert learn_structure(frame, random_state=3, rounds=3, n_jobs=2) == expected
    monkeypatch.setattr(search, "MEMO_BYTES", 1000)
    assert learn_structure(frame, random_state=3, rounds=3) == expected


def test_a_colony_on_a_sample_is_finished_on_all_rows(monkeypatch):
    monkeypatch.setattr(structure, "COLONY_ROWS", 20)
    assert set(learn_structure(chain(), random_state=0)) == set(TRUTH)


def test_progress_and_the_time_limit():
    calls = []
    learn_structure(chain(), rounds=3, progress=lambda *call: calls.append(call))
    assert calls == [(1, 4), (2, 4), (3, 4), (4, 4)]
    assert learn_structure(chain(), required=[("a", "f")], time_limit=1e-9) == [("a", "f")]
    assert oracle.is_acyclic(learn_structure(chain(), rounds=10**9, time_limit=0.1))


def test_threads_stop_when_their_caller_does():
    def search(rounds):
        if not rounds:
            started.wait()
            raise KeyboardInterrupt
        return learn_structure(chain(), rounds=rounds, time_limit=20, progress=tick)

    def tick(done, total):
        started.set()
        ends.append(done == total)

    started, ends = threading.Event(), []
    with pytest.raises(KeyboardInterrupt):
        list(map_ordered(search, [0, 10**9], 2))
    assert ends
    assert not any(ends)


def test_compelled_arcs_are_those_that_a_whole_class_shares():
    classes = defaultdict(list)
    for arcs in oracle.all_graphs("abcd"):
        classes[oracle.equivalence_class(arcs)].append(arcs)
    assert len(classes) == 185
    for graphs in classes.values():
        shared = set.intersection(*map(set, graphs))
        assert all(compelled_arcs(arcs) == shared for arcs in graphs)


def test_structural_distance():
    line = [("a", "b"), ("b", "c")]
    assert structural_distance(line, BayesianNetwork([("b", "a"), ("b", "c")])) == 0
    assert structural_distance(line, [("a", "b"), ("c", "b")]) == 2
    assert structural_distance(line, line[:1]) == 1


def test_arc_strength():
    found = arc_strength(chain(), 20, random_state=0, method="tabu")
    assert found.equals(arc_strength(chain(), 20, random_state=0, method="tabu", n_jobs=2))
    assert set(found.filter(pl.col("strength") > 0.9).select("parent", "child").rows()) == set(TRUTH)
    assert arc_strength(chain().select("d", "e"), 5).select("strength", "direction").rows() == [(1.0, 0.5)]
    assert arc_strength(chain().select("d", "e"), 5, tiers=["e", "d"]).rows() == [("e", "d", 1.0, 1.0)]
