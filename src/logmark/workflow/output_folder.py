"""The output folder of `find`."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from logmark._core.atomic import replacing
from logmark._core.errors import InputError
from logmark._core.export import write_csv
from logmark._core.parallel import map_ordered
from logmark._core.persistence.archive import save
from logmark.landmarks.results import Findings
from logmark.landmarks.search.index import write_episodes
from logmark.report import render

WRITERS: dict[str, Callable[[Findings, Path], object]] = {
    "scores.csv": lambda findings, path: write_csv(findings.scores, path),
    "report.html": lambda findings, path: path.write_text(render(findings), encoding="utf-8"),
    "landmarks.csv": lambda findings, path: write_csv(findings.landmarks, path),
    "episodes.parquet": write_episodes,
    "model.logmark": lambda findings, path: save(findings.model, path),
}


def check_folder(folder: Path, inputs: list[Any]) -> None:
    """Refuse, before any work, a folder that cannot take the files or whose files would replace an input."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(
            f"Cannot write to {folder}: {nearest} is not a writable folder. Choose another with --out."
        )
    given = [each for item in inputs for each in (item if isinstance(item, list | tuple) else [item])]
    paths = {os.path.realpath(each) for each in given if isinstance(each, str | os.PathLike)}
    for name in WRITERS:
        if (folder / name).is_dir() or os.path.realpath(folder / name) in paths:
            raise InputError(
                f"Writing {folder / name} would replace an input or a folder. Choose another --out."
            )


def write_folder(findings: Findings, folder: Path) -> None:
    """Write every file beside its place, and only then move them all in. Other files are left alone."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        paths = {name: stack.enter_context(replacing(folder / name)) for name in WRITERS}
        list(map_ordered(lambda name: WRITERS[name](findings, paths[name]), list(WRITERS), -1))
