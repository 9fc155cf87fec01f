"""Learning the networks of Lee, Lim and Cho (2009) from coded rows, and choosing how to split the days."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit

from logmark._core.arrays import Array
from logmark._core.frames.columns import Column
from logmark._core.parallel import map_ordered
from logmark.landmarks.network.attributes import AttributeGroup
from logmark.landmarks.network.ensemble import NetworkEnsemble
from logmark.landmarks.network.noisy_or import fit_noisy_or, noisy_or
from logmark.landmarks.network.subnetwork import HELD_OUT_ROWS, Subnetwork, SubnetworkSearch, fit_tables
from logmark.landmarks.supervised.cross_validation import (
    POOLED,
    SPLITS,
    average_precision,
    day_folds,
    stratified_subsample,
    take_rows,
)

# Unless a finer split has this many landmark days for each of its networks, it is not even tried.
DAYS_TO_SPLIT = 3
MARGIN = 1.1  # by which a finer split must win; it must also win in most folds
VALIDATION_ROWS = 8192  # of each class


@dataclass(frozen=True)
class EncodedRows:
    """Labelled rows, as the state codes of each group's nodes."""

    groups: list[AttributeGroup]
    codes: list[Array]  # by group, as `AttributeGroup.encode` gives them
    days: Array  # rows of one day are held out together
    weekdays: Array  # Monday is 0, and -1 unknown

    @classmethod
    def of(
        cls,
        groups: list[AttributeGroup],
        columns: Mapping[str, Column],
        labels: Array,
        days: Array,
        weekdays: Array,
    ) -> "EncodedRows":
        return cls(groups, [group.encode(columns, len(labels), labels) for group in groups], days, weekdays)

    @property
    def labels(self) -> Array:
        return np.asarray(self.codes[0][0])

    def take(self, rows: Array) -> "EncodedRows":
        codes = [own.take(rows, axis=1) for own in self.codes]
        return EncodedRows(self.groups, codes, self.days[rows], self.weekdays[rows])

    def day_types(self, split: str) -> Iterator[tuple[str, Array]]:
        """The day types that hold both classes, and their rows."""
        for day_type in dict.fromkeys(SPLITS[split] if split != "none" else ()):
            first, many = SPLITS[split].index(day_type), SPLITS[split].count(day_type)
            rows = np.flatnonzero((self.weekdays >= first) & (self.weekdays < first + many))
            if 0 < np.count_nonzero(self.labels[rows]) < len(rows):
                yield day_type, rows


def fit_ensemble(
    examples: EncodedRows, split: str, search: SubnetworkSearch, kept: NetworkEnsemble | None = None
) -> NetworkEnsemble:
    """Learn each subnetwork's arcs and tables, then the noisy-OR. The first groups' may be `kept`."""
    labels, (folds, positive_days) = examples.labels, day_folds(examples.days, examples.labels)
    scored, weights = stratified_subsample(labels, HELD_OUT_ROWS)
    # The pooled networks come first, so that a row's own day type overwrites their answers.
    day_types: dict[str, Any] = {POOLED: None} | dict(examples.day_types(split))
    if kept:
        day_types = {day_type: day_types.get(day_type) for day_type in kept.subnetworks}

    def learn_group(place: int) -> tuple[dict[str, Subnetwork], Array]:
        group, whole = examples.groups[place], np.vstack([examples.codes[place], folds])
        subnetworks, odds = {}, np.empty(len(scored))
        for day_type, rows in day_types.items():
            codes, own, inside = whole, scored, np.ones(len(scored), bool)
            if rows is not None:
                own = rows.searchsorted(scored).clip(max=len(rows) - 1)
                codes, inside = take_rows(whole, rows), rows[own] == scored
            old = kept.subnetworks[day_type][place] if kept and place < len(kept.groups) else None
            parents = old.parents if old else search.parents(group, day_type, codes[:-1])
            new, odds[inside] = fit_tables(group, parents, codes, own[inside])
            subnetworks[day_type] = old or new
        return subnetworks, odds

    subnetworks, odds = zip(
        *map_ordered(learn_group, range(len(examples.groups)), search.n_jobs), strict=True
    )
    probabilities = expit(np.array(odds))
    final = fit_noisy_or(probabilities, labels[scored], weights, positive_days)
    by_day_type = {day_type: [own[day_type] for own in subnetworks] for day_type in day_types}
    return NetworkEnsemble(examples.groups, split, by_day_type, final)


def cross_validate(
    examples: EncodedRows, split: str, search: SubnetworkSearch, folds: Array
) -> Iterator[tuple[Array, NetworkEnsemble]]:
    """Each fold's rows, and networks whose arcs and tables were learned without them."""
    for fold in np.unique(folds):
        rest = examples.take(np.flatnonzero(folds != fold))
        if 0 < rest.labels.sum() < len(rest.labels):
            yield np.flatnonzero(folds == fold), fit_ensemble(rest, split, replace(search, approximate=True))


def choose_split(examples: EncodedRows, search: SubnetworkSearch) -> tuple[str, dict[str, float]]:
    """The split with the best cross-validated average precision, and that of each split tried."""
    rows, weights = stratified_subsample(examples.labels, VALIDATION_ROWS)
    examples = examples.take(rows)
    folds, positive_days = day_folds(examples.days, examples.labels)
    tried = [
        name for name, day_types in SPLITS.items() if positive_days >= DAYS_TO_SPLIT * len(set(day_types))
    ]
    if len(tried) < 2 or examples.weekdays.max() < 0:
        return "none", {}
    metrics, by_fold, best = {}, {}, "none"
    for split in tried:
        probabilities = np.zeros(len(rows))
        for own, networks in cross_validate(examples, split, search, folds):
            part = examples.take(own)
            probabilities[own] = _final_probabilities(networks, part.codes, part.weekdays)
        metrics[split] = average_precision(examples.labels, probabilities, weights)
        parts = [folds == fold for fold in np.unique(folds[examples.labels > 0])]
        by_fold[split] = np.array(
            [average_precision(examples.labels[own], probabilities[own], weights[own]) for own in parts]
        )
        if metrics[split] > MARGIN * metrics[best] and np.mean(by_fold[split] > by_fold[best]) > 0.5:
            best = split
    return best, metrics


def _final_probabilities(networks: NetworkEnsemble, codes: Sequence[Array], weekdays: Array) -> Array:
    return noisy_or(networks.group_posteriors(codes, weekdays), networks.weights)
