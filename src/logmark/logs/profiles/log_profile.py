"""A summary of a log, or of some of its files. The summaries of files with different entities merge."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from logmark.logs.passed_over import PassedOver
from logmark.logs.profiles.column_profile import ColumnProfile
from logmark.logs.resample.grid import Clock
from logmark.logs.schema import Schema, SourceSpec


@dataclass(frozen=True)
class TableProfile:
    source: SourceSpec
    known: bool  # whether the schema that it was read with has it
    labelled: bool  # whether its rows name an entity; if not, they serve all
    rows: int
    spans_time: bool
    columns: tuple[str, ...]  # apart from the time and the entity
    signals: tuple[str, ...]
    housekeeping: tuple[str, ...]

    @classmethod
    def merge(cls, parts: Sequence["TableProfile"]) -> "TableProfile":
        """Every part has read a table that names no entity, so its rows count once."""
        return replace(
            parts[0],
            rows=sum(part.rows for part in parts) if parts[0].labelled else parts[0].rows,
            spans_time=any(part.spans_time for part in parts),
            columns=_union(part.columns for part in parts),
            signals=_union(part.signals for part in parts),
            housekeeping=_union(part.housekeeping for part in parts),
        )


@dataclass(frozen=True)
class LogProfile:
    """All that `infer_schema` needs to know about the rows."""

    tables: tuple[TableProfile, ...]
    columns: dict[str, ColumnProfile]  # by folded name
    entities: tuple[str | None, ...]
    clocks: dict[str | None, Clock]
    zone: str | None
    na: tuple[str, ...]
    units: dict[str, str]  # that cells were written in, by folded name
    # The first and last wall time, even outside --start and --end; empty without rows.
    extent: tuple[int, ...]
    remarks: tuple[str, ...]
    passed_over: tuple[PassedOver, ...]

    @classmethod
    def merge(cls, parts: Sequence["LogProfile"]) -> "LogProfile":
        """The profile of all the parts' files together. They must share no entity, and agree on sources."""
        tables: dict[SourceSpec, list[TableProfile]] = {}
        columns: dict[str, list[ColumnProfile]] = {}
        for part in parts:
            for table in part.tables:
                tables.setdefault(table.source, []).append(table)
            for key, column in part.columns.items():
                columns.setdefault(key, []).append(column)
        merged = {key: ColumnProfile.merge(own) for key, own in columns.items()}
        times = [time for part in parts for time in part.extent]
        return cls(
            tables=tuple(map(TableProfile.merge, tables.values())),
            columns=dict(sorted(merged.items(), key=lambda item: item[1].position)),
            entities=tuple(sorted((entity for part in parts for entity in part.entities), key=str)),
            clocks={entity: clock for part in parts for entity, clock in part.clocks.items()},
            zone=next((part.zone for part in parts if part.zone), None),
            na=_union(part.na for part in parts),
            units={key: unit for part in reversed(parts) for key, unit in part.units.items()},
            extent=(min(times), max(times)) if times else (),
            remarks=_union(part.remarks for part in parts),
            passed_over=tuple(each for part in parts for each in part.passed_over),
        )


@dataclass(frozen=True)
class Agreement:
    """How all files of a log must be read, so that their profiles can be merged."""

    schema: Schema  # its sources, zone and marks for missing values
    units: dict[str, str]
    text: frozenset[str]  # columns that hold numbers in some files and words in others


def _union(groups: Iterable[Iterable[str]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for group in groups for name in group))
