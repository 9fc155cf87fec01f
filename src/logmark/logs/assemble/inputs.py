"""What the user gave, as the files and frames to read, each under a name of its own."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from logmark._core.errors import InputError
from logmark.logs.assemble.file_names import in_folders, names_of
from logmark.logs.exports.export_protocol import Export
from logmark.logs.exports.known_exports import exports_for
from logmark.logs.formats.containers import InputFile, Listing, as_input, ending
from logmark.logs.formats.documents.json_document import JsonDocument
from logmark.logs.formats.documents.xml_document import XmlDocument
from logmark.logs.formats.format_protocol import LineFormat
from logmark.logs.formats.known_formats import format_of, raw_batches
from logmark.logs.formats.limits import check_logs
from logmark.logs.formats.open_file import opened
from logmark.logs.formats.tabular.sqlite import SqliteTable
from logmark.logs.formats.unpacking import Unpacker
from logmark.logs.parsing.column_types import ColumnTypes
from logmark.logs.passed_over import BESIDE_EXPORTS, PassedOver, notes_on
from logmark.logs.read_options import ReadOptions
from logmark.logs.schema import BY_FILE, BY_FOLDER, Schema

Content = Literal["export", "document", "table", "program's log"]


@dataclass(frozen=True)
class Inputs:
    named: dict[str, Any]  # an `InputFile` or a frame
    passed_over: tuple[PassedOver, ...]
    opened: frozenset[str]  # the paths of those files, and of the others that were looked into

    @property
    def files(self) -> list[InputFile]:
        return [each for each in self.named.values() if isinstance(each, InputFile)]

    @property
    def expanded(self) -> bool:
        return any(file.found_as for file in self.files)


def gather(source: Any, options: ReadOptions, schema: Schema, besides: Iterable[Any] = ()) -> Inputs:
    """A path, a frame or a list of them, with folders, zip archives and globs expanded.

    `besides` has the run's other inputs, such as labels, which are no logs even if they lie among them.
    """
    if isinstance(source, Inputs):
        return source
    given = [as_input(each) for each in (source if isinstance(source, list | tuple) else [source])]
    if not given:
        raise InputError("No log was given.")
    listing, inputs = Listing(), list[Any]()
    containers: list[str] = []  # of each input; a large export comes as several numbered archives
    for each in [found for own in given for found in _matched(own, listing)]:
        contents = listing.contents(os.path.expanduser(each.path)) if isinstance(each, InputFile) else None
        inputs += [each] if contents is None else contents
        containers += [""] if contents is None else [_unnumbered(each.path)] * len(contents)
    check_logs(len(inputs))
    if options.by == BY_FOLDER and inputs and all(isinstance(each, InputFile) for each in inputs):
        inputs = in_folders(inputs)
    parts: dict[tuple[str, str], list[InputFile]] = {}
    for container, each in zip(containers, inputs, strict=True):
        if container:
            parts.setdefault((container, each.folder), []).append(each)
    strays = {stray for files in parts.values() for stray in _strays(files, options, exports_for(schema))}
    kept = _once([each for each in inputs if not isinstance(each, InputFile) or each not in strays], besides)
    read = {_identity(each) for each in kept if isinstance(each, InputFile)}
    passed_over = [
        PassedOver(BESIDE_EXPORTS, each.found_as) for each in strays if _identity(each) not in read
    ]
    passed_over += listing.passed_over
    if not kept:
        raise InputError(" ".join([f"Found no log in {given[0]}.", *notes_on(passed_over)]))
    names = names_of(kept, dated_by_folder=options.by != BY_FILE)
    paths = frozenset(each.path for each in inputs if isinstance(each, InputFile))
    return Inputs(dict(zip(names, kept, strict=True)), tuple(passed_over), paths)


def _matched(source: Any, listing: Listing) -> list[Any]:
    """The source itself, unless it is a glob that matches something."""
    if not isinstance(source, InputFile) or os.path.lexists(path := os.path.expanduser(source.path)):
        return [source]
    before = len(listing.passed_over)
    return listing.matches(path) or ([] if len(listing.passed_over) > before else [source])


def _identity(file: InputFile) -> tuple[str, str]:
    return os.path.realpath(os.path.expanduser(file.path)), file.member


def _once(inputs: list[Any], besides: Iterable[Any]) -> list[Any]:
    """Without the files that were found twice, as through a link, or that the user named too."""
    named = [each for each in (*inputs, *map(as_input, besides)) if isinstance(each, InputFile)]
    seen, kept = {_identity(each) for each in named if not each.found_as}, []
    for each in inputs:
        if isinstance(each, InputFile) and each.found_as:
            if (identity := _identity(each)) in seen:
                continue
            seen.add(identity)
        kept.append(each)
    return kept


def _unnumbered(path: str) -> str:
    return re.sub(r"\d+", "#", path)


def _strays(files: list[InputFile], options: ReadOptions, exports: Sequence[Export[Any]]) -> list[InputFile]:
    """The settings, receipts and duplicates that services send with an export.

    Where there is an export, these are all the other files but for programs' logs and tables that lie at
    the top. What came with a zipped export is zipped too.
    """
    alike: dict[str, list[InputFile]] = {}
    for file in files:
        alike.setdefault(_unnumbered(file.found_as), []).append(file)
    if len(alike) == 1:
        return []
    with closing(Unpacker()) as unpacker:
        contents = {key: _content(own, options, exports, unpacker) for key, own in alike.items()}
    exported = [file for key, own in alike.items() for file in own if contents[key] == "export"]
    if not exported:
        return []
    packed = all(map(_is_zipped, exported))
    top = Path(os.path.commonpath([Path(file.found_as.lstrip("/")).parent for file in files]))
    return [
        file
        for key, content in contents.items()
        for file in alike[key]
        if _is_zipped(file) or not packed
        if content == "document" or (content == "table" and Path(file.found_as.lstrip("/")).parent != top)
    ]


def _is_zipped(file: InputFile) -> bool:
    return bool(file.member) or ending(file.path) == "zip"


def _content(
    files: list[InputFile], options: ReadOptions, exports: Sequence[Export[Any]], unpacker: Unpacker
) -> Content:
    """What files of like names hold, going by the largest that opens."""
    for source in sorted(files, key=lambda file: -file.size)[:3]:
        with suppress(InputError), opened(source, options, ColumnTypes(), [], unpacker) as file:
            if any(export.signature.match(file) is not None for export in exports):
                return "export"
            if isinstance(format_of(file), XmlDocument | SqliteTable):
                return "document"
            if isinstance(file.format, LineFormat) and file.format.event_columns:
                return "program's log"
            frame = next(raw_batches(file))
            if any(export.signature.match(frame) is not None for export in exports):
                return "export"
            return "document" if isinstance(file.format, JsonDocument) else "table"
    return "table"
