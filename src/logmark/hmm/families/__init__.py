"""Emission families: the distribution of an observation given the state. Subclass `Family` to add one."""

from logmark.hmm.data.column_stats import ColumnStats
from logmark.hmm.families.base import Family, MStepSettings
from logmark.hmm.families.categorical import Bernoulli, Categorical
from logmark.hmm.families.counts import Multinomial, Poisson
from logmark.hmm.families.gaussian import Gaussian

__all__ = [
    "Bernoulli",
    "Categorical",
    "ColumnStats",
    "Family",
    "Gaussian",
    "MStepSettings",
    "Multinomial",
    "Poisson",
]
