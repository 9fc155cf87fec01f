"""A trailing test under a model that was learned from labels, whose landmarks need not be unusual.

It gives the base models each feature as it stands at the end of the data, where a centred window has only
its first half.
"""

from dataclasses import replace

import numpy as np
from scipy.special import logit

from logmark._core.arrays import Array
from logmark.landmarks.baseline.calendar import weekday_of
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.ranking.ranker import THRESHOLD
from logmark.landmarks.supervised.label_model import LabelModel
from logmark.landmarks.supervised.step_features import (
    UNUSUAL,
    Feature,
    compute_features,
    log_unusualness,
)
from logmark.landmarks.watch.trailing.flags import FAULT_TESTS, Flag
from logmark.logs.timeline import MINUTE

PACE = 15 * MINUTE  # at which the test is made at least; also four times in an event, and at each flag
NEARLY = 1.0  # log-odds below the threshold
PARTS = 8  # looks within the length of a labelled event
LANDMARK = 2 * THRESHOLD  # the score that the finder is taken to give where a channel is far out


def label_flags(model: LabelModel, evidence: Evidence, flags: list[Flag], busy: Array) -> list[Flag]:
    """What takes the place of the flags by records, for the last steps of the evidence, which `busy` covers.

    A record is always looked at, since the test cannot know how high the finder will rate it.
    """
    timeline, pace = evidence.timeline, max(1, min(PACE // evidence.timeline.step, model.event_length // 4))
    stop = timeline.first + len(timeline)
    start, flagged = stop - len(busy), [each.now - 1 for each in flags if each.test not in FAULT_TESTS]
    busy[np.array(flagged, int) - start] = True
    steps = np.union1d(np.arange(-(-start // pace) * pace, stop, pace), flagged).astype(int)
    if len(steps := steps[timeline.observed[steps - timeline.first]]):
        steps = steps[_is_likely(model, evidence, steps - timeline.first, busy[steps - start])]
    asked = {*(steps + 1).tolist(), *(each.now for each in flags if each.test == "record")}
    faults, reach = (
        [each for each in flags if each.test in FAULT_TESTS],
        max(pace, model.event_length // PARTS),
    )
    return faults + [Flag(now, "label", [], reach) for now in asked]


def _is_likely(model: LabelModel, evidence: Evidence, steps: Array, far: Array) -> Array:
    stacker = model.stacker
    values = np.array([_trailing(each, evidence, steps) for each in model.base_models.features])
    if evidence.calibrations.keys() >= {"scan", "score"}:
        values[UNUSUAL] = log_unusualness(_trailing_score(evidence, steps), evidence)
    prior = np.where(far, np.maximum(values[UNUSUAL], np.log(LANDMARK)), values[UNUSUAL])
    odds = stacker.weights @ model.base_models.log_odds(values, weekday_of(evidence.timeline.clock[steps]))
    odds += stacker.finder_weight * prior + stacker.offset
    return np.asarray(odds > logit(stacker.threshold) - NEARLY)


def _trailing(feature: Feature, evidence: Evidence, steps: Array) -> Array:
    if feature.kind == "unusual":
        return np.zeros(len(steps))
    quarter = feature.width // 4  # half the window, which ends at the step
    return np.asarray(
        compute_features([replace(feature, width=2 * quarter + 1)], evidence, steps - quarter)[0]
    )


def _trailing_score(evidence: Evidence, steps: Array) -> Array:
    """The scan's score from each step itself and the last windows before it.

    Their blocks are aligned to the step 0 of `Timeline.first`, wherever the evidence begins.
    """
    found, scan = evidence.residuals, evidence.scan
    before = int(scan.widths[-1] + evidence.timeline.first % scan.widths[-1])
    values, despiked = (np.pad(each, ((0, 0), (before, 0))) for each in (found.values, found.despiked))
    single, *longer = scan.scan(values, despiked, evidence.allowed)
    energies = [
        single.energy[before + steps],
        *(each.energy[(before + steps) // each.size - 1] for each in longer),
    ]
    return np.asarray(np.sqrt(energies).mean(axis=0))
