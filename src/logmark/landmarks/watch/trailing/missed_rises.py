"""A trailing test for a short rise of the routine, such as a nightly job, that has not come."""

from logmark.landmarks import settings
from logmark.landmarks.baseline.channel import ChannelBaseline
from logmark.landmarks.detectors.missed import rises_of
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.watch.trailing.flags import Flag


def has_rises(baselines: list[ChannelBaseline]) -> bool:
    return any(each.excess.max() > settings.JOB_HEIGHT for each in baselines)


def missed_flags(evidence: Evidence, start: int) -> list[Flag]:
    """At the first step at which one can no longer come late, from `start` on."""
    timeline, flags = evidence.timeline, []
    for index in evidence.numeric:
        if rises := rises_of(evidence, index):
            firsts, lasts = rises.steps[rises.edges[:-1]], rises.steps[rises.edges[1:] - 1]
            over = (
                rises.lacking
                & (rises.shares > 0)
                & (start - timeline.first <= lasts + 1)
                & (lasts + 1 < len(timeline))
            )
            flags += [
                Flag(timeline.first + last + 2, "missed", [evidence.residuals.rows[index]], last + 2 - first)
                for first, last in zip(firsts[over].tolist(), lasts[over].tolist(), strict=True)
            ]
    return flags
