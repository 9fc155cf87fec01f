"""The files of a folder, an archive or a glob that were not read, and the notes that say so."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from logmark._core.text import brief, counted

UNREADABLE = "that could not be read"
UNDATED = "with no times, or too few"
BESIDE_EXPORTS = "beside the exports"
ARCHIVE = "to unpack first"
NO_LOG = "of other kinds"
RESULT = "of logmark's own"
REASONS = (UNREADABLE, UNDATED, BESIDE_EXPORTS, ARCHIVE, NO_LOG, RESULT)
ADVICE = {
    UNREADABLE: " Give one by itself to see why.",
    BESIDE_EXPORTS: " To read some too, add them to the command.",
}


class PassedOver(NamedTuple):
    """No reason quotes the file, which may be anything that lay in the folder."""

    reason: str
    path: str


def notes_on(passed_over: Iterable[PassedOver]) -> list[str]:
    files, notes = sorted(set(passed_over)), []
    for reason in REASONS:
        if paths := [PurePosixPath(each.path) for each in files if each.reason == reason]:
            which = _endings(paths) if reason in (NO_LOG, RESULT) else _names(paths)
            notes.append(
                f"Passed over {counted(len(paths), 'file')} {reason}: {which}.{ADVICE.get(reason, '')}"
            )
    return [note.encode(errors="replace").decode() for note in notes]  # a file's name need not be UTF-8


def _endings(paths: list[PurePosixPath]) -> str:
    counts = Counter(path.suffix.lower() or "other" for path in paths)
    return brief([f"{ending} ({count:,})" for ending, count in counts.most_common()])


def _names(paths: list[PurePosixPath]) -> str:
    """Names that differ only in their numbers are given once. Equal ones get their folder's."""
    alike: dict[str, list[str]] = {}
    uses = Counter(path.name for path in paths)
    for path in paths:
        name = "/".join(path.parts[-2:]) if uses[path.name] > 1 else path.name
        alike.setdefault(re.sub(r"\d[-\d_]*", "*", path.name), []).append(name)
    ranked = sorted(alike.items(), key=lambda item: -len(item[1]))
    return brief([name for glob, names in ranked for name in (names if len(names) < 3 else [glob])])
