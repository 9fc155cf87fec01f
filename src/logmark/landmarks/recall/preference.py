"""A Bayesian linear model of keep against dismiss, with the episode's score as its starting point."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.recall.traits import Sketch, Traits

TRUST = 1.0  # probits for each factor of e in the score
SPREAD = 0.6  # the prior deviation of a weight
TIMING = ("length", "midnight", "dawn", "weekend")


@dataclass(frozen=True)
class Preference:
    """Weights on what an episode's channels did and on when it was. They multiply its score."""

    weights: dict[str, float] = field(default_factory=dict)
    centre: float = 0.0  # their sum for the average judged episode, whose score stays as it is
    bias: float = 0.0
    kept_score: float = math.inf  # the median score of the kept episodes

    @classmethod
    def learn(cls, lessons: Sequence[tuple[Sketch, bool]]) -> "Preference":
        """From episodes, and whether each was kept."""
        if not lessons:
            return cls()
        from logmark.online import OnlineProbit

        sketches, kept = [sketch for sketch, _ in lessons], np.array([keep for _, keep in lessons])
        names, table = _features(Traits.of(sketches))
        scores = np.array([sketch.score for sketch in sketches])
        offset = TRUST * np.log(scores.clip(1e-3))
        priors = dict.fromkeys(names, (0.0, SPREAD**2)) | {"score": (1.0, 1e-12)}
        model = OnlineProbit(epsilon=0, numeric="raw", priors=priors)
        columns = dict(zip(names, table.T, strict=True)) | {"score": offset - offset.mean()}
        model.partial_fit(columns, kept, classes=[False, True])
        means = dict(model.weights().select("column", "mean").rows())
        weights = {name: means.get(name, 0.0) for name in names}
        return cls(
            weights,
            0.0,
            means["(bias)"] - float(offset.mean()),
            float(np.median(scores[kept])) if kept.any() else math.inf,
        )

    def judge(
        self, traits: Traits, scores: Sequence[float], stand_out: Sequence[bool]
    ) -> tuple[list[float], list[bool]]:
        """The episodes' new scores, and whether each now stands out."""
        names, table = _features(traits)
        liking = table @ np.array([self.weights.get(name, 0.0) for name in names]) - self.centre
        taught = np.array(scores) * np.exp(liking / TRUST)
        return taught.tolist(), list(stand_out)


def _features(traits: Traits) -> tuple[list[str], Array]:
    names = [f"{side} {name}" for side in ("high", "low") for name in traits.channels]
    timing = [np.log(traits.hours) / 4, traits.clock / 2, traits.weekend - 0.5]
    return [*names, *TIMING], np.column_stack([traits.pattern.clip(0), (-traits.pattern).clip(0), *timing])
