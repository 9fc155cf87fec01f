"""One entity, from its timeline to described moments. Entities do not depend on each other."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from logmark.landmarks.baseline.routine import Deviations, Routine, rows_of
from logmark.landmarks.explain.reasons import describe, usual_weeks
from logmark.landmarks.landmark_model import LandmarkModel
from logmark.landmarks.results import Moment, UsualWeek
from logmark.landmarks.scoring.null_model import threshold
from logmark.landmarks.scoring.scores import Evidence
from logmark.landmarks.scoring.threshold import Bar
from logmark.landmarks.segmentation.episodes import cut_episodes
from logmark.logs.timeline import DAY, HOUR, Timeline

SHORTEST_LOG = 47 * HOUR  # two days, of which one may lose an hour to daylight saving
FEWEST_STEPS = 12
KEPT = (20, 100)  # episodes kept for browsing: one for every two days, within these bounds


@dataclass(frozen=True)
class Analysis:
    """What is left of an entity once its log is no longer needed."""

    entity: str | None
    opening: tuple[int, str]  # its first time, and a digest of its first steps
    routine: Routine
    bar: Bar
    moments: list[Moment]
    scores: pl.DataFrame  # time, score
    weeks: list[UsualWeek]
    labelled: Sequence[tuple[int, int]] = ()  # the start and end of each labelled event


def weigh(timeline: Timeline, model: LandmarkModel) -> Evidence | None:
    """Against the entity's routine, learned now if the model has none. None if there is too little data."""
    if routine := model.routines.get(timeline.entity):
        if all(np.isnan(timeline.values[row]).all() for row in rows_of(timeline, routine.habits)):
            return None
        return Evidence.weigh(routine, Deviations.of(timeline, routine.habits), model.direction)
    if len(timeline) * timeline.step < SHORTEST_LOG or timeline.observed.sum() < FEWEST_STEPS:
        return None
    fitted = Routine.fit(timeline)
    return Evidence.weigh(*fitted, model.direction) if fitted else None


def analyse(evidence: Evidence, model: LandmarkModel, top: int | None) -> Analysis:
    timeline = evidence.timeline
    steps = int(timeline.observed.sum())
    wanted = max(int(np.clip(steps * timeline.step // (2 * DAY), *KEPT)), top or 0)
    values = steps * len(evidence.routine.habits)
    known = model.thresholds.get(timeline.entity)
    if model.label_model:
        bar = known or Bar(threshold(values))
        scores, judged = model.label_model.apply(evidence, wanted, model.min_steps)
        moments = [
            replace(
                describe(evidence, each, passed, model.label_model.explain(evidence, each)), shares=shares
            )
            for each, passed, shares in judged
        ]
    else:
        episodes = cut_episodes(evidence, wanted, threshold(values), model.min_steps)
        bar = Bar.of(episodes, values)
        passed_by = (bar.lowest(known) if known else bar).passed_by
        moments = [describe(evidence, episode, passed_by(episode)) for episode in episodes]
        scores = evidence.score.copy()
        for episode in filter(passed_by, episodes):  # every step of a landmark is worth the landmark
            scores[episode.start : episode.stop] = np.maximum(
                scores[episode.start : episode.stop], episode.score
            )
    table = pl.DataFrame(
        {"time": pl.Series(timeline.clock).cast(pl.Datetime("us")), "score": scores.astype(np.float32)}
    )
    table = table if steps == len(timeline) else table.filter(timeline.observed)
    return Analysis(
        timeline.entity,
        _opening(timeline),
        evidence.routine,
        known or bar,
        moments,
        table,
        usual_weeks(evidence),
    )


def _opening(timeline: Timeline) -> tuple[int, str]:
    numeric = [
        row for row, channel in enumerate(timeline.channels) if not channel.levels and not channel.unit
    ]
    values = timeline.values[numeric, :FEWEST_STEPS].clip(-1e38, 1e38).astype(np.float32)
    head = np.sort(values[values == values]).tobytes() + timeline.clock[:1].tobytes()
    return int(timeline.clock[0]), hashlib.sha256(head).hexdigest()[:16]
