"""Learning from the verdicts of a simulated user."""

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score

import logmark
from benchmarks.harness import Result
from benchmarks.workspace import DATA

TITLE = "Learning from verdicts"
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


BENCHMARKS = [teaching]
