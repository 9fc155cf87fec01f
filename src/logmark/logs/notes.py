"""A few lines that say what was understood."""

import re
from collections import Counter

from logmark._core.text import brief, counted, vocabulary
from logmark.logs.column_names import fold
from logmark.logs.parsing.datetimes import as_datetime
from logmark.logs.parsing.durations import format_duration
from logmark.logs.schema import Schema, SourceSpec
from logmark.logs.timeline import Timeline

MOST_REMARKS = 6
PEOPLE = vocabulary("id user user_id userid person subject participant patient who host machine")
ORDER = {"dayfirst": ", day first", "monthfirst": ", month first", "yearfirst": ", year first", None: ""}


def _shape(source: SourceSpec) -> str:
    if source.table:
        return f"{source.name} export"
    time = " + ".join(source.time.start) + (" to " + " + ".join(source.time.end) if source.time.end else "")
    keys = f"; channels from {' + '.join(source.keys)}" if source.keys else ""
    return f"{source.shape} log, time in {time}{ORDER[source.time.order]}{keys}"


def describe(
    timelines: list[Timeline],
    schema: Schema,
    sources: list[SourceSpec],
    size: tuple[int, int],
    left_out: dict[str, str],
    remarks: list[str],
) -> list[str]:
    """`size` is the number of rows, and of files if logmark looked for them."""
    rows = counted(size[0], "row") + (f" in {counted(size[1], 'file')}" if size[1] else "")
    shapes = [_shape(s) if s.table or len(sources) == 1 else f"{s.name} ({_shape(s)})" for s in sources]
    shapes = list(dict.fromkeys(shapes))
    people = f" for {len(timelines):,} by {schema.by}" if schema.by else ""
    first = as_datetime(min(timeline.clock[0] for timeline in timelines))
    last = as_datetime(max(timeline.clock[-1] for timeline in timelines))
    steps = sum(map(len, timelines))
    gaps = steps - sum(int(timeline.observed.sum()) for timeline in timelines)
    kinds = Counter(
        "running total" if r.aggregation.endswith("total") else c.kind
        for c, r in zip(schema.channels, schema.specs, strict=True)
    )
    groups = [
        f"{group} ({size})" for group, size in Counter(channel.group for channel in schema.channels).items()
    ]
    notes = [
        f"Read {rows}{people}: {'; '.join(shapes[:8])}{'; ...' if len(shapes) > 8 else ''}.",
        f"{counted(steps, 'step')} of {format_duration(schema.step)} "
        f"from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M}"
        + (f" in {schema.zone}" if schema.zone else "")
        + (f", {gaps:,} of them without data." if gaps else "."),
        f"{counted(len(schema.channels), 'channel')}: "
        f"{', '.join(counted(n, kind) for kind, n in kinds.items())}. Groups: {brief(groups, 6)}.",
    ]
    reasons: dict[str, list[str]] = {}
    for name, why in left_out.items():
        if why:
            reasons.setdefault(why, []).append(name)
    if reasons:
        notes.append(
            f"Left out: {'; '.join(f'{brief(names, 4)} ({why})' for why, names in reasons.items())}."
        )
    labels = [key for source in sources for key in source.keys]
    labels += [r.signal for r in schema.specs if r.aggregation == "category" or r.level is not None]
    if not schema.by and (people_in := next((name for name in labels if fold(name) in PEOPLE), None)):
        notes.append(f"To give each {people_in} a routine of their own, add --by {people_in}.")
    return notes + _fewer(list(dict.fromkeys(remarks)))


def _fewer(remarks: list[str]) -> list[str]:
    """One remark of each kind is always kept, so that those on many files do not hide the rest."""
    firsts = {re.sub(r"^[^:]*: |\S*\d\S*|s\b", "", each)[:16]: each for each in reversed(remarks)}
    kept = set(firsts.values())
    if len(remarks) <= max(MOST_REMARKS, len(kept) + 1):
        return remarks
    return [
        *(each for each in remarks if each in kept),
        f"And {len(remarks) - len(kept):,} more remarks like these.",
    ]
