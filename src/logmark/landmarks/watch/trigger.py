"""When to segment a stream, and what has opened or closed since the last check.

A two-state HMM filter follows the trailing score. While it is in its eventful state, the recent steps are
segmented just as `find` would, with exponential back-off between checks. Every decision falls on a step that
the data alone fixes, so it makes no difference how the rows were batched.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from logmark._core.arrays import Array
from logmark.hmm.inference.matrices import filtered
from logmark.landmarks.scoring.scores import Evidence
from logmark.landmarks.segmentation.episodes import Episode, cut_around, episode_at
from logmark.logs.timeline import MINUTE

TRANSITIONS = np.array([[0.99, 0.01], [0.1, 0.9]])  # calm, eventful
SOONEST = 10 * MINUTE  # between two checks
RISE = 0.5  # in urgency; the next check then comes at once
Accept = Callable[[Evidence, Episode], bool]


@dataclass
class Trigger:
    """The schedule of checks, and the landmark that is open. Steps are counted like `Timeline.first`."""

    belief: Array = field(default_factory=lambda: np.array([1.0, 0.0]))
    run_start: int | None = None  # the start of the present run of checks
    next_check: int = 0  # the next check of that run
    urgency_limit: float = 0.0  # an urgency past this brings it forward
    handled_until: int = -(2**62)  # peaks before this step have been dealt with
    closed_until: int = -(2**62)  # the end of the last landmark; nothing before it counts again
    open: tuple[int, int] | None = None  # the start and stop of the landmark that is going on
    id: str = ""  # of that landmark

    def urgency(self, height: Array) -> Array:
        """Per step, 0 in the filter's calm state, and else `height`, the score over its threshold."""
        odds = np.where(height >= 1, 8.0, -3.0)
        _, beliefs = filtered(
            self.belief @ TRANSITIONS, TRANSITIONS, np.column_stack([np.zeros(len(odds)), odds])
        )
        self.belief = beliefs[-1].copy()
        return np.where(beliefs[:, 1] > 0.5, np.maximum(height, 0.01), 0)

    def checks(self, urgency: Array, first: int, step: int, longest: int) -> Iterator[int]:
        """The steps at which to check, among those from `first` on that `urgency` covers."""
        at, end, soonest = first, first + len(urgency), max(1, SOONEST // step)
        while at < end:
            if self.run_start is None:
                if (run_start := _first_above(urgency, at - first, len(urgency), 0)) is None:
                    return
                self.run_start = now = first + run_start
                self.handled_until = max(self.handled_until, now - longest)
            elif (
                risen := _first_above(urgency, at - first, self.next_check - first, self.urgency_limit)
            ) is not None:
                self.run_start = now = first + risen
            elif (now := self.next_check) >= end:
                return
            yield now
            at, height = now + 1, float(urgency[now - first])
            self.urgency_limit = max(height + RISE, 1.5 * height)
            self.next_check = now + min(max(2 * soonest, now - self.run_start), max(soonest, longest // 4))
            if not height and not self.open and now - self.run_start >= 4 * soonest:
                self.run_start = None

    def review(self, evidence: Evidence, accept: Accept, last: bool) -> tuple[Episode | None, bool]:
        """The landmark at the end of the evidence, if any, and whether it is over. `last` ends the stream."""
        first, steps = evidence.timeline.first, len(evidence.score)
        taken = np.arange(first, first + steps) <= self.closed_until
        while episode := self._strongest(evidence, taken):
            over = last or settled(evidence, episode)
            if self.open or accept(evidence, episode):
                return episode, over
            if not over:
                break
            self.handled_until = max(self.handled_until + 1, first + episode.stop)
        return None, False

    def _strongest(self, evidence: Evidence, taken: Array) -> Episode | None:
        first, routine = evidence.timeline.first, evidence.routine
        start, stop = self.open or (max(self.handled_until, self.closed_until + 1), first + len(taken))
        start, stop = max(0, start - first), stop - first
        height = np.maximum(evidence.score[start:stop] / routine.high_score, evidence.alone[start:stop])
        if not len(height) or (height.max() < 1 and not self.open):
            return None
        span = cut_around(evidence, start + int(height.argmax()), taken)
        if self.open:  # it may grow, but keeps the part that was announced
            span = (min(span[0], start), max(span[1], start + 1)) if span else (start, stop)
        return episode_at(evidence, *span) if span else None

    def note(self, episode: Episode, first: int, over: bool) -> None:
        self.open = None if over else (first + episode.start, first + episode.stop)
        if over:
            self.closed_until = first + episode.stop


def settled(evidence: Evidence, episode: Episode) -> bool:
    """Whether it has been calm since an episode for as long as that lasted, within bounds."""
    least = max(2, 3 * SOONEST // evidence.timeline.step)
    wait = max(least, min(episode.stop - episode.start, int(evidence.routine.windows.widths[-1]) // 2))
    return len(evidence.score) - episode.stop >= wait


def _first_above(values: Array, start: int, stop: int, limit: float) -> int | None:
    for low in range(start, min(stop, len(values)), 4096):
        if (above := values[low : min(low + 4096, stop)] > limit).any():
            return low + int(above.argmax())
    return None
