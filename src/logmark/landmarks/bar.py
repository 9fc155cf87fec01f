"""Which episodes count as landmarks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logmark.landmarks.chance import threshold
from logmark.landmarks.episodes import Episode

FALSE_SHARE = 0.1  # of the landmarks of an eventful log, at most about this share is noise


@dataclass(frozen=True)
class Bar:
    """An episode stands out if it reaches either mark."""

    surprise: float
    score: float = math.inf

    @classmethod
    def of(cls, episodes: Sequence[Episode], values: int) -> "Bar":
        """The bar for a log of so many values.

        It starts where noise almost never reaches. Two episodes past that show an eventful log. The bar then
        comes down as in Benjamini and Hochberg's rule, and admits whatever outscores most that passed.
        """
        bar = threshold(values)
        surprises = np.sort([episode.surprise for episode in episodes])[::-1]
        if np.sum(surprises >= bar) < 2:
            return cls(bar)
        while (lower := threshold(values, FALSE_SHARE * min(np.sum(surprises >= bar), 10))) < bar:
            bar = lower
        return cls(bar, float(np.median([episode.score for episode in episodes if episode.surprise >= bar])))

    def lowest(self, other: "Bar") -> "Bar":
        return Bar(min(self.surprise, other.surprise), min(self.score, other.score))

    def passed_by(self, episode: Episode) -> bool:
        return episode.surprise >= self.surprise or episode.score >= self.score
