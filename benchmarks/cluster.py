"""`find` on one machine and on a cluster of local workers."""

import os
import tempfile
import time
from pathlib import Path

import polars as pl

import logmark
from benchmarks.harness import Result, timed
from logmark.logs import simulate_phone

TITLE = "On a cluster"
SIZES = [(4, 7, 300), (24, 28, 300), (8, 120, 60)]  # people, days, seconds between rows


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
        tempfile.TemporaryDirectory() as folder,
        distributed.LocalCluster(n_workers=workers, threads_per_worker=1, host="127.0.0.1", **ports) as local,
        distributed.Client(local) as client,
    ):
        warm_up = _files(Path(folder), 2 * workers, 7, 300)
        for scheduler in None, client:
            _costs(warm_up, scheduler)
        for people, days, seconds in SIZES:
            paths = _files(Path(folder), people, days, seconds)
            (alone, own, expected), (shared, left, found) = _costs(paths, None), _costs(paths, client)
            assert found.landmarks.equals(expected.landmarks)
            assert (found.scores["score"] - expected.scores["score"]).abs().max() < 1e-4
            rows.append([people, len(found.scores), alone, shared, alone / shared, left / own])
    return Result(
        "One machine against a cluster",
        "`find(files, by=...)` on simulated phone logs, one CSV file a person, warm, with the results "
        f"checked equal. The cluster is {workers} one-thread workers and a scheduler on the same machine, "
        "so it has no more cores than the run without it. The last column is the share of the processor "
        "time that stays with the caller and the scheduler, which more machines do not shorten.",
        ["people", "rows", "one machine (s)", "cluster (s)", "speed-up", "share that stays"],
        rows,
    )


BENCHMARKS = [against_one_machine]
