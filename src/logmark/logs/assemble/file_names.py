"""What files are called in titles, notes, groups and `--by file`."""

import glob
import os
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from logmark.logs.column_names import distinct
from logmark.logs.formats.containers import InputFile, holds_results, split_glob

DATE = r"(?<!\d)(?:19|20)\d\d(?:[-_. /T]?\d\d){0,5}(?:Z\b|\+\d\d_?\d\d)?(?!\d)"


def names_of(inputs: list[Any], *, dated_by_folder: bool = False) -> list[str]:
    """Each file's name without its extensions; its folder's too where that is what differs.

    With `dated_by_folder`, a file that was found as `weather/2024/01.csv` is `weather 2024 01`.
    """
    paths = [
        Path(each.path, each.member.lstrip("/")) if isinstance(each, InputFile) else Path(f"frame {at}")
        for at, each in enumerate(inputs, 1)
    ]
    names = [stem(path.name) for path in paths]
    for at, each in enumerate(inputs if dated_by_folder else ()):
        whole = f"{Path(os.path.abspath(paths[at])).parent.as_posix()}/{names[at]}"
        if isinstance(each, InputFile) and each.found_as and (dated := re.search(rf"[^/]+/{DATE}$", whole)):
            names[at] = dated[0].replace("/", " ")
    if len(set(names)) < len(names) and any(folders := [getattr(each, "folder", "") for each in inputs]):
        names = [f"{name} {folder}" for name, folder in zip(names, folders, strict=True)]
    elif len(set(names)) < len(names):
        folders = [path.absolute().parent.name for path in paths]
        longer = [f"{a} {b}" for a, b in zip(folders, names, strict=True)]
        # Two files of one name somewhere in a folder must not rename all the others.
        clashing = {undated(name) for name, uses in Counter(names).items() if uses > 1}
        for at, each in enumerate(inputs if dated_by_folder else ()):
            if isinstance(each, InputFile) and each.found_as and undated(names[at]) not in clashing:
                longer[at] = names[at]
        names = folders if len(set(names)) == 1 else longer
    return distinct(name.encode(errors="replace").decode() for name in names)


def in_folders(files: list[InputFile]) -> list[InputFile]:
    """Each file with the first folder or archive in which its path differs from the others'."""
    paths = [Path(os.path.abspath(os.path.expanduser(each.path)), each.member.lstrip("/")) for each in files]
    depth = len(os.path.commonprefix([path.parent.parts for path in paths]))  # noqa: RUF071
    if all(len(path.parts) == depth + 1 for path in paths):
        depth -= 1
    folders = [re.sub(r"(?i)\.zip$", "", "".join(path.parent.parts[depth : depth + 1])) for path in paths]
    return [
        replace(file, folder=folder.encode(errors="replace").decode())
        for file, folder in zip(files, folders, strict=True)
    ]


def stem(name: str) -> str:
    """`access` of `access.log.gz`, and `access.2` of the rotated `access.log.2.gz`."""
    name = re.sub(r"(?i)\.gz$", "", name)
    rotated = re.fullmatch(r"(.+?)(?:\.log)?(\.\d{1,3})", name)
    return rotated[1] + rotated[2] if rotated else Path(name).stem


def title_of(log: Any) -> str:
    """The name of the first file or folder, without its endings. That of a glob is what is fixed in it."""
    given = log if isinstance(log, list | tuple) else [log]
    first = next(
        (each for each in given if not (isinstance(each, str | os.PathLike) and holds_results(each))), None
    )
    if not isinstance(first, str | os.PathLike):
        return "log"
    path = os.path.abspath(os.path.expanduser(first))
    if os.path.isdir(path):
        return Path(path).name or "log"
    if os.path.lexists(path) or not glob.has_magic(path):
        return Path(Path(path).name.removesuffix(".gz")).stem
    folder, rest = split_glob(os.path.expanduser(first))
    return re.split(r"[*?[./]", rest)[0].rstrip("-_ ") or Path(os.path.abspath(folder)).name or "log"


def undated(name: str) -> str:
    """What the daily, monthly or rotated files of one device have in common."""
    return " ".join(re.sub(rf"{DATE}|^\d\d |\.\d+$", " ", name).split()).strip("-_. ")


def common_name(names: list[str]) -> str:
    """What stacked files are called: `phone` for `phone_1` and `phone_2`."""
    return (common_start(names).rstrip("0123456789-_. ") if len(names) > 1 else "") or names[0]


def common_start(names: list[str]) -> str:
    return os.path.commonprefix(names)  # noqa: RUF071
