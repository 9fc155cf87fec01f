"""`logmark find` without labels: what it finds, when it keeps quiet, and how long it takes."""

import sys
import tempfile
from collections import defaultdict
from datetime import timedelta
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from joblib import Parallel, delayed
from scipy.signal import find_peaks

import logmark
from benchmarks import usual_way
from benchmarks.harness import Result, run_process, timed
from benchmarks.prophet_peer import prophet
from benchmarks.ranker.examples import FALSE, average_precision, public_timelines
from benchmarks.ranker.training import figures, gather, held_out_figures
from benchmarks.simulated import NOISES, START, planted, wide_log
from benchmarks.workspace import ROOT
from logmark.landmarks.ranking.ranker import default_ranker
from logmark.logs import Timeline, simulate_phone

TITLE = "Finding landmarks"
SEEDS = range(100, 120)
PEERS = usual_way.METHODS | {"Prophet": prophet}
FIND = (sys.executable, "-m", "logmark", "find")


def known_events() -> Result:
    examples, peers = _examples(), defaultdict(list)
    timelines = [timeline for _, timeline, _ in public_timelines()]
    scored = Parallel(n_jobs=-1)(delayed(_peer_scores)(_as_frame(timeline)) for timeline in timelines)
    for timeline, example, scores in zip(timelines, examples.public, scored, strict=True):
        ranked = [_peaks(own, timeline, example.reach) for own in scores]
        peers[example.group].append(
            [average_precision(example.events_at(own), len(example.events)) for own in ranked]
        )
    fitted, held_out = figures(examples.public, default_ranker()), held_out_figures(examples)
    table = {name: [*fitted[name], *held_out[name], *np.mean(own, axis=0)] for name, own in peers.items()}
    table["**mean**"] = np.mean(list(table.values()), axis=0)
    return Result(
        "Known events in real logs",
        "An episode finds an event if its peak lies in it. AP is the average precision of a log's first 200 "
        "episodes, and F1 is that of the landmarks listed unasked. The ranker was fitted on these sets. "
        "Under 'held out' it was fitted again without the set, or any of the same source. The detectors and "
        "their settings were designed with all the sets in view, so expect less on other logs. "
        "Each peer's episodes are the most prominent peaks of its score. Prophet is fitted with its defaults "
        "to each numeric channel, and scores the residuals. [Data sets](../data.md) has the sets' sources.",
        ["set", "AP", "F1", "held out: AP", "F1", *(f"{name}: AP" for name in PEERS)],
        [
            [name, *(f"{value:.2f}" if name in peers else f"{value:.3f}" for value in own)]
            for name, own in table.items()
        ],
    )


_examples = cache(gather)


def _peer_scores(log: pd.DataFrame) -> list[pd.Series]:
    return [method(log) for method in PEERS.values()]


def _as_frame(timeline: Timeline) -> pd.DataFrame:
    columns = {
        channel.name: pd.Categorical(values) if channel.levels else values
        for channel, values in zip(timeline.channels, timeline.values, strict=True)
    }
    return pd.DataFrame(columns, pd.DatetimeIndex(timeline.clock.astype("M8[us]")))[timeline.observed]


def _peaks(scores: pd.Series, timeline: Timeline, reach: int) -> np.ndarray:
    """The steps of a score's most prominent peaks."""
    peaks, found = find_peaks(scores.to_numpy(), distance=3 * reach, prominence=0)
    return np.flatnonzero(timeline.observed)[peaks[np.argsort(-found["prominences"], kind="stable")]]


def plain_events() -> Result:
    found = defaultdict(list)
    for each in _examples().planted:
        listed = [own for own in each.ranked(default_ranker()) if own.stands_out]
        kind, _, background = each.group.partition(" in ")
        if background not in ("simulated", "a phone"):
            found[kind].append(
                [len(set(each.events_matching(listed)) - {FALSE}) / len(each.events), len(listed)]
            )
    return Result(
        "Plain events planted in real logs",
        "Simulated events, each alone in a few weeks of a real log. One is found if a landmark listed "
        "unasked overlaps it by 0.4 of their union. The ranker was fitted on these too.",
        ["event", "logs", "found", "landmarks listed, median"],
        [
            [
                kind.replace("_", " "),
                len(own),
                *(
                    float(f(part))
                    for f, part in zip((np.mean, np.median), zip(*own, strict=True), strict=True)
                ),
            ]
            for kind, own in found.items()
        ],
    )


def simulated() -> Result:
    rows = []
    for noise in NOISES:
        quiet = [_quiet(wide_log(days * 288, noise=noise, seed=s) for s in SEEDS) for days in (30, 365)]
        hits = 0
        for seed in SEEDS:
            start = START + timedelta(minutes=5 * int(np.random.default_rng(seed).integers(300, 364 * 288)))
            hits += _first_is(
                planted(wide_log(365 * 288, noise=noise, seed=seed), start, column=f"c{seed % 6}"), start
            )
        rows.append([f"six channels, {noise} noise", *quiet, hits])
    phones = (simulate_phone(365, landmarks=["new place"], gaps=0, random_state=seed) for seed in SEEDS)
    quiet = [
        _quiet(simulate_phone(d, landmarks=(), gaps=0, random_state=s)[0] for s in SEEDS) for d in (30, 365)
    ]
    rows.append(["phone", *quiet, sum(_first_is(log, events["start"][0]) for log, events in phones)])
    return Result(
        "Simulated logs",
        "Seeds out of twenty, with steps of five minutes and no options. The planted landmark is three hours "
        "at six deviations in one channel of a year, or for the phone an evening at a new place. It must "
        "come first, with its start and end right to half an hour. The noise is normal, first-order "
        "autoregressive at 0.9, Poisson, Student's t with three degrees of freedom, or log-normal.",
        ["log", "a month: no landmark (mean listed)", "a year", "planted landmark first"],
        rows,
    )


def _quiet(logs) -> str:
    counts = [logmark.find(log).count for log in logs]
    return f"{counts.count(0)} ({np.mean(counts):.2f})"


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


def people() -> Result:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        log, out = Path(scratch, "log.csv"), Path(scratch, "out")
        for count in 100, 1000:
            frame = pl.concat(
                wide_log(21 * 24, 3600, 4, seed=seed).with_columns(person=pl.lit(f"p{seed}"))
                for seed in range(count)
            )
            frame.write_csv(log, datetime_format="%Y-%m-%d %H:%M:%S")
            logmark.find(frame.head(1000), by="person")
            seconds = [timed(partial(logmark.find, frame, by="person", n_jobs=n), 1)[0] for n in (1, -1)]
            seconds.append(
                min(run_process([*FIND, log, "--by", "person", "--out", out])[0] for _ in range(2))
            )
            rows.append([count, *(1000 * each / count for each in seconds)])
    return Result(
        "Many people",
        "Milliseconds of wall time for each person under `--by`, with three weeks of hourly steps in four "
        "simulated channels. The command's time includes starting, reading a CSV and writing all its files.",
        ["people", "from a frame", "with `n_jobs=-1`", "the command"],
        rows,
    )


BENCHMARKS = [known_events, plain_events, simulated, command, frames, people]
