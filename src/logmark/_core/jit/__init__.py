"""Compiling kernels with Numba. With NUMBA_DISABLE_JIT=1 they all run as plain Python, for a debugger."""
