import os
import re

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks.workspace import ROOT
from logmark import InputError, hmm
from tests.hmm.models import gaussian

pytest.importorskip("distributed")


def make_part():
    def part(seed):
        """Nested, so that workers need not import the tests. Only part 3 has the symbol "rare"."""
        rng = np.random.default_rng(seed)
        states = np.repeat(rng.integers(2, size=30), 10)
        words = np.array(["low", "rare" if seed == 3 else "high"])[states]
        return pl.DataFrame({"x": rng.normal(4 * states), "word": words, "day": np.arange(300) // 100})

    return part


def test_a_fit_on_workers_gives_the_local_model(cluster):
    frames = [make_part()(seed) for seed in range(4)]
    joined = pl.concat([frame.with_columns(pl.col("day") + 3 * i) for i, frame in enumerate(frames)])
    local = hmm.MixedHMM(2, by="day", n_init=2, tol=1e-8, random_state=0).fit(joined)
    remote = hmm.MixedHMM(2, by="day", n_init=2, tol=1e-8, random_state=0).fit(
        cluster.map(make_part(), range(4))
    )
    assert remote.emissions_["word"].symbols == ["high", "low", "rare"]
    assert remote.score(joined) == pytest.approx(local.score(joined), abs=1e-6)
    assert_array_equal(remote.predict(joined), local.predict(joined))


def test_the_extensions_on_workers_give_the_local_model(cluster):
    make = make_part()

    def part(seed):
        return make(seed).with_columns(weight=seed, shift=pl.Series(["early", f"late {seed % 2}"] * 150))

    arguments = {"by": "day", "covariates": ["shift"], "min_stay": 3, "n_init": 2, "tol": 1e-7}
    local, remote = (hmm.MixedHMM(2, {"x": "student_t"}, random_state=0, **arguments) for _ in range(2))
    joined = pl.concat([part(seed).with_columns(pl.col("day") + 3 * seed) for seed in range(4)])
    for call in "fit", "partial_fit":
        getattr(local, call)(joined, sample_weight="weight")
        getattr(remote, call)(cluster.map(part, range(4)), sample_weight="weight")
        assert_allclose(remote.transition_coefs_, local.transition_coefs_, atol=1e-3)
        assert remote.score(joined[300:]) == pytest.approx(local.score(joined[300:]), abs=1e-3)


def test_the_example_in_the_manual(cluster, tmp_path):
    (code,) = re.findall(
        r"^```py\n(.*?)^```", (ROOT / "docs" / "hmm.md").read_text(), re.DOTALL | re.MULTILINE
    )
    code, addresses = re.subn(r"tcp://[\w:.]+", cluster.scheduler.address, code)
    assert addresses == 1
    rng, paths = np.random.default_rng(0), [str(tmp_path / f"{i}.parquet") for i in range(3)]
    for i, path in enumerate(paths):
        load = rng.normal(np.repeat(10 * rng.integers(4, size=40), 10))
        pl.DataFrame({"machine": 2 * i + np.arange(400) // 200, "load": load}).write_parquet(path)
    names = {"paths": paths}
    exec(code, names)
    assert_allclose(names["model"].means_.ravel(), [0, 10, 20, 30], atol=0.3)
    assert names["model"].feature_names_in_.tolist() == ["load"]


def test_an_error_on_a_worker_reaches_the_caller(cluster):
    with pytest.raises(InputError, match="infinity"):
        hmm.GaussianHMM(2).fit([cluster.submit(np.full, (5, 1), np.inf)])


def test_a_fit_survives_a_killed_worker(cluster):
    part, killed = make_part(), []
    futures = cluster.map(lambda seed: (part(seed).select("x").to_numpy(), [100, 200]), range(4))

    def kill(done, total):
        if done == 2:
            holder = cluster.who_has(futures[:1])[futures[0].key][0]
            killed.append(cluster.run(os.getpid, workers=[holder])[holder])
            os.kill(killed[0], 9)

    remote = gaussian([1, 2], n_iter=5, tol=-np.inf, progress=kill).fit(futures)
    X = np.vstack([part(seed).select("x").to_numpy() for seed in range(4)])
    local = gaussian([1, 2], n_iter=5, tol=-np.inf).fit(X, [100, 200] * 4)
    cluster.wait_for_workers(2, timeout=60)
    assert killed
    assert_allclose(remote.monitor_.history, local.monitor_.history, rtol=1e-12)
    assert_allclose(remote.means_, local.means_, rtol=1e-10)
