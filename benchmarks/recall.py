"""Teaching by a simulated user, and the speed of kinds, search and similar moments."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score

import logmark
from benchmarks.harness import Result, run_process, timed
from benchmarks.workspace import DATA, ROOT
from logmark.landmarks.search.index import write_episodes
from logmark.landmarks.similarity.clustering import cluster_moments

TITLE = "Teaching and searching"
JUDGED = 20


def _read(name):
    (path,) = (DATA / "logs" / name).glob("*.csv.gz")
    log = pl.read_csv(path, try_parse_dates=True, infer_schema_length=None)
    events = pl.read_csv(str(path).replace(".csv.gz", ".events.csv"), try_parse_dates=True)
    return log, events, "user" if "user" in log.columns else None


def _known(episodes, events):
    """Whether each episode overlaps a known event."""
    return np.array(
        [
            any(
                event.get("user") == row.get("user")
                and event["start"] < row["end"]
                and row["start"] < event["end"]
                for event in events.iter_rows(named=True)
            )
            for row in episodes.iter_rows(named=True)
        ]
    )


def _precisions(log, events, by, share=0.5, backwards=False):
    """Average precision before and after teaching: in the grown log, and in later data under the model."""
    cut = pl.col("time").quantile(share, "lower")
    cuts = log.group_by(by).agg(cut=cut) if by else log.select(cut=cut)

    def part(table, column, judged):
        table = table.join(cuts, by, maintain_order="left") if by else table.join(cuts, how="cross")
        return table.filter((pl.col(column) < pl.col("cut")) == (judged != backwards)).drop("cut")

    def precision(findings):
        episodes = part(logmark.search(findings), "start", False)
        return average_precision_score(_known(episodes, events), episodes["score"])

    seen, rest = part(log, "time", True), part(log, "time", False)
    first = logmark.find(seen, by=by, top=JUDGED)
    verdicts = first.landmarks.with_columns(
        verdict=np.where(_known(first.landmarks, events), "keep", "dismiss")
    )
    taught = logmark.find(seen, by=by, top=JUDGED, feedback=verdicts).model
    return (
        [precision(logmark.find(log, by=by, feedback=feedback)) for feedback in (None, verdicts)],
        [precision(logmark.find(rest, by=by, model=model)) for model in (first.model, taught)],
    )


def teaching():
    rows, changes = [], []
    for name in ("building", "bike", "phone"):
        log = _read(name)
        grown, later = _precisions(*log)
        splits = [(0.4, False), (0.6, False), (0.4, True), (0.5, True), (0.6, True)]
        others = [after / before - 1 for split in splits for before, after in _precisions(*log, *split)]
        changes.append([grown[1] / grown[0] - 1, later[1] / later[0] - 1, np.mean(others), min(others)])
        shown = [f"{change:+.0%}" for change in changes[-1]]
        rows.append([name, *grown, shown[0], *later, *shown[1:]])
    mean = [f"{change:+.0%}" for change in np.mean(changes, axis=0)]
    return Result(
        "A simulated user",
        f"The user sees the top {JUDGED} of the first half of a log (of each person's, on the phone), keeps "
        "those that overlap a known event and dismisses the rest. The figure is average precision over the "
        "second half's episodes, first when the whole log is run again with `--feedback`, then when the "
        "taught model is applied to the second half alone. With about ten known episodes in a half, one "
        "changing places moves it by several percent, so the last columns give both ways on five other "
        "splits: at 40% and 60%, and from the later part to the earlier. The features and the prior were "
        "chosen on these logs.",
        [
            "log",
            "whole log",
            "taught",
            "change",
            "later data",
            "taught",
            "change",
            "other splits, mean",
            "worst",
        ],
        [*rows, ["mean", None, None, mean[0], None, None, mean[1], mean[2], None]],
    )


def _repeated(findings, size):
    """Findings with many more moments: the given ones again and again, each time a little changed."""
    rng, moments = np.random.default_rng(0), []
    for rank in range(1, size + 1):
        moment = findings.moments[(rank - 1) * len(findings.moments) // size]
        noisy = np.array(list(moment.signature.values())) + rng.normal(size=len(moment.signature))
        moments.append(
            replace(moment, rank=rank, signature=dict(zip(moment.signature, noisy.tolist(), strict=True)))
        )
    return replace(findings, moments=moments, count=size // 4)


def speed():
    airports, rows = logmark.find(ROOT / "examples" / "airports.csv.gz"), []
    for size in (200, 10_000, 100_000):
        findings = _repeated(airports, size)
        grouping, kinds = timed(lambda findings=findings: cluster_moments(findings.moments, findings.count))
        with tempfile.TemporaryDirectory() as folder:
            write_episodes(replace(findings, kinds=kinds), Path(folder) / "episodes.parquet")
            commands = (["search", folder, "friday evening windy"], ["similar", folder, 1])
            runs = [
                min(run_process([sys.executable, "-m", "logmark", *words]) for _ in range(2))
                for words in commands
            ]
        rows.append([size, grouping, *runs[0], *runs[1]])
    return Result(
        "Kinds, search and similar moments",
        "The airport log's episodes, repeated with noise. Commands are timed as whole processes.",
        ["episodes", "kinds and neighbours (s)", "search (s)", "MB", "similar (s)", "MB"],
        rows,
    )


BENCHMARKS = [teaching, speed]
