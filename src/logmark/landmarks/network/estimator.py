"""The attribute-wise landmark network as a scikit-learn classifier."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from logmark._core.arrays import Array
from logmark._core.atomic import PathLike
from logmark._core.errors import InputError, listing
from logmark._core.estimators import fitted_columns, read_labels, remember_columns, unchanged_on_failure
from logmark._core.frames.columns import Column, Table, as_table
from logmark._core.validation import check_choice, check_int, generator
from logmark.bayesnet.bayesian_network import BayesianNetwork
from logmark.bayesnet.structure.structure_learner import METHODS
from logmark.landmarks.network.attributes import LANDMARK, AttributeGroup
from logmark.landmarks.network.explain import explain_rows, node_states
from logmark.landmarks.network.groups import CachedColumn, calendar, grouping, members, time_column
from logmark.landmarks.network.subnetwork import SubnetworkSearch
from logmark.landmarks.network.training import EncodedRows, choose_split, fit_ensemble
from logmark.landmarks.supervised.cross_validation import SPLIT_WORDS, SPLITS, pseudo_days

Day = str | int | None


class LandmarkNetwork(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Tell landmarks from ordinary rows, with a Bayesian network per group of attributes and weekday.

    Use it when you want one network that can be drawn, exported and asked with any sensors missing. For the
    best ranking, use `logmark.find(labels=...)`. The method is that of Lee, Lim and Cho (2009).

    Numbers are binned. A missing cell, an absent column and an unseen category are unobserved. The second
    of the two sorted classes is the landmark.

    Parameters
    ----------
    groups : each group's name and its columns or globs; other columns are not used. A group that lists the
        time column gets the time of day. By default columns are grouped by prefix (`place_*`), and the time
        of day joins "place", or else stands alone.
    time : the column of dates and times; by default the first. Without one, all rows share one network.
    split : "weekday", "weekend" (working days and weekends), "none", or "auto" to choose on held-out days.
    method, ants, rounds, max_parents : the search under the K2 score, as in `learn_structure`.

    After `fit`: `groups_`, `split_`, and in `split_scores_` the average precision of each split tried.
    """

    def __init__(
        self,
        groups: Mapping[str, str | Sequence[str]] | None = None,
        *,
        time: str | None = None,
        split: str = "auto",
        method: str = "aco",
        ants: int = SubnetworkSearch.ants,
        rounds: int = SubnetworkSearch.rounds,
        max_parents: int = SubnetworkSearch.max_parents,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.groups = groups
        self.time = time
        self.split = split
        self.method = method
        self.ants = ants
        self.rounds = rounds
        self.max_parents = max_parents
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        split = check_choice("split", self.split, ("auto", *SPLITS))
        search = self._search()
        table = as_table(X)
        with unchanged_on_failure(self):
            remember_columns(self, table)
            self.classes_, labels = _two_classes(y, len(table))
            self.time_ = time_column({column.name: column for column in table.columns}, self.time)
            if self.time_ is None and split not in ("auto", "none"):
                raise InputError(f"split={split!r} needs a column of dates and times; X has none.")
            columns, days, weekdays = self._read(table)
            taken = {LANDMARK}
            groups = [
                AttributeGroup.find(name, [columns[each] for each in own], taken, self.time_)
                for name, own in grouping(self.groups, table.names, self.time_).items()
            ]
            examples = EncodedRows.of(groups, columns, labels, days, weekdays)
            split, self.split_scores_ = choose_split(examples, search) if split == "auto" else (split, {})
            self.networks_ = fit_ensemble(examples, split, search)
        return self

    def add_group(self, name: str, columns: str | Sequence[str], X: Any, y: Any) -> Self:
        """Learn one more group, such as a new device. The other groups' networks stay as they are.

        X must hold their columns too, because the final node is fitted again.
        """
        check_is_fitted(self)
        table, old = as_table(X), self.networks_
        if name in self.groups_:
            raise InputError(f"There is already a group {name!r}.")
        classes, labels = _two_classes(y, len(table))
        if classes.tolist() != self.classes_.tolist():
            raise InputError(f"y has the classes {classes.tolist()}, and the model {self.classes_.tolist()}.")
        used = [column for own in self.groups_.values() for column in own]
        Table(table.columns, named=True).aligned([*used, *filter(None, [self.time_])])  # names those absent
        own = members(columns, name, [each for each in table.names if each not in used or each == self.time_])
        with unchanged_on_failure(self):
            remember_columns(self, table)
            found, days, weekdays = self._read(table)
            taken = {LANDMARK, *(node for group in old.groups for node in group.states)}
            groups = [
                *old.groups,
                AttributeGroup.find(name, [found[each] for each in own], taken, self.time_),
            ]
            examples = EncodedRows.of(groups, found, labels, days, weekdays)
            self.networks_ = fit_ensemble(examples, old.split, self._search(), old)
        return self

    @property
    def groups_(self) -> dict[str, list[str]]:
        return {group.name: [each.column for each in group.attributes] for group in self.networks_.groups}

    @property
    def split_(self) -> str:
        return self.networks_.split

    def predict_proba(self, X: Any) -> Array:
        """The final node's posterior in each row's own network, in the order of `classes_`."""
        coded = self._encode(X)
        probabilities = self.networks_.posteriors(*coded, n_jobs=self.n_jobs)
        return np.column_stack([1 - probabilities, probabilities])

    def predict(self, X: Any) -> Array:
        landmarks = self.predict_proba(X)[:, 1] > 0.5
        return np.asarray(self.classes_[landmarks.astype(np.intp)])

    def group_proba(self, X: Any) -> pl.DataFrame:
        """Each group's own probability of a landmark: a column per group."""
        coded = self._encode(X)
        return pl.DataFrame(dict(zip(self.groups_, self.networks_.group_posteriors(*coded), strict=True)))

    def explain(self, X: Any) -> pl.DataFrame:
        """Why each row got its probability: a line per row and observation, the most telling first.

        The columns are `row, probability, group, group_probability, column, value, log_odds`. The last is
        how much the observation raised its group's log-odds. A group with nothing observed has one line,
        without a column.
        """
        coded = self._encode(X)
        return explain_rows(self.networks_, *coded)

    def discretise(self, X: Any) -> pl.DataFrame:
        """Rows as states of the nodes, to ask `network()` or an exported file. Null is unobserved."""
        codes = self._encode(X)[0]
        return node_states(self.networks_, codes)

    def network(self, day: Day = None) -> BayesianNetwork:
        """The merged network of a weekday, by name or from Monday's 0; without one, that of all days.

        Its final node is "landmark", with the states "no" and "yes".
        """
        check_is_fitted(self)
        return self.networks_.network(day)

    def write(self, path: PathLike, day: Day = None) -> None:
        """Export a day's network as .bif or .xmlbif."""
        self.network(day).write(path)

    def draw(self, path: PathLike, day: Day = None) -> None:
        """Draw a day's network as .svg or .dot, with its landmark nodes set off."""
        self.network(day).draw(path, [LANDMARK, *(group.node for group in self.networks_.groups)])

    def summary(self) -> str:
        check_is_fitted(self)
        networks, (arcs, cells) = self.networks_, self.networks_.size()
        lines = [
            f"LandmarkNetwork {SPLIT_WORDS[self.split_]}: {arcs:.0f} arcs and {cells:,.0f} parameters in each"
        ]
        for (name, columns), weight in zip(self.groups_.items(), networks.weights, strict=False):
            lines.append(f"  {name} (weight {weight:.2f}): {listing(columns)}")
        return "\n".join(lines)

    def _search(self) -> SubnetworkSearch:
        return SubnetworkSearch(
            check_choice("method", self.method, METHODS),
            check_int("ants", self.ants, 1),
            check_int("rounds", self.rounds, 1),
            check_int("max_parents", self.max_parents, 1),
            int(generator(self.random_state).integers(2**62)),
            self.n_jobs,
        )

    def _read(self, table: Table) -> tuple[dict[str, Column], Array, Array]:
        """The columns, with hours in place of the times; and each row's day and weekday."""
        columns: dict[str, Column] = {
            each.name: CachedColumn(each.name, each.values) for each in table.columns
        }
        if self.time_ not in columns:
            return columns, pseudo_days(len(table)), np.full(len(table), -1, np.int8)
        columns[self.time_], days, weekdays = calendar(columns[self.time_])
        return columns, days, weekdays

    def _encode(self, X: Any) -> tuple[list[Array], Array]:
        check_is_fitted(self)
        table, used = as_table(X), [column for own in self.groups_.values() for column in own]
        if not (table.named and hasattr(self, "feature_names_in_")):
            names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(self.n_features_in_)])
            table = Table(Table(fitted_columns(self, table), named=False).aligned(list(names)), named=True)
        elif set(used).isdisjoint(table.names):
            raise InputError(
                f"X has none of the model's columns ({listing(used)}); it has {listing(table.names)}."
            )
        columns, _, weekdays = self._read(table)
        return self.networks_.encode(columns, len(table)), weekdays


def _two_classes(y: Any, rows: int) -> tuple[Array, Array]:
    if isinstance(y, np.ndarray) and y.dtype == bool and y.shape == (rows,) and y.any() and not y.all():
        return np.array([False, True]), y
    classes, labels = read_labels(y, rows)
    if len(classes) > 2:
        raise InputError(f"Only binary classification is supported. y has {listing(classes.tolist())}.")
    if len(classes) < 2:
        raise InputError(
            f"y holds one class only, {classes.tolist()[0]!r}; it takes landmarks and ordinary rows."
        )
    return classes, labels
