"""Rows as the states of nodes, and the weight of evidence of each observation within its group."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from logmark._core.arrays import Array
from logmark.landmarks.network.ensemble import NetworkEnsemble
from logmark.landmarks.network.noisy_or import noisy_or


def node_states(networks: NetworkEnsemble, codes: Sequence[Array]) -> pl.DataFrame:
    return pl.DataFrame(
        _words(attribute.states, own).alias(attribute.node)
        for group, part in zip(networks.groups, codes, strict=True)
        for attribute, own in zip(group.attributes, part[1:], strict=True)
    )


def explain_rows(networks: NetworkEnsemble, codes: Sequence[Array], weekdays: Array) -> pl.DataFrame:
    """As `LandmarkNetwork.explain` describes it."""
    probabilities = networks.group_posteriors(codes, weekdays)
    shifts = {each.node: np.zeros(len(weekdays)) for group in networks.groups for each in group.attributes}
    for day_type, rows, observed in networks.by_day(codes, weekdays):
        for place, (group, own) in enumerate(zip(networks.groups, observed, strict=True)):
            for shift in networks.group_network(day_type, place).influence(
                own, group.node, "yes", codes=True
            ):
                shifts[shift.name][rows] = shift.to_numpy()
    whole = pl.DataFrame(
        {"row": np.arange(len(weekdays)), "probability": noisy_or(probabilities, networks.weights)}
    )
    lines = []
    for group, part, probability in zip(networks.groups, codes, probabilities, strict=True):
        head = whole.with_columns(group=pl.lit(group.name), group_probability=probability)
        for attribute, column in zip(group.attributes, part[1:], strict=True):
            line = head.with_columns(
                column=pl.lit(attribute.column),
                value=_words(attribute.meanings, column),
                log_odds=shifts[attribute.node],
            )
            lines.append(line.filter(column >= 0))
        lines.append(head.filter(part[1:].max(axis=0) < 0))
    order = "row", -pl.col("group_probability"), "group", -pl.col("log_odds").abs()
    return pl.concat(lines, how="diagonal").sort(order, maintain_order=True)


def _words(words: Sequence[str], codes: Array) -> pl.Series:
    return pl.Series([None, *words], dtype=pl.String).gather(codes.astype(np.int64) + 1)
