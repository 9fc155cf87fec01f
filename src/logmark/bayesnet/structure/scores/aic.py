"""Akaike's information criterion (1974): log-likelihood, less 1 per parameter."""

from logmark.bayesnet.structure.scores.bic import PenalisedLikelihood


def make(rows: float, sample_size: float) -> PenalisedLikelihood:
    return PenalisedLikelihood(1.0)
