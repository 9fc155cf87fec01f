"""Emission families: what a state says about an observation. Subclass `Family` to add one."""

from logmark.hmm.data.column_stats import Survey
from logmark.hmm.families.base import Family, Settings
from logmark.hmm.families.categorical import Bernoulli, Categorical
from logmark.hmm.families.counts import Multinomial, Poisson
from logmark.hmm.families.gaussian import Gaussian

__all__ = ["Bernoulli", "Categorical", "Family", "Gaussian", "Multinomial", "Poisson", "Settings", "Survey"]
