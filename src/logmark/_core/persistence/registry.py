"""Which classes a model file may hold, under which tags, and with which fields.

Each package declares its own in `_saved.CLASSES`. A tag such as "hmm.GaussianHMM" and the names of its
fields belong to the file format; the class and its attributes may be moved and renamed freely.
"""

import importlib
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

from logmark._core.errors import ModelFileError, listing

PACKAGES = ("hmm", "bayesnet", "online", "prototypes", "logs", "landmarks")


@dataclass(eq=False)
class Record:
    """A saved object as plain data, before it is built. `unset` names the declared fields that it lacked."""

    tag: str
    fields: dict[str, Any]
    unset: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class SavedClass:
    """A class's path within its package, and its fields, separated by spaces.

    A field is written `name`, or `name=attribute` where the object calls it something else. The values
    come from `__getstate__` and go to `__setstate__`; cached properties stay out.
    """

    path: str
    required: str
    fitted: str = ""  # all set, or none
    optional: str = ""

    @cached_property
    def attributes(self) -> dict[str, str]:
        """Field -> attribute."""
        return _pairs(f"{self.required} {self.fitted} {self.optional}")

    def missing(self, record: Record) -> list[str]:
        """The fields that a record must have and does not."""
        needed = _pairs(self.required)
        if record.fields.keys() & (fitted := _pairs(self.fitted)):
            needed = needed | fitted
        return [
            name
            for name in self.attributes
            if name not in record.fields and (name in needed or name not in record.unset)
        ]


@cache
def _pairs(fields: str) -> dict[str, str]:
    return {each.partition("=")[0]: each.rpartition("=")[2] for each in fields.split()}


@cache
def saved_classes(package: str) -> dict[str, SavedClass]:
    """A package's declarations by tag."""
    declared = importlib.import_module(f"logmark.{package}._saved").CLASSES if package in PACKAGES else {}
    return {f"{package}.{name}": saved for name, saved in declared.items()}


def declaration(tag: str) -> SavedClass:
    if saved := saved_classes(tag.partition(".")[0]).get(tag):
        return saved
    raise ModelFileError(f"it holds a {tag!r}, which this version of logmark does not know")


@cache
def tag_of(kind: type) -> str:
    package, _, module = kind.__module__.removeprefix("logmark.").partition(".")
    if kind.__module__.startswith("logmark."):
        for tag, saved in saved_classes(package).items():
            if saved.path == f"{module}.{kind.__qualname__}":
                return tag
    raise ModelFileError(
        f"A model file cannot hold a {kind.__module__}.{kind.__qualname__}, because loading one "
        "runs no code from outside logmark. Use pickle for this object."
    )


def to_record(model: object) -> Record:
    kind: type = type(model)
    tag = tag_of(kind)
    saved, state = declaration(tag), model.__getstate__()
    assert isinstance(state, dict)
    undeclared = sorted(state.keys() - saved.attributes.values())
    if extra := [a for a in undeclared if not isinstance(getattr(kind, a, None), cached_property)]:
        raise ModelFileError(f"A model file has no field for {listing(extra)} of a {tag}. Use pickle.")
    fields = {name: state[attribute] for name, attribute in saved.attributes.items() if attribute in state}
    record = Record(tag, fields, [name for name in saved.attributes if name not in fields])
    if record.unset and (missing := saved.missing(record)):
        raise ModelFileError(f"Cannot save a {kind.__name__} that lacks {listing(missing)}.")
    return record


def from_record(record: Record) -> Any:
    """Check a record against its declaration, and build its object."""
    saved = declaration(record.tag)
    if missing := saved.missing(record):
        raise ModelFileError(f"its {record.tag} lacks {listing(missing)}")
    if extra := [name for name in record.fields if name not in saved.attributes]:
        raise ModelFileError(f"its {record.tag} has {listing(extra)}, which this logmark does not know")
    module, _, name = f"logmark.{record.tag.partition('.')[0]}.{saved.path}".rpartition(".")
    built = object.__new__(getattr(importlib.import_module(module), name))
    state = {saved.attributes[name]: value for name, value in record.fields.items()}
    if hasattr(built, "__setstate__"):
        built.__setstate__(state)
    else:
        vars(built).update(state)
    return built
