"""Older formats of model files, upgraded as plain data before any object is built.

`format1_<package>.UPGRADES` maps a tag of format 1 to a function that takes such a record and returns what
format 2 holds in its place. Records inside it have been upgraded already. An upgrade uses no class of
the package, so that it keeps working however those change.
"""

import importlib
from collections.abc import Callable
from typing import Any

from logmark._core.errors import ModelFileError, listing, warn
from logmark._core.persistence.registry import PACKAGES, Record, saved_classes

FORMAT_VERSION = 2


def migration_from(version: int) -> Callable[[Record], Any]:
    """What turns a record of this format into one of the present format."""
    return _from_format1 if version == 1 else lambda record: record


def _from_format1(record: Record) -> Any:
    package = record.tag.partition(".")[0]
    if package not in PACKAGES:
        return record
    # Format 1 held all of an object's attributes, private ones too, and did not list those that were unset.
    record.fields = {name.removeprefix("_"): value for name, value in record.fields.items()}
    upgrade = importlib.import_module(f"{__name__}.format1_{package}").UPGRADES.get(record.tag)
    try:
        upgraded = upgrade(record) if upgrade else record
    except KeyError as error:
        raise ModelFileError(f"its {record.tag} lacks {error}") from None
    if isinstance(upgraded, Record) and (saved := saved_classes(package).get(upgraded.tag)):
        if extra := [name for name in upgraded.fields if name not in saved.attributes]:
            warn(f"Left out of a {record.tag}, as no part of the model: {listing(extra)}.")
        upgraded.fields = {name: value for name, value in upgraded.fields.items() if name in saved.attributes}
        upgraded.unset = [name for name in saved.attributes if name not in upgraded.fields]
    return upgraded
