import threading

import numpy as np
import pandas as pd
import polars as pl
import pytest

from logmark import InputError, LimitError
from logmark._core.parallel import map_ordered
from logmark.bayesnet import (
    arc_strength,
    learn_structure,
    structural_distance,
)
from logmark.bayesnet.structure import structure_learner as structure
from tests.bayesnet.samples import TRUTH, chain
from tests.oracles import bayesnet as oracle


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


def test_arc_strength():
    found = arc_strength(chain(), 20, random_state=0, method="tabu")
    assert found.equals(arc_strength(chain(), 20, random_state=0, method="tabu", n_jobs=2))
    assert set(found.filter(pl.col("strength") > 0.9).select("parent", "child").rows()) == set(TRUTH)
    assert arc_strength(chain().select("d", "e"), 5).select("strength", "direction").rows() == [(1.0, 0.5)]
    assert arc_strength(chain().select("d", "e"), 5, tiers=["e", "d"]).rows() == [("e", "d", 1.0, 1.0)]
