"""The output folder of `find`."""

import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from filelock import BaseFileLock, FileLock

from logmark._core.atomic import OWNER_ONLY, is_public, remove_temporaries, replacing_all
from logmark._core.errors import InputError
from logmark._core.export import write_csv
from logmark._core.parallel import map_ordered
from logmark._core.persistence.archive import save
from logmark.landmarks.feedback.verdicts import write_verdicts
from logmark.landmarks.pipeline import rank_findings
from logmark.landmarks.results import Findings
from logmark.landmarks.search.index import write_episodes
from logmark.logs.assemble.inputs import Inputs
from logmark.report import render
from logmark.workflow.findings_file import FINDINGS, identity_of, write_findings

VERDICTS = "saved-verdicts.csv"  # written by `logmark view`
Writer: TypeAlias = Callable[[Findings, Path], object]
WRITERS: dict[str, Writer] = {
    "scores.csv": lambda findings, path: write_csv(findings.scores, path),
    "report.html": lambda findings, path: path.write_text(render(findings), encoding="utf-8"),
    "landmarks.csv": lambda findings, path: write_csv(findings.landmarks, path),
    "episodes.parquet": write_episodes,
    "model.logmark": lambda findings, path: save(findings.model, path),
    FINDINGS: write_findings,
}


def check_folder(folder: Path, inputs: list[Any]) -> None:
    """Refuse, before any work, a folder that cannot take the files or whose files would replace an input."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(
            f"Cannot write to {folder}: {nearest} is not a writable folder. Choose another with --out."
        )
    paths = {os.path.realpath(each) for each in inputs if isinstance(each, str | os.PathLike)}
    for name in WRITERS:
        if (folder / name).is_dir() or os.path.realpath(folder / name) in paths:
            raise InputError(
                f"Writing {folder / name} would replace an input or a folder. Choose another --out."
            )


def lock_of(folder: Path) -> BaseFileLock:
    """Held while the verdicts are read and replaced, and while a run's files are moved in."""
    return FileLock(folder / ".lock")


def is_private(inputs: Inputs) -> bool:
    """Unless anyone can read all of a log's files, what is made from it is for its owner only."""
    return len(inputs.files) < len(inputs.named) or not all(map(is_public, inputs.opened))


def is_private_folder(folder: Path) -> bool:
    """What is added to a run's folder is as private as its scores."""
    return (folder / "scores.csv").stat().st_mode & 0o044 != 0o044


def write_folder(findings: Findings, folder: Path, feedback: Any = None, *, private: bool = True) -> Findings:
    """Write the findings, under the verdicts that are saved in the folder, and return them so.

    Every file is written beside its place, and only then are they all moved in. Other files are left alone.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with lock_of(folder):
        writers = dict(WRITERS)
        if (folder / VERDICTS).exists():
            findings = _with_saved_verdicts(findings, folder, feedback)
            if feedback is not None:
                writers[VERDICTS] = save_verdicts
        try:
            with ExitStack() as stack:
                write_beside(findings, folder, writers, stack, private=private)
        except PermissionError as error:
            raise InputError(
                f"Cannot replace {error.filename}, so the folder is as it was. "
                "Close the program that has it open, or choose another --out."
            ) from error
        remove_temporaries(folder / name for name in (*WRITERS, VERDICTS))
        for name in (".lock", VERDICTS) if private else ():
            with suppress(OSError):
                (folder / name).chmod(OWNER_ONLY)
    return findings


def write_beside(
    findings: Findings, folder: Path, writers: dict[str, Writer], stack: ExitStack, *, private: bool
) -> None:
    """Write temporary files, which take their places when `stack` closes without an error."""
    temporaries = stack.enter_context(replacing_all([folder / name for name in writers], private=private))
    paths = dict(zip(writers, temporaries, strict=True))
    list(map_ordered(lambda name: writers[name](findings, paths[name]), list(writers), -1))


def save_verdicts(findings: Findings, path: Path) -> None:
    write_verdicts(findings.verdicts, findings.model.schema.by, path)


def _with_saved_verdicts(findings: Findings, folder: Path, feedback: Any) -> Findings:
    """Where the saved verdicts and `feedback` disagree, the newer holds."""
    saved, is_file = folder / VERDICTS, isinstance(feedback, str | os.PathLike)
    if is_file and saved.samefile(feedback):
        return findings
    title, fingerprint = identity_of(folder / FINDINGS) or (findings.title, "")
    if title != findings.title and fingerprint not in (findings.fingerprint, ""):
        raise InputError(
            f"{folder} holds your verdicts on another log, {title!r}. Choose another --out; "
            f"or, if they hold for this log too, add --feedback {saved}."
        )
    findings = rank_findings(findings, saved)
    if feedback is not None and (not is_file or os.stat(feedback).st_mtime >= saved.stat().st_mtime):
        findings = rank_findings(findings, feedback)
    return replace(findings, notes=[*findings.notes, f"Applied the verdicts in {VERDICTS}."])
