"""The last stage of reading: each entity's places, and its signals on the schema's steps."""

from dataclasses import replace

import numpy as np

from logmark._core.errors import LimitError
from logmark.logs.assemble.load import LoadedLog
from logmark.logs.assemble.signals import Entities, Signals
from logmark.logs.parsing.durations import format_duration
from logmark.logs.resample.aggregate import build
from logmark.logs.resample.grid import Grid
from logmark.logs.resample.stay_points import NOWHERE, Places, Trajectory
from logmark.logs.schema import ChannelSpec, Log, Schema

MOST_STEPS = 100_000_000
MOST_CELLS = 1_000_000_000
IMPOSSIBLE = "Left out positions that no vehicle could reach and return from."


def resample(loaded: LoadedLog, schema: Schema, *, consume: bool = False) -> Log:
    """The timelines, and the schema with their places. With `consume`, signals are freed as they are used."""
    entities, profile = {e: own for e, own in loaded.entities.items() if own}, loaded.profile
    notes: list[str] = []
    schema = with_places(schema, entities, notes)
    grids = {entity: Grid(schema.step, schema.slack, profile.clocks[entity]) for entity in entities}
    common = {id(table.source) for table in profile.tables if not table.labelled}
    spans = {}
    for entity, signals in entities.items():
        # A table that serves all entities should not lengthen one's timeline.
        own = {key: signal for key, signal in signals.items() if id(signal.source) not in common}
        spans[entity] = span(own or signals, grids[entity])
    _check_size(sum(stop - first for first, stop in spans.values()), len(schema.channels), schema.step)
    timelines = [build(e, entities[e], schema, grids[e], *spans[e], consume=consume) for e in entities]
    return Log(timelines, schema, notes)


def with_places(
    schema: Schema, entities: Entities, notes: list[str] | None = None, *, hindsight: bool = True
) -> Schema:
    """The schema with the entities' new places.

    With `hindsight` a new entity's usual place is its most visited, and without it, its first.
    """
    places, channels = dict(schema.places), list(schema.channels)
    for at, spec in enumerate(schema.specs):
        if spec.aggregation == "place":
            count = max(len(channels[at].levels), _add_places(places, spec, entities, hindsight, notes))
            channels[at] = replace(channels[at], levels=tuple(f"place {n + 1}" for n in range(count)))
    return replace(schema, channels=tuple(channels), places=places)


def _add_places(
    places: Places, spec: ChannelSpec, entities: Entities, hindsight: bool, notes: list[str] | None
) -> int:
    """Add each entity's new places. Returns the most that any entity has."""
    most = 0
    for entity, signals in entities.items():
        if trajectory := Trajectory.of(signals, spec):
            known = places.get((entity, spec.signal), NOWHERE)
            if trajectory.impossible and notes is not None and IMPOSSIBLE not in notes:
                notes.append(IMPOSSIBLE)
            places[entity, spec.signal] = found = (
                trajectory.visit(known)[1] if len(known) or not hindsight else trajectory.places()
            )
            most = max(most, len(found))
    return most


def span(signals: Signals, grid: Grid) -> tuple[int, int]:
    """The first step, and the one after the last."""
    edges = [signal.times[[0, -1]] for signal in signals.values()]
    edges += [
        np.array([(s.times + np.maximum(s.lengths - 1, 0)).max()])
        for s in signals.values()
        if s.lengths is not None
    ]
    index = grid.index(np.concatenate(edges))
    return int(index.min()), int(index.max()) + 1


def _check_size(steps: int, channels: int, step: int) -> None:
    if steps > MOST_STEPS or steps * channels > MOST_CELLS:
        raise LimitError(
            f"Steps of {format_duration(step)} would make {steps:,} rows of {channels:,} channels; the "
            f"limits are {MOST_STEPS:,} rows and {MOST_CELLS:,} values. "
            "Use a longer --step, or --start and --end."
        )
