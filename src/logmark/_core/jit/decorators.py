"""The decorators that compile: `kernel` for Python to call, `subroutine` and `intrinsic` for kernels."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast, overload

import numba
import numpy as np
from numba import types
from numba.core import event
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, register_jitable

from logmark._core.jit.cache import enable_caching
from logmark._core.progress import awaiting_compile

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, _: Any) -> None:
        while awaiting_compile:
            awaiting_compile.pop()()

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(
    *, reassoc: bool = False, inline: bool = False, allocates: bool = True
) -> Callable[[Function], Function]: ...
def kernel(
    function: Any = None, /, *, reassoc: bool = False, inline: bool = False, allocates: bool = True
) -> Any:
    """Compile a function on first call, without the GIL, and cache it on disk.

    `reassoc` lets sums be reordered so that they vectorise. `inline` pastes the body into the kernels that
    call it. With `allocates=False` it can create no array and counts no references, which for twenty arrays
    costs more than a small query. Division by zero follows NumPy, and indices are not checked.
    """
    options = _OPTIONS | {"nogil": True, "inline": "always" if inline else "never"}
    if reassoc:
        options["fastmath"] = {"contract", "reassoc"}
    if not allocates:
        options["_nrt"] = False

    def decorate(body: Function) -> Function:
        if numba.config.DISABLE_JIT:  # compiled arithmetic overflows without a warning
            return np.errstate(all="ignore")(body)
        dispatcher = numba.njit(**options)(body)
        with suppress(RuntimeError):  # no folder for the cache is writable
            enable_caching(dispatcher)
        return cast(Function, dispatcher)

    return decorate if function is None else decorate(function)


def entry_point(function: Any, *example: Any) -> Any:
    """A kernel's code for arguments of the example's types, without the look at their types in each call."""
    return function if numba.config.DISABLE_JIT else function.compile(tuple(map(numba.typeof, example)))


def subroutine(function: Function) -> Function:
    """A function that allocates nothing and is inlined into kernels. From Python it runs uncompiled."""
    return cast(Function, register_jitable(_nrt=False, forceinline=True, **_OPTIONS)(function))


def intrinsic(result: Callable[..., Any], generate: Callable[..., Any]) -> Callable[[Function], Function]:
    """Have kernels replace calls to a plain function with the LLVM instructions that `generate` emits.

    `result` gives the Numba type of the result from those of the arguments.
    """

    def decorate(plain: Function) -> Function:
        class Typing(AbstractTemplate):  # type: ignore[misc]
            key = plain

            def generic(self, arguments: Any, keywords: Any) -> Any:
                return result(*arguments)(*arguments)

        infer_global(plain, types.Function(Typing))
        lower_builtin(plain, types.VarArg(types.Any))(generate)
        return plain

    return decorate
