"""A model's weights, and their parts in a prediction, as tables."""

from itertools import compress
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np

from logmark._core.errors import LimitError
from logmark._core.validation import check_float, check_int
from logmark.online.features.cells import is_row
from logmark.online.features.weight_names import BIAS_NAME, name_terms
from logmark.online.linear import batches
from logmark.online.linear.learner import OnlineLearner, exclusive

if TYPE_CHECKING:
    import polars as pl

MOST_CONTRIBUTIONS = 500_000_000


class InspectableLearner(OnlineLearner):
    """With more than two classes, each table has a first column `class`, and a part for each of them."""

    def _members(self) -> dict[Any, int]:
        """The member of each class, or of None where one serves the whole model."""
        return {None: 0}

    def _stacked(self, frames: list["pl.DataFrame"]) -> "pl.DataFrame":
        import polars as pl

        if len(frames) == 1:
            return frames[0]
        classes = pl.Series("class", list(self._members()), strict=False)
        whole = pl.concat(frames)
        if "class" in whole.columns:  # a column of the data has that name
            classes = classes.alias("(class)")
        return whole.insert_column(0, classes.gather(np.arange(len(frames)).repeat([len(f) for f in frames])))

    @exclusive
    def weights(self, level: float = 0.95, *, top: int | None = None) -> "pl.DataFrame":
        """Every weight: `column, level, mean, std, lower, upper, information`, the most informative first.

        `information` is the KL divergence of the belief from its prior, which pruning goes by.
        With `top`, only the bias and that many rows after it, which is much quicker for a large model.
        """
        import polars as pl

        state, z = self._fitted(), critical_value(level)
        beliefs, mean, std = state.beliefs(), pl.col("mean"), pl.col("std")
        divergences, means, variances = beliefs.member_divergences(), beliefs.means, beliefs.variances
        columns, levels = state.weights.columns, state.weights.levels
        if top is not None and check_int("top", top, 1) < len(levels):
            best = divergences.max(axis=1)
            chosen = best >= np.partition(best, -top)[-top]
            divergences, means, variances = divergences[chosen], means[chosen], variances[chosen]
            columns, levels = (list(compress(each, chosen.tolist())) for each in (columns, levels))
        names = pl.DataFrame({"column": [BIAS_NAME, *columns], "level": ["", *levels]})
        frames = [
            names.with_columns(
                mean=np.append(state.bias["mu"][member], means[:, member]),
                std=np.sqrt(np.append(state.bias["sigma2"][member], variances[:, member])) * state.unit,
            ).with_columns(
                lower=mean - z * std,
                upper=mean + z * std,
                information=pl.Series(np.append(np.nan, divergences[:, member]), nan_to_null=True),
            )
            for member in self._members().values()
        ]
        table = self._stacked(frames).sort("information", descending=True, maintain_order=True)
        return table if top is None else table.head(len(frames) + top)

    @exclusive
    def explain(self, X: Any) -> "pl.DataFrame":
        """Each active weight of each row: `row, column, level, value, mean, std, contribution`.

        A row's contributions add up to the mean of its score. X may be one dict.
        """
        return self._stacked(self._explained(X))

    @exclusive
    def contributions(self, X: Any) -> "pl.DataFrame":
        """`explain` summed by column: a row for each row of X, with the bias as one more column."""
        return self._stacked([_by_column(terms) for terms in self._explained(X)])

    def _explained(self, X: Any) -> list["pl.DataFrame"]:
        import polars as pl

        state, source = self._open([X] if is_row(X) else X)
        members = []
        for member in self._members().values():
            frames = []
            for start, block, terms in batches.trace(state, source, member):
                names = name_terms(block, terms, state.registry.names, state.settings.crosses)
                table = {"row": start + terms["row"], "column": names[0], "level": names[1]}
                table |= {
                    "value": terms["x"],
                    "mean": terms["mu"],
                    "std": np.sqrt(terms["sigma2"]) * state.unit,
                }
                frames.append(pl.DataFrame(table))
            members.append(pl.concat(frames).with_columns(contribution=pl.col("value") * pl.col("mean")))
        return members


def _by_column(terms: "pl.DataFrame") -> "pl.DataFrame":
    import polars as pl

    names = terms["column"].unique(maintain_order=True)
    if len(names) * (terms["row"][-1] + 1) > MOST_CONTRIBUTIONS:
        raise LimitError(f"That would be over {MOST_CONTRIBUTIONS:,} cells. Use explain, or fewer rows.")
    rows, codes = terms["row"].to_numpy(), terms["column"].cast(pl.Enum(names)).to_physical().to_numpy()
    sums = np.bincount(
        rows * len(names) + codes, terms["contribution"].to_numpy(), (rows[-1] + 1) * len(names)
    )
    return pl.DataFrame(sums.reshape(-1, len(names)), names.to_list(), orient="row")


def critical_value(level: float) -> float:
    return -NormalDist().inv_cdf((1 - check_float("level", level, 0, 1, ends="()")) / 2)
