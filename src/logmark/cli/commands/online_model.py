"""The model behind `logmark online`: starting or resuming it, and finding its columns in a file."""

from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from logmark._core.errors import InputError, listing
from logmark.cli.categories import KnownCategories
from logmark.cli.column_selection import listed, matched, to_learn
from logmark.cli.options import Names
from logmark.cli.output import note

if TYPE_CHECKING:
    import polars as pl


def load_learner(path: Path) -> Any:
    from logmark._core.persistence.archive import load_as
    from logmark.online.linear.learner import OnlineLearner

    learner: Any = load_as(path, OnlineLearner, "a model from `logmark online learn`")
    if not hasattr(learner, "feature_names_in_"):
        raise InputError(f"{path} has learned from no table, so it has no column names to look for.")
    return learner


def learner_for(resume: Path | None, adaptive: bool, regression: bool, settings: dict[str, Any]) -> Any:
    from logmark.online import AdaptiveProbit, OnlineProbit, OnlineRegressor

    kind = AdaptiveProbit if adaptive else OnlineRegressor if regression else OnlineProbit
    learner = load_learner(resume) if resume else kind()
    if (adaptive or regression) and not isinstance(learner, kind):
        wanted = "an adaptive" if adaptive else "a regression"
        raise InputError(f"{resume} is not {wanted} model. Add --fresh to replace it with one.")
    given = {name: value for name, value in settings.items() if value is not None}
    if odd := [name for name in given if name not in learner.get_params()]:
        raise InputError(
            f"--{odd[0].replace('_', '-')} does not apply to an adaptive model, which finds its own pace."
        )
    if resume:
        # The file may spell the model's columns in another letter case.
        own = partial(_own_name, learner)
        if "time" in given:
            given["time"] = own(given["time"])
        if "crosses" in given:
            given["crosses"] = [tuple(map(own, names)) for names in given["crosses"]]
        if (asked := given.pop("categorical", None)) and set(map(own, asked)) != set(
            learner.categorical or ()
        ):
            raise InputError(
                f"{resume} has settled which columns are --categorical. Add --fresh to start again."
            )
        note(
            f"Resuming from {resume}, which has learned {learner.n_rows_seen_:,} rows; --fresh starts again."
        )
    return learner.set_params(**given)


def _own_name(learner: Any, name: str) -> str:
    from logmark.logs.column_names import lookup

    return lookup(name, list(getattr(learner, "feature_names_in_", ()))) or name


def features_for(
    learner: Any, batch: "pl.DataFrame", target: str, columns: Names, ignore: Names
) -> dict[str, str]:
    """The file's name for each column to learn from, by the model's name for it."""
    from logmark.logs.column_names import lookup

    if columns or not hasattr(learner, "n_rows_seen_"):
        clock = [learner.time] if getattr(learner, "time", None) else []
        asked = [*clock, *(learner.categorical or ()), *chain.from_iterable(learner.crosses or ())]
        wanted = [own for name in asked if (own := lookup(name, batch.columns))]
        chosen = to_learn(batch, columns, ignore, spare=[target], wanted=wanted)
        chosen += [own for name in clock if (own := lookup(name, batch.columns))]
        return {_own_name(learner, name): name for name in chosen}
    ignored = listed(ignore, batch.columns, "--ignore")
    names = {name: own for name, own in columns_of(learner, batch).items() if own not in ignored}
    if target in names.values():
        raise InputError(f"The model predicts another column from {target!r}. Add --fresh to start again.")
    if others := [name for name in batch.columns if name not in (*names.values(), *ignored, target)]:
        note(f"Left out {listing(others)}, as the model did; --columns can bring them in.")
    if not names:
        raise InputError("No column is left to learn from; choose some with --columns.")
    return names


def columns_of(learner: Any, batch: "pl.DataFrame") -> dict[str, str]:
    return matched(learner.feature_names_in_, batch.columns, needed=False)


def levels_of(learner: Any, target: str = "") -> KnownCategories:
    """The categories and labels that the model has met."""
    if not hasattr(learner, "n_rows_seen_"):
        return KnownCategories(())
    pairs = ((name, level) for name, levels in learner.categories_.items() for level in levels)
    labels = learner.classes_.tolist() if hasattr(learner, "classes_") else []
    return KnownCategories(chain(pairs, ((target, label) for label in labels)))
