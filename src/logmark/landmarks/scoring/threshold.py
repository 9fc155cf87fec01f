"""Which episodes count as landmarks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logmark.landmarks.scoring.null_model import threshold
from logmark.landmarks.segmentation.episodes import Episode

FALSE_SHARE = 0.1  # of the likely events
SCORES = (1.6, 2.5)  # the range of the score that is enough by itself


@dataclass(frozen=True)
class Bar:
    """An episode stands out if it reaches either mark."""

    surprise: float
    score: float = math.inf

    @classmethod
    def of(cls, episodes: Sequence[Episode], values: int) -> "Bar":
        """The bar for a log of so many values.

        Its surprise is one that noise almost never reaches. Two episodes past that show an eventful log, and
        whatever scores as well as the likely events (by Benjamini and Hochberg's rule) then counts too.
        """
        strict = loose = threshold(values)
        surprises, scores = np.array([(e.surprise, e.score) for e in episodes]).reshape(-1, 2).T
        if np.sum(surprises >= strict) < 2:
            return cls(strict)
        while (lower := threshold(values, FALSE_SHARE * min(np.sum(surprises >= loose), 10))) < loose:
            loose = lower
        return cls(strict, float(np.quantile(scores[surprises >= loose], 0.4).clip(*SCORES)))

    def lowest(self, other: "Bar") -> "Bar":
        return Bar(min(self.surprise, other.surprise), min(self.score, other.score))

    def passed_by(self, episode: Episode) -> bool:
        return episode.surprise >= self.surprise or episode.score >= self.score
