"""The opinions that the default model weighs: the probit's, the networks', and plain unusualness."""

from dataclasses import dataclass, replace

import numpy as np

from logmark._core.arrays import Array
from logmark._core.frames.columns import Column
from logmark.landmarks.network.discretise import LANDMARK, Group
from logmark.landmarks.network.ensemble import Networks
from logmark.landmarks.network.fit import Examples, learn
from logmark.landmarks.network.noisy_or import noisy_or
from logmark.landmarks.network.subnetwork import Search
from logmark.landmarks.supervised.additive_model import Curves
from logmark.landmarks.supervised.features import CLOCK, COMMON, UNUSUAL, Feature
from logmark.landmarks.supervised.training_set import Sample

NAMES = ("probit", "networks", "unusualness")
MOST_ATTRIBUTES = 64
MOST_GROUPS = 8
SUREST = 1e-4  # a network's probability is held this far from 0 and 1


@dataclass(frozen=True)
class Experts:
    features: list[Feature]
    curves: Curves
    networks: Networks
    base_odds: float  # the log-odds of a landmark among the rows that they learned from

    @classmethod
    def fit(cls, sample: Sample, split: str, rough: bool = False) -> "Experts":
        networks = learn(examples_of(sample), split, Search(rough=rough))
        return cls(sample.features, Curves.fit(sample), networks, float(logit(sample.labels.mean())))

    def pruned(self) -> "Experts":
        """Without the features that no expert uses, which in a wide log are most."""
        named = {each.column for group in self.networks.groups for each in group.attributes}
        used = {*range(len(COMMON)), *self.curves.features}
        kept = sorted(used | {place for place, feature in enumerate(self.features) if feature.name in named})
        curves = replace(self.curves, features=[kept.index(place) for place in self.curves.features])
        return replace(self, features=[self.features[place] for place in kept], curves=curves)

    def opinions(self, values: Array, weekdays: Array) -> Array:
        """By expert and row: how far each raises the log-odds."""
        final = noisy_or(self.group_chances(values, weekdays), self.networks.weights)
        linear = self.curves.contributions(values).sum(axis=0)
        return np.array([linear, logit(final) - self.base_odds, values[UNUSUAL]])

    def group_chances(self, values: Array, weekdays: Array) -> Array:
        codes = self.networks.encode(columns_of(self.features, values), len(weekdays))
        return self.networks.group_posteriors(codes, weekdays)


def logit(chance: Array | float) -> Array:
    chance = np.clip(chance, SUREST, 1 - SUREST)
    return np.asarray(np.log(chance / (1 - chance)))


def columns_of(features: list[Feature], values: Array) -> dict[str, Column]:
    return {feature.name: Column(feature.name, own) for feature, own in zip(features, values, strict=True)}


def examples_of(sample: Sample) -> Examples:
    """The most telling features in their channels' groups, each group with the time of day."""
    features, columns = sample.features, columns_of(sample.features, sample.values)
    # The longest window changes so slowly that a table would only learn which days were labelled.
    longest = max(feature.width for feature in features)
    among = [i for i, feature in enumerate(features) if feature.channel and feature.width < longest]
    chosen = sample.telling(among, MOST_ATTRIBUTES)
    while len({features[place].group for place in chosen}) > MOST_GROUPS:
        chosen = sample.telling(chosen, len(chosen) * 3 // 4)
    members: dict[str, list[Column]] = {}
    for place in chosen:
        members.setdefault(features[place].group, []).append(columns[features[place].name])
    clock, taken = columns[features[CLOCK].name], {LANDMARK}
    groups = [Group.find(name, [*own, clock], taken, clock.name) for name, own in members.items()]
    return Examples.of(groups, columns, sample.labels, sample.days, sample.weekdays)
