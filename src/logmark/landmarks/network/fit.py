"""Learning the networks of Lee, Lim and Cho (2009) from coded rows, and choosing how to split the days."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.frames.columns import Column
from logmark._core.parallel import map_ordered
from logmark.landmarks.network.discretise import Group
from logmark.landmarks.network.ensemble import Networks
from logmark.landmarks.network.noisy_or import fit_noisy_or, noisy_or
from logmark.landmarks.network.subnetwork import HELD_OUT_ROWS, Branch, Search, count
from logmark.landmarks.supervised.cross_validation import (
    POOLED,
    SPLITS,
    average_precision,
    day_folds,
    take_rows,
    thinned,
)

# Unless a finer split has this many landmark days for each of its networks, it is not even tried.
DAYS_TO_SPLIT = 3
MARGIN = 1.1  # by which a finer split must win; it must also win in most folds
VALIDATION_ROWS = 8192  # of each class


@dataclass(frozen=True)
class Examples:
    """Labelled rows."""

    groups: list[Group]
    codes: list[Array]  # by group, as `Group.encode` gives them
    days: Array  # rows of one day are held out together
    weekdays: Array  # Monday is 0, and -1 unknown

    @classmethod
    def of(
        cls, groups: list[Group], columns: Mapping[str, Column], labels: Array, days: Array, weekdays: Array
    ) -> "Examples":
        return cls(groups, [group.encode(columns, len(labels), labels) for group in groups], days, weekdays)

    @property
    def labels(self) -> Array:
        return np.asarray(self.codes[0][0])

    def take(self, rows: Array) -> "Examples":
        codes = [own.take(rows, axis=1) for own in self.codes]
        return Examples(self.groups, codes, self.days[rows], self.weekdays[rows])

    def kinds(self, split: str) -> Iterator[tuple[str, Array]]:
        """The kinds of day that hold both classes, and their rows."""
        for kind in dict.fromkeys(SPLITS[split] if split != "none" else ()):
            first, many = SPLITS[split].index(kind), SPLITS[split].count(kind)
            rows = np.flatnonzero((self.weekdays >= first) & (self.weekdays < first + many))
            if 0 < np.count_nonzero(self.labels[rows]) < len(rows):
                yield kind, rows


def learn(examples: Examples, split: str, how: Search, kept: Networks | None = None) -> Networks:
    """The networks. Those in `kept`, which belong to the first groups, stay as they are."""
    labels, (folds, marked_days) = examples.labels, day_folds(examples.days, examples.labels)
    asked, weights = thinned(labels, HELD_OUT_ROWS)
    # The pooled networks come first, so that a row's own kind of day overwrites their answers.
    kinds: dict[str, Any] = {POOLED: None} | dict(examples.kinds(split))
    if kept:
        kinds = {kind: kinds.get(kind) for kind in kept.branches}

    def learn_group(place: int) -> tuple[dict[str, Branch], Array]:
        group, whole = examples.groups[place], np.vstack([examples.codes[place], folds])
        branches, odds = {}, np.empty(len(asked))
        for kind, rows in kinds.items():
            codes, own, inside = whole, asked, np.ones(len(asked), bool)
            if rows is not None:
                own = rows.searchsorted(asked).clip(max=len(rows) - 1)
                codes, inside = take_rows(whole, rows), rows[own] == asked
            old = kept.branches[kind][place] if kept and place < len(kept.groups) else None
            parents = old.parents if old else how.parents(group, kind, codes[:-1])
            new, odds[inside] = count(group, parents, codes, own[inside])
            branches[kind] = old or new
        return branches, odds

    branches, odds = zip(*map_ordered(learn_group, range(len(examples.groups)), how.n_jobs), strict=True)
    chances = 0.5 + 0.5 * np.tanh(np.array(odds) / 2)
    final = fit_noisy_or(chances, labels[asked], weights, marked_days)
    return Networks(examples.groups, split, {kind: [own[kind] for own in branches] for kind in kinds}, final)


def held_out(examples: Examples, split: str, how: Search, folds: Array) -> Iterator[tuple[Array, Networks]]:
    """Each fold's rows, and networks whose arcs and tables never saw them."""
    for fold in np.unique(folds):
        rest = examples.take(np.flatnonzero(folds != fold))
        if 0 < rest.labels.sum() < len(rest.labels):
            yield np.flatnonzero(folds == fold), learn(rest, split, replace(how, rough=True))


def choose_split(examples: Examples, how: Search) -> tuple[str, dict[str, float]]:
    """The split with the best average precision on held-out days, and the figure of each that was tried."""
    rows, weights = thinned(examples.labels, VALIDATION_ROWS)
    examples = examples.take(rows)
    folds, marked_days = day_folds(examples.days, examples.labels)
    tried = [name for name, kinds in SPLITS.items() if marked_days >= DAYS_TO_SPLIT * len(set(kinds))]
    if len(tried) < 2 or examples.weekdays.max() < 0:
        return "none", {}
    figures, by_fold, best = {}, {}, "none"
    for split in tried:
        chances = np.zeros(len(rows))
        for own, networks in held_out(examples, split, how, folds):
            part = examples.take(own)
            chances[own] = _final(networks, part.codes, part.weekdays)
        figures[split] = average_precision(examples.labels, chances, weights)
        parts = [folds == fold for fold in np.unique(folds[examples.labels > 0])]
        by_fold[split] = np.array(
            [average_precision(examples.labels[own], chances[own], weights[own]) for own in parts]
        )
        if figures[split] > MARGIN * figures[best] and np.mean(by_fold[split] > by_fold[best]) > 0.5:
            best = split
    return best, figures


def _final(networks: Networks, codes: Sequence[Array], weekdays: Array) -> Array:
    return noisy_or(networks.group_posteriors(codes, weekdays), networks.weights)
