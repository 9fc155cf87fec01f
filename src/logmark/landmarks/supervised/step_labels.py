"""Labels, from a file or a column of the log, as a true or false for every step."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from logmark._core.arrays import Array
from logmark._core.errors import InputError, listing
from logmark._core.text import brief, counted, vocabulary
from logmark.landmarks.supervised.leakage import label_copies, perfect_separators
from logmark.logs.annotations import read_events
from logmark.logs.column_names import fold, lookup
from logmark.logs.parsing.datetimes import as_datetime
from logmark.logs.schema import Log
from logmark.logs.timeline import Timeline

NEGATIVE = vocabulary("0 0.0 -1 -1.0 - false f no n off none normal ordinary routine usual ok negative")
VERDICT_COLUMNS = ("label", "landmark", "is_landmark", "verdict", "anomaly", "is_anomaly", "target", "y")


def read_step_labels(labels: Any, log: Log) -> tuple[Log, dict[str | None, Array]]:
    """The log without its label column or any copy of the labels, and each entity's labelled steps.

    `labels` is a file or frame of intervals, instants or dates, or the name of a column of the log.
    """
    if isinstance(labels, str) and not os.path.exists(labels):
        rows = _rows_of_column(labels, log)
        name = log.schema.specs[rows[0]].signal
        step_labels = _from_column(log, rows)
        notes = [f"The labels are the column {name}, which is no channel."]
        log, where = _without(log, [name]), f"The column {name!r} marks"
    else:
        step_labels, notes = _from_events(read_events(labels, log.schema), log)
        where = "The labels mark"
    marked = np.concatenate([step_labels[timeline.entity][timeline.observed] for timeline in log.timelines])
    if marked.all() or not marked.any():
        raise InputError(
            f"{where} {'every' if marked.any() else 'no'} step that has data. Learning needs both classes: "
            "some landmarks, and ordinary times around them."
        )
    if leaking := label_copies(log, step_labels):
        log = _without(log, leaking)
        notes.append(f"Left out {brief(leaking)}: a column that repeats the labels gives them away.")
    if suspects := perfect_separators(log, step_labels):
        notes.append(
            f"Check {brief(suspects)}: one value of it parts the labels perfectly. If it was made from "
            "the labels, it gives them away; leave it out with --ignore."
        )
    return replace(log, notes=log.notes + notes), step_labels


def labelled_spans(timeline: Timeline, step_labels: dict[str | None, Array]) -> list[tuple[int, int]]:
    """The start and end of each of an entity's runs of labelled steps that has some data."""
    runs = np.flatnonzero(np.diff(step_labels[timeline.entity], prepend=False, append=False)).reshape(-1, 2)
    return [
        (int(timeline.clock[start]), int(timeline.clock[start:stop].max()) + timeline.step)
        for start, stop in runs
        if timeline.observed[start:stop].any()
    ]


def _rows_of_column(name: str, log: Log) -> list[int]:
    if rows := [row for row, spec in enumerate(log.schema.specs) if fold(spec.signal) == fold(name)]:
        return rows
    if found := lookup(name, [column for source in log.schema.sources for column in source.columns]):
        raise InputError(
            f"The column {found!r} holds one class only, or nothing that reads as labels. Learning needs "
            "both classes: 1 and 0, yes and no, or a few names with blanks between them."
        )
    columns = list(dict.fromkeys(spec.signal for spec in log.schema.specs))
    raise InputError(
        f"The labels {name!r} are neither a file nor one of the log's channels: {listing(columns)}."
    )


def _from_column(log: Log, rows: list[int]) -> dict[str | None, Array]:
    observed = np.concatenate([timeline.observed for timeline in log.timelines])
    marked = np.zeros(len(observed), bool)
    for row in rows:
        channel, spec = log.schema.channels[row], log.schema.specs[row]
        values = np.concatenate([timeline.values[row] for timeline in log.timelines])
        if channel.levels:
            own, classes = _by_level(values, channel.levels, observed), len(channel.levels)
        else:
            distinct = np.unique(values[~np.isnan(values)])
            # 1 and 2 are classes just as 0 and 1 are.
            own, classes = values > (max(distinct[0], 0) if len(distinct) > 1 else 0), len(distinct)
            own &= fold(spec.level or "") not in NEGATIVE
        if classes > 2 and channel.kind != "flag" and own[observed].mean() > 0.5:
            raise InputError(
                f"The column {spec.signal!r} has {classes:,} values, and none that marks most times as "
                "ordinary. Labels are 1 and 0, yes and no, or names with blanks between them."
            )
        marked |= own
    parts = np.split(marked, np.cumsum([len(timeline) for timeline in log.timelines])[:-1])
    return {timeline.entity: part for timeline, part in zip(log.timelines, parts, strict=True)}


def _by_level(codes: Array, levels: tuple[str, ...], observed: Array) -> Array:
    """Blanks and words like "no" are ordinary, and so is a level that fills most of the log."""
    codes = np.nan_to_num(codes, nan=len(levels)).astype(np.intp)
    shares = np.bincount(codes[observed], minlength=len(levels) + 1) / observed.sum()
    marking = np.array([*(fold(level) not in NEGATIVE for level in levels), False])
    if marking[:-1].all() and len(levels) > 1:
        marking &= shares <= 0.5
    return np.asarray(marking[codes])


def _from_events(events: pl.DataFrame, log: Log) -> tuple[dict[str | None, Array], list[str]]:
    if events.is_empty():
        raise InputError(
            "The labels have no rows. List at least one landmark, as start and end or as a time."
        )
    for name in (name for name in events.columns if fold(name) in VERDICT_COLUMNS):
        events = events.filter(~pl.col(name).str.to_lowercase().is_in(list(NEGATIVE)).fill_null(False))
        if events.is_empty():
            raise InputError(
                f"The labels hold one class only: their column {name!r} calls no row a landmark."
            )
    spans = events.select(pl.col("start", "end").to_physical()).to_numpy().T
    owners = np.array([fold(owner or "") for owner in events["entity"]])
    used, step_labels = np.zeros(len(events), bool), {}
    for timeline in log.timelines:
        own = (owners == "") | (owners == fold(timeline.entity or ""))
        step_labels[timeline.entity], met = _covered(timeline, *spans[:, own])
        used[own] |= met
    if not used.any():
        raise _outside_error(events, log)
    lost, first = len(used) - int(used.sum()), as_datetime(spans[0, used.argmin()])
    note = f"Left out {counted(lost, 'label')} outside the log or in its gaps, such as the one at {first}."
    return step_labels, [note] if lost else []


def _covered(timeline: Timeline, starts: Array, ends: Array) -> tuple[Array, Array]:
    """The steps that some spans touch, and which spans touch one with data."""
    order = np.argsort(timeline.clock, kind="stable")  # the clock goes back in autumn
    clock, size = timeline.clock[order], len(order) + 1
    first, last = clock.searchsorted(starts - timeline.step, "right"), clock.searchsorted(ends)
    step_labels, held = np.empty(len(order), bool), np.append(0, np.cumsum(timeline.observed[order]))
    step_labels[order] = (
        np.cumsum(np.bincount(first, minlength=size) - np.bincount(last, minlength=size))[:-1] > 0
    )
    return step_labels, held[last] > held[first]


def _outside_error(events: pl.DataFrame, log: Log) -> InputError:
    known, named = [str(each.entity) for each in log.timelines], events["entity"].unique(maintain_order=True)
    if not named.null_count() and not any(lookup(name, known) for name in named):
        return InputError(
            f"The labels are for {listing(named)}, but the log's {log.schema.by} has {listing(known)}."
        )
    first, last = min(t.clock[0] for t in log.timelines), max(t.clock[-1] for t in log.timelines)
    return InputError(
        f"Every label lies outside the log or in its gaps. The labels run from {events['start'].min()!s} to "
        f"{events['end'].max()!s}, and the log from {as_datetime(first)} to {as_datetime(last)}."
    )


def _without(log: Log, signals: list[str]) -> Log:
    """Without these columns' channels, now and whenever the schema reads again."""
    schema = log.schema
    rows = [row for row, spec in enumerate(schema.specs) if spec.signal not in signals]
    if not rows:
        raise InputError(
            f"Nothing is left to learn from: {listing(signals)} holds the labels or gives them away."
        )
    # A group may be named after the column that goes.
    successors = {each.group: each.name for each in reversed([schema.channels[row] for row in rows])}
    channels = tuple(
        replace(each, group=successors[each.group]) if each.group in signals else each
        for each in (schema.channels[row] for row in rows)
    )
    specs = tuple(schema.specs[row] for row in rows)
    schema = replace(schema, channels=channels, specs=specs, ignored=(*schema.ignored, *signals))
    timelines = [replace(each, channels=channels, values=each.values[rows]) for each in log.timelines]
    return Log(timelines, schema, log.notes)
