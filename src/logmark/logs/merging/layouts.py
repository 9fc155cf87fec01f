"""Which files belong together, and how all of them must be read."""

from collections import Counter
from dataclasses import replace

from logmark._core.errors import InputError
from logmark.logs import read as reader
from logmark.logs.assemble.files import _agreement, _common_start, known_source
from logmark.logs.column_names import fold
from logmark.logs.merging.shares import Layouts, Outline
from logmark.logs.read_options import ReadOptions
from logmark.logs.schema import Schema, SourceSpec


def batches_of(outlines: list[Outline]) -> list[list[int]]:
    """Which files must be read together: those that share an entity, and those that name none."""
    from scipy.cluster.hierarchy import DisjointSet

    named = [at for at, each in enumerate(outlines) if each.share.entities and not each.common]
    linked, owners = DisjointSet(named), dict[str | None, int]()
    for at in named:
        for entity in outlines[at].share.entities:
            linked.merge(at, owners.setdefault(entity, at))
    common = [at for at, each in enumerate(outlines) if each.common]
    return [sorted([*files, *common]) for files in linked.subsets()]


def agreed_layouts(outlines: list[Outline], options: ReadOptions, start: Schema) -> Layouts:
    """From an outline of each file."""
    shares = [each.share for each in outlines]
    tables = [table for share in shares for table in share.tables]
    if not tables:
        raise InputError("The files have no rows of data.")
    reader._check_names(tables, options)
    if all(each.common or not each.share.entities for each in outlines):
        empty = InputError(f"The --by column {options.by!r} is empty.")
        raise next((share.unusable for share in shares if share.tables and share.unusable), empty)
    stacks: list[list[Outline]] = []
    for each in outlines:
        if each.share.tables and each.share.tables[0].known is None:
            alike = (s for s in stacks if _agreement(_source(s[0]).columns, _source(each).columns) >= 0.5)
            if (found := next(alike, None)) is None:
                stacks.append(found := [])
            found.append(each)
    signals = [{key for each in files for key in each.profiles} for files in stacks]
    others = {key for each in outlines for d in each.share.tables if d.known for key in each.profiles}
    owners = Counter(key for keys in (*signals, others) for key in keys)
    sources = [
        replace(_stacked(files), shared=tuple(sorted(key for key in keys if owners[key] > 1)))
        for files, keys in zip(stacks, signals, strict=True)
    ]
    zone = start.zone or next((table.zone for table in tables if table.zone), None)
    na = start.na or tuple(sorted({mark for share in shares for mark in share.na}))
    units = {key: unit for share in reversed(shares) for key, unit in share.units.items()}
    return Layouts(replace(start, zone=zone, na=na, sources=(*start.sources, *sources)), units)


def _source(file: Outline) -> SourceSpec:
    return file.share.tables[0].source


def _stacked(files: list[Outline]) -> SourceSpec:
    """One device's layout, which is that of its longest file."""
    sources = [_source(file) for file in files]
    orders = {source.time.order: source.name for source in sources if source.time.order}
    if len(orders) > 1:
        ways = " and ".join(f"{order} in {name}" for order, name in orders.items())
        raise InputError(f"The dates read as {ways}. Say how they are written with --time-format.")
    longest = _source(max(files, key=lambda file: file.share.rows + file.share.common_rows))
    names, columns = [source.name for source in sources], dict[str, str]()
    for source in sources:
        columns |= {fold(name): name for name in source.columns if fold(name) not in columns}
    name = _common_start(names).rstrip("0123456789-_. ") if len(names) > 1 else ""
    return replace(longest, name=name or names[0], columns=tuple(columns.values()))


def stands(file: Outline, layouts: Layouts, start: Schema) -> bool:
    """Whether a file, as it was read alone, was read as the agreed layouts would have it."""
    table = file.share.tables[0]
    own, agreed = table.source, agreed_source(table.source, layouts.schema)
    same = (own.shape, own.keys, own.values, own.shared) == (
        agreed.shape,
        agreed.keys,
        agreed.values,
        agreed.shared,
    )
    return (
        (same or table.known is not None)
        and (start.zone or table.zone, file.share.na) == (layouts.schema.zone, layouts.schema.na)
        and all(file.share.units.get(key) == layouts.units.get(key) for key in file.profiles)
    )


def agreed_source(source: SourceSpec, layouts: Schema) -> SourceSpec:
    return known_source(layouts, source.name, list(source.columns)) or source
