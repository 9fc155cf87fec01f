"""The files that the user's paths stand for, each under a name of its own."""

import glob
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import ZipInfo

from logmark.logs.column_names import distinct


@dataclass(frozen=True)
class InputFile:
    """A file on disk, or one member of a zip archive. It is not opened yet, so it can go to a worker."""

    path: str
    member: str = ""

    def __str__(self) -> str:
        return f"{self.member} in {self.path}" if self.member else self.path


def as_input(source: Any) -> Any:
    """A path as an `InputFile`. Anything else is taken for a frame."""
    return InputFile(os.fspath(source)) if isinstance(source, str | os.PathLike) else source


def named_inputs(source: Any) -> dict[str, Any]:
    """A path, a frame or a list of them, as files and frames by name."""
    given = map(as_input, source if isinstance(source, list | tuple) else [source])
    inputs = [found for each in given for found in _expanded(each)]
    return dict(zip(_names(inputs), inputs, strict=True))


def _expanded(source: Any) -> list[Any]:
    """The files that a glob matches, since Windows' shells pass it on as typed."""
    if not isinstance(source, InputFile) or os.path.lexists(path := os.path.expanduser(source.path)):
        return [source]
    return [InputFile(found) for found in sorted(glob.glob(path, recursive=True))] or [source]


def without_attachments(files: list[ZipInfo]) -> list[ZipInfo]:
    """Of Apple Health's archive only the records, whose file is named in the phone's language."""
    records = r"(.*/)?apple_health_export/[^/]+(?<!_cda)\.xml"
    return [file for file in files if re.fullmatch(records, file.filename)] or files


def _names(inputs: list[Any]) -> list[str]:
    """Each file's name without its extensions; its folder's too where that is what differs."""
    paths = [
        Path(each.path, each.member) if isinstance(each, InputFile) else Path(f"frame {at}")
        for at, each in enumerate(inputs, 1)
    ]
    names = [Path(re.sub(r"(?i)\.gz$", "", path.name)).stem for path in paths]
    if len(set(names)) < len(names):
        folders = [path.absolute().parent.name for path in paths]
        names = folders if len(set(names)) == 1 else [f"{a} {b}" for a, b in zip(folders, names, strict=True)]
    return distinct(names)
