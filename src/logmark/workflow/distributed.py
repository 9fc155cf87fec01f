"""`find` on Dask: workers read and weigh their own files, and one schema is agreed in between."""

import os
import socket
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from importlib.metadata import PackageNotFoundError, version
from typing import Any
from uuid import uuid4
from weakref import WeakSet

from logmark._core.errors import InputError, LogmarkError
from logmark._core.extras import import_extra
from logmark.landmarks.analysis import Analysis
from logmark.landmarks.landmark_model import LandmarkModel
from logmark.landmarks.pipeline import notes_on_entities, too_little_data
from logmark.logs.assemble.inputs import Inputs, gather
from logmark.logs.assemble.load import load_log
from logmark.logs.formats.containers import InputFile
from logmark.logs.inference.infer_schema import group_stride, infer_schema
from logmark.logs.profiles.agreement import agree, follows, merged
from logmark.logs.profiles.log_profile import Agreement, LogProfile
from logmark.logs.read import finished, starting_point
from logmark.logs.read_options import ReadOptions
from logmark.logs.resample.timelines import resample
from logmark.logs.schema import Log, Schema
from logmark.logs.timeline import no_context
from logmark.workflow.entity_batches import analyse_batch, model_for, schema_for

CONNECT = 4.0  # seconds for a scheduler to answer
FIRST_WORKER = 1800.0  # seconds for one to start, perhaps through a batch queue
PATIENCE = 60.0  # seconds for a worker to come back, once all are gone


def analyse_on_cluster(
    log: Any,
    options: ReadOptions,
    model: LandmarkModel,
    labels: Any,
    top: int | None,
    scheduler: Any,
    advance: Callable[[float], None],
) -> tuple[LandmarkModel, list[Analysis], list[str]]:
    """What `read_log` and `analyse_log` give on one machine. `scheduler` is an address or a client."""
    start, options = starting_point(model.schema if model.routines else None, options)
    files = _checked(gather(log, options, start), options, labels)
    with _connected(scheduler) as workers:
        logs, parts, whole = _read(workers, files, options, start, advance)
        model = replace(model, schema=whole.schema)
        jobs = [
            workers.submit(_analyse, held, model_for(model, {t.entity for t in part.timelines}), top)
            for held, part in zip(logs, parts, strict=True)
        ]
        logs.clear()  # so that each timeline is dropped once it is weighed
        found = workers.results(jobs, lambda share: advance(0.5 + 0.5 * share))
    analyses = {analysis.entity: analysis for batch in found for analysis in batch}
    if not analyses:
        raise too_little_data(whole)
    in_order = [analyses.get(timeline.entity) for timeline in whole.timelines]
    return model, list(filter(None, in_order)), whole.notes + notes_on_entities(whole, model, in_order)


def _checked(inputs: Inputs, options: ReadOptions, labels: Any) -> Inputs:
    """With each file's full path. What is wrong here is refused before anything is sent."""
    if len(inputs.files) < len(inputs.named):
        raise InputError("With a scheduler, give the paths of files that the workers can read, not frames.")
    if not options.by:
        raise InputError(
            "--scheduler shares out people or machines. Add --by COLUMN, or --by file for one to a file."
        )
    if labels is not None:
        raise InputError(
            "--labels cannot be used with --scheduler. Learn on one machine, then apply that with --model."
        )
    files = [replace(file, path=os.path.abspath(os.path.expanduser(file.path))) for file in inputs.files]
    return replace(inputs, named=dict(zip(inputs.named, files, strict=True)))


def _read(
    workers: "_Workers",
    files: Inputs,
    options: ReadOptions,
    start: Schema,
    advance: Callable[[float], None],
) -> tuple[list[Any], list[Log], Log]:
    """The stages of `read_log`, with the rows on the workers and their profiles merged here.

    Returns futures of the batches' logs, a thinned copy of each, and the whole that those make.
    """
    named, bare = list(files.named.items()), replace(start, places={}, clocks={})

    def load(batch: list[int], agreed: Agreement | None) -> tuple[Any, Any]:
        loaded = workers.submit(_load, dict(named[at] for at in batch), options, bare, agreed)
        return loaded, workers.submit(_profile, loaded)

    loads = [load([at], None) for at in range(len(named))]
    alone: list[LogProfile] = workers.results([job for _, job in loads], lambda share: advance(0.3 * share))
    agreed = agree(alone, bare, options)
    loads = [
        loads[batch[0]] if len(batch) == 1 and follows(alone[batch[0]], agreed) else load(batch, agreed)
        for batch in _batches(alone)
    ]
    profiles: list[LogProfile] = workers.results([job for _, job in loads], lambda s: advance(0.3 + 0.1 * s))
    profile = merged([*(each for each in alone if not each.entities), *profiles], agreed, start)
    schema, left_out, remarks = infer_schema(profile, start, options)
    logs = [
        workers.submit(_resample, loaded, schema_for(schema, set(own.entities)))
        for (loaded, _), own in zip(loads, profiles, strict=True)
    ]
    loads.clear()  # the rows are no longer needed
    steps = workers.results([workers.submit(_steps, log) for log in logs], lambda s: advance(0.4 + 0.1 * s))
    stride = group_stride(sum(steps))
    parts = workers.results([workers.submit(_thinned, log, stride) for log in logs], lambda _: None)
    return logs, parts, finished(_joined(parts, schema), files, profile, options, left_out, remarks, stride=1)


def _batches(files: list[LogProfile]) -> list[list[int]]:
    """Which files must be read together: those that share an entity, and with each, those that name none."""
    from scipy.cluster.hierarchy import DisjointSet

    common = [at for at, file in enumerate(files) if None in file.entities]
    named = [at for at, file in enumerate(files) if file.entities and None not in file.entities]
    linked, owners = DisjointSet(named), dict[str | None, int]()
    for at in named:
        for entity in files[at].entities:
            linked.merge(at, owners.setdefault(entity, at))
    return [sorted([*batch, *common]) for batch in linked.subsets()]


def _joined(parts: list[Log], schema: Schema) -> Log:
    """All the timelines, and the schema with the places that each part found."""
    versions = zip(*(part.schema.channels for part in parts), strict=True)
    schema = replace(
        schema,
        channels=tuple(max(same, key=lambda channel: len(channel.levels)) for same in versions),
        places=schema.places | {key: found for part in parts for key, found in part.schema.places.items()},
    )
    timelines = sorted((t for part in parts for t in part.timelines), key=lambda t: str(t.entity))
    return Log(timelines, schema, list(dict.fromkeys(note for part in parts for note in part.notes)))


@dataclass(frozen=True)
class _Held:
    """A value that stays on a worker. Dask goes by its size to place tasks and to spill to disk."""

    value: Any = field(repr=False)
    size: int = 0

    def __sizeof__(self) -> int:
        return self.size


def _load(
    files: dict[str, InputFile], options: ReadOptions, start: Schema, agreed: Agreement | None
) -> _Held:
    for file in files.values():
        if not os.path.exists(file.path):
            raise InputError(
                f"A worker on {socket.gethostname()} cannot see {file.path}. "
                "Every worker needs the files at that same path, as on a shared disk."
            )
    loaded = load_log(files, options, start, part=True, agreed=agreed)
    cells = sum(signal.values.estimated_size() for own in loaded.entities.values() for signal in own.values())
    return _Held(loaded, int(cells) + 8 * sum(table.rows for table in loaded.profile.tables))


def _profile(loaded: _Held) -> LogProfile:
    profile: LogProfile = loaded.value.profile
    return profile


def _resample(loaded: _Held, schema: Schema) -> _Held:
    log = resample(loaded.value, schema)
    return _Held(log, sum(timeline.values.nbytes + timeline.clock.nbytes for timeline in log.timelines))


def _steps(log: _Held) -> int:
    return sum(map(len, log.value.timelines))


def _thinned(log: _Held, stride: int) -> Log:
    """With only the values that decide the groups."""
    timelines = log.value.timelines
    thinned = [replace(t, values=t.values[:, ::stride].copy(), context=no_context()) for t in timelines]
    return Log(thinned, log.value.schema, log.value.notes)


def _analyse(log: _Held, model: LandmarkModel, top: int | None) -> list[Analysis]:
    timelines = [replace(timeline, channels=model.schema.channels) for timeline in log.value.timelines]
    return analyse_batch(timelines, model, top)


@dataclass(frozen=True)
class _Call:
    """A task's function and plain arguments. Dask would search bare ones for keys, field by field."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...] = field(repr=False)

    def __call__(self, *held: Any) -> Any:
        return self.function(*held, *self.arguments)


class _Workers:
    """Tasks on a client. They hold only paths and settings, so Dask can run them again if a worker dies."""

    def __init__(self, client: Any) -> None:
        self.client = client
        self.dask = import_extra("distributed", "cluster")
        self.jobs: WeakSet[Any] = WeakSet()  # a strong reference would keep the result on its worker

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Only the first argument may be a future."""
        held = int(isinstance(arguments[0], self.dask.Future))
        key = f"logmark{function.__name__}-{uuid4().hex}"
        job = self.client.submit(_Call(function, arguments[held:]), *arguments[:held], key=key)
        self.jobs.add(job)
        return job

    def await_first(self, address: str) -> None:
        """An adaptive cluster starts a worker only for a task, and keeps one that holds a result."""
        if self.client.nthreads():
            return
        self.probe = self.client.submit(int, pure=False)
        self.jobs.add(self.probe)
        advice = f"If none is coming, start some with: dask worker {address}"
        try:
            self.probe.result(timeout=CONNECT)
        except TimeoutError:
            warnings.warn(f"Waiting for the cluster's first worker. {advice}", stacklevel=1)
            try:
                self.probe.result(timeout=FIRST_WORKER)
            except TimeoutError:
                raise InputError(f"The scheduler still has no workers. {advice}") from None

    def release(self) -> None:
        """Leave no work or rows behind, even while a traceback still refers to them."""
        for job in list(self.jobs):
            job.release()

    def results(self, jobs: list[Any], advance: Callable[[float], None]) -> list[Any]:
        """In order, so that the first bad file is the one reported."""
        for done, job in enumerate(jobs, 1):
            if error := self._wait(job):
                raise error
            advance(done / len(jobs))
        return list(self.client.gather(jobs))

    def _wait(self, job: Any) -> BaseException | None:
        deadline = time.monotonic() + PATIENCE
        while job.status != "finished":
            try:
                return job.exception(timeout=1)  # type: ignore[no-any-return]
            except TimeoutError:
                if self.client.nthreads():
                    deadline = time.monotonic() + PATIENCE
                elif time.monotonic() > deadline:
                    return LogmarkError("Every worker has left the cluster, and none came back.")
        return None


@contextmanager
def _connected(scheduler: Any) -> Iterator[_Workers]:
    """The workers of a caller's client, which stays open, or of a client of our own."""
    dask = import_extra("distributed", "cluster")
    with ExitStack() as stack:
        client = scheduler
        if not isinstance(scheduler, dask.Client):
            client = _client_at(dask, scheduler)
            stack.callback(client.close)
        elif client.status != "running":
            raise InputError("The Dask client is closed.")
        address = client.scheduler.address
        workers = _Workers(client)
        stack.callback(workers.release)
        try:
            workers.await_first(address)
            _check_versions(client)
            yield workers
        except dask.KilledWorker:
            raise LogmarkError(
                "Workers kept dying on one of the files. Give them more memory, or read their logs."
            ) from None
        except (CancelledError, dask.comm.CommClosedError) as error:
            raise LogmarkError(f"The scheduler at {address} went away, or cancelled the work.") from error


def _check_versions(client: Any) -> None:
    """Tasks name their functions, so a worker with another release would run other code."""
    own = version("logmark")
    for worker, found in client.run(version, "logmark", on_error="return").items():
        if isinstance(found, PackageNotFoundError | str) and found != own:
            has = f"logmark {found}" if isinstance(found, str) else "no logmark"
            raise InputError(f"The worker at {worker} has {has}. Install logmark {own} all over the cluster.")


def _client_at(dask: Any, address: Any) -> Any:
    if not isinstance(address, str) or not address.strip():
        raise InputError(
            f"--scheduler takes an address such as tcp://HOST:8786, or a client, not {address!r}."
        )
    try:
        return dask.Client(address, timeout=CONNECT, set_as_default=False)
    except OSError:
        raise InputError(f"No Dask scheduler answers at {address}. Start one with: dask scheduler") from None
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"Cannot use --scheduler {address}: {str(error).splitlines()[0]}") from None
