"""Polars text matched to a few states by 64-bit hashes, which is several times quicker than a cast."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from logmark._core.arrays import Array
from logmark._core.frames.columns import Column
from logmark._core.jit.decorators import kernel
from logmark.bayesnet.data.variables import UNKNOWN, Variable

# Each state costs a pass over the hashes.
FEW_STATES = 32
# Short columns are hashed together, up to this many cells at once.
HASHED_CELLS = 1 << 16


def match_text(pairs: Sequence[tuple[Column, Variable]]) -> Iterator[tuple[str, Array]]:
    """The names and codes of the Polars text columns in which every value is exactly a state, or null."""
    texts = [
        (column, variable.states)
        for column, variable in pairs
        if column.polars_type == "String" and len(variable.states) <= FEW_STATES
    ]
    if not texts:
        return
    import polars as pl

    rows = len(texts[0][0])
    step = HASHED_CELLS // (rows + 1) + 1
    for group in (texts[start : start + step] for start in range(0, len(texts), step)):
        hashes = pl.concat([column.values.alias("") for column, _ in group]).hash().to_numpy(writable=False)
        hashes.flags.writeable = False  # one signature, whether or not Polars copied
        for (column, states), own in zip(group, hashes.reshape(len(group), rows), strict=True):
            if _match(own, _hashes(states), codes := np.empty(rows, np.int16)):
                yield column.name, codes


@lru_cache(maxsize=4096)
def _hashes(states: tuple[str, ...]) -> Array:
    import polars as pl

    return pl.Series([None, *states], dtype=pl.String).hash().to_numpy().copy()


@kernel(allocates=False)
def _match(hashes: Array, known: Array, codes: Array) -> bool:
    """Set codes[row] to its hash's place in `known`, less 1 for null. Returns whether all were found."""
    for row in range(len(codes)):
        codes[row] = UNKNOWN
    for place in range(len(known)):
        wanted, code = known[place], np.int16(place - 1)
        for row in range(len(codes)):
            codes[row] = code if hashes[row] == wanted else codes[row]
    unknown = False
    for row in range(len(codes)):
        unknown |= codes[row] == UNKNOWN
    return not unknown
