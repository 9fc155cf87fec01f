"""Array types, the one layout that kernels are compiled for, and a guarded division."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]


def for_kernel(values: ArrayLike, dtype: DTypeLike = np.float64) -> Array:
    """A C-ordered, writeable array, copied only if needed; any other layout compiles a second kernel."""
    array = np.asarray(values, dtype, order="C")
    return array if array.flags.carray else array.copy()


def ratio(top: Array, bottom: Array, otherwise: Array | float = 0.0, *, above: float = 0.0) -> Array:
    """`top / bottom` where `bottom > above`, and `otherwise` elsewhere. The three are broadcast."""
    out = np.empty(np.broadcast(top, bottom, otherwise).shape)
    out[...] = otherwise
    return np.asarray(np.divide(top, bottom, out=out, where=bottom > above))
