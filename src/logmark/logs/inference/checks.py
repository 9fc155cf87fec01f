"""Checks of the user's options against a whole log, and that anything in it can be used."""

from collections.abc import Sequence

from logmark._core.errors import InputError, listing, unknown
from logmark._core.text import brief, several
from logmark.logs.column_names import fold, lookup, matches
from logmark.logs.parsing.datetimes import as_datetime
from logmark.logs.profiles.log_profile import LogProfile, TableProfile
from logmark.logs.read_options import ReadOptions
from logmark.logs.schema import Schema

ONE_TIME = "There is too little data: all rows have the same time. If that is the wrong column, use --time."


def check_names(tables: Sequence[TableProfile], options: ReadOptions) -> None:
    """That there are tables, with the columns that the options name."""
    if not tables:
        raise InputError("The files have no rows of data.")
    columns = list(dict.fromkeys(name for table in tables for name in table.source.columns))
    if options.by and not any(table.labelled for table in tables):
        if lookup(options.by, columns):
            raise InputError(f"--by {options.by} is the time. Name the column of people or machines.")
        raise InputError(
            f"{unknown('--by column', options.by, columns)} "
            "Use --by file or --by folder for one person to each."
        )
    named = [("--channel", options.channel), ("--value", options.value)]
    named += [("--time", name) for name in several(options.time) if "," not in name]
    for option, name in named:
        if name and lookup(name, columns) is None:
            raise unknown(f"{option} column", name, columns)


def no_channels(left_out: dict[str, str]) -> InputError:
    if not left_out:
        return InputError("The log has no usable channel: it holds only times, at a steady pace.")
    reasons = brief([f"{name} ({why})" for name, why in left_out.items()])
    return InputError(
        f"The log has no usable channel: left out {reasons}. Use --type COLUMN=KIND to keep one."
    )


def check_present(schema: Schema, profile: LogProfile, remarks: list[str]) -> None:
    """That a later log has some of the schema's signals."""
    expected = list(dict.fromkeys(spec.signal for spec in schema.specs))
    absent = [name for name in expected if fold(name) not in profile.columns]
    if len(absent) == len(expected):
        raise InputError(
            f"This log has none of the model's channels ({listing(expected)}). Run it without --model."
        )
    if absent:
        remarks.append(f"Missing from this log: {brief(absent)}.")


def check_rows(profile: LogProfile, options: ReadOptions) -> None:
    """That some rows are left."""
    if any(table.rows for table in profile.tables if table.labelled or not options.by):
        return
    if not profile.extent or not (options.start or options.end):
        raise InputError(f"The --by column {options.by!r} is empty.")
    first, last = map(as_datetime, profile.extent)
    raise InputError(f"No row lies between --start and --end; the log runs from {first} to {last}.")


def check_globs(
    profile: LogProfile, options: ReadOptions, remarks: list[str], derived: tuple[str, ...]
) -> dict[str, str]:
    """That --type and --ignore match something. Returns what --ignore leaves out, with that reason.

    `derived` are channels that are made from the columns.
    """
    tables = profile.tables
    names = list(dict.fromkeys(name for table in tables for name in (*table.columns, *table.signals)))
    for glob in options.types or ():
        if not any(matches(name, [glob]) for name in names):
            raise unknown("--type column", glob, names)
    names += derived
    for glob in options.ignore:
        if not any(table.known for table in tables) and not any(matches(name, [glob]) for name in names):
            remarks.append(f"--ignore {glob!r} matches no column.")
    return {name: "--ignore" for name in names if matches(name, options.ignore)}
