"""The names that people read for weights: a column and a level."""

from collections.abc import Sequence

import numpy as np

from logmark._core.arrays import Array
from logmark.online.features.hashing import column_seed
from logmark.online.features.readers import Block
from logmark.online.kernels import records as at
from logmark.online.probit.settings import cross_name

BIAS_NAME = "(bias)"


def name_terms(
    block: Block, rows: Array, origins: Array, known: Sequence[str], crosses: Sequence[Sequence[str]]
) -> tuple[list[str], list[str]]:
    """The column and level of each term, from its row and its cell and part."""
    cells, parts = origins >> 4, origins & 15
    if (plain := parts <= at.KNOTS).all():
        names, texts = block.describe(rows, cells)
        if None in texts:
            texts = [
                at.PART_NAMES[part] if text is None else text
                for text, part in zip(texts, parts.tolist(), strict=True)
            ]
        return names, texts
    columns, levels = np.full(len(rows), BIAS_NAME, object), np.array(at.PART_NAMES, object)[parts]
    columns[plain], levels[plain] = name_terms(block, rows[plain], origins[plain], known, crosses)
    columns[parts == at.ABSENT] = [known[place] for place in cells[parts == at.ABSENT].tolist()]
    for number, cross in enumerate(crosses):
        if (chosen := (parts == at.CROSS) & (cells == number)).any():
            factors = [_levels_of(name, block, rows[chosen]) for name in cross]
            columns[chosen] = cross_name(cross)
            levels[chosen] = [cross_name(texts) for texts in zip(*factors, strict=True)]
    return columns.tolist(), levels.tolist()


def _levels_of(name: str, block: Block, rows: Array) -> list[str]:
    cells = np.flatnonzero(block.layout[:, at.SEED] == column_seed(name))
    cells = (
        cells[np.searchsorted(cells, block.starts[rows])] if len(block.starts) else cells.repeat(len(rows))
    )
    return [at.PART_NAMES[at.MAIN] if text is None else text for text in block.describe(rows, cells)[1]]
