"""Kernels that allocate nothing, and so need not count references.

Counting them for a tuple of twenty arrays costs more per call than answering a small query.
"""

from typing import Any

from logmark._core.jit.decorators import Function, kernel


def _with(function: Function, **options: Any) -> Function:
    compiled = kernel(function)
    getattr(compiled, "targetoptions", {}).update(options)  # a plain function if compiling is switched off
    return compiled


def borrowing(function: Function) -> Function:
    """A kernel that only borrows its arrays."""
    return _with(function, _nrt=False)


def helper(function: Function) -> Function:
    """The same, for a kernel that only other kernels call. Python cannot call it."""
    return _with(function, _nrt=False, no_cpython_wrapper=True, forceinline=True)
