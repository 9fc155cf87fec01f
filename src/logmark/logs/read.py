"""`read_log`: load, profile, infer the schema, and resample. A stream and a cluster use the same stages."""

from dataclasses import replace
from typing import Any

from logmark._core.errors import InputError
from logmark._core.text import several
from logmark.logs.assemble.load import load_log
from logmark.logs.formats.containers import named_inputs
from logmark.logs.inference.infer_schema import grouped, infer_schema
from logmark.logs.inference.time_column import check_format
from logmark.logs.notes import describe
from logmark.logs.profiles.frequency import checked_step
from logmark.logs.profiles.log_profile import LogProfile
from logmark.logs.read_options import ReadOptions
from logmark.logs.resample.grid import zone_named
from logmark.logs.resample.stay_points import settled
from logmark.logs.resample.timelines import resample
from logmark.logs.schema import Log, Schema

DEFAULTS = ReadOptions()


def read_log(source: Any, options: ReadOptions = DEFAULTS, schema: Schema | None = None) -> Log:
    """Read a path, a pandas or Polars frame, or a list of them, onto a regular clock.

    It works out the time column, the shape, the step, and each channel's kind and group; `options`
    corrects it. With the `schema` of an earlier reading it decides none of that again: the same channels
    come first, with the same level codes, and whatever is new is appended.
    """
    start, options = starting_point(schema, options)
    if not (inputs := named_inputs(source)):
        raise InputError("No log was given.")
    loaded = load_log(inputs, options, start)
    schema, left_out, remarks = infer_schema(loaded.profile, start, options)
    return finished(resample(loaded, schema, consume=True), loaded.profile, options, left_out, remarks)


def starting_point(schema: Schema | None, options: ReadOptions) -> tuple[Schema, ReadOptions]:
    """The schema and the options of a reading, each with what carries over from the other."""
    check_format(options.time_format)
    if options.step:
        checked_step(options.step)
    schema = schema or Schema(0)
    start = replace(
        schema,
        by=options.by or schema.by,
        zone=zone_named(options.tz) if options.tz else schema.zone,
        na=tuple(dict.fromkeys((*schema.na, *several(options.na)))),
        ignore=tuple(dict.fromkeys((*schema.ignore, *several(options.ignore)))),
        places=settled(schema.places),
    )
    return start, replace(options, by=start.by, na=start.na, ignore=start.ignore)


def finished(
    log: Log,
    profile: LogProfile,
    options: ReadOptions,
    left_out: dict[str, str],
    remarks: list[str],
    stride: int | None = None,
) -> Log:
    """A resampled log with its groups and its notes."""
    schema = grouped(log.schema, log.timelines, options, stride)
    timelines = [replace(timeline, channels=schema.channels) for timeline in log.timelines]
    sources, rows = [table.source for table in profile.tables], sum(table.rows for table in profile.tables)
    return Log(timelines, schema, describe(timelines, schema, sources, rows, left_out, remarks + log.notes))
