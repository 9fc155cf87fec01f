"""One entity, from its timeline to described moments. Entities do not depend on each other."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks import settings
from logmark.landmarks.baseline.residuals import rows_of
from logmark.landmarks.baseline.simulation import simulated_before
from logmark.landmarks.detectors import change
from logmark.landmarks.evidence import Evidence, Routine
from logmark.landmarks.explain.context import caption, texts_of
from logmark.landmarks.explain.curves import usual_weeks
from logmark.landmarks.explain.reasons import describe
from logmark.landmarks.explain.route import route_of
from logmark.landmarks.explain.towns import Towns
from logmark.landmarks.landmark_model import LandmarkModel
from logmark.landmarks.ranking.merge import Episode
from logmark.landmarks.ranking.selection import find_episodes
from logmark.landmarks.results import Moment, UsualWeek
from logmark.logs.schema import Schema
from logmark.logs.timeline import DAY, Timeline

KEPT = (20, 100)  # episodes kept for browsing: one for every two days, within these bounds
OPENING = 12  # steps in a log's fingerprint


@dataclass(frozen=True)
class Analysis:
    """What is left of an entity once its log is no longer needed."""

    entity: str | None
    opening: tuple[int, str]  # its first time, and a digest of its first steps
    routine: Routine
    moments: list[Moment]
    times: Array  # of the steps with data
    scores: Array  # at those
    weeks: list[UsualWeek]
    labelled: Sequence[tuple[int, int]] = ()  # the start and end of each labelled event


def weigh(timeline: Timeline, model: LandmarkModel) -> Evidence | None:
    """Against the entity's routine, learned now if the model has none. None if there is too little data."""
    if routine := model.routines.get(timeline.entity):
        if all(np.isnan(timeline.values[row]).all() for row in rows_of(timeline, routine.baselines)):
            return None
        return Evidence.against(calibrated(routine, timeline), timeline, model.direction)
    return (
        Evidence.fit(timeline, model.direction) if timeline.observed.sum() >= settings.FEWEST_STEPS else None
    )


def calibrated(routine: Routine, timeline: Timeline) -> Routine:
    """A routine that does not know how far a log strays from it learns that from the timeline, if that has
    a week of data. Otherwise it learns it here, from a simulation."""
    if routine.calibrations or _has_a_week(timeline):
        return routine
    evidence = Evidence.against(routine, simulated_before(timeline, routine.baselines), "both")
    find_episodes(evidence, 0)
    return evidence.routine


def analyse(evidence: Evidence, model: LandmarkModel, top: int | None) -> Analysis:
    timeline = evidence.timeline
    wanted = max(int(np.clip(evidence.steps * timeline.step // (2 * DAY), *KEPT)), top or 0)
    if labelled := model.label_model:
        scores, judged = labelled.apply(evidence, wanted, model.min_steps)
        moments = [
            replace(describe(evidence, each, labelled.explain(evidence, each)), shares=shares)
            for each, shares in judged
        ]
    else:
        episodes = find_episodes(evidence, wanted, model.min_steps)
        scores, moments = raised_scores(evidence, episodes), [describe(evidence, each) for each in episodes]
    _add_context(moments, timeline, model.schema)
    for moment in moments:
        moment.route = route_of(moment, timeline, model.schema)
    held = slice(None) if evidence.steps == len(timeline) else timeline.observed
    times, scores = timeline.clock[held], scores[held].astype(np.float32)
    # What a model lacked is not worth keeping from a log too short to learn from.
    routine = (not _has_a_week(timeline) and model.routines.get(timeline.entity)) or evidence.routine
    weeks = usual_weeks(evidence.residuals)
    return Analysis(timeline.entity, _opening(timeline), routine, moments, times, scores, weeks)


def raised_scores(evidence: Evidence, episodes: list[Episode]) -> Array:
    """Per step, the scan's score, scaled in each landmark to peak at its own; in a change, on day one."""
    scores, day = evidence.score.copy(), max(1, DAY // evidence.timeline.step)
    for episode in episodes:
        if episode.stands_out:
            own = scores[episode.start : episode.stop][: day if episode.type == change.TYPE else None]
            own += 1e-6  # a stuck or silent stretch may have no score at all
            own *= max(1.0, episode.score / own.max())
    return scores


def _has_a_week(timeline: Timeline) -> bool:
    return bool(timeline.observed.sum() * timeline.step >= settings.SHORTEST_CALIBRATION)


def _add_context(moments: list[Moment], timeline: Timeline, schema: Schema) -> None:
    towns = Towns(timeline, schema)
    for moment, texts in zip(moments, texts_of(timeline, [(m.start, m.end) for m in moments]), strict=True):
        if told := [*towns.visited(moment.start, moment.end)[:2], *texts]:
            moment.context = caption(told, towns.home)


def _opening(timeline: Timeline) -> tuple[int, str]:
    numeric = [
        row for row, channel in enumerate(timeline.channels) if not channel.levels and not channel.unit
    ]
    values = timeline.values[numeric, :OPENING].clip(-1e38, 1e38).astype(np.float32)
    head = np.sort(values[~np.isnan(values)]).tobytes() + timeline.clock[:1].tobytes()
    return int(timeline.clock[0]), hashlib.sha256(head).hexdigest()[:16]
