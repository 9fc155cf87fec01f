"""Format 1 to format 2, for the classes of `logmark.online`."""

import numpy as np

from logmark._core.persistence.migrations.steps import Upgrade, renamed
from logmark._core.persistence.registry import Record

BOOLEAN_LEVELS = {"0", "1", "false", "true"}
BOOLEAN_PAIRS = [("0", "1"), ("false", "true"), ("False", "True"), ("FALSE", "TRUE")]


def _with_booleans(state: Record) -> Record:
    """Note how a column that began with false or true spells them, as its weights' names show.

    A column that learned two spellings as separate levels gets no pair, and so keeps them apart.
    """
    weights, registry = state.fields["weights"].fields, state.fields["schema"].fields
    text, lengths = weights["levels"].tobytes().decode(errors="surrogatepass"), weights["level_lengths"]
    columns, starts = weights["columns"], np.cumsum(lengths) - lengths
    found: dict[int, set[str]] = {}
    for code, first in zip(*np.unique(columns, return_index=True), strict=True):
        if text[starts[first] : starts[first] + lengths[first]].lower() in BOOLEAN_LEVELS:
            found[code] = set()
    for at in np.flatnonzero(np.isin(columns, list(found)) & np.isin(lengths, [1, 4, 5])):
        if (level := text[starts[at] : starts[at] + lengths[at]]).lower() in BOOLEAN_LEVELS:
            found[columns[at]].add(level)
    registry["booleans"] = {
        weights["column_names"][code]: pair
        for code, levels in found.items()
        for pair in BOOLEAN_PAIRS
        if levels <= set(pair)
    }
    return state


def _linear_state(engine: Record) -> Record:
    """The bias no longer goes back to a prior mean, and its labels are counted from now on."""
    fields = _with_booleans(engine).fields
    members = len(fields.pop("bias_prior_means"))
    fields |= {name: np.zeros(members) for name in ("label_means", "label_weights", "recent_label_means")}
    fields |= {"prior_score": 0.0, "errors": np.empty(0), "serial": np.zeros(7)}
    fields |= {"excesses": np.zeros(members), "total_curvature": 0.0}
    fields["weights"].fields["weighted_values"] = np.zeros(len(fields["weights"].fields["columns"]))
    return renamed("online.LinearState", schema="registry")(engine)  # type: ignore[no-any-return]


def _probit(model: Record) -> Record:
    if "labels" in model.fields:
        model.fields["order"] = list(model.fields["labels"])
    return renamed(engine="state")(model)  # type: ignore[no-any-return]


UPGRADES: dict[str, Upgrade] = {
    "online.OnlineProbit": _probit,
    "online.AdaptiveProbit": _probit,
    "online.Engine": _linear_state,
    "online.Weights": renamed("online.WeightTable"),
    "online.Schema": renamed("online.ColumnRegistry"),
    "online.DriftMonitor": renamed(waiting="pending", loose="pending_rows", regime="reference"),
    "online.Regime": renamed("online.ReferenceWindow", marks="edges"),
}
