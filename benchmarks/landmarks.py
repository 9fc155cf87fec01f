"""`logmark find` without labels: what it finds, when it keeps quiet, and how long it takes."""

import sys
import tempfile
from datetime import timedelta
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from sklearn.metrics import average_precision_score

import logmark
from benchmarks import usual_way
from benchmarks.harness import Result, run_process, timed
from benchmarks.simulated import NOISES, START, planted, wide_log
from benchmarks.workspace import DATA, ROOT
from logmark.logs import simulate_phone

TITLE = "Finding landmarks"
SETS = ("building", "taxi", "bike", "phone", "metrics")
SEEDS = range(100, 110)
FIND = (sys.executable, "-m", "logmark", "find")


def known_events() -> Result:
    figures = pd.DataFrame(
        {"set": name, **row}
        for name in SETS
        for path in sorted((DATA / "logs" / name).glob("*.csv.gz"))
        for row in _judge(path)
    )
    rows = []
    for method, own in figures.groupby("method", sort=False):
        precision = own.groupby("set").precision.mean()[list(SETS)]
        rows.append(
            [
                method,
                *(f"{p:.3f}" for p in [*precision, precision.mean()]),
                f"{own.found.sum()} of {own.events.sum()}",
            ]
        )
    return Result(
        "Known events in real logs",
        "Average precision of the per-step score, and the events that hold the peak of one of a log's first"
        " K episodes, K being its number of events. The baselines are smoothed over two hours. These logs "
        "also guided the defaults, so expect less on others. [Data sets](data.md) has their sources.",
        ["method", *SETS, "mean", "events found"],
        rows,
    )


def _judge(path: Path) -> list[dict]:
    def read(file: Path, *times: str) -> pd.DataFrame:
        table = pd.read_csv(file, parse_dates=list(times))
        return table if "user" in table else table.assign(user="")

    log = read(path, "time").sort_values(["user", "time"], ignore_index=True)
    events = read(path.with_name(path.name.replace(".csv.gz", ".events.csv")), "start", "end")
    step = log.time.diff().median()

    def within(table: pd.DataFrame, early: timedelta, ends: str) -> np.ndarray:
        pairs = zip(events.user, events.start - early, events.end, strict=True)
        return np.array(
            [(table.user == user) & table.time.between(start, end, ends) for user, start, end in pairs]
        )

    parts = [usual_way.scores(own.drop(columns="user").set_index("time")) for _, own in log.groupby("user")]
    results = {
        name: (score.to_numpy(), _peaks(log, score.to_numpy())) for name, score in pd.concat(parts).items()
    }
    findings = logmark.find(path, by="user" if log.user.any() else None, top=200)
    ours, peaks = (
        pd.DataFrame(frame.to_dict(as_series=False)) for frame in (findings.scores, findings.landmarks)
    )
    ours, peaks = (table if "user" in table else table.assign(user="") for table in (ours, peaks))
    steps = pd.merge_asof(
        log.sort_values("time").reset_index(), ours.sort_values("time"), on="time", by="user"
    )
    results["logmark"] = steps.sort_values("index").score.fillna(0).to_numpy(), peaks.assign(time=peaks.peak)
    truth = within(log, timedelta(0), "left").any(axis=0)
    return [
        {
            "method": method,
            "precision": average_precision_score(truth, score),
            "found": within(best.head(len(events)), step, "both").any(axis=1).sum(),
            "events": len(events),
        }
        for method, (score, best) in results.items()
    ]


def _peaks(log: pd.DataFrame, score: np.ndarray) -> pd.DataFrame:
    """The forty highest rows that are more than twelve hours apart."""
    left, best = log[["user", "time"]].iloc[np.argsort(-score, kind="stable")], []
    while len(left) and len(best) < 40:
        best.append(top := left.iloc[0])
        left = left[(left.user != top.user) | ((left.time - top.time).abs() > timedelta(hours=12))]
    return pd.DataFrame(best)


def simulated() -> Result:
    rows = []
    for noise in NOISES:
        quiet = [
            sum(not logmark.find(wide_log(days * 288, noise=noise, seed=s)).count for s in SEEDS)
            for days in (30, 365)
        ]
        hits = 0
        for seed in SEEDS:
            start = START + timedelta(minutes=5 * int(np.random.default_rng(seed).integers(300, 364 * 288)))
            hits += _first_is(
                planted(wide_log(365 * 288, noise=noise, seed=seed), start, column=f"c{seed % 6}"), start
            )
        rows.append([f"six channels, {noise} noise", *quiet, hits])
    phones = (simulate_phone(365, landmarks=["new place"], random_state=seed) for seed in SEEDS)
    quiet = [
        sum(not logmark.find(simulate_phone(d, landmarks=(), random_state=s)[0]).count for s in SEEDS)
        for d in (30, 365)
    ]
    rows.append(["phone", *quiet, sum(_first_is(log, events["start"][0]) for log, events in phones)])
    return Result(
        "Simulated logs",
        "Seeds out of ten, with steps of five minutes and no options. The planted landmark is three hours "
        "at six deviations in one channel of a year, or for the phone an evening at a new place. It must "
        "come first, with its start and end right to half an hour. The noise is normal, first-order "
        "autoregressive at 0.9, Poisson, Student's t with three degrees of freedom, or log-normal.",
        ["log", "a month: no landmark", "a year: no landmark", "planted landmark first"],
        rows,
    )


def _first_is(log: pl.DataFrame, start) -> bool:
    found = logmark.find(log).landmarks
    ends = (
        zip(found.head(1).select("start", "end").row(0), (start, start + timedelta(hours=3)), strict=True)
        if len(found)
        else ()
    )
    return bool(len(found)) and all(abs(got - wanted) <= timedelta(minutes=30) for got, wanted in ends)


def command() -> Result:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        log, out = Path(scratch, "log.csv"), Path(scratch, "out")
        demo = [*FIND, ROOT / "examples" / "airports.csv.gz", "--out", out]
        cold = run_process(demo, cold=True)
        rows.append(["the demo, empty compile cache", *cold, None, None, None])
        rows.append(["the demo", *min(run_process(demo) for _ in range(3)), None, None, None])
        for steps, seconds in (100, 3600), (10**6, 60), (10**6, 1), (10**7, 60):
            wide_log(steps, seconds, 20, seed=7).write_csv(log, datetime_format="%Y-%m-%d %H:%M:%S")
            ours = min(run_process([*FIND, log, "--out", out]) for _ in range(3 if steps <= 10**6 else 1))
            peer = [sys.executable, "-m", "benchmarks.usual_way", log, out / "peer.csv"]
            theirs = min(run_process(peer) for _ in range(2 if steps <= 10**6 else 1))
            rows.append([f"{steps:,} rows, steps of {seconds} s", *ours, *theirs, theirs[0] / ours[0]])
    return Result(
        "The whole command",
        "Wall time and peak memory of a fresh process, on a simulated CSV of 20 channels. logmark writes "
        "all its files. The peer is pandas with a seasonal z-score and IsolationForest, and writes only its"
        " 200 highest rows. The methods differ, so results are compared in the first table rather than "
        "checked equal.",
        ["log", "logmark, s", "MB", "peer, s", "MB", "ratio"],
        rows,
    )


def frames() -> Result:
    rows = []
    for steps, seconds in (100, 3600), (10_000, 900), (300_000, 60):
        frame = wide_log(steps, seconds, 8, "autocorrelated", seed=8)
        table = pd.DataFrame({name: frame[name].to_numpy() for name in frame.columns})
        logmark.find(frame)
        ours = [timed(partial(logmark.find, each), 1)[0] for each in (frame, table)]
        theirs = timed(partial(usual_way.scores, table.set_index("time")), 1)[0]
        rows.append([steps, *ours, theirs, theirs / max(ours)])
    return Result(
        "From a frame",
        "Seconds for `logmark.find` on eight simulated channels, warm, against the same peer.",
        ["rows", "Polars", "pandas", "peer", "ratio"],
        rows,
    )


BENCHMARKS = [known_events, simulated, command, frames]
