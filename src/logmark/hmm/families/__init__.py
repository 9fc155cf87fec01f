"""Emission families: the distribution of an observation given the state. Subclass `Family` to add one."""

from logmark.hmm.data.column_stats import ColumnStats
from logmark.hmm.families.categorical import Bernoulli, Categorical
from logmark.hmm.families.counts import Multinomial, Poisson
from logmark.hmm.families.family import Family, MStepSettings
from logmark.hmm.families.gaussian import Gaussian
from logmark.hmm.families.negative_binomial import NegativeBinomial
from logmark.hmm.families.positive import Gamma, LogNormal
from logmark.hmm.families.student_t import StudentT
from logmark.hmm.families.von_mises import VonMises

__all__ = [
    "Bernoulli",
    "Categorical",
    "ColumnStats",
    "Family",
    "Gamma",
    "Gaussian",
    "LogNormal",
    "MStepSettings",
    "Multinomial",
    "NegativeBinomial",
    "Poisson",
    "StudentT",
    "VonMises",
]
