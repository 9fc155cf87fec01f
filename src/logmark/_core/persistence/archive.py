"""Model files: a CRC-checked zip of arrays with one JSON entry. Loading one runs no code from it."""

import json
import os
from typing import Any, TypeVar

import numpy as np

from logmark._core.atomic import PathLike, replacing
from logmark._core.errors import InputError, ModelFileError
from logmark._core.persistence.codec import build, decode, encode
from logmark._core.persistence.migrations import FORMAT_VERSION, migration_from
from logmark._core.persistence.registry import tag_of
from logmark._core.version import VERSION

Model = TypeVar("Model")


def save(model: object, path: PathLike) -> None:
    """Write any logmark estimator, network or landmark model to a file that only its owner can read."""
    arrays: dict[str, Any] = {}
    kind: type = type(model)
    header = {
        "format": FORMAT_VERSION,
        "version": VERSION,
        "class": tag_of(kind),
        "model": encode(model, arrays),
    }
    arrays["logmark"] = np.frombuffer(json.dumps(header, check_circular=False).encode(), np.uint8)
    with replacing(path, private=True) as temporary, temporary.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def load(path: PathLike) -> Any:
    """Read a file written by `save`."""
    with open(path, "rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as entries:
                header = json.loads(entries["logmark"].tobytes())
                if header["format"] > FORMAT_VERSION:
                    raise ModelFileError(
                        f"a newer logmark wrote it (format {header['format']}; this one reads up to "
                        f"{FORMAT_VERSION}). Upgrade logmark"
                    )
                arrays = {name: entries[name] for name in entries if name != "logmark"}
                return build(decode(header["model"], arrays, migration_from(header["format"])))
        except ModelFileError as error:
            raise ModelFileError(f"Cannot load {path}: {error}.") from None
        except Exception as error:  # zip, JSON and array readers each fail in many ways on damage
            raise ModelFileError(
                f"Cannot load {path}: it is damaged or is not a logmark model file."
            ) from error


def load_as(source: Any, kind: type[Model], what: str) -> Model:
    """A model of the given class, from a path or already in hand. `what` names the class for people."""
    is_path = isinstance(source, str | os.PathLike)
    model = load(source) if is_path else source
    if not isinstance(model, kind):
        holder = f"{source} holds" if is_path else "The model is"
        raise InputError(f"{holder} a {type(model).__name__}, but this needs {what}.")
    return model
