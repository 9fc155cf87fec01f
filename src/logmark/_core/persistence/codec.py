"""Objects as JSON plus plain arrays, and back. Decoding gives records; `build` makes objects of them."""

import datetime
import math
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.persistence.registry import Record, from_record, to_record

COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset, "deque": deque}
POOL = "pool"  # the entry that small arrays share, as each entry has a fixed cost
SMALL = 2**16  # bytes
PLAIN = {type(None), bool, int, float, str}
MOMENTS: dict[str, Any] = {"datetime": datetime.datetime, "date": datetime.date, "time": datetime.time}


def encode(value: Any, arrays: dict[str, Any]) -> Any:
    """JSON for a value; its arrays are added to `arrays`. Shared references become copies."""
    kind = type(value)
    if kind in PLAIN:
        return value
    if isinstance(value, (np.ndarray, np.generic)):
        return _encode_array(value, arrays)
    if kind is list:
        return _encode_each(value, arrays)
    if kind is dict:
        return {"dict": [_encode_each(value, arrays), _encode_each(value.values(), arrays)]}
    if kind in COLLECTIONS.values():
        bound = {"maxlen": value.maxlen} if kind is deque else {}
        return {kind.__name__: _encode_each(value, arrays), **bound}
    if kind in MOMENTS.values():
        return {kind.__name__: value.isoformat()}
    if kind is datetime.timedelta:
        return {"timedelta": [value.days, value.seconds, value.microseconds]}
    if kind is np.random.RandomState:
        return {"random_state": encode(value.get_state(legacy=False), arrays)}
    if kind is np.random.Generator:
        return {"generator": encode(value.bit_generator.state, arrays)}
    record = to_record(value)
    return {"object": record.tag, "state": encode(record.fields, arrays), "unset": record.unset}


def _encode_each(items: Iterable[Any], arrays: dict[str, Any]) -> list[Any]:
    return [item if type(item) in PLAIN else encode(item, arrays) for item in items]


def _encode_array(value: Array | np.generic, arrays: dict[str, Any]) -> Any:
    if value.dtype.kind in "OT":
        return {"objects": encode(value.ravel().tolist(), arrays), "shape": value.shape}
    if value.dtype.kind in "biuf" and value.nbytes <= SMALL and not value.flags.fnc:
        start = len(pool := arrays.setdefault(POOL, bytearray()))
        pool += value.tobytes()
        shape = value.shape if isinstance(value, np.ndarray) else None
        return {"pooled": start, "dtype": value.dtype.str, "shape": shape}
    key = f"array{len(arrays)}"
    arrays[key] = np.asarray(value)
    return {"array" if isinstance(value, np.ndarray) else "scalar": key}


def decode(node: Any, arrays: Mapping[str, Array], migrate: Callable[[Record], Any]) -> Any:
    """The value of a node, with a record for each object. `migrate` sees inner records first."""
    if isinstance(node, list):
        return [decode(item, arrays, migrate) for item in node]
    if not isinstance(node, dict):
        return node
    tag = next(iter(node))
    body = decode(node[tag], arrays, migrate)
    match tag:
        case "dict":
            return dict(zip(*body, strict=True))
        case "deque":
            return deque(body, node["maxlen"])
        case "timedelta":
            return datetime.timedelta(*body)
        case "array":
            return arrays[body]
        case "pooled":
            cells = np.frombuffer(arrays[POOL], node["dtype"], math.prod(node["shape"] or ()), body)
            return cells[0] if node["shape"] is None else cells.reshape(node["shape"]).copy()
        case "scalar":
            return arrays[body][()]
        case "objects":
            return np.fromiter(body, object, len(body)).reshape(node["shape"])
        case "random_state":
            return np.random.RandomState(_bits(body))
        case "generator":
            return np.random.Generator(_bits(body))
        case "object":
            return migrate(Record(body, decode(node["state"], arrays, migrate), node.get("unset", [])))
    return MOMENTS[tag].fromisoformat(body) if tag in MOMENTS else COLLECTIONS[tag](body)


def _bits(state: dict[str, Any]) -> Any:
    kinds = {kind.__name__: kind for kind in np.random.BitGenerator.__subclasses__()}
    bits: Any = kinds[state["bit_generator"]]()
    bits.state = state
    return bits


def build(value: Any) -> Any:
    """A decoded value with an object in place of each record."""
    kind = type(value)
    if kind is Record:
        return from_record(Record(value.tag, build(value.fields), value.unset))
    if kind is dict:
        return {build(key): build(item) for key, item in value.items()}
    if kind is deque:
        return deque(map(build, value), value.maxlen)
    if kind is list or kind in COLLECTIONS.values():
        return kind(map(build, value))
    if kind is np.ndarray and value.dtype == object:
        return np.fromiter(map(build, value.flat), object, value.size).reshape(value.shape)
    return value
