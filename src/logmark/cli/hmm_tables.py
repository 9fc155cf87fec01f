"""Tables as `logmark hmm` reads them: in time order, and in a model's own spelling."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from logmark._core.errors import InputError, listing
from logmark.cli.categories import KnownCategories
from logmark.cli.column_selection import matched, named, renamed
from logmark.cli.options import TableOptions
from logmark.cli.output import note

if TYPE_CHECKING:
    import polars as pl


def load(
    model: Path, table: Path, reading: TableOptions | None, jobs: int
) -> tuple[Any, "pl.DataFrame", "pl.DataFrame"]:
    """The model, the table, and its columns under the model's names."""
    from logmark._core.persistence.archive import load_as
    from logmark.hmm import BaseHMM

    estimator: Any = load_as(model, BaseHMM, "a model from `logmark hmm fit`")
    estimator.set_params(n_jobs=jobs)
    frame, times = in_time_order((reading or TableOptions()).table(table))
    if not hasattr(estimator, "feature_names_in_"):
        return estimator, frame, frame.drop(times)
    names = [*estimator.feature_names_in_, *named_covariates(estimator), *filter(None, [estimator.by])]
    return estimator, frame, as_known(estimator, frame, names)


def named_covariates(estimator: Any) -> list[str]:
    from logmark.hmm.data.covariates import check_covariates

    return [name for name in check_covariates(estimator.covariates) if isinstance(name, str)]


def as_known(estimator: Any, frame: "pl.DataFrame", names: list[str]) -> "pl.DataFrame":
    """Some of a model's columns, with their names and categories as it spells them."""
    known = {
        name: getattr(each, "symbols", None) for name, each in getattr(estimator, "emissions_", {}).items()
    }
    known |= dict(zip(named_covariates(estimator), getattr(estimator, "covariate_levels_", ()), strict=False))
    levels = KnownCategories((name, level) for name in known for level in known[name] or ())
    return levels.respelled(renamed(frame, matched(names, frame.columns)))


def teaching(
    frame: "pl.DataFrame", target: str | None, weight: str | None
) -> tuple["pl.DataFrame", str | None, str | None]:
    """The table with its known states as text, and its names for --target and --weight."""
    weight = None if weight is None else named(weight, frame.columns, "--weight")
    if target is None:
        return frame, None, weight
    states = frame[named(target, frame.columns, "--target")]
    if states.null_count() == len(frame):
        raise InputError(f"No row of the table has a value for {states.name!r}.")
    if states.dtype.is_numeric():  # any numbers may name states
        frame = frame.with_columns(states.replace(-1, None).cast(str))
    return frame, states.name, weight


@contextmanager
def skipping_unknown(estimator: Any, wanted: bool) -> Iterator[None]:
    """Take unknown symbols as missing for a while, if the model emits any."""
    before = getattr(estimator, "handle_unknown", None)
    if before and wanted:
        estimator.handle_unknown = "missing"
    yield
    if before:
        estimator.handle_unknown = before


def in_time_order(frame: "pl.DataFrame") -> tuple["pl.DataFrame", list[str]]:
    """The rows sorted by time, if they have one, and the columns that hold times."""
    from logmark.logs.inference.time_column import dated_columns, find_time, read_times

    try:
        spec = find_time(frame, (), None)
    except InputError:
        return frame, []
    names = list({*spec.start, *spec.end, *dated_columns(frame, None)})
    try:
        times = read_times(frame, spec.start, spec)
    except InputError:
        note(f"The dates in {listing(spec.start)} are ambiguous, so rows are taken in the file's order.")
        return frame, names
    moments = times.written if times.offset is None else times.written - times.offset.fill_null(0)
    moments = moments.forward_fill().backward_fill()
    if moments.is_sorted():
        return frame, names
    note(f"Rows are put in the order of {listing(spec.start)}.")
    return frame[moments.to_numpy().argsort(kind="stable")], names
