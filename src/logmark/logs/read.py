"""`read_log`: load, profile, infer the schema, and resample. A stream and a cluster use the same stages."""

from dataclasses import replace
from typing import Any

from logmark._core.text import several
from logmark.logs.assemble.inputs import Inputs, gather
from logmark.logs.assemble.load import load_log
from logmark.logs.inference.infer_schema import grouped, infer_schema
from logmark.logs.inference.time_column import check_format
from logmark.logs.notes import describe
from logmark.logs.passed_over import notes_on
from logmark.logs.profiles.frequency import checked_step
from logmark.logs.profiles.log_profile import LogProfile
from logmark.logs.read_options import ReadOptions
from logmark.logs.resample.grid import zone_named
from logmark.logs.resample.stay_points import settled
from logmark.logs.resample.timelines import resample
from logmark.logs.schema import Log, Schema

DEFAULTS = ReadOptions()


def read_log(source: Any, options: ReadOptions = DEFAULTS, schema: Schema | None = None) -> Log:
    """Read a file, folder, zip archive, glob or frame, or a list of them, onto a regular clock.

    It works out the time column, the shape, the step, and each channel's kind and group; `options`
    corrects it. With the `schema` of an earlier reading it decides none of that again: the same channels
    come first, with the same level codes, and whatever is new is appended.
    """
    start, options = starting_point(schema, options)
    inputs = gather(source, options, start)
    loaded = load_log(inputs.named, options, start)
    schema, left_out, remarks = infer_schema(loaded.profile, start, options)
    return finished(
        resample(loaded, schema, consume=True), inputs, loaded.profile, options, left_out, remarks
    )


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
    inputs: Inputs,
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
    files = len(inputs.named) - len(set(profile.passed_over)) if inputs.expanded else 0
    notes = describe(timelines, schema, sources, (rows, files), left_out, remarks + log.notes)
    return Log(timelines, schema, notes + notes_on([*inputs.passed_over, *profile.passed_over]))
