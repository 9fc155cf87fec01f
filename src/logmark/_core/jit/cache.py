"""Keeping compiled kernels on disk, and loading them without loading Numba's compiler."""

from typing import Any

import numba

# The releases of Numba whose private cache methods are known to work as used below.
CHECKED_RELEASES = {(0, 68)}


def enable_caching(dispatcher: Any) -> None:
    """Under a release that is not checked, the cache is Numba's own, which is only slower to start."""
    if numba.version_info.short in CHECKED_RELEASES:
        dispatcher._cache = _KernelCache(dispatcher.py_func)
        # It would search all installed packages for extensions, which the compiler does again if it runs.
        dispatcher._compilation_chain_init_hook = lambda: None
    else:
        dispatcher.enable_caching()


if numba.version_info.short in CHECKED_RELEASES:
    from numba.core.caching import FunctionCache
    from numba.core.runtime import rtsys

    class _KernelCache(FunctionCache):  # type: ignore[misc]
        """Numba's cache would first import every implementation that it could compile, and SciPy too.

        That takes a fifth of a second, and machine code needs only the runtime. Compiling still imports them.
        """

        def load_overload(self, sig: Any, target_context: Any) -> Any:
            rtsys.initialize(target_context)
            with self._guard_against_spurious_io_errors():
                return self._load_overload(sig, target_context)
            return None
