"""Entities that are shared among processes give what one process gives."""

import subprocess
import sys

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import logmark
from benchmarks.simulated import wide_log
from logmark.workflow import entity_batches as batches


def test_processes_give_the_same_findings(monkeypatch):
    monkeypatch.setattr(batches, "FEWEST_ENTITIES", 3)
    monkeypatch.setattr(batches, "BATCH", 2)
    log = pl.concat(
        wide_log(steps, 3600, 2, seed=seed).with_columns(person=pl.lit(f"p{seed}"))
        for seed, steps in enumerate([200, 300, 5, 250, 100])
    )
    alone, shared = (logmark.find(log, by="person", top=8, n_jobs=n_jobs) for n_jobs in (None, 2))
    assert_frame_equal(shared.landmarks, alone.landmarks)
    assert_frame_equal(shared.scores, alone.scores)
    assert shared.notes == alone.notes
    assert any("too little data" in note and "p2" in note for note in shared.notes)
    later = (logmark.find(log[50:], model=alone.model, top=8, n_jobs=n_jobs) for n_jobs in (None, 2))
    assert_frame_equal(*(each.landmarks for each in later))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no signal masks")
def test_ctrl_c_reaches_no_worker():
    script = """
import signal
from joblib import Parallel, delayed
from logmark.workflow.entity_batches import _interrupts_blocked

def blocked():
    return signal.SIGINT in signal.pthread_sigmask(signal.SIG_BLOCK, [])

with Parallel(2, return_as="generator") as pool:
    with _interrupts_blocked():
        results = pool(delayed(blocked)() for _ in range(4))
    print(blocked(), all(results))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["False", "True"]


def test_no_processes_is_refused():
    with pytest.raises(logmark.LogmarkError, match="n_jobs"):
        logmark.find(wide_log(50, 3600, 2), n_jobs=0)
