"""An entity's routine, and the evidence of a timeline against it: what every detector works from."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark.landmarks.baseline.calendar import Calendar
from logmark.landmarks.baseline.channel import ChannelBaseline
from logmark.landmarks.baseline.messages import KNOWN, known_messages
from logmark.landmarks.baseline.residuals import Residuals, fit_baselines
from logmark.landmarks.baseline.robust import filled
from logmark.landmarks.scoring.daily import DailyShapes
from logmark.landmarks.scoring.scan_statistic import MultiscaleScan, Scanned, step_scores, window_widths
from logmark.landmarks.scoring.tails import fit_tails
from logmark.landmarks.scoring.views import Views
from logmark.logs.timeline import Timeline, no_context

Direction: TypeAlias = Literal["both", "high", "low"]
Fitted = TypeVar("Fitted")
LAST_STEPS = 4096


@dataclass(frozen=True)
class Routine:
    """What one entity usually does, and how far it usually strays from that."""

    baselines: list[ChannelBaseline]
    calibrations: dict[str, Any] = field(default_factory=dict)  # by the name given to `Evidence.calibration`
    last_steps: Timeline | None = None  # of its log; `watch` learns from them what has happened before


@dataclass(frozen=True)
class Evidence:
    """A timeline's residuals from a routine, with what the detectors share worked out on first use."""

    residuals: Residuals
    direction: Direction
    calibrations: dict[str, Any]  # the routine's, and those fitted since
    met: frozenset[tuple[str, int]] = (
        frozenset()
    )  # by channel and code: new levels that came before these steps
    only: frozenset[int] | None = None  # the baselines that detectors of one channel search, if not all
    since: int = 0  # deviations that peak before this step are not sought

    @classmethod
    def fit(cls, timeline: Timeline, direction: Direction) -> "Evidence | None":
        """Against the timeline's own routine. None if no channel has enough values."""
        calendar = Calendar.of(timeline.clock, timeline.step)
        if not (baselines := fit_baselines(timeline, calendar)):
            return None
        found = Residuals.of(timeline, baselines, calendar)
        baselines = [
            each.remembering(trend, calendar) for each, trend in zip(baselines, found.trends, strict=True)
        ]
        return cls(replace(found, baselines=baselines), direction, {})

    @classmethod
    def against(cls, routine: Routine, timeline: Timeline, direction: Direction) -> "Evidence":
        found = Residuals.of(timeline, routine.baselines, Calendar.of(timeline.clock, timeline.step))
        return cls(found, direction, dict(routine.calibrations))

    def calibration(self, name: str, fit: Callable[[], Fitted]) -> Fitted:
        """What the routine knows under this name. If nothing yet, it is fitted on this timeline."""
        if name not in self.calibrations:
            self.calibrations[name] = fit()
        known: Fitted = self.calibrations[name]
        return known

    @property
    def routine(self) -> Routine:
        own, last = self.timeline, slice(-min(LAST_STEPS, len(self.timeline)), None)
        steps = replace(
            own,
            first=own.first + len(own) + last.start,
            clock=own.clock[last].copy(),
            observed=own.observed[last].copy(),
            values=own.values[:, last].clip(-1e38, 1e38).astype(np.float32),
            context=no_context(),
        )
        messages = known_messages(own, self.calibrations.get(KNOWN))
        return Routine(self.residuals.baselines, self.calibrations | messages, steps)

    @property
    def timeline(self) -> Timeline:
        return self.residuals.timeline

    @cached_property
    def steps(self) -> int:
        """How many have data."""
        return int(self.timeline.observed.sum())

    @cached_property
    def numeric(self) -> list[int]:
        """The baselines that are not of a category or place."""
        return [index for index, each in enumerate(self.residuals.baselines) if not each.rarity]

    def searched(self, indices: Iterable[int] | None = None) -> list[int]:
        """Those of some baselines, by default the numeric ones, that a detector is to go through."""
        own = self.numeric if indices is None else indices
        return [index for index in own if self.only is None or index in self.only]

    @cached_property
    def allowed(self) -> Array:
        """1 or 0 by side (low, high) and channel. A category has no direction: only its being rare counts."""
        sides = {"both": [1, 1], "high": [0, 1], "low": [1, 0]}[self.direction]
        return np.array([[0, 1] if each.rarity else sides for each in self.residuals.baselines], np.float32).T

    @cached_property
    def sample(self) -> tuple[Array, Array, Array]:
        return self.residuals.sample()

    @cached_property
    def unflooring(self) -> Array:
        """By channel and slot: the factor from a residual to one in about the slot's own scale."""
        return for_kernel([each.unflooring for each in self.residuals.baselines], np.float32)

    @cached_property
    def tails(self) -> Array:
        """As `fit_tails` gives them."""

        def fit() -> Array:
            values, _, slots = (each[..., :: len(self.sample[2]) // 20_011 + 1] for each in self.sample)
            return fit_tails(values * self.unflooring.take(slots, axis=1), self.steps)

        return self.calibration("tails", fit)

    @cached_property
    def scan(self) -> MultiscaleScan:
        widths = window_widths(self.timeline.step, self.steps)
        return self.calibration("scan", lambda: MultiscaleScan.fit(*self.sample[:2], widths))

    @cached_property
    def scanned(self) -> list[Scanned]:
        return self.scan.scan(self.residuals.values, self.residuals.despiked, self.allowed)

    @cached_property
    def score(self) -> Array:
        """Per step, the scan's score: about 1 on an ordinary day."""
        return step_scores(self.scanned, len(self.timeline))

    @cached_property
    def usual_score(self) -> float:
        every = self.steps // 50_021 + 1
        return self.calibration(
            "score", lambda: float(np.median(self.score[self.timeline.observed][::every]))
        )

    @cached_property
    def days(self) -> DailyShapes:
        return DailyShapes.of(self.residuals)

    def views_at(self, steps: Array) -> Array:
        """Views by steps."""
        found, views = self.residuals, self.calibrations.get("views")
        if isinstance(views, Views):
            return views.at(found, self.days, steps, self.allowed)
        self.calibrations["views"], own = Views.fit_at(
            found, self.days, self.scan.widths, steps, self.allowed
        )
        return own

    def strengths(self, start: int, stop: int) -> Array:
        """Per channel, signed: the z-score of the summed residuals of a stretch, as the scan weighs it."""
        sums = filled(self.residuals.values[:, start:stop]).sum(axis=1, dtype=float)
        if (length := stop - start) not in self._weights:
            sides = self.scan.sides[self.scan.widths.searchsorted(length, "right") - 1] * self.allowed
            self._weights[length] = sides / self.scan.scale_at(length).astype(float)
        return np.asarray(sums * np.where(sums > 0, self._weights[length][1], self._weights[length][0]))

    @cached_property
    def _weights(self) -> dict[int, Array]:
        """For the lengths met so far, by side and channel: the factor from a sum to its z-score."""
        return {}
