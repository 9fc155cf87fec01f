"""One event is one episode: candidates that tell of the same stretch are merged."""

from dataclasses import dataclass, field

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks import settings
from logmark.landmarks.baseline.robust import filled
from logmark.landmarks.detectors import DETECTORS, change, day_shape, deviation, record, variance
from logmark.landmarks.detectors.candidate import Candidate
from logmark.landmarks.evidence import Evidence

PRECEDENCE = {name: place for place, name in enumerate(DETECTORS)}
PRECEDENCE[record.TYPE] = PRECEDENCE[deviation.TYPE]  # the more significant of the two leads
# These describe a spell as a whole, so they give way to one deviation that accounts for it.
SPELLS = (day_shape.TYPE, variance.TYPE)
NO_FEATURES = np.zeros(0)


@dataclass(slots=True)
class Episode:
    """The steps start..stop. The first member gives the type; the others tell of the same event."""

    start: int
    stop: int
    members: list[Candidate]
    peak: int = 0
    score: float = 0.0
    stands_out: bool = False
    features: Array = field(default_factory=lambda: NO_FEATURES)  # as the ranker weighs them

    @property
    def type(self) -> str:
        return self.members[0].type

    @property
    def length(self) -> int:
        return self.stop - self.start


def merge(candidates: list[Candidate], evidence: Evidence) -> list[Episode]:
    """From the longest down, each candidate joins the first episode that accounts for it, or starts one.

    The faint ones come last, so that none takes in a plain event or borrows its score.
    """
    deviations = [each for each in candidates if each.type == deviation.TYPE and each.significance > 0]
    kept = [
        each
        for each in candidates
        if each.type not in SPELLS or not _is_one_deviation(each, deviations, evidence)
    ]
    kept.sort(key=lambda each: -each.length if each.significance > 0 else 0)
    episodes: list[Episode] = []
    starts, stops = np.zeros((2, len(kept)), np.int64)
    for each, overlaps in zip(kept, _overlapping(kept).tolist(), strict=True):
        near = ((starts < each.stop) & (stops > each.start)).nonzero()[0].tolist() if overlaps else ()
        for at in near:
            if _accounts_for(episodes[at], each, evidence):
                episodes[at].members.append(each)
                break
        else:
            starts[len(episodes)], stops[len(episodes)] = each.start, each.stop
            episodes.append(Episode(each.start, each.stop, [each]))
    return [each if len(each.members) == 1 else _led(each) for each in episodes]


def _overlapping(candidates: list[Candidate]) -> Array:
    """Whether each shares a step with another: more start before its end than have ended by its start."""
    starts, stops = np.array([[each.start for each in candidates], [each.stop for each in candidates]])
    begun, ended = np.sort(starts).searchsorted(stops), np.sort(stops).searchsorted(starts, "right")
    return np.asarray(begun - ended > 1)


def _accounts_for(episode: Episode, candidate: Candidate, evidence: Evidence) -> bool:
    """Whether they are about the same stretch, or the candidate lies inside and is no news of its own."""
    shared = min(episode.stop, candidate.stop) - max(episode.start, candidate.start)
    if 2 * shared < candidate.length:
        return False
    alike = shared >= settings.MOSTLY * episode.length or episode.length / 2 <= shared == candidate.length
    if episode.type == change.TYPE:  # later on, the new level is the routine
        if candidate.type in (deviation.TYPE, change.TYPE, *SPELLS):
            return _at_onset(episode, candidate, evidence)
        return 2 * shared >= episode.length
    if alike or episode.type in (deviation.TYPE, record.TYPE):
        return True
    # What has a name of its own is lost only in an event that is plainer still.
    named = candidate.type not in (deviation.TYPE, *SPELLS) and 2 * shared < episode.length
    if named and candidate.significance > max(each.significance for each in episode.members):
        return False
    # While one channel is stuck or silent for days, the others go on.
    own = {index for member in episode.members if member.type != deviation.TYPE for index in member.channels}
    brief = episode.length * evidence.timeline.step <= settings.LONGEST_WINDOW
    return brief or not own or not own.isdisjoint(candidate.channels)


def _led(episode: Episode) -> Episode:
    """Of the members that cover most of an episode, the earliest detector's gives its type and ends."""

    def order(member: Candidate) -> tuple[bool, bool, int, float]:
        minor = member.length + 1 < settings.MOSTLY * episode.length
        return (
            member.significance <= 0,
            minor or member.length > 2 * episode.length,
            PRECEDENCE[member.type],
            -member.significance,
        )

    members = sorted(episode.members, key=order)
    return Episode(members[0].start, members[0].stop, members)


def _at_onset(episode: Episode, candidate: Candidate, evidence: Evidence) -> bool:
    day = len(evidence.timeline) // len(evidence.residuals.calendar.dates)
    return abs(candidate.start - episode.start) <= max(2, min(episode.length // 8, day))


def _is_one_deviation(spell: Candidate, deviations: list[Candidate], evidence: Evidence) -> bool:
    """Whether one deviation holds most of a spell's squared residuals, all on one side; or whether the
    spell is a side effect of a far plainer one in other channels."""
    values = filled(evidence.residuals.values[spell.channels[0], spell.start : spell.stop]).astype(float)
    # A day that ran late, or went like a weekend, is better told so, unless the deviation is much shorter.
    fitted = spell.type == day_shape.TYPE and spell.detail != day_shape.OWN
    for each in deviations:
        if each.start < spell.stop and each.stop > spell.start:
            elsewhere = spell.type == variance.TYPE and spell.channels[0] not in each.channels
            plainer = each.significance > settings.PLAINER * spell.significance
            if elsewhere and plainer and settings.OTHER_SCALE * each.length > spell.length:
                return True
            own = values[max(each.start - spell.start, 0) : each.stop - spell.start]
            if (
                own @ own > settings.MOSTLY * (values @ values)
                and abs(own.sum()) > settings.MOSTLY * np.abs(own).sum()
            ):
                return not fitted or 2 * each.length < spell.length
    return False
