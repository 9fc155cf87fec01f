"""Learning from the verdicts of a simulated user, and the time that a verdict takes."""

from collections import defaultdict
from copy import copy
from dataclasses import replace

import numpy as np

import logmark
from benchmarks.harness import Result, timed
from benchmarks.ranker.examples import FALSE, LISTED, UNCOUNTED, average_precision, in_steps, public_logs
from benchmarks.workspace import ROOT
from logmark.landmarks.feedback.feedback_model import FeedbackModel
from logmark.landmarks.feedback.verdicts import Verdict, VerdictRows
from logmark.logs import read_log

TITLE = "Learning from verdicts"
JUDGED = 20


def _reranked(moments, kept: dict[int, bool], schema):
    """Copies of the moments, under verdicts on those at some places."""
    rows = [
        Verdict(None, moments[i].start, moments[i].end, "keep" if keep else "dismiss", None)
        for i, keep in kept.items()
    ]
    copies = list(map(copy, moments))
    FeedbackModel.fit(None, VerdictRows(rows), schema, copies)[0].apply(copies)
    return copies


def _session(moments, events: np.ndarray, schema) -> tuple[list[int], list[int]]:
    """The moments' places in the order in which the user meets them, and in the final list."""
    kept, order = dict[int, bool](), list(range(len(moments)))
    for _ in range(min(JUDGED, len(moments))):
        shown = next(i for i in order if i not in kept)
        kept[shown] = bool(events[shown] >= 0)
        order = np.argsort([-each.score for each in _reranked(moments, kept, schema)], kind="stable").tolist()
    return [*kept, *(i for i in order if i not in kept)], order


def _events_of(moments, timeline, spans: np.ndarray) -> np.ndarray:
    """The event that each peak lies in, give or take a step. Nobody labelled the gaps."""
    peaks = timeline.clock.searchsorted([each.peak for each in moments]).clip(max=len(timeline) - 1)
    inside = (spans[:, 0] - 1 <= peaks[:, None]) & (peaks[:, None] <= spans[:, 1])
    outside = np.where(timeline.observed[peaks], FALSE, UNCOUNTED)
    return np.where(inside.any(axis=1), inside.argmax(axis=1), outside)


def teaching() -> Result:
    figures = defaultdict(list)
    for name, log, known in public_logs():
        timeline = read_log(log).timelines[0]
        if len(known) and len(spans := in_steps(timeline, known)):
            findings = logmark.find(log, top=LISTED)
            moments = findings.moments[:LISTED]
            events = _events_of(moments, timeline, spans)
            orders = slice(None), *_session(moments, events, findings.model.schema)
            figures[name].append([average_precision(events[order], len(spans)) for order in orders])
    means = {name: np.mean(own, axis=0) for name, own in figures.items()}
    means["mean"] = np.mean(list(means.values()), axis=0)
    return Result(
        "A simulated user",
        f"{JUDGED} times, the user judges the best episode not yet judged: keep if its peak lies in a known "
        f"event, else dismiss. The figures are the average precision of {LISTED} episodes, and its gain. "
        '"As met" leaves each judged episode at the place where it was shown, so only what a verdict does '
        'to other episodes counts. "Final list" also counts that the judged ones move. The kernel was '
        "chosen on every second set, from the first, with the others in view.",
        ["logs", "untaught", "gain, as met", "gain, final list"],
        [
            [name, f"{plain:.3f}", f"{met - plain:+.3f}", f"{final - plain:+.3f}"]
            for name, (plain, met, final) in means.items()
        ],
    )


def speed() -> Result:
    findings = logmark.find(ROOT / "examples/airports.csv.gz", top=100)
    span = max(each.end for each in findings.moments) - min(each.start for each in findings.moments)
    moments = [
        replace(each, start=each.start + lap * span, end=each.end + lap * span)
        for lap in range(20)
        for each in findings.moments[:100]
    ]
    rows = []
    for count in 1, 20, 200:
        kept = {i: i % 2 == 0 for i in range(count)}
        rows.append([count, timed(lambda kept=kept: _reranked(moments, kept, findings.model.schema))[0]])
    return Result(
        "Reranking",
        f"Seconds to take in the verdicts and rerank {len(moments):,} episodes: the demo's, repeated.",
        ["verdicts", "seconds"],
        rows,
    )


BENCHMARKS = [teaching, speed]
