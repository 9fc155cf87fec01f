"""The prior that labels adjust: what the finder makes of each step without them."""

from logmark._core.arrays import Array
from logmark.landmarks.analysis import raised_scores
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.ranking.selection import find_episodes
from logmark.landmarks.supervised.step_features import log_unusualness


def finder_prior(evidence: Evidence) -> Array:
    """Per step, the logarithm of the score that `find` gives without labels, against the usual one."""
    return log_unusualness(raised_scores(evidence, find_episodes(evidence, 0)), evidence)
