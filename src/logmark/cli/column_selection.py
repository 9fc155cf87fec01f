"""Which of a table's columns a command uses. Names are matched in any letter case."""

from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING

from logmark._core.errors import InputError, listing, unknown, warn
from logmark.cli.output import note

if TYPE_CHECKING:
    import polars as pl


def named(word: str, known: Sequence[str], option: str, noun: str = "column") -> str:
    """The one known name that a word stands for."""
    from logmark.logs.column_names import lookup

    if (name := lookup(word, known)) is None:
        raise unknown(f"{option} {noun}".strip(), word, known)
    return name


def listed(words: Iterable[str], known: Sequence[str], option: str, noun: str = "column") -> list[str]:
    """The known names that words stand for. A word is a name, a glob, or several with commas between."""
    from logmark.logs.column_names import lookup, matches

    found = []
    for word in words:
        for part in [word] if lookup(word, known) else filter(None, map(str.strip, word.split(","))):
            globbed = [] if lookup(part, known) else [name for name in known if matches(name, [part])]
            found += globbed or [named(part, known, option, noun)]
    return list(dict.fromkeys(found))


def to_learn(
    frame: "pl.DataFrame",
    columns: Sequence[str],
    ignore: Sequence[str],
    *,
    spare: Collection[str | None] = (),
    wanted: Collection[str] = (),
    clocks: Collection[str] = (),
) -> list[str]:
    """The columns to learn from: those of `--columns`, or else all that say something about their row.

    `spare` columns have another job, such as the target. Another option has named the `wanted` ones.
    `clocks` are known to keep time.
    """
    from logmark.cli.unfit_columns import why_unfit

    dropped = {*listed(ignore, frame.columns, "--ignore"), *spare}
    names = [*listed(columns, frame.columns, "--columns"), *wanted] if columns else frame.columns
    names = [name for name in dict.fromkeys(names) if name not in dropped]
    doubtful = [] if columns else [name for name in names if name not in wanted]
    reasons = {name: "time" if name in clocks else why_unfit(frame[name]) for name in doubtful}
    if unfit := [f"{name!r} ({reason})" for name, reason in reasons.items() if reason]:
        more = f" and {len(unfit) - 8} more" if len(unfit) > 8 else ""
        note(f"Left out {', '.join(unfit[:8])}{more}; --columns can bring them in.")
    if not (names := [name for name in names if not reasons.get(name)]):
        raise InputError("No column is left to learn from; choose some with --columns.")
    return names


def matched(wanted: Iterable[str], present: Sequence[str], *, needed: bool = True) -> dict[str, str]:
    """The file's name for each of a model's columns. One that it lacks is an error if all are `needed`."""
    from logmark.logs.column_names import fold

    wanted = list(map(str, wanted))
    exact = set(wanted).intersection(present)
    spare = {fold(name): name for name in reversed(present) if name not in exact}
    found = {name: name if name in exact else spare.pop(fold(name), None) for name in wanted}
    absent = [name for name, own in found.items() if own is None]
    if absent and (needed or len(absent) == len(wanted)):
        raise InputError(f"The table lacks the model's columns {listing(absent)}; it has {listing(present)}.")
    if absent:
        warn(f"The table lacks the model's columns {listing(absent)}, so they count as missing.")
    return {name: own for name, own in found.items() if own is not None}


def renamed(frame: "pl.DataFrame", names: dict[str, str]) -> "pl.DataFrame":
    """The columns that `matched` found, under the model's names."""
    import polars as pl

    return pl.DataFrame([frame[own].alias(name) for name, own in names.items()])


def with_kept(result: "pl.DataFrame", frame: "pl.DataFrame", keep: Iterable[str]) -> "pl.DataFrame":
    """The kept columns of the input, and then the result's, whose names never change."""
    import polars as pl

    taken, kept = {*result.columns, *keep}, []
    for name in keep:
        own = name
        while name in result.columns and own in taken:
            own += "_input"
        taken.add(own)
        kept.append(frame[name].alias(own))
    return pl.DataFrame([*kept, *result])


def whole(column: "pl.Series") -> "pl.Series":
    """A column of labels or ids as it was written: 7, though a batch holds 7.0."""
    import polars as pl

    if column.dtype == pl.Duration:
        return column.dt.to_string()
    if column.dtype.is_float() and ((column == column.round()) & (column.abs() < 2**53)).all():
        return column.cast(int)
    return column.cast(str) if column.dtype.is_temporal() else column
