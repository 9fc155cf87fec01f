"""The names that people read for weights: a column and a level."""

from collections.abc import Sequence

import numpy as np

from logmark._core.arrays import Array
from logmark.online.features.hashing import column_seed
from logmark.online.features.readers import Block
from logmark.online.kernels import record_types as at
from logmark.online.linear.kernel_settings import cross_name

BIAS_NAME = "(bias)"


def name_terms(
    block: Block, terms: Array, known: Sequence[str], crosses: Sequence[Sequence[str]]
) -> tuple[list[str], list[str]]:
    """The column and level of each of a block's terms, given as records with a row, a cell and a basis."""
    rows, cells, bases = (terms[field].astype(np.intp) for field in ("row", "cell", "basis"))
    if (plain := bases <= at.KNOTS).all():
        return _name_plain(block, rows, cells, bases)
    columns, levels = np.full(len(rows), BIAS_NAME, object), np.array(at.BASIS_NAMES, object)[bases]
    columns[plain], levels[plain] = _name_plain(block, rows[plain], cells[plain], bases[plain])
    columns[bases == at.ABSENT] = [known[place] for place in cells[bases == at.ABSENT].tolist()]
    for number, cross in enumerate(crosses):
        if (chosen := (bases == at.CROSS) & (cells == number)).any():
            factors = [_levels_of(name, block, rows[chosen]) for name in cross]
            columns[chosen] = cross_name(cross)
            levels[chosen] = [cross_name(texts) for texts in zip(*factors, strict=True)]
    return columns.tolist(), levels.tolist()


def _name_plain(block: Block, rows: Array, cells: Array, bases: Array) -> tuple[list[str], list[str]]:
    names, texts = block.describe(rows, cells)
    if not all(texts):  # some may be None
        pairs = zip(texts, bases.tolist(), strict=True)
        texts = [at.BASIS_NAMES[basis] if text is None else text for text, basis in pairs]
    return names, texts


def _levels_of(name: str, block: Block, rows: Array) -> list[str]:
    cells = np.flatnonzero(block.layout[:, at.SEED] == column_seed(name))
    cells = (
        cells[np.searchsorted(cells, block.starts[rows])] if len(block.starts) else cells.repeat(len(rows))
    )
    return [at.BASIS_NAMES[at.MAIN] if text is None else text for text in block.describe(rows, cells)[1]]
