"""The steps of `find`, in order: score, fit to labels, segment, rerank by verdicts, rank and cluster."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from logmark._core.errors import InputError
from logmark._core.process import collecting_seldom
from logmark._core.text import brief
from logmark.landmarks.analysis import Analysis, analyse, weigh
from logmark.landmarks.landmark_model import LandmarkModel
from logmark.landmarks.ranking.repeats import mark_repeats
from logmark.landmarks.results import TIME, Findings, Moment, entity_column
from logmark.landmarks.settings import SHORTEST_CALIBRATION
from logmark.logs.parsing.durations import format_duration
from logmark.logs.schema import Log
from logmark.logs.timeline import Timeline

BATCH_STEPS = 2**13  # short timelines are weighed in batches, which keeps that code in the processor's cache


@collecting_seldom()
def analyse_log(
    log: Log, model: LandmarkModel, labels: Any, top: int | None, advance: Callable[[float], None]
) -> tuple[LandmarkModel, list[Analysis], list[str]]:
    """The model, an analysis per entity that has enough data, and notes. `advance` takes the share done."""
    if labels is not None:
        return _analyse_labelled(log, model, labels, top, advance)
    model, count = replace(model, schema=log.schema), len(log.timelines)
    analyses: list[Analysis | None] = []
    size = max(1, BATCH_STEPS // max(map(len, log.timelines), default=1))
    for start in range(0, count, size):
        for evidence in [weigh(timeline, model) for timeline in log.timelines[start : start + size]]:
            advance((len(analyses) + 0.5) / count)
            analyses.append(analyse(evidence, model, top) if evidence else None)
    return model, list(filter(None, analyses)), log.notes + notes_on_entities(log, model, analyses)


def _analyse_labelled(
    log: Log, model: LandmarkModel, labels: Any, top: int | None, advance: Callable[[float], None]
) -> tuple[LandmarkModel, list[Analysis], list[str]]:
    """One model is learned from all entities, so the evidence of all is held at once."""
    from logmark.landmarks.supervised.label_model import LabelModel
    from logmark.landmarks.supervised.step_labels import labelled_spans, read_step_labels

    log, is_landmark = read_step_labels(labels, log)
    model, evidences, analyses = replace(model, schema=log.schema), [], []
    for done, timeline in enumerate(log.timelines, 1):
        evidences.append(weigh(timeline, model))
        advance(0.6 * done / len(log.timelines))
    notes = log.notes + notes_on_entities(log, model, evidences)
    if usable := list(filter(None, evidences)):
        label_model = LabelModel.fit(usable, is_landmark)
        model, notes = replace(model, label_model=label_model), notes + label_model.notes
    for evidence in usable:
        spans = labelled_spans(evidence.timeline, is_landmark)
        analyses.append(replace(analyse(evidence, model, top), labelled=spans))
        advance(0.6 + 0.4 * len(analyses) / len(usable))
    return model, analyses, notes


def too_little_data(log: Log) -> InputError:
    """The error for a log in which no entity has enough data for a baseline."""
    longest = max(log.timelines, key=len)
    span, step = format_duration(len(longest) * longest.step), format_duration(longest.step)
    return InputError(
        f"Too little data to learn a routine: {longest.observed.sum():,} steps of {step} over {span}. "
        "It takes 12 steps. Check --time, --step, --by, --start and --end, "
        "or apply an earlier run's --model."
    )


def notes_on_entities(log: Log, model: LandmarkModel, evidences: Sequence[object]) -> list[str]:
    """Notes on the entities that were left out (a false item of `evidences`) or are new to the model."""
    pairs = list(zip(log.timelines, evidences, strict=True))
    skipped = [str(timeline.entity) for timeline, evidence in pairs if not evidence]
    remarks = [f"Left out, with too little data to learn a routine: {brief(skipped)}."] if skipped else []
    if not model.routines:
        return remarks
    if new := [
        t.entity or "this log" for t, evidence in pairs if evidence and t.entity not in model.routines
    ]:
        remarks.append(f"Not in the model, so a routine was learned now: {brief(new)}.")
    if young := [t.entity or "this log" for t, evidence in pairs if evidence and _outgrows(t, model)]:
        remarks.append(
            f"The model saw under a week of {brief(young)}, so ordinary days may stand out. "
            "Run without --model to learn from this log."
        )
    known = {baseline.name for routine in model.routines.values() for baseline in routine.baselines}
    if not new and (unused := [channel.name for channel in log.schema.channels if channel.name not in known]):
        remarks.append(f"The model has no routine for {brief(unused)}; run without --model to learn one.")
    return remarks


def _outgrows(timeline: Timeline, model: LandmarkModel) -> bool:
    """Whether a timeline lasts a week, and its routine was learned from less."""
    routine, week = model.routines.get(timeline.entity), SHORTEST_CALIBRATION / timeline.step
    return bool(routine and routine.calibrations.get("steps", week) < week <= len(timeline))


@collecting_seldom()
def build_findings(
    title: str,
    model: LandmarkModel,
    analyses: list[Analysis],
    notes: list[str],
    feedback: Any,
    top: int | None,
) -> Findings:
    """Merge the entities' episodes, rerank them by the verdicts, and rank and cluster them."""
    routines = model.routines | {each.entity: each.routine for each in analyses}
    model = replace(model, routines=routines)
    moments = [moment for each in analyses for moment in each.moments]
    scores = _score_table(analyses, entity_column(model.schema.by))
    weeks = [week for each in analyses for week in each.weeks]
    fingerprint = min(each.opening for each in analyses)[1]
    labels = [(each.entity, *span) for each in analyses for span in each.labelled]
    found = Findings(title, fingerprint, notes, model, [], 0, [], scores, weeks, moments, top)
    return rank_findings(replace(found, labels=labels), feedback)


def _score_table(analyses: list[Analysis], by: str | None) -> pl.DataFrame:
    times = pl.Series("time", np.concatenate([each.times for each in analyses])).cast(TIME)
    table = pl.DataFrame([times, pl.Series("score", np.concatenate([each.scores for each in analyses]))])
    if not by:
        return table
    owners = np.arange(len(analyses)).repeat([len(each.times) for each in analyses])
    return table.with_columns(pl.Series(by, [each.entity for each in analyses], pl.String).gather(owners))


def rank_findings(findings: Findings, feedback: Any = None) -> Findings:
    """Rank and cluster the untaught episodes afresh, by the model's verdicts and those of `feedback`."""
    from logmark.landmarks.feedback.verdicts import read_verdicts, with_blanks
    from logmark.landmarks.similarity.clustering import cluster_moments

    model, moments, rows = findings.model, list(map(copy, findings.untaught)), findings.verdicts
    if feedback is not None:
        from logmark.landmarks.feedback.feedback_model import FeedbackModel

        given = read_verdicts(feedback, model.schema)
        feedback_model, remarks = FeedbackModel.fit(model.feedback, given, model.schema, moments)
        notes = [note for note in findings.notes if note not in findings.verdict_notes] + remarks
        findings = replace(findings, notes=notes, verdict_notes=remarks)
        model, rows = replace(model, feedback=feedback_model), rows + given.blanks(model.schema.by, moments)
    if model.feedback:
        model.feedback.apply(moments)
        rows = with_blanks(model.feedback.verdicts, rows)
    moments, count = _ranked(moments, findings.top)
    kinds = cluster_moments(moments, count)
    return replace(findings, model=model, moments=moments, count=count, kinds=kinds, verdicts=rows)


def _ranked(moments: list[Moment], top: int | None) -> tuple[list[Moment], int]:
    """The landmarks by score, then the rest by score. `top` takes those that stand out first."""
    moments = sorted(moments, key=lambda moment: (not moment.stands_out, -moment.score))
    count = sum(moment.stands_out for moment in moments) if top is None else min(top, len(moments))
    ranked = [m for part in (moments[:count], moments[count:]) for m in sorted(part, key=lambda m: -m.score)]
    for rank, moment in enumerate(ranked, 1):
        moment.rank = rank
    mark_repeats(ranked[:count])
    return ranked, count
