"""The base models that are stacked: an additive probit, Bayesian networks and the unsupervised score."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from logmark._core.arrays import Array
from logmark._core.frames.columns import Column
from logmark.landmarks.network.attributes import LANDMARK, AttributeGroup
from logmark.landmarks.network.ensemble import NetworkEnsemble
from logmark.landmarks.network.noisy_or import noisy_or
from logmark.landmarks.network.subnetwork import SubnetworkSearch
from logmark.landmarks.network.training import EncodedRows, fit_ensemble
from logmark.landmarks.supervised.additive_model import AdditiveProbit
from logmark.landmarks.supervised.step_features import CLOCK, COMMON, UNUSUAL, Feature
from logmark.landmarks.supervised.training_set import TrainingSet

BASE_MODELS = ("probit", "networks", "unusualness")
ADDITIVE, NETWORKS, UNSUPERVISED = range(3)  # their rows in `BaseModels.log_odds`
MOST_ATTRIBUTES = 64
MOST_GROUPS = 8
EPSILON = 1e-4  # a network's probability is held this far from 0 and 1


@dataclass(frozen=True)
class BaseModels:
    features: list[Feature]
    additive: AdditiveProbit
    networks: NetworkEnsemble
    prior_log_odds: float  # the log-odds of a landmark among the rows that they learned from

    @classmethod
    def fit(cls, training: TrainingSet, split: str, approximate: bool = False) -> "BaseModels":
        networks = fit_ensemble(
            encode_for_networks(training), split, SubnetworkSearch(approximate=approximate)
        )
        return cls(
            training.features,
            AdditiveProbit.fit(training),
            networks,
            float(clipped_logit(training.labels.mean())),
        )

    def pruned(self) -> "BaseModels":
        """Without the features that no base model uses, which in a wide log are most."""
        named = {each.column for group in self.networks.groups for each in group.attributes}
        used = {*range(len(COMMON)), *self.additive.features}
        kept = sorted(used | {place for place, feature in enumerate(self.features) if feature.name in named})
        additive = replace(self.additive, features=[kept.index(place) for place in self.additive.features])
        return replace(self, features=[self.features[place] for place in kept], additive=additive)

    def log_odds(self, values: Array, weekdays: Array) -> Array:
        """(models, rows): how far each base model raises the log-odds. `values` is (features, rows)."""
        final = noisy_or(self.group_probabilities(values, weekdays), self.networks.weights)
        linear = self.additive.contributions(values).sum(axis=0)
        return np.array([linear, clipped_logit(final) - self.prior_log_odds, values[UNUSUAL]])

    def group_probabilities(self, values: Array, weekdays: Array) -> Array:
        codes = self.networks.encode(columns_of(self.features, values), len(weekdays))
        return self.networks.group_posteriors(codes, weekdays)


def clipped_logit(probability: Array | float) -> Array:
    return np.asarray(special.logit(np.clip(probability, EPSILON, 1 - EPSILON)))


def columns_of(features: list[Feature], values: Array) -> dict[str, Column]:
    return {feature.name: Column(feature.name, own) for feature, own in zip(features, values, strict=True)}


def encode_for_networks(training: TrainingSet) -> EncodedRows:
    """The best features, discretised and grouped as their channels are, each group with the time of day."""
    features, columns = training.features, columns_of(training.features, training.values)
    # The longest window changes so slowly that a table would only learn which days were labelled.
    longest = max(feature.width for feature in features)
    among = [i for i, feature in enumerate(features) if feature.channel and feature.width < longest]
    chosen = training.select_features(among, MOST_ATTRIBUTES)
    while len({features[place].group for place in chosen}) > MOST_GROUPS:
        chosen = training.select_features(chosen, len(chosen) * 3 // 4)
    members: dict[str, list[Column]] = {}
    for place in chosen:
        members.setdefault(features[place].group, []).append(columns[features[place].name])
    clock, taken = columns[features[CLOCK].name], {LANDMARK}
    groups = [AttributeGroup.find(name, [*own, clock], taken, clock.name) for name, own in members.items()]
    return EncodedRows.of(groups, columns, training.labels, training.days, training.weekdays)
