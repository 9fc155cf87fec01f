"""Array types, and the one layout that kernels are compiled for."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]


def for_kernel(values: ArrayLike, dtype: DTypeLike = np.float64) -> Array:
    """A C-ordered, writeable array, copied only if needed; any other layout compiles a second kernel."""
    return np.require(values, dtype, ["C", "A", "W", "E"])
