"""`find` on one machine and on a cluster of local workers."""

import os
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import polars as pl

import logmark
from benchmarks.harness import Result, timed
from logmark.logs import simulate_phone

TITLE = "On a cluster"
SIZES = [(4, 7, 300), (16, 28, 300), (4, 120, 60)]  # people, days, seconds between rows


def _files(folder: Path, people: int, days: int, seconds: int) -> list[Path]:
    paths = [folder / f"person {at}.csv" for at in range(people)]
    for seed, path in enumerate(paths):
        log, _ = simulate_phone(days, step_seconds=seconds, random_state=seed)
        log.with_columns(person=pl.lit(path.stem)).write_csv(path)
    return paths


def _costs(paths: list[Path], client: object) -> tuple[float, float, object]:
    """Wall seconds, this process's processor seconds, and the findings."""
    start = time.process_time()
    seconds, findings = timed(lambda: logmark.find(paths, by="person", scheduler=client), 1e-9)
    return seconds, time.process_time() - start, findings


def against_one_machine() -> Result:
    import distributed

    workers, rows = min(4, max(2, os.cpu_count() or 1)), []
    ports = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with (
        patch.dict(os.environ),  # Dask sets variables here that would slow later benchmarks' processes
        tempfile.TemporaryDirectory() as folder,
        distributed.LocalCluster(n_workers=workers, threads_per_worker=1, host="127.0.0.1", **ports) as local,
        distributed.Client(local) as client,
    ):
        warm_up = _files(Path(folder), 2 * workers, 7, 300)
        for scheduler in None, client:
            _costs(warm_up, scheduler)
        for people, days, seconds in SIZES:
            paths = _files(Path(folder), people, days, seconds)
            alone, own, expected = _costs(paths, None)
            before = sum(client.run(time.process_time).values())
            shared, left, found = _costs(paths, client)
            total = left + sum(client.run(time.process_time).values()) - before
            assert found.landmarks.equals(expected.landmarks)
            assert found.scores.equals(expected.scores)
            rows.append([people, len(found.scores), alone, shared, alone / shared, total / own, left / own])
    return Result(
        "One machine against a cluster",
        "`find(files, by=...)` on simulated phone logs, one CSV file a person, warm, with the results "
        f"checked equal. The cluster is {workers} one-thread workers and a scheduler on the same machine, "
        "so it has no more cores than the run without it. The last two columns are processor time as a "
        "share of one machine's: all of it, and what stays with the caller and the scheduler.",
        ["people", "rows", "one machine (s)", "cluster (s)", "speed-up", "all work", "work that stays"],
        rows,
    )


BENCHMARKS = [against_one_machine]
