"""Batches of entities for other processes, on this machine or on a cluster."""

import pickle
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from logmark._core.parallel import thread_count
from logmark._core.process import collecting_seldom
from logmark.landmarks.analysis import Analysis
from logmark.landmarks.baseline.residuals import jobs_for
from logmark.landmarks.landmark_model import LandmarkModel
from logmark.landmarks.pipeline import analyse_log, notes_on_entities
from logmark.logs.schema import Log, Schema
from logmark.logs.timeline import Timeline

FEWEST_ENTITIES = 150  # for processes to repay the time that they take to start
MOST_PROCESSES = 8  # each holds its own copy of the libraries
BATCH = 10  # entities


def processes_for(log: Log, n_jobs: int | None) -> int:
    """Short timelines are mostly Python's work, which threads cannot share. Long ones have threads."""
    short = sum(jobs_for(timeline) == 1 for timeline in log.timelines)
    return min(thread_count(n_jobs), MOST_PROCESSES if short >= FEWEST_ENTITIES else 1)


@collecting_seldom()
def analyse_in_processes(
    log: Log, model: LandmarkModel, top: int | None, processes: int, advance: Callable[[float], None]
) -> tuple[LandmarkModel, list[Analysis], list[str]]:
    """What `analyse_log` gives without labels."""
    from joblib import Parallel, cpu_count, delayed

    model, (first, *rest) = replace(model, schema=log.schema), log.timelines
    analyses = analyse_batch([first], model, top)  # here, so that kernels are compiled once
    batches = [rest[start : start + BATCH] for start in range(0, len(rest), BATCH)]
    jobs = (delayed(_pickled_batch)(own, model_for(model, {t.entity for t in own}), top) for own in batches)
    # joblib counts the cores within a container's quota. `max_nbytes` would put large arrays in files.
    pool = Parallel(min(processes, cpu_count()), return_as="generator", batch_size=1, max_nbytes=None)
    with pool:
        with _interrupts_blocked():
            results = pool(jobs)
        for done, found in enumerate(results, 1):
            analyses += pickle.loads(found)
            advance(done / len(batches))
    analysed = {analysis.entity for analysis in analyses}
    notes = notes_on_entities(log, model, [timeline.entity in analysed for timeline in log.timelines])
    return model, analyses, log.notes + notes


@contextmanager
def _interrupts_blocked() -> Iterator[None]:
    """Workers that start meanwhile keep the mask, so that Ctrl-C reaches only the parent, which ends them."""
    from multiprocessing import resource_tracker

    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # its start would lift the mask
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def analyse_batch(timelines: list[Timeline], model: LandmarkModel, top: int | None) -> list[Analysis]:
    return analyse_log(Log(timelines, model.schema, []), model, None, top, lambda _: None)[1]


def _pickled_batch(timelines: list[Timeline], model: LandmarkModel, top: int | None) -> bytes:
    """joblib would pickle each of the many small arrays apart. Protocol 5 is slower for them too."""
    return pickle.dumps(analyse_batch(timelines, model, top), 4)


def schema_for(schema: Schema, entities: set[str | None]) -> Schema:
    """Without what concerns other entities, so that a task's size does not grow with their number."""
    return replace(
        schema,
        specs=tuple(
            replace(
                spec,
                entity_sampling={e: spec.entity_sampling[e] for e in entities if e in spec.entity_sampling},
            )
            for spec in schema.specs
        ),
        clocks={},
        places={key: found for key, found in schema.places.items() if key[0] in entities},
    )


def model_for(model: LandmarkModel, entities: set[str | None]) -> LandmarkModel:
    return replace(
        model,
        schema=schema_for(model.schema, entities),
        routines={entity: model.routines[entity] for entity in entities if entity in model.routines},
        feedback=None,
    )
