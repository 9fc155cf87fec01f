"""The files that a folder, a zip archive or a glob stands for, told apart by their names alone."""

import glob
import os
import re
import zipfile
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from logmark._core.errors import LimitError
from logmark._core.text import vocabulary
from logmark.logs.formats.limits import check_entries, check_expansion, check_stated_entries
from logmark.logs.passed_over import ARCHIVE, NO_LOG, RESULT, UNREADABLE, PassedOver

ZIP_DAMAGE = (OSError, zipfile.BadZipFile, NotImplementedError, UnicodeError)
MEDIA = vocabulary(
    "jpg jpeg png gif heic heif webp bmp tif tiff dng cr2 nef svg ico "
    "mp4 mov m4v avi mkv webm 3gp mp mp3 m4a aac wav flac ogg opus"
)
NO_LOGS = MEDIA | vocabulary(
    "html htm css js pdf doc docx odt rtf ppt pptx epub md vcf eml mbox ttf woff woff2 "
    "py pyc ipynb sh exe dll so ini yaml yml toml logmark npz"
)
ARCHIVES = vocabulary("zip tar tgz 7z rar xz bz2 zst")
RESULTS = vocabulary(
    "report.html landmarks.csv scores.csv episodes.parquet verdicts.csv saved-verdicts.csv "
    "model.logmark findings.npz"
)
RESULTS_ENDING = "-landmarks"


@dataclass(frozen=True)
class InputFile:
    """A file on disk, or one member of a zip archive. It is not opened yet, so it can go to a worker."""

    path: str
    member: str = ""
    found_as: str = ""  # its path within the folder or archive; empty for a file that the user named
    size: int = 0
    folder: str = ""  # whose it is under --by folder; empty for a file that serves everyone

    def __str__(self) -> str:
        return f"{self.member} in {self.path}" if self.member else self.path


def as_input(source: Any) -> Any:
    """A path as an `InputFile`. Anything else is taken for a frame."""
    if not isinstance(source, str | os.PathLike):
        return source
    path = os.fspath(source)
    return InputFile(path, size=os.path.getsize(path) if os.path.isfile(path) else 0)


@dataclass
class Listing:
    """Lists what may be logs, and keeps account of the rest."""

    passed_over: list[PassedOver] = field(default_factory=list)
    entries: int = 0

    def contents(self, path: str) -> list[InputFile] | None:
        """The files of a folder or an archive. A workbook or an archive of one file is no container."""
        if os.path.isdir(path):
            return self._logs(list(self._walk(Path(path))))
        members = self._members(path, "") if os.path.isfile(path) else None
        return None if members is None else self._logs(members)

    def matches(self, pattern: str) -> list[InputFile]:
        """What a glob matches, since Windows' shells pass it on as typed."""
        root, rest = split_glob(pattern)
        # Unlike `glob`, this does not follow links round a loop.
        paths = root.glob(re.sub(r"\*\*+(?=[^/])|(?<=[^/])\*\*+", "*", rest)) if rest else ()
        files = []
        for path in paths:
            self._count(1)
            inner = path.relative_to(root).as_posix()
            if not _is_hidden(inner) and (os.path.isfile(path) or os.path.isdir(path)):
                files.append(InputFile(str(path), "", inner, path.stat().st_size))
        return self._logs(sorted(files, key=lambda file: file.path))

    def _count(self, entries: int) -> None:
        self.entries += entries
        check_entries(self.entries)

    def _walk(self, root: Path) -> Iterator[InputFile]:
        """Links are followed, but not to a folder that holds this one or was listed already."""
        pending, seen = deque([(root, "")]), set(root.resolve().parents)
        while pending:
            folder, prefix = pending.popleft()
            if (real := folder.resolve()) in seen:
                continue
            seen.add(real)
            try:
                entries = self._entries(folder)
            except OSError:
                self.passed_over.append(PassedOver(UNREADABLE, prefix or str(folder)))
                continue
            for entry in entries:
                inner = prefix + entry.name
                if os.path.isfile(entry):
                    members = self._members(entry.path, inner + "/") if ending(inner) == "zip" else None
                    yield from members or [InputFile(entry.path, "", inner, entry.stat().st_size)]
                elif os.path.isdir(entry):
                    pending.append((Path(entry), inner + "/"))

    def _entries(self, folder: Path) -> list[os.DirEntry[str]]:
        found = []
        with os.scandir(folder) as entries:
            for entry in entries:
                self._count(1)
                if not _is_hidden(entry.name):
                    found.append(entry)
        return sorted(found, key=lambda entry: (entry.is_symlink(), entry.name))

    def _members(self, path: str, prefix: str) -> list[InputFile] | None:
        try:
            with open(path, "rb") as file:
                if file.read(4) != b"PK\x03\x04":
                    return None
                check_stated_entries(file)
                with zipfile.ZipFile(file) as archive:
                    self._count(len(archive.infolist()))
                    members = archived_files(archive)
            if len(members) < 2:
                return None
            read = [each for each in members if not _is_no_log(each.filename)]
            packed = min(os.path.getsize(path), sum(each.compress_size for each in read))
            check_expansion(packed, sum(each.file_size for each in read))
        except ZIP_DAMAGE:  # opening it will say so
            return None
        except LimitError as error:
            raise LimitError(f"Cannot read {path}: {str(error).rstrip('.')}.") from None
        members.sort(key=lambda each: each.filename)
        return [InputFile(path, each.filename, prefix + each.filename, each.file_size) for each in members]

    def _logs(self, files: list[InputFile]) -> list[InputFile]:
        places = [f"{Path(file.path).absolute().as_posix()}/{file.member}".rstrip("/") for file in files]
        known, wanted = set(places), set(without_attachments(places))
        logs = []
        for file, place in zip(files, places, strict=True):
            if _is_result(place, known):
                self.passed_over.append(PassedOver(RESULT, file.found_as))
            elif place not in wanted or _is_no_log(place):
                self.passed_over.append(PassedOver(NO_LOG, file.found_as))
            elif ending(place) in ARCHIVES and (file.member or ending(place) != "zip"):
                self.passed_over.append(PassedOver(ARCHIVE, file.found_as))
            else:
                logs.append(file)
        return logs


def split_glob(pattern: str) -> tuple[Path, str]:
    """The folder before the first wildcard, and the rest. A folder may have brackets in its own name."""
    parts = Path(pattern).parts
    magic = (at for at, part in enumerate(parts) if glob.has_magic(part))
    wild = next((at for at in magic if not os.path.isdir(Path(*parts[: at + 1]))), len(parts))
    return Path(*parts[:wild]), "/".join(parts[wild:])


def archived_files(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """The members that are neither hidden nor attachments. A workbook has none."""
    named = (each for each in archive.infolist() if each.filename and not each.is_dir())
    files = {each.filename: each for each in named if not _is_hidden(each.filename)}
    if any(name.startswith("xl/") or name == "mimetype" for name in files):
        return []
    return [files[name] for name in without_attachments(list(files))]


def without_attachments(paths: list[str]) -> list[str]:
    """Of Apple Health's folder only the records, whose file is named in the phone's language."""
    attachment = r"(^|/)apple_health_export/(?![^/]+(?<!_cda)\.xml$)"
    return [path for path in paths if not re.search(attachment, path)] or paths


def ending(path: str) -> str:
    """In lower case, and without a .gz."""
    stem, _, last = path.lower().removesuffix(".gz").rpartition("/")[2].rpartition(".")
    return last if stem else ""


def holds_results(folder: str | os.PathLike[str]) -> bool:
    """Whether it is the default output folder of an earlier run."""
    return Path(folder).name.endswith(RESULTS_ENDING) and os.path.exists(Path(folder, "model.logmark"))


def _is_hidden(path: str) -> bool:
    """SQLite reads a database's own -wal, -shm and -journal files along with it."""
    hidden = r"(^|/)(\.(?!\.?/)|~\$|(__MACOSX|Thumbs\.db)(/|$))|\.(db|sqlite3?)-(wal|shm|journal)$"
    return re.search(hidden, path) is not None


def _is_no_log(path: str) -> bool:
    """Google Photos describes each picture in a file such as IMG_1.jpg.supplemental-metadata.json."""
    inner = PurePosixPath(path.lower()).name.split(".")[1:-1]
    sidecar = ending(path) == "json" and any(re.sub(r"\(\d+\)", "", part) in MEDIA for part in inner)
    return sidecar or ending(path) in NO_LOGS


def _is_result(path: str, known: set[str]) -> bool:
    """Any file of a default output folder, and elsewhere those that are named as `find` names them."""
    folder, _, name = path.rpartition("/")
    model = f"{folder}/model.logmark"
    return (name in RESULTS or folder.endswith(RESULTS_ENDING)) and (model in known or os.path.exists(model))
