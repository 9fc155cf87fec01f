"""A number for each member of a mixture, held in one vector register.

Lanes do arithmetic with each other and with floats, so one formula serves a single model and a mixture.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from logmark.online.kernels.compiled import spread

WIDTH = 5
VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, VECTOR))


def _define(operation: Any, emit: Any) -> None:
    @type_callable(operation)  # type: ignore[untyped-decorator]
    def typer(_: Any) -> Any:
        return lambda left, right: Lanes() if Lanes() in (left, right) else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit(builder, *(spread(builder, value, VECTOR) for value in arguments))

    for operands in (Lanes, Lanes), (Lanes, types.float64), (types.float64, Lanes):
        lower_builtin(operation, *operands)(generate)


_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


def _zero_lanes(_: Any) -> Any:
    return Lanes()(), lambda *_: VECTOR(None)


def _group(builder: Any, floats: Any, number: Any, kind: Any) -> Any:
    start = builder.mul(number, number.type(WIDTH if kind == VECTOR else 1))
    return builder.bitcast(builder.gep(floats, [start]), kind.as_pointer())


def _load(_: Any, floats: Any, number: Any, like: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = arguments[2].type
        return builder.load(_group(builder, arguments[0], arguments[1], kind), align=8, typ=kind)

    return like(floats, types.int64, like), generate


def _save(_: Any, floats: Any, number: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _group(builder, arguments[0], arguments[1], arguments[2].type), align=8)

    return types.void(floats, types.int64, value), generate


zero_lanes = intrinsic(_zero_lanes)
load = intrinsic(_load)  # load(floats, n, like): the n-th float, or the n-th group of lanes
save = intrinsic(_save)
