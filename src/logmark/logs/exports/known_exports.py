"""The registry of exports: the `EXPORTS` of every module in this package's folders."""

import importlib
import pkgutil
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import polars as pl

from logmark.logs import exports
from logmark.logs.exports.export_protocol import DeclaredTable, Export
from logmark.logs.formats.open_file import OpenFile
from logmark.logs.schema import Schema


@cache
def all_exports() -> list[Export[Any]]:
    """Every reading imports these modules, so they import their own libraries inside `read`."""
    modules = pkgutil.walk_packages(exports.__path__, f"{exports.__name__}.")
    found = [each for info in modules for each in getattr(importlib.import_module(info.name), "EXPORTS", ())]
    return sorted(found, key=lambda export: export.signature.order)


def exports_for(schema: Schema) -> list[Export[Any]]:
    """A schema that was made from plain tables reads later files so too, even if they are exports."""
    if all(source.table for source in schema.sources):
        return all_exports()
    used = {source.name for source in schema.sources if source.table}
    return [export for export in all_exports() if export.name in used]


def declared_tables(
    source: OpenFile | pl.DataFrame, among: Sequence[Export[Any]]
) -> tuple[str, Iterable[DeclaredTable]] | None:
    """The name and the tables of the first export that recognises a file or a table."""
    for export in among:
        if (content := export.signature.match(source)) is not None:
            return export.name, export.read(content)
    return None
