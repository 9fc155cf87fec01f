"""A lasting change of level. It runs from the change point until the level returns or the log ends."""

import numpy as np

from logmark.landmarks import settings
from logmark.landmarks.baseline.yearly import is_seasonal
from logmark.landmarks.detectors.candidate import Candidate
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.explain.wording import amounts_of, date_of, subject_of
from logmark.logs.timeline import DAY

TYPE = "change"


def propose(evidence: Evidence) -> list[Candidate]:
    return [each for index in evidence.numeric for each in _changes(evidence, index)]


def _changes(evidence: Evidence, index: int) -> list[Candidate]:
    found, candidates, undone = evidence.residuals, [], set()
    trend, baseline = found.trends[index], found.baselines[index]
    levels = trend.level + (trend.gain - 1) * baseline.profile.mean()  # as a change point measures them
    for change in trend.changes:
        size, piece = change.after - change.before, int(trend.piece_of(np.array(change.at)))
        if change.at in undone or not evidence.allowed[int(size > 0), index]:
            continue
        returned = np.flatnonzero((levels[piece:] - change.before) / size < 0.5)
        stop = int(trend.edges[piece + returned[0]] if len(returned) else trend.edges[-1])
        significance = float(change.z - settings.CHANGE_Z + 1 - np.log(len(evidence.numeric)))
        date = int(evidence.timeline.clock[change.at] // DAY)
        if stop > change.at and significance > 0 and not is_seasonal(date, size, baseline.yearly):
            undone.add(stop)
            candidates.append(
                Candidate(
                    TYPE,
                    change.at,
                    stop,
                    (index,),
                    significance,
                    change.at,
                    side=int(np.sign(size)),
                    alone=True,
                )
            )
    return candidates


def explain(evidence: Evidence, candidate: Candidate, index: int) -> str:
    found, timeline, start = evidence.residuals, evidence.timeline, candidate.start
    reach = max(4 * settings.SHORTEST_REGIME // timeline.step, 5)
    regimes = found.trends[index].regimes
    own = min(range(1, len(regimes)), key=lambda each: abs(regimes[each][0] - start))
    (first, start), (_, last) = regimes[own - 1 : own + 1]
    values = found.observed(index)
    before, after = (part[~np.isnan(part)] for part in (values[first:start], values[start:last]))
    now, earlier = amounts_of(
        found.channel(index), after[:reach].mean(), before[-reach:].mean(), timeline.step
    )
    when = f"since {date_of(timeline.clock[start])}"
    if candidate.stop < len(timeline):
        when = f"from {date_of(timeline.clock[start])} to {date_of(timeline.clock[candidate.stop - 1])}"
    return f"{subject_of(found.channel(index))} about {now} {when}, before that {earlier}"
