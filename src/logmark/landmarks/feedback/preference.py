"""Local likelihood (Tibshirani and Hastie 1987): each episode's log-odds, corrected by the verdicts near it.

For each episode, one Newton step fits a constant to the verdicts, by logistic regression under a normal
prior, with the ranker's log-odds as the offset. A kernel weighs the verdicts. It is 0 for unlike episodes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from logmark._core.arrays import Array
from logmark.landmarks.ranking.features import NAMES
from logmark.landmarks.ranking.ranker import log_odds_of, score_of
from logmark.landmarks.results import LEARNED
from logmark.landmarks.scoring import views
from logmark.landmarks.similarity.embedding import EpisodeSummary, squared_distances
from logmark.logs.timeline import DAY

LEAST_LIKENESS = 0.25  # up to which a verdict has no effect
# To join or leave the list, an episode needs this many verdicts that agree and are this like it.
DECISIVE_VERDICTS, DECISIVE_LIKENESS = 2, 0.8
PRIOR_VARIANCE = 1.0  # of the correction, in the log-odds that the user keeps an episode
# The log-odds of the ranker, and of a label model, that are worth one of the user's.
TEMPERATURE, LEARNED_TEMPERATURE = 10.0, 3.0
VIEW_SCALE = 8.0  # the squared distance between profiles at which the kernel has fallen by a factor of e
USUAL_VIEW_DISTANCE = 2.0  # stands in where an episode has no views
YEAR = 365.25 * DAY
SEASON_SCALE = 30 * DAY  # a verdict counts three times as much at its own time of year as far from it


@dataclass(frozen=True)
class _Table:
    """Episodes as arrays, with a row for each."""

    scores: Array
    learned: Array  # whether the score is a probability
    profiles: Array  # the views less their mean: how it stood out, whatever its strength. NaN if unknown
    times: Array

    @classmethod
    def of(cls, episodes: Sequence[EpisodeSummary]) -> "_Table":
        count = len(views.NAMES)
        # A verdict that was stored under a ranker with other features still teaches by its likeness.
        known = [e.features[:count] if len(e.features) == len(NAMES) else (np.nan,) * count for e in episodes]
        rows = np.array(known, float).reshape(-1, count)
        return cls(
            np.array([each.score for each in episodes], float),
            np.array([each.type == LEARNED for each in episodes], bool),
            rows - rows.mean(axis=1, keepdims=True),
            np.array([(each.start + each.end) / 2 for each in episodes]),
        )

    @property
    def temperatures(self) -> Array:
        return np.where(self.learned, LEARNED_TEMPERATURE, TEMPERATURE)

    @property
    def log_odds(self) -> Array:
        of_probability = logit(self.scores.clip(1e-12, 1 - 1e-12))
        return np.where(self.learned, of_probability, log_odds_of(self.scores.clip(1e-12, 1e3)))


class PreferenceModel:
    """The judged episodes, and how far each verdict was from what the ranker expected."""

    def __init__(self, episodes: Sequence[EpisodeSummary], kept: Sequence[bool]) -> None:
        self.judged, self.kept = _Table.of(episodes), np.array(kept, bool)
        expected = expit(self.judged.log_odds / self.judged.temperatures)
        self.gradients, self.curvatures = self.kept - expected, expected * (1 - expected)

    def rerank(
        self, episodes: Sequence[EpisodeSummary], likeness: Array, listed: Array
    ) -> tuple[Array, Array]:
        """The new scores, and which episodes now stand out. `likeness` is episodes by judged episodes."""
        table = _Table.of(episodes)
        weights = self._kernel(table, likeness)
        shift = weights @ self.gradients / (1 / PRIOR_VARIANCE + weights @ self.curvatures)
        log_odds = table.log_odds + table.temperatures * shift
        scores = np.where(table.learned, expit(log_odds), score_of(log_odds))
        close = likeness >= DECISIVE_LIKENESS
        wanted = (close[:, self.kept].sum(axis=1) >= DECISIVE_VERDICTS) & (shift > 0) & (log_odds > 0)
        unwanted = (close[:, ~self.kept].sum(axis=1) >= DECISIVE_VERDICTS) & (shift < 0) & (log_odds < 0)
        return np.where(shift == 0, table.scores, scores), (listed & ~unwanted) | wanted

    def _kernel(self, table: _Table, likeness: Array) -> Array:
        """Episodes by judged episodes: alike in what they did, in how they stood out, and in season."""
        distances = squared_distances(table.profiles, self.judged.profiles)
        same_way = np.exp(-np.nan_to_num(distances, nan=USUAL_VIEW_DISTANCE) / VIEW_SCALE)
        apart = np.abs((table.times[:, None] - self.judged.times + YEAR / 2) % YEAR - YEAR / 2)
        season = 0.5 + np.exp(-apart / SEASON_SCALE)
        return np.where(likeness > LEAST_LIKENESS, likeness * same_way * season, 0)
