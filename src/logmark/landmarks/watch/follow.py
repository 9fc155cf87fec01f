"""`watch`: a file or a pipe through a `Watcher`, with checkpoints, the wall clock and notifications."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from time import monotonic
from typing import IO, Any

from logmark._core.atomic import PathLike
from logmark._core.errors import InputError
from logmark._core.persistence.archive import load_as, save
from logmark._core.text import several
from logmark.landmarks.landmark_model import LandmarkModel
from logmark.landmarks.watch import notify as notifying
from logmark.landmarks.watch.episodes import SENSITIVITY
from logmark.landmarks.watch.events import EventDict, skipped
from logmark.landmarks.watch.inputs.first_lines import line_encoding, stream_options
from logmark.landmarks.watch.inputs.sources import START, Batch, file_batches, pipe_batches
from logmark.landmarks.watch.watcher import Watcher
from logmark.logs.assemble.file_names import stem
from logmark.logs.read_options import ReadOptions
from logmark.logs.schema import BY_FOLDER

SAVING = 0.02  # the share of the time that goes to checkpoints, at most


def watch(
    source: PathLike | IO[bytes],
    model: LandmarkModel | PathLike | None = None,
    *,
    follow: bool = True,
    checkpoint: PathLike | None = None,
    sensitivity: float = SENSITIVITY,
    notify: str | Sequence[str] = (),
    **reading: Any,
) -> Iterator[EventDict]:
    """Yield the events of `Watcher` for a file or a binary pipe.

    A file of lines is followed as it grows, unless `follow` is false. With a `checkpoint` file the state is
    saved as it goes, always after the events so far were taken, and a later call resumes from it. `notify`
    is one or more addresses of Apprise, which are sent each event.
    """
    options, path = ReadOptions(**reading), Path(source) if isinstance(source, str | os.PathLike) else None
    path = path and path.expanduser()
    loaded = None if model is None else load_as(model, LandmarkModel, "the model of `logmark find`")
    by_folder = (options.by or (loaded and loaded.schema.by)) == BY_FOLDER
    name = None if path is None else path.absolute().parent.name if by_folder else stem(path.name)
    stored = path is not None and (path.is_file() or path.is_dir() or not path.exists())  # and no pipe
    by_line = stream_options(path, loaded.schema if loaded else None, options) if path and stored else options
    watcher = _resumed(loaded, by_line or options, name, sensitivity, checkpoint)
    with ExitStack() as stack:
        notifiers, subject = [], path or checkpoint
        for url in several(notify):
            notifiers.append(
                notifying.Notifier(url, f"logmark: {Path(subject).name}" if subject else "logmark")
            )
            stack.callback(notifiers[-1].stop)
        saver = _Saver(watcher, checkpoint, notifiers)
        if path and not by_line and watcher.position == START:
            steps = _whole_file(watcher, path, options, saver, follow)
        elif path and stored:
            steps = _lines(watcher, file_batches(path, watcher.position, follow), options, saver)
        else:
            pipe = stack.enter_context(path.open("rb", buffering=0)) if path else source
            watcher.stream.expect_repeats()
            steps = _lines(watcher, pipe_batches(pipe), options, saver)
        for events in steps:
            for event in events:
                for each in notifiers if event["event"] != "skipped" else ():
                    each.send(event)
                yield event
            yield from skipped(notifying.problems_of(notifiers))
        for each in notifiers:
            each.stop(notifying.GRACE)
        yield from skipped(notifying.problems_of(notifiers))


class _Saver:
    """Saves checkpoints, but none while a notification is on its way, which a crash would then lose."""

    def __init__(self, watcher: Watcher, path: PathLike | None, notifiers: list[notifying.Notifier]) -> None:
        self.watcher, self.path, self.notifiers = watcher, path, notifiers
        self.changed, self.rest = False, 0.0

    def save(self, last: bool = False) -> None:
        for each in self.notifiers if last and self.path else ():
            each.wait(notifying.GRACE)
        due = self.changed and (last or monotonic() >= self.rest)
        if self.path is not None and due and not any(each.pending for each in self.notifiers):
            began = monotonic()
            save(self.watcher, self.path)
            self.changed, self.rest = False, began + (monotonic() - began) / SAVING


def _lines(
    watcher: Watcher, batches: Iterator[Batch], options: ReadOptions, saver: _Saver
) -> Iterator[list[EventDict]]:
    encoding, heard = line_encoding(options.encoding), monotonic()
    for data, position, notice in batches:
        if position is None:
            saver.save(last=True)
        events = skipped([notice] if notice else [])
        if data:
            text = data.decode(encoding, "replace")
            events += watcher.feed(text.split(text[-1])[:-1])
            heard = monotonic()
        elif position:
            events += watcher.wait(monotonic() - heard)
        yield events
        if position:
            saver.changed |= bool(data or events)
            watcher.position = position
            saver.save()
    yield _closed(watcher)


def _whole_file(
    watcher: Watcher, path: Path, options: ReadOptions, saver: _Saver, follow: bool
) -> Iterator[list[EventDict]]:
    yield watcher.read(path, options)
    if follow:
        yield skipped([f"{path} is not lines in order of time, so it was read once and is not followed."])
    saver.changed = True
    saver.save(last=True)
    yield _closed(watcher)


def _closed(watcher: Watcher) -> list[EventDict]:
    events = watcher.close()
    if watcher.entities and not any(each.running for each in watcher.entities.values()):
        events += skipped(["The log ended before a routine was learned, so nothing could be an alarm."])
    return events


def _resumed(
    loaded: LandmarkModel | None,
    options: ReadOptions,
    name: str | None,
    sensitivity: float,
    checkpoint: PathLike | None,
) -> Watcher:
    watcher = Watcher(loaded, options, entity=name, sensitivity=sensitivity)
    if checkpoint is None or not Path(checkpoint).exists():
        return watcher
    watcher = load_as(checkpoint, Watcher, "a checkpoint of `logmark watch`")
    if _digest(watcher.model) != _digest(loaded):
        raise InputError(
            f"{checkpoint} was made with another model. Remove it, or name another --checkpoint."
        )
    watcher.sensitivity = sensitivity
    return watcher


def _digest(model: LandmarkModel | None) -> list[Any]:
    if model is None or not model.routines:
        return []
    baselines = [(b.name, b.origin, b.noise) for each in model.routines.values() for b in each.baselines]
    return [baselines, model.direction, model.min_duration, model.summary()]
