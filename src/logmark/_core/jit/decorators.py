"""The one decorator that compiles kernels."""

from collections.abc import Callable
from typing import Any, TypeVar, cast, overload

import numba
from numba.core import event

from logmark._core.progress import awaiting_compile

Function = TypeVar("Function", bound=Callable[..., Any])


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
def kernel(*, reassoc: bool = False, inline: bool = False) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, *, reassoc: bool = False, inline: bool = False) -> Any:
    """Compile a function on first call, without the GIL, and cache it on disk.

    `reassoc` lets sums be reordered so that they vectorise. `inline` pastes the body into
    the kernels that call it. Division by zero follows NumPy, and indices are not checked.
    """
    options = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": {"contract", "reassoc"} if reassoc else {"contract"},
        "inline": "always" if inline else "never",
        "no_cfunc_wrapper": True,
    }

    def decorate(body: Function) -> Function:
        try:
            return cast(Function, numba.njit(cache=True, **options)(body))
        except RuntimeError:  # no folder for the cache is writable
            return cast(Function, numba.njit(**options)(body))

    return decorate if function is None else decorate(function)
