"""Objects as JSON plus plain arrays, and back. Only listed classes are ever built."""

import datetime
import importlib
from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import ModelFileError

# Each package lists its classes in `_saved.CLASSES`, as name -> module.
PACKAGES = ("hmm", "bayesnet", "online", "prototypes", "logs", "landmarks")
COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset, "deque": deque}
MOMENTS: dict[str, Any] = {"datetime": datetime.datetime, "date": datetime.date, "time": datetime.time}


def class_named(name: str) -> Any:
    """The listed class with a name such as "hmm.GaussianHMM", or None."""
    package, _, short = name.partition(".")
    if package not in PACKAGES:
        return None
    module = importlib.import_module(f"logmark.{package}._saved").CLASSES.get(short)
    return module and getattr(importlib.import_module(f"logmark.{package}.{module}"), short)


def name_of(kind: type) -> str:
    package = kind.__module__.removeprefix("logmark.").partition(".")[0]
    name = f"{package}.{kind.__name__}"
    if class_named(name) is not kind:
        raise ModelFileError(
            f"A model file cannot hold a {kind.__module__}.{kind.__qualname__}, because loading one "
            "runs no code from outside logmark. Use pickle for this object."
        )
    return name


def encode(value: Any, arrays: dict[str, Array]) -> Any:
    """JSON for a value; its arrays are added to `arrays`. Shared references become copies."""
    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    if kind is list:
        return [encode(item, arrays) for item in value]
    if kind is dict:
        return {"dict": [encode(list(value), arrays), encode(list(value.values()), arrays)]}
    if kind in COLLECTIONS.values():
        bound = {"maxlen": value.maxlen} if kind is deque else {}
        return {kind.__name__: encode(list(value), arrays), **bound}
    if kind in MOMENTS.values():
        return {kind.__name__: value.isoformat()}
    if kind is datetime.timedelta:
        return {"timedelta": [value.days, value.seconds, value.microseconds]}
    if isinstance(value, np.ndarray | np.generic):
        return _encode_array(value, arrays)
    if kind is np.random.RandomState:
        return {"random_state": encode(value.get_state(legacy=False), arrays)}
    if kind is np.random.Generator:
        return {"generator": encode(value.bit_generator.state, arrays)}
    return {"object": name_of(kind), "state": encode(value.__getstate__(), arrays)}


def _encode_array(value: Array | np.generic, arrays: dict[str, Array]) -> Any:
    if value.dtype.kind in "OT":
        return {"objects": encode(value.ravel().tolist(), arrays), "shape": value.shape}
    key = f"array{len(arrays)}"
    arrays[key] = np.asarray(value)
    return {"array" if isinstance(value, np.ndarray) else "scalar": key}


def decode(node: Any, arrays: Mapping[str, Array]) -> Any:
    if isinstance(node, list):
        return [decode(item, arrays) for item in node]
    if not isinstance(node, dict):
        return node
    tag = next(iter(node))
    body = decode(node[tag], arrays)
    match tag:
        case "dict":
            return dict(zip(*body, strict=True))
        case "deque":
            return deque(body, node["maxlen"])
        case "timedelta":
            return datetime.timedelta(*body)
        case "array":
            return arrays[body]
        case "scalar":
            return arrays[body][()]
        case "objects":
            return np.fromiter(body, object, len(body)).reshape(node["shape"])
        case "random_state":
            return np.random.RandomState(_bits(body))
        case "generator":
            return np.random.Generator(_bits(body))
        case "object":
            return _build(body, decode(node["state"], arrays))
    return MOMENTS[tag].fromisoformat(body) if tag in MOMENTS else COLLECTIONS[tag](body)


def _bits(state: dict[str, Any]) -> Any:
    kinds = {kind.__name__: kind for kind in np.random.BitGenerator.__subclasses__()}
    bits: Any = kinds[state["bit_generator"]]()
    bits.state = state
    return bits


def _build(name: str, state: Any) -> Any:
    kind = class_named(name)
    if kind is None:
        raise ModelFileError(f"it holds a {name!r}, which this version of logmark does not know")
    built = object.__new__(kind)
    if hasattr(built, "__setstate__"):
        built.__setstate__(state or {})
    else:
        vars(built).update(state or {})
    return built
